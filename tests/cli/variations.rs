//! Variations of a project's own tests, with no model.

use itertools::Itertools;
use serde_json::Value;

use crate::support::Fixture;

fn review(fixture: &str, options: &str) -> Value {
    Fixture::load(fixture).repo().breaker(&format!("--format json {options}")).exits(3).json()
}

/// Gives the finding of each cause as its title, its place, its input and its test. All must be verified regressions.
fn findings_in(report: &Value) -> String {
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
    findings_in(&review(fixture, "--probe-time 1 --persona security,spec"))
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
fn rust_and_the_one_command_that_accepts_its_differences() {
    let repo = Fixture::load("variations-rust").repo();
    let report = repo.breaker("--format json --probe-time 1 --persona security,spec --out ../run").exits(3).json();
    insta::assert_snapshot!("rust", findings_in(&report));
    let text = repo.breaker("resume ../run --format text").exits(3).to_string();
    let (_, rest) = text.split_once("If every difference is meant: `breaker ").unwrap();
    repo.breaker(rest.split('`').next().unwrap()).exits(0);
}

#[test]
#[ignore = "needs Go"]
fn go() {
    insta::assert_snapshot!(findings("variations-go"));
}

#[test]
#[ignore = "needs Python and its package index"]
fn a_service_shows_each_kind_of_harm_and_a_new_route_that_is_open_to_all() {
    let report = review("variations-service", "--probe-time 1");
    insta::assert_snapshot!("service", format!("{}\n{:#}", findings_in(&report), report["notes"]));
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

#[test]
#[ignore = "needs Python and its package index"]
fn an_error_that_a_test_expects_later_does_not_fail_its_copy_on_base() {
    let repo = Fixture::load("variations-python").repo();
    let code = "def _reader(is_strict):\n    return int\n";
    let test = "import pytest\nfrom _reading import _reader\n\ndef test_words():\n    read = _reader(False)\n    \
                with pytest.raises(ValueError):\n        read('x')\n";
    repo.write("_reading.py", code);
    repo.write("tests/test_reading.py", test);
    repo.commit("Add a reader");
    repo.write("_reading.py", code.replace("return", "if is_strict:\n        raise TypeError('no')\n    return"));
    let report = repo.breaker("--uncommitted --probe-time 1 --persona spec --format json").exits(3).json();
    assert!(findings_in(&report).contains("_reader(True)") && report["gaps"] == serde_json::json!([]), "{report:#}");
}
