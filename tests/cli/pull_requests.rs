//! Pull requests, from a loopback stand-in for GitHub and a local git remote.

use serde_json::json;
use wiremock::matchers::{header, header_exists, method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{Outcome, Repo};
use crate::targets::reviewed;

struct Forge {
    server: MockServer,
    /// Has only `main`. The pull request's commit is on its remote alone.
    repo: Repo,
    remote: Repo,
}

impl Forge {
    async fn with_pull_request_42() -> Self {
        let (remote, repo, server) = (Repo::with_regression(), Repo::empty(), MockServer::start().await);
        remote.git("update-ref refs/pull/42/head change");
        repo.git(&format!("remote add --track main origin {}", remote.path().display()));
        repo.git("pull origin main");
        let pull = json!({
            "number": 42, "state": "open", "title": "Simplify share", "body": "No change in behaviour.",
            "head": {"ref": "change", "sha": remote.git("rev-parse change")},
            "base": {"ref": "main", "sha": remote.git("rev-parse main")},
        });
        Mock::given(method("GET"))
            .and(path("/repos/ann/shop/pulls/42"))
            .and(header("authorization", "Bearer t0ken"))
            .and(header("x-github-api-version", "2022-11-28"))
            .and(header_exists("user-agent"))
            .respond_with(ResponseTemplate::new(200).set_body_json(pull))
            .mount(&server)
            .await;
        Self { server, repo, remote }
    }

    fn breaker(&self, arguments: &str) -> Outcome {
        let variables =
            [("GITHUB_API_URL", &*self.server.uri()), ("GITHUB_REPOSITORY", "ann/shop"), ("GH_TOKEN", "t0ken")];
        self.repo.run(self.repo.command(arguments).envs(variables))
    }

    async fn answers(&self, number: u32, response: ResponseTemplate) {
        Mock::given(path(format!("/repos/ann/shop/pulls/{number}"))).respond_with(response).mount(&self.server).await;
    }
}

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
    let tip = |name: &str| json!({"ref": name, "sha": forge.remote.git(&format!("rev-parse {name}"))});
    let body = "Fixes #7, https://github.com/ann/shop/issues/8 and other/shop#9.";
    let pull = json!({"title": "Simplify", "body": body, "head": tip("change"), "base": tip("main")});
    forge.remote.git("update-ref refs/pull/43/head change");
    forge.answers(43, ResponseTemplate::new(200).set_body_json(pull)).await;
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
    let error = |status, message: &str| ResponseTemplate::new(status).set_body_json(json!({"message": message}));
    forge.answers(1, error(404, "Not Found")).await;
    forge.answers(2, error(401, "Bad credentials")).await;
    forge.answers(3, error(403, "API rate limit exceeded").insert_header("x-ratelimit-remaining", "0")).await;
    forge.answers(4, error(502, "Server Error")).await;
    forge.breaker("1").exits(2).says("ann/shop has no pull request 1");
    forge.breaker("2").exits(2).says("set GITHUB_TOKEN");
    forge.breaker("3").exits(4).says("rate limit");
    forge.breaker("4").exits(4).says("Try again later");
}
