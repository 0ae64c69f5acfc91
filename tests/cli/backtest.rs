//! `breaker backtest`, over a small history.

use serde_json::{Value, json};

use crate::support::{Fixture, Repo};

const OPTIONS: &str = "--probe-time 1 --persona spec";

/// Oldest first: the regression, a change of prose, and a merge whose branch has the fix.
fn history() -> Repo {
    let repo = Repo::with_regression();
    let mended = repo.git("show main:src/lib.rs");
    repo.git("switch -C main");
    repo.write("README.md", "Bills.");
    repo.commit("Describe it");
    repo.git("switch --create fix");
    repo.write("src/lib.rs", mended);
    repo.git("add --all");
    let mut commit = repo.program("git");
    assert!(
        commit
            .args(["commit", "-qm", "Let nobody pay"])
            .env("GIT_COMMITTER_DATE", "2020-01-13T12:00:00Z")
            .status()
            .unwrap()
            .success()
    );
    repo.git("switch main");
    repo.git("merge --no-ff --no-edit fix");
    repo
}

fn column(summary: &Value, key: &str) -> Value {
    summary["commits"].as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn it_names_the_fix_inside_a_merge_and_does_no_work_twice() {
    let repo = history();
    let before_the_fix = repo.breaker(&format!("backtest main~1 {OPTIONS}")).exits(0).says("[1 of 2, ");
    assert!(before_the_fix.stdout.starts_with("These tests still fail today"), "{before_the_fix}");

    let whole = repo.breaker(&format!("backtest {OPTIONS}")).exits(0);
    let without_times = regex::regex!(r" +\d+ s\b").replace_all(&whole.stdout, " N s");
    insta::assert_snapshot!(without_times);
    assert_eq!(whole.stderr.matches("probing with").count(), 1, "{whole}");
    let again = repo.breaker(&format!("backtest {OPTIONS} --shard 2/2 --format json")).exits(0);
    assert_eq!((column(&again.json(), "result"), again.stderr.as_str()), (json!(["skipped", "unjudged"]), ""));

    repo.breaker(&format!("show .git/breaker/backtest/{:.8}", repo.git("rev-parse main~2"))).exits(0).says("UNJUDGED");
    repo.breaker("show last").exits(2).says("there is no last run");
}

#[test]
fn a_budget_is_for_all_the_commits_and_the_next_run_goes_on() {
    let repo = history();
    let author = repo.model("author", &[], &Fixture::load("regression").candidates());
    let command = format!("backtest --no-probes --persona spec --breaker {author} --budget-requests 1 --format json");
    let first = repo.breaker(&command).exits(4).json();
    assert_eq!(column(&first, "result"), json!([null, null, "unjudged"]));
    assert_eq!(
        (&first["commits"][0]["why"], repo.times_asked("author", "persona:spec")),
        (&json!("--budget-requests is spent"), 1)
    );
    assert_eq!(column(&repo.breaker(&command).exits(0).json(), "result"), json!(["pass", "skipped", "unjudged"]));
}

#[test]
fn a_history_that_is_not_there_is_refused() {
    let repo = Repo::with_regression();
    repo.breaker("backtest").exits(2).says("main has only one commit");
    repo.breaker("backtest nowhere").exits(2).says("is not a commit");
    repo.breaker("backtest change --write-only").exits(2).says("leave out --write-only");
}
