//! One review on several machines.

use serde_json::{Value, json};

use super::{VERIFY, copy};
use crate::support::{Fixture, Forge, Repo};

/// `share` has its regression, and `tip` is rewritten harmlessly.
fn two_functions() -> Repo {
    let tip = |body: &str| format!("pub fn tip(total: u8) -> u8 {{\n    {body}\n}}\n");
    let repo = Fixture::load("regression")
        .repo_with(|repo| repo.write("src/lib.rs", repo.read("src/lib.rs") + &tip("total / 2")));
    repo.write("src/lib.rs", repo.read("src/lib.rs") + &tip("total >> 1"));
    repo.commit("Shift");
    repo
}

fn verified(report: &Value) -> Vec<&Value> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.filter(|finding| finding["status"] == "verified").map(|finding| &finding["id"]).collect()
}

#[test]
fn the_probes_of_each_shard_add_up_to_the_whole_review() {
    let repo = two_functions();
    let whole = repo.breaker("--probe-time 1 --format json").exits(3).json();
    let reach = |report: &Value| [0, 1].map(|function| report["exercised"][function]["reach"] == "entered");
    let shard = |number| repo.breaker(&format!("--probe-time 1 --shard {number}/3 --out ../{number} --format json"));
    assert_eq!(reach(&shard(1).exits(3).json()), [true, false]);
    let second = shard(2).exits(0).json();
    assert_eq!((reach(&second), &second["result"]), ([false, true], &json!("partial")));
    let idle = repo.breaker("--probe-time 1 --no-own-tests --shard 3/3 --out ../3");
    assert!(!idle.exits(0).stderr.contains("canaries"));

    let merged = repo.breaker("merge ../3 ../2 ../1 --format json").exits(3).json();
    assert_eq!((verified(&merged), reach(&merged)), (verified(&whole), [true, true]));
    repo.breaker(&format!("resume last --judge {}", repo.judge("defect", "high"))).exits(1);
    repo.breaker(&format!("merge ../1 ../2 ../3 --judge {}", repo.judge("noise", "low"))).exits(0).says("PASS");

    repo.breaker("merge ../2 ../3 ../lost").exits(4).says("shard 1/3 is missing");
    repo.breaker("resume last").exits(4).says("shard 1/3 is missing");
    repo.breaker("merge ../lost").exits(4).says("every shard is missing");
    repo.write("../3/journal.jsonl", "");
    repo.breaker("merge ../2 ../3").exits(4).says("shard 3/3 did not finish");
}

#[test]
fn the_personas_of_a_shard_are_asked_only_about_its_symbols() {
    let repo = two_functions();
    repo.breaker(&format!("--write-only --shard 2/2 --breaker {}", repo.author())).exits(0);
    let prompt = repo.read("../author/persona:spec.prompt");
    assert!(
        prompt.contains("+    total >> 1") && prompt.contains("reviewed separately: `share in src/lib.rs`"),
        "{prompt}"
    );
}

#[test]
fn only_the_shards_of_one_review_are_merged() {
    let repo = Repo::with_regression();
    for (options, name) in [("--shard 1/2", "a"), ("--shard 1/2", "b"), ("--shard 2/3", "c"), ("", "d")] {
        repo.breaker(&format!("{VERIFY} --write-only {options} --out ../{name}"));
    }
    repo.breaker("merge ../a ../b").exits(2).says("are the same shard");
    repo.breaker("merge ../a ../c").exits(2).says("are not of one review");
    repo.breaker("merge ../a ../d").exits(2).says("was not made with --shard");
    for shard in ["0/2", "3/2", "1", "1/999"] {
        repo.breaker(&format!("--shard {shard}")).exits(2).says("a shard is K/N");
    }
}

#[tokio::test]
async fn one_machines_trouble_undoes_no_proof_and_only_the_merged_report_is_posted() {
    let forge = Forge::serving(two_functions()).await;
    let judge = forge.repo.judge("defect", "high");
    forge
        .breaker(&format!("42 {VERIFY} --shard 1/2 --judge {judge} --out ../1 --post"))
        .exits(1)
        .says("a shard is not the whole");
    forge.breaker("42 --no-probes --breaker cmd:false --shard 2/2 --out ../2").exits(4);
    assert_eq!(forge.reviews(), [""; 0]);
    copy(&forge.repo, "../1", "../copy");
    std::fs::remove_dir_all(forge.repo.path().join(".git/breaker")).unwrap();
    forge.breaker("merge ../copy ../2 --post").exits(1).says("no tests from");
    assert!(forge.reviews()[0].contains("BLOCKED"));
}
