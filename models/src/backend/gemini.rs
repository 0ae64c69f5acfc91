//! `gemini:NAME`: the Gemini API's `generateContent`.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::api::{HttpApi, address, key};
use super::fallbacks::Fallbacks;
use super::rejection::ErrorDetail;
use super::{AnswerText, Backend, BackendType, Detection, items, named, tokens};
use crate::failure::ModelFailure;
use crate::family::ModelFamily;
use crate::request::{Effort, ModelRequest};

const KEYS: &[&str] = &["GEMINI_API_KEY", "GOOGLE_API_KEY"];
const REFUSALS: &[&str] = &["SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "MODEL_ARMOR"];

pub(super) const TYPE: BackendType = BackendType {
    form: "gemini:NAME",
    parse: |name| Ok(Box::new(Gemini(named(name.trim_start_matches("models/"))?))),
    detection: Detection::Key(KEYS),
};

struct Gemini(String);

#[async_trait]
impl Backend for Gemini {
    fn argument(&self, _: &str) -> String {
        self.0.clone()
    }

    fn family(&self) -> Option<ModelFamily> {
        Some(ModelFamily::GOOGLE)
    }

    fn account(&self) -> String {
        address("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com") + "/v1beta"
    }

    async fn ask(&self, request: &ModelRequest, _: usize) -> Result<AnswerText, ModelFailure> {
        let api = HttpApi {
            url: format!("{}/models/{}:generateContent", self.account(), self.0),
            headers: vec![("x-goog-api-key", key(KEYS)?)],
            key_variable: KEYS[0].to_owned(),
            detail,
        };
        let body = |schema: Option<Value>| {
            let mut body = json!({"contents": [{"role": "user", "parts": [{"text": request.prompt()}]}]});
            if let Some(schema) = schema {
                body["generationConfig"] =
                    json!({"responseMimeType": "application/json", "responseJsonSchema": schema});
            }
            body
        };
        let set_effort = |body: &mut Value, effort: Effort| {
            body["generationConfig"]["thinkingConfig"] =
                json!({"thinkingLevel": effort.clamp(Effort::Low, Effort::High)});
        };
        let response = api.ask(request, body, set_effort, &Fallbacks::new(&[])).await?;
        let output = ["/candidatesTokenCount", "/thoughtsTokenCount"];
        let tokens = tokens(&response["usageMetadata"], &["/promptTokenCount"], &["/cachedContentTokenCount"], &output);
        Ok(AnswerText { text: text(&response), tokens })
    }
}

fn detail(error: &Value) -> ErrorDetail {
    let mut quotas = items(&error["details"]).flat_map(|detail| items(&detail["violations"]));
    let delay =
        items(&error["details"]).find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok());
    ErrorDetail {
        is_spent: quotas.any(|quota| quota["quotaId"].as_str().is_some_and(|id| id.contains("PerDay"))),
        wait: delay.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        remedy: None,
    }
}

fn text(response: &Value) -> Result<String, ModelFailure> {
    let candidate = &response["candidates"][0];
    let spoken = items(&candidate["content"]["parts"]).filter(|part| part["thought"] != true);
    match (response["promptFeedback"]["blockReason"].as_str(), candidate["finishReason"].as_str()) {
        (Some(reason), _) => Err(ModelFailure::Refused(format!("the prompt was blocked for {reason}"))),
        (_, Some("STOP")) => Ok(spoken.filter_map(|part| part["text"].as_str()).collect()),
        (_, Some("MAX_TOKENS")) => Err(ModelFailure::cut_off()),
        (_, Some(reason)) if REFUSALS.contains(&reason) => {
            Err(ModelFailure::Refused(format!("it was stopped for {reason}")))
        }
        (_, Some(other)) => Err(ModelFailure::Unusable(format!("it stopped with {other}"))),
        _ => Err(ModelFailure::Unusable("the server's reply has no candidate".to_owned())),
    }
}
