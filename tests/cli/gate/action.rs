//! The GitHub Action, from installing breaker to the job's exit code.

use serde_json::{Value, json};
use wiremock::matchers::{body_partial_json, method, path, query_param};
use wiremock::{Mock, ResponseTemplate};

use super::runner::Job;
use crate::support::{Forge, Repo};

const QUEUE: &str = "refs/heads/gh-readonly-queue/main/pr-42-0123abc";
const NO_PROBES: (&str, &str) = ("arguments", "  --no-probes\n\n--persona\nspec\n");

/// Has a release whose archive starts the binary under test. `main` has moved on since the branch left it.
async fn forge() -> Forge {
    let forge = Forge::with_pull_request_42().await;
    let (remote, name) = (&forge.remote, format!("breaker-{}-linux", std::env::consts::ARCH));
    remote.write("../launcher", format!("#!/bin/sh\nexec {} \"$@\"\n", env!("CARGO_BIN_EXE_breaker")));
    let pack = format!("chmod +x ../launcher; {}/.ci/package ../launcher ..", env!("CARGO_MANIFEST_DIR"));
    assert!(remote.program("sh").args(["-ec", &pack]).status().unwrap().success());
    for file in [format!("{name}.tar.gz"), format!("{name}.tar.gz.sha256")] {
        let answer = ResponseTemplate::new(200).set_body_bytes(std::fs::read(remote.beside(&file)).unwrap());
        Mock::given(path(format!("/us/breaker/releases/download/v1/{file}")))
            .respond_with(answer)
            .mount(&forge.server)
            .await;
    }
    remote.git("switch main");
    remote.write("NOTES.md", "Later.");
    remote.commit("Move on");
    remote.git("switch --detach");
    remote.git("merge --no-ff --no-edit change");
    for reference in ["refs/pull/42/merge", QUEUE] {
        remote.git(&format!("update-ref {reference} HEAD"));
    }
    forge
}

fn on_pull_request(forge: &Forge) -> Job<'_> {
    let event = json!({"pull_request": forge.state().pulls[0]});
    Job::new(forge, "pull_request", &event, "refs/pull/42/merge")
}

fn models(repo: &Repo) -> [String; 2] {
    [repo.author(), repo.judge("defect", "high")].map(|model| model.trim_matches('\'').to_owned())
}

async fn answer(forge: &Forge, to: &str, filter: (&str, &str), body: Value) {
    let request = Mock::given(path(format!("/repos/ann/shop/{to}"))).and(query_param(filter.0, filter.1));
    request.respond_with(ResponseTemplate::new(200).set_body_json(body)).mount(&forge.server).await;
}

#[tokio::test]
#[ignore = "needs curl and jq"]
async fn a_block_is_shown_everywhere_and_an_acceptance_holds_on_a_rerun_and_in_the_queue() {
    let forge = forge().await;
    let [author, judge] = models(&forge.repo);
    let inputs = [("breaker", author.as_str()), ("judge", &judge), ("inline", "true"), NO_PROBES];
    let mut job = on_pull_request(&forge);
    assert_eq!(job.checkout.git("rev-list --count HEAD"), "1");
    job.run(&inputs).exits(1).says("\n::error file=src/lib.rs,line=3,title=breaker ").says("::stop-commands::");
    assert!(job.checkout.read("../summary").contains("BLOCKED") && forge.reviews()[0].contains("BLOCKED"));
    let sarif: Value = serde_json::from_str(&job.checkout.read(job.output("sarif"))).unwrap();
    let id = sarif["runs"][0]["results"][0]["partialFingerprints"]["breakerFinding/v1"].as_str().unwrap();

    forge.comment("ann", &format!("/breaker accept {id} By design"));
    let mut rerun = on_pull_request(&forge);
    rerun.run(&inputs).exits(0);
    assert_eq!((rerun.output("result"), forge.reviews().len()), ("pass", 1));
    assert!(forge.state().line_comments[0]["body"].as_str().unwrap().contains("**Accepted.**"));

    let artifact =
        json!({"workflow_run": {"id": 7, "head_sha": forge.head(), "head_repository_id": 1, "repository_id": 1}});
    answer(
        &forge,
        "actions/artifacts",
        ("name", &format!("breaker-{}", forge.head())),
        json!({"artifacts": [artifact]}),
    )
    .await;
    let [base, head] = ["main", QUEUE].map(|name| forge.remote.git(&format!("rev-parse {name}")));
    let event = json!({"merge_group": {"base_sha": base, "head_sha": head}});
    Job::new(&forge, "merge_group", &event, QUEUE).run(&inputs).exits(0).says("ann accepted");
    assert_eq!([forge.repo.times_asked("author", "persona:spec"), forge.repo.times_asked("judge", "judge")], [1, 1]);

    let mut outdated = on_pull_request(&forge);
    forge.remote.git("switch change");
    forge.push("README.md", "Newer.");
    outdated.run(&inputs).exits(4).says("this commit was not reviewed");
}

#[tokio::test]
#[ignore = "needs curl and jq"]
async fn a_forks_code_and_the_write_token_never_share_a_job() {
    let forge = forge().await;
    let status = |state: &str| {
        let request = Mock::given(path(format!("/repos/ann/shop/statuses/{}", forge.head())));
        let request = request.and(body_partial_json(json!({"context": "breaker", "state": state})));
        request.respond_with(ResponseTemplate::new(201)).expect(1).mount(&forge.server)
    };
    status("error").await;
    status("failure").await;
    let event = json!({"workflow_run": {"id": 7, "head_sha": forge.head(), "head_branch": "change"}});
    let [_, judge] = models(&forge.repo);
    let post =
        || Job::new(&forge, "workflow_run", &event, "refs/heads/main").run(&[("command", "post"), ("judge", &judge)]);
    post().exits(2).says("is not a run record");

    let mut review = on_pull_request(&forge);
    review.run(&[("post", "false"), ("fail", "false"), ("arguments", "--probe-time=1")]).exits(0).says("::warning ");
    assert_eq!((review.output("result"), forge.reviews().len()), ("unjudged", 0));
    assert!(!post().exits(0).stderr.contains("canaries"));
    assert!(forge.reviews()[0].contains("BLOCKED"));
}

#[tokio::test]
#[ignore = "needs curl and jq"]
async fn shards_pass_and_the_merge_decides() {
    let forge = forge().await;
    let [author, judge] = models(&forge.repo);
    let shard =
        |share| on_pull_request(&forge).run(&[("shard", share), ("breaker", &author), ("judge", &judge), NO_PROBES]);
    let merge = || on_pull_request(&forge).run(&[("command", "merge")]);
    merge().exits(4).says("every shard is missing");
    shard("2/2").exits(0);
    merge().exits(4).says("shard 1/2 is missing");
    shard("1/2").exits(0);
    merge().exits(1);
    assert!(forge.reviews()[0].contains("BLOCKED"));
}

#[tokio::test]
#[ignore = "needs curl and jq"]
async fn only_a_writers_comment_reruns_the_check() {
    let forge = forge().await;
    let runs = json!({"workflow_runs": [{"id": 8}, {"id": 7}]});
    answer(&forge, "actions/workflows/breaker.yml/runs", ("head_sha", &forge.head()), runs).await;
    let titled =
        json!({"workflow_runs": [{"id": 9, "display_title": "other"}, {"id": 8, "display_title": forge.head()}]});
    answer(&forge, "actions/workflows/forks-post.yml/runs", ("event", "workflow_run"), titled).await;
    answer(&forge, "actions/workflows/forks-post.yml/runs", ("event", "pull_request"), json!({"workflow_runs": []}))
        .await;
    let status = ResponseTemplate::new(200).set_body_json(json!({"status": "completed"}));
    Mock::given(path("/repos/ann/shop/actions/runs/8")).respond_with(status).mount(&forge.server).await;
    let rerun = Mock::given(method("POST")).and(path("/repos/ann/shop/actions/runs/8/rerun"));
    rerun.respond_with(ResponseTemplate::new(201)).expect(2).mount(&forge.server).await;
    for (login, body, words) in [
        ("rita", "/breaker accept 0123456789 why", "no write permission"),
        ("ann", "See `/breaker accept`", "accepts nothing"),
        ("ann", "So:\r\n/breaker accept 0123456789 $(why)", "running again"),
    ] {
        let event =
            json!({"issue": {"number": 42, "pull_request": {}}, "comment": {"body": body, "user": {"login": login}}});
        for workflow in ["breaker.yml", "forks-post.yml"] {
            let inputs = [("command", "rerun"), ("workflow", workflow)];
            Job::new(&forge, "issue_comment", &event, "refs/heads/main").run(&inputs).exits(0).says(words);
        }
    }
    Job::new(&forge, "pull_request_target", &json!({}), "refs/heads/main")
        .run(&[])
        .exits(2)
        .says("need a pull_request");
}

#[tokio::test]
#[ignore = "needs curl and jq"]
async fn an_archive_that_does_not_match_its_checksum_is_not_installed() {
    let forge = forge().await;
    let archive = path(format!("/us/breaker/releases/download/v1/breaker-{}-linux.tar.gz", std::env::consts::ARCH));
    Mock::given(archive).respond_with(ResponseTemplate::new(200)).with_priority(1).mount(&forge.server).await;
    on_pull_request(&forge).run(&[]).exits(2).says("does not match its checksum");
}

#[tokio::test]
#[ignore = "needs curl and jq"]
async fn a_version_with_no_release_is_built_once_and_cached() {
    let forge = forge().await;
    // Its source is a launcher for the binary under test, since breaker itself takes minutes to build.
    let source = Repo::empty();
    super::copy(&source, concat!(env!("CARGO_MANIFEST_DIR"), "/action"), ".");
    source.write("Cargo.toml", "package = { name = 'b', version = '1.0.0', edition = '2024' }\nbin = [{ name = 'breaker', path = 'breaker/main.rs' }]");
    source.write("Cargo.lock", "version = 4\npackage = [{ name = 'b', version = '1.0.0' }]");
    for folder in ["change", "judge", "models", "personas", "probes", "runners"] {
        source.write(&format!("{folder}/Cargo.toml"), "");
    }
    let launch =
        format!("std::process::Command::new({:?}).args(std::env::args().skip(1))", env!("CARGO_BIN_EXE_breaker"));
    let main = format!("fn main() {{ let _ = std::os::unix::process::CommandExt::exec({launch}); }}");
    let is_built = |main: &str| {
        source.write("breaker/main.rs", main);
        let mut job = on_pull_request(&forge).with_action("v2", source.path().to_str().unwrap());
        job.run(&[("arguments", "--no-probes")]).exits(4).says("INCONCLUSIVE").stdout.contains("built from source")
    };
    assert_eq!([&main, &main, &format!("{main} // Edited.")].map(|main| is_built(main)), [true, false, true]);

    // No server has this version, and the forge stands in for Rust's.
    source.write("Cargo.toml", "[package]\nrust-version = \"1.999\"\n");
    let job = on_pull_request(&forge).with_action("v2", source.path().to_str().unwrap());
    job.with_variable("RUSTUP_DIST_SERVER", &forge.server.uri()).run(&[]).exits(2).says("needs Rust 1.999 or later");
    assert!(forge.times("GET /dist/channel-rust-1.999") > 0);
}

#[tokio::test]
#[ignore = "needs curl and jq"]
async fn a_push_warms_the_cache_of_dependencies() {
    let forge = forge().await;
    Job::new(&forge, "push", &json!({}), "refs/heads/main")
        .run(&[("command", "warm")])
        .exits(0)
        .says("its tests can be run here");
    let mut saved = std::fs::read_dir(forge.remote.beside("store")).unwrap().flatten();
    let saved = saved.find(|entry| entry.file_name().to_string_lossy().starts_with("breaker-dependencies-"));
    // Where a review looks.
    assert!(saved.unwrap().path().join("0/breaker/downloads/public-rust").is_dir());
}
