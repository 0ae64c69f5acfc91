//! Repositories inside the working tree, copies of it, and the config that the user sees in it.

use crate::support::{Fixture, Repo, succeeds};

#[test]
fn uncommitted_work_in_a_submodule_is_a_gap() {
    let (repo, inner) = (Repo::with_regression(), Repo::with_regression());
    repo.git(&format!("-c protocol.file.allow=always submodule add {} core", inner.path().display()));
    repo.commit("Add the core");
    repo.breaker("--uncommitted").exits(0).says("the diff is empty");

    repo.write("core/src/lib.rs", "pub fn one() {}\n");
    for target in ["", "core/src"] {
        repo.breaker(&format!("{target} --uncommitted")).exits(4).says("the submodule core has uncommitted work");
    }
    repo.breaker("review --uncommitted --reviewer cmd:false").exits(4).says("the submodule core has uncommitted work");
    repo.breaker("src --uncommitted").exits(0);

    let report = repo.breaker("--uncommitted --format json").json();
    repo.breaker(&format!("--uncommitted --accept {}=known", report["gap_details"][0]["id"])).exits(0);
    repo.write("core/src/new.rs", "pub fn two() {}\n");
    repo.breaker("--uncommitted").exits(4);
}

#[test]
fn an_untracked_repository_is_left_out_with_a_note() {
    let repo = Repo::with_regression();
    repo.git("init scratch");
    repo.write("scratch/try.rs", "fn main() {}\n");
    let note = "untracked folders that are git repositories: scratch";
    repo.breaker("--uncommitted").exits(0).says(note);
    repo.breaker("--write-only --candidates ../candidates.json").exits(0).says(note);
}

#[test]
fn last_is_the_run_of_this_copy_and_this_working_tree() {
    let repo = Repo::with_regression();
    let last_in = |place: &str| repo.run(repo.command("show last --format json").current_dir(repo.beside(place)));
    for (copy, out) in [("one", ""), ("two", "--out record")] {
        repo.writing(&format!("--uncommitted {out}")).exits(0);
        succeeds(repo.program("cp").args(["-a", ".", &repo.beside(copy)]));
        assert!(last_in(copy).exits(0).json()["run"].as_str().unwrap().starts_with(&repo.beside(copy)));
    }
    repo.git("worktree add ../linked main");
    last_in("linked").exits(2).says("there is no last run");
    repo.run(repo.command("").current_dir(repo.beside("linked"))).exits(0);
    assert_eq!(last_in("linked").json()["target"], "main, against main");
    assert_eq!(last_in("repo").json()["target"], "uncommitted work");
}

#[test]
fn the_summary_says_which_config_is_in_force() {
    let repo = Repo::with_regression();
    repo.write("breaker.toml", "ignore = ['src']");
    repo.breaker("change --write-only").says("config  none: the breaker.toml in your working tree is not read");
    repo.breaker("--write-only").says("config  breaker.toml in your working tree");

    let repo = Fixture::load("regression").repo_with(|repo| repo.write("breaker.toml", "ignore = ['src']"));
    repo.write("breaker.toml", "");
    repo.breaker("change").exits(0).says("in the reviewed commit; the one in your working tree differs");
    repo.run(repo.command("change").env("CI", "true")).says("config  breaker.toml on the base branch");
}
