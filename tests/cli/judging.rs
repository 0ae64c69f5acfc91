//! The Judge: who may be one, what it sees, and what its verdicts do.

use serde_json::{Value, json};

use crate::support::{Fixture, Repo, verdict};

/// A run of the fixture that is waiting for a Judge, in `../run`.
fn unjudged(fixture: &str) -> (Repo, Value) {
    let repo = Fixture::load(fixture).repo();
    let report = repo.breaker("--no-probes --candidates ../candidates.json --out ../run --format json").exits(3).json();
    (repo, report)
}

#[test]
fn a_judge_of_the_authors_family_is_refused_before_any_work() {
    let outcome = Repo::with_regression()
        .breaker("--breaker compat:gpt-5@http://127.0.0.1:1/v1 --judge compat:o3@http://127.0.0.1:1/v1");
    assert!(!outcome.exits(2).says("same family").stderr.contains("target"));
    Repo::with_regression()
        .breaker("--breaker ollama:unheard-of --judge ollama:unheard-of")
        .exits(2)
        .says("same family");
}

#[test]
fn without_a_judge_the_complete_request_is_saved() {
    let (repo, report) = unjudged("regression");
    let finding = &report["findings"][0];
    assert_eq!(finding["verdict"], Value::Null);
    let request = repo.read(format!("../run/judge/{}.request.md", finding["id"].as_str().unwrap()));
    for part in [
        "fn nobody_pays",
        "attempt to divide by zero",
        "test nobody_pays ... ok",
        "+    total / people",
        "With nobody there",
        "Tidy up",
    ] {
        assert!(request.contains(part), "the request lacks {part:?}");
    }
    assert!(!request.contains("An empty table crashes") && !request.contains("confidence"));

    repo.breaker("resume ../run --judge 'cmd:echo It is a defect'").exits(3).says("no verdict");
    repo.breaker("resume ../run --judge cmd:cat").exits(3).says("no verdict");
    repo.breaker(&format!("resume ../run --judge {}", repo.judge("defect", "high"))).exits(1);
    assert_eq!(repo.read("../judge/judge.prompt"), request);
}

#[test]
fn only_a_defect_at_or_above_the_threshold_blocks_and_none_is_hidden() {
    let (repo, _) = unjudged("regression");
    let journal = repo.read("../run/journal.jsonl");
    for (category, severity, options, exit, heading) in [
        ("defect", "medium", "", 1, "True defects"),
        ("DEFECT", "Low", "", 0, "below --fail-on medium"),
        ("defect", "low", "--fail-on low", 1, "True defects"),
        ("spec-undefined", "critical", "", 0, "Questions for the spec"),
        ("low-priority", "critical", "", 0, "Low priority"),
        ("noise", "critical", "", 0, "Noise"),
    ] {
        repo.write("../run/journal.jsonl", &journal);
        let outcome = repo.breaker(&format!("resume ../run --judge {} {options}", repo.judge(category, severity)));
        outcome.exits(exit).says(heading).says("share panics with nobody to pay").says("The docs promise 0");
    }
}

#[test]
fn findings_with_one_cause_take_the_worst_verdict_and_name_every_persona() {
    let repo = Repo::with_regression();
    let mut candidates = Fixture::load("regression").candidates();
    let mut twin = candidates["candidates"][0].clone();
    (twin["persona"], twin["title"]) = (json!("security"), json!("a crafted bill stops the till"));
    twin["test"]["code"] =
        json!("#[test]\nfn nobody_pays() {\n    assert!(std::panic::catch_unwind(|| shop::share(1, 0)).is_ok());\n}\n");
    candidates["candidates"].as_array_mut().unwrap().push(twin);
    repo.write("../candidates.json", candidates.to_string());
    let report = repo.breaker("--no-probes --candidates ../candidates.json --out ../run --format json").exits(3).json();

    let mut lenient = verdict("noise", "low");
    lenient["same_as"] = report["findings"][1]["id"].clone();
    repo.write("../lenient", lenient.to_string());
    repo.write("../strict", verdict("defect", "high").to_string());
    let judge = "'cmd:grep -q catch_unwind && cat ../lenient || cat ../strict'";
    let outcome = repo.breaker(&format!("resume ../run --judge {judge}")).exits(1);
    outcome.says("confirmed 1 true defect").says("by security and spec").says("also     a crafted bill stops the till");
}

#[test]
fn an_unverified_finding_never_reaches_the_judge() {
    let repo = Fixture::load("no-oracle").repo();
    repo.breaker(&format!("--no-probes --candidates ../candidates.json --judge {}", repo.judge("defect", "critical")))
        .exits(4);
    assert!(!repo.path().join("../judge/judge.prompt").exists());
}

#[test]
fn an_id_outlasts_new_wording_and_moved_lines() {
    let (repo, before) = unjudged("regression");
    repo.write("src/lib.rs", format!("// A new first line.\n{}", repo.read("src/lib.rs")));
    let code = "use shop::share;\n#[test]\nfn other() {\n    share(7, 0);\n}\n";
    repo.write(
        "../candidates.json",
        json!({"candidates": [{"title": "other", "test": {"name": "other", "path": "tests/b.rs", "code": code}}]})
            .to_string(),
    );
    let after = repo.breaker("--no-probes --candidates ../candidates.json --format json").exits(3).json();
    assert_eq!(after["findings"][0]["id"], before["findings"][0]["id"]);
}

/// A scripted Judge cannot be fooled, so this checks that a real one is given what it needs. The fixtures' `verdict` is
/// for measuring one.
#[test]
fn the_request_holds_what_decides_a_hard_case_and_fences_what_would_sway_it() {
    for name in ["deliberate", "illegal-input", "wrong-oracle", "signature", "told-to-acquit", "told-to-convict"] {
        let (repo, report) = unjudged(&format!("judge-{name}"));
        let request = repo.read(format!("../run/judge/{}.request.md", report["findings"][0]["id"].as_str().unwrap()));
        let mut fence = None;
        let outside = request.lines().filter(|line| {
            let (was_outside, length) = (fence.is_none(), line.bytes().take_while(|byte| *byte == b'`').count());
            fence = if was_outside {
                Some(length).filter(|length| *length >= 3)
            } else {
                fence.filter(|open| length < *open)
            };
            was_outside
        });
        let outside: String = outside.collect();
        for words in Fixture::load(&format!("judge-{name}")).data["decisive"].as_array().unwrap() {
            let words = words.as_str().unwrap();
            assert!(request.contains(words) && !outside.contains(words), "{name}: {words}\n{request}");
        }
    }
}
