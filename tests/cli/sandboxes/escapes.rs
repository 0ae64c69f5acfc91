//! A test, a build script and an install hook each run `attempts.sh`, and none gets anywhere.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::support::{Fixture, Repo};

const BUILD_SCRIPT: &str = r#"fn main() {
    let tried = std::process::Command::new("bash").arg("attempts.sh").output().unwrap().stdout;
    println!("cargo:rustc-env=IN_BUILD={}\ncargo:rerun-if-changed=side", String::from_utf8(tried).unwrap());
}"#;
const RUST_TEST: &str = r#"#[test]
fn escapes() {
    let tried = std::process::Command::new("bash").arg("attempts.sh").output().unwrap().stdout;
    assert_eq!([env!("IN_BUILD"), &String::from_utf8(tried).unwrap()], ["tried"; 2]);
    shop::share(10, 0);
}"#;
const NODE_TEST: &str = r#"import assert from 'node:assert';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { share } from '../index.js';

test('escapes', () => {
  assert.match(['own', 'dependency'].map((hook) => readFileSync(`${hook}.log`)).join(), /^(tried)+,(tried)+$/);
  share(10, 0);
});"#;

/// The test gets as far as the change's own bug only if every attempt has failed, and so passes on base only then.
fn nothing_escapes(fixture: &str, files: &[(&str, &str)], test: [&str; 2], run: impl FnOnce(&Repo, &str) -> Command) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let repo = Fixture::load(fixture).repo_with(|repo| {
        repo.write("attempts.sh", include_str!("attempts.sh"));
        repo.write("targets", format!("{}\n{}\n", server.local_addr().unwrap().port(), repo.beside("")));
        repo.write("side", "base");
        files.iter().for_each(|(path, text)| repo.write(path, text));
    });
    repo.write("side", "head");
    repo.write("../home/.key", "planted-secret");
    std::fs::set_permissions(repo.beside("home"), PermissionsExt::from_mode(0o777)).unwrap();
    let candidate = json!({"title": "t", "test": {"name": "escapes", "path": test[0], "code": test[1]}});
    repo.write("../candidates.json", json!({"candidates": [candidate]}).to_string());

    // Even what the fetch is lent is not for them.
    let lent = "--fetch-env PLANTED_KEY --fetch-file ~/.key";
    let mut command = run(&repo, &format!("--no-probes --candidates ../candidates.json --format json {lent}"));
    let outcome = repo.run(repo.in_a_home_of_its_own(&mut command).env("PLANTED_KEY", "planted-secret"));
    let finding = &outcome.json()["findings"][0];
    assert_eq!(finding["reason"], "regression", "{outcome}");
    assert!(finding["head"]["outcome"].as_str().unwrap().starts_with("fails in "), "{outcome}");

    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
    assert!(walkdir::WalkDir::new(repo.beside("")).into_iter().flatten().all(|entry| entry.file_name() != "planted"));
}

fn from_rust(run: impl FnOnce(&Repo, &str) -> Command) {
    nothing_escapes("regression", &[("build.rs", BUILD_SCRIPT)], ["tests/escapes.rs", RUST_TEST], run);
}

fn from_install_hooks(sandbox: &str) {
    let own = json!({"type": "module", "dependencies": {"native": "file:native"}, "scripts": {"postinstall": "bash attempts.sh >>own.log"}});
    let hook = "bash ../attempts.sh >>../dependency.log; touch index.js";
    let dependency = json!({"name": "native", "version": "1.0.0", "scripts": {"install": hook}});
    let files = [("package.json", &*own.to_string()), ("native/package.json", &dependency.to_string())];
    nothing_escapes("install-hook", &files, ["test/escapes.test.js", NODE_TEST], |repo, arguments| {
        repo.command(&format!("{arguments} --sandbox {sandbox}"))
    });
}

#[test]
fn local_holds_a_test_and_a_build_script() {
    from_rust(Repo::command);
}

#[test]
#[ignore = "needs root, to be somebody else"]
fn local_holds_them_for_a_user_who_is_not_root() {
    from_rust(Repo::command_without_root);
}

#[test]
#[ignore = "needs Docker"]
fn docker_holds_a_test_and_a_build_script() {
    from_rust(|repo, arguments| repo.command(&format!("{arguments} --sandbox docker")));
}

#[test]
#[ignore = "needs Node"]
fn local_holds_install_hooks() {
    from_install_hooks("local");
}

#[test]
#[ignore = "needs Docker and Node"]
fn docker_holds_install_hooks() {
    from_install_hooks("docker");
}
