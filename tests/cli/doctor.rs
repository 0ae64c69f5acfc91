//! `breaker doctor`.

use serde_json::json;

use crate::support::{Fixture, Repo};

#[test]
fn all_is_tried() {
    let repo = Repo::with_regression();
    let model = repo.model("model", &[], &json!({"ready": true}));
    let outcome = repo.breaker(&format!("doctor --breaker {model}")).exits(0);
    outcome
        .says("ok    git")
        .says("ok    sandbox: local")
        .says("ok    cargo test: its tests can be run here")
        .says("it answers")
        .says("[[project]]\ntest = \"cargo test\"\n");
}

#[test]
fn each_failure_has_its_remedy() {
    let repo = Fixture::load("failing-service").repo();
    repo.write("tool/Cargo.toml", "[package]\nname = 'tool'\nversion = '1.0.0'");
    repo.write("tool/src/lib.rs", "include!(\"generated.rs\");");
    repo.write("breaker.toml", repo.read("breaker.toml") + "[[project]]\ndir = 'tool'");
    let outcome = repo.breaker("doctor --judge cmd:false").exits(4);
    let outcome = outcome.says("FAIL  cargo test: starting `services` failed").says("the port is taken");
    outcome.says("FAIL  cargo test in tool: it does not work: couldn't read").says("FAIL  cmd:false");

    let no_engine = format!("unix://{}", repo.beside("none.sock"));
    repo.run(repo.command("doctor --sandbox docker").env("DOCKER_HOST", no_engine))
        .exits(4)
        .says("FAIL  sandbox")
        .says("Start Docker");
    repo.run(repo.command("doctor").current_dir(repo.beside("tmp")))
        .exits(4)
        .says("FAIL  git: run breaker inside a git working tree");
}

#[test]
fn only_what_is_fetched_for_the_default_branch_is_shared_with_reviews() {
    let repo = Repo::with_regression();
    let is_shared = |branch: &str| {
        repo.git(&format!("switch {branch}"));
        repo.run(repo.command("doctor").env("XDG_CACHE_HOME", repo.beside("cache"))).exits(0);
        repo.path().join("../cache/breaker/downloads/public-rust").exists()
    };
    assert_eq!(["change", "main"].map(is_shared), [false, true]);
}
