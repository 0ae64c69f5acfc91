//! The package managers of JavaScript, each the real one from npm.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Outcome, Repo, succeeds};

const REVIEW: &str = "--uncommitted --no-probes";
/// A git repository that is not there, as a linter's is once its owner has deleted it.
const GONE: &str = "git+file:///breaker/no-such-repository#main";

/// Its one test passes only if `ms` is installed and `setup` holds, and its change is harmless.
fn shop(more: &Value, setup: &str) -> Repo {
    let (repo, mut manifest) = (Repo::empty(), json!({"name": "shop", "dependencies": {"ms": "2"}}));
    manifest.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    repo.write("package.json", manifest.to_string());
    repo.write("shop.js", "exports.fee = function (n) {\n  return n * require('ms')('2ms');\n};\n");
    let test = "require('node:test').test('fee', () => require('node:assert').equal(require('../shop').fee(2), 4));";
    repo.write("test/shop.test.js", format!("{setup}\n{test}"));
    repo
}

fn review(repo: &Repo, adjust: impl FnOnce(&mut Command)) -> Outcome {
    repo.write("shop.js", repo.read("shop.js").replace("n *", "1 * n *"));
    let mut command = repo.command(REVIEW);
    adjust(&mut command);
    repo.run(&mut command)
}

/// `devEngines` names the manager and a Node that nobody has, and the test needs what `postinstall` writes.
fn insisting_on(name: &str, version: &str) -> Repo {
    let engines =
        json!({"packageManager": {"name": name, "version": version}, "runtime": {"name": "node", "version": "99"}});
    let scripts = json!({"test": "node --test", "postinstall": "echo 1 > made.json"});
    let repo = shop(&json!({"devEngines": engines, "scripts": scripts}), "require('../made.json');");
    repo.commit("base");
    repo
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn pnpm_12_installs_and_runs_the_hooks() {
    review(&insisting_on("pnpm", "^12.0.0"), |_| {}).exits(0);
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn a_machine_without_bun_gets_it_from_npm() {
    let path = std::env::var_os("PATH").unwrap();
    let path =
        std::env::join_paths(std::env::split_paths(&path).filter(|folder| !folder.join("bun").exists())).unwrap();
    review(&insisting_on("bun", "1"), |command| _ = command.env("PATH", path)).exits(0);
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn a_tool_that_cannot_be_had_costs_nothing_unless_head_alone_lacks_it() {
    // It is the linter's own dependency that is gone, and its peer is in conflict too.
    let repo = shop(&json!({"devDependencies": {"linter": "file:linter.tgz", "isarray": "2"}}), "require('isarray');");
    let linter =
        json!({"name": "linter", "version": "1.0.0", "dependencies": {"rules": GONE}, "peerDependencies": {"ms": "1"}});
    repo.write("../package/package.json", linter.to_string());
    succeeds(repo.program("tar").args(["czf", "linter.tgz", "-C", "..", "package"]));
    repo.commit("base");
    review(&repo, |_| {}).exits(0);

    repo.write(
        "package.json",
        repo.read("package.json").replace(r#""isarray":"2""#, &format!(r#""isarray":"{GONE}""#)),
    );
    review(&repo, |_| {})
        .exits(4)
        .says("`install isarray` fails on head but not on base: isarray could not be fetched");
}
