//! `compat:NAME@URL`: any server that speaks Chat Completions.

use async_trait::async_trait;
use serde_json::{Value, json};
use url::Url;

use super::api::HttpApi;
use super::{AnswerText, Backend, BackendType, Detection, openai, tokens};
use crate::failure::ModelFailure;
use crate::family::ModelFamily;
use crate::keys::env_variable;
use crate::request::ModelRequest;

pub(super) const TYPE: BackendType = BackendType { form: "compat:NAME@URL", parse, detection: Detection::None };

struct Compat {
    name: String,
    url: Url,
}

fn parse(argument: &str) -> Result<Box<dyn Backend>, String> {
    let at =
        argument.find("@http").filter(|at| *at > 0).ok_or("the model's name or the server's address is missing")?;
    let url = Url::parse(argument[at + 1..].trim_end_matches('/'))
        .map_err(|error| format!("the address is wrong: {error}"))?;
    let compat = Compat { name: argument[..at].to_owned(), url };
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
            let mut body = json!({"model": self.name, "messages": [{"role": "user", "content": request.prompt()}]});
            if let Some(schema) = schema {
                body["response_format"] =
                    json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}});
            }
            body
        };
        let reply = api.ask(request, body, |body, effort| body["reasoning_effort"] = json!(effort)).await?;
        let cached = ["/prompt_tokens_details/cached_tokens"];
        let tokens = tokens(&reply["usage"], &["/prompt_tokens"], &cached, &["/completion_tokens"]);
        Ok(AnswerText { text: content(&reply["choices"][0]), tokens })
    }
}

fn content(choice: &Value) -> Result<String, ModelFailure> {
    let message = &choice["message"];
    match (choice["finish_reason"].as_str(), message["refusal"].as_str(), message["content"].as_str()) {
        (_, Some(refusal), _) if !refusal.is_empty() => Err(ModelFailure::Refused(refusal.to_owned())),
        (Some("content_filter"), ..) => Err(ModelFailure::Refused("the server's content filter stopped it".to_owned())),
        (Some("length"), ..) => Err(ModelFailure::cut_off()),
        (_, _, Some(content)) => Ok(content.to_owned()),
        _ => Err(ModelFailure::Unusable("the server's reply is not a chat completion".to_owned())),
    }
}
