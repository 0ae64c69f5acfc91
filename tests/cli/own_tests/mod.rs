//! A pass means that the change was checked: by the project's own tests first, and line by line.

mod critical;
mod edited;
mod finding_them;
mod lines;
mod observed;
mod runners;

use serde_json::Value;

use crate::support::{Outcome, Repo};

const REVIEW: &str = "main..change --no-probes --out ../run";
const PACKAGE: (&str, &str) = ("package.json", r#"{"name": "shop", "type": "module"}"#);

/// `main` has these files, and the branch `change` is checked out.
pub(crate) fn project(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::empty();
    files.iter().for_each(|(path, text)| repo.write(path, text));
    repo.commit("base");
    repo.git("switch --create change");
    repo
}

#[track_caller]
pub(crate) fn edit(repo: &Repo, path: &str, old: &str, new: &str) {
    let text = repo.read(path);
    assert!(text.contains(old), "{path} lacks {old:?}");
    repo.write(path, text.replacen(old, new, 1));
}

/// Commits the edits and reviews them. Gives the report as JSON too.
pub(crate) fn review(repo: &Repo, options: &str) -> (Outcome, Value) {
    repo.commit("change");
    let _ = std::fs::remove_dir_all(repo.beside("run"));
    let outcome = repo.breaker(&format!("{REVIEW} {options}"));
    let report = std::fs::read_to_string(repo.beside("run/report.json")).unwrap_or_else(|_| panic!("{outcome}"));
    (outcome, serde_json::from_str(&report).unwrap())
}

fn gap_kinds(report: &Value) -> Vec<&str> {
    report["gap_details"].as_array().unwrap().iter().map(|gap| gap["kind"].as_str().unwrap()).collect()
}
