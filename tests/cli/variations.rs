//! Variations of a project's own tests, with no model.

use itertools::Itertools;
use serde_json::Value;

use crate::support::Fixture;

/// Gives the finding of each cause as its title, its place, its input and its test. All must be verified regressions.
fn findings_with(fixture: &str, options: &str) -> String {
    let outcome = Fixture::load(fixture).repo().breaker(&format!("--format json --probe-time 1 {options}"));
    let report = outcome.exits(3).json();
    let all = report["findings"].as_array().unwrap();
    assert!(all.iter().all(|finding| finding["reason"] == "regression"), "{report:#}");
    let words = |finding: &Value| {
        let [title, file, input] = ["title", "file", "input"].map(|key| finding[key].as_str().unwrap());
        format!("{title}\n{file}:{}\n{input}\n\n{}", finding["line"], finding["test"]["code"].as_str().unwrap())
    };
    all.iter().filter(|finding| finding["same_as"].is_null()).map(words).join("\n\n")
}

/// Without the check of growth, which is slow.
fn findings(fixture: &str) -> String {
    findings_with(fixture, "--persona security,spec")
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

#[test]
#[ignore = "needs Python and its package index"]
fn a_service_shows_a_lost_log_in_on_a_route_with_no_test_and_a_query_for_each_row() {
    insta::assert_snapshot!("service", findings_with("variations-service", ""));
}

#[test]
fn a_change_that_mends_a_failing_test_is_not_accused_of_that() {
    let repo = Fixture::load("variations-rust").repo();
    let (broken, mended) = (repo.read("src/main.rs"), repo.git("show main:src/main.rs"));
    let test = "#[test]\nfn full() {\n    assert_eq!(rows(&[1, 2], 2).len(), 1);\n}\n";
    let with_test = |code: &str| format!("{}{test}", code.split("#[cfg(test)]").next().unwrap());
    repo.write("src/main.rs", with_test(&broken));
    repo.commit("Add a failing test");
    repo.write("src/main.rs", with_test(&mended));
    let report = repo.breaker("--uncommitted --probe-time 1 --format json").exits(0).json();
    assert_eq!((&report["findings"], &report["own_tests"]["passed"]), (&serde_json::json!([]), &Value::from(1)));
}
