//! What the search of one project is given, and what it says that it did.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use breaker_change::{Change, Persona, ReachedMarkers};
use breaker_runners::Project;
use serde::{Deserialize, Serialize};

use crate::variations::code::choice::ReachingTest;

pub(crate) const RANDOM_SEED: u64 = 0x0062_7265_616b_6572;

/// The search for differences in one project.
pub struct ProbeSearch<'a> {
    pub change: &'a Change,
    pub project: &'a Project,
    pub personas: &'a [Persona],
    /// The project's own tests that ran changed code. `None` if its tests were not run, and so are not to be varied.
    pub own_tests: Option<&'a [ReachingTest<'a>]>,
    /// Whether any of its tests had a result or was known to be far from the change.
    pub has_loaded_tests: bool,
    /// Or else it only uses the changed code, and no calls are generated for it.
    pub is_changed: bool,
    /// Texts and numbers that the personas suspect. If there are any, the search only puts them into the project's tests.
    pub suspected_values: &'a [String],
    /// In this project and this review.
    pub searches_before: usize,
    /// Roughly how long to search.
    pub probe_time: Duration,
}

/// What the probes did in one project.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ProbeSummary {
    /// How many programs and variants had a result that was compared with base's.
    pub inputs: usize,
    /// How many of them entered each changed function, by its key.
    pub entered: BTreeMap<String, usize>,
    /// The markers that were passed by inputs whose results were compared.
    #[serde(default)]
    pub reached: ReachedMarkers,
    /// Differences beyond the most that are written up.
    pub more: usize,
    /// Differences for which no test could be written.
    #[serde(default)]
    pub unwritten: usize,
    /// Why no generated call was compared.
    pub obstacle: Option<String>,
    /// What it began to check, and could not finish.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
    /// What a reader should know of the search, though it proves nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The values that the personas named, if it was a search with those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
    /// Notes that the personas are given too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leads: Vec<String>,
}

impl ProbeSummary {
    /// `counts` says how many of the inputs passed each marker on head. `head` and `base` are all that were passed.
    pub(crate) fn of(
        change: &Change,
        inputs: usize,
        counts: &BTreeMap<usize, usize>,
        [head, base]: [&BTreeSet<usize>; 2],
    ) -> Self {
        let keyed = |(marker, count): (&usize, &usize)| Some((change.symbols.get(*marker)?.key(), *count));
        let entered = counts.iter().filter_map(keyed).collect();
        Self { inputs, entered, reached: change.reached(head, base), ..Default::default() }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.inputs += other.inputs;
        other.entered.into_iter().for_each(|(key, count)| *self.entered.entry(key).or_default() += count);
        self.reached.add(&other.reached);
        self.more += other.more;
        self.gaps.extend(other.gaps);
        self.notes.extend(other.notes);
        self.leads.extend(other.leads);
        self.unwritten += other.unwritten;
        self.obstacle = self.obstacle.take().or(other.obstacle);
    }
}
