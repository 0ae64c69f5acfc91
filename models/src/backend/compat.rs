//! `compat:NAME@URL`: any server that speaks Chat Completions.

use async_trait::async_trait;
use serde_json::{Value, json};
use url::Url;

use super::api::HttpApi;
use super::fallbacks::{Fallback, Fallbacks, STATED_LIMIT, remove};
use super::{AnswerText, Backend, BackendType, Detection, items, openai, tokens};
use crate::failure::ModelFailure;
use crate::family::ModelFamily;
use crate::keys::env_variable;
use crate::request::ModelRequest;

/// Left to themselves, some servers stop after 2,000 tokens and others never do.
const MAX_TOKENS: usize = 32_000;
/// Most servers know only `max_tokens`, and OpenAI's reasoning models only its newer name.
const FALLBACKS: &[Fallback] = &[
    Fallback {
        word: "max_completion_tokens",
        edit: |body, _| {
            if let Some(limit) = remove(body, "max_tokens") {
                body["max_completion_tokens"] = limit;
            }
        },
    },
    STATED_LIMIT,
    Fallback {
        word: "tokens",
        edit: |body, _| {
            remove(body, "max_tokens");
            remove(body, "max_completion_tokens");
        },
    },
];

pub(super) const TYPE: BackendType = BackendType { form: "compat:NAME@URL", parse, detection: Detection::None };

struct Compat {
    name: String,
    url: Url,
    fallbacks: Fallbacks,
}

fn parse(argument: &str) -> Result<Box<dyn Backend>, String> {
    let at =
        argument.find("@http").filter(|at| *at > 0).ok_or("the model's name or the server's address is missing")?;
    let url = Url::parse(argument[at + 1..].trim_end_matches('/'))
        .map_err(|error| format!("the address is wrong: {error}"))?;
    let compat = Compat { name: argument[..at].to_owned(), url, fallbacks: Fallbacks::new(FALLBACKS) };
    if !compat.url.username().is_empty() || compat.url.password().is_some() || compat.url.query().is_some() {
        return Err(format!("the address is shown in reports, so a key belongs in {}", compat.key_variable()));
    }
    Ok(Box::new(compat))
}

impl Compat {
    /// One variable for each host, so that a key never goes to a server that it was not meant for.
    fn key_variable(&self) -> String {
        let host = self.url.host_str().unwrap_or_default().to_ascii_uppercase();
        format!("BREAKER_KEY_{}", host.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"))
    }
}

#[async_trait]
impl Backend for Compat {
    fn argument(&self, _: &str) -> String {
        format!("{}@{}", self.name, self.url)
    }

    fn family(&self) -> Option<ModelFamily> {
        ModelFamily::of(&self.name)
    }

    fn account(&self) -> String {
        self.url.as_str().trim_end_matches('/').to_owned()
    }

    async fn ask(&self, request: &ModelRequest, _: usize) -> Result<AnswerText, ModelFailure> {
        let key = env_variable(&self.key_variable());
        let api = HttpApi {
            url: self.account() + "/chat/completions",
            headers: key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect(),
            key_variable: self.key_variable(),
            detail: openai::detail,
        };
        let body = |schema: Option<Value>| {
            let messages = json!([{"role": "user", "content": request.prompt()}]);
            let mut body = json!({"model": self.name, "max_tokens": MAX_TOKENS, "messages": messages});
            if let Some(schema) = schema {
                body["response_format"] =
                    json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}});
            }
            body
        };
        let set_effort = |body: &mut Value, effort| body["reasoning_effort"] = json!(effort);
        let reply = api.ask(request, body, set_effort, &self.fallbacks).await?;
        let cached = ["/prompt_tokens_details/cached_tokens"];
        let tokens = tokens(&reply["usage"], &["/prompt_tokens"], &cached, &["/completion_tokens"]);
        Ok(AnswerText { text: content(&reply["choices"][0]), tokens })
    }
}

fn content(choice: &Value) -> Result<String, ModelFailure> {
    let (message, content) = (&choice["message"], &choice["message"]["content"]);
    let mut refusals = items(content).chain([message]).filter_map(|part| part["refusal"].as_str());
    match (choice["finish_reason"].as_str(), refusals.find(|refusal| !refusal.is_empty()), content) {
        (_, Some(refusal), _) => Err(ModelFailure::Refused(refusal.to_owned())),
        (Some("content_filter" | "refusal"), ..) => {
            Err(ModelFailure::Refused("the server's content filter stopped it".to_owned()))
        }
        (Some("length" | "model_length"), ..) => Err(ModelFailure::cut_off()),
        (Some("error"), ..) => Err(ModelFailure::transient("the server failed during the answer")),
        (_, _, Value::String(text)) => Ok(text.clone()),
        (_, _, Value::Array(parts)) => {
            Ok(parts.iter().filter(|part| part["type"] == "text").filter_map(|part| part["text"].as_str()).collect())
        }
        _ => Err(ModelFailure::Unusable("the server's reply is not a chat completion".to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_may_be_a_list_and_counts_only_if_it_was_finished() {
        let read =
            |reason: &str, parts: &Value| content(&json!({"finish_reason": reason, "message": {"content": parts}}));
        let text = |text: &str| json!({"type": "text", "text": text});
        let parts = json!([{"type": "thinking", "thinking": [text("Hm")]}, text("{"), text("}")]);
        assert_eq!(read("stop", &parts), Ok("{}".to_owned()));
        assert_eq!(read("model_length", &parts), Err(ModelFailure::cut_off()));
        assert!(matches!(read("error", &parts), Err(ModelFailure::Transient { .. })));
        let refusal = json!([{"type": "refusal", "refusal": "No"}]);
        assert_eq!(read("stop", &refusal), Err(ModelFailure::Refused("No".to_owned())));
    }

    #[test]
    fn the_limit_is_renamed_lowered_or_dropped_as_the_server_demands() {
        let after =
            |objections: &[&str]| Fallbacks::new(FALLBACKS).after(&json!({"max_tokens": MAX_TOKENS}), objections);
        let objections = ["Use 'max_completion_tokens' instead", "This model writes at most 16384 tokens"];
        assert_eq!(after(&objections), json!({"max_completion_tokens": 16_384}));
        assert_eq!(after(&["The context holds 32768 tokens, and the prompt has 5000"]), json!({}));
    }
}
