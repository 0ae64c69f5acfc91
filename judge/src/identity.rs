//! A finding's id, which stays the same however a model words the finding.

use breaker_personas::Candidate;
use breaker_runners::{Failure, FailureKind, Folder, Run};
use itertools::Itertools;
use sha2::{Digest, Sha256};

/// `place` is the finding's file and symbol. `head` is the snapshot that `runs` ran on.
pub fn finding_id(place: &str, candidate: &Candidate, runs: &[Run], head: &Folder) -> String {
    let what = match runs.first().and_then(Run::failure) {
        // The line's text and not its number, which any edit above it would move.
        Some(Failure { kind: FailureKind::Raised { error }, origin: Some(origin), .. }) => {
            format!("{error} {} {}", origin.file, line(&head.text(&origin.file).unwrap_or_default(), origin.line))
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

fn line(text: &str, number: u32) -> &str {
    text.lines().nth((number as usize).saturating_sub(1)).unwrap_or_default()
}
