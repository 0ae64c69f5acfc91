//! What the HTTP back ends share: one request, sent again without what the server objects to.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

use super::fallbacks::Fallbacks;
use super::rejection::{ErrorDetail, HttpRejection};
use super::{MAX_ANSWER_BYTES, too_long};
use crate::failure::ModelFailure;
use crate::http::{event_data, http_client, retry_after, root_cause};
use crate::keys::env_variable;
use crate::request::{Effort, ModelRequest};

/// A stream wraps every few letters in an event.
const MAX_STREAM_BYTES: usize = 4 * MAX_ANSWER_BYTES;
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

/// With the wait that its headers ask for.
type Rejected = (HttpRejection, Option<Duration>);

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
        fallbacks: &Fallbacks,
    ) -> Result<Value, ModelFailure> {
        let (mut schema, mut effort, mut taken) = (Some(request.schema.clone()), request.effort, fallbacks.start());
        loop {
            let mut body = body(schema.clone());
            effort.inspect(|effort| set_effort(&mut body, *effort));
            taken.apply(&mut body);
            match self.send(&body).await? {
                Ok(reply) => {
                    taken.remember();
                    return Ok(reply);
                }
                Err((rejection, _)) if taken.take(&body, &rejection) => {}
                Err((rejection, _)) if effort.is_some() && rejection.objects_to(EFFORT_WORDS) => effort = None,
                Err((rejection, _)) if schema.is_some() && rejection.objects_to(SCHEMA_WORDS) => schema = None,
                Err((rejection, wait)) => return Err(rejection.failure(wait, &self.key_variable)),
            }
        }
    }

    pub(super) async fn post(&self, body: &Value) -> Result<Value, ModelFailure> {
        self.send(body).await?.map_err(|(rejection, wait)| rejection.failure(wait, &self.key_variable))
    }

    /// A streamed reply becomes the list of its events.
    async fn send(&self, body: &Value) -> Result<Result<Value, Rejected>, ModelFailure> {
        let mut post = http_client().map_err(|error| network(&error))?.post(&self.url).json(body);
        for (name, value) in &self.headers {
            post = post.header(*name, value);
        }
        let mut response = post.send().await.map_err(|error| network(&error))?;
        let kind = response.headers().get(CONTENT_TYPE);
        let is_stream = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| network(&error))? {
            bytes.extend(chunk);
            if bytes.len() > if is_stream { MAX_STREAM_BYTES } else { MAX_ANSWER_BYTES } {
                return Err(too_long());
            }
        }
        let reply = serde_json::from_slice(&bytes).unwrap_or_else(|_| {
            if is_stream { event_data(&String::from_utf8_lossy(&bytes)).into() } else { Value::Null }
        });
        Ok(match HttpRejection::of(response.status().as_u16(), &reply, self.detail) {
            Some(rejection) => Err((rejection, retry_after(response.headers()))),
            None => Ok(reply),
        })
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
