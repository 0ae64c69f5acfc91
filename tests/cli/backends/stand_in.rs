//! Loopback stand-ins for the HTTP APIs: what each demands of a request, and the shapes of its replies.

use serde_json::{Value, json};
use wiremock::matchers::{body_partial_json, header, method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{Fixture, Outcome, Repo};

pub(super) const KEY: &str = "s3cret-key";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Api {
    Anthropic,
    OpenAi,
    Gemini,
    Ollama,
    Compat,
}

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Finished,
    CutOff,
    Refused,
}

pub(super) fn stream(events: &Value) -> ResponseTemplate {
    let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    ResponseTemplate::new(200)
        .set_body_raw(events.as_array().unwrap().iter().map(frame).collect::<String>(), "text/event-stream")
}

impl Api {
    pub(super) const ALL: [Self; 5] = [Self::Anthropic, Self::OpenAi, Self::Gemini, Self::Ollama, Self::Compat];

    pub(super) fn model(self, address: &str) -> String {
        match self {
            Self::Compat => format!("compat:one@{address}/v1"),
            _ => format!("{self:?}:one").to_lowercase(),
        }
    }

    pub(super) fn variables(self, address: &str) -> Vec<(&'static str, String)> {
        let (url, key) = (address.to_owned(), KEY.to_owned());
        match self {
            Self::Anthropic => vec![("ANTHROPIC_BASE_URL", url), ("ANTHROPIC_API_KEY", key)],
            Self::OpenAi => vec![("OPENAI_BASE_URL", url + "/v1"), ("OPENAI_API_KEY", key)],
            Self::Gemini => vec![("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", key)],
            Self::Ollama => vec![("OLLAMA_HOST", url.replace("http://", "")), ("OLLAMA_API_KEY", key)],
            Self::Compat => vec![("BREAKER_KEY_127_0_0_1", key)],
        }
    }

    /// Answers the next request that is in order. Any other gets a 404.
    pub(super) async fn expect(self, server: &MockServer, response: ResponseTemplate) {
        let (bearer, post) = (header("authorization", format!("Bearer {KEY}")), Mock::given(method("POST")));
        let request = match self {
            Self::Anthropic => post
                .and(path("/v1/messages"))
                .and(header("x-api-key", KEY))
                .and(header("anthropic-version", "2023-06-01"))
                .and(|request: &wiremock::Request| {
                    request.body_json::<Value>().is_ok_and(|body| body["max_tokens"].is_u64() && body["stream"] == true)
                }),
            Self::OpenAi => post.and(path("/v1/responses")).and(bearer).and(body_partial_json(json!({"store": false}))),
            Self::Gemini => post.and(path("/v1beta/models/one:generateContent")).and(header("x-goog-api-key", KEY)),
            Self::Ollama => post
                .and(path("/api/chat"))
                .and(body_partial_json(json!({"stream": false, "truncate": false, "shift": false}))),
            Self::Compat => post.and(path("/v1/chat/completions")).and(bearer),
        };
        request.respond_with(response).up_to_n_times(1).mount(server).await;
    }

    /// Where a request holds the answer's schema.
    pub(super) fn schema_pointer(self) -> &'static str {
        match self {
            Self::Anthropic => "/output_config/format/schema/required",
            Self::OpenAi => "/text/format/schema/required",
            Self::Gemini => "/generationConfig/responseJsonSchema/required",
            Self::Ollama => "/format/required",
            Self::Compat => "/response_format/json_schema/schema/required",
        }
    }

    /// Always with the whole of a usable answer, after some thinking. It costs 1000 tokens in and 50 out.
    pub(super) fn reply(self, ending: Ending) -> ResponseTemplate {
        let (text, thought) = (Fixture::load("regression").candidates().to_string(), r#"{"candidates": []}"#);
        let word = |words: [&'static str; 3]| words[ending as usize];
        let body = match self {
            Self::Anthropic => json!([
                {"type": "message_start", "message": {
                    "type": "message", "role": "assistant", "content": [], "stop_reason": null,
                    "usage": {"input_tokens": 100, "cache_creation_input_tokens": 300, "cache_read_input_tokens": 600, "output_tokens": 1},
                }},
                {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
                {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": thought}},
                {"type": "content_block_stop", "index": 0},
                {"type": "ping"},
                {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
                {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": text}},
                {"type": "content_block_stop", "index": 1},
                {"type": "message_delta", "delta": {"stop_reason": word(["end_turn", "max_tokens", "refusal"])}, "usage": {"output_tokens": 50}},
                {"type": "message_stop"},
            ]),
            Self::OpenAi => json!({
                "object": "response", "status": word(["completed", "incomplete", "completed"]),
                "incomplete_details": matches!(ending, Ending::CutOff).then(|| json!({"reason": "max_output_tokens"})),
                "output": [{"type": "reasoning", "summary": []}, {"type": "message", "content": [match ending {
                    Ending::Refused => json!({"type": "refusal", "refusal": "I cannot help"}),
                    _ => json!({"type": "output_text", "text": text}),
                }]}],
                "usage": {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 600}, "output_tokens": 50},
            }),
            Self::Gemini => json!({
                "candidates": [{"finishReason": word(["STOP", "MAX_TOKENS", "SAFETY"]), "content": {"parts": [{"text": thought, "thought": true}, {"text": text}]}}],
                "usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 600, "candidatesTokenCount": 20, "thoughtsTokenCount": 30},
            }),
            Self::Ollama => json!({
                "done": true, "done_reason": word(["stop", "length", "stop"]), "prompt_eval_count": 1000, "eval_count": 50,
                "message": {"role": "assistant", "thinking": thought, "content": text},
            }),
            Self::Compat => json!({
                "choices": [{"finish_reason": word(["stop", "length", "content_filter"]), "message": {"content": text, "refusal": null}}],
                "usage": {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 600}, "completion_tokens": 50},
            }),
        };
        if self == Self::Anthropic { stream(&body) } else { ResponseTemplate::new(200).set_body_json(body) }
    }

    pub(super) fn error(self, status: u16, code: &str, message: &str) -> ResponseTemplate {
        ResponseTemplate::new(status).insert_header("retry-after", "0").set_body_json(match self {
            Self::Anthropic => json!({"type": "error", "error": {"type": code, "message": message}}),
            Self::OpenAi | Self::Compat => {
                json!({"error": {"type": code, "code": code, "param": null, "message": message}})
            }
            Self::Gemini => json!({"error": {"code": status, "status": code, "message": message}}),
            Self::Ollama => json!({"error": message}),
        })
    }

    /// Gives these responses in turn, and checks that each was asked for and no more, and that the key stayed private.
    pub(super) async fn converse(self, responses: Vec<ResponseTemplate>, options: &str) -> (Outcome, Vec<Value>) {
        let (repo, server, expected) = (Repo::with_regression(), MockServer::start().await, responses.len());
        for response in responses {
            self.expect(&server, response).await;
        }
        let shown = json!({"model_info": {"general.architecture": "llama", "llama.context_length": 8192}});
        Mock::given(path("/api/show"))
            .respond_with(ResponseTemplate::new(200).set_body_json(shown))
            .mount(&server)
            .await;
        let mut command =
            repo.command(&format!("--write-only --persona spec --breaker {} {options}", self.model(&server.uri())));
        let outcome = repo.run(command.envs(self.variables(&server.uri())));

        let stored = walkdir::WalkDir::new(repo.path().join(".git/breaker")).into_iter().flatten();
        let stored: String = stored.filter_map(|entry| std::fs::read_to_string(entry.path()).ok()).collect();
        assert!(stored.contains("configured") && !format!("{outcome}{stored}").contains(KEY), "{self:?}\n{outcome}");
        let requests =
            server.received_requests().await.unwrap().into_iter().filter(|request| request.url.path() != "/api/show");
        let bodies: Vec<Value> = requests.map(|request| request.body_json().unwrap()).collect();
        assert_eq!(bodies.len(), expected, "{self:?}\n{outcome}");
        (outcome, bodies)
    }
}
