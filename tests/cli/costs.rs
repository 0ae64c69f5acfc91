//! Big changes, budgets, and what is remembered from one run to the next.

use serde_json::{Value, json};

use crate::support::Repo;

/// Besides its regression, the change adds forty long functions, one of them in a critical file.
fn big_change() -> Repo {
    let repo = Repo::with_regression();
    let function = |number| {
        format!("pub fn item_{number}() {{\n{}}}\n", "    std::hint::black_box(\"filler filler filler\");\n".repeat(10))
    };
    repo.write("src/items.rs", (1..40).map(function).collect::<String>());
    repo.write("src/zone.rs", function(40));
    repo.write("dump.sql", "-- filler\n".repeat(5000));
    repo.git("switch main");
    repo.write("breaker.toml", "critical = ['src/zone.rs']");
    repo.git("add breaker.toml");
    repo.git("commit --message Guard");
    repo.git("switch change");
    repo.git("merge main --message Merge");
    repo
}

#[test]
fn a_big_change_is_split_and_what_fits_nowhere_is_named() {
    let repo = big_change();
    repo.breaker(&format!("--write-only --persona spec --context 12000 --breaker {}", repo.author()))
        .exits(0)
        .says("Too large to show to the models: dump.sql");
    let prompts = repo.read("../author/persona:spec.prompt");
    assert!(repo.times_asked("author", "persona:spec") > 3);
    assert!(prompts.split("You are reviewing a change").all(|prompt| prompt.len() < 12_000 * 3 * 6 / 10));
    assert!((1..=40).all(|number| prompts.contains(&format!("+pub fn item_{number}()"))));
}

#[test]
fn a_spent_budget_keeps_the_critical_and_riskiest_part_and_resume_does_the_rest() {
    let repo = big_change();
    let options = format!("--write-only --persona spec --context 12000 --out ../run --breaker {}", repo.author());
    repo.breaker(&format!("{options} --budget-requests 1"))
        .exits(4)
        .says("Raise --budget-requests")
        .says("about item_")
        .says("share panics");
    let first = repo.read("../author/persona:spec.prompt");
    assert!(
        repo.times_asked("author", "persona:spec") == 1
            && first.contains("+pub fn item_40()")
            && first.contains("+    total / people")
    );
    repo.breaker("resume ../run --budget-requests 100").exits(0);
    assert_eq!(repo.read("../author/persona:spec.prompt").matches("+    total / people").count(), 1);
}

#[test]
fn tokens_and_time_have_budgets_too() {
    let repo = Repo::with_regression();
    repo.breaker(&format!("--write-only --budget-tokens 5000 --breaker {}", repo.author()))
        .exits(4)
        .says("Raise --budget-tokens");
    assert_eq!([repo.times_asked("author", "persona:security"), repo.times_asked("author", "persona:spec")], [1, 0]);

    repo.write("../slow.sh", "[ $BREAKER_ROLE = persona:spec ] || sleep 600; cat ../candidates.json");
    repo.breaker("--write-only --budget-seconds 3 --breaker 'cmd:sh ../slow.sh'")
        .exits(4)
        .says("Raise --budget-seconds")
        .says("share panics");
    repo.breaker("--probe-time 600 --budget-seconds 1").exits(4).says("the tests were not finished");
}

fn review(repo: &Repo, more: &str, exit: i32) -> Value {
    let models = format!("--breaker {} --judge {}", repo.author(), repo.judge("defect", "high"));
    repo.breaker(&format!("--no-probes --format json {models} {more}")).exits(exit).json()
}

#[test]
fn a_rerun_makes_no_request_and_gives_the_same_result() {
    let repo = Repo::with_regression();
    let (first, again) = (review(&repo, "", 1), review(&repo, "", 1));
    assert_eq!([&first["usage"]["requests"], &again["usage"]["requests"]], [4, 0]);
    let essence = |report: &Value| ["id", "test", "verdict", "earlier"].map(|key| report["findings"][0][key].clone());
    assert_eq!(essence(&first), essence(&again));
    assert_eq!([repo.times_asked("author", "persona:spec"), repo.times_asked("judge", "judge")], [1, 1]);

    assert_eq!(review(&repo, "--no-cache", 1)["usage"]["requests"], 4);
    assert_eq!(review(&repo, "--why 'Nobody divides by zero'", 1)["usage"]["requests"], 4);
}

#[test]
fn a_new_push_pays_for_what_changed_and_old_counterexamples_are_rerun() {
    let repo = Repo::with_regression();
    let id = review(&repo, "", 1)["findings"][0]["id"].clone();
    repo.write("src/tip.rs", "pub fn tip() -> u8 {\n    10\n}\n");
    repo.commit("Add tips");
    std::fs::remove_file(repo.beside("author/persona:spec.prompt")).unwrap();
    let report = review(&repo, "", 1);
    // A further round follows, since no test runs `tip`.
    let prompts = repo.read("../author/persona:spec.prompt");
    let (prompt, _) = prompts.split_once("# Your persona").unwrap();
    assert!(prompt.contains("+pub fn tip()") && !prompt.contains("+    total / people"), "{prompt}");
    assert_eq!(repo.times_asked("judge", "judge"), 1);
    assert_eq!(
        [&report["findings"][0]["earlier"]["id"], &report["findings"][0]["earlier"]["state"]],
        [&id, &json!("still-failing")]
    );

    // The fix commits the test too, and no model is there to propose it again.
    repo.write(
        "src/lib.rs",
        repo.read("src/lib.rs").replace("total / people", "if people == 0 { 0 } else { total / people }"),
    );
    repo.write("tests/nobody_pays.rs", report["findings"][0]["test"]["code"].as_str().unwrap());
    repo.commit("Mend it");
    for _ in 0..2 {
        // No test runs the new `tip`.
        repo.breaker("--probe-time 1").exits(4).says("Fixed: share panics with nobody to pay");
    }
}

#[test]
fn a_changed_caller_or_a_word_on_intent_is_a_new_question() {
    let repo = Repo::with_regression();
    review(&repo, "", 1);
    repo.write("src/lib.rs", repo.read("src/lib.rs") + "pub fn half(total: u32) -> u32 {\n    share(total, 2)\n}\n");
    for (message, times) in [("Halve", 2), ("Zero is illegal on purpose", 3)] {
        repo.commit(message);
        review(&repo, "", 1);
        let further = repo.read("../author/persona:spec.prompt").matches("# A further round").count();
        let first_rounds = repo.times_asked("author", "persona:spec") - further;
        assert_eq!([first_rounds, repo.times_asked("judge", "judge")], [times; 2]);
    }
}
