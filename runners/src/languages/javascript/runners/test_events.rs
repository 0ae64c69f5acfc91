//! Reads what the observers of tape, tap and AVA report through `harness/test_events.cjs`.

use camino::Utf8Path;
use itertools::Itertools;
use serde::Deserialize;

use super::v8;
use crate::outcome::{Failure, FailureKind, Outcome};
use crate::runner::{Reading, ReportedTest, RunnerOutput, json_lines};

#[derive(Deserialize)]
struct Event {
    /// The titles of the tests around it and its own, with ` > ` between.
    name: String,
    #[serde(flatten)]
    kind: EventKind,
}

#[derive(Deserialize, PartialEq)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum EventKind {
    Started,
    Ended { millis: u64 },
    Skipped,
    Failed { stack: String },
    TimedOut { millis: u64 },
    HookFailed,
}

enum TestState {
    NotStarted,
    Unfinished,
    Known(Outcome),
}

pub(super) fn read(output: &RunnerOutput) -> Reading {
    let (events, succeeded) = (json_lines::<Event>(output.report), output.finished.succeeded());
    let own = events.iter().filter(|event| event.name == output.name).map(|event| &event.kind).collect_vec();
    match state_of(&own, output.test_path) {
        TestState::Known(Outcome::Passed { test_millis }) => Reading::passed(succeeded, test_millis),
        TestState::Known(Outcome::Failed(failure)) => Reading::failed(failure, !succeeded),
        TestState::Known(outcome) => Reading::Clear(outcome),
        TestState::NotStarted if succeeded => Reading::NoSuchTest,
        TestState::NotStarted if events.iter().any(|event| output.name.starts_with(&format!("{} > ", event.name))) => {
            Reading::no_result("the test around it failed before it started")
        }
        TestState::NotStarted | TestState::Unfinished => Reading::Silent,
    }
}

pub(super) fn read_all(output: &RunnerOutput) -> Vec<ReportedTest> {
    let events = json_lines::<Event>(output.report);
    let by_name = events.iter().map(|event| (&event.name, &event.kind)).into_group_map();
    let reported = |name: &String| {
        let outcome = match state_of(&by_name[name], output.test_path) {
            TestState::NotStarted => return None,
            TestState::Unfinished => {
                Outcome::Failed(Failure::without_stack(FailureKind::Crash, "the process ended during the test"))
            }
            TestState::Known(outcome) => outcome,
        };
        Some(ReportedTest { file: None, name: name.clone(), outcome })
    };
    events.iter().map(|event| &event.name).unique().filter_map(reported).collect()
}

/// Tests of one name are one test. A failure counts even after the end, as when an assertion comes late.
fn state_of(events: &[&EventKind], test_path: &Utf8Path) -> TestState {
    let failure = events.iter().find_map(|event| match event {
        EventKind::Failed { stack } => Some(v8::failure(stack, test_path)),
        EventKind::TimedOut { millis } => Some(Failure::without_stack(
            FailureKind::RunnerTimeout { limit_millis: *millis },
            "the test ran out of the time that it gives itself",
        )),
        _ => None,
    });
    let times =
        events.iter().filter_map(|event| if let EventKind::Ended { millis } = event { Some(*millis) } else { None });
    let starts = events.iter().filter(|event| ***event == EventKind::Started).count();
    TestState::Known(match failure {
        _ if events.contains(&&EventKind::HookFailed) => Outcome::no_result("a hook around the test failed"),
        Some(failure) if starts > 0 => Outcome::Failed(failure),
        _ if times.clone().count() < starts => return TestState::Unfinished,
        _ if events.contains(&&EventKind::Skipped) => Outcome::skipped(),
        _ if starts == 0 => return TestState::NotStarted,
        _ => Outcome::Passed { test_millis: times.max() },
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::reading;

    /// Each event is a name and a kind.
    fn verdict(status: i32, events: &str) -> String {
        let line = |event: &str| {
            let (name, kind) = event.rsplit_once(' ').unwrap();
            serde_json::json!({"name": name, "event": kind, "millis": 3, "stack": "RangeError: no"}).to_string()
        };
        let report = events.split(", ").filter(|event| !event.is_empty()).map(line).join("\n");
        let plain = reading(read, status, &report);
        assert_eq!(plain, reading(read, status, &format!("\u{feff}{}", report.replace('\n', "\r\n"))));
        match plain {
            Reading::Clear(outcome) => outcome.describe(),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn only_that_very_test_counts_and_only_if_the_status_agrees() {
        for (status, events, expected) in [
            (0, "cuts started, cuts ended", "passes"),
            (1, "cuts started, cuts ended", "gives no result: the test is reported as passed"),
            (1, "cuts started, cuts failed, cuts ended", "fails: RangeError: no"),
            (1, "cuts started, cuts ended, cuts failed", "fails: RangeError: no"),
            (1, "cuts started, cuts timed-out, cuts ended", "fails: the test ran out of the time"),
            (0, "cuts started, cuts failed, cuts ended", "gives no result: the test is reported as failed"),
            (1, "cuts started, cuts hook-failed, cuts ended", "gives no result: a hook"),
            (0, "cuts skipped", "gives no result: the test was skipped"),
            (0, "cuts started, cuts skipped, cuts ended", "gives no result: the test was skipped"),
            (0, "cuts started, cuts ended, cuts started", "Silent"),
            (1, "cuts failed", "Silent"),
            (1, "cuts more started, cuts more failed", "Silent"),
            (1, "", "Silent"),
            (0, "other started, other ended", "NoSuchTest"),
        ] {
            assert!(verdict(status, events).starts_with(expected), "{events}: {}", verdict(status, events));
        }
    }

    #[test]
    fn a_subtest_is_not_blamed_for_the_test_around_it() {
        let report = r#"{"name": "a", "event": "started"}
            {"name": "a", "event": "failed", "stack": ""}"#;
        let of_subtest = reading(|output| read(&RunnerOutput { name: "a > b", ..*output }), 1, report);
        assert!(matches!(of_subtest, Reading::Clear(Outcome::NoResult { .. })));
    }
}
