//! `fix --step`.

use serde_json::json;

use super::{
    QUOTES, Script, about_share, column, edits, fix_command, notes, opinion, prompts, replace, times_asked, vote,
};
use crate::support::Repo;

fn three_items_and_a_rejected_one() -> Script {
    let opinions =
        [("first", 2), ("second", 3), ("third", 4), ("absurd", 5)].map(|(title, line)| opinion(title, line, "high"));
    let script = Script::default().finds(1, &opinions).on("lens:*absurd", &vote(false, QUOTES[0]));
    [("first", "one"), ("second", "two"), ("third", "three")].iter().fold(script, |script, (title, word)| {
        script.on(&format!("fixer*\"{title}\""), &replace(word, &word.to_uppercase()))
    })
}

#[test]
fn each_answer_does_what_it_says_and_only_the_current_item_is_explained() {
    let repo = notes();
    let command = fix_command(&repo, three_items_and_a_rejected_one(), "--file notes.txt --step");
    let outcome = repo.typing(&command, "rejected\nwhat\n3\nfix in capitals\r\nskip\nquit\n").exits(5);
    let outcome =
        outcome.says("  2  high      [UNVERIFIED] second (O2, notes.txt:3)").says("absurd (O4). Nobody does that.");
    let report = outcome.says("timeline   T0 it starts").says("\"what\" is neither").json();
    assert_eq!([column(&report, "fixes", "id"), column(&report, "fixes", "outcome")], ["O3 O1", "fixed skipped"]);
    assert_eq!((&report["stop"], times_asked(&repo, "recheck")), (&json!("quit"), 2));
    assert!(prompts(&repo, "fixer", 1).contains("in capitals"));
    repo.breaker("show ../run")
        .says("In all: 1 fixed, 0 untested, 1 skipped, 0 undone, 0 already resolved. Changed: notes.txt");

    let resumed = repo.typing("resume ../run --format json", "fix\n").json();
    assert_eq!(column(&resumed, "fixes", "id"), "O3 O1 O2");
}

#[test]
fn the_end_of_input_quits_and_all_asks_no_more() {
    let repo = notes();
    let command = fix_command(&repo, three_items_and_a_rejected_one(), "--file notes.txt --step");
    assert_eq!(
        (repo.typing(&command, "").exits(5).json()["stop"].take(), times_asked(&repo, "explain")),
        (json!("quit"), 1)
    );
    let report = repo.typing(&command, "all\n").exits(5).json();
    assert_eq!(
        [column(&report, "fixes", "outcome").as_str(), report["stop"].as_str().unwrap()],
        ["fixed fixed fixed", "approved"]
    );
}

#[test]
fn what_only_docs_found_needs_no_answer_if_only_words_change() {
    for (old, new, outcome) in
        [("nothing is paid", "it panics", "fixed"), ("total / people", "total / people.max(1)", "")]
    {
        let repo = Repo::with_regression();
        let script = Script::default().on("finder:docs 1", &json!({"opinions": [about_share("untrue")]}));
        let command =
            fix_command(&repo, script.on("fixer", &edits(&[("src/lib.rs", Some(old), new)])), "--panel --step");
        assert_eq!(column(&repo.typing(&command, "").exits(5).json(), "fixes", "outcome"), outcome);
    }
}

#[test]
fn an_order_outlasts_a_handoff() {
    let repo = notes();
    let reviewer = three_items_and_a_rejected_one().save(&repo);
    repo.typing(
        &format!("fix --file notes.txt --step --reviewer {reviewer} --fixer handoff:../asks"),
        "2\nfix loudly\n",
    )
    .exits(4);
    let request = std::fs::read_dir(repo.beside("asks")).unwrap().next().unwrap().unwrap().path();
    repo.write(&request.to_str().unwrap().replace("request.md", "answer.json"), replace("two", "TWO").to_string());
    assert_eq!(column(&repo.typing("resume last --format json", "").json(), "fixes", "id"), "O2");
}
