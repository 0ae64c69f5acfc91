//! One question for a model. It is complete in itself, so any model of a chain can answer it.

use serde::Serialize;
use serde_json::Value;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};

use crate::cache::digest;
use crate::masking::masked_for_a_model;
use crate::prompt::inline;

/// Low for prose and about right for code, so estimates err on the safe side.
pub const BYTES_PER_TOKEN: usize = 3;

#[derive(Debug, Clone)]
pub struct ModelRequest {
    /// Such as `persona:spec` or `judge`.
    pub role: String,
    /// The start of the prompt, which other requests have too and a provider can cache.
    pub(crate) shared: String,
    pub(crate) rest: String,
    /// The `answer_schema` of its answer, for servers that can enforce one.
    pub(crate) schema: Value,
    /// Requests with one identity have one answer.
    pub(crate) identity: String,
    pub(crate) effort: Option<Effort>,
    /// Of review and repair, from 1.
    pub(crate) round: Option<usize>,
}

/// How hard a model thinks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
pub enum Effort {
    None,
    Low,
    Medium,
    High,
    Xhigh,
}

fn not_among<T: VariantNames>(word: &str) -> String {
    format!("{word:?} is not one of {}", T::VARIANTS.join(", "))
}

/// What applies to every request of a run.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct RequestOptions {
    pub effort: Option<Effort>,
    /// For prose.
    pub language: Option<String>,
}

impl ModelRequest {
    pub fn new(role: impl Into<String>, shared: &str, rest: impl AsRef<str>, schema: Value) -> Self {
        let (role, shared) = (role.into(), format!("{}\n\n", masked_for_a_model(shared.trim_end())));
        let rest = masked_for_a_model(rest.as_ref());
        let identity = digest(&(&role, &shared, &rest, &schema));
        Self { role, shared, rest, schema, identity, effort: None, round: None }
    }

    /// For a prompt that holds timings or other details that differ between runs and cannot change the answer.
    pub fn identified_by(self, key: &impl Serialize) -> Self {
        Self { identity: digest(&(&self.role, key, &self.schema)), ..self }
    }

    /// The next turn of the same conversation.
    pub fn followed_by(&self, more: &str) -> Self {
        Self::new(&self.role, &self.shared, format!("{}\n\n{more}", self.rest), self.schema.clone())
    }

    pub(crate) fn with_options(&self, options: &RequestOptions, round: Option<usize>) -> Self {
        let language = options.language.iter().map(|language| {
            format!(
                "\n\nWrite your prose in the language {}. Leave keys, keywords, code and quotes as they are.",
                inline(language)
            )
        });
        let rest = self.rest.clone() + &language.collect::<String>();
        let identity = digest(&(&self.identity, options, round));
        Self { rest, identity, effort: options.effort, round, ..self.clone() }
    }

    pub fn prompt(&self) -> String {
        format!("{}{}", self.shared, self.rest)
    }

    pub(crate) fn estimated_tokens(&self) -> usize {
        (self.shared.len() + self.rest.len()).div_ceil(BYTES_PER_TOKEN)
    }
}
