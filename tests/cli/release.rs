//! What ships beside the binary.

use serde_json::{Value, json};

use crate::support::Repo;

#[test]
fn completions_and_the_man_page_know_the_options() {
    let repo = Repo::empty();
    for product in ["completions bash", "completions zsh", "completions fish"] {
        repo.breaker(&format!("generate {product}")).exits(0).says("fail-on").says("replay");
    }
    repo.breaker("generate man").exits(0).says(".TH breaker 1").says(r"\-\-fail\-on");
}

/// So that a key which the schema lacks is an error here, though not for users.
fn close(schema: &mut Value) {
    if schema.get("properties").is_some() {
        schema["additionalProperties"] = json!(false);
    }
    schema.as_object_mut().into_iter().flat_map(|object| object.values_mut()).for_each(close);
}

fn is_valid(repo: &Repo, kind: &str, files: &[String]) -> Result<(), String> {
    let mut schema = repo.breaker(&format!("generate {kind}-schema")).json();
    close(&mut schema);
    repo.write("../schema.json", schema.to_string());
    let output =
        repo.program("check-jsonschema").args(["--schemafile", "../schema.json"]).args(files).output().unwrap();
    output.status.success().then_some(()).ok_or(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
#[ignore = "needs check-jsonschema"]
fn the_schemas_describe_real_reports_and_configs() {
    let repo = Repo::with_regression();
    let opinion = json!({"opinions": [{"title": "t", "file": "src/lib.rs", "line": 3, "severity": "high"}]});
    let others =
        json!({"valid": true, "quote": "pub fn share", "source": "src/lib.rs", "action": "skipped", "answer": "a"});
    let model = repo.model("model", &[("finder:general", &opinion)], &others);
    let runs = [
        "main..main".to_owned(),
        format!(
            "--probe-time 1 --breaker {} --judge {} --accept 0123456789=why",
            repo.author(),
            repo.judge("defect", "high")
        ),
        format!("fix --reviewer {model} --fixer {model}"),
        format!("ask Why? --reviewer {model}"),
    ];
    let reports = (0..).zip(runs).map(|(number, arguments)| {
        repo.breaker(&format!("{arguments} --out ../{number}"));
        format!("../{number}/report.json")
    });
    assert_eq!(is_valid(&repo, "report", &reports.collect::<Vec<_>>()), Ok(()));

    let fixtures = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures")).into_iter().flatten();
    let configs =
        fixtures.filter(|entry| entry.file_name() == "breaker.toml").map(|entry| entry.path().display().to_string());
    assert_eq!(is_valid(&repo, "config", &configs.collect::<Vec<_>>()), Ok(()));
    repo.write("../wrong.toml", "critcal = []");
    assert!(is_valid(&repo, "config", &["../wrong.toml".to_owned()]).is_err());
}
