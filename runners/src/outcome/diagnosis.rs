//! Reads from a failed step's log what went wrong, and which setting would most likely mend it.

use std::sync::LazyLock;

use regex::{Regex, regex};

use super::excerpt;

const MAX_CAUSE_BYTES: usize = 300;

/// The first that a line of the log shows wins. `$1` and `$2` stand for the name that it gives.
const SYMPTOMS: &[(&str, &str)] = &[
    (
        r"\bE?40[13]\b|unauthori[sz]ed|could not read Username|no token found",
        "Lend the registry's credentials with `--fetch-env NAME` or `--fetch-file FILE`",
    ),
    (r"a service did not start", "Mend `services` in breaker.toml, or raise --timeout if it is only slow"),
    (
        r"ECONNREFUSED|connection refused|could not connect|failed to connect|can't connect",
        "If the tests need a server, such as a database, add it under `[[project.services]]` in breaker.toml",
    ),
    (
        r#"(?:KeyError: |environment variable |Set the |required property )[`'"]?((?-i)[A-Z][A-Z0-9_]+)|\b((?-i)[A-Z][A-Z0-9_]{2,})\W* (?:is not set|is required|must be set|environment variable)"#,
        r#"Set it in breaker.toml, with `env = { $1$2 = "..." }` under `[[project]]`"#,
    ),
    (
        r"environment variable|field required|NotPresent",
        r#"Set the missing variable in breaker.toml, with `env = { NAME = "..." }` under `[[project]]`"#,
    ),
    (
        r#"(?:requires the features:|must enable(?: the)?|enable the) [`"']([\w-]+)"#,
        r#"Turn it on in breaker.toml, with `test = "cargo test --features $1"` under `[[project]]`"#,
    ),
    (
        r"must enable one|enable (?:the|a|one|at least one) .*feature",
        r#"Turn one on in breaker.toml, with `test = "cargo test --features NAME"` under `[[project]]`"#,
    ),
    (
        r"([\w.+-]+): (?:command )?not found|could not find `([\w.+-]+)`\. If",
        r#"Install $1$2 on this machine, or name an image that has it, with `image = "..."` under `[[project]]` in breaker.toml"#,
    ),
    (
        r"requires (?:a different )?(?:rustc|python|go\b|at least node)|unsupported engine|pkg-config|directory: '\w+[-_]config'|_config executable|GLIBC|\.h: no such file",
        r#"Install that toolchain or library on this machine, or name an image that has it, with `image = "..."` under `[[project]]` in breaker.toml"#,
    ),
    (
        r"could not resolve host|no such host|\bENOTFOUND|EAI_AGAIN|name resolution|dial tcp",
        "Only the fetch has a network. If this was the fetch, set HTTPS_PROXY, or lend a mirror's address with `--fetch-env NAME`",
    ),
    (
        r#"no module named '(\w+)|cannot find (?:module|package) '([@\w][\w@/-]*)'"#,
        r#"Add $1$2 to the project's test dependencies or, if it is generated, give that command as `setup = ["..."]` under `[[project]]` in breaker.toml"#,
    ),
    (
        r"cannot find module|failed to resolve|no such file|ENOENT|couldn't read|file not found",
        r#"If that file is generated, give the command as `setup = ["..."]` under `[[project]]` in breaker.toml; if git ignores it, lend it with `--include PATH`"#,
    ),
];
const OTHERWISE: &str =
    "If it works outside breaker, give `[[project]]` in breaker.toml the same `test`, `env`, `setup` or `image`";

#[derive(Debug, PartialEq)]
pub struct Diagnosis {
    /// The line of the log that says most about why the step failed.
    pub cause: String,
    pub remedy: String,
}

impl Diagnosis {
    pub fn of(log: &str) -> Self {
        static PATTERNS: LazyLock<Vec<Regex>> =
            LazyLock::new(|| SYMPTOMS.iter().map(|(words, _)| Regex::new(&format!("(?i){words}")).unwrap()).collect());
        // A warning, or a line of source that a traceback quotes, may show a symptom too.
        let aside_pattern =
            regex!(r"(?i)^(?:npm )?warn|:\d+: \w*warning: |^\d* *\||^(?:at|raise|throw|except|\+|note:|help:) ");
        let lines: Vec<&str> =
            log.lines().map(str::trim).filter(|line| !line.is_empty() && !aside_pattern.is_match(line)).collect();
        let symptom = PATTERNS.iter().zip(SYMPTOMS).find_map(|(pattern, (_, remedy))| {
            let (line, found) = lines.iter().find_map(|line| Some((*line, pattern.captures(line)?)))?;
            let mut filled = String::new();
            found.expand(remedy, &mut filled);
            Some((line, filled))
        });
        let (line, remedy) = symptom.unwrap_or_else(|| (plainest(&lines), OTHERWISE.to_owned()));
        let line = line.strip_prefix("E ").unwrap_or(line).trim().trim_end_matches(['.', ':']);
        Self { cause: excerpt(line, MAX_CAUSE_BYTES).replace('\n', " "), remedy }
    }
}

/// A traceback ends with its cause, a compiler starts with its own, and a script's last words are all that it has.
fn plainest<'a>(lines: &[&'a str]) -> &'a str {
    let raised_pattern = regex!(r"^(?:E +)?[\w.]*(?:Error|Exception|Warning)(?: \[\w+\])?: .");
    let complaint_pattern = regex!(r"(?i)\b(?:error|fatal|panic)\b.*\w+ \w+ \w+|^error[\[:]|^\S+\.go:\d+|\bERR_\w+");
    let mut printed = lines.iter().filter(|line| !line.starts_with("the process "));
    let raised = lines.iter().rfind(|line| raised_pattern.is_match(line));
    let found = raised.or_else(|| lines.iter().find(|line| complaint_pattern.is_match(line)));
    found.or(printed.next_back()).or(lines.last()).copied().unwrap_or("it printed nothing")
}

impl std::fmt::Display for Diagnosis {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}. {}", self.cause, self.remedy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symptom_leads_to_its_setting() {
        for (line, setting) in [
            ("npm error code E401", "--fetch-env"),
            ("Error: connect ECONNREFUSED 127.0.0.1:3306", "`[[project.services]]`"),
            ("KeyError: 'DATABASE_URL'", r#"`env = { DATABASE_URL = "..." }`"#),
            ("Error: API_HOST must be set", r#"`env = { API_HOST = "..." }`"#),
            ("error: target `a` requires the features: `cli`", "--features cli"),
            ("sh: 1: protoc: not found", "Install protoc on"),
            ("ModuleNotFoundError: No module named 'yaml'", "Add yaml to"),
            ("FileNotFoundError: [Errno 2] No such file or directory: 'xml2-config'", "toolchain or library"),
            ("Cannot find module './generated/client'", "`setup = "),
            ("KeyError: 'colour'", "If it works outside"),
            ("error[E0308]: mismatched types", "If it works outside"),
        ] {
            let log = format!(
                "Collecting a\r\nWARNING: no such file, retrying\r\n{line}\r\nthe process exited with status 1"
            );
            let Diagnosis { cause, remedy } = Diagnosis::of(&log);
            assert!(cause == line && remedy.contains(setting), "{cause}. {remedy}");
        }
    }

    #[test]
    fn with_no_symptom_the_cause_is_the_plainest_line() {
        let cause = |log| Diagnosis::of(log).cause;
        assert_eq!(
            cause("OSError: first\nWhile handling that:\nE   ValueError: second.\n1 error"),
            "ValueError: second"
        );
        assert_eq!(cause("a.py:1: UserWarning: odd\nE   DeprecationWarning: gone"), "DeprecationWarning: gone");
        assert_eq!(cause("+ ./seed\nthe seed is stale\nthe process exited with status 3"), "the seed is stale");
        assert_eq!(cause("the process ran out of time"), "the process ran out of time");
    }
}
