//! What a failure looked like, value included, in a form that a later run of it can be held against.

use std::sync::LazyLock;

use breaker_change::{Candidate, Persona};
use breaker_models::{digest, masked};
use breaker_runners::{FailureKind, Outcome, Run};
use itertools::Itertools;
use jiff::Timestamp;
use regex::{Captures, Regex, regex};
use serde::{Deserialize, Serialize};

const DIGEST_CHARS: usize = 16;
/// Past this many, the whole stretch is noise. It keeps a fingerprint small enough to post.
const MAX_NOISY_WORDS: usize = 32;
const DURATION: &str = r"\d[\d.]*(?:e-?\d+)? ?(?:[nuµm]?s|(?:milli)?sec(?:ond)?s?)\b";

/// A finding's test, and its runs on head.
#[derive(Clone, Copy)]
pub(crate) struct FailingTest<'a> {
    pub id: &'a str,
    pub candidate: &'a Candidate,
    pub runs: &'a [Run],
}

/// It holds none of the message's text, so it can be posted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct FailureFingerprint {
    /// A hash of the test that showed it.
    test: String,
    #[serde(flatten)]
    noise: VaryingWords,
    /// A hash of the rest of the message.
    pub value: String,
}

/// The words of a message that differed from one run to the next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct VaryingWords {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    at: Vec<usize>,
    /// Or else all but so many at the start and at the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    between: Option<(usize, usize)>,
}

impl<'a> FailingTest<'a> {
    /// `None` if the test passed, or was not run.
    pub(crate) fn fingerprint(&self) -> Option<FailureFingerprint> {
        let messages = self.messages();
        let noise = VaryingWords::among(messages.first()?, &messages);
        Some(FailureFingerprint { test: self.test(), value: noise.hash_without(&messages[0]), noise })
    }

    /// Whether it shows nothing but what was seen before. One crash may have many tests, each with its own message.
    pub(crate) fn is_covered_by(&self, seen: &[FailureFingerprint]) -> bool {
        let test = self.test();
        let (own, others): (Vec<_>, Vec<_>) = seen.iter().partition(|fingerprint| fingerprint.test == test);
        let is_a_crash = self.runs.first().and_then(Run::failure).is_some_and(|failure| failure.origin.is_some());
        if own.is_empty() && is_a_crash {
            return true;
        }
        let known = if own.is_empty() { others } else { own };
        self.messages().iter().all(|words| known.iter().any(|old| old.noise.hash_without(words) == old.value))
    }

    fn test(&self) -> String {
        short_digest(&self.candidate.test.as_ref().map(|test| (&test.name, masked(&test.code))))
    }

    /// The words of each run that did not pass.
    fn messages(&self) -> Vec<Vec<String>> {
        let is_measured = self.candidate.persona() == Persona::Performance;
        let messages = self.runs.iter().filter_map(|run| match &run.outcome {
            Outcome::Passed { .. } => None,
            Outcome::Failed(failure) => Some(match failure.kind {
                FailureKind::Timeout { .. } | FailureKind::RunnerTimeout { .. } => "it hangs".to_owned(),
                _ => steady(&masked(&failure.message), is_measured),
            }),
            other => Some(other.describe()),
        });
        messages
            .map(|message| {
                regex!(r"[\w.:/+-]+|\s+|.").find_iter(&message).map(|word| word.as_str().to_owned()).collect()
            })
            .collect()
    }
}

/// Without what can be the same in three runs and yet differ on the next commit or machine. Each pattern needs the
/// words around it, since a duration or a hexadecimal number by itself may be the very result that is wrong.
fn steady(message: &str, is_measured: bool) -> String {
    static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            r"\.(?:rs|py|[cm]?[jt]sx?|go|rb|php|exs?|java|kt|cs)(?::\d+){1,2}",
            r"\bline \d+",
            r"\bat 0x[0-9a-f]{6,}|\b0x(?:7f|5[56]|c0|ff|aa)[0-9a-f]{8,10}\b",
            r#"/tmp/[^\s'"`,)]+"#,
            &format!(r"\b(?:took|after|in|within|elapsed|duration)[ :=]+{DURATION}|\({DURATION}\)"),
        ];
        Regex::new(&patterns.join("|")).unwrap()
    });
    static MEASUREMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"{DURATION}|\d[\d.]* ?(?:x|times)\b|\d+\.\d+")).unwrap());
    let time_pattern = regex!(r"\b(?:(\d{10})(?:\d{3}|\.\d+)?\b|(\d{4}-\d\d-\d\d)[T ]\d\d:[\d:.]+)");
    let message =
        time_pattern.replace_all(message, |time: &Captures| if is_about_now(time) { "_" } else { &time[0] }.to_owned());
    let message = INCIDENTAL.replace_all(&message, "_");
    if is_measured { MEASUREMENT.replace_all(&message, "_").into_owned() } else { message.into_owned() }
}

/// A time that is far from the present was worked out, and not read from the clock.
fn is_about_now(time: &Captures) -> bool {
    const MAX_SECONDS: i64 = 2 * 24 * 60 * 60;
    let of_day = || Some(format!("{}T12:00Z", time.get(2)?.as_str()).parse::<Timestamp>().ok()?.as_second());
    let seconds = time.get(1).and_then(|seconds| seconds.as_str().parse().ok()).or_else(of_day);
    seconds.is_some_and(|seconds| (Timestamp::now().as_second() - seconds).abs() < MAX_SECONDS)
}

impl VaryingWords {
    fn among(first: &[String], all: &[Vec<String>]) -> Self {
        let at = (0..first.len()).filter(|at| all.iter().any(|words| words.get(*at) != first.get(*at))).collect_vec();
        if all.iter().map(Vec::len).all_equal() && at.len() <= MAX_NOISY_WORDS {
            return Self { at, between: None };
        }
        let shared_end =
            |words: &Vec<String>| words.iter().rev().zip(first.iter().rev()).take_while(|(a, b)| a == b).count();
        let ends = (at.first().copied().unwrap_or(first.len()), all.iter().map(shared_end).min().unwrap_or(0));
        Self { at: Vec::new(), between: Some(ends) }
    }

    fn hash_without(&self, words: &[String]) -> String {
        let is_steady = |at: usize| match self.between {
            Some((start, end)) => at < start || words.len() - at <= end,
            None => !self.at.contains(&at),
        };
        short_digest(&(0..words.len()).filter(|at| is_steady(*at)).map(|at| &words[at]).collect_vec())
    }
}

fn short_digest(data: &impl Serialize) -> String {
    digest(data)[..DIGEST_CHARS].to_owned()
}

/// The id that every test of one failure shares.
pub(crate) fn root_of(id: &str) -> &str {
    id.split('-').next().unwrap_or(id)
}

/// `None` if no test fails under this id.
pub(crate) fn fingerprints_of(id: &str, failures: &[FailingTest]) -> Option<Vec<FailureFingerprint>> {
    let own = failures.iter().filter(|failing| root_of(failing.id) == root_of(id));
    Some(own.filter_map(FailingTest::fingerprint).collect_vec()).filter(|fingerprints| !fingerprints.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Whether accepting runs with the first messages covers a run with the other.
    fn covers(seen: &[&str], now: &str) -> bool {
        let run = |message: &&str| {
            let outcome = json!({"is": "failed", "kind": "raised", "error": "E", "message": message, "test_lines": []});
            serde_json::from_value(json!({"outcome": outcome, "command": "", "millis": 0, "log": ""})).unwrap()
        };
        let (candidate, runs) =
            (serde_json::from_value(json!({"title": "t"})).unwrap(), seen.iter().map(run).collect_vec());
        let seen = FailingTest { id: "", candidate: &candidate, runs: &runs };
        FailingTest { runs: &[run(&now)], ..seen }.is_covered_by(&[seen.fingerprint().unwrap()])
    }

    #[test]
    fn noise_is_passed_over_and_values_are_not() {
        let noisy = |value, n| format!("{value} != 1 in a.py:{n}, <A at 0x7f00aa{n}> /tmp/x{n}/f, took {n} ms");
        assert!(covers(&[&noisy(2, 10)], &noisy(2, 11)) && !covers(&[&noisy(2, 10)], &noisy(-2, 10)));
        for (seen, now) in [("2s != 1s", "9s != 1s"), ("0x1f", "0x20"), ("10.0.0.1:80", "10.0.0.1:81"), ("a b", "a  b")]
        {
            assert!(!covers(&[seen], now), "{seen}");
        }
    }

    #[test]
    fn what_differs_between_runs_is_noise_whatever_its_form() {
        for seen in [["job ab got 2", "job cd got 2"], ["job a b got 2", "job c got 2"]] {
            assert!(covers(&seen, "job ef got 2") && !covers(&seen, "job ef got 3"), "{seen:?}");
        }
    }
}
