//! An acceptance covers the failure that was seen, value included.

use serde_json::{Value, json};

use super::{VERIFY, blocking};
use crate::support::{Forge, Outcome, Repo};

/// Its message has a timing, an address, a temporary path and the line that `rate` is on.
const TEST: &str = r#"#[test]
fn one() {
    let (now, (rate, line)) = (std::time::SystemTime::now(), shop::rate());
    assert!(rate == 1, "got {rate} from src/lib.rs:{line} at {:p}, {now:?}, in /tmp/run-{line}, took {line} ms", &now);
}
"#;

fn source(rate: i32, line: usize) -> String {
    format!("{}pub fn rate() -> (i32, u32) {{\n    ({rate}, line!())\n}}\n", "// Rates.\n".repeat(line))
}

/// The result has gone from 1 to 2 on the branch `change`.
fn shop() -> Repo {
    let repo = Repo::empty();
    repo.write("Cargo.toml", "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n");
    repo.write("src/lib.rs", source(1, 0));
    repo.commit("Open the shop");
    repo.git("switch --create change");
    push(&repo, 2, 0);
    let candidate = json!({"title": "another rate", "test": {"name": "one", "path": "tests/one.rs", "code": TEST}});
    repo.write("../candidates.json", json!({"candidates": [candidate]}).to_string());
    repo
}

fn push(repo: &Repo, rate: i32, line: usize) {
    repo.write("src/lib.rs", source(rate, line));
    repo.commit("Set the rate");
}

fn id_in(outcome: &Outcome) -> String {
    outcome.json()["findings"][0]["id"].as_str().unwrap().to_owned()
}

#[test]
fn the_flag_survives_noise_but_not_another_value() {
    let repo = shop();
    let review = |more: &str| repo.breaker(&format!("{VERIFY} {more}"));
    let accept = format!("--accept {}=meant", id_in(&review("--format json").exits(3)));
    push(&repo, 2, 5);
    review(&accept).exits(0).says("1 finding accepted");
    push(&repo, -999_999, 5);
    review(&accept).exits(3).says("another result than the one that Ann accepted");
    repo.breaker(&format!("resume last {accept}")).exits(0);
}

#[test]
fn one_that_release_0_1_stored_takes_its_value_from_its_record_or_else_from_the_next_run() {
    let repo = shop();
    let id = id_in(&repo.breaker(&format!("{VERIFY} --format json")).exits(3));
    repo.breaker(&format!("resume last --accept {id}=meant")).exits(0);
    let go_back = || {
        let line = json!({"format": 1, "line_of_work": "change", "id": id, "reason": "meant", "by": "Ann"});
        repo.write(".git/breaker/accepted.jsonl", line.to_string());
        std::fs::remove_dir_all(repo.path().join(".git/breaker/counterexamples")).unwrap();
    };
    go_back();
    push(&repo, -999_999, 0);
    repo.breaker(VERIFY).exits(3).says("another result");

    go_back();
    std::fs::remove_dir_all(repo.path().join(".git/breaker/runs")).unwrap();
    repo.breaker(VERIFY).exits(0);
    push(&repo, 3, 0);
    repo.breaker(VERIFY).exits(3).says("another result");
}

#[tokio::test]
async fn a_comment_is_about_the_value_that_was_reported_even_where_the_cache_is_lost() {
    let forge = Forge::serving(shop()).await;
    let options = format!("42 {} --post", blocking(&forge.repo));
    let forget = || std::fs::remove_dir_all(forge.repo.path().join(".git/breaker/counterexamples")).unwrap();
    let command =
        format!("/breaker accept {} Meant", id_in(&forge.breaker(&format!("{options} --format json")).exits(1)));
    forge.comment("ann", &command);
    forge.push("src/lib.rs", &source(-999_999, 0));
    forget();
    forge.breaker(&options).exits(1).says("another result than the one that ann accepted");
    forge.breaker("resume last").exits(1);

    forge.push("src/lib.rs", &source(2, 5));
    forge.breaker(&options).exits(0).says("ann accepted");

    forget();
    forge.state().reviews.clear();
    forge.state().comments[0]["created_at"] = Value::from("2019-12-31T00:00:00Z");
    forge.breaker("resume last").exits(1).says("no record is left of how it failed then");
    forge.comment("ann", &command);
    forge.breaker("resume last").exits(0);
}

#[test]
fn a_verdict_on_one_value_is_not_remembered_for_another() {
    let repo = shop();
    repo.write("src/lib.rs", source(2, 0).replace("(2,", "(include!(\"rate.rs\"),"));
    let options = format!("{VERIFY} --judge {}", repo.judge("noise", "low"));
    for (rate, times) in [("2", 1), ("2", 1), ("3", 2)] {
        repo.write("src/rate.rs", rate);
        repo.breaker(&options);
        assert_eq!(repo.times_asked("judge", "judge"), times, "{rate}");
    }
}
