//! Where each class of failure leads, and who may judge what a fallback wrote.

use serde_json::json;
use wiremock::MockServer;

use super::stand_in::{Api, Ending};
use crate::support::Repo;

const WORKS: &str = "'cmd:cat ../candidates.json'";

#[test]
fn the_next_model_answers_and_the_remedy_for_the_first_is_shown() {
    let outcome = Repo::with_regression()
        .breaker(&format!("--write-only --persona spec --format json --breaker gemini:one --breaker {WORKS}"));
    let report = outcome.exits(0).says("Passed over: gemini:one is unavailable: there is no key").json();
    assert_eq!(
        report["models"],
        json!([{"role": "persona:spec", "model": "cmd:cat ../candidates.json", "family": "unknown"}])
    );
    assert_eq!(report["degraded"], false);
}

#[tokio::test]
async fn quota_skips_the_same_account_and_the_last_resort() {
    let spent = || vec![Api::OpenAi.error(429, "insufficient_quota", "Check your plan")];
    Api::OpenAi.converse(spent(), &format!("--breaker openai:two --breaker {WORKS}")).await.0.exits(0);
    Api::OpenAi.converse(spent(), &format!("--last-resort {WORKS}")).await.0.exits(4).says("run out of quota");
}

#[tokio::test]
async fn a_refusal_goes_to_the_next_model_of_the_same_account() {
    let replies = vec![Api::OpenAi.reply(Ending::Refused), Api::OpenAi.reply(Ending::Finished)];
    Api::OpenAi.converse(replies, "--breaker openai:two").await.0.exits(0).says("by openai:two");
}

#[tokio::test]
async fn a_policy_error_is_a_gap_that_names_the_refusal() {
    let api = Api::Anthropic;
    let blocked = api.error(400, "invalid_request_error", "Blocked under the Usage Policy. See more information.");
    api.converse(vec![blocked], "").await.0.exits(4).says("no tests from spec: anthropic:one refused: 400: Blocked");
}

#[test]
fn the_last_resort_is_degraded_and_never_judges() {
    let repo = Repo::with_regression();
    let options =
        format!("--no-probes --persona spec --breaker cmd:false --judge cmd:false --last-resort {}", repo.author());
    let report = repo.breaker(&format!("{options} --format json")).exits(3).says("may find less").json();
    assert_eq!((&report["degraded"], repo.times_asked("author", "judge")), (&json!(true), 0));
}

#[test]
fn a_model_that_fails_two_rounds_running_is_not_asked_again() {
    let repo = Repo::with_regression();
    let broken = json!({"candidates": [{"title": "t", "test": {"name": "t", "path": "tests/t.rs", "code": "shop"}}]});
    let (failing, author) = (repo.model("failing", &[], &json!("prose")), repo.model("author", &[], &broken));
    repo.breaker(&format!("--no-probes --persona spec --breaker {failing} --breaker {author}"))
        .exits(4)
        .says("is no longer asked");
    // It is asked twice in a round, since its answer is off the schema.
    assert_eq!([repo.times_asked("failing", "repair"), repo.times_asked("author", "repair")], [2, 2]);
}

#[tokio::test]
async fn a_fallbacks_tests_skip_the_judge_of_its_family() {
    let (repo, server) = (Repo::with_regression(), MockServer::start().await);
    Api::OpenAi.expect(&server, Api::OpenAi.reply(Ending::Finished)).await;
    let chains = "--no-probes --persona spec --breaker cmd:false --breaker openai:one --judge openai:two";
    let run =
        |more: &str| repo.run(repo.command(&format!("{chains} {more}")).envs(Api::OpenAi.variables(&server.uri())));
    run("").exits(2).says("same family");
    run(&format!("--judge {}", repo.judge("defect", "high"))).exits(1);
    assert_eq!(server.received_requests().await.unwrap().len(), 1);
    repo.breaker("--breaker claude --judge anthropic:one --judge codex").exits(2).says("same family");
}
