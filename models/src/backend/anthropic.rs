//! `anthropic:NAME`: the Messages API.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::api::{ErrorDetail, HttpApi, address, key};
use super::{AnswerText, Backend, BackendType, Detection, items, named, tokens};
use crate::failure::ModelFailure;
use crate::family::ModelFamily;
use crate::request::{Effort, ModelRequest};
use crate::spending::ModelUsage;

const KEYS: &[&str] = &["ANTHROPIC_API_KEY"];
/// Thinking counts too. Much more could outlast the ten minutes that a reply which is not streamed may take.
const MAX_TOKENS: usize = 20_000;

pub(super) const TYPE: BackendType = BackendType {
    form: "anthropic:NAME",
    parse: |name| Ok(Box::new(Anthropic(named(name)?))),
    detection: Detection::Key(KEYS),
};

struct Anthropic(String);

#[async_trait]
impl Backend for Anthropic {
    fn family(&self) -> Option<ModelFamily> {
        ModelFamily::of(&self.0).or(Some(ModelFamily::ANTHROPIC))
    }

    fn account(&self) -> String {
        address("ANTHROPIC_BASE_URL", "https://api.anthropic.com") + "/v1"
    }

    async fn ask(&self, request: &ModelRequest, _: usize) -> Result<AnswerText, ModelFailure> {
        let api = HttpApi {
            url: self.account() + "/messages",
            headers: vec![("x-api-key", key(KEYS)?), ("anthropic-version", "2023-06-01".to_owned())],
            key_variable: KEYS[0].to_owned(),
            detail,
        };
        let content = json!([
            {"type": "text", "text": request.shared, "cache_control": {"type": "ephemeral"}},
            {"type": "text", "text": request.rest},
        ]);
        let body = |schema: Option<Value>| {
            let mut body =
                json!({"model": self.0, "max_tokens": MAX_TOKENS, "messages": [{"role": "user", "content": content}]});
            if let Some(schema) = schema {
                body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
            }
            body
        };
        let message = api
            .ask(request, body, |body, effort| body["output_config"]["effort"] = json!(effort.max(Effort::Low)))
            .await?;
        Ok(AnswerText { text: text(&message), tokens: usage(&message["usage"]) })
    }
}

fn detail(error: &Value) -> ErrorDetail {
    let message = error["message"].as_str().unwrap_or_default().to_lowercase();
    let is_spent = error["type"] == "billing_error"
        || error["details"]["error_code"] == "enforced_spend_limit_reached"
        || error["type"] == "invalid_request_error"
            && ["credit balance", "usage limit", "spend limit"].iter().any(|words| message.contains(words));
    ErrorDetail { is_spent, wait: None }
}

fn text(message: &Value) -> Result<String, ModelFailure> {
    let blocks = items(&message["content"]).filter(|block| block["type"] == "text");
    match message["stop_reason"].as_str() {
        Some("end_turn" | "stop_sequence") => Ok(blocks.filter_map(|block| block["text"].as_str()).collect()),
        Some("refusal") => Err(ModelFailure::Refused(
            message["stop_details"]["explanation"].as_str().unwrap_or("it gave no reason").to_owned(),
        )),
        Some("max_tokens" | "model_context_window_exceeded") => Err(ModelFailure::cut_off()),
        Some(other) => Err(ModelFailure::Unusable(format!("it stopped with {other}"))),
        None => Err(ModelFailure::Unusable("the server's reply is not a message".to_owned())),
    }
}

pub(super) fn usage(usage: &Value) -> Option<ModelUsage> {
    let input = ["/input_tokens", "/cache_creation_input_tokens", "/cache_read_input_tokens"];
    tokens(usage, &input, &["/cache_read_input_tokens"], &["/output_tokens"])
}
