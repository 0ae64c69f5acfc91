//! `openai:NAME`: the Responses API.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::api::{ErrorDetail, HttpApi, address, key};
use super::{AnswerText, Backend, BackendType, Detection, items, named, tokens};
use crate::cache::digest;
use crate::failure::ModelFailure;
use crate::family::ModelFamily;
use crate::request::ModelRequest;

const KEYS: &[&str] = &["OPENAI_API_KEY"];

pub(super) const TYPE: BackendType = BackendType {
    form: "openai:NAME",
    parse: |name| Ok(Box::new(OpenAi(named(name)?))),
    detection: Detection::Key(KEYS),
};

struct OpenAi(String);

#[async_trait]
impl Backend for OpenAi {
    fn family(&self) -> Option<ModelFamily> {
        ModelFamily::of(&self.0).or(Some(ModelFamily::OPENAI))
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
            // Requests with one cache key are sent to one machine, which has their shared start.
            let mut body = json!({"model": self.0, "input": request.prompt(), "store": false, "prompt_cache_key": digest(&request.shared)});
            if let Some(schema) = schema {
                body["text"] =
                    json!({"format": {"type": "json_schema", "name": "answer", "strict": true, "schema": schema}});
            }
            body
        };
        let response = api.ask(request, body, |body, effort| body["reasoning"] = json!({"effort": effort})).await?;
        let cached = ["/input_tokens_details/cached_tokens"];
        Ok(AnswerText {
            text: text(&response),
            tokens: tokens(&response["usage"], &["/input_tokens"], &cached, &["/output_tokens"]),
        })
    }
}

pub(super) fn detail(error: &Value) -> ErrorDetail {
    let is_spent = |code: &str| {
        ["insufficient_quota", "credit_balance", "spend_limit", "usage_limit"].iter().any(|words| code.contains(words))
    };
    ErrorDetail {
        is_spent: [&error["type"], &error["code"]].into_iter().filter_map(Value::as_str).any(is_spent),
        wait: None,
    }
}

fn text(response: &Value) -> Result<String, ModelFailure> {
    let messages = items(&response["output"]).filter(|item| item["type"] == "message");
    let parts: Vec<&Value> = messages.last().map_or(Vec::new(), |message| items(&message["content"]).collect());
    let problem = response["error"]["message"].as_str().unwrap_or("it failed").to_owned();
    match (response["status"].as_str(), response["incomplete_details"]["reason"].as_str()) {
        _ if let Some(refusal) = parts.iter().find_map(|part| part["refusal"].as_str()) => {
            Err(ModelFailure::Refused(refusal.to_owned()))
        }
        (_, Some("content_filter")) => Err(ModelFailure::Refused("the server's content filter stopped it".to_owned())),
        (Some("completed"), _) => Ok(parts.iter().filter_map(|part| part["text"].as_str()).collect()),
        (Some("incomplete"), _) => Err(ModelFailure::cut_off()),
        (Some("failed"), _) if detail(&response["error"]).is_spent => Err(ModelFailure::Quota(problem)),
        (Some("failed"), _) => match response["error"]["code"].as_str() {
            Some("server_error" | "rate_limit_exceeded") => Err(ModelFailure::transient(problem)),
            _ => Err(ModelFailure::Refused(problem)),
        },
        _ => Err(ModelFailure::Unusable("the server's reply is not a finished response".to_owned())),
    }
}
