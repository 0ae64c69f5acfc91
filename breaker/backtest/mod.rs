//! Reviews changes that are already merged, and finds out what became of each failure afterwards.

mod later;
mod summary;

use std::time::{Duration, Instant};

use breaker_models::digest;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

pub(crate) use self::later::{LaterState, later_states};
pub(crate) use self::summary::{BacktestRow, BacktestSummary};
use crate::exit::Fatal;
use crate::record::Record;
use crate::settings::{RepositoryConfig, Settings};

const FORMAT: u32 = 1;
const FILE_NAME: &str = "backtest.json";

/// What a backtest keeps in each commit's run record, beside the report.
#[derive(Serialize, Deserialize)]
pub(crate) struct BacktestEntry {
    format: u32,
    /// A hash of the settings that decide what a review finds.
    pub settings: String,
    /// Of all the parts of its review.
    pub seconds: f64,
    /// The commit up to which `later` was looked for.
    pub tip: Option<String>,
    /// By a finding's id.
    pub later: Vec<(String, LaterState)>,
}

impl BacktestEntry {
    pub(crate) fn new(settings: &Settings, config: &RepositoryConfig) -> Self {
        let unlimited =
            Settings { budget_tokens: None, budget_requests: None, budget_seconds: None, ..settings.clone() };
        Self { format: FORMAT, settings: digest(&(unlimited, config)), seconds: 0.0, tip: None, later: Vec::new() }
    }

    /// `None` unless the folder holds a review with the same settings as this one.
    pub(crate) fn saved_like(&self, dir: &Utf8Path) -> Result<Option<Self>, Fatal> {
        let Some(text) = Record::folder(dir).ok().and_then(|folder| folder.text(FILE_NAME)) else { return Ok(None) };
        crate::record::refuse_if_newer(&text, FORMAT, dir)?;
        Ok(serde_json::from_str::<Self>(&text).ok().filter(|saved| saved.settings == self.settings))
    }

    pub(crate) fn save_in(&self, record: &Record) -> Result<Utf8PathBuf, Fatal> {
        record.save(FILE_NAME, &serde_json::to_string_pretty(self).expect("plain data serialises"))
    }
}

/// What is left of the budgets, which are for a whole backtest and not for each of its reviews.
pub(crate) struct RemainingBudget {
    tokens: u64,
    requests: u64,
    deadline: Option<Instant>,
}

impl RemainingBudget {
    pub(crate) fn of(settings: &Settings) -> Self {
        let budget = settings.model_budget();
        Self { tokens: budget.tokens, requests: budget.requests, deadline: budget.deadline.map(Into::into) }
    }

    fn seconds(&self) -> Option<u64> {
        self.deadline.map(|end| end.saturating_duration_since(Instant::now() - Duration::from_millis(999)).as_secs())
    }

    /// The settings for the next piece of work, or the option that has run out.
    pub(crate) fn limiting(&self, settings: &Settings) -> Result<Settings, &'static str> {
        let asks_models = settings.models().next().is_some();
        match self.seconds() {
            Some(0) => Err("--budget-seconds"),
            _ if asks_models && self.tokens == 0 => Err("--budget-tokens"),
            _ if asks_models && self.requests == 0 => Err("--budget-requests"),
            budget_seconds => Ok(Settings {
                budget_tokens: Some(self.tokens),
                budget_requests: Some(self.requests),
                budget_seconds,
                ..settings.clone()
            }),
        }
    }

    pub(crate) fn spend(&mut self, tokens: u64, requests: u64) {
        (self.tokens, self.requests) = (self.tokens.saturating_sub(tokens), self.requests.saturating_sub(requests));
    }
}
