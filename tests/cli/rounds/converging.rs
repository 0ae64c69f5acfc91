//! The loop: memory, the score, each reason to stop and each choice afterwards.

use std::time::Duration;

use rexpect::process::Signal;
use serde_json::{Value, json};

use super::{NOTES, Script, column, edits, fix, fix_command, notes, opinion, prompts, replace, times_asked};
use crate::support::Repo;

const FILE: &str = "--file notes.txt";

/// Every round has the same complaint, and every fix pushes it a line down.
fn endless() -> Script {
    let script = (1..=8)
        .fold(Script::default(), |script, round| script.finds(round, &[opinion("stubborn", round as u32 + 2, "high")]));
    script.on("fixer", &replace("one", "added\none"))
}

fn stop_and_scores(report: &Value) -> String {
    format!("{} {}", report["stop"].as_str().unwrap_or("none"), column(report, "rounds", "score"))
}

#[test]
fn an_approved_patch_is_only_proposed_and_each_fix_is_a_patch_of_its_own() {
    let repo = notes();
    let script = Script::default()
        .finds(
            1,
            &[
                opinion("first", 2, "high"),
                opinion("second", 3, "medium"),
                opinion("third", 4, "medium"),
                opinion("style", 5, "low"),
            ],
        )
        .on("fixer*\"first\"", &replace("one", "1"))
        .on("fixer*\"third\"", &replace("three", "3"))
        .on("recheck*\"second\"", &json!({"holds": false, "reason": "Gone with the first."}));
    let report = fix(&repo, script, FILE).exits(5).json();
    assert_eq!((&report["result"], stop_and_scores(&report)), (&json!("proposed"), "approved 15 0".to_owned()));
    assert_eq!(
        column(&report, "fixes", "id") + " " + &column(&report, "fixes", "outcome"),
        "O1 O2 O3 fixed resolved fixed"
    );
    insta::assert_snapshot!(repo.breaker("show ../run").report());

    repo.git("apply ../run/fixes/01-001-O1.patch");
    repo.git("apply ../run/fixes/01-003-O3.patch");
    assert_eq!(repo.read("notes.txt"), "Heading\n1\ntwo\n3\nfour\n");
    repo.git("apply --reverse ../run/fix.patch");
    assert_eq!(repo.read("notes.txt"), NOTES);
}

#[test]
fn a_reviewer_remembers_for_five_rounds_or_has_fresh_eyes_for_three() {
    let fewer =
        |round: usize| (0..6 - round).map(|line| opinion("doubt", 100 + line as u32, "high")).collect::<Vec<_>>();
    let script = (1..=5).fold(Script::default(), |script, round| script.finds(round, &fewer(round)));
    for (options, expected, remembers) in [("", "cap 40 48 36 24 12", true), ("--memory fresh", "cap 40 48 36", false)]
    {
        let repo = notes();
        let report =
            fix(&repo, script.clone().on("fixer", &replace("one", "one!")), &format!("{FILE} --no-vote {options}"))
                .exits(5)
                .json();
        assert_eq!(stop_and_scores(&report), expected);
        assert!(column(&report, "rounds", "trend").starts_with("null warning converging"));
        let second = prompts(&repo, "finder:general", 2);
        assert_eq!([second.contains(r#""id":"O1""#), second.contains("+one!!!!!")], [remembers; 2]);
        assert_eq!(
            (prompts(&repo, "fixer", expected.split(' ').count() - 1), times_asked(&repo, "retro")),
            (String::new(), 1)
        );
    }
}

#[test]
fn a_skipped_item_stays_open_and_a_round_with_no_edit_stalls() {
    let repo = notes();
    let script = Script::default()
        .finds(1, &[opinion("meant", 2, "high"), opinion("slip", 3, "high")])
        .finds(2, &[opinion("a mere quibble", 2, "low")])
        .on("fixer*slip", &replace("two", "2"));
    let report = fix(&repo, script.clone(), FILE).exits(5).json();
    assert_eq!([stop_and_scores(&report), column(&report, "opinions", "title")], ["stalled 16 12", "meant"]);
    assert_eq!(column(&report, "fixes", "outcome"), "skipped fixed skipped");

    script.on("fixer*skipped: It is meant so", &replace("one", "1")).save(&repo);
    assert_eq!(stop_and_scores(&repo.breaker("resume ../run --format json").json()), "stalled 16 12");
    assert_eq!(
        stop_and_scores(&repo.breaker("resume ../run --then continue --format json").json()),
        "approved 16 12 0"
    );
    repo.breaker("resume ../run --then rollback:1 --apply").exits(2).says("this one has not");
}

fn tripped() -> Repo {
    let repo = notes();
    let report = fix(&repo, endless(), &format!("{FILE} --apply")).exits(5).json();
    assert_eq!([stop_and_scores(&report), column(&report, "opinions", "id")], ["tripped 8 12 12", "O1"]);
    assert_eq!((&report["retro"]["cause"], repo.read("notes.txt").as_str()), (&json!("weak-fixes"), NOTES));
    repo
}

#[test]
fn after_tripping_nothing_is_applied_until_the_user_accepts_which_clears_nothing() {
    let repo = tripped();
    repo.breaker("resume ../run").exits(5).says("Round 3: score 12, tripped").says("--then CHOICE");
    repo.writing("resume ../run --then accept").exits(5).says("1 opinion open");
    assert_eq!((repo.read("notes.txt").matches("added").count(), times_asked(&repo, "retro")), (2, 1));
}

#[test]
fn rolling_back_gives_the_copy_that_a_round_reviewed() {
    let repo = tripped();
    repo.breaker("resume ../run --then rollback:4").exits(2).says("there is no round 4");
    repo.writing("resume ../run --then rollback:2").exits(5);
    assert_eq!(repo.read("notes.txt").matches("added").count(), 1);
    repo.breaker("resume ../run --then continue").exits(2).says("is rolled back to round 2");
    repo.writing("resume ../run --then rollback:1").exits(5).says("In all: 0 fixed");
    assert_eq!(
        [repo.read("notes.txt"), repo.read("../run/backup/notes.txt"), repo.read("../run/fix.patch")],
        [NOTES, NOTES, ""]
    );
}

#[test]
fn escalating_writes_a_page_and_applies_nothing() {
    let repo = tripped();
    repo.breaker("resume ../run --then escalate").exits(5).says("escalation.md");
    let page = repo.read("../run/escalation.md");
    assert!(page.contains("stubborn") && page.contains("It keeps coming back.") && page.contains("Round 3"), "{page}");
}

#[test]
fn continuing_gives_three_more_rounds_unless_it_trips_again() {
    let repo = tripped();
    assert_eq!(
        stop_and_scores(&repo.breaker("resume ../run --then continue --format json").json()),
        "tripped 8 12 12 12"
    );

    let (repo, severities) = (notes(), ["high", "high", "medium", "low"]);
    let script = (1..)
        .zip(severities)
        .fold(Script::default(), |script, (round, severity)| script.finds(round, &[opinion("doubt", 1, severity)]));
    fix(&repo, script.on("fixer", &replace("one", "one!")), &format!("{FILE} --rounds 1 --fail-on low")).exits(5);
    assert_eq!(
        stop_and_scores(&repo.breaker("resume ../run --then continue --format json").json()),
        "cap 8 12 4.5 1.5"
    );
}

#[test]
fn on_a_terminal_the_choice_is_asked_for() {
    let repo = notes();
    let mut command = repo.command(&fix_command(&repo, endless(), &format!("{FILE} --apply")));
    command.env("TERM", "xterm");
    let mut session = rexpect::session::spawn_command(command, Some(120_000)).unwrap();
    session.exp_string("8, 12, 12").unwrap();
    session.exp_string("decide later").unwrap();
    // The end of a model's process may be signalled this late, and must not be taken for Ctrl-C.
    for _ in 0..20 {
        session.process_mut().signal(Signal::SIGCHLD).unwrap();
        std::thread::sleep(Duration::from_millis(5));
    }
    session.send_line("rollback:2").unwrap();
    let shown = session.exp_eof().unwrap();
    assert!(shown.contains(r#""choice": "rollback:2""#), "{shown}");
    assert_eq!(repo.read("notes.txt").matches("added").count(), 1);
}

#[test]
fn rounds_after_your_own_edits_obey_the_same_rules() {
    let repo = notes();
    let review = |options: &str| repo.breaker(&format!("review {options} --format json")).exits(5).json();
    review(&format!("{FILE} --reviewer {}", endless().save(&repo)));
    for expected in ["none 8 12", "tripped 8 12 12"] {
        repo.write("notes.txt", repo.read("notes.txt").replace("one", "mine\none"));
        let report = review("--after last");
        assert_eq!([stop_and_scores(&report), column(&report, "opinions", "id")], [expected, "O1"]);
    }
    assert!(prompts(&repo, "finder:general", 2).contains("+mine"));
    repo.breaker("review --after last").exits(2).says("--then continue");
    repo.breaker("resume last --then rollback:1 --apply").exits(4).says("undoes your own edits");
    repo.breaker("resume last --then accept").exits(5);
    repo.breaker("resume last --then continue").exits(5);
    assert_eq!(stop_and_scores(&review("--after last")), "tripped 8 12 12 16");
}

#[test]
fn a_fix_starts_from_a_reviews_open_opinions() {
    let repo = notes();
    let script = Script::default()
        .finds(1, &[opinion("slip", 2, "high")])
        .on("fixer", &edits(&[("./notes.txt", Some("one"), "1")]));
    let model = script.save(&repo);
    repo.breaker(&format!("review {FILE} --reviewer {model}")).exits(5);
    repo.writing(&format!("fix --from last --fixer {model} --apply")).exits(0).says("APPROVED");
    assert_eq!((times_asked(&repo, "finder:general 1"), repo.read("notes.txt")), (1, NOTES.replace("one", "1")));
    repo.breaker(&format!("fix --from last --fixer {model}")).exits(2).says("has fixes of its own");
    repo.breaker(&format!("review {FILE} --reviewer {}", Script::default().save(&repo))).exits(0);
    repo.breaker(&format!("fix --from last --fixer {model}")).exits(2).says("has no open opinion");
}

#[test]
fn the_next_round_keeps_its_base_after_a_commit_and_shows_no_secret() {
    let repo = Repo::with_regression();
    repo.git("branch --force main change");
    repo.git("switch main");
    repo.write("src/more.rs", "// Not committed yet.\n");
    repo.breaker(&format!("review --reviewer {}", Script::default().save(&repo))).exits(0);
    repo.write("prod.env", "KEY=hunter2");
    repo.commit("More");
    repo.breaker("review --after last").exits(0);
    let second = prompts(&repo, "finder:general", 2);
    assert!(second.contains("+// Not committed yet.") && !second.contains("hunter2"));
}
