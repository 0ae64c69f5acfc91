//! `compat:NAME@URL`: any server that speaks Chat Completions.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use url::Url;

use super::{Backend, Kind};
use crate::{Failure, Request, http_client, root_cause};

pub(super) const KIND: Kind = Kind { form: "compat:NAME@URL", parse };

struct Compat {
    name: String,
    url: Url,
}

fn parse(argument: &str) -> Result<Arc<dyn Backend>, String> {
    let at =
        argument.find("@http").filter(|at| *at > 0).ok_or("the model's name or the server's address is missing")?;
    let url = Url::parse(argument[at + 1..].trim_end_matches('/'))
        .map_err(|error| format!("the address is wrong: {error}"))?;
    let compat = Compat { name: argument[..at].to_owned(), url };
    if !compat.url.username().is_empty() || compat.url.query().is_some() {
        return Err(format!("the address is shown in reports, so a key belongs in {}", compat.key_variable()));
    }
    Ok(Arc::new(compat))
}

impl Compat {
    /// One variable for each host, so that a key never goes to a server that it was not meant for.
    fn key_variable(&self) -> String {
        let host = self.url.host_str().unwrap_or_default().to_ascii_uppercase();
        format!("BREAKER_KEY_{}", host.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"))
    }

    async fn post(&self, body: &Value) -> Result<Value, Rejection> {
        let key =
            std::env::var(self.key_variable()).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        let address = format!("{}/chat/completions", self.url.as_str().trim_end_matches('/'));
        let mut post = http_client()?.post(address).json(body);
        if let Some(key) = &key {
            post = post.bearer_auth(key);
        }
        let response = post.send().await?;
        let (status, retry_after) = (response.status(), retry_after(response.headers()));
        let text = response.text().await?;
        if status.is_success() {
            return Ok(serde_json::from_str(&text).unwrap_or_default());
        }
        // Some servers repeat a key that they reject.
        let text = key.map_or(text.clone(), |key| text.replace(&key, "[key]"));
        Err(Rejection::Status {
            status,
            retry_after,
            error: serde_json::from_str::<Value>(&text).unwrap_or_default()["error"].take(),
        })
    }

    fn classify(&self, rejection: Rejection) -> Failure {
        let (status, retry_after, error) = match rejection {
            Rejection::Network(problem) => return Failure::Transient { problem, retry_after: None },
            Rejection::Status { status, retry_after, error } => (status, retry_after, error),
        };
        let message =
            error["message"].as_str().or(error.as_str()).map_or(String::new(), |message| format!(": {message}"));
        let problem = format!("{status}{message}");
        // A 429 is also how a spent budget is reported.
        let is_spent = |code: &str| {
            code == "insufficient_quota"
                || code.contains("credit_balance")
                || code.ends_with("_limit_exceeded") && code != "rate_limit_exceeded"
        };
        let spent = [&error["type"], &error["code"]].into_iter().filter_map(Value::as_str).any(is_spent);
        match status.as_u16() {
            402 => Failure::Quota(problem),
            429 if spent => Failure::Quota(problem),
            408 | 409 | 429 | 500.. => Failure::Transient { problem, retry_after },
            401 | 403 => Failure::Unavailable(format!("{problem}. Put the server's key in {}", self.key_variable())),
            404 => Failure::Unavailable(format!("{problem}. Check the model's name, and that the address ends in /v1")),
            _ => Failure::Unavailable(problem),
        }
    }
}

enum Rejection {
    Network(String),
    Status { status: StatusCode, retry_after: Option<Duration>, error: Value },
}

impl From<reqwest::Error> for Rejection {
    fn from(error: reqwest::Error) -> Self {
        Self::Network(root_cause(&error))
    }
}

#[async_trait]
impl Backend for Compat {
    fn model_name(&self) -> Option<&str> {
        Some(&self.name)
    }

    async fn ask(&self, request: &Request) -> Result<String, Failure> {
        let plain = json!({"model": self.name, "messages": [{"role": "user", "content": request.prompt}]});
        let schema: Value = serde_json::from_str(request.schema).expect("our schemas are JSON");
        let mut structured = plain.clone();
        structured["response_format"] =
            json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}});
        let reply = match self.post(&structured).await {
            // Not every server knows schemas, and the prompt gives the form too.
            Err(Rejection::Status { status: StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY, .. }) => {
                self.post(&plain).await
            }
            reply => reply,
        };
        content(&reply.map_err(|rejection| self.classify(rejection))?["choices"][0])
    }
}

fn content(choice: &Value) -> Result<String, Failure> {
    let message = &choice["message"];
    match (choice["finish_reason"].as_str(), message["refusal"].as_str(), message["content"].as_str()) {
        (_, Some(refusal), _) if !refusal.is_empty() => Err(Failure::Refused(refusal.to_owned())),
        (Some("content_filter"), ..) => Err(Failure::Refused("the server's content filter stopped it".to_owned())),
        (Some("length"), ..) => Err(Failure::Truncated("it was cut off at the model's limit".to_owned())),
        (_, _, Some(content)) => Ok(content.to_owned()),
        _ => Err(Failure::Truncated("the server's reply is not a chat completion".to_owned())),
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<f64>().ok();
    Duration::try_from_secs_f64(
        number("retry-after-ms").map(|millis| millis / 1000.0).or_else(|| number("retry-after"))?,
    )
    .ok()
}

impl std::fmt::Display for Compat {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "compat:{}@{}", self.name, self.url)
    }
}
