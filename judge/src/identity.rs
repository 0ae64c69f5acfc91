//! A finding's id, which stays the same however a model words the finding.

use breaker_change::Candidate;
use breaker_runners::{Failure, FailureKind, Run, Tree};
use itertools::Itertools;
use sha2::{Digest, Sha256};

/// `place` is the finding's file and symbol. `head` is the snapshot that `runs` ran on.
pub fn finding_id(place: &str, candidate: &Candidate, runs: &[Run], head: &Tree) -> String {
    let what = match runs.first().and_then(Run::failure) {
        // The line's text and not its number, which any edit above it would move.
        Some(Failure { kind: FailureKind::Raised { error }, origin: Some(origin), .. }) => {
            format!("{error} {} {}", origin.file, passage(&head.text(&origin.file).unwrap_or_default(), origin.line))
        }
        // Its file holds other tests, and an edit to one of those is nothing to this one.
        _ if let Some(test) = candidate.test.as_ref().filter(|test| test.own.is_some()) => {
            format!("{} {}", test.path.as_str(), test.name)
        }
        // One function can be wrong in two ways with the very same message, so nothing less than the test will do.
        _ => candidate.test.as_ref().map_or(candidate.title.clone(), |test| {
            let is_comment = |line: &&str| line.trim_start().starts_with("//") || line.trim_start().starts_with("# ");
            test.code.replacen(&test.name, "", 1).lines().filter(|line| !is_comment(line)).join("\n")
        }),
    };
    let digest = Sha256::digest(format!("{place}\n{}", what.split_whitespace().join("")));
    hex::encode(&digest[..5])
}

/// Two tests that show the very same failure differ only after the dash.
pub fn same_failure(one: &str, other: &str) -> bool {
    one.split('-').next() == other.split('-').next()
}

/// The line, with as many of those above it as it takes to tell it from another, such as a second `.unwrap()`.
fn passage(text: &str, number: u32) -> String {
    const MAX_LINES: usize = 10;
    let lines = text.lines().map(str::trim).collect_vec();
    let Some(so_far) = lines.get(..number as usize) else { return String::new() };
    let passages = (1..=so_far.len().min(MAX_LINES)).map(|length| &so_far[so_far.len() - length..]);
    let is_unique = |passage: &&[&str]| lines.windows(passage.len()).filter(|other| other == passage).count() == 1;
    passages.find_or_last(is_unique).unwrap_or_default().concat()
}

#[cfg(test)]
mod tests {
    use breaker_runners::{Folder, Outcome, Place};
    use serde_json::json;

    use super::*;

    /// Of a test called `name`, which panics on that line of `source`, or else in its own code.
    fn id(source: &str, line: Option<u32>, name: &str, code: &str) -> String {
        let scratch = tempfile::tempdir().unwrap();
        let head = Folder::create(scratch.path()).unwrap();
        head.write("lib.rs", source).unwrap();
        let candidate = json!({"title": name, "test": {"name": name, "path": "t.rs", "code": code}});
        let (kind, origin) =
            (FailureKind::Raised { error: "panic".into() }, line.map(|line| Place { file: "lib.rs".into(), line }));
        let outcome = Outcome::Failed(Failure { kind, message: name.into(), test_lines: Vec::new(), origin });
        let run = Run { outcome, command: String::new(), millis: 0, log: String::new() };
        finding_id("lib.rs: f", &serde_json::from_value(candidate).unwrap(), &[run], &head)
    }

    /// People's acceptances hold these ids, so no release may work them out in another way.
    #[test]
    fn a_crash_is_known_by_its_line_and_a_wrong_result_by_its_test() {
        assert_eq!([id("a\nx / y", Some(2), "one", "f(0)"), id("  x/y", Some(1), "other", "f(1)")], ["f509629c3e"; 2]);
        assert_ne!(id("a\nx / y", Some(1), "one", "f(0)"), "f509629c3e");
        assert_eq!(
            [id("", None, "one", "fn one() { f(0) }"), id("", None, "two", "// Why.\n# So.\nfn two() {\nf(0)\n}")],
            ["d5c8b90e23"; 2]
        );
        assert_ne!(id("", None, "one", "fn one() { f(1) }"), "d5c8b90e23");
    }

    #[test]
    fn two_lines_that_read_alike_are_told_apart_by_what_stands_above() {
        let (source, at) = ("a()\n.unwrap()\nb()\n.unwrap()", |source: &str, line| id(source, Some(line), "t", ""));
        assert_ne!(at(source, 2), at(source, 4));
        assert_eq!(at(source, 4), at(&format!("c()\n.unwrap()\n{source}"), 6));
    }

    #[test]
    fn a_second_test_of_a_failure_is_the_same_failure() {
        assert!(same_failure("0123456789-2", "0123456789") && !same_failure("0123456789", "9876543210"));
    }
}
