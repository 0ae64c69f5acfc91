//! What a coding agent uses: the brief, Claude Code's Stop hook, and the hook for pre-commit.

use serde_json::{Value, json};

use crate::support::{Outcome, Repo};

const SKILL: &str = include_str!("../../skills/breaker/SKILL.md");

#[test]
fn a_brief_names_the_unchecked_lines_and_the_command_that_runs_an_agents_tests() {
    let repo = Repo::with_regression();
    let between = |start: &str, end: &str| SKILL.split_once(start).unwrap().1.split_once(end).unwrap().0;
    let front: Value = serde_saphyr::from_str(between("---\n", "---\n")).unwrap();
    assert!(front["name"] == "breaker" && front["description"].as_str().unwrap().len() <= 1024);
    let brief =
        repo.breaker(&format!("{} --no-probes --breaker {}", between("Run `breaker ", "`"), repo.author())).exits(0);
    let brief = brief.says("src/lib.rs:3 + total / people").says("A new test belongs at a path like").stdout;
    assert_eq!(repo.times_asked("author", "persona:spec"), 0);
    let command = brief.lines().find_map(|line| line.strip_prefix("breaker resume ")).unwrap();
    repo.breaker(&format!("resume {}", command.replace("FILE", "../candidates.json"))).exits(3).says("nobody to pay");

    repo.write("src/lib.rs", "pub fn share(");
    assert!(repo.breaker("brief --no-probes").exits(4).stdout.starts_with("INCONCLUSIVE"));
}

#[test]
fn the_stop_hook_sends_claude_back_once_and_tells_the_user_what_it_did_not_review() {
    let repo = Repo::with_regression();
    let answer_to = |event: &str| repo.typing("stop-hook --probe-time 1 --persona spec", event).exits(0).json();
    let answer =
        |is_active: bool| answer_to(&json!({"hook_event_name": "Stop", "stop_hook_active": is_active}).to_string());
    let message = |answer: Value| {
        assert_eq!(answer["decision"], Value::Null);
        answer["systemMessage"].as_str().unwrap().to_owned()
    };
    assert!(message(answer(true)).contains("Run `breaker` to review it"));
    let first = answer(false);
    assert!(first["decision"] == "block" && first["reason"].as_str().unwrap().contains("divide by zero"), "{first}");
    assert!([true, false].map(answer).map(message).iter().all(|words| words.starts_with("breaker: UNJUDGED")));
    assert!(message(answer_to("not JSON")).contains("the work was not reviewed"));
    repo.git("switch main");
    assert!(message(answer(false)).contains("SKIPPED"));
    assert_eq!(answer(false), json!({}));
    assert!(message(repo.breaker("stop-hook --no-such-option").exits(0).json()).contains("--no-such-option"));
}

/// The hook runs the binary under test, since pre-commit would take minutes to build its own.
#[test]
#[ignore = "needs pre-commit"]
fn pre_commit_keeps_a_regression_from_being_committed() {
    let (repo, hooks) = (Repo::with_regression(), Repo::empty());
    hooks.write(".pre-commit-hooks.yaml", include_str!("../../.pre-commit-hooks.yaml"));
    hooks.commit("Offer the hook");
    let hook = json!({"id": "breaker", "language": "system", "args": ["--probe-time=1", "--persona=spec"]});
    let config = json!({"repos": [{"repo": hooks.path(), "rev": hooks.git("rev-parse HEAD"), "hooks": [hook]}]});
    repo.git("reset --soft main");
    repo.write(".pre-commit-config.yaml", config.to_string());
    repo.git("add --all");
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_breaker")).parent().unwrap();
    let mut shell = repo.program("sh");
    shell.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    shell
        .env("PRE_COMMIT_HOME", repo.beside("hooks"))
        .args(["-c", "pre-commit install && git commit --all --message Tidy"]);
    Outcome::new(&shell.output().unwrap(), &repo.path()).exits(1).says("UNJUDGED").says("divide by zero");
}
