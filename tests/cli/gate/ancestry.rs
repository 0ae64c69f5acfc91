//! Acceptances and counterexamples go to the work that has grown from theirs, whatever it is called.

use super::VERIFY;
use crate::support::Repo;

/// Reviews the `regression` fixture's mistake, and accepts it.
fn accept(repo: &Repo, target: &str) {
    let report = repo.breaker(&format!("{target} {VERIFY} --format json")).exits(3).json();
    repo.breaker(&format!("resume last --accept {}=meant", report["findings"][0]["id"])).exits(0);
}

/// How many acceptances and earlier counterexamples a review is handed. It runs no test.
fn handed_on(repo: &Repo, target: &str) -> [usize; 2] {
    let report = repo.breaker(&format!("{target} --write-only --out ../run --format json")).json();
    let header: serde_json::Value = serde_json::from_str(&repo.read("../run/run.json")).unwrap();
    [&report["accepted"], &header["earlier"]].map(|list| list.as_array().unwrap().len())
}

fn work(repo: &Repo, name: &str) {
    repo.write(&format!("src/{name}.rs"), "pub fn more() {}\n");
    repo.commit(name);
}

#[test]
fn one_detached_head_is_not_another() {
    let repo = Repo::with_regression();
    repo.git("switch --detach");
    accept(&repo, "");
    work(&repo, "later");
    assert_eq!(handed_on(&repo, ""), [1, 1]);
    repo.git("switch --create named");
    assert_eq!(handed_on(&repo, ""), [1, 1]);
    repo.git("switch --detach main");
    work(&repo, "unrelated");
    assert_eq!(handed_on(&repo, ""), [0, 0]);
}

#[test]
fn one_range_on_two_branches_is_two_pieces_of_work() {
    let repo = Repo::with_regression();
    accept(&repo, "HEAD~1..HEAD");
    repo.git("switch --create other main");
    work(&repo, "unrelated");
    assert_eq!(handed_on(&repo, "HEAD~1..HEAD"), [0, 0]);
    repo.git("switch change");
    work(&repo, "later");
    assert_eq!(handed_on(&repo, "HEAD~1..HEAD"), [1, 1]);
}

#[test]
fn they_outlast_a_rebase_but_not_a_merge_or_a_new_branch_of_the_same_name() {
    let repo = Repo::with_regression();
    accept(&repo, "");
    repo.git("tag accepted");
    repo.git("switch main");
    work(&repo, "meanwhile");
    repo.git("rebase main change");
    assert_eq!(handed_on(&repo, ""), [1, 1]);
    repo.git("switch --force-create change main");
    work(&repo, "unrelated");
    assert_eq!(handed_on(&repo, ""), [0, 0]);
    repo.git("switch main");
    repo.git("merge --no-edit accepted");
    repo.git("switch --create next");
    work(&repo, "next");
    assert_eq!(handed_on(&repo, ""), [0, 0]);
}

#[test]
fn uncommitted_work_on_the_default_branchs_commit_hands_nothing_to_other_work() {
    let repo = Repo::with_regression();
    repo.git("switch --detach main");
    repo.git("checkout change -- src");
    accept(&repo, "");
    repo.commit("Keep it");
    work(&repo, "later");
    assert_eq!(handed_on(&repo, ""), [1, 1]);
    repo.git("switch --detach main");
    work(&repo, "unrelated");
    assert_eq!(handed_on(&repo, ""), [0, 0]);
}
