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
fn the_personas_get_the_probes_leads_and_the_decision_records() {
    let repo = Repo::with_regression();
    repo.git("switch main");
    repo.write("docs/adr/0001-bills.md", "We decided that share never panics.");
    repo.commit("Decide");
    repo.git("rebase main change");
    repo.breaker(&format!(
        "--probe-time 1 --persona spec --breaker {} --judge {}",
        repo.author(),
        repo.judge("defect", "high")
    ))
    .exits(1);
    let prompt = repo.read("../author/persona:spec.prompt");
    assert!(prompt.contains("share crashes where base did not") && prompt.contains("share never panics"), "{prompt}");
    assert!(repo.read("../judge/judge.prompt").contains("share never panics"));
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
