//! What lies in the working tree without being part of the work reaches no side, model or record.

use serde_json::json;

use crate::support::{Fixture, Outcome, Repo};

const VALUE: &str = "plum_Tiger_9000";
const REVIEW: &str = "--no-probes --candidates ../candidates.json";

/// `key` reads `.env`, and has an uncommitted edit that changes nothing. The candidate says that it gives `expected`.
fn reading_env(expected: &str, adjust: impl FnOnce(&Repo)) -> Repo {
    let source = |rest: &str| format!("pub fn key() -> String {{\n    std::fs::read_to_string(\".env\").{rest}\n}}\n");
    let repo = Repo::empty();
    repo.write("Cargo.toml", "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n");
    repo.write("src/lib.rs", source("unwrap_or(String::new())"));
    adjust(&repo);
    repo.commit("Open the shop");
    repo.write("src/lib.rs", source("unwrap_or_default()"));
    repo.write(".env", format!("TILL={VALUE}\n"));
    let code = format!("#[test]\nfn key() {{\n    assert_eq!(shop::key(), {expected:?});\n}}\n");
    let candidate = json!({"title": "another key", "test": {"name": "key", "path": "tests/key.rs", "code": code}});
    repo.write("../candidates.json", json!({"candidates": [candidate]}).to_string());
    repo
}

/// On either stream, in the record, or in what a model was sent. Markdown escapes parts of the value.
#[track_caller]
fn assert_nowhere(repo: &Repo, outcome: &Outcome) {
    let folders = ["repo/.git/breaker", "judge"].map(|folder| walkdir::WalkDir::new(repo.beside(folder)));
    let files = folders.into_iter().flatten().flatten().filter_map(|file| std::fs::read_to_string(file.path()).ok());
    for text in files.chain([outcome.to_string()]) {
        assert!(!text.contains("Tiger"), "{text}");
    }
}

#[test]
fn an_untracked_secret_is_on_neither_side_and_in_no_record() {
    let repo = reading_env("", |_| {});
    let outcome = repo.breaker(&format!("{REVIEW} --format json")).exits(0).says("look like secrets: .env");
    assert_eq!(outcome.json()["findings"][0]["reason"], "refuted");
    assert_nowhere(&repo, &outcome);
    let mut stored = repo.program("git");
    stored.args(["cat-file", "-e", &repo.git("hash-object .env")]).env("GIT_OBJECT_DIRECTORY", ".git/breaker/objects");
    assert!(!stored.status().unwrap().success());
}

#[test]
fn the_values_of_a_tracked_secret_are_masked_in_all_output() {
    let repo = reading_env("", |repo| repo.write(".env", ""));
    let outcome = repo.breaker(&format!("{REVIEW} --judge {}", repo.judge("defect", "high"))).exits(1);
    assert!(repo.read("../judge/judge.prompt").contains("TILL=[masked]"));
    assert_nowhere(&repo, &outcome.says("TILL=[masked]"));
}

#[test]
fn so_are_those_of_one_that_is_included() {
    let repo = reading_env("", |_| {});
    let outcome = repo.breaker(&format!("{REVIEW} --include .env --format json")).says("TILL=[masked]");
    assert_eq!(outcome.json()["findings"][0]["reason"], "pre-existing");
    assert_nowhere(&repo, &outcome);
}

#[test]
fn a_model_gets_an_untracked_file_only_if_it_is_source_or_changed_code_names_it() {
    let repo = Repo::with_regression();
    let files = "token.json google-credentials.json app-secrets.yaml .kube/config .mcp.json customers.csv notes.txt";
    files.split(' ').for_each(|path| repo.write(path, "share is confidential"));
    repo.write("docs/adr/1.md", "share is a draft");
    let hidden: Vec<_> = files.split(' ').chain(["docs/adr/1.md"]).collect();
    repo.write("deploy.yaml", "db:\n  password: staged1Pass\n");
    repo.git("add deploy.yaml");
    let token = format!("ghp_{}", "a1".repeat(18));
    repo.write("rates.json", r#"{"vat": "visible data", "password": "hunter2"}"#);
    repo.write(
        "src/rates.rs",
        format!("pub fn rates() {{\n    load(\"rates.json\", \"{token}\"); // visible code\n}}\n"),
    );
    repo.write("src/lib.rs", repo.read("src/lib.rs") + "const API_KEY: &str = \"sk-0123456789abcdefghijklmn\";\n");

    let looking = json!({"need": hidden, "search": ["share is"], "candidates": [], "summary": "", "opinions": []});
    let model = repo.model("author", &[], &looking);
    repo.breaker(&format!("--write-only --persona spec --breaker {model}")).says("customers.csv").says("token.json");
    repo.breaker(&format!("review --reviewer {model}"));
    assert!(!repo.read("../author/persona:spec.prompt").contains("a draft"));
    for role in ["persona:spec", "finder:general"] {
        let prompt = repo.read(format!("../author/{role}.prompt"));
        assert!(prompt.contains("visible data") && prompt.contains("visible code"), "{prompt}");
        for secret in ["confidential", "hunter2", "staged1Pass", "a1a1a1", "0123456789abc"] {
            assert!(!prompt.contains(secret), "{secret} is in {prompt}");
        }
    }
}

#[test]
fn settings_with_a_password_are_a_secret_under_any_name_and_a_gap_on_a_critical_path() {
    let repo = Fixture::load("regression").repo_with(|repo| repo.write("breaker.toml", "critical = ['src']"));
    repo.write("local.yaml", "db:\n  password: swordfish\n");
    repo.breaker("--uncommitted").exits(0).says("look like secrets: local.yaml");
    repo.write("src/local.yaml", repo.read("local.yaml"));
    repo.breaker("--uncommitted").exits(4).says("src/local.yaml is on a critical path, and was left out");
}

#[test]
fn a_file_that_git_encrypts_is_never_taken_as_it_is_on_disk() {
    let repo = Fixture::load("regression").repo_with(|repo| {
        repo.git("config filter.crypt.clean 'tr a-z n-za-m'");
        repo.write(".gitattributes", "vault/* filter=crypt\n");
        repo.write("vault/old.py", "pin = 'one'\n");
    });
    repo.write("vault/old.py", "pin = 'confidential'\n");
    repo.write("vault/new.py", "pin = 'confidential'\n");
    repo.breaker(&format!("--write-only --breaker {}", repo.author())).exits(4).says("git encrypts vault/old.py");
    assert!(!repo.read("../author/persona:spec.prompt").contains("confidential"));
}
