//! Which version of a toolchain each side gets, and what it is told.

use serde_json::json;

use crate::support::{Fixture, Outcome, Repo, succeeds};

/// Reviews a change of `engines.node`, with a test that fails on Node 998, which a version manager has.
fn with_engines(on_base: &str, on_head: &str) -> Outcome {
    let repo = Repo::empty();
    let lay_out = |range: &str, body: &str| {
        repo.write("package.json", json!({"type": "module", "engines": {"node": range}}).to_string());
        repo.write("index.js", format!("export function one() {{\n  return {body};\n}}\n"));
    };
    lay_out(on_base, "1");
    repo.commit("Start");
    lay_out(on_head, "2 - 1");
    let code = "import { test } from 'node:test';\nimport { one } from './index.js';\n\
                test('t', () => { if (one() && process.env.IS_998) throw new Error('newer'); });";
    let test = json!({"name": "t", "path": "t.test.js", "code": code});
    repo.write("../candidates.json", json!({"candidates": [{"title": "t", "test": test}]}).to_string());

    let folder = "../home/.nvm/versions/node/v998.0.0";
    repo.write(
        &format!("{folder}/libexec/node-998"),
        "#!/bin/sh\n[ \"$1\" != --version ] || exec echo v998.0.0\nIS_998=1 exec \"${0%/*}/real\" \"$@\"\n",
    );
    let install = r#"set -e; cd "$0"; cp "$(node --print process.execPath)" libexec/real; chmod +x libexec/*
        mkdir bin; ln -s ../libexec/node-998 bin/node"#;
    succeeds(repo.program("sh").args(["-c", install, folder]));
    repo.run(repo.in_a_home_of_its_own(&mut repo.command("--no-probes --candidates ../candidates.json")))
}

#[test]
#[ignore = "needs Node"]
fn a_raised_lower_bound_gives_base_the_newer_version_too() {
    with_engines(">=18", ">=998").says("ran with v998.0.0").says("pre-existing").exits(4);
}

#[test]
#[ignore = "needs Node"]
fn a_version_that_cannot_be_had_is_named() {
    with_engines(">=999", ">=999").says("asks for node `>=999`").exits(0);
}

#[test]
fn colour_is_not_turned_off() {
    let repo = Fixture::load("wrapper").repo_with(|repo| {
        repo.write("breaker.toml", "[[project]]\nsetup = ['echo \"NO_COLOR is ${NO_COLOR-unset}\"; false']");
    });
    repo.run(repo.command("--no-probes --candidates ../candidates.json").args(Fixture::load("wrapper").words("args")))
        .says("NO_COLOR is unset");
}
