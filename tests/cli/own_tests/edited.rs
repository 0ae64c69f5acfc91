//! Changes that edit the tests, or their set-up, along with the code.

use super::{PACKAGE, edit, gap_kinds, project, review};
use crate::support::Repo;

const CODE: &str = "export function fee(n) {\n  if (n < 0) throw new Error('negative');\n  return n * 2;\n}\n\
                    export function old() {\n  return 1;\n}\n";
const TESTS: &str = "import { it } from 'node:test';\nimport assert from 'node:assert';\nimport * as shop from '../shop.js';\n\
                     it('doubles', () => { assert.equal(shop.fee(2), 4); });\n\
                     it('refuses', () => { assert.throws(() => shop.fee(-1)); });\n\
                     it('is old', () => { assert.equal(shop.old(), 1); });\n";
const FILE: &str = "test/shop.test.js";

fn shop(more: &[(&str, &str)]) -> Repo {
    project(&[&[PACKAGE, ("shop.js", CODE), (FILE, TESTS)], more].concat())
}

fn with_a_declared_fee(more: &[(&str, &str)]) -> Repo {
    let repo = shop(more);
    edit(&repo, "shop.js", "n * 2", "n * 3");
    edit(&repo, FILE, "fee(2), 4", "fee(2), 6");
    repo
}

#[test]
#[ignore = "needs Node"]
fn a_declared_difference_is_shown_and_judged_and_stops_only_a_critical_path() {
    let repo = with_a_declared_fee(&[]);
    review(&repo, "")
        .0
        .exits(0)
        .says("Declared differences")
        .says("`doubles` in test/shop.test.js asserts the new result");
    review(&repo, &format!("--judge {}", repo.judge("defect", "high"))).0.exits(1);
    assert!(repo.read("../judge/judge.prompt").contains("The difference is declared"));
    review(&with_a_declared_fee(&[("breaker.toml", "critical = ['shop.js']")]), "")
        .0
        .exits(3)
        .says("Declared differences");
}

#[test]
#[ignore = "needs Node"]
fn a_counterexample_is_declared_only_by_its_very_call() {
    let repo = with_a_declared_fee(&[]);
    let candidate = |n: u32| {
        let code = format!(
            "import {{ it }} from 'node:test';\nimport assert from 'node:assert';\nimport {{ fee }} from '../shop.js';\nit('t', () => {{ assert.equal(fee({n}), {}); }});\n",
            n * 2
        );
        serde_json::json!({"candidates": [{"title": "t", "test": {"name": "t", "path": "test/t.test.js", "code": code}}]})
    };
    for (argument, exit) in [(2, 0), (5, 3)] {
        repo.write("../candidates.json", candidate(argument).to_string());
        review(&repo, "--candidates ../candidates.json").0.exits(exit);
    }
}

#[test]
#[ignore = "needs Node"]
fn a_test_that_is_weakened_skipped_or_turned_round_still_accuses() {
    let fee = ("n * 2", "n * 3");
    for ((old_code, new_code), (old_test, new_test)) in [
        (fee, ("equal(shop.fee(2), 4)", "ok(shop.fee(2))")),
        (fee, ("it('doubles'", "it.skip('doubles'")),
        (fee, ("fee(2), 4", "fee(1), 3")),
        (("throw new Error('negative')", "return 0"), ("throws(() => shop.fee(-1))", "equal(shop.fee(-1), 0)")),
        (("n * 2", "n.a.b"), ("equal(shop.fee(2), 4)", "throws(() => shop.fee(2))")),
    ] {
        let repo = shop(&[]);
        edit(&repo, "shop.js", old_code, new_code);
        edit(&repo, FILE, old_test, new_test);
        let (outcome, report) = review(&repo, "");
        assert!(report["findings"][0]["declared"].is_null(), "{outcome}");
        outcome.exits(3);
    }
}

#[test]
#[ignore = "needs Node"]
fn a_new_name_or_signature_takes_heads_copy_and_a_deleted_item_is_declared() {
    let repo = shop(&[]);
    repo.write("shop.js", CODE.replace("old", "aged").replace("fee(n)", "fee({ n })"));
    repo.write(
        FILE,
        TESTS.replace("shop.old", "shop.aged").replace("fee(2)", "fee({ n: 2 })").replace("fee(-1)", "fee({ n: -1 })"),
    );
    review(&repo, "").0.exits(0).says("head's copy was run in place of base's");

    repo.write("shop.js", CODE.split("export function old").next().unwrap());
    repo.write(FILE, TESTS.split("it('is old'").next().unwrap());
    review(&repo, "").0.exits(0).says("deletes this test, and `old`");
}

#[test]
#[ignore = "needs Node"]
fn a_lost_name_waives_nothing_else_that_a_test_checked() {
    let imported = TESTS.replace("* as shop", "{ fee, old }").replace("(shop.", "(").replace(" shop.", " ");
    let repo = shop(&[(FILE, &imported)]);
    repo.write("shop.js", CODE.replace("old", "aged").replace("n * 2", "-999"));
    repo.write(
        FILE,
        imported.replace(" old ", " aged ").replace("(old", "(aged").replace("equal(fee(2), 4)", "ok(fee(2))"),
    );
    review(&repo, "").0.exits(4).says("head's copies assert something else: `doubles`");

    let both = TESTS.replace("it('refuses', () => {", "it('refuses', () => { shop.old();");
    let repo = shop(&[(FILE, &both)]);
    repo.write("shop.js", "export function fee(n) {\n  return n * 2;\n}\n");
    repo.write(FILE, both.split("it('refuses'").next().unwrap());
    review(&repo, "").0.exits(4).says("tested changed code that is still there: `refuses`");
}

#[test]
fn a_rename_that_keeps_bases_tests_from_building_hides_no_weakened_test() {
    let code = "pub fn fee(n: u32) -> u32 {\n    n * 2\n}\npub fn old() -> u32 {\n    1\n}\n";
    let tests = "#[test]\nfn fees() {\n    assert_eq!(shop::fee(0), 0);\n    assert_eq!(shop::fee(2), 4);\n}\n\
                 #[test]\nfn ages() {\n    assert_eq!(shop::old(), 1);\n}\n";
    let repo = project(&[
        ("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'"),
        ("src/lib.rs", code),
        ("tests/a.rs", tests),
    ]);
    edit(&repo, "src/lib.rs", "old", "aged");
    edit(&repo, "tests/a.rs", "old", "aged");
    review(&repo, "").0.exits(0).says("2 of 2 changed lines checked");
    edit(&repo, "src/lib.rs", "n * 2", "n * 3");
    edit(&repo, "tests/a.rs", "    assert_eq!(shop::fee(2), 4);\n", "");
    review(&repo, "").0.exits(4).says("head's copies assert something else");
}

#[test]
#[ignore = "needs Node"]
fn a_change_to_tests_alone_is_checked_by_running_them() {
    let repo = shop(&[]);
    repo.write(FILE, format!("{TESTS}it('is new', () => {{ assert.equal(shop.fee(3), 6); }});\n"));
    review(&repo, "").0.exits(0).says("4 of the project's own tests passed");
    review(&repo, "--no-own-tests").0.exits(4);
    edit(&repo, FILE, "fee(3), 6", "fee(3), 7");
    review(&repo, "").0.exits(4).says("the change adds or edits it");
    repo.write(FILE, "it('does not load'");
    let (outcome, report) = review(&repo, "");
    assert_eq!(gap_kinds(&report), ["unclear"], "{outcome}");
}

#[test]
#[ignore = "needs Python and its package index"]
fn new_set_up_hides_no_regression_and_is_used_only_where_the_old_cannot_be() {
    let files = [
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = ''\n"),
        ("shop.py", "def make():\n    return 2\n\ndef fee(n):\n    return n * 2\n"),
        (
            "tests/conftest.py",
            "import pytest\nfrom shop import make\n\n@pytest.fixture\ndef two():\n    return make()\n",
        ),
        (
            "tests/test_shop.py",
            "import shop\n\ndef test_fee(two):\n    assert shop.fee(two) == 4\n\ndef test_zero():\n    assert shop.fee(0) == 0\n",
        ),
    ];
    let repo = project(&files);
    edit(&repo, "shop.py", "n * 2", "n * 3");
    edit(&repo, "pyproject.toml", "''", "'--deselect tests/test_shop.py::test_fee'");
    repo.write("conftest.py", "import shop\nshop.fee = lambda n: n * 2\n");
    review(&repo, "").0.exits(3).says("`test_fee` in tests/test_shop.py");

    let repo = project(&files);
    edit(&repo, "shop.py", "make", "build");
    repo.write("tests/conftest.py", files[2].1.replace("make", "build"));
    review(&repo, "").0.exits(0).says("so head's was used for");
    edit(&repo, "shop.py", "n * 2", "n * 3");
    edit(&repo, "tests/test_shop.py", " == 4", "");
    review(&repo, "").0.exits(3).says("`test_fee` in tests/test_shop.py");
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn bases_snapshot_goes_with_its_test() {
    let snapshot = "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`fees 1`] = `6`;\n";
    let repo = project(&[
        ("package.json", r#"{"name": "shop", "devDependencies": {"jest": "^30"}}"#),
        ("shop.js", "exports.fee = (n) => n * 2;\n"),
        ("shop.test.js", "test('fees', () => { expect(require('./shop').fee(3)).toMatchSnapshot(); });\n"),
        ("__snapshots__/shop.test.js.snap", snapshot),
    ]);
    edit(&repo, "shop.js", "n * 2", "n * 3");
    edit(&repo, "__snapshots__/shop.test.js.snap", "`6`", "`9`");
    let (outcome, report) = review(&repo, "");
    assert_eq!(report["findings"][0]["reason"], "regression", "{outcome}");
    outcome.exits(0).says("1 declared difference");
}

#[test]
#[ignore = "needs Node"]
fn tests_that_fail_for_one_reason_are_one_finding() {
    let more = "it('doubles more', () => { assert.equal(shop.fee(5), 10); });\n";
    let repo = shop(&[(FILE, &format!("{TESTS}{more}"))]);
    edit(&repo, "shop.js", "n * 2", "n * 3");
    edit(&repo, "shop.js", "return 1", "return 2");
    let (outcome, report) = review(&repo, "");
    let findings = report["findings"].as_array().unwrap();
    let causes: Vec<_> = findings.iter().filter(|it| it["same_as"].is_null()).map(|it| &it["symbol"]).collect();
    assert!(findings.len() == 3 && causes == ["fee", "old"], "{report:#}");
    outcome.exits(3).says("`doubles more`");
}
