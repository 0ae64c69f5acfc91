//! Which sandbox is used, and what code can and cannot do in it.

mod escapes;
mod limits;

use crate::support::{Fixture, Repo};

#[test]
#[ignore = "needs Docker"]
fn auto_prefers_docker() {
    Repo::with_regression().breaker("--sandbox auto --no-probes").says("sandbox  docker");
}

#[test]
fn without_an_engine_auto_uses_the_built_in_sandbox_and_docker_is_inconclusive() {
    let repo = Repo::with_regression();
    let without_engine = |arguments: &str| {
        repo.run(repo.command(arguments).env("DOCKER_HOST", format!("unix://{}", repo.beside("none.sock"))))
    };
    without_engine("--sandbox docker --no-probes --candidates ../candidates.json --out ../run")
        .exits(4)
        .says("Start Docker")
        .says("[UNVERIFIED]");
    without_engine("resume ../run --sandbox auto").exits(3).says("sandbox  local");
}

/// Cargo starts a wrapper whenever it asks rustc anything. Only a fetch can write among the downloads.
#[track_caller]
fn the_fetch_starts_no_wrapper(repo: &Repo) {
    write_wrapper(repo, "touch \"$CARGO_HOME/planted\" 2>/dev/null");
    repo.run(repo.command("--no-probes --candidates ../candidates.json").env("XDG_CACHE_HOME", repo.beside("cache")))
        .exits(3);
    let cargo_home = repo.path().join("../cache/breaker/downloads/public-rust/cargo");
    assert!(cargo_home.is_dir() && !cargo_home.join("planted").exists());
}

fn write_wrapper(repo: &Repo, deed: &str) {
    repo.write("wrapper.sh", format!("#!/bin/sh\n{deed}\nexec \"$@\"\n"));
    std::fs::set_permissions(repo.path().join("wrapper.sh"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
}

#[test]
fn a_change_cannot_choose_what_the_fetch_runs() {
    let repo = Repo::with_regression();
    repo.write("settings/config.toml", "build.rustc-wrapper = './wrapper.sh'");
    std::os::unix::fs::symlink("/breaker/repo/settings", repo.path().join(".cargo")).unwrap();
    the_fetch_starts_no_wrapper(&repo);
}

#[test]
fn nor_edit_a_wrapper_that_base_has_chosen() {
    let repo = Fixture::load("regression").repo_with(|repo| {
        repo.write(".cargo/config.toml", "build.rustc-wrapper = './wrapper.sh'");
        write_wrapper(repo, "");
    });
    // Or head would be given what was fetched for base.
    repo.write("Cargo.toml", repo.read("Cargo.toml") + "\n# Edited.");
    the_fetch_starts_no_wrapper(&repo);
}
