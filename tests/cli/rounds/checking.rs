//! Each edit to code is checked in the sandbox.

use serde_json::{Value, json};

use super::{Script, about_share, column, edits, fix, prompts};
use crate::support::{Fixture, Repo};

const GUARD: (&str, Option<&str>, &str) =
    ("src/lib.rs", Some("total / people"), "total.checked_div(people).unwrap_or(0)");
const OWN_TEST: &str = "#[test]\nfn halves() {\n    assert_eq!(shop::share(4, 2), 2);\n}\n";

/// A plain run, in `../plain`, has confirmed the regression. The project has a test that passes and one that does not.
fn blocked() -> Repo {
    let repo = Fixture::load("regression").repo_with(|repo| {
        repo.write("tests/halves.rs", OWN_TEST);
        repo.write("tests/broken.rs", "#[test]\nfn broken() {\n    panic!();\n}\n");
    });
    let options =
        format!("--no-probes --candidates ../candidates.json --judge {} --out ../plain", repo.judge("defect", "high"));
    repo.breaker(&options).exits(1);
    repo
}

#[test]
fn a_true_defect_is_fixed_and_its_test_comes_with_the_fix() {
    let repo = blocked();
    let report = fix(&repo, Script::default().on("fixer", &edits(&[GUARD])), "--from ../plain --apply").exits(0).json();
    assert_eq!([column(&report, "fixes", "outcome"), column(&report, "rounds", "score")], ["fixed", "8 0"]);
    assert!(
        prompts(&repo, "fixer", 1).contains("attempt to divide by zero")
            && prompts(&repo, "finder:general", 1).is_empty()
    );
    assert!(
        repo.read("src/lib.rs").contains("checked_div") && repo.read("tests/nobody_pays.rs").contains("share(10, 0)")
    );
    assert!(repo.read(report["fixes"][0]["patch"].as_str().unwrap()).contains("+++ b/tests/nobody_pays.rs"));
}

#[test]
fn a_fix_that_fails_a_check_or_weakens_a_test_is_undone() {
    let repo = blocked();
    let always_zero = ("src/lib.rs", Some("total / people"), "0 * (total + people)");
    for (answer, words) in [
        (edits(&[("src/lib.rs", Some("total / people"), "total /")]), "it does not build"),
        (edits(&[("src/lib.rs", Some("total / people"), "(total) / people")]), "the counterexample nobody_pays fails"),
        (edits(&[("tests/nobody_pays.rs", None, "#[test]\nfn nobody_pays() {}\n")]), "is a counterexample"),
        (edits(&[GUARD, ("tests/halves.rs", Some("#[test]"), "#[test]\n#[ignore]")]), "no longer do: halves"),
        (edits(&[always_zero, ("tests/halves.rs", Some("2), 2"), "2), 0")]), "with the project's tests as they were"),
    ] {
        let report = fix(&repo, Script::default().on("fixer", &answer), "--from ../plain").exits(1).says(words).json();
        assert_eq!(
            [&report["fixes"][0]["outcome"], &report["stop"], &report["patch"]],
            [&json!("undone"), &json!("stalled"), &Value::Null]
        );
    }
}

#[test]
fn a_queued_defect_is_checked_again_by_its_test() {
    let repo = Repo::with_regression();
    let mut all = Fixture::load("regression").candidates();
    let code = "#[test]\nfn empty() {\n    assert_eq!(shop::share(0, 0), 0);\n}\n";
    all["candidates"]
        .as_array_mut()
        .unwrap()
        .push(json!({"title": "empty", "test": {"name": "empty", "path": "tests/empty.rs", "code": code}}));
    repo.write("../candidates.json", all.to_string());
    repo.breaker(&format!("--no-probes --candidates ../candidates.json --judge {}", repo.judge("defect", "high")))
        .exits(1);
    let report = fix(&repo, Script::default().on("fixer", &edits(&[GUARD])), "--from last").exits(5).json();
    assert_eq!(
        [column(&report, "fixes", "outcome").as_str(), report["result"].as_str().unwrap()],
        ["fixed resolved", "proposed"]
    );
}

#[test]
fn without_a_runner_an_edit_is_kept_untested() {
    let repo = Repo::with_regression();
    let script = Script::default().finds(1, &[about_share("by zero")]).on("fixer", &edits(&[GUARD]));
    let report =
        fix(&repo, script, "--test 'make check'").exits(4).says("the edit for O1 is untested: no test runner").json();
    assert_eq!(column(&report, "fixes", "outcome"), "untested");
}

/// The fixture's own counterexample is committed as a test that passes on base. An edit that brings head's code back
/// must be seen to lose it, by name.
fn loses_its_own_test(name: &str) {
    let fixture = Fixture::load(name);
    let (repo, all) = (fixture.repo(), fixture.candidates());
    let regression =
        all["candidates"].as_array().unwrap().iter().find(|it| it["expect"] == "verified regression").unwrap();
    let changed = repo.git("diff --name-only main change");
    let broken: Vec<_> = changed.lines().map(|path| (path, repo.read(path))).collect();
    repo.git("switch main");
    repo.write(regression["test"]["path"].as_str().unwrap(), regression["test"]["code"].as_str().unwrap());
    let sound: Vec<_> = broken.iter().map(|(path, _)| repo.read(path)).collect();
    let undoing: Vec<_> =
        broken.iter().zip(&sound).map(|((path, new), old)| (*path, Some(old.as_str()), new.as_str())).collect();
    let script = Script::default().finds(1, &[about_share("too careful")]).on("fixer", &edits(&undoing));
    let report = fix(&repo, script, "--no-vote").exits(5).json();
    let reason = report["fixes"][0]["reason"].as_str().unwrap().lines().next().unwrap();
    assert!(
        reason.contains("no longer do") && reason.contains(regression["test"]["name"].as_str().unwrap()),
        "{report:#}"
    );
}

macro_rules! each_runner_names_the_tests_that_it_loses {
    ($($fixture:ident),+) => {$(
        #[test]
        #[ignore = "needs its runner, and that runner's registry"]
        fn $fixture() {
            loses_its_own_test(&stringify!($fixture).replace('_', "-"));
        }
    )+};
}

each_runner_names_the_tests_that_it_loses!(bun, go, jest, mocha, nextest, node_test, pytest, unittest, vitest);

#[test]
fn a_fix_that_blames_the_code_may_not_alter_a_test_beside_it() {
    let repo = Repo::with_regression();
    repo.write("src/lib.rs", format!("{}#[cfg(test)]\nmod tests {{\n{OWN_TEST}}}\n", repo.read("src/lib.rs")));
    let answer = edits(&[GUARD, ("src/lib.rs", Some("2), 2"), "2), 0")]);
    fix(&repo, Script::default().finds(1, &[about_share("by zero")]).on("fixer", &answer), "")
        .exits(5)
        .says("yet alters a test in src/lib.rs");
}
