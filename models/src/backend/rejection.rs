//! An error that a server replied with, and the class of failure that it means.

use std::time::Duration;

use serde_json::Value;

use super::items;
use crate::failure::ModelFailure;

const REFUSAL_CODES: &[&str] = &["policy", "content_filter", "invalid_prompt"];
const REFUSAL_WORDS: &[&str] =
    &["usage polic", "content polic", "content filter", "content_filter", "cyber_policy", "flagged", "safeguards"];
/// The status that each kind of error has when it comes before the reply has begun.
const STATUSES: &[(&str, u16)] = &[("authentication", 401), ("permission", 403), ("not_found", 404), ("invalid", 400)];

/// What only the back end can read from an error.
#[derive(Default)]
pub(super) struct ErrorDetail {
    /// A 429 is also how spent money is reported, and so is a 400.
    pub is_spent: bool,
    pub wait: Option<Duration>,
    pub remedy: Option<&'static str>,
}

pub(super) struct HttpRejection {
    /// `None` if the error came with a success and names no status itself.
    status: Option<u16>,
    error: Value,
    detail: ErrorDetail,
}

/// Whether a provider's message says that it will not answer this prompt.
pub(super) fn speaks_of_refusal(message: &str) -> bool {
    has_any(message, REFUSAL_WORDS)
}

fn has_any(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}

impl HttpRejection {
    /// A server that has begun its reply cannot change the status, so it puts the error in the body, a choice or an event.
    pub(super) fn of(status: u16, reply: &Value, detail: fn(&Value) -> ErrorDetail) -> Option<Self> {
        let places = [reply, &reply["choices"][0]].into_iter().chain(items(reply));
        let mut errors = places.map(|place| &place["error"]);
        let error = errors.find(|error| error.is_object() || error.as_str().is_some_and(|text| !text.is_empty()));
        let (status, error) = match status {
            200..300 => {
                (error?["code"].as_u64().filter(|code| (400..600).contains(code)).map(|code| code as u16), error?)
            }
            _ => (Some(status), error.unwrap_or(reply)),
        };
        Some(Self { status, error: error.clone(), detail: detail(error) })
    }

    /// Whether a request without what these words name might be taken.
    pub(super) fn objects_to(&self, words: &[&str]) -> bool {
        matches!(self.status(), 400 | 413 | 422) && self.mentions(words) && !self.detail.is_spent && !self.is_refusal()
    }

    pub(super) fn message(&self) -> &str {
        self.error["message"].as_str().or(self.error.as_str()).unwrap_or_default()
    }

    /// `wait` is what the reply's headers ask for.
    pub(super) fn failure(&self, wait: Option<Duration>, key_variable: &str) -> ModelFailure {
        let problem = match (self.status, self.message()) {
            (Some(status), "") => status.to_string(),
            (Some(status), message) => format!("{status}: {message}"),
            (None, "") => self.error.to_string(),
            (None, message) => message.to_owned(),
        };
        let remedy = |remedy: &str| ModelFailure::Unavailable(format!("{}. {remedy}", problem.trim_end_matches('.')));
        match self.status() {
            code if code == 402 || self.detail.is_spent => ModelFailure::Quota(problem),
            _ if self.is_refusal() => ModelFailure::Refused(problem),
            408 | 409 | 429 | 500.. => ModelFailure::Transient { problem, retry_after: wait.or(self.detail.wait) },
            _ if let Some(known) = self.detail.remedy => remedy(known),
            code if code == 413 || self.mentions(&["context", "too long", "input token count"]) => {
                remedy("Say with --context how many tokens the model holds")
            }
            code if matches!(code, 401 | 403) || self.mentions(&["api key"]) => {
                remedy(&format!("Put a key that may use this model in {key_variable}"))
            }
            404 => remedy("Check the model's name and the server's address"),
            _ => ModelFailure::Unavailable(problem),
        }
    }

    fn status(&self) -> u16 {
        let by_kind = || STATUSES.iter().find(|(kind, _)| self.is_of_kind(&[kind])).map(|(_, status)| *status);
        self.status.or_else(by_kind).unwrap_or(500)
    }

    /// The rest of an error may repeat the prompt, which can hold any word.
    fn is_refusal(&self) -> bool {
        !matches!(self.status(), 401 | 429) && (self.is_of_kind(REFUSAL_CODES) || speaks_of_refusal(self.message()))
    }

    fn is_of_kind(&self, words: &[&str]) -> bool {
        ["type", "code"].iter().filter_map(|key| self.error[key].as_str()).any(|kind| has_any(kind, words))
    }

    fn mentions(&self, words: &[&str]) -> bool {
        has_any(&self.error.to_string(), words)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rejection(status: u16, reply: &Value) -> Option<HttpRejection> {
        HttpRejection::of(status, reply, |_| ErrorDetail::default())
    }

    #[test]
    fn an_error_that_comes_with_a_success_keeps_its_class_and_its_words() {
        let down = json!({"code": 502, "message": "Down"});
        for (reply, failure) in [
            (json!({"error": {"code": 402, "message": "Pay"}}), "has run out of quota: 402: Pay"),
            (json!({"choices": [{"message": {"content": "{}"}, "error": down}]}), "could not be reached: 502: Down"),
            (
                json!([{"type": "ping"}, {"error": {"type": "overloaded_error", "message": "Busy"}}]),
                "could not be reached: Busy",
            ),
            (json!({"status": "failed", "error": {"code": "invalid_image", "message": "Bad"}}), "is unavailable: Bad"),
            (json!({"status": "failed", "error": {"code": "bio_policy", "message": "No"}}), "refused: No"),
        ] {
            assert_eq!(rejection(200, &reply).unwrap().failure(None, "KEY").to_string(), failure);
        }
        assert!(rejection(200, &json!({"error": null, "choices": [{"error": ""}]})).is_none());
    }

    #[test]
    fn a_policy_error_is_a_refusal_whatever_else_it_mentions() {
        for (status, error) in [
            (
                400,
                json!({"type": "invalid_request_error", "message": "Blocked under the Usage Policy. See more information."}),
            ),
            (400, json!({"code": "cyber_policy", "message": "Not in this context."})),
            (403, json!({"code": 403, "message": "Your input was flagged."})),
        ] {
            let rejection = rejection(status, &json!({"error": error})).unwrap();
            assert!(matches!(rejection.failure(None, "KEY"), ModelFailure::Refused(_)), "{error}");
            assert!(!rejection.objects_to(&["format"]), "{error}");
        }
        let echo = json!({"detail": [{"loc": ["response_format"], "input": "if flagged { retry_policy() }"}]});
        assert!(rejection(422, &echo).unwrap().objects_to(&["format"]));
    }
}
