//! The JavaScript runners that cannot be asked for one test, and that a harness of ours watches from inside.

use serde_json::{Value, json};

use super::{edit, project, review};
use crate::support::{Outcome, Repo};

const CODE: &str = "export function fee(n) {\n  return n * 2;\n}\nexport function spare(n) {\n  return n * 3;\n}\n";

/// `tests` has one that passes and calls `fee`, and one that fails and calls `spare`. The change edits both functions.
fn shop(runner: &str, version: &str, tests: &str) -> Repo {
    let manifest = json!({"name": "shop", "type": "module", "devDependencies": {runner: version}}).to_string();
    let tests = format!("import {{ fee, spare }} from '../shop.js';\n{tests}");
    let repo = project(&[("package.json", &manifest), ("shop.js", CODE), ("test/shop.test.js", &tests)]);
    edit(&repo, "shop.js", "n * 2", "n + n");
    edit(&repo, "shop.js", "n * 3", "n + n + n");
    repo
}

/// The canaries behave, and the failing test's markers are not taken for its neighbour's.
fn check(repo: &Repo) -> (Outcome, Value) {
    let (outcome, report) = review(repo, "");
    let unchecked = ["base", "head"].map(|side| json!({"file": "shop.js", "side": side, "lines": [5]}));
    assert_eq!(report["checked"]["unchecked"], json!(unchecked), "{outcome}");
    (outcome, report)
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn tape_goes_on_after_a_test_throws_and_runs_a_subtest_alone() {
    let tests = "import test from 'tape';
        test('the shop', (t) => {
          t.test('is broken', () => { throw new Error(spare(1)); });
          t.test('takes fees', (st) => { st.equal(fee(2), 4); st.end(); });
          t.test('takes more', (st) => { st.equal(fee(3), 6); st.end(); });
          t.end();
        });";
    let repo = shop("tape", "5", tests);
    edit(&repo, "shop.js", "n + n;", "n + 2;");
    let (outcome, report) = check(&repo);
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{outcome}") };
    assert_eq!((&finding["reason"], &finding["test"]["name"]), (&json!("regression"), &json!("the shop > takes more")));
}

/// Each start of a later version loads a TypeScript compiler, which takes minutes in all.
#[test]
#[ignore = "needs Node and the npm registry"]
fn tap() {
    let tests = "import t from 'tap';
        t.test('is broken', async (t) => t.equal(spare(1), 0));
        t.test('takes fees', async (t) => t.equal(fee(2), 4));";
    check(&shop("tap", "16", tests));
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn ava() {
    let tests = "import test from 'ava';
        test('is broken', async (t) => t.is(spare(await 1), 0));
        test('takes fees', (t) => t.is(fee(2), 4));";
    check(&shop("ava", "6", tests));
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn borp() {
    let tests = "import assert from 'node:assert';
        import { test } from 'node:test';
        test('is broken', () => assert.equal(spare(1), 0));
        test('takes fees', () => assert.equal(fee(2), 4));";
    check(&shop("borp", "0.21", tests));
}
