//! What happened in a run. Run records store these types, so their serialised form is a format.

pub(crate) mod colour;
mod diagnosis;
mod error;
mod trace;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub use self::diagnosis::Diagnosis;
pub use self::error::Error;
pub(crate) use self::trace::MarkersByTest;
pub use self::trace::Trace;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub outcome: Outcome,
    pub command: String,
    /// From the start of the runner's process to its end.
    pub millis: u64,
    pub log: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case")]
pub enum Outcome {
    /// The named result, the runner's summary and the exit status all agree.
    Passed {
        /// The test's own time, where the runner gives it.
        test_millis: Option<u64>,
    },
    /// The runner says that this test ran and failed, or it was running when the process died.
    Failed(Failure),
    /// The test's file does not compile or cannot be imported.
    NotBuilt,
    /// The file loads, but the test neither passed nor failed.
    NoResult { why: String },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    #[serde(flatten)]
    pub kind: FailureKind,
    pub message: String,
    /// The lines of the test's file that were on the stack, innermost first.
    pub test_lines: Vec<u32>,
    /// Where it arose, if that was in the project's code and not in a test.
    pub origin: Option<Place>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum FailureKind {
    /// A panic, an exception or a failed assertion. `error` is `panic` or the exception's type.
    Raised {
        error: String,
    },
    Crash,
    OutOfMemory,
    /// The sandbox stopped the process.
    Timeout {
        limit_millis: u64,
    },
    /// The runner gave up on the test, by a limit of its own.
    RunnerTimeout {
        limit_millis: u64,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub file: Utf8PathBuf,
    pub line: u32,
}

impl Run {
    pub fn passed(&self) -> bool {
        self.outcome.is_a_pass()
    }

    /// A test that could not be put where the runner would find it.
    pub fn not_started(why: impl Into<String>) -> Self {
        Self { outcome: Outcome::no_result(why), command: String::new(), millis: 0, log: String::new() }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.outcome {
            Outcome::Failed(failure) => Some(failure),
            _ => None,
        }
    }
}

impl Outcome {
    pub(crate) fn no_result(why: impl Into<String>) -> Self {
        Self::NoResult { why: why.into() }
    }

    pub(crate) fn skipped() -> Self {
        Self::no_result("the test was skipped")
    }

    pub(crate) fn no_such_test(name: &str) -> Self {
        Self::no_result(format!("the runner ran no test called `{name}`"))
    }

    pub fn is_skipped(&self) -> bool {
        *self == Self::skipped()
    }

    pub fn is_a_pass(&self) -> bool {
        matches!(self, Self::Passed { .. })
    }

    /// What happened, to follow "the test".
    pub fn describe(&self) -> String {
        match self {
            Self::Passed { .. } => "passes".to_owned(),
            Self::Failed(Failure { message, origin: Some(Place { file, line }), .. }) => {
                format!("fails in {file}:{line}: {message}")
            }
            Self::Failed(failure) => format!("fails: {}", failure.message),
            Self::NotBuilt => "does not build".to_owned(),
            Self::NoResult { why } => format!("gives no result: {why}"),
        }
    }
}

impl Failure {
    /// Whether the test's own lines use a name that they never bound. No promise can make that the project's fault.
    pub fn is_a_typo(&self) -> bool {
        self.is_own(&["NameError", "UnboundLocalError", "ReferenceError"])
    }

    /// Whether the test's own lines raised what a compiler would have caught.
    pub fn is_a_mistake_in_the_test(&self) -> bool {
        self.is_a_typo()
            || self.is_own(&["ImportError", "ModuleNotFoundError", "AttributeError", "SyntaxError", "TypeError"])
    }

    fn is_own(&self, errors: &[&str]) -> bool {
        self.origin.is_none() && matches!(&self.kind, FailureKind::Raised { error } if errors.contains(&error.as_str()))
    }

    pub(crate) fn without_stack(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), test_lines: Vec::new(), origin: None }
    }
}

/// The start and the end of a text that is longer than `max_bytes`, with the cut marked.
pub fn excerpt(text: &str, max_bytes: usize) -> String {
    let text = text.trim_start_matches('\n').trim_end();
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let start_end = text.floor_char_boundary(max_bytes / 2);
    let end_start = text.ceil_char_boundary(text.len() - max_bytes / 2);
    format!("{}\n[{} bytes left out]\n{}", &text[..start_end], end_start - start_end, &text[end_start..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_cuts_between_characters_and_says_so() {
        assert_eq!(excerpt("ééééé", 6), "é\n[6 bytes left out]\né");
        assert_eq!(excerpt("short\n", 6), "short");
    }
}
