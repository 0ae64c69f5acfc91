//! How many of the changed lines a pass needs, and which tests count.

use super::{PACKAGE, edit, gap_kinds, project, review};
use crate::support::Repo;

const CODE: &str = "export function fee(n) {\n  if (n > 100) {\n    return 0;\n  }\n  return n * 2;\n}\n";
const IMPORTS: &str =
    "import { it } from 'node:test';\nimport assert from 'node:assert';\nimport { fee } from '../shop.js';\n";

fn shop(more: &[(&str, &str)]) -> Repo {
    let tests = format!("{IMPORTS}it('doubles', () => {{ assert.equal(fee(2), 4); }});\n");
    project(&[&[PACKAGE, ("shop.js", CODE), ("test/shop.test.js", &tests)], more].concat())
}

#[test]
#[ignore = "needs Node"]
fn a_removed_line_that_no_test_ran_is_a_gap_until_it_is_accepted_or_the_bar_is_lowered() {
    let drop_the_branch = |repo: &Repo| edit(repo, "shop.js", "  if (n > 100) {\n    return 0;\n  }\n", "");
    let repo = shop(&[]);
    drop_the_branch(&repo);
    let (outcome, report) = review(&repo, "");
    let outcome = outcome.exits(4).says("shop.js: removed line 3");
    assert!(outcome.stdout.lines().next().unwrap().contains("1 of 2 changed lines checked"), "{outcome}");
    let accept = format!("--accept {}=unreachable", report["gap_details"][0]["id"].as_str().unwrap());
    assert_eq!(review(&repo, &accept).1["result"], "accepted");
    edit(&repo, "shop.js", "n * 2", "n + n + 0 * n");
    edit(&repo, "shop.js", "  return", "  if (n < 0) {\n    n = 0;\n  }\n  return");
    review(&repo, "").0.exits(4).says("added line 3");

    let repo = shop(&[("breaker.toml", "min-checked = 50")]);
    drop_the_branch(&repo);
    review(&repo, "").0.exits(0).says("shop.js: removed line 3");
}

#[test]
#[ignore = "needs Node"]
fn every_changed_function_must_be_reached_however_low_the_bar() {
    let repo = shop(&[("breaker.toml", "min-checked = 0")]);
    repo.write("shop.js", format!("{CODE}export const tax = (n) => n / 5;\n"));
    review(&repo, "").0.exits(4).says("no test that passed reached `tax`");
}

#[test]
#[ignore = "needs Node"]
fn everyday_changes_leave_no_gap() {
    let repo = shop(&[(
        "unused.js",
        "function helper() {\n  return 1;\n}\nexport function untested(a, b) {\n  return a + b;\n}\n",
    )]);
    repo.write("unused.js", "// Adds.\nexport function untested(\n  a,\n  b,\n) { return (a + b) }\n");
    repo.write("package.json", PACKAGE.1.replace('{', r#"{"version": "2.0.0", "#));
    repo.write(".github/workflows/ci.yml", "on: push\n");
    review(&repo, "").0.exits(0).says("0 of 0 changed lines checked, and 2 files not measured");
}

#[test]
#[ignore = "needs Python and its package index"]
fn a_test_that_hangs_on_both_sides_checks_nothing() {
    let tests = "import shop\n\ndef test_waits():\n    shop.tax(1)\n    while True: pass\n\ndef test_fee():\n    assert shop.fee(1) == 2\n";
    let repo = project(&[
        ("pytest.ini", ""),
        ("shop.py", "def fee(n):\n    return n * 2\n\ndef tax(n):\n    return n\n"),
        ("test_shop.py", tests),
    ]);
    edit(&repo, "shop.py", "return n\n", "return n + 1\n");
    review(&repo, "--timeout 2").0.exits(4).says("no test that passed reached `tax`").says("1 left out");
}

#[test]
#[ignore = "needs Python"]
fn the_wait_shrinks_once_two_tests_have_stalled() {
    let script = "
import signal, breaker_events as events
events.destination = '../report'
for _ in range(3):
    try:
        with events.among_others('', '', 40):
            signal.raise_signal(signal.SIGALRM)
    except events.StillRunning as stop:
        print(stop)";
    let repo = project(&[("breaker_mark.py", "def change_owner(*_): pass")]);
    let mut python = repo.program("python3");
    python.args(["-Bc", script]).env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/runners/harness"));
    assert_eq!(crate::support::succeeds(&mut python), "after 40 s\nafter 40 s\nafter 20 s");
}

#[test]
#[ignore = "needs Node"]
fn a_test_that_hangs_on_head_alone_accuses() {
    let repo = shop(&[]);
    edit(&repo, "shop.js", "return n * 2;", "while (n) {}");
    review(&repo, "--timeout 2").0.exits(3).says("still running after 2 s");
}

#[test]
#[ignore = "needs Python and its package index"]
fn what_was_learnt_of_base_spares_the_tests_that_cannot_reach_the_change() {
    let far = (0..8).map(|number| format!("test_far_{number}.py")).collect::<Vec<_>>();
    let near = [
        ("pytest.ini", ""),
        ("shop.py", "def fee(n):\n    return n * 2\n"),
        ("test_shop.py", "import shop\ndef test_fee():\n    assert shop.fee(1) == 2\n"),
    ];
    let repo =
        project(&far.iter().map(|name| (name.as_str(), "def test_far(): pass\n")).chain(near).collect::<Vec<_>>());
    let reviewed = || {
        repo.commit("change");
        let mut command = repo.command("main..change --no-probes --format json");
        repo.run(command.env("XDG_CACHE_HOME", repo.beside("cache"))).json()
    };
    edit(&repo, "shop.py", "n * 2", "n + n");
    // The nearest eight share a process.
    assert_eq!(reviewed()["own_tests"]["passed"], 8);

    // Only a review that believes what was kept can now think that the ninth reaches `fee`.
    let kept =
        walkdir::WalkDir::new(repo.beside("cache")).into_iter().flatten().find(|file| file.file_name() == "tests.json");
    let kept = kept.unwrap().into_path();
    std::fs::write(&kept, repo.read(&kept).replace("\"has_passed_markers\":false", "\"has_passed_markers\":true"))
        .unwrap();
    edit(&repo, "shop.py", "n + n", "2 * n");
    assert_eq!(reviewed()["own_tests"]["passed"], 9);
}

#[test]
#[ignore = "needs Node"]
fn tests_that_the_budget_leaves_unrun_are_a_gap() {
    let slow =
        format!("{IMPORTS}it('is slow', async () => {{ await new Promise((end) => setTimeout(end, 60000)); }});\n");
    let repo = shop(&[("test/slow.test.js", &slow)]);
    edit(&repo, "shop.js", "n * 2", "n + n");
    let (outcome, report) = review(&repo, "--budget-seconds 8");
    assert!(gap_kinds(&report).contains(&"unfinished"), "{outcome}");
    outcome.exits(4).says("Raise --budget-seconds");
}

#[test]
fn a_constant_is_checked_by_running_what_uses_it() {
    let code = "pub mod tax;\npub const RATE: u32 = 2;\npub const CAP: u32 = 9;\n";
    let repo = project(&[
        ("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'"),
        ("src/lib.rs", code),
        (
            "src/tax.rs",
            "pub fn of(n: u32) -> u32 {\n    if n > 5 {\n        return crate::CAP;\n    }\n    n * crate::RATE\n}\n",
        ),
        ("tests/tax.rs", "#[test]\nfn small() {\n    assert_eq!(shop::tax::of(0), 0);\n}\n"),
    ]);
    repo.write("src/lib.rs", code.replace("= 2", "= 3").replace("= 9", "= 8"));
    review(&repo, "").0.exits(4).says("2 of 4 changed lines checked").says("src/lib.rs: added line 3");
}

#[test]
#[ignore = "needs Node"]
fn a_failing_test_is_placed_in_the_changed_function_that_it_came_to_last() {
    let code = "export function tax(n) {\n  return n;\n}\nexport function fee(n) {\n  return n * 2;\n}\n";
    let tests = IMPORTS.replace("{ fee }", "{ fee, tax }") + "it('sums', () => assert.equal(tax(1) + fee(1), 3));\n";
    let repo = project(&[PACKAGE, ("shop.js", code), ("test/shop.test.js", &tests)]);
    repo.write("shop.js", code.replace("n;", "n + 0;").replace("n * 2", "n * 3"));
    assert_eq!(review(&repo, "").1["findings"][0]["symbol"], "fee");
}
