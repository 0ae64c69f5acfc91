//! What each form of target reviews, seen through the prompt that a model gets.

use crate::support::{Outcome, Repo};

/// A committed change to `src/lib.rs`, a later commit on `main`, an edited file and an untracked one.
fn busy_repo() -> Repo {
    let repo = Repo::with_regression();
    repo.git("switch main");
    repo.write("src/later.rs", "pub fn later() {}\n");
    repo.commit("Move on");
    repo.git("switch change");
    repo.write("Cargo.toml", repo.read("Cargo.toml") + "publish = false\n");
    repo.write("src/new file é.rs", "pub fn untracked() {}\n");
    repo
}

#[track_caller]
pub(crate) fn reviewed(repo: &Repo, run: impl FnOnce(&str) -> Outcome) -> (Vec<String>, Outcome) {
    repo.write("../author/persona:spec.prompt", "");
    let outcome = run(&format!("--write-only --no-cache --persona spec --breaker {}", repo.author())).exits(0);
    let prompt = repo.read("../author/persona:spec.prompt");
    let mut files: Vec<_> = prompt
        .lines()
        .filter_map(|line| Some(line.strip_prefix("diff --git a/")?.split_once(" b/")?.1.to_owned()))
        .collect();
    files.sort();
    (files, outcome)
}

#[track_caller]
fn check(repo: &Repo, target: &str, expected: &[&str]) -> Outcome {
    let (files, outcome) = reviewed(repo, |options| repo.breaker(&format!("{options} {target}")));
    assert_eq!(files, expected, "{target}");
    outcome
}

#[test]
fn no_target_is_the_branch_and_all_uncommitted_work() {
    let repo = busy_repo();
    check(&repo, "", &["Cargo.toml", "src/lib.rs", "src/new file é.rs"]);
    check(&repo, "--uncommitted", &["Cargo.toml", "src/new file é.rs"]);
    check(&repo, "--base HEAD", &["Cargo.toml", "src/new file é.rs"]);
}

#[test]
fn a_path_limits_it_and_is_taken_from_where_the_user_stands() {
    let repo = busy_repo();
    check(&repo, "src", &["src/lib.rs", "src/new file é.rs"]);
    let (files, _) = reviewed(&repo, |options| {
        repo.run(repo.command(&format!("{options} lib.rs")).current_dir(repo.path().join("src")))
    });
    assert_eq!(files, ["src/lib.rs"]);
}

#[test]
fn a_range_starts_at_the_merge_base() {
    let repo = busy_repo();
    for range in ["main..change", "main...change", "main.."] {
        check(&repo, range, &["src/lib.rs"]);
    }
}

#[test]
fn a_branch_leaves_uncommitted_work_out_and_says_so() {
    let repo = busy_repo();
    repo.git("update-ref refs/remotes/origin/theirs change");
    repo.git("branch resume change");
    for branch in ["change", "theirs", "origin/theirs", "-- resume"] {
        check(&repo, branch, &["src/lib.rs"]).says("uncommitted work is left out");
    }
}

#[test]
fn the_default_branch_is_origins_then_main_then_master() {
    let repo = Repo::with_regression();
    repo.git("branch --move main master");
    check(&repo, "", &["src/lib.rs"]).says("against master");
    repo.git("update-ref refs/remotes/origin/trunk master");
    repo.git("symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk");
    check(&repo, "", &["src/lib.rs"]).says("against origin/trunk");
}

#[test]
fn a_shallow_clone_is_refused_with_a_command_that_mends_it() {
    let repo = Repo::with_regression();
    let clone = repo.beside("clone");
    repo.git(&format!("clone --depth 1 file://{} {clone}", repo.path().display()));
    let in_clone = |options: &str| repo.run(repo.command(&format!("main..change {options}")).current_dir(&clone));
    let refusal = in_clone("").exits(2).says("shallow").stderr;
    repo.git(&format!("-C {clone} {}", refusal.split('`').nth(1).unwrap().strip_prefix("git ").unwrap()));
    assert_eq!(reviewed(&repo, in_clone).0, ["src/lib.rs"]);
}

#[test]
fn nothing_prose_and_uncritical_paths_are_skipped() {
    let repo = Repo::with_regression();
    repo.breaker("--uncommitted").exits(0).says("SKIPPED: the diff is empty");
    repo.write("README.md", "Hello");
    assert_eq!(repo.breaker("--uncommitted --format json").exits(0).json()["result"], "skipped");
    repo.write("breaker.toml", "\u{feff}critical = ['src/auth']\r\nignore = ['*.snap']\r\n");
    repo.write("src/auth/mod.rs", "");
    repo.commit("Add a gate");
    repo.write("a.snap", "");
    repo.breaker("--uncommitted").exits(0).says("every changed file is ignored");
    repo.write("src/other.rs", "");
    repo.breaker("--uncommitted").exits(0).says("no critical path was touched");
}

#[test]
fn in_ci_a_change_cannot_switch_off_its_own_review() {
    let repo = Repo::with_regression();
    repo.write("breaker.toml", "ignore = ['**']");
    let (files, _) = reviewed(&repo, |options| repo.run(repo.command(options).env("CI", "true")));
    assert_eq!(files, ["breaker.toml", "src/lib.rs"]);
}

#[test]
fn attributes_neither_start_a_filter_nor_hide_the_diff() {
    let repo = Repo::with_regression();
    repo.git(&format!("config filter.spy.clean 'touch {}; cat'", repo.beside("filtered")));
    repo.write(".gitattributes", "* filter=spy -diff\n");
    check(&repo, "", &[".gitattributes", "src/lib.rs"]);
    assert!(repo.read("../author/persona:spec.prompt").contains("+    total / people"));
    assert!(!repo.path().join("../filtered").exists());
}
