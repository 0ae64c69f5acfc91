//! What the HTTP back ends share: one request, and the class of its failure.

use std::time::Duration;

use reqwest::StatusCode;
use serde_json::Value;

use super::{MAX_ANSWER_BYTES, too_long};
use crate::failure::ModelFailure;
use crate::http::{http_client, retry_after, root_cause};
use crate::keys::env_variable;
use crate::request::{Effort, ModelRequest};

const SCHEMA_WORDS: &[&str] = &["schema", "format", "output_config", "structured", "json", "grammar"];
const EFFORT_WORDS: &[&str] = &["effort", "reasoning", "think"];

pub(super) struct HttpApi {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    /// The variable that the key comes from.
    pub key_variable: String,
    /// Reads the `error` of a reply for what its status cannot say.
    pub detail: fn(&Value) -> ErrorDetail,
}

#[derive(Default)]
pub(super) struct ErrorDetail {
    /// A 429 is also how spent money is reported, and so is a 400.
    pub is_spent: bool,
    pub wait: Option<Duration>,
}

struct HttpRejection {
    status: StatusCode,
    wait: Option<Duration>,
    error: Value,
}

pub(super) fn key(names: &[&str]) -> Result<String, ModelFailure> {
    let missing = || ModelFailure::Unavailable(format!("there is no key. Put one in {}", names[0]));
    names.iter().find_map(|name| env_variable(name)).ok_or_else(missing)
}

/// The address in the variable that the maker's own SDK reads, else the maker's.
pub(super) fn address(name: &str, usual: &str) -> String {
    env_variable(name).as_deref().unwrap_or(usual).trim_end_matches('/').to_owned()
}

impl HttpApi {
    /// `body` is given the answer's schema. Not every model takes one, and the prompt gives the form too.
    /// Nor does every model take the level of effort that `set_effort` adds.
    pub(super) async fn ask(
        &self,
        request: &ModelRequest,
        body: impl Fn(Option<Value>) -> Value,
        set_effort: fn(&mut Value, Effort),
    ) -> Result<Value, ModelFailure> {
        let (mut schema, mut effort) = (Some(request.schema.clone()), request.effort);
        loop {
            let mut body = body(schema.clone());
            effort.inspect(|effort| set_effort(&mut body, *effort));
            match self.send(&body).await? {
                Err(rejection) if effort.is_some() && self.objects_to(&rejection, EFFORT_WORDS) => effort = None,
                Err(rejection) if schema.is_some() && self.objects_to(&rejection, SCHEMA_WORDS) => schema = None,
                reply => return reply.map_err(|rejection| self.classify(&rejection)),
            }
        }
    }

    pub(super) async fn post(&self, body: &Value) -> Result<Value, ModelFailure> {
        self.send(body).await?.map_err(|rejection| self.classify(&rejection))
    }

    async fn send(&self, body: &Value) -> Result<Result<Value, HttpRejection>, ModelFailure> {
        let mut post = http_client().map_err(|error| network(&error))?.post(&self.url).json(body);
        for (name, value) in &self.headers {
            post = post.header(*name, value);
        }
        let mut response = post.send().await.map_err(|error| network(&error))?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| network(&error))? {
            bytes.extend(chunk);
            if bytes.len() > MAX_ANSWER_BYTES {
                return Err(too_long());
            }
        }
        let (status, reply) = (response.status(), serde_json::from_slice::<Value>(&bytes).unwrap_or_default());
        if status.is_success() {
            return Ok(Ok(reply));
        }
        let error = reply.get("error").filter(|error| !error.is_null()).unwrap_or(&reply).clone();
        Ok(Err(HttpRejection { status, wait: retry_after(response.headers()), error }))
    }

    fn objects_to(&self, rejection: &HttpRejection, words: &[&str]) -> bool {
        matches!(rejection.status.as_u16(), 400 | 422)
            && rejection.mentions(words)
            && !(self.detail)(&rejection.error).is_spent
    }

    fn classify(&self, rejection: &HttpRejection) -> ModelFailure {
        let HttpRejection { status, wait, error } = rejection;
        let message = error["message"].as_str().or(error.as_str());
        let problem = format!("{}{}", status.as_u16(), message.map_or(String::new(), |message| format!(": {message}")));
        let remedy = |remedy: &str| ModelFailure::Unavailable(format!("{}. {remedy}", problem.trim_end_matches('.')));
        let detail = (self.detail)(error);
        match status.as_u16() {
            code if code == 402 || detail.is_spent => ModelFailure::Quota(problem),
            408 | 409 | 429 | 500.. => ModelFailure::Transient { problem, retry_after: wait.or(detail.wait) },
            code if code == 413 || rejection.mentions(&["context", "too long", "input token count"]) => {
                remedy("Say with --context how many tokens the model holds")
            }
            _ if rejection.mentions(&["_policy", "content_filter", "invalid_prompt"]) => ModelFailure::Refused(problem),
            code if matches!(code, 401 | 403) || rejection.mentions(&["api key"]) => {
                remedy(&format!("Put a key that may use this model in {}", self.key_variable))
            }
            404 => remedy("Check the model's name and the server's address"),
            _ => ModelFailure::Unavailable(problem),
        }
    }
}

impl HttpRejection {
    fn mentions(&self, words: &[&str]) -> bool {
        let text = self.error.to_string().to_lowercase();
        words.iter().any(|word| text.contains(word))
    }
}

fn network(error: &reqwest::Error) -> ModelFailure {
    match root_cause(error) {
        cause if cause.contains("certificate") => {
            ModelFailure::Unavailable(format!("{cause}. Name your company's certificates with SSL_CERT_FILE"))
        }
        cause if error.is_builder() => ModelFailure::Unavailable(format!("its address or key is malformed: {cause}")),
        cause => ModelFailure::transient(cause),
    }
}
