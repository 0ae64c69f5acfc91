//! Plain `breaker`, with no model and no candidates.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Fixture, Repo};

fn findings(report: &Value) -> impl Iterator<Item = &Value> {
    report["findings"].as_array().unwrap().iter()
}

/// Three rounds: enough to learn how to make an object, and then to use it.
const SHORT: &str = "--probe-time 5";
/// The check of growth is slow, and is left out where a fixture has nothing for the performance persona.
const SHORT_WITHOUT_GROWTH: &str = "--probe-time 5 --persona security,spec";

/// The findings must be the fixture's `probes-find` and no others, and all verified. A fault may have two examples.
fn check(name: &str, options: &str) -> Value {
    let fixture = Fixture::load(name);
    let outcome = fixture.repo().breaker(&format!("--format json {options}"));
    let report = outcome.json();
    let found = findings(&report).map(|finding| [&finding["title"], &finding["status"]].map(Value::as_str));
    let expected = fixture.words("probes-find").map(|title| [Some(title), Some("verified")]);
    assert_eq!(BTreeSet::from_iter(found), BTreeSet::from_iter(expected), "{outcome}");
    assert_eq!(report["result"], fixture.data["result"], "{outcome}");
    report
}

/// Besides, some test must hold `shown`, and a function counts as probed only if it is among the fixture's `compared`.
fn check_values(name: &str, options: &str, shown: &str) {
    let (fixture, report) = (Fixture::load(name), check(name, options));
    assert!(findings(&report).any(|finding| finding["test"]["code"].as_str().unwrap().contains(shown)), "{report:#}");
    let inputs = |name: &str| {
        let function = report["exercised"].as_array().unwrap().iter().find(|function| function["symbol"] == name);
        function.unwrap()["inputs"].as_u64().unwrap()
    };
    for (key, is_compared) in [("compared", true), ("not-compared", false)] {
        fixture.words(key).for_each(|name| assert_eq!(inputs(name) > 0, is_compared, "{name}"));
    }
}

#[test]
fn rust_values_are_compared_or_not_counted() {
    check_values("probes-values-rust", SHORT_WITHOUT_GROWTH, "\"10.0.0.1\"");
}

#[test]
#[ignore = "needs Node"]
fn javascript_values_are_compared_or_not_counted() {
    check_values("probes-values-javascript", SHORT, ".home.href, \"https://shop.invalid/items/");
}

#[test]
#[ignore = "needs Python and its package index"]
fn python_values_are_compared_or_not_counted() {
    check_values("probes-values-python", SHORT_WITHOUT_GROWTH, "['total']) == \"Decimal(");
}

#[test]
fn rust() {
    check("probes-rust", SHORT);
}

#[test]
fn a_result_that_tells_the_two_copies_apart_is_not_blamed_on_the_change() {
    let repo = Repo::empty();
    let code = |body: &str| {
        let id = "let id = std::os::unix::fs::MetadataExt::ino(&std::fs::metadata(\".\").unwrap());";
        format!("pub fn stamp(offset: u8) -> u64 {{\n    {id}\n    {body}\n}}\n")
    };
    repo.write("Cargo.toml", "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n");
    repo.write("tests/a.rs", "#[test]\nfn stamps() {\n    assert!(shop::stamp(1) > 0);\n}\n");
    repo.write("src/lib.rs", code("id + u64::from(offset)"));
    repo.commit("base");
    repo.write("src/lib.rs", code("u64::from(offset) + id"));
    repo.write("Cargo.toml", "[package]\nname = 'shop'\nversion = '1.0.1'\nedition = '2021'\n");
    let report = repo.breaker("--uncommitted --probe-time 1 --persona spec --format json").exits(0).json();
    assert_eq!(report["findings"], serde_json::json!([]));
}

#[test]
fn harmless_changes_pass_and_say_that_no_model_wrote_tests() {
    let report = check("probes-quiet", SHORT);
    assert!(report["summary"].as_str().unwrap().contains("no model wrote tests"));
    let functions = report["exercised"].as_array().unwrap();
    assert!(
        functions.len() == 5 && functions.iter().all(|function| function["inputs"].as_u64() > Some(0)),
        "{functions:#?}"
    );
}

#[test]
#[ignore = "needs Node"]
fn javascript() {
    // Further rounds show these faults in further ways, and a busy machine may cut any round but the first.
    check("probes-javascript", "--probe-time 1 --persona security,spec");
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn typescript() {
    check("probes-typescript", SHORT_WITHOUT_GROWTH);
}

#[test]
#[ignore = "needs Python and its package index"]
fn python() {
    check("probes-python", SHORT_WITHOUT_GROWTH);
}

#[test]
fn the_same_commits_give_the_same_findings_and_they_go_to_the_judge() {
    let repo = Repo::with_regression();
    let first = repo.breaker("--probe-time 1 --format json").exits(3).json();
    let again =
        repo.breaker(&format!("--probe-time 1 --format json --judge {}", repo.judge("defect", "high"))).exits(1).json();
    let tests = |report| findings(report).map(|finding| (&finding["id"], &finding["test"])).collect::<Vec<_>>();
    assert_eq!((tests(&first), &first["probes"]), (tests(&again), &again["probes"]));
}

#[test]
fn code_that_the_probes_cannot_reach_is_inconclusive_and_says_why() {
    Fixture::load("cargo-attach").repo().breaker("").exits(4).says("the package has no library");
}

#[test]
#[ignore = "needs Node"]
fn a_call_that_lists_the_projects_own_files_accuses_nobody() {
    let repo = crate::support::Repo::empty();
    let code = "import fs from 'node:fs';\nexport function count() {\n  return fs.readdirSync('.').length;\n}\n";
    repo.write("package.json", r#"{"name": "shop", "type": "module", "main": "index.js"}"#);
    repo.write("index.js", code);
    repo.commit("base");
    repo.write("index.js", code.replace("length", "length + 0"));
    repo.write("NOTICE", "");
    let report = repo.breaker("--uncommitted --probe-time 1 --format json").exits(4).json();
    assert_eq!(report["findings"], serde_json::json!([]));
}
