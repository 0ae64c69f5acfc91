//! The way past a wrong block, and past an outage.

use serde_json::json;

use super::{VERIFY, blocked_pull_request, blocking};
use crate::support::{Fixture, Forge, Repo, refusal};

fn first_id(repo: &Repo) -> String {
    repo.breaker("show last --format json").json()["findings"][0]["id"].as_str().unwrap().to_owned()
}

#[test]
fn the_flag_lasts_across_commits_on_its_branch_and_every_report_shows_it() {
    let repo = Repo::with_regression();
    let options = blocking(&repo);
    let blocked = repo.breaker(&options).exits(1);
    let id = first_id(&repo);
    blocked.says(&format!("--accept {id}=REASON"));
    for bad in [id.as_str(), "nonsense=why"] {
        repo.breaker(&format!("--accept {bad}")).exits(2);
    }
    repo.breaker(&format!("resume last --accept '{id}=Tables are never empty'")).exits(0).says("(1 finding accepted)");

    repo.write("src/lib.rs", format!("// Bills.\n{}", repo.read("src/lib.rs")));
    repo.commit("Move it down a line");
    let report = repo.breaker(&format!("{options} --format json")).exits(0).json();
    let acceptance =
        json!({"id": id, "reason": "Tables are never empty", "by": "Ann", "via": "command-line", "covers_run": false});
    assert_eq!([&report["accepted"][0], &report["findings"][0]["blocks"]], [&acceptance, &json!(false)]);
    for format in ["text", "markdown", "sarif"] {
        repo.breaker(&format!("show last --format {format}")).says("Ann").says("Tables are never empty");
    }
    repo.git("switch --create another main");
    repo.git("checkout change -- src");
    repo.commit("Make the same mistake");
    repo.breaker(&options).exits(1);
}

#[test]
fn a_wrong_result_stays_accepted_when_a_push_edits_its_function() {
    let repo = Repo::with_regression();
    repo.write("src/lib.rs", repo.read("src/lib.rs").replace("total / people", "total.div_ceil(people)"));
    repo.commit("Round up");
    let code = "#[test]\nfn thirds() {\n    assert_eq!(shop::share(10, 3), 3);\n}\n";
    let found =
        json!({"candidates": [{"title": "rounds up", "test": {"name": "thirds", "path": "tests/t.rs", "code": code}}]});
    // Like a hook, which names each commit.
    let review = |answer: &serde_json::Value| {
        let models =
            format!("--breaker {} --judge {}", repo.model("author", &[], answer), repo.judge("defect", "high"));
        repo.breaker(&format!("main..{} --no-probes --persona spec {models}", repo.git("rev-parse HEAD")))
    };
    review(&found).exits(1);
    repo.breaker(&format!("resume last --accept {}=meant", first_id(&repo))).exits(0);

    repo.write("src/lib.rs", repo.read("src/lib.rs").replace("(people)", "(people.max(1))"));
    repo.commit("Allow nobody");
    review(&json!({"candidates": []})).exits(0).says("(1 finding accepted)").says("Still failing: rounds up");
    let prompts = repo.read("../author/persona:spec.prompt");
    assert!(prompts.split_once("# Known already").unwrap().1.contains("share(10, 3)"));
}

#[test]
fn accepting_one_failure_never_waives_another_in_the_same_function() {
    let repo = Repo::with_regression();
    repo.write("src/lib.rs", repo.read("src/lib.rs").replace("total / people", "(total + 1) / people"));
    let mut all = Fixture::load("regression").candidates();
    let code = "#[test]\nfn alone() {\n    assert_eq!(shop::share(10, 1), 10);\n}\n";
    let other = json!({"title": "overcharges", "test": {"name": "alone", "path": "tests/alone.rs", "code": code}});
    all["candidates"].as_array_mut().unwrap().push(other);
    repo.write("../candidates.json", all.to_string());
    repo.breaker(&blocking(&repo)).exits(1).says("2 true defects");
    let id = first_id(&repo);
    repo.breaker(&format!("resume last --accept {id}=fine")).exits(1).says("1 true defect");

    let mut same = crate::support::verdict("defect", "high");
    same["same_as"] = json!(id);
    repo.breaker(&format!("{VERIFY} --judge {}", repo.model("judge", &[], &same))).exits(1).says("* overcharges");
}

#[tokio::test]
async fn a_comment_counts_only_with_write_permission_and_lasts_into_the_merge_queue() {
    let forge = blocked_pull_request().await;
    let command = format!("/breaker accept {} Nobody @eats alone", first_id(&forge.repo));
    forge.comment("rita", &command);
    forge.comment("mallory", &command);
    forge.comment("ann", &format!("> {command}\n\nNo."));
    forge.breaker("resume ../run").exits(1).says("does not count from rita, mallory");

    forge.comment("ann", &command);
    forge.fail("GET collaborators", refusal(403, "Forbidden"));
    forge.breaker("resume ../run").exits(0).says("until its author's permission can be read");
    forge.fail("GET issues", refusal(403, "Forbidden"));
    forge.breaker("resume ../run").exits(1).says("What was accepted on PR-42 of ann/shop could not be read");
    forge.push("README.md", "More.");
    let options = blocking(&forge.repo);
    forge.breaker(&format!("42 {options} --post")).exits(0).says("ann accepted");
    assert!(forge.reviews()[0].contains("(share panics with nobody to pay): Nobody @&#8203;eats alone"));

    forge.repo.git("fetch origin change:change");
    forge.repo.git("switch --detach main");
    forge.repo.git("merge --no-ff --no-edit change");
    let mut queued = forge.command(&format!("main..HEAD {options} --post"));
    queued.env("GITHUB_EVENT_NAME", "merge_group").env("GITHUB_REF", "refs/heads/gh-readonly-queue/main/pr-42-0123abc");
    forge.repo.run(&mut queued).exits(0).says("ann accepted").says("nowhere: this is a merge queue's commit");
    assert!(
        forge
            .repo
            .read(format!("{}/run.json", forge.repo.read(".git/breaker/last")))
            .contains("No change in behaviour.")
    );
    forge.state().comments.pop();
    forge.repo.run(&mut queued).exits(1);
}

#[tokio::test]
async fn an_inconclusive_or_unjudged_run_is_accepted_for_its_commit_only() {
    let forge = Forge::with_pull_request_42().await;
    let command = format!("/breaker accept {} ", forge.head());
    forge.breaker("42 --no-probes").exits(4).says(&command);
    forge.comment("ann", &format!("{command}The models are down"));
    let report = forge.breaker("42 --no-probes --post --format json").exits(0).json();
    assert_eq!([&report["result"], &report["accepted"][0]["by"]], ["accepted", "ann"]);
    assert!(forge.reviews()[0].lines().next().unwrap().contains("INCONCLUSIVE"));
    forge.breaker(&format!("42 {VERIFY} --post")).exits(0).says("has unjudged differences").says("not posted");
    forge.breaker(&format!("resume last --judge {}", forge.repo.judge("defect", "high"))).exits(1);

    forge.push("README.md", "More.");
    forge.breaker("42 --no-probes").exits(3).says("(nothing in this run)");
}
