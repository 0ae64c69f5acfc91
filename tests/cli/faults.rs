//! A run that is interrupted, or not alone, gives no wrong result and leaves nothing behind.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::Repo;

const STAGES: [&str; 6] = ["record  ", "fetching", "running canaries", "test 1 of", "measuring", "asking the Judge"];

/// The Judge answers only once `../verdict` is there, so that no stage can be the last before the signal comes.
fn options(repo: &Repo) -> String {
    let judge =
        format!("cd {}; until [ -e verdict ] || [ ! -e repo ]; do sleep 0.1; done; cat verdict", repo.beside(""));
    format!("--no-probes --candidates ../candidates.json --judge 'cmd:{judge}' --out ../run")
}

/// The signal is sent as each stage begins, and the run is resumed after each.
fn survives(signal: &str, exit: Option<i32>, sandbox: &str) {
    let repo = Repo::with_regression();
    let (before, mut arguments) = (repo.state(), format!("{} --sandbox {sandbox}", options(&repo)));
    for stage in 0..STAGES.len() {
        let mut command = repo.command(&arguments);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| STAGES[stage..].iter().any(|later| line.contains(later))), "{}", STAGES[stage]);
        assert!(repo.program("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success());
        assert_eq!(child.wait().unwrap().code(), exit, "{}", STAGES[stage]);
        assert!(!repo.path().join("../run/report.json").exists() && repo.state() == before);
        arguments = format!("resume ../run --sandbox {sandbox}");
    }
    repo.write("../verdict", crate::support::verdict("defect", "high").to_string());
    repo.breaker(&arguments).exits(1).says("the Judge confirmed 1 true defect");
}

#[test]
fn ctrl_c_at_every_stage() {
    survives("INT", Some(130), "local");
}

#[test]
fn sigterm_at_every_stage() {
    survives("TERM", Some(143), "local");
}

#[test]
fn kill_9_at_every_stage() {
    survives("KILL", None, "local");
}

#[test]
fn two_runs_at_once_in_one_repository_do_not_disturb_each_other() {
    let repo = Repo::with_regression();
    repo.write("src/uncommitted.rs", "");
    let start = || {
        repo.command("--no-probes --candidates ../candidates.json")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    assert_eq!([start(), start()].map(|mut child| child.wait().unwrap().code()), [Some(3); 2]);
    assert_eq!(repo.leftovers(), [""; 0]);
}
