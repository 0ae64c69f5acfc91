//! Which models answered, and what they cost.

use breaker_models::{Model, ModelUsage};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::document::Fact;
use crate::record::{Journal, Source};
use crate::terminal::counted;

/// Which model answered for a role.
#[derive(Debug, PartialEq, Eq, Hash, Clone, Serialize, Deserialize)]
pub(super) struct Casting {
    role: String,
    pub model: String,
    family: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Bill {
    requests: u64,
    tokens: u64,
    seconds: f64,
    roles: Vec<Item>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Item {
    role: String,
    #[serde(flatten)]
    usage: ModelUsage,
}

impl Casting {
    pub(super) fn of(role: &str, model: &Model) -> Self {
        let family = model.family().map_or("unknown".to_owned(), |family| family.to_string());
        Self { role: role.to_owned(), model: model.to_string(), family }
    }

    pub(super) fn all(journal: &Journal) -> Vec<Self> {
        let casting = Self::of;
        let authors = journal.sources.iter().filter_map(|source| match source {
            Source::Model { persona, model, .. } => Some((*persona, model)),
            _ => None,
        });
        let authors =
            authors.sorted_by_key(|(persona, _)| *persona).map(|(persona, model)| casting(&persona.role(), model));
        let repairers = journal.entries.iter().flat_map(|entry| &entry.repairers).map(|model| casting("repair", model));
        let judges = journal.entries.iter().filter_map(|entry| Some(casting("judge", &entry.verdict.as_ref()?.1)));
        authors.chain(repairers).chain(judges).unique().collect()
    }

    pub(super) fn facts(castings: &[Self]) -> Vec<Fact> {
        let fact = |same: &[Self]| {
            let roles = same.iter().map(|casting| &casting.role).join(", ");
            Fact::prose("model", format!("{roles} by {} (family: {})", same[0].model, same[0].family))
        };
        castings.chunk_by(|one, other| one.model == other.model).map(fact).collect()
    }
}

impl Bill {
    pub(super) fn of(journal: &Journal) -> Self {
        let mut total = ModelUsage::default();
        journal.usage.values().for_each(|usage| total += *usage);
        let roles = journal
            .usage
            .iter()
            .sorted_by_key(|(role, _)| *role == "judge")
            .map(|(role, usage)| Item { role: role.clone(), usage: *usage });
        Self { requests: total.requests, tokens: total.tokens(), seconds: total.seconds, roles: roles.collect() }
    }

    pub(super) fn facts(&self) -> impl Iterator<Item = Fact> {
        self.roles.iter().map(|Item { role, usage }| {
            let ModelUsage { requests, remembered, input_tokens, cached_tokens, output_tokens, seconds, estimated } =
                *usage;
            let some = |count: u64, what: &str| if count > 0 { format!(" ({count} {what})") } else { String::new() };
            Fact::prose(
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
