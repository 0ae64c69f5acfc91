//! Variations of a project's own tests, with no model.

use itertools::Itertools;
use serde_json::Value;

use crate::support::Fixture;

/// Gives the finding of each cause as its title, its place, its input and its test. All must be verified regressions.
fn findings(fixture: &str) -> String {
    let outcome = Fixture::load(fixture).repo().breaker("--format json --probe-time 1 --persona security,spec");
    let report = outcome.exits(3).json();
    let all = report["findings"].as_array().unwrap();
    assert!(all.iter().all(|finding| finding["reason"] == "regression"), "{report:#}");
    let words = |finding: &Value| {
        let [title, file, input] = ["title", "file", "input"].map(|key| finding[key].as_str().unwrap());
        format!("{title}\n{file}:{}\n{input}\n\n{}", finding["line"], finding["test"]["code"].as_str().unwrap())
    };
    all.iter().filter(|finding| finding["same_as"].is_null()).map(words).join("\n\n")
}

#[test]
#[ignore = "needs Python and its package index"]
fn python() {
    insta::assert_snapshot!(findings("variations-python"));
}

#[test]
#[ignore = "needs Node"]
fn javascript() {
    insta::assert_snapshot!(findings("variations-javascript"));
}

#[test]
fn rust() {
    insta::assert_snapshot!(findings("variations-rust"));
}

#[test]
#[ignore = "needs Go"]
fn go() {
    insta::assert_snapshot!(findings("variations-go"));
}
