//! The ways of reaching a model.

mod anthropic;
mod api;
mod claude;
mod codex;
mod command;
mod compat;
mod fallbacks;
mod gemini;
mod handoff;
mod ollama;
mod openai;
mod program;
mod rejection;

use async_trait::async_trait;
use serde_json::Value;

use crate::failure::ModelFailure;
use crate::family::ModelFamily;
use crate::keys::env_variable;
use crate::request::ModelRequest;
use crate::spending::ModelUsage;

/// In the order in which `breaker init` proposes them: a subscription costs nothing more, and a key does.
pub(crate) const ALL: &[BackendType] = &[
    claude::TYPE,
    codex::TYPE,
    anthropic::TYPE,
    openai::TYPE,
    gemini::TYPE,
    ollama::TYPE,
    compat::TYPE,
    command::TYPE,
    handoff::TYPE,
];

/// Every current hosted model holds at least this much.
pub(crate) const USUAL_CONTEXT_TOKENS: usize = 120_000;
/// An answer that is longer than this is a model gone wrong.
const MAX_ANSWER_BYTES: usize = 8 << 20;

pub(crate) struct BackendType {
    /// How the user writes it, such as `cmd:COMMAND`.
    pub form: &'static str,
    /// Reads what follows the colon.
    pub parse: fn(&str) -> Result<Box<dyn Backend>, String>,
    detection: Detection,
}

/// What shows that this machine could use a back end.
enum Detection {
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
    let available = |kind: &BackendType| {
        let found = match kind.detection {
            Detection::Key(names) => names.iter().copied().find(|name| env_variable(name).is_some())?,
            Detection::Program => which::which(kind.scheme()).ok().map(|_| kind.scheme())?,
            Detection::None => return None,
        };
        Some(AvailableBackend { form: kind.form, found, family: (kind.parse)("unnamed").ok()?.family() })
    };
    ALL.iter().filter_map(available).collect()
}

impl BackendType {
    pub(crate) fn scheme(&self) -> &'static str {
        self.form.split([':', '[']).next().unwrap_or_default()
    }
}

/// An answer that is refused or cut off has been paid for all the same.
pub(crate) struct AnswerText {
    pub text: Result<String, ModelFailure>,
    pub tokens: Option<ModelUsage>,
}

#[async_trait]
pub(crate) trait Backend: Send + Sync {
    /// What follows the colon, in a form that parses back to the same back end from any working directory.
    fn argument(&self, written: &str) -> String {
        written.to_owned()
    }

    fn family(&self) -> Option<ModelFamily> {
        None
    }

    fn is_one_model(&self) -> bool {
        true
    }

    /// Models with one account run out of quota together. Empty if it has no quota.
    fn account(&self) -> String {
        String::new()
    }

    fn identity(&self, name: &str) -> Option<String> {
        Some(name.to_owned())
    }

    async fn context_tokens(&self) -> usize {
        USUAL_CONTEXT_TOKENS
    }

    async fn ask(&self, request: &ModelRequest, context_tokens: usize) -> Result<AnswerText, ModelFailure>;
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

fn too_long() -> ModelFailure {
    ModelFailure::CutOff(format!("it is longer than {} MiB", MAX_ANSWER_BYTES >> 20))
}
