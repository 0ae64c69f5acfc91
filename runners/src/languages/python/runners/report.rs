//! Reads the events that `harness/breaker_events.py` writes.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use crate::outcome::{Failure, FailureKind, Outcome};
use crate::runner::{Reading, ReportedTest, RunnerOutput, json_lines, stack};
use crate::sandbox::JobEnding;

const NO_TESTS_COLLECTED: JobEnding = JobEnding::Exited(5);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    /// The file and the name of the test that was running, if several were.
    test: Option<(String, String)>,
    phase: String,
    outcome: String,
    seconds: f64,
    error: String,
    message: String,
    frames: Vec<(Utf8PathBuf, u32)>,
}

fn failure_among(events: &[Event], test_path: &Utf8Path) -> Option<Outcome> {
    let Event { phase, error, message, frames, .. } = events.iter().find(|event| event.outcome == "failed")?;
    Some(match phase.as_str() {
        "collect" => Outcome::NotBuilt,
        "missing" => Outcome::no_result(format!("it may need a package that could not be installed: {message}")),
        "call" => Outcome::Failed(stack::raised(error, message, frames.clone(), test_path)),
        _ => Outcome::no_result(format!("a fixture failed during {phase}: {error}")),
    })
}

pub(super) fn read_all(output: &RunnerOutput) -> Vec<ReportedTest> {
    let mut cases = Vec::<((String, String), Vec<Event>)>::new();
    for event in json_lines::<Event>(output.report) {
        match (event.test.clone(), cases.last_mut()) {
            (Some(test), _) if event.phase == "start" => cases.push((test, vec![event])),
            (Some(_), Some((_, events))) => events.push(event),
            _ => {}
        }
    }
    let reported = |((file, name), events): ((String, String), Vec<Event>)| {
        let count = |phase: &str| events.iter().filter(|event| event.phase == phase).count();
        ReportedTest::within(&file, &name, |path| match failure_among(&events, path) {
            Some(failure) => failure,
            None if count("start") != count("teardown") => {
                Outcome::Failed(Failure::without_stack(FailureKind::Crash, "the process ended during the test"))
            }
            None if events.iter().any(|event| event.phase == "call" && event.outcome == "passed") => {
                Outcome::Passed { test_millis: None }
            }
            None => Outcome::skipped(),
        })
    };
    cases.into_iter().filter_map(reported).collect()
}

pub(super) fn read(output: &RunnerOutput) -> Reading {
    let events: Vec<Event> = json_lines(output.report);
    let with = |outcome: &'static str| events.iter().filter(move |event| event.outcome == outcome);
    if let Some(failure) = failure_among(&events, output.test_path) {
        return Reading::Clear(failure);
    }
    let count = |phase: &str| events.iter().filter(|event| event.phase == phase).count();
    let seconds = with("passed").filter(|event| event.phase == "call").map(|event| event.seconds).reduce(f64::max);
    match seconds {
        _ if events.is_empty() && output.finished.ending == NO_TESTS_COLLECTED => Reading::NoSuchTest,
        _ if events.is_empty() || count("setup") != count("teardown") => Reading::Silent,
        Some(seconds) => Reading::passed(output.finished.succeeded(), Some((seconds * 1000.0) as u64)),
        None => Reading::skipped(),
    }
}
