//! The personas, and the back ends that they are reached through.

use serde_json::{Value, json};
use wiremock::matchers::{body_partial_json, header, method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{Fixture, Outcome, Repo};

#[test]
fn each_persona_gets_its_own_strategies_and_all_get_the_focus_and_the_intent() {
    let repo = Repo::with_regression();
    repo.write("../bills.md", "\u{feff}Bills are split\r\nevenly.\r\n");
    repo.breaker(&format!(
        "--write-only --breaker {} --focus overflow --why 'Go faster' --spec ../bills.md",
        repo.author()
    ))
    .exits(0);
    for (persona, character) in
        [("security", "hostile caller"), ("performance", "production load"), ("spec", "existing caller")]
    {
        let prompt = repo.read(format!("../author/persona:{persona}.prompt"));
        for part in [character, "overflow", "Go faster", "Bills are split\nevenly.", "Tidy up", "With nobody there"] {
            assert!(prompt.contains(part), "{persona} lacks {part:?}");
        }
    }
}

#[test]
fn the_personas_are_asked_at_once() {
    let repo = Repo::with_regression();
    let script = r#"touch "../asked/$BREAKER_ROLE"; until [ "$(ls ../asked | wc -l)" = 3 ]; do sleep 0.05; done; cat ../candidates.json"#;
    repo.write("../asked/.keep", "");
    repo.write("../waits.sh", script);
    repo.breaker("--write-only --model-timeout 60 --breaker 'cmd:sh ../waits.sh'").exits(0).says("3 tests");
}

#[test]
fn a_model_that_fails_is_inconclusive_and_says_how() {
    let repo = Repo::with_regression();
    let with = |model: &str| repo.breaker(&format!("--write-only --breaker '{model}'")).exits(4);
    with("cmd:echo Looks good to me").says("it must be JSON, but starts \"Looks good to me\"").says("breaker resume");
    with("cmd:echo not logged in >&2; exit 3").says("not logged in");
    with("cmd:sed s,tests/,../, ../candidates.json").says("does not name a file inside the repository");
    repo.breaker("--write-only --model-timeout 1 --breaker 'cmd:sleep 600'").exits(4).says("no answer within 1 s");
}

#[test]
fn the_next_model_in_a_chain_answers_and_is_named() {
    let repo = Repo::with_regression();
    let report = repo
        .breaker("--write-only --persona spec --format json --breaker cmd:false --breaker 'cmd:cat ../candidates.json'")
        .exits(0)
        .json();
    assert_eq!(
        report["models"],
        json!([{"role": "persona:spec", "model": "cmd:cat ../candidates.json", "family": "unknown"}])
    );
}

fn completion(finish_reason: &str, message: &Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(json!({"object": "chat.completion", "choices": [{"index": 0, "finish_reason": finish_reason, "message": message}]}))
}

fn answer() -> ResponseTemplate {
    completion(
        "stop",
        &json!({"role": "assistant", "content": Fixture::load("regression").candidates().to_string(), "refusal": null}),
    )
}

fn error(status: u16, code: &str, message: &str) -> ResponseTemplate {
    ResponseTemplate::new(status)
        .insert_header("retry-after", "0")
        .set_body_json(json!({"error": {"message": message, "type": code, "code": code}}))
}

/// Has a server give these responses in turn, and checks that each of them was asked for and no more.
async fn converse(responses: Vec<ResponseTemplate>) -> (Outcome, Vec<Value>) {
    let (repo, server, expected) = (Repo::with_regression(), MockServer::start().await, responses.len());
    for response in responses {
        let request =
            Mock::given(method("POST")).and(path("/v1/chat/completions")).and(header("authorization", "Bearer s3cret"));
        request
            .and(body_partial_json(json!({"model": "qwen3"})))
            .respond_with(response)
            .up_to_n_times(1)
            .mount(&server)
            .await;
    }
    let mut command =
        repo.command(&format!("--write-only --persona spec --out ../run --breaker compat:qwen3@{}/v1", server.uri()));
    let outcome = repo.run(command.env("BREAKER_KEY_127_0_0_1", "s3cret"));
    assert!(!format!("{outcome}{}", repo.read("../run/journal.jsonl")).contains("s3cret"));
    let bodies: Vec<Value> =
        server.received_requests().await.unwrap().iter().map(|request| request.body_json().unwrap()).collect();
    assert_eq!(bodies.len(), expected, "{outcome}");
    (outcome, bodies)
}

#[tokio::test]
async fn compat_asks_for_a_schema_and_does_without_where_it_is_refused() {
    let (outcome, bodies) =
        converse(vec![error(400, "invalid_request_error", "response_format is not supported"), answer()]).await;
    outcome.exits(0).says("family: alibaba");
    assert_eq!(bodies[0]["response_format"]["json_schema"]["schema"]["required"], json!(["candidates"]));
    assert_eq!(bodies[1].get("response_format"), None);
}

#[tokio::test]
async fn compat_retries_what_may_pass() {
    converse(vec![error(429, "rate_limit_exceeded", "Slow down"), error(503, "server_error", "Busy"), answer()])
        .await
        .0
        .exits(0);
    converse(vec![error(500, "server_error", "Down"); 3]).await.0.exits(4).says("could not be reached");
    converse(vec![completion("length", &json!({"content": "{\"candidates\": []}"})); 2])
        .await
        .0
        .exits(4)
        .says("cut off");
}

#[tokio::test]
async fn compat_does_not_retry_what_will_not() {
    converse(vec![error(429, "insufficient_quota", "Check your plan")]).await.0.exits(4).says("run out of quota");
    converse(vec![error(401, "invalid_api_key", "Incorrect key s3cret")])
        .await
        .0
        .exits(4)
        .says("BREAKER_KEY_127_0_0_1");
    converse(vec![completion("stop", &json!({"content": null, "refusal": "I cannot help"}))])
        .await
        .0
        .exits(4)
        .says("refused: I cannot help");
}
