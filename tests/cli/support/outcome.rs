//! What one run of the binary did.

use std::path::Path;
use std::process::Output;

use regex::Regex;
use serde_json::Value;

pub(crate) struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    home: String,
}

impl Outcome {
    pub(crate) fn new(output: &Output, home: &Path) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            home: home.display().to_string(),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// On either stream.
    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(self.stdout.contains(words) || self.stderr.contains(words), "does not say {words:?}\n{self}");
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    /// Without what differs from run to run.
    pub(crate) fn steady(&self, text: &str) -> String {
        let changing = [
            (r"\d{8}-\d{6}-[0-9a-f]{4}", "RUN"),
            (r"\d{4}-\d\d-\d\dT[\d:]+Z", "TIME"),
            (r"0x[0-9a-f]{8,}", "ADDRESS"),
            (r"\d+ tokens in and \d+ out, [\d.]+ s", "N tokens in and N out, N s"),
            (r#"(tokens|seconds)": [\d.]+"#, r#"$1": N"#),
            (r"hint: .*\n", ""),
            (r"<!-- breaker-seen .*\n", ""),
            // The personas answer while the sides are being built.
            (r"breaker: the \w+ persona proposed .*\n", ""),
        ];
        changing.iter().fold(text.replace(&self.home, "HOME"), |text, (pattern, name)| {
            Regex::new(pattern).unwrap().replace_all(&text, *name).into_owned()
        })
    }

    pub(crate) fn report(&self) -> String {
        self.steady(&self.stdout)
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "exit: {:?}\n--- stderr\n{}--- stdout\n{}", self.code, self.stderr, self.stdout)
    }
}
