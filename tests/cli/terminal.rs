//! What differs on a terminal: questions, a spinner and colour.

use rexpect::process::WaitStatus;
use rexpect::session::{PtySession, spawn_command};

use crate::support::Repo;

const GREEN: &str = "\u{1b}[32m";

fn on_a_terminal(repo: &Repo, arguments: &str, variables: &[(&str, &str)]) -> PtySession {
    let mut command = repo.command(arguments);
    command.env("TERM", "xterm").envs(variables.iter().copied());
    spawn_command(command, Some(120_000)).unwrap()
}

/// A change with no manifest, so no runner is detected.
fn loose_script() -> Repo {
    let repo = Repo::with_regression();
    repo.write("tool.py", "def run():\n    pass\n");
    repo
}

#[test]
fn with_no_runner_the_user_is_asked_and_may_choose_write_only() {
    let repo = loose_script();
    let mut session = on_a_terminal(&repo, "--uncommitted --candidates ../candidates.json", &[]);
    session.exp_string("Test command").unwrap();
    session.send_line("").unwrap();
    session.exp_string("WRITTEN").unwrap();
}

#[test]
fn or_give_a_command() {
    let repo = loose_script();
    let mut session = on_a_terminal(&repo, "--uncommitted --no-probes", &[("NO_COLOR", "1")]);
    session.exp_string("Test command").unwrap();
    session.send_line("python -m pytest").unwrap();
    session.exp_string("tests  pytest").unwrap();
}

#[test]
fn ctrl_c_ends_a_question() {
    let repo = loose_script();
    let mut session = on_a_terminal(&repo, "--uncommitted --candidates ../candidates.json", &[]);
    session.exp_string("Test command").unwrap();
    session.send_control('c').unwrap();
    session.exp_eof().unwrap();
    assert!(matches!(session.process().wait(), Ok(WaitStatus::Exited(_, 130))));
}

#[test]
fn without_a_terminal_nobody_is_asked() {
    loose_script().breaker("--uncommitted").exits(4).says("no test runner was detected");
}

#[test]
fn progress_is_a_spinner_and_colour_obeys_no_color() {
    let repo = Repo::with_regression();
    let shown = |variables| {
        on_a_terminal(&repo, &format!("--write-only --no-cache --breaker {}", repo.author()), variables)
            .exp_eof()
            .unwrap()
    };
    let (plain_step, fancy) = ("breaker: asking the personas", shown(&[]));
    assert!(fancy.contains(GREEN) && fancy.contains("asking the personas") && !fancy.contains(plain_step), "{fancy:?}");
    assert!(!shown(&[("NO_COLOR", "1")]).contains(GREEN));
    assert!(shown(&[("CI", "true")]).contains(plain_step));
}
