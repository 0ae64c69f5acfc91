//! What each role has cost, and whether the budget allows one more request.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::failure::ModelFailure;

#[derive(Debug, Clone, Copy)]
pub struct ModelBudget {
    pub tokens: u64,
    pub requests: u64,
    pub deadline: Option<Instant>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ModelUsage {
    pub requests: u64,
    /// Answers that needed no request.
    pub remembered: u64,
    pub input_tokens: u64,
    /// The part of the input that the provider had cached.
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// Summed over requests, which overlap.
    pub seconds: f64,
    /// Whether some tokens were guessed from lengths, because the back end does not count them.
    pub estimated: bool,
}

impl ModelUsage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for ModelUsage {
    fn add_assign(&mut self, more: Self) {
        self.requests += more.requests;
        self.remembered += more.remembered;
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.seconds += more.seconds;
        self.estimated |= more.estimated;
    }
}

#[derive(Default)]
pub(crate) struct Spending {
    /// With the estimates for requests that are under way, so that several at once cannot all spend the last of it.
    tokens: u64,
    requests: u64,
    pub unreported: BTreeMap<String, ModelUsage>,
}

impl Spending {
    pub(crate) fn reserve(&mut self, budget: &ModelBudget, estimate: u64) -> Result<(), ModelFailure> {
        if budget.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(ModelFailure::OverBudget("--budget-seconds"));
        } else if self.requests >= budget.requests {
            return Err(ModelFailure::OverBudget("--budget-requests"));
        } else if self.tokens.saturating_add(estimate) > budget.tokens {
            return Err(ModelFailure::OverBudget("--budget-tokens"));
        }
        (self.requests, self.tokens) = (self.requests + 1, self.tokens + estimate);
        Ok(())
    }

    pub(crate) fn settle(&mut self, role: &str, estimate: u64, usage: ModelUsage) {
        self.requests = self.requests + usage.requests - 1;
        self.tokens = (self.tokens - estimate).saturating_add(usage.tokens());
        self.note(role, usage);
    }

    pub(crate) fn note(&mut self, role: &str, usage: ModelUsage) {
        *self.unreported.entry(role.to_owned()).or_default() += usage;
    }
}
