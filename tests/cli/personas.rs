//! The personas: what they are told, how they look around, and how their tests are repaired.

use serde_json::{Value, json};

use crate::support::{Fixture, Repo};

#[test]
fn each_persona_gets_its_own_strategies_and_all_get_the_focus_and_the_intent() {
    let repo = Repo::with_regression();
    repo.write("../bills.md", "\u{feff}Bills are split\r\nevenly.\r\n");
    repo.breaker(&format!(
        "--write-only --breaker {} --focus overflow --why 'Go faster' --spec ../bills.md",
        repo.author()
    ))
    .exits(0);
    for (persona, character) in
        [("security", "hostile caller"), ("performance", "production load"), ("spec", "existing caller")]
    {
        let prompt = repo.read(format!("../author/persona:{persona}.prompt"));
        for part in [character, "overflow", "Go faster", "Bills are split\nevenly.", "Tidy up", "With nobody there"] {
            assert!(prompt.contains(part), "{persona} lacks {part:?}");
        }
    }
}

#[test]
fn the_personas_are_asked_at_once() {
    let repo = Repo::with_regression();
    let script = r#"touch "../asked/$BREAKER_ROLE"; until [ "$(ls ../asked | wc -l)" = 3 ]; do sleep 0.05; done; cat ../candidates.json"#;
    repo.write("../asked/.keep", "");
    repo.write("../waits.sh", script);
    repo.breaker("--write-only --model-timeout 60 --breaker 'cmd:sh ../waits.sh'").exits(0).says("3 tests");
}

#[test]
fn a_model_that_fails_is_inconclusive_and_says_how() {
    let repo = Repo::with_regression();
    let with = |model: &str| repo.breaker(&format!("--write-only --breaker '{model}'")).exits(4);
    with("cmd:echo Looks good to me").says("it must be JSON, but starts \"Looks good to me\"").says("breaker resume");
    with("cmd:echo not logged in >&2; exit 3").says("not logged in");
    with("cmd:sed s,tests/,../, ../candidates.json").says("does not name a file inside the repository");
    repo.breaker("--write-only --model-timeout 1 --breaker 'cmd:sleep 600'").exits(4).says("no answer within 1 s");
}

#[test]
fn a_persona_may_read_and_search_before_it_writes() {
    let repo = Repo::with_regression();
    repo.write("notes/till.txt", "The till calls share for each table.");
    repo.write(".env", "TILL=hunter2 share");
    repo.commit("Take notes");
    let look =
        json!({"suspicions": ["zero"], "need": ["base:src/lib.rs", ".env"], "search": ["share"], "candidates": []});
    repo.write("../look", look.to_string());
    repo.write(
        "../looks.sh",
        "tee ../prompt | grep -c 'What you asked to see' >/dev/null && cat ../candidates.json || cat ../look",
    );
    repo.breaker("--write-only --persona spec --breaker 'cmd:sh ../looks.sh'")
        .exits(0)
        .says("2 requests")
        .says("possible secrets: .env");
    let prompt = repo.read("../prompt");
    let (_, served) = prompt.split_once("What you asked to see").unwrap();
    assert!(served.contains("notes/till.txt:1 The till calls") && served.contains("checked_div"), "{served}");
    assert!(!prompt.contains("hunter2"));
}

#[test]
fn a_persona_that_only_ever_looks_has_not_reviewed() {
    let repo = Repo::with_regression();
    let model = repo.model("idle", &[], &json!({"need": ["src/lib.rs"], "candidates": []}));
    repo.breaker(&format!("--write-only --persona spec --breaker {model}"))
        .exits(4)
        .says("asks to look more than 3 times");
}

#[test]
fn the_personas_get_the_decision_records_and_the_toolchain_and_the_judge_only_the_first() {
    let repo = Repo::with_regression();
    repo.git("switch main");
    repo.write("docs/adr/0001-bills.md", "We decided that share never panics.");
    repo.commit("Decide");
    repo.git("rebase main change");
    let models = format!("--breaker {} --judge {}", repo.author(), repo.judge("defect", "high"));
    repo.breaker(&format!("--probe-time 1 --persona spec {models}"))
        .exits(1)
        .says("the first round, of 1 request, takes about");
    let prompts = ["../author/persona:spec.prompt", "../judge/judge.prompt"].map(|path| repo.read(path));
    let facts = prompts.map(|prompt| ["share never panics", "This is installed"].map(|part| prompt.contains(part)));
    assert_eq!(facts, [[true, true], [true, false]]);
}

#[test]
fn nothing_is_asked_until_the_set_up_works_unless_the_tests_are_only_to_be_written() {
    let repo = Fixture::load("broken-head").repo();
    repo.breaker(&format!("--out ../run --persona spec --breaker {}", repo.author()))
        .exits(4)
        .says("--write-only` has them");
    assert_eq!(repo.times_asked("author", "persona:spec"), 0);
    repo.breaker("resume ../run --write-only").says("share panics");
    assert_eq!(repo.times_asked("author", "persona:spec"), 1);
}

#[test]
fn a_dry_run_lists_the_very_request_that_resume_then_sends() {
    let repo = Repo::with_regression();
    repo.breaker(&format!("--dry-run --no-probes --out ../run --persona spec --breaker {}", repo.author()))
        .exits(0)
        .says("author/model.sh\n  holds parts of  src/lib.rs")
        .says("Nothing was sent");
    assert_eq!(repo.times_asked("author", "persona:spec"), 0);
    repo.breaker("resume ../run").exits(3);
    assert_eq!(repo.read("../author/persona:spec.prompt"), repo.read("../run/requests/1-spec.md"));
}

/// `fee` gets a limit, which the project's one test does not come to.
fn with_a_limit(over_it: &str) -> Repo {
    let repo = Repo::with_regression();
    let fee = |limit: &str| format!("pub fn fee(total: u32) -> u32 {{\n{limit}    total / 10\n}}\n");
    repo.git("switch main");
    repo.write("src/lib.rs", fee(""));
    repo.write("tests/fees.rs", "#[test]\nfn a_tenth() {\n    assert_eq!(shop::fee(20), 2);\n}\n");
    repo.commit("Charge a fee");
    repo.git("switch --force-create change");
    repo.write("src/lib.rs", fee(&format!("    if total.count_ones() > 19 {{\n        return {over_it};\n    }}\n")));
    repo.commit("Tidy up");
    repo
}

#[test]
fn a_further_round_closes_a_gap_with_an_edit_of_the_projects_test_which_can_then_be_exported() {
    let repo = with_a_limit("total / 10");
    let edit = json!({"file": "tests/fees.rs", "test": "a_tenth", "old": "(20), 2", "new": "(1048575), 104857"});
    let small = json!({"file": "tests/fees.rs", "test": "a_tenth", "old": "(20), 2", "new": "(30), 3"});
    repo.write("../first", json!({"candidates": [{"title": "small totals", "edit": small}]}).to_string());
    repo.write("../again", json!({"candidates": [{"title": "large totals", "edit": edit}]}).to_string());
    repo.write("../rounds.sh", "tee ../prompt | grep -c 'A further round' >/dev/null && cat ../again || cat ../first");
    repo.breaker("--no-probes --persona spec --out ../run --breaker 'cmd:sh ../rounds.sh'").exits(0).says("2 requests");
    let prompt = repo.read("../prompt");
    for part in ["fn a_tenth()", "They run the changed code", "small totals: passed", "src/lib.rs:3 + return total"] {
        assert!(prompt.contains(part), "{part}\n{prompt}");
    }
    let patch = repo.breaker("export ../run --passing").exits(0).to_string();
    assert!(patch.contains("+    assert_eq!(shop::fee(1048575), 104857);") && !patch.contains("fee(30)"), "{patch}");
}

#[test]
fn a_round_that_gains_no_line_is_the_last() {
    let repo = with_a_limit("0");
    let model = repo.model("idle", &[], &json!({"candidates": []}));
    repo.breaker(&format!("--no-probes --breaker {model}")).exits(4);
    assert_eq!(["persona:security", "persona:spec"].map(|role| repo.times_asked("idle", role)), [1, 2]);
}

#[test]
fn a_value_that_a_persona_names_is_tried_in_the_projects_tests() {
    let repo = with_a_limit("0");
    let model = repo.model("author", &[], &json!({"values": ["2097150"], "candidates": []}));
    repo.breaker(&format!("--probe-time 1 --persona spec --breaker {model}"))
        .exits(3)
        .says("with `2097150` in place of `20`");
}

/// The `regression` fixture's candidate, with other code.
fn with_code(code: &str) -> Value {
    let mut candidates = Fixture::load("regression").candidates();
    candidates["candidates"][0]["test"]["code"] = json!(format!("#[test]\nfn nobody_pays() {{\n    {code};\n}}\n"));
    candidates
}

fn repaired(first: &str, repair: &Value, exit: i32) -> (Value, Repo) {
    let repo = Repo::with_regression();
    let model = repo.model("author", &[("repair", repair)], &with_code(first));
    let mut report =
        repo.breaker(&format!("--no-probes --persona spec --format json --breaker {model}")).exits(exit).json();
    (report["findings"][0].take(), repo)
}

#[test]
fn a_test_that_does_not_build_is_repaired_and_its_claim_is_kept() {
    let mut repair = with_code("shop::share(10, 0)");
    (repair["candidates"][0]["title"], repair["candidates"][0]["oracle"]) =
        (json!("another claim"), json!({"kind": "crash"}));
    let (finding, repo) = repaired("shop::shar(10, 0)", &repair, 3);
    assert_eq!(
        [&finding["status"], &finding["title"], &finding["oracle"]["kind"], &finding["repairs"]],
        [&json!("verified"), &json!("share panics with nobody to pay"), &json!("base"), &json!(1)]
    );
    assert!(repo.read("../author/repair.prompt").contains("cannot find function `shar`"));
}

#[test]
fn repairs_end_after_two_or_when_the_claim_is_withdrawn() {
    for (repair, times) in [(with_code("shop::shared(10, 0)"), 2), (json!({"candidates": []}), 1)] {
        let (finding, repo) = repaired("shop::shar(10, 0)", &repair, 4);
        assert_eq!((&finding["reason"], repo.times_asked("author", "repair")), (&json!("invalid"), times));
    }
}

#[test]
fn a_test_that_ran_is_never_sent_back() {
    for (code, reason, exit) in
        [("shop::share(10, 2)", "refuted", 0), ("assert_eq!(shop::share(10, 2), 4)", "pre-existing", 4)]
    {
        let (finding, repo) = repaired(code, &with_code("shop::share(10, 0)"), exit);
        assert_eq!((&finding["reason"], repo.times_asked("author", "repair")), (&json!(reason), 0));
    }
}
