//! Which models answered, and what they cost.

use breaker_change::Persona;
use breaker_models::{Model, ModelUsage};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::LabelledText;
use crate::record::{CandidateSource, Journal};
use crate::terminal::counted;

/// Which model answered for a role.
#[derive(Debug, PartialEq, Eq, Hash, Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct ModelForRole {
    role: String,
    pub model: String,
    family: String,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct UsageTotals {
    requests: u64,
    pub tokens: u64,
    seconds: f64,
    roles: Vec<RoleUsage>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct RoleUsage {
    role: String,
    #[serde(flatten)]
    usage: ModelUsage,
}

impl ModelForRole {
    pub(super) fn of(role: &str, model: &Model) -> Self {
        let family = model.family().map_or("unknown".to_owned(), |family| family.to_string());
        Self { role: role.to_owned(), model: model.to_string(), family }
    }

    pub(super) fn is_a_persona(&self) -> bool {
        Persona::ALL.iter().any(|persona| persona.role() == self.role)
    }

    pub(super) fn all(journal: &Journal) -> Vec<Self> {
        let model_for_role = Self::of;
        let authors = journal.sources.iter().filter_map(|source| match source {
            CandidateSource::Model { persona, model, .. } => Some((*persona, model)),
            _ => None,
        });
        let authors = authors
            .sorted_by_key(|(persona, _)| *persona)
            .map(|(persona, model)| model_for_role(&persona.role(), model));
        let repairers = journal
            .candidates
            .iter()
            .flat_map(|recorded| &recorded.repairers)
            .map(|model| model_for_role("repair", model));
        let judges = journal
            .candidates
            .iter()
            .filter_map(|recorded| Some(model_for_role("judge", &recorded.verdict.as_ref()?.1)));
        authors.chain(repairers).chain(judges).unique().collect()
    }

    pub(super) fn facts(models: &[Self]) -> Vec<LabelledText> {
        let fact = |same: &[Self]| {
            let roles = same.iter().map(|model_for_role| &model_for_role.role).join(", ");
            LabelledText::prose("model", format!("{roles} by {} (family: {})", same[0].model, same[0].family))
        };
        models.chunk_by(|one, other| one.model == other.model).map(fact).collect()
    }
}

impl UsageTotals {
    pub(super) fn of(journal: &Journal) -> Self {
        let total = journal.total_usage();
        let roles = journal
            .usage
            .iter()
            .sorted_by_key(|(role, _)| *role == "judge")
            .map(|(role, usage)| RoleUsage { role: role.clone(), usage: *usage });
        Self { requests: total.requests, tokens: total.tokens(), seconds: total.seconds, roles: roles.collect() }
    }

    pub(super) fn facts(&self) -> impl Iterator<Item = LabelledText> {
        self.roles.iter().map(|RoleUsage { role, usage }| {
            let ModelUsage { requests, remembered, input_tokens, cached_tokens, output_tokens, seconds, estimated } =
                *usage;
            let some = |count: u64, what: &str| if count > 0 { format!(" ({count} {what})") } else { String::new() };
            LabelledText::prose(
                "usage",
                format!(
                    "{role}: {}{}, {}{input_tokens} tokens in{} and {output_tokens} out, {seconds:.1} s",
                    counted(requests as usize, "request"),
                    some(remembered, "more answered from memory"),
                    if estimated { "about " } else { "" },
                    some(cached_tokens, "cached"),
                ),
            )
        })
    }
}
