//! The ways of reaching a model.

mod anthropic;
mod api;
mod claude;
mod codex;
mod command;
mod compat;
mod gemini;
mod handoff;
mod ollama;
mod openai;
mod program;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use crate::failure::Failure;
use crate::family::ModelFamily;
use crate::keys::env_variable;
use crate::request::ModelRequest;
use crate::spending::ModelUsage;

/// In the order in which `breaker init` proposes them: a subscription costs nothing more, and a key does.
pub(crate) const ALL: &[Kind] = &[
    claude::KIND,
    codex::KIND,
    anthropic::KIND,
    openai::KIND,
    gemini::KIND,
    ollama::KIND,
    compat::KIND,
    command::KIND,
    handoff::KIND,
];

/// Every current hosted model holds at least this much.
pub(crate) const USUAL_CONTEXT_TOKENS: usize = 120_000;
/// An answer that is longer than this is a model gone wrong.
const MAX_ANSWER_BYTES: usize = 8 << 20;

pub(crate) struct Kind {
    /// How the user writes it, such as `cmd:COMMAND`.
    pub form: &'static str,
    /// Reads what follows the colon.
    pub parse: fn(&str) -> Result<Arc<dyn Backend>, String>,
    sign: Sign,
}

/// What shows that this machine could use a back end.
enum Sign {
    Key(&'static [&'static str]),
    Program,
    None,
}

/// A back end that this machine seems to have.
#[derive(Debug, Clone)]
pub struct AvailableBackend {
    pub form: &'static str,
    /// The variable or the program that was found.
    pub found: &'static str,
    /// `None` if it depends on the model's name.
    pub family: Option<ModelFamily>,
}

/// Looks only at the environment and `PATH`, and asks nobody.
pub fn available_backends() -> Vec<AvailableBackend> {
    let available = |kind: &Kind| {
        let found = match kind.sign {
            Sign::Key(names) => names.iter().copied().find(|name| env_variable(name).is_some())?,
            Sign::Program => which::which(kind.scheme()).ok().map(|_| kind.scheme())?,
            Sign::None => return None,
        };
        Some(AvailableBackend { form: kind.form, found, family: (kind.parse)("unnamed").ok()?.family() })
    };
    ALL.iter().filter_map(available).collect()
}

impl Kind {
    pub(crate) fn scheme(&self) -> &'static str {
        self.form.split([':', '[']).next().unwrap_or_default()
    }
}

/// An answer that is refused or cut off has been paid for all the same.
pub(crate) struct Reply {
    pub text: Result<String, Failure>,
    pub tokens: Option<ModelUsage>,
}

/// Displays as text that parses back to the same back end, from any working directory.
#[async_trait]
pub(crate) trait Backend: std::fmt::Display + Send + Sync {
    fn family(&self) -> Option<ModelFamily> {
        None
    }

    fn is_one_model(&self) -> bool {
        true
    }

    /// Models with one account run out of quota together.
    fn account(&self) -> String {
        self.to_string()
    }

    fn identity(&self) -> Option<String> {
        Some(self.to_string())
    }

    async fn context_tokens(&self) -> usize {
        USUAL_CONTEXT_TOKENS
    }

    async fn ask(&self, request: &ModelRequest, context_tokens: usize) -> Result<Reply, Failure>;
}

fn named(name: &str) -> Result<String, String> {
    if name.is_empty() { Err("the model's name is missing".to_owned()) } else { Ok(name.to_owned()) }
}

/// Each count is the sum of the numbers at some JSON pointers. `None` if the input was not counted.
fn tokens(usage: &Value, input: &[&str], cached: &[&str], output: &[&str]) -> Option<ModelUsage> {
    let sum = |pointers: &[&str]| {
        pointers.iter().filter_map(|pointer| usage.pointer(pointer)?.as_u64()).reduce(u64::saturating_add)
    };
    let (cached_tokens, output_tokens) = (sum(cached).unwrap_or(0), sum(output).unwrap_or(0));
    Some(ModelUsage { input_tokens: sum(input)?, cached_tokens, output_tokens, ..Default::default() })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn too_long() -> Failure {
    Failure::Truncated(format!("it is longer than {} MiB", MAX_ANSWER_BYTES >> 20))
}
