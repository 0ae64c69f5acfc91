//! The run record, `--write-only`, `handoff:` and `resume`.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Fixture, Repo, signal, succeeds, verdict};

/// Answers every open request in `../handoff` and returns how many there were.
fn answer_requests(repo: &Repo, answer: impl Fn(&str) -> Value) -> usize {
    let paths = fs::read_dir(repo.beside("handoff")).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    let requests = paths.filter_map(|path| Some(format!("{}.answer.json", path.strip_suffix(".request.md")?)));
    let open: Vec<_> = requests.filter(|path| !fs::exists(path).unwrap()).collect();
    for path in &open {
        fs::write(path, format!("\u{feff}```json\r\n{}\r\n```\r\n", answer(path))).unwrap();
    }
    open.len()
}

#[test]
fn a_handoff_resumes_on_its_snapshot_without_redoing_work() {
    let repo = Repo::with_regression();
    repo.git("reset --soft main");
    repo.breaker("--no-probes --breaker handoff:../handoff --judge handoff:../handoff --out ../run")
        .exits(4)
        .says("waiting for answers");
    repo.git("reset --hard");
    repo.git("gc --prune=now");

    let found = |path: &str| {
        if path.contains("persona-spec") { Fixture::load("regression").candidates() } else { json!({"candidates": []}) }
    };
    assert_eq!(answer_requests(&repo, found), 3);
    repo.breaker("resume ../run").exits(3).says("waiting for answers");

    assert_eq!(answer_requests(&repo, |_| verdict("defect", "high")), 1);
    let elsewhere = repo.run(repo.command("resume ../run").current_dir(repo.beside("tmp"))).exits(1);
    assert!(!elsewhere.stderr.contains("canaries"), "{elsewhere}");
    fs::remove_dir_all(repo.beside("handoff")).unwrap();
    repo.breaker("resume ../run").exits(1);
}

#[test]
fn write_only_saves_the_tests_and_needs_no_sandbox() {
    let repo = Repo::with_regression();
    let mut command =
        repo.command(&format!("--write-only --sandbox docker --breaker {} --out ../run --format json", repo.author()));
    let report = repo.run(command.env("DOCKER_HOST", format!("unix://{}", repo.beside("none.sock")))).exits(0).json();
    assert_eq!(
        [&report["result"], &report["sandbox"], &report["findings"][0]["reason"]],
        [&json!("written"), &Value::Null, &json!("not-run")]
    );
    assert_eq!(report["findings"][0]["test"]["code"], repo.read("../run/tests/tests/nobody_pays.rs"));
    repo.breaker("--no-probes --candidates ../run/candidates.json").exits(3);
}

#[test]
fn write_only_with_nothing_written_is_not_green() {
    let repo = Repo::with_regression();
    repo.breaker(&format!("--write-only --breaker {}", repo.model("idle", &[], &json!({"candidates": []}))))
        .exits(4)
        .says("no test was written");
}

#[test]
fn with_no_runner_the_tests_are_still_saved() {
    let repo = Repo::with_regression();
    repo.breaker(&format!("--test 'make check' --breaker {} --out ../run", repo.author()))
        .exits(4)
        .says("`make check` starts no runner");
    assert!(repo.read("../run/tests/tests/nobody_pays.rs").contains("share(10, 0)"));
    repo.breaker("resume ../run --test 'cargo test' --no-probes").exits(3);
}

#[test]
fn a_copied_record_names_no_command() {
    let repo = Repo::with_regression();
    repo.breaker("--write-only --breaker 'cmd:touch ../ran' --out ../run").exits(4);
    fs::remove_file(repo.beside("ran")).unwrap();
    assert!(Command::new("cp").args(["-a", &repo.beside("run"), &repo.beside("copy")]).status().unwrap().success());
    repo.breaker("resume ../copy").exits(4).says("this record is a copy").says("the personas had not finished");
    assert!(!fs::exists(repo.beside("ran")).unwrap());
}

#[test]
fn a_folder_that_is_used_again_loses_nothing_and_half_a_line_is_dropped() {
    let repo = Repo::with_regression();
    for _ in 0..2 {
        repo.breaker("--write-only --candidates ../candidates.json --out ../run").exits(0);
    }
    let earlier = fs::read_dir(repo.beside("run/earlier")).unwrap().next().unwrap().unwrap().path();
    assert!(earlier.join("tests/tests/nobody_pays.rs").exists());
    repo.write("../run/journal.jsonl", repo.read("../run/journal.jsonl") + "{\"event\":\"prop");
    for _ in 0..2 {
        repo.breaker("resume ../run").exits(0).says("1 test in");
    }
}

#[test]
fn a_model_and_all_that_it_started_end_with_breaker_however_that_ends() {
    let repo = Repo::with_regression();
    succeeds(Command::new("mkfifo").arg(repo.beside("pipe")));
    for (name, exit) in [("KILL", None), ("INT", Some(130))] {
        let mut command = repo.command("--write-only --persona spec --breaker 'cmd:exec > ../pipe; sleep 600 & wait'");
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // Opening waits for the model to start, and reading waits for it to end.
        let pipe = fs::File::open(repo.beside("pipe")).unwrap();
        signal(&child, name);
        assert_eq!(child.wait().unwrap().code(), exit);
        assert_eq!(std::io::read_to_string(pipe).unwrap(), "");
    }
    assert_eq!(repo.leftovers(), [""; 0]);
    repo.breaker("--write-only --breaker 'cmd:sleep 600 & cat ../candidates.json' --model-timeout 60").exits(0);
}
