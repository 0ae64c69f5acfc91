//! Starts `harness/each_test.sh`, and reads its report.

use std::time::Duration;

use super::reading::{ReportedTest, RunnerOutput};
use crate::outcome::{Failure, FailureKind, Outcome};
use crate::sandbox::inside;
use crate::words::Argv;

/// The status that `timeout` gives.
const TIMED_OUT: &str = "124";

pub(crate) fn command(kind: &str, limit: Duration) -> Argv {
    argv!["sh", inside::harness("each_test.sh"), kind, limit.as_secs().to_string()]
}

/// `outcome` is given a test's name, whether its process succeeded, and its output.
pub(crate) fn read(output: &RunnerOutput, outcome: impl Fn(&str, bool, &str) -> Option<Outcome>) -> Vec<ReportedTest> {
    let reported = |record: &str| {
        let (name, rest) = record.split_once('\x1f')?;
        let (status, printed) = rest.split_once('\x1f')?;
        let died = |message| Outcome::Failed(Failure::without_stack(FailureKind::Crash, message));
        let outcome = match outcome(name, status == "0", printed) {
            _ if status == TIMED_OUT => died("it did not end"),
            Some(outcome) => outcome,
            None => died("the process ended during the test"),
        };
        Some(ReportedTest { file: None, name: name.to_owned(), outcome })
    };
    output.report.split('\x1e').filter_map(reported).collect()
}
