//! The commands that the README and the manual show, run as they are written.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Fixture, Forge, verdict};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Scripts stand in for the agents that the examples name, and the probes get little time or none.
const PRELUDE: &str = r#"set -o pipefail
breaker() {
    case $1 in
    '') set -- --probe-time 1 ;;
    -*) set -- "$@" --no-probes ;;
    init) set -- "$@" --yes --breaker "$MODEL" --judge "$MODEL --judging" ;;
    replay) set -- "${@/#ID/$("$BINARY" show last --format json | grep -m1 -oP '"id": "\K\w+')}" ;;
    fix) set -- "${@/#c@(laude|odex)/$MODEL}" ;;
    esac
    "$BINARY" "$@"
}"#;
const WRAPPER: &str = r#"#!/bin/sh
[ -s "$1" ] || exit
cargo test --offline --test "$(basename "$1" .rs)" || failure='<failure/>'
echo "<testsuite><testcase name='$2'>$failure</testcase></testsuite>" >"$3"
[ -z "$failure" ]"#;

/// In an order in which each finds what it needs: `last` is a blocked review, until `fix` starts.
fn commands() -> Vec<String> {
    let pages = fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|page| page.unwrap().path());
    let mut pages: Vec<_> = pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")).collect();
    pages.sort_by_key(|page| ["fix.md", "review.md", "ask.md"].iter().position(|late| page.ends_with(late)));
    let texts =
        [format!("{ROOT}/README.md").into()].into_iter().chain(pages).map(|page| fs::read_to_string(page).unwrap());
    let text: String = texts.collect();
    text.lines()
        .filter_map(|line| line.strip_prefix("$ "))
        .filter(|line| line.starts_with("breaker"))
        .map(Into::into)
        .collect()
}

#[tokio::test]
async fn every_documented_command_does_its_work() {
    let remote = Fixture::load("regression").repo_with(|repo| {
        repo.write("check.sh", WRAPPER);
        fs::set_permissions(repo.path().join("check.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    });
    let forge = Forge::serving(remote).await;
    let repo = &forge.repo;
    repo.git("fetch origin change:change");
    repo.git("switch change");
    repo.write("mine.json", repo.read("../candidates.json"));
    for path in ["mine.md", "PLAN.md", "../home/.netrc"] {
        repo.write(path, "Share the bill.");
    }
    let mend = json!({"file": "src/lib.rs", "old": "total / people", "new": "total.checked_div(people).unwrap_or(0)"});
    let candidates = serde_json::from_str(&repo.read("../candidates.json")).unwrap();
    let answers = [
        ("persona:spec", &candidates),
        ("judge", &verdict("defect", "high")),
        ("fixer", &json!({"action": "fixed", "layer": "code", "edits": [mend]})),
    ];
    let others = json!({"ready": true, "candidates": [], "opinions": [], "answer": "Either.", "disagreements": []});
    let model = repo.model("model", &answers, &others);

    let commands = commands();
    assert!(commands.len() > 12, "{commands:?}");
    for line in commands {
        let like = forge.command("");
        let mut shell = repo.program("bash");
        shell.envs(like.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.env("BINARY", like.get_program()).env("MODEL", model.trim_matches('\''));
        shell.envs(["NPM_TOKEN", "CARGO_REGISTRIES_OURS_TOKEN"].map(|name| (name, "t0ken")));
        shell.args(["-O", "extglob", "-c", &format!("{PRELUDE}\n{line}")]);
        let output = repo.in_a_home_of_its_own(&mut shell).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        assert!(matches!(output.status.code(), Some(0 | 1 | 3 | 5)), "`{line}`: {}\n{said}", output.status);
        // What `export` has added would be in the way of the same test.
        repo.git("clean --force -- tests");
    }
}
