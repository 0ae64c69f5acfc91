//! Reads the events that `harness/breaker_events.py` writes.

use camino::Utf8PathBuf;
use serde::Deserialize;

use super::{Attempt, Reading, json_lines};
use crate::sandbox::Ending;
use crate::{Outcome, stack};

const NO_TESTS_COLLECTED: Ending = Ending::Exited(5);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    phase: String,
    outcome: String,
    seconds: f64,
    error: String,
    message: String,
    frames: Vec<(Utf8PathBuf, u32)>,
}

pub(super) fn read(attempt: &Attempt) -> Reading {
    let events: Vec<Event> = json_lines(attempt.report);
    let with = |outcome: &'static str| events.iter().filter(move |event| event.outcome == outcome);
    if let Some(Event { phase, error, message, frames, .. }) = with("failed").next() {
        return Reading::Clear(match phase.as_str() {
            "collect" => Outcome::NotBuilt,
            "call" => Outcome::Failed(stack::raised(error, message, frames.clone(), attempt.test_path)),
            _ => Outcome::no_result(format!("a fixture failed during {phase}: {error}")),
        });
    }
    let count = |phase: &str| events.iter().filter(|event| event.phase == phase).count();
    let seconds = with("passed").filter(|event| event.phase == "call").map(|event| event.seconds).reduce(f64::max);
    match seconds {
        _ if events.is_empty() && attempt.finished.ending == NO_TESTS_COLLECTED => Reading::NoSuchTest,
        _ if events.is_empty() || count("setup") != count("teardown") => Reading::Silent,
        Some(seconds) => Reading::passed(attempt.finished.succeeded(), Some((seconds * 1000.0) as u64)),
        None => Reading::skipped(),
    }
}
