//! Candidates that are run together get the results that they would get alone.

use serde_json::{Value, json};

use crate::support::Fixture;

/// Each test is its name, its path, its code and the reason that it must be given. Those that pass enter the change.
fn check(fixture: &str, in_command: &str, tests: &[(String, String, String, &str)]) {
    let repo = Fixture::load(fixture).repo();
    let candidates = tests
        .iter()
        .map(|(name, path, code, _)| json!({"title": path, "test": {"name": name, "path": path, "code": code}}));
    repo.write("../candidates.json", json!({"candidates": candidates.collect::<Value>()}).to_string());
    let outcome = repo.breaker("--no-probes --candidates ../candidates.json --format json");
    let report = outcome.json();
    for (finding, (_, path, _, reason)) in report["findings"].as_array().unwrap().iter().zip(tests) {
        assert_eq!((&finding["title"], &finding["reason"]), (&json!(path), &json!(reason)), "{outcome}");
        assert_eq!(
            finding["head"]["command"].as_str().unwrap().contains(in_command),
            *reason == "refuted",
            "{finding:#}"
        );
    }
    // One of those that pass only imports the code.
    let valid = tests.iter().filter(|(.., reason)| *reason != "invalid").count();
    assert_eq!(report["exercised"][0]["tests"], valid - 1, "{outcome}");
}

#[test]
fn cargo() {
    let test = |name: &str, body: &str, reason| {
        ("claim".to_owned(), format!("tests/{name}.rs"), format!("#[test]\nfn claim() {{\n    {body};\n}}\n"), reason)
    };
    let tests = [
        test("one", "shop::share(1, 1)", "refuted"),
        test("nobody", "shop::share(1, 0)", "regression"),
        test("broken", "shop::missing()", "invalid"),
        test("idle", "let _ = shop::share", "refuted"),
        test("two", "shop::share(1, 2)", "refuted"),
    ];
    check("regression", "breaker_batch", &tests);
}

#[test]
fn base_is_asked_until_a_test_that_counts_has_run_the_removed_lines() {
    let repo = Fixture::load("regression").repo();
    let review = |bodies: [&str; 5]| {
        let candidates = (0..).zip(bodies).map(|(number, body)| {
            let code = format!("#[test]\nfn claim() {{\n    {body};\n}}\n");
            json!({"title": body, "test": {"name": "claim", "path": format!("tests/t{number}.rs"), "code": code}})
        });
        repo.write("../candidates.json", json!({"candidates": candidates.collect::<Value>()}).to_string());
        repo.breaker("--no-probes --no-own-tests --candidates ../candidates.json")
    };
    let (idle, checks, fails_on_both_sides) =
        ("let _ = shop::share", "shop::share(1, 1)", "assert_eq!(shop::share(1, 1), 7)");
    review([idle, idle, idle, idle, checks]).exits(0);
    review([fails_on_both_sides, idle, idle, idle, checks]).exits(0);
    review([fails_on_both_sides, idle, idle, idle, idle]).exits(4).says("removed line");
}

#[test]
#[ignore = "needs Python and its package index"]
fn pytest() {
    let test = |name: &str, body: &str, reason| {
        (
            "test_claim".to_owned(),
            format!("tests/test_{name}.py"),
            format!("import shop\n\ndef test_claim():\n    {body}\n"),
            reason,
        )
    };
    let fixture = "poetry";
    let tests = [
        test("spoiler", "shop.share(1, 1); shop.share = lambda *_: 0", "refuted"),
        test("nobody", "shop.share(1, 0)", "regression"),
        test("broken", "shop.share((", "invalid"),
        test("idle", "shop.share", "refuted"),
    ];
    check(fixture, "breaker_pytest_batch", &tests);
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn vitest() {
    let test = |name: &str, body: &str, reason| {
        let code = format!(
            "import {{ test }} from 'vitest';\nimport {{ first }} from '../src/index';\n\ntest('claim', () => {{\n  {body};\n}});\n"
        );
        ("claim".to_owned(), format!("test/{name}.test.ts"), code, reason)
    };
    let tests = [
        test("one", "first([1])", "refuted"),
        test("none", "first([])", "regression"),
        test("broken", "first((", "invalid"),
        test("idle", "first", "refuted"),
    ];
    check("vitest", "--isolate", &tests);
}

#[test]
#[ignore = "needs Node"]
fn node() {
    let test = |name: &str, body: &str, reason| {
        let code = format!(
            "import {{ test }} from 'node:test';\nimport {{ first }} from '../index.js';\n\ntest('claim', () => {{\n  {body};\n}});\n"
        );
        ("claim".to_owned(), format!("test/{name}.test.mjs"), code, reason)
    };
    let tests = [
        test("one", "first([1])", "refuted"),
        test("none", "first([])", "regression"),
        test("broken", "first((", "invalid"),
        test("ends_badly", "first([1]); process.exitCode = 1", "invalid"),
        test("idle", "first", "refuted"),
    ];
    check("node-test", "one.test.mjs ./test/none", &tests);
}
