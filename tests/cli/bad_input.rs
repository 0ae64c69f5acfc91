//! Each mistake gets one message with its remedy, exit 2, and no work.

use crate::support::{Outcome, Repo};

fn refusal(outcome: Outcome) -> String {
    let outcome = outcome.exits(2);
    assert_eq!(outcome.stdout, "");
    outcome.steady(&outcome.stderr)
}

#[test]
fn bad_arguments() {
    let repo = Repo::with_regression();
    repo.write("../broken.json", "{\"candidates\": [{\"title\": }]}");
    repo.write("../untitled.json", r#"{"candidates": [{}]}"#);
    repo.write("../severe.json", r#"{"candidates": [{"title": "a", "severity": "huge"}]}"#);
    repo.write(
        "../escaping.json",
        r#"{"candidates": [{"title": "a", "test": {"name": "a", "path": "../a.rs", "code": ""}}]}"#,
    );
    repo.write("../wide.json", b"\xff\xfe{\0}\0");
    repo.write("../theirs/tests/mine.rs", "");
    let mistakes = [
        "nonsense",
        "main..nonsense",
        "--base nonsense",
        "main..change --base main",
        "change --uncommitted",
        "../theirs",
        "PR-42",
        "--candidates ../missing.json",
        "--candidates ../broken.json",
        "--candidates ../untitled.json",
        "--candidates ../severe.json",
        "--candidates ../escaping.json",
        "--candidates ../wide.json",
        "--spec ../missing.md",
        "--out ../theirs",
        "--breaker gpt",
        "--breaker compat:gpt",
        "--persona style",
        "--test ''",
        "--timeout 0",
        "--image rust --sandbox local",
        "resume ../theirs",
    ];
    let transcript: String =
        mistakes.iter().map(|mistake| format!("$ breaker {mistake}\n{}\n", refusal(repo.breaker(mistake)))).collect();
    let transcript = transcript.replace("\nFor more information, try '--help'.\n", "");
    insta::assert_snapshot!(transcript);
    assert!(!repo.path().join(".git/breaker/runs").exists());
}

#[test]
fn no_repository_and_no_commit() {
    let repo = Repo::empty();
    assert!(refusal(repo.breaker("")).contains("no commit yet"));
    let mut outside = repo.command("");
    outside.current_dir(repo.beside("tmp")).env("GIT_CEILING_DIRECTORIES", repo.beside(""));
    assert!(refusal(repo.run(&mut outside)).contains("inside a git working tree"));
}

#[test]
fn a_broken_config_and_one_that_names_a_model() {
    let repo = Repo::with_regression();
    for (config, complaint) in [
        ("critical = [", "line 1"),
        ("judge = 'cmd:true'", "unknown field `judge`"),
        ("critical = ['a[']", "unclosed"),
        ("critcal = []", "Did you mean `critical`?"),
        ("Fail_On = 'low'", "Did you mean `fail-on`?"),
        ("[[project]]\nsetpu = []", "Did you mean `setup`?"),
    ] {
        repo.write("breaker.toml", config);
        let message = refusal(repo.breaker(""));
        assert!(message.contains("breaker.toml") && message.contains(complaint), "{message}");
    }
}
