//! What a project's own tests showed.

use std::collections::BTreeSet;

use breaker_change::ReachedMarkers;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::findings::Gap;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct OwnTestSummary {
    /// The shard that ran them, counting from one.
    pub shard: Option<usize>,
    /// How many passed on head. A suite whose tests cannot be told apart is one.
    pub passed: usize,
    /// How many fail or flake on base too, and so say nothing of the change.
    pub left_out: usize,
    /// How many were not run on head, since they cannot reach the change.
    pub unaffected: usize,
    /// Of those that passed, the ones that ran changed code or that assert a new result.
    pub tests: Vec<PassedOwnTest>,
    /// The critical files without markers that a test was seen to depend on.
    pub read: BTreeSet<Utf8PathBuf>,
    /// Whether some have not run.
    pub is_cut_short: bool,
    /// Whether that is because they take long and were left for last, and not because the budget ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_paused: bool,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PassedOwnTest {
    pub file: Utf8PathBuf,
    pub name: String,
    pub reached: ReachedMarkers,
    /// Whether head's copy passes on head and not on base.
    pub asserts_a_new_result: bool,
    /// Whether it ran on base and did not pass, be it new or not.
    #[serde(default)]
    pub fails_on_base: bool,
}
