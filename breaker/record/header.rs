//! What a run is about, as `run.json` holds it.

use breaker_change::{Candidate, Intent};
use breaker_models::Model;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::rounds_request::RoundsRequest;
use crate::settings::{RepositoryConfig, Shard};
use crate::target::Snapshot;

/// What is fixed when a run starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RecordHeader {
    pub repository: Utf8PathBuf,
    pub snapshot: Snapshot,
    pub intent: Intent,
    pub config: RepositoryConfig,
    /// Where that was read, in words.
    pub config_origin: Option<String>,
    /// False in a run that release 0.1 started, whose facts say only which functions were entered.
    #[serde(default)]
    pub counts_lines: bool,
    pub earlier: Vec<EarlierCounterexample>,
    pub shard: Option<Shard>,
    /// Whether `breaker merge` made it.
    pub is_merged: bool,
    /// Whether it was merged from copies, and so deserves no more trust than they did.
    #[serde(rename = "is_second_hand")]
    pub is_merged_from_copies: bool,
    /// Such a review is one of many, of work that is finished. It has no opening summary, and hands nothing on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_in_a_backtest: bool,
    /// Only a run of `review`, `fix` or `ask` has one.
    #[serde(rename = "brief")]
    pub rounds: Option<RoundsRequest>,
}

impl RecordHeader {
    pub(crate) fn new(repository: Utf8PathBuf, snapshot: Snapshot, intent: Intent, config: RepositoryConfig) -> Self {
        Self {
            repository,
            snapshot,
            intent,
            config,
            config_origin: None,
            counts_lines: true,
            earlier: Vec::new(),
            shard: None,
            is_merged: false,
            is_merged_from_copies: false,
            is_in_a_backtest: false,
            rounds: None,
        }
    }

    /// For the opening summary.
    pub(crate) fn config_row(&self) -> (&'static str, String) {
        ("config", self.config_origin.clone().unwrap_or("as when the first run started".to_owned()))
    }
}

/// One that a review of an earlier commit of the same line of work verified.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct EarlierCounterexample {
    pub id: String,
    /// The commit that it failed on.
    pub head: String,
    pub candidate: Candidate,
    pub author: String,
    pub models: Vec<Model>,
    /// Whether the review that found it also took down how it failed, which release 0.1 did not.
    #[serde(default, rename = "has_sighting")]
    pub has_fingerprint: bool,
}
