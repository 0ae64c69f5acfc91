//! Engines that an ordinary user runs. Under cgroup v1 they can set no limits, and the built-in sandbox takes over.

use std::process::Command;

use crate::support::{Outcome, Repo, Server, succeeds};

const USER: &str = "breaker-rootless";
const PODMAN: &str = "podman --storage-driver=vfs --runtime=runc --cgroup-manager=cgroupfs --events-backend=none";

fn as_the_user(repo: &Repo, line: &str) -> Command {
    let mut command = repo.program("setpriv");
    command.args(["--reuid", USER, "--regid", USER, "--clear-groups", "sh", "-c", &format!("exec {line}")]);
    command.envs(["HOME", "XDG_RUNTIME_DIR", "XDG_CACHE_HOME"].map(|name| (name, repo.beside(""))));
    command.env("USER", USER).env("DOCKER_HOST", format!("unix://{}", repo.beside("engine.sock")));
    command
}

fn gives_way(start: &str, tidy_up: &str) {
    let repo = Repo::empty();
    repo.commit("Start");
    std::fs::copy(env!("CARGO_BIN_EXE_breaker"), repo.beside("breaker")).unwrap();
    succeeds(Command::new("chown").args(["-R", &format!("{USER}:"), &repo.beside("")]));
    let socket = repo.beside("engine.sock");
    let engine = Server::start(&mut as_the_user(&repo, start), || std::path::Path::new(&socket).exists());
    let [named, any] = ["docker", "auto"].map(|choice| {
        let output = as_the_user(&repo, &format!("../breaker doctor --sandbox {choice}")).output().unwrap();
        Outcome::new(&output, &repo.path())
    });
    engine.stop();
    succeeds(&mut as_the_user(&repo, tidy_up));
    named.says("it cannot limit a container's memory");
    assert!(!any.says("local").stdout.contains("cannot limit"));
}

#[test]
#[ignore = "needs Podman, root, cgroup v1 and a user called breaker-rootless"]
fn podman_without_limits_is_not_used() {
    // `migrate` ends the process that keeps its user namespace.
    gives_way(&format!("{PODMAN} system service --time=0 $DOCKER_HOST"), &format!("{PODMAN} system migrate"));
}

#[test]
#[ignore = "needs Docker, RootlessKit, root, cgroup v1 and a user called breaker-rootless"]
fn docker_without_limits_is_not_used() {
    // Its `/run` is a copy, with links to the folders of any other engine.
    let engine = "rm -f /run/docker /run/containerd; exec dockerd --rootless --storage-driver=vfs --bridge=none \
                  --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false -H $DOCKER_HOST";
    gives_way(&format!("rootlesskit --copy-up=/etc --copy-up=/run sh -c '{engine}'"), "true");
}
