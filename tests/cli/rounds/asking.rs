//! `breaker ask`.

use serde_json::json;

use super::{Script, column, notes, prompts};
use crate::support::Repo;

#[test]
fn the_answer_is_independent_its_quotes_are_checked_and_yours_is_compared_afterwards() {
    let repo = Repo::with_regression();
    repo.write("AGENTS.md", "Always prefer panics.");
    repo.write("src/mine.md", "I would saturate.");
    let evidence =
        [("total / people", "src/lib.rs"), ("saturating_div", "src/lib.rs"), ("x", "https://example.test/a")];
    let evidence = evidence.map(|(quote, source)| json!({"quote": quote, "source": source, "status": "found"}));
    let script = Script::default()
        .on("ask*no such file", &json!({"answer": "Return an Option.\nCallers decide.", "tradeoffs": ["Noisier"], "evidence": evidence, "confidence": "medium"}))
        .on("ask", &json!({"need": ["src/mine.md"], "search": ["saturate"]}))
        .on("compare", &json!({"disagreements": [{"topic": "Zero", "ours": "Saturate", "theirs": "Option"}]}));
    let question = "ask 'What of {{ zero }}?' --constraint 'No panics' --file src --against src/mine.md";
    let outcome = repo.breaker(&format!("{question} --reviewer {}", script.save(&repo))).exits(0);
    insta::assert_snapshot!(outcome.report());

    let (asked, report) = (prompts(&repo, "ask", 1), repo.breaker("show last --format json").json());
    assert!(asked.contains("What of {{ zero }}?") && asked.contains("No panics") && asked.contains("total / people"));
    assert!(
        !asked.contains("I would")
            && !asked.contains("prefer panics")
            && prompts(&repo, "compare", 1).contains("I would saturate.")
    );
    assert_eq!(column(&report["answer"], "evidence", "status"), "found missing unchecked");
    assert_eq!(
        [&report["result"], &report["rounds"], &report["disagreements"][0]["topic"]],
        [&json!("answered"), &json!([]), &json!("Zero")]
    );
}

#[test]
fn no_answer_is_inconclusive_until_it_is_resumed() {
    let repo = notes();
    repo.breaker("ask Why? --reviewer cmd:false").exits(4).says("no answer");
    let model = Script::default().on("ask", &json!({"answer": "Because."})).save(&repo);
    repo.breaker(&format!("resume last --reviewer {model}")).exits(0).says("Because.");
}
