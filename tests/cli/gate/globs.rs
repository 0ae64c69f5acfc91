//! A `critical` glob guards what it names, and says so if that is nothing.

use serde_json::Value;

use crate::support::{Outcome, Repo};

fn guarded_by(globs: &str) -> Repo {
    let repo = Repo::empty();
    repo.write("breaker.toml", format!("critical = [{globs}]"));
    for path in ["src/auth/login.py", "src/auth/README.md", "src/cart.py", "prompts/system.md", "docs/guide.md"] {
        repo.write(path, "# One\n");
    }
    repo.commit("Guard it");
    repo.git("switch --create change");
    repo
}

/// As a gate, which obeys base's file.
fn review(repo: &Repo, options: &str) -> Outcome {
    repo.run(repo.command(&format!("--format json {options}")).env("CI", "true"))
}

fn unmatched(outcome: &Outcome) -> Vec<Value> {
    let gaps = outcome.json()["gap_details"].as_array().unwrap().clone();
    gaps.into_iter().filter(|gap| gap["cause"].as_str().unwrap().contains("matches no file")).collect()
}

#[test]
fn one_that_matches_nothing_is_a_gap_until_it_is_mended_or_accepted() {
    let repo = guarded_by("'src/atuh', 'prompts'");
    repo.write("docs/guide.md", "# Two\n");
    review(&repo, "").exits(4).says("the nearest path is src/auth.");
    repo.write("src/auth/login.py", "x = 2\n");
    let gaps = unmatched(&review(&repo, "").exits(4));

    for (globs, left) in [("'src/auth'", 0), ("'src/auht'", 1), ("'src/atuh', 'docs'", 1)] {
        repo.write("breaker.toml", format!("critical = [{globs}]"));
        assert_eq!(unmatched(&review(&repo, "--write-only")).len(), left, "{globs}");
    }
    repo.git("restore breaker.toml");
    assert_eq!(review(&repo, &format!("--accept {}=later", gaps[0]["id"])).exits(0).json()["result"], "accepted");
}

#[test]
fn one_for_a_folder_that_the_base_branch_has_gained_since_is_no_gap() {
    let repo = guarded_by("'src/auth'");
    repo.git("switch main");
    repo.write("breaker.toml", "critical = ['src/auth', 'billing']");
    repo.write("billing/pay.py", "");
    repo.commit("Guard more");
    repo.git("switch change");
    repo.write("src/cart.py", "x = 2\n");
    review(&repo, "").exits(0).says("no critical path was touched");
}

#[test]
fn markdown_that_one_names_is_critical() {
    for (glob, path, is_critical) in [
        ("'prompts/*.md'", "prompts/system.md", true),
        ("'prompts'", "prompts/system.md", true),
        ("'src/auth/README.md'", "src/auth/README.md", true),
        ("'src/auth'", "src/auth/README.md", false),
        ("'prompts'", "docs/guide.md", false),
    ] {
        let repo = guarded_by(glob);
        repo.write(path, "# Two\n");
        assert_eq!(
            review(&repo, "").json()["result"],
            if is_critical { "inconclusive" } else { "skipped" },
            "{glob} {path}"
        );
    }
}
