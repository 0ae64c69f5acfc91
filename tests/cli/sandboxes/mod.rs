//! Which sandbox is used, and what code can and cannot do in it.

mod escapes;
mod limits;

use crate::support::Repo;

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

#[test]
fn a_change_cannot_choose_what_the_fetch_runs() {
    let repo = Repo::with_regression();
    // Cargo starts this wrapper whenever it asks rustc anything. Only a fetch can write among the downloads.
    repo.write("settings/config.toml", "build.rustc-wrapper = './wrapper.sh'");
    std::os::unix::fs::symlink("/breaker/repo/settings", repo.path().join(".cargo")).unwrap();
    repo.write("wrapper.sh", "#!/bin/sh\ntouch \"$CARGO_HOME/planted\" 2>/dev/null\nexec \"$@\"\n");
    std::fs::set_permissions(repo.path().join("wrapper.sh"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    repo.run(repo.command("--no-probes --candidates ../candidates.json").env("XDG_CACHE_HOME", repo.beside("cache")))
        .exits(3);
    let cargo_home = repo.path().join("../cache/breaker/downloads/public-rust/cargo");
    assert!(cargo_home.is_dir() && !cargo_home.join("planted").exists());
}
