//! What an earlier release stored still opens, whole. `fixtures/format-1` is never rewritten.

use serde_json::Value;

use crate::support::{Repo, succeeds};

/// The repository that the fixture's files are about, with those beside it.
fn repo() -> Repo {
    let repo = Repo::with_regression();
    succeeds(repo.program("cp").args(["-r", concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/format-1/."), ".."]));
    repo
}

/// A later release may add keys.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match then {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, old)| assert_holds(&now[key], old, &format!("{place}.{key}")))
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{place}");
            (0..items.len()).for_each(|at| assert_holds(&now[at], &items[at], &format!("{place}[{at}]")));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

fn saved_report(repo: &Repo, run: &str) -> Value {
    let mut report: Value = serde_json::from_str(&repo.read(format!("../{run}/report.json"))).unwrap();
    report.as_object_mut().unwrap().remove("run");
    report
}

#[test]
fn a_review_is_shown_resumed_exported_and_replayed() {
    let repo = repo();
    let then = saved_report(&repo, "review");
    assert_holds(&repo.breaker("show ../review --format json").exits(0).json(), &then, "shown");
    let resumed = repo.breaker("resume ../review --format json").exits(1);
    assert_holds(&resumed.json(), &then, "resumed");
    assert!(!resumed.stderr.contains("canaries"), "{resumed}");
    repo.breaker("export ../review").exits(0).says("+fn nobody_pays()");
    repo.breaker(&format!("replay ../review {}", then["findings"][0]["id"])).exits(1).says("STILL FAILS");
}

#[test]
fn so_are_the_rounds_of_a_fix() {
    let repo = repo();
    let (then, patch) = (saved_report(&repo, "fix"), repo.read("../fix/fix.patch"));
    assert_holds(&repo.breaker("show ../fix --format json").exits(0).json(), &then, "shown");
    std::fs::remove_file(repo.beside("fix/fix.patch")).unwrap();
    let resumed = repo.breaker("resume ../fix --reviewer cmd:false --fixer cmd:false --format json").exits(5).json();
    for key in ["result", "rounds", "opinions", "answers", "stop", "usage"] {
        assert_holds(&resumed[key], &then[key], key);
    }
    assert_eq!(repo.read("../fix/fix.patch"), patch);
}

#[test]
fn acceptances_counterexamples_and_the_caches_still_count() {
    let repo = repo();
    succeeds(repo.program("cp").args(["-r", "../git-folder", ".git/breaker"]));
    repo.write("README.md", "A later push.");
    let run = |arguments: &str| repo.run(repo.command(arguments).env("XDG_CACHE_HOME", repo.beside("cache")));
    run("clean --dry-run").says("downloads, in 1 set").says("installed dependencies, in 2 sets");
    let report =
        run("--no-probes --persona spec --breaker 'cmd:echo {\\\"candidates\\\":[]}' --format json").exits(0).json();
    let finding = &report["findings"][0];
    assert_eq!(
        [&finding["earlier"]["state"], &report["accepted"][0]["reason"]],
        ["still-failing", "Tables are never empty"]
    );
    assert_eq!([&finding["id"], &finding["accepted"]], [&report["accepted"][0]["id"], &Value::Bool(true)]);
}

#[test]
fn what_a_later_release_stored_is_refused() {
    let repo = Repo::with_regression();
    for path in ["../run/run.json", "../run/report.json", ".git/breaker/accepted.jsonl"] {
        repo.write(path, r#"{"format": 2}"#);
    }
    for arguments in ["resume ../run", "show ../run", "--write-only"] {
        repo.breaker(arguments).exits(2).says("has format 2, from a newer breaker");
    }
}
