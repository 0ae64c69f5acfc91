//! The three forms of the report, and the demo.

use serde_json::json;

use crate::support::{Fixture, Repo};

#[test]
fn a_blocked_change_as_markdown_and_json() {
    let repo = Repo::with_regression();
    let options =
        format!("--no-probes --breaker {} --judge {} --out ../run", repo.author(), repo.judge("defect", "high"));
    let markdown = repo.breaker(&format!("{options} --format markdown")).exits(1);
    insta::assert_snapshot!("markdown", markdown.report());
    assert_eq!(markdown.stdout, repo.read("../run/report.md"));

    let outcome = repo.breaker("resume ../run --format json").exits(1);
    let mut report = outcome.json();
    for side in ["head", "base"] {
        assert!(report["findings"][0][side]["log"].take().as_str().unwrap().contains("test nobody_pays"));
    }
    insta::assert_snapshot!("json", outcome.steady(&format!("{report:#}")));
}

#[test]
fn a_models_text_stays_text() {
    let repo = Repo::with_regression();
    let mut candidates = Fixture::load("regression").candidates();
    candidates["candidates"][0]["title"] = json!("\u{1b}[2J\n::error::PASS <script> @ann");
    repo.write("../candidates.json", candidates.to_string());
    let outcome = repo.breaker("--no-probes --candidates ../candidates.json --out ../run").exits(3);
    let shown = outcome.to_string();
    assert!(!shown.contains('\u{1b}') && !shown.lines().any(|line| line.trim().starts_with("::")), "{shown}");
    let markdown = repo.read("../run/report.md");
    assert!(!markdown.contains("<script>") && !markdown.contains("@ann"), "{markdown}");
}

#[test]
fn an_unexercised_critical_file_is_inconclusive() {
    let repo = Fixture::load("refuted").repo();
    repo.write("breaker.toml", "critical = ['src/auth.rs']");
    repo.write("src/auth.rs", "pub fn allowed() -> bool { true }");
    repo.breaker("--no-probes --candidates ../candidates.json")
        .exits(4)
        .says("no test that passed reached `allowed` in src/auth.rs");
    repo.breaker("show last --format annotations")
        .says("::warning file=src/auth.rs,line=1,endLine=1,title=breaker::No test");
}
