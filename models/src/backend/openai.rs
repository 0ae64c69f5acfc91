//! `openai:NAME`: the Responses API.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::api::{HttpApi, address, key};
use super::fallbacks::{Fallback, Fallbacks, remove};
use super::rejection::ErrorDetail;
use super::{AnswerText, Backend, BackendType, Detection, items, named, tokens};
use crate::cache::digest;
use crate::failure::ModelFailure;
use crate::family::ModelFamily;
use crate::request::ModelRequest;

const KEYS: &[&str] = &["OPENAI_API_KEY"];
/// Older models find a shared start by themselves, and reject a mark on it.
const FALLBACKS: &[Fallback] = &[Fallback {
    word: "prompt_cache",
    edit: |body, _| {
        remove(body, "prompt_cache_options");
        body["input"] =
            items(&body["input"][0]["content"]).filter_map(|part| part["text"].as_str()).collect::<String>().into();
    },
}];

pub(super) const TYPE: BackendType = BackendType {
    form: "openai:NAME",
    parse: |name| Ok(Box::new(OpenAi { name: named(name)?, fallbacks: Fallbacks::new(FALLBACKS) })),
    detection: Detection::Key(KEYS),
};

struct OpenAi {
    name: String,
    fallbacks: Fallbacks,
}

#[async_trait]
impl Backend for OpenAi {
    fn family(&self) -> Option<ModelFamily> {
        ModelFamily::of(&self.name).or(Some(ModelFamily::OPENAI))
    }

    fn account(&self) -> String {
        address("OPENAI_BASE_URL", "https://api.openai.com/v1")
    }

    async fn ask(&self, request: &ModelRequest, _: usize) -> Result<AnswerText, ModelFailure> {
        let api = HttpApi {
            url: self.account() + "/responses",
            headers: vec![("authorization", format!("Bearer {}", key(KEYS)?))],
            key_variable: KEYS[0].to_owned(),
            detail,
        };
        let body = |schema: Option<Value>| {
            let mut body = marked_body(&self.name, request);
            if let Some(schema) = schema {
                body["text"] =
                    json!({"format": {"type": "json_schema", "name": "answer", "strict": true, "schema": schema}});
            }
            body
        };
        let set_effort = |body: &mut Value, effort| body["reasoning"] = json!({"effort": effort});
        let response = api.ask(request, body, set_effort, &self.fallbacks).await?;
        let cached = ["/input_tokens_details/cached_tokens"];
        Ok(AnswerText {
            text: text(&response),
            tokens: tokens(&response["usage"], &["/input_tokens"], &cached, &["/output_tokens"]),
        })
    }
}

fn marked_body(name: &str, request: &ModelRequest) -> Value {
    json!({
        "model": name,
        "store": false,
        "input": [{"role": "user", "content": [
            {"type": "input_text", "text": request.shared, "prompt_cache_breakpoint": {"mode": "explicit"}},
            {"type": "input_text", "text": request.rest},
        ]}],
        // Otherwise the whole prompt is written to the cache too, and no later request ends at the same place.
        "prompt_cache_options": {"mode": "explicit"},
        // Requests with one cache key are sent to one machine, which has their shared start.
        "prompt_cache_key": digest(&request.shared),
    })
}

pub(super) fn detail(error: &Value) -> ErrorDetail {
    let is_spent = |code: &str| {
        ["insufficient_quota", "credit_balance", "spend_limit", "usage_limit"].iter().any(|words| code.contains(words))
    };
    ErrorDetail {
        is_spent: [&error["type"], &error["code"]].into_iter().filter_map(Value::as_str).any(is_spent),
        ..Default::default()
    }
}

fn text(response: &Value) -> Result<String, ModelFailure> {
    let messages = items(&response["output"]).filter(|item| item["type"] == "message");
    let parts: Vec<&Value> = messages.last().map_or(Vec::new(), |message| items(&message["content"]).collect());
    match (response["status"].as_str(), response["incomplete_details"]["reason"].as_str()) {
        _ if let Some(refusal) = parts.iter().find_map(|part| part["refusal"].as_str()) => {
            Err(ModelFailure::Refused(refusal.to_owned()))
        }
        (_, Some("content_filter")) => Err(ModelFailure::Refused("the server's content filter stopped it".to_owned())),
        (Some("completed"), _) => Ok(parts.iter().filter_map(|part| part["text"].as_str()).collect()),
        (Some("incomplete"), _) => Err(ModelFailure::cut_off()),
        _ => Err(ModelFailure::Unusable("the server's reply is not a finished response".to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shared_start_is_marked_unless_the_model_objects() {
        let request = ModelRequest::new("judge", "The change.", "The task.", json!({}));
        let marked = marked_body("one", &request);
        let shared = &marked["input"][0]["content"][0];
        assert!(shared["text"] == request.shared && shared["prompt_cache_breakpoint"]["mode"] == "explicit");
        assert_eq!(
            Fallbacks::new(FALLBACKS).after(&marked, &["prompt_cache_breakpoint is not supported on this model"]),
            json!({"model": "one", "store": false, "input": request.prompt(), "prompt_cache_key": digest(&request.shared)})
        );
    }
}
