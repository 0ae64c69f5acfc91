//! `ollama:NAME`, through Ollama's own API. Its Chat Completions one drops the start of a long prompt without a word.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::api::{HttpApi, address};
use super::fallbacks::Fallbacks;
use super::rejection::ErrorDetail;
use super::{AnswerText, Backend, BackendType, Detection, named, tokens};
use crate::failure::ModelFailure;
use crate::family::ModelFamily;
use crate::keys::env_variable;
use crate::request::{Effort, ModelRequest};

/// The context takes memory on the user's own machine, so more is used only if they ask.
const MAX_CONTEXT_TOKENS: usize = 32_768;
const SHOW_LIMIT: Duration = Duration::from_secs(10);
const KEY: &str = "OLLAMA_API_KEY";

pub(super) const TYPE: BackendType = BackendType {
    form: "ollama:NAME",
    parse: |name| Ok(Box::new(Ollama { name: named(name)?, context_tokens: OnceCell::new() })),
    detection: Detection::Program,
};

struct Ollama {
    name: String,
    context_tokens: OnceCell<usize>,
}

impl Ollama {
    fn api(&self, path: &str) -> HttpApi {
        HttpApi {
            url: format!("{}/api/{path}", self.account()),
            headers: env_variable(KEY).map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect(),
            key_variable: KEY.to_owned(),
            detail: |_| ErrorDetail::default(),
        }
    }

    async fn trained_context(&self) -> Option<usize> {
        let shown =
            tokio::time::timeout(SHOW_LIMIT, self.api("show").post(&json!({"model": self.name}))).await.ok()?.ok()?;
        let facts = &shown["model_info"];
        facts[format!("{}.context_length", facts["general.architecture"].as_str()?)].as_u64()?.try_into().ok()
    }
}

#[async_trait]
impl Backend for Ollama {
    fn family(&self) -> Option<ModelFamily> {
        ModelFamily::of(&self.name)
    }

    /// Ollama lets the scheme and the port be left out.
    fn account(&self) -> String {
        match address("OLLAMA_HOST", "127.0.0.1") {
            host if host.contains("://") => host,
            host if host.rsplit(']').next().is_some_and(|end| end.contains(':')) => format!("http://{host}"),
            host => format!("http://{host}:11434"),
        }
    }

    async fn context_tokens(&self) -> usize {
        let ask = async || self.trained_context().await.unwrap_or(usize::MAX).min(MAX_CONTEXT_TOKENS);
        *self.context_tokens.get_or_init(ask).await
    }

    async fn ask(&self, request: &ModelRequest, context_tokens: usize) -> Result<AnswerText, ModelFailure> {
        let body = |schema: Option<Value>| {
            json!({
                "model": self.name,
                "messages": [{"role": "user", "content": request.prompt()}],
                "format": schema.unwrap_or("json".into()),
                "stream": false,
                "truncate": false,
                "shift": false,
                // A small model can repeat itself until something stops it.
                "options": {"num_ctx": context_tokens, "num_predict": context_tokens / 4},
            })
        };
        let set_effort = |body: &mut Value, effort| body["think"] = json!(effort > Effort::None);
        let reply = self.api("chat").ask(request, body, set_effort, &Fallbacks::new(&[])).await;
        let reply = reply.map_err(|failure| match failure {
            ModelFailure::Transient { problem, .. } if problem.contains("refused") => {
                ModelFailure::Unavailable(format!("{problem}. Start `ollama serve`, or set OLLAMA_HOST"))
            }
            other => other,
        })?;
        let text = match (reply["done_reason"].as_str(), reply["message"]["content"].as_str()) {
            (Some("length"), _) => Err(ModelFailure::cut_off()),
            (_, Some(content)) if reply["done"] == true => Ok(content.to_owned()),
            _ => Err(ModelFailure::Unusable("the server's reply is not a finished chat".to_owned())),
        };
        Ok(AnswerText { text, tokens: tokens(&reply, &["/prompt_eval_count"], &[], &["/eval_count"]) })
    }
}
