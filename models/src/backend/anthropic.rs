//! `anthropic:NAME`: the Messages API.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::api::{HttpApi, address, key};
use super::fallbacks::{Fallback, Fallbacks, STATED_LIMIT};
use super::rejection::ErrorDetail;
use super::{AnswerText, Backend, BackendType, Detection, items, named, tokens};
use crate::failure::ModelFailure;
use crate::family::ModelFamily;
use crate::keys::env_variable;
use crate::request::{Effort, ModelRequest};
use crate::spending::ModelUsage;

const KEYS: &[&str] = &["ANTHROPIC_API_KEY"];
const USUAL_ADDRESS: &str = "https://api.anthropic.com";
/// Thinking counts too. So long an answer must be streamed, or the connection may be dropped as idle.
const MAX_TOKENS: usize = 64_000;
/// The API demands a limit, so it cannot be left out when it does not fit beside the prompt.
const MAX_TOKENS_AFTER_LONG_PROMPT: u64 = 20_000;
const FALLBACKS: &[Fallback] = &[
    STATED_LIMIT,
    Fallback {
        word: "max_tokens",
        edit: |body, _| body["max_tokens"] = body["max_tokens"].as_u64().min(Some(MAX_TOKENS_AFTER_LONG_PROMPT)).into(),
    },
];

pub(super) const TYPE: BackendType = BackendType {
    form: "anthropic:NAME",
    parse: |name| Ok(Box::new(Anthropic { name: named(name)?, fallbacks: Fallbacks::new(FALLBACKS) })),
    detection: Detection::Key(KEYS),
};

struct Anthropic {
    name: String,
    fallbacks: Fallbacks,
}

#[async_trait]
impl Backend for Anthropic {
    fn family(&self) -> Option<ModelFamily> {
        ModelFamily::of(&self.name).or(Some(ModelFamily::ANTHROPIC))
    }

    fn account(&self) -> String {
        base_address() + "/v1"
    }

    async fn ask(&self, request: &ModelRequest, _: usize) -> Result<AnswerText, ModelFailure> {
        let mut headers = vec![("x-api-key", key(KEYS)?), ("anthropic-version", "2023-06-01".to_owned())];
        headers.extend(env_variable("ANTHROPIC_WORKSPACE_ID").map(|id| ("anthropic-workspace-id", id)));
        let api = HttpApi { url: self.account() + "/messages", headers, key_variable: KEYS[0].to_owned(), detail };
        let content = json!([
            {"type": "text", "text": request.shared, "cache_control": {"type": "ephemeral"}},
            {"type": "text", "text": request.rest},
        ]);
        let body = |schema: Option<Value>| {
            let messages = json!([{"role": "user", "content": content}]);
            let mut body = json!({"model": self.name, "max_tokens": MAX_TOKENS, "stream": true, "messages": messages});
            if let Some(schema) = schema {
                body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
            }
            body
        };
        let set_effort = |body: &mut Value, effort: Effort| {
            body["output_config"]["effort"] = json!(effort.max(Effort::Low));
        };
        // A gateway may answer with the whole message.
        let message = match api.ask(request, body, set_effort, &self.fallbacks).await? {
            Value::Array(events) => assemble(&events)?,
            whole => whole,
        };
        Ok(AnswerText { text: text(&message), tokens: usage(&message["usage"]) })
    }
}

fn base_address() -> String {
    address("ANTHROPIC_BASE_URL", USUAL_ADDRESS)
}

pub(super) fn is_at_usual_address() -> bool {
    base_address() == USUAL_ADDRESS
}

fn detail(error: &Value) -> ErrorDetail {
    let message = error["message"].as_str().unwrap_or_default().to_lowercase();
    let is_spent = error["type"] == "billing_error"
        || error["details"]["error_code"] == "enforced_spend_limit_reached"
        || error["type"] == "invalid_request_error"
            && ["credit balance", "usage limit", "spend limit"].iter().any(|words| message.contains(words));
    let remedy = "Put the id of the key's workspace in ANTHROPIC_WORKSPACE_ID";
    ErrorDetail { is_spent, wait: None, remedy: message.contains("anthropic-workspace-id").then_some(remedy) }
}

/// The message that a stream's events add up to, with its text as one block.
fn assemble(events: &[Value]) -> Result<Value, ModelFailure> {
    if !events.iter().any(|event| event["type"] == "message_stop") {
        return Err(ModelFailure::transient("the connection closed before the reply's end"));
    }
    let pieces =
        events.iter().filter_map(|event| event["delta"]["text"].as_str().or(event["content_block"]["text"].as_str()));
    let mut message = json!({"content": [{"type": "text", "text": pieces.collect::<String>()}]});
    for event in events {
        // A later count is a total, and replaces the earlier one.
        let counts = [&event["message"]["usage"], &event["usage"]].into_iter().filter_map(Value::as_object).flatten();
        counts.filter(|(_, count)| count.is_u64()).for_each(|(name, count)| message["usage"][name] = count.clone());
        for key in ["stop_reason", "stop_details"].into_iter().filter(|key| !event["delta"][key].is_null()) {
            message[key] = event["delta"][key].clone();
        }
    }
    Ok(message)
}

fn text(message: &Value) -> Result<String, ModelFailure> {
    let blocks = items(&message["content"]).filter(|block| block["type"] == "text");
    match message["stop_reason"].as_str() {
        Some("end_turn" | "stop_sequence") => Ok(blocks.filter_map(|block| block["text"].as_str()).collect()),
        Some("refusal") => {
            let reason = ["explanation", "category"].iter().find_map(|key| message["stop_details"][key].as_str());
            Err(ModelFailure::Refused(reason.unwrap_or("it gave no reason").to_owned()))
        }
        Some("max_tokens" | "model_context_window_exceeded") => Err(ModelFailure::cut_off()),
        Some(other) => Err(ModelFailure::Unusable(format!("it stopped with {other}"))),
        None => Err(ModelFailure::Unusable("the server's reply is not a message".to_owned())),
    }
}

pub(super) fn usage(usage: &Value) -> Option<ModelUsage> {
    let input = ["/input_tokens", "/cache_creation_input_tokens", "/cache_read_input_tokens"];
    tokens(usage, &input, &["/cache_read_input_tokens"], &["/output_tokens"])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(ending: &Value) -> Vec<Value> {
        let delta = |delta: Value| json!({"type": "content_block_delta", "delta": delta});
        vec![
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 7, "output_tokens": 1}}}),
            delta(json!({"type": "thinking_delta", "thinking": "Hm"})),
            delta(json!({"type": "text_delta", "text": "{"})),
            delta(json!({"type": "text_delta", "text": "}"})),
            json!({"type": "message_delta", "delta": ending, "usage": {"input_tokens": null, "output_tokens": 9}}),
            json!({"type": "message_stop"}),
        ]
    }

    #[test]
    fn a_stream_gives_its_text_and_its_last_counts_only_if_it_ended() {
        let events = events(&json!({"stop_reason": "end_turn"}));
        let message = assemble(&events).unwrap();
        let counted = usage(&message["usage"]).unwrap();
        assert_eq!((text(&message), counted.input_tokens, counted.output_tokens), (Ok("{}".to_owned()), 7, 9));
        assert!(matches!(assemble(&events[..4]), Err(ModelFailure::Transient { .. })));
    }

    #[test]
    fn a_refusal_without_an_explanation_names_its_category() {
        let ending = json!({"stop_reason": "refusal", "stop_details": {"category": "cyber", "explanation": null}});
        assert_eq!(text(&assemble(&events(&ending)).unwrap()), Err(ModelFailure::Refused("cyber".to_owned())));
    }

    #[test]
    fn the_limit_is_lowered_when_it_does_not_fit_beside_the_prompt() {
        let objection = "input length and `max_tokens` exceed context limit: 174167 + 64000 > 200000";
        let body = Fallbacks::new(FALLBACKS).after(&json!({"max_tokens": MAX_TOKENS}), &[objection]);
        assert_eq!(body["max_tokens"], MAX_TOKENS_AFTER_LONG_PROMPT);
    }
}
