//! `--prove`: execution overrules votes.

use serde_json::{Value, json};

use super::{QUOTES, Script, about_share, column, times_asked, vote};
use crate::support::{Fixture, Repo, verdict};

fn test(title: &str, code: &str) -> Value {
    let code = format!("#[test]\nfn {title}() {{\n    {code}\n}}\n");
    json!({"candidates": [{"title": title, "test": {"name": title, "path": format!("tests/{title}.rs"), "code": code}}]})
}

#[test]
fn a_verified_opinion_becomes_a_finding_and_a_refuted_one_is_dropped_whatever_the_votes() {
    let repo = Repo::with_regression();
    let on_line = |title, line| {
        let mut opinion = about_share(title);
        opinion["line"] = json!(line);
        opinion
    };
    let script = Script::default()
        .finds(1, &[on_line("by_zero", 3), on_line("by_two", 2), on_line("by_magic", 1)])
        .on("prove*by_zero", &Fixture::load("regression").candidates())
        .on("prove*by_two", &test("halves", "assert_eq!(shop::share(4, 2), 2);"))
        .on("prove", &test("magic", "shop::magic();"))
        .on("repair", &json!({"candidates": []}))
        .on("lens:*by_zero", &vote(false, QUOTES[1]));
    let report =
        repo.breaker(&format!("review --prove --breaker {} --format json", script.save(&repo))).exits(3).json();
    assert_eq!(
        column(&report, "findings", "from") + " " + &column(&report, "findings", "reason"),
        "O1 O2 O3 regression refuted invalid"
    );
    assert_eq!(column(&report, "opinions", "standing"), "confirmed dropped");
    assert_eq!((times_asked(&repo, "lens"), &report["rounds"]), (3, &json!([])));

    repo.breaker("review --after last").exits(2).says("a verified failure in an incomplete round");
    repo.breaker("fix --from last --fixer cmd:false").exits(2).says("a verified failure that no Judge has seen");
    let judge = repo.model("judge", &[], &verdict("defect", "high"));
    let judged = repo.breaker(&format!("resume last --judge {judge} --format json")).exits(1).json();
    assert_eq!((times_asked(&repo, "prove"), &judged["rounds"][0]["score"]), (3, &json!(16)));

    repo.breaker("resume last --fail-on critical").exits(0);
    repo.breaker("resume last --fail-on high").exits(1);

    repo.git("checkout main -- src/lib.rs");
    repo.write("src/more.rs", "");
    let next = repo.breaker("review --after last --format json").exits(0).json();
    assert_eq!(column(&next, "rounds", "score"), "16 0");
}

#[test]
fn that_no_test_was_written_is_not_inconclusive_but_that_none_could_run_is() {
    let repo = Repo::with_regression();
    let review = |proof: &Value, options: &str| {
        let script = Script::default().finds(1, &[about_share("by_zero")]).on("prove", proof);
        repo.breaker(&format!("review --prove --reviewer {} {options}", script.save(&repo)))
    };
    review(&json!({"candidates": []}), "").exits(5);
    review(&Fixture::load("regression").candidates(), "--test 'make check'").exits(4).says("no test runner");
}
