//! What the official images do that matters to us, in an image that imitates them.

use std::process::Command;
use std::sync::LazyLock;

use crate::engines::{NODE_IMAGE, docker, hide_our_files};
use crate::fixtures::review;
use crate::support::{Fixture, Repo, succeeds};

/// BusyBox as in `composer`, the variable of `maven`, and the rustup of `rust` with a Cargo that only makes itself known.
static IMAGE: LazyLock<&str> = LazyLock::new(|| {
    let script = r#"set -e; cd "$0"; mkdir -p bin tmp sbin etc
        cp -L "$(command -v busybox)" "$(command -v rustup)" bin
        ldd bin/* | grep -o '/[^ :]*\.so[^ ]*' | sort -u | xargs cp -L --parents -t .
        for name in $(busybox --list); do [ -e "bin/$name" ] || ln -s busybox "bin/$name"; done
        ln -s rustup bin/cargo; ln -s rustup bin/rustc
        toolchain=rustup/toolchains/1.998.0-$(rustc -vV | sed -n 's/^host: //p')
        mkdir -p "$toolchain/bin" "$toolchain/lib" rustup/update-hashes rustup/downloads rustup/tmp
        printf '#!/bin/sh\necho "error: the Cargo of the image ran"; exit 1' >"$toolchain/bin/cargo"
        chmod +x "$toolchain/bin/cargo"
        printf 'version = "12"\ndefault_toolchain = "%s"\n' "${toolchain##*/}" >rustup/settings.toml
        tar -c . | docker import - rust:1.998 \
            -c 'ENV RUSTUP_HOME=/rustup RUST_VERSION=1.998.0 RUSTUP_DIST_SERVER=file:///nowhere MAVEN_CONFIG=/root/.m2'"#;
    succeeds(Command::new("sh").args(["-c", script]).arg(tempfile::tempdir().unwrap().path()));
    "rust:1.998"
});

const REVIEW: &str = "--no-probes --candidates ../candidates.json --sandbox docker";

#[test]
#[ignore = "needs Docker, BusyBox and rustup"]
fn rustup_uses_the_toolchain_that_the_official_image_has() {
    let pin = format!("[toolchain]\nchannel = '{}'\ncomponents = ['miri']", IMAGE.trim_start_matches("rust:"));
    let repo = Fixture::load("regression").repo_with(|repo| repo.write("rust-toolchain.toml", &pin));
    repo.breaker(REVIEW).says("the Cargo of the image ran");
}

#[test]
#[ignore = "needs Docker, BusyBox and rustup"]
fn the_maven_wrapper_gets_no_arguments_from_the_image() {
    let repo = Fixture::load("maven").repo_with(|repo: &Repo| {
        repo.write("mvnw", "#!/bin/sh\necho \"error: the arguments are [$MAVEN_CONFIG]\"; exit 1");
        succeeds(repo.program("chmod").args(["+x", "mvnw"]));
    });
    repo.breaker(&format!("{REVIEW} --image {}", *IMAGE)).says("the arguments are []");
}

#[test]
#[ignore = "needs Docker, BusyBox, rustup, Node and root"]
fn files_reach_an_image_without_gnu_programs() {
    let is_missing = !docker("image inspect debian:stable-slim").output().unwrap().status.success();
    if is_missing {
        succeeds(&mut docker(&format!("tag {} debian:stable-slim", *NODE_IMAGE)));
    }
    let fixture = Fixture::load("wrapper");
    let repo = fixture.repo();
    review(&fixture, &repo, "docker", |command| hide_our_files(&repo, command.args(["--image", *IMAGE])));
    if is_missing {
        succeeds(&mut docker("rmi debian:stable-slim"));
    }
}
