//! Asks the models of one role in turn, until one gives a usable answer.

use std::time::Duration;

use camino::Utf8Path;
use serde::de::DeserializeOwned;

use crate::{Failure, Model, Request, answer};

const TRANSIENT_RETRIES: u32 = 2;
/// A server that asks for a longer wait than this is as good as down.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(120);

pub struct Chain<'a> {
    pub models: &'a [Model],
    /// For one request.
    pub time_limit: Duration,
}

#[derive(Debug)]
pub struct Answer<T> {
    pub value: T,
    pub model: Model,
}

/// How each model that was asked failed.
#[derive(Debug)]
pub struct Unanswered(pub Vec<(Model, Failure)>);

impl Chain<'_> {
    pub async fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<Answer<T>, Unanswered> {
        let mut failures = Vec::new();
        for model in self.models {
            match self.ask_one(model, request).await {
                Ok(value) => return Ok(Answer { value, model: model.clone() }),
                Err(failure) => failures.push((model.clone(), failure)),
            }
            // A request that waits for its answer has not failed.
            if matches!(failures.last(), Some((_, Failure::Waiting(_)))) {
                break;
            }
        }
        Err(Unanswered(failures))
    }

    async fn ask_one<T: DeserializeOwned>(&self, model: &Model, request: &Request) -> Result<T, Failure> {
        let (mut transient, mut truncated) = (0, 0);
        loop {
            let reply = tokio::time::timeout(self.time_limit, model.backend.ask(request)).await;
            match reply.unwrap_or(Err(Failure::Timeout(self.time_limit))).and_then(|text| answer::parse(&text)) {
                Err(Failure::Transient { retry_after, .. })
                    if transient < TRANSIENT_RETRIES && retry_after.is_none_or(|wait| wait <= MAX_RETRY_WAIT) =>
                {
                    tokio::time::sleep(retry_after.unwrap_or(Duration::from_secs(1 << transient))).await;
                    transient += 1;
                }
                Err(Failure::Truncated(_)) if truncated == 0 => truncated += 1,
                result => return result,
            }
        }
    }
}

impl Unanswered {
    /// The `handoff:` request that waits for an answer, if that is all that is wrong.
    pub fn waiting_for(&self) -> Option<&Utf8Path> {
        match self.0.last() {
            Some((_, Failure::Waiting(request))) => Some(request),
            _ => None,
        }
    }
}

impl std::fmt::Display for Unanswered {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let failures: Vec<_> = self.0.iter().map(|(model, failure)| format!("{model} {failure}")).collect();
        out.write_str(&failures.join("; "))
    }
}
