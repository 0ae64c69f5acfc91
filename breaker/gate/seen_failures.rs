//! Remembers how each failure looked when it was last reported, since that is what a later acceptance is about.
//!
//! A pull request's are kept twice: beside its counterexamples, and hidden in the posted review for a machine that has
//! no cache.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::findings::{FailingTest, FailureFingerprint, fingerprints_of, root_of};
use crate::git::Repository;
use crate::record::counterexample_cache;

const MAX_FAILURES: usize = 500;
const MAX_POSTED_BYTES: usize = 16_000;
const POSTED_ENDS: (&str, &str) = ("<!-- breaker-seen ", " -->");

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct SeenFailures {
    /// By a finding's id.
    latest: BTreeMap<String, SeenFailure>,
    /// What each comment accepted, by its id and the finding's.
    pub accepted: BTreeMap<String, Vec<FailureFingerprint>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct SeenFailure {
    millis: i64,
    #[serde(rename = "symptoms")]
    fingerprints: Vec<FailureFingerprint>,
}

impl SeenFailures {
    /// Those of a pull request, or else of every review in this clone.
    pub(super) fn load(repository: &Repository, pull_request: Option<u64>) -> Self {
        counterexample_cache(repository).get(&("sightings", pull_request)).unwrap_or_default()
    }

    pub(super) fn save(&self, repository: &Repository, pull_request: Option<u64>) {
        if !self.is_empty() {
            counterexample_cache(repository).put(&("sightings", pull_request), self);
        }
    }

    fn is_empty(&self) -> bool {
        self.latest.is_empty() && self.accepted.is_empty()
    }

    pub(super) fn latest_of(&self, id: &str) -> Option<Vec<FailureFingerprint>> {
        self.latest.get(root_of(id)).map(|seen_failure| seen_failure.fingerprints.clone())
    }

    pub(super) fn add(&mut self, failures: &[FailingTest]) {
        let millis = jiff::Timestamp::now().as_millisecond();
        let ids = failures.iter().map(|failing| root_of(failing.id)).unique();
        self.latest.extend(
            ids.filter_map(|id| {
                Some((id.into(), SeenFailure { millis, fingerprints: fingerprints_of(id, failures)? }))
            }),
        );
        self.keep_newest(MAX_FAILURES);
    }

    fn keep_newest(&mut self, count: usize) {
        let newest = std::mem::take(&mut self.latest)
            .into_iter()
            .sorted_by_key(|(_, seen_failure)| Reverse(seen_failure.millis));
        self.latest = newest.take(count).collect();
    }

    /// Only the review's second line is read, since those after it quote other people's text.
    pub(super) fn take_from_review(&mut self, review: &str) {
        let hidden =
            review.lines().nth(1).and_then(|line| line.strip_prefix(POSTED_ENDS.0)?.strip_suffix(POSTED_ENDS.1));
        let posted: Self = hidden.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        self.accepted.extend(posted.accepted);
        let both = std::mem::take(&mut self.latest).into_iter().chain(posted.latest);
        self.latest.extend(both.sorted_by_key(|(_, seen_failure)| seen_failure.millis));
    }

    /// The review's second line, with its end, or nothing.
    pub(super) fn for_review(mut self) -> String {
        loop {
            let json = serde_json::to_string(&self).expect("plain data serialises");
            match json.len() {
                _ if self.is_empty() => return String::new(),
                ..MAX_POSTED_BYTES => return format!("{}{json}{}\n", POSTED_ENDS.0, POSTED_ENDS.1),
                _ if self.latest.is_empty() => return String::new(),
                _ => self.keep_newest(self.latest.len() / 2),
            }
        }
    }
}
