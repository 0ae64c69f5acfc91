//! Engines as people have them: behind a context, Podman, and one that cannot see our files. And images.

use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::LazyLock;

use crate::fixtures::review;
use crate::support::{Fixture, Repo, Server, succeeds};

const REVIEW: &str = "--no-probes --candidates ../candidates.json";

/// An image with this machine's Node, under the name of the official image for a version that does not exist.
pub(crate) static NODE_IMAGE: LazyLock<&str> = LazyLock::new(|| {
    let script = r#"set -e; cd "$0"; mkdir -p bin tmp sbin etc
        cp "$(node --print process.execPath)" bin/node
        for name in sh cat chmod find grep rm tar touch xargs; do cp -L "/usr/bin/$name" bin; done
        ldd bin/* | grep -o '/[^ :]*\.so[^ ]*' | sort -u | xargs cp -L --parents -t .
        tar -c . | docker import - node:999"#;
    succeeds(Command::new("sh").args(["-c", script]).arg(tempfile::tempdir().unwrap().path()));
    "node:999"
});

pub(crate) fn docker(arguments: &str) -> Command {
    let mut command = Command::new("docker");
    command.args(arguments.split(' '));
    command
}

pub(crate) fn hide_our_files(repo: &Repo, command: &mut Command) {
    let mut hidden = repo.program("unshare");
    hidden.args(["--mount", "sh", "-c", r#"mount -t tmpfs none "$TMPDIR" && XDG_CACHE_HOME=$TMPDIR exec "$@""#, "sh"]);
    hidden.arg(command.get_program()).args(command.get_args());
    *command = hidden;
}

fn pinned_to_the_image(fixture: &Fixture) -> Repo {
    fixture.repo_with(|repo| repo.write(".nvmrc", NODE_IMAGE.replace("node:", "v")))
}

#[test]
#[ignore = "needs Docker"]
fn the_current_context_is_used() {
    let repo = Repo::with_regression();
    let host = succeeds(&mut docker("context inspect --format {{.Endpoints.docker.Host}}"));
    for arguments in [&format!("context create far --docker host={host}"), "context use far"] {
        succeeds(docker(arguments).env_remove("DOCKER_HOST").env("DOCKER_CONFIG", repo.beside("docker")));
    }
    let mut command = repo.command(&format!("{REVIEW} --sandbox docker"));
    repo.run(command.env_remove("DOCKER_HOST").env("DOCKER_CONFIG", repo.beside("docker"))).exits(3);
    repo.run(command.env("DOCKER_CONTEXT", "gone")).exits(4).says("no Docker context called");
}

#[test]
#[ignore = "needs Docker and Node"]
fn a_pinned_version_that_the_host_lacks_comes_from_the_official_image() {
    let fixture = Fixture::load("node-test").with_one_candidate();
    review(&fixture, &pinned_to_the_image(&fixture), "docker", |_| {}).says("ran in the image node:999");
}

#[test]
#[ignore = "needs Docker, Node and root"]
fn an_engine_that_cannot_see_our_files_gives_the_same_results() {
    let fixture = Fixture::load("node-test");
    let repo = pinned_to_the_image(&fixture);
    let outcome = review(&fixture, &repo, "docker", |command| hide_our_files(&repo, command));
    outcome.says("docker, with each project's image").says("Entered 2 of 2");
}

#[test]
#[ignore = "needs Docker, Node and docker-registry"]
fn an_image_is_pulled_under_a_progress_bar() {
    let repo = Fixture::load("node-test").with_one_candidate().repo();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let storage = repo.beside("registry");
    repo.write(
        "../registry.yml",
        format!(
            "{{version: '0.1', storage: {{filesystem: {{rootdirectory: {storage}}}}}, http: {{addr: '{address}'}}}}"
        ),
    );
    let _registry = Server::start(repo.program("docker-registry").args(["serve", "../registry.yml"]), || {
        TcpStream::connect(address).is_ok()
    });
    // A layer that the engine has already is not downloaded.
    let image = format!("{address}/shop");
    repo.write("../fresh", address.to_string());
    let script = r#"set -e; mkdir ../root; made=$(docker create "$0" sh); docker export "$made" | tar -xC ../root; docker rm "$made"
        cp ../fresh ../root; tar -cC ../root . | docker import - "$1"; docker push "$1"; docker rmi "$1""#;
    succeeds(repo.program("sh").args(["-c", script, *NODE_IMAGE, &image]));

    let mut command = repo.command(&format!("{REVIEW} --sandbox docker --image {image}"));
    command.env("TERM", "xterm");
    let mut session = rexpect::session::spawn_command(command, Some(300_000)).unwrap();
    session.exp_regex(r"pulling \S+/shop \[#").unwrap();
    session.exp_string("UNJUDGED").unwrap();
    repo.breaker(&format!("{REVIEW} --sandbox docker --image {address}/missing"))
        .exits(4)
        .says("cannot pull the image");
    succeeds(&mut docker(&format!("rmi {image}")));
}

#[test]
#[ignore = "needs Podman and root"]
fn podman_gives_the_same_results() {
    let fixture = Fixture::load("dying");
    let repo = fixture.repo();
    let (socket, state) = (repo.beside("podman.sock"), repo.beside("podman"));
    let settings = "[containers]\ndefault_ulimits = ['nofile=1024:1024', 'nproc=4096:4096']\n\
                    [engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'none'";
    repo.write("../containers.conf", settings);
    let mut podman = Command::new("podman");
    podman.env("CONTAINERS_CONF", repo.beside("containers.conf"));
    podman.args(["--storage-driver=vfs", &format!("--root={state}/root"), &format!("--runroot={state}/run")]);
    let _podman = Server::start(podman.args(["system", "service", "--time=0", &format!("unix://{socket}")]), || {
        std::path::Path::new(&socket).exists()
    });
    review(&fixture, &repo, "docker", |command| {
        command.env("DOCKER_HOST", format!("unix://{socket}"));
    });
}
