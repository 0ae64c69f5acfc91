//! What the gate guards is settled by base.

use super::{VERIFY, blocking};
use crate::support::{Fixture, Forge, Repo};

async fn guarded_by(config: &'static str) -> Forge {
    Forge::serving(Fixture::load("regression").repo_with(|repo| {
        repo.write("breaker.toml", config);
        repo.write("auth/rules.sql", "GRANT SELECT ON bills TO clerk;\n");
    }))
    .await
}

#[tokio::test]
async fn a_change_cannot_switch_off_its_own_gate() {
    let forge = guarded_by("critical = ['src']").await;
    forge.push("breaker.toml", "critical = ['nothing']\nignore = ['src']\nfail-on = 'critical'");
    forge.breaker(&format!("42 {}", blocking(&forge.repo))).exits(1);
}

#[tokio::test]
async fn ignore_and_fail_on_come_from_base() {
    guarded_by("ignore = ['src']").await.breaker("42").exits(0).says("every changed file is ignored");
    let forge = guarded_by("fail-on = 'critical'").await;
    forge.breaker(&format!("42 {}", blocking(&forge.repo))).exits(0).says("below --fail-on critical");
}

#[tokio::test]
async fn a_skip_starts_no_sandbox_and_asks_github_nothing_more() {
    let forge = guarded_by("critical = ['auth']").await;
    let mut command = forge.command("42 --sandbox docker");
    let outcome = forge.repo.run(command.env("DOCKER_HOST", format!("unix://{}", forge.repo.beside("none.sock"))));
    outcome.exits(0).says("no critical path was touched");
    assert_eq!(forge.state().log, ["GET pulls/42"]);
}

#[tokio::test]
async fn renaming_or_deleting_a_critical_file_touches_it() {
    for edit in ["mv auth/rules.sql rules.md", "rm auth/rules.sql"] {
        let forge = guarded_by("critical = ['auth']").await;
        forge.remote.git(edit);
        forge.push("README.md", "Tidier.");
        forge.breaker(&format!("42 {VERIFY} --write-only")).exits(0).says("WRITTEN");
    }
}

#[test]
fn the_documented_hook_stops_a_push_that_breaks_something() {
    let repo = Repo::with_regression();
    let hook = include_str!("../../../docs/agents.md").split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;
    repo.git("clone --bare --single-branch --branch main . ../origin.git");
    repo.git("remote add --fetch --master main origin ../origin.git");
    repo.write(".git/hooks/pre-push", hook);
    assert!(repo.program("chmod").args(["+x", ".git/hooks/pre-push"]).status().unwrap().success());
    let home = std::path::Path::new(env!("CARGO_BIN_EXE_breaker")).parent().unwrap();
    let path = format!("{}:{}", home.display(), std::env::var("PATH").unwrap());
    let push = |what: &str| repo.program("git").env("PATH", &path).args(["push", "origin", what]).output().unwrap();
    assert!(push("main:harmless").status.success() && push(":harmless").status.success());
    let refused = push("change");
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stdout).contains("UNJUDGED"));
}

#[test]
fn moving_a_submodule_touches_the_critical_paths_that_may_be_inside() {
    for (glob, is_touched) in
        [("core/auth", true), ("*/auth", true), ("co*.sql", true), ("core2/*", false), ("c", false)]
    {
        let repo = Repo::empty();
        repo.write("breaker.toml", format!("critical = ['{glob}']"));
        repo.write("core2/a", "");
        repo.write("c", "");
        repo.write(".gitmodules", "[submodule \"core\"]\npath = core\nignore = all");
        repo.commit("Guard it");
        for digit in ["1", "2"] {
            repo.git(&format!("update-index --add --cacheinfo 160000,{},core", digit.repeat(40)));
            repo.git("commit --allow-empty --message Move");
        }
        let (exit, words) = if is_touched { (4, "submodule core") } else { (0, "no critical path was touched") };
        repo.breaker("HEAD~..HEAD").exits(exit).says(words);
    }
}
