//! The HTTP back ends, each against its stand-in.

use serde_json::{Value, json};
use wiremock::{MockServer, ResponseTemplate};

use super::stand_in::{Api, Ending, KEY, stream};
use crate::support::Repo;

#[tokio::test]
async fn each_asks_for_the_schema_and_counts_the_tokens() {
    for api in Api::ALL {
        let (outcome, bodies) = api.converse(vec![api.reply(Ending::Finished)], "--format json").await;
        let report = outcome.exits(0).json();
        let usage = &report["usage"]["roles"][0];
        let cached = if api == Api::Ollama { 0 } else { 600 };
        assert_eq!(
            [&usage["input_tokens"], &usage["cached_tokens"], &usage["output_tokens"]],
            [1000, cached, 50],
            "{api:?}"
        );
        assert_eq!(report["findings"][0]["title"], "share panics with nobody to pay", "{api:?}");
        assert_eq!(bodies[0].pointer(api.schema_pointer()).unwrap()[4], "candidates", "{api:?}");
        assert!(!bodies[0].to_string().contains("temperature"), "{api:?}");
    }
}

#[tokio::test]
async fn each_does_without_a_schema_where_it_is_refused() {
    for api in Api::ALL {
        let refusal = api.error(400, "invalid_request_error", "This model does not support a response format");
        let (outcome, bodies) = api.converse(vec![refusal, api.reply(Ending::Finished)], "").await;
        outcome.exits(0);
        assert_eq!(bodies[1].pointer(api.schema_pointer()), None, "{api:?}");
    }
}

#[tokio::test]
async fn what_may_pass_is_retried_twice() {
    for api in Api::ALL {
        let (limited, busy) =
            (api.error(429, "rate_limit_error", "Slow down"), api.error(529, "overloaded_error", "Busy"));
        api.converse(vec![limited, busy.clone(), api.reply(Ending::Finished)], "").await.0.exits(0).says("3 requests");
        api.converse(vec![busy; 3], "").await.0.exits(4).says("could not be reached: 529: Busy");
    }
}

#[tokio::test]
async fn a_long_wait_is_not_waited_for() {
    let delay = json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "3600s"});
    let in_the_body = ResponseTemplate::new(429).set_body_json(json!({"error": {"details": [delay]}}));
    Api::Gemini.converse(vec![in_the_body], "").await.0.exits(4).says("could not be reached");
    let in_a_header = Api::Anthropic.error(429, "rate_limit_error", "Slow down").insert_header("retry-after", "3600");
    Api::Anthropic.converse(vec![in_a_header], "").await.0.exits(4).says("could not be reached");
}

#[tokio::test]
async fn an_answer_that_was_cut_off_or_refused_is_not_used_though_it_parses() {
    for api in Api::ALL {
        let (outcome, bodies) = api.converse(vec![api.reply(Ending::CutOff); 2], "").await;
        outcome.exits(4).says("cut off").says("2000 tokens in");
        assert!(bodies[0] != bodies[1], "{api:?}");
        if api != Api::Ollama {
            api.converse(vec![api.reply(Ending::Refused)], "").await.0.exits(4).says("refused");
        }
    }
}

#[tokio::test]
async fn spent_quota_is_told_from_a_rate_limit_by_the_body() {
    let limit = |error: Value| ResponseTemplate::new(429).set_body_json(json!({"error": error}));
    for (api, response) in [
        (Api::Anthropic, Api::Anthropic.error(402, "billing_error", "Pay")),
        (Api::Anthropic, Api::Anthropic.error(400, "invalid_request_error", "Your credit balance is too low")),
        (
            Api::Anthropic,
            limit(json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}})),
        ),
        (Api::OpenAi, Api::OpenAi.error(429, "insufficient_quota", "Check your plan")),
        (Api::Compat, Api::Compat.error(429, "project_spend_limit_exceeded", "Check your plan")),
        (
            Api::Gemini,
            limit(json!({"details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}]})),
        ),
    ] {
        api.converse(vec![response], "").await.0.exits(4).says("has run out of quota");
    }
}

#[tokio::test]
async fn what_will_not_pass_has_its_remedy() {
    for api in Api::ALL {
        let variable = api.variables("").pop().unwrap().0;
        api.converse(vec![api.error(401, "authentication_error", &format!("Incorrect key {KEY}"))], "")
            .await
            .0
            .exits(4)
            .says(variable);
        api.converse(vec![api.error(404, "not_found_error", "No such model")], "")
            .await
            .0
            .exits(4)
            .says("the model's name");
        api.converse(vec![api.error(400, "invalid", "The prompt exceeds the context")], "")
            .await
            .0
            .exits(4)
            .says("--context");
    }
}

#[tokio::test]
async fn the_shared_start_is_marked_for_the_cache_and_ollama_is_given_its_context() {
    let replies = vec![Api::Anthropic.reply(Ending::Finished); 2];
    let (_, bodies) = Api::Anthropic.converse(replies, "--persona security").await;
    let [one, other] = [0, 1].map(|request| &bodies[request]["messages"][0]["content"]);
    assert!(one[0] == other[0] && one[1] != other[1]);
    assert!(
        one[0]["cache_control"]["type"] == "ephemeral" && one[0]["text"].as_str().unwrap().contains("total / people")
    );

    let (_, bodies) = Api::Ollama.converse(vec![Api::Ollama.reply(Ending::Finished)], "").await;
    assert_eq!(bodies[0]["options"]["num_ctx"], 8192);
}

#[tokio::test]
async fn openai_drops_the_cache_mark_for_a_model_that_rejects_it() {
    let api = Api::OpenAi;
    let objection = api.error(400, "invalid_parameter", "prompt_cache_breakpoint is not supported on this model");
    let (outcome, bodies) = api.converse(vec![objection, api.reply(Ending::Finished)], "").await;
    outcome.exits(0);
    assert_eq!(bodies[0]["input"][0]["content"][0]["prompt_cache_breakpoint"]["mode"], "explicit");
    assert!(bodies[1]["input"].is_string() && bodies[1].pointer(api.schema_pointer()).is_some());
}

#[tokio::test]
async fn the_limit_on_the_answer_falls_to_the_models_own() {
    for (api, first) in [(Api::Anthropic, 64_000), (Api::Compat, 32_000)] {
        let objection = api.error(400, "invalid_request_error", &format!("max_tokens: {first} > 8192"));
        let (outcome, bodies) = api.converse(vec![objection, api.reply(Ending::Finished)], "").await;
        outcome.exits(0);
        assert_eq!([&bodies[0]["max_tokens"], &bodies[1]["max_tokens"]], [first, 8192], "{api:?}");
    }
}

#[tokio::test]
async fn an_error_that_comes_with_status_200_is_not_lost() {
    let spent = ResponseTemplate::new(200).set_body_json(json!({"error": {"code": 402, "message": "Add credits"}}));
    Api::Compat.converse(vec![spent], "").await.0.exits(4).says("run out of quota: 402: Add credits");
    let busy = stream(&json!([{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}]));
    Api::Anthropic.converse(vec![busy, Api::Anthropic.reply(Ending::Finished)], "").await.0.exits(0);
}

#[tokio::test]
async fn a_key_that_needs_a_workspace_is_sent_with_it() {
    let (api, repo, server) = (Api::Anthropic, Repo::with_regression(), MockServer::start().await);
    let demand = "anthropic-workspace-id is required when authenticating with an identity-linked API key";
    api.expect(&server, api.error(400, "invalid_request_error", demand)).await;
    api.expect(&server, api.reply(Ending::Finished)).await;
    let mut command = repo.command("--write-only --persona spec --breaker anthropic:one");
    repo.run(command.envs(api.variables(&server.uri()))).exits(4).says("ANTHROPIC_WORKSPACE_ID");
    repo.run(command.env("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")).exits(0);
    assert_eq!(server.received_requests().await.unwrap()[1].headers["anthropic-workspace-id"], "wrkspc_1");
}

#[test]
fn no_name_is_assumed_and_no_key_is_used_unasked() {
    let repo = Repo::with_regression();
    repo.breaker("--breaker anthropic:").exits(2).says("the model's name is missing");
    repo.breaker("--write-only --breaker openai:one").exits(4).says("Put one in OPENAI_API_KEY");
    let outcome = repo.run(repo.command("--write-only").env("OPENAI_API_KEY", KEY)).exits(4);
    outcome.says("OPENAI_API_KEY").says("no model is used until you name one").says("no model was asked to write");
}
