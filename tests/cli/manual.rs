//! The commands that the README and the manual show, run as they are written.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use itertools::Itertools;
use serde_json::json;

use crate::support::{Fixture, Forge, Outcome, Repo, verdict};

/// Each with its exit code and some of its words, in an order in which it finds what it needs.
const EXPECTED: &[(&str, i32, &str)] = &[
    ("breaker demo", 0, "is not a char boundary"),
    ("breaker", 3, "UNJUDGED: 1 verified difference"),
    ("breaker init", 0, "Both answered"),
    ("breaker doctor", 0, "codex: it answers"),
    ("breaker --write-only --out ../tests", 0, "WRITTEN: 1 test in"),
    (r#"breaker --test "cargo test" PR-42"#, 1, "Reviewed PR-42"),
    ("breaker --candidates mine.json", 1, "my own test"),
    ("breaker --fetch-env NPM_TOKEN,CARGO_REGISTRIES_OURS_TOKEN --fetch-file ~/.netrc", 1, BLOCKED),
    ("breaker show last --format markdown", 0, "## breaker: BLOCKED"),
    ("breaker replay last ID", 1, "STILL FAILS"),
    ("breaker export last | git apply", 0, ""),
    ("breaker fix --from last --fixer claude", 5, "PROPOSED: nothing is open once the patch is applied"),
    (r#"breaker --test "./check.sh {file} {name} {report}""#, 1, BLOCKED),
    ("breaker fix --plan PLAN.md --fixer codex --apply", 0, "APPROVED"),
    (
        r#"breaker ask "Should carts live in Redis or in the database?" --constraint "No new service" --against mine.md"#,
        0,
        "In the database.",
    ),
];
const BLOCKED: &str = "BLOCKED: the Judge confirmed";
/// The Django test in `python.rs` runs this one.
pub(crate) const FOR_DJANGO: &str = r#"--test "python manage.py test --settings settings""#;

const WRAPPER: &str = r#"#!/bin/sh
[ -s "$1" ] || exit
cargo test --offline --test "$(basename "$1" .rs)" || failure='<failure/>'
echo "<testsuite><testcase name='$2'>$failure</testcase></testsuite>" >"$3"
[ -z "$failure" ]"#;

fn documented_commands() -> Vec<String> {
    let root = env!("CARGO_MANIFEST_DIR");
    let pages = fs::read_dir(format!("{root}/docs")).unwrap().map(|page| page.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    let text: String =
        pages.chain([format!("{root}/README.md").into()]).map(|page| fs::read_to_string(page).unwrap()).collect();
    let lines = text.lines().filter_map(|line| line.strip_prefix("$ ")).filter(|line| line.starts_with("breaker"));
    lines.map(|line| line.split(" #").next().unwrap().trim().to_owned()).sorted().collect()
}

fn write_program(repo: &Repo, path: &str, text: &str) {
    repo.write(path, text);
    fs::set_permissions(repo.path().join(path), PermissionsExt::from_mode(0o755)).unwrap();
}

/// Scripts stand in for the two agents. They have one answer for every role, and the spec persona's has a test too.
fn install_programs(repo: &Repo) {
    let mend = json!({"file": "src/lib.rs", "old": "total / people", "new": "total.checked_div(people).unwrap_or(0)"});
    let mut answer = verdict("defect", "high");
    let more = json!({
        "ready": true, "candidates": [], "opinions": [], "answer": "In the database.", "disagreements": [],
        "action": "fixed", "layer": "code", "edits": [mend],
    });
    answer.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let message = json!({"type": "item.completed", "item": {"type": "agent_message", "text": answer.to_string()}});
    repo.write("../codex.json", format!("{message}\n{}", json!({"type": "turn.completed"})));
    repo.write("../claude.json", json!({"is_error": false, "structured_output": answer}).to_string());
    answer["candidates"] = Fixture::load("regression").candidates()["candidates"].take();
    repo.write("../spec.json", json!({"is_error": false, "structured_output": answer}).to_string());

    let start = format!("#!/bin/sh\ncd {}\n", repo.beside(""));
    let claude = "if grep -q 'You are an existing caller'; then cat spec.json; else cat claude.json; fi";
    write_program(repo, "../bin/claude", &format!("{start}{claude}"));
    write_program(repo, "../bin/codex", &format!("{start}cat >/dev/null; cat codex.json"));
    symlink(env!("CARGO_BIN_EXE_breaker"), repo.beside("bin/breaker")).unwrap();
}

fn shell(forge: &Forge, line: &str) -> Command {
    let (repo, like) = (&forge.repo, forge.command(""));
    let mut shell = repo.program("bash");
    shell.envs(like.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("PATH", format!("{}:{}", repo.beside("bin"), std::env::var("PATH").unwrap())).env("TERM", "xterm");
    shell.envs(["NPM_TOKEN", "CARGO_REGISTRIES_OURS_TOKEN"].map(|name| (name, "t0ken")));
    repo.in_a_home_of_its_own(&mut shell).args(["-o", "pipefail", "-c", line]);
    shell
}

/// It needs a terminal, on which the user takes both proposals and agrees.
fn answer_init(shell: Command, words: &str) {
    let mut terminal = rexpect::session::spawn_command(shell, Some(60_000)).unwrap();
    for (question, reply) in [("--breaker [claude]", ""), ("--judge [codex]", ""), ("[y/N]", "y")] {
        terminal.exp_string(question).unwrap();
        terminal.send_line(reply).unwrap();
    }
    terminal.exp_string(words).unwrap();
}

#[test]
fn every_documented_command_has_an_expected_outcome() {
    let expected = EXPECTED.iter().map(|(line, ..)| line.to_string()).chain([format!("breaker {FOR_DJANGO}")]);
    assert_eq!(documented_commands(), expected.sorted().collect_vec());
}

#[tokio::test]
async fn every_documented_command_does_its_work() {
    let remote = Fixture::load("regression").repo_with(|repo| write_program(repo, "check.sh", WRAPPER));
    let forge = Forge::serving(remote).await;
    let repo = &forge.repo;
    repo.git("fetch origin change:change");
    repo.git("switch change");
    repo.write(".git/info/exclude", "mine.*\nPLAN.md");
    repo.write("mine.json", repo.read("../candidates.json").replace("share panics with nobody to pay", "my own test"));
    for path in ["mine.md", "PLAN.md", "../home/.netrc"] {
        repo.write(path, "Share the bill.");
    }
    install_programs(repo);
    let run = |line: &str| Outcome::new(&shell(&forge, line).output().unwrap(), &repo.path());

    for &(line, exit, words) in EXPECTED {
        match line.strip_suffix("ID") {
            _ if line == "breaker init" => answer_init(shell(&forge, line), words),
            Some(start) => {
                let report = run("breaker show last --format json").json();
                run(&format!("{start}{}", report["findings"][0]["id"].as_str().unwrap())).exits(exit).says(words);
            }
            None => drop(run(line).exits(exit).says(words)),
        }
        // The tests that `export` has added would be in the way of the same ones.
        assert_eq!(!repo.git("clean --force -- tests").is_empty(), line.contains("export"), "{line}");
    }
}
