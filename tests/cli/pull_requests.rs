//! Pull requests, from a loopback stand-in for GitHub and a local git remote.

use serde_json::json;
use wiremock::matchers::path;
use wiremock::{Mock, ResponseTemplate};

use crate::support::{Forge, refusal};
use crate::targets::reviewed;

#[tokio::test]
async fn a_pull_request_runs_to_a_judged_report() {
    let forge = Forge::with_pull_request_42().await;
    let (author, judge) = (forge.repo.author(), forge.repo.judge("defect", "high"));
    let outcome = forge
        .breaker(&format!(
            "--test 'cargo test' PR-42 --no-probes --breaker {author} --judge {judge} --persona spec -p rounding"
        ))
        .exits(1);
    insta::assert_snapshot!(outcome.steady(&outcome.to_string()));
    assert!(forge.repo.read("../judge/judge.prompt").contains("Simplify share\n\nNo change in behaviour."));
}

#[tokio::test]
async fn the_issues_that_it_links_are_part_of_the_intent() {
    let forge = Forge::with_pull_request_42().await;
    forge.open(43);
    forge.state().pulls[1]["body"] = json!("Fixes #7, https://github.com/ann/shop/issues/8 and other/shop#9.");
    let issue =
        ResponseTemplate::new(200).set_body_json(json!({"title": "Empty tables", "body": "They must pay nothing."}));
    Mock::given(path("/repos/ann/shop/issues/7")).respond_with(issue).mount(&forge.server).await;

    let (author, judge) = (forge.repo.author(), forge.repo.judge("defect", "high"));
    forge
        .breaker(&format!("43 --no-probes --breaker {author} --judge {judge}"))
        .exits(1)
        .says("ann/shop has no issue 8");
    for prompt in ["../author/persona:spec.prompt", "../judge/judge.prompt"] {
        assert!(
            forge.repo.read(prompt).contains("From `issue #7`:\n\n```text\nEmpty tables\n\nThey must pay nothing.")
        );
    }
    assert!(!forge.server.received_requests().await.unwrap().iter().any(|request| request.url.path().ends_with("/9")));
}

#[tokio::test]
async fn every_spelling_names_it() {
    let forge = Forge::with_pull_request_42().await;
    for target in ["42", "'#42'", "pr-42", "https://github.com/ann/shop/pull/42/files"] {
        assert_eq!(reviewed(&forge.repo, |options| forge.breaker(&format!("{target} {options}"))).0, ["src/lib.rs"]);
    }
}

#[tokio::test]
async fn a_merged_pull_request_is_still_its_own_diff() {
    let forge = Forge::with_pull_request_42().await;
    forge.remote.git("branch --force main change");
    assert_eq!(reviewed(&forge.repo, |options| forge.breaker(&format!("42 {options}"))).0, ["src/lib.rs"]);
}

#[tokio::test]
async fn a_head_other_than_the_one_that_github_names_is_not_reviewed() {
    let forge = Forge::with_pull_request_42().await;
    forge.remote.git("update-ref refs/pull/42/head main");
    forge.breaker("42").exits(4).says("If it was just pushed to, try again");
}

#[tokio::test]
async fn each_refusal_has_its_remedy() {
    let forge = Forge::with_pull_request_42().await;
    forge.breaker("1").exits(2).says("ann/shop has no pull request 1");
    forge.repo.run(forge.command("42").env("GH_TOKEN", "stale")).exits(2).says("set GITHUB_TOKEN");
    forge.fail("GET", refusal(403, "API rate limit exceeded").insert_header("x-ratelimit-remaining", "0"));
    forge.breaker("42").exits(4).says("rate limit");
    (0..2).for_each(|_| forge.fail("GET", refusal(502, "Server Error")));
    forge.breaker("42").exits(4).says("Try again later");
}
