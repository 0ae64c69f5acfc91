//! Names, links and git's own settings stay data.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::Repo;

#[test]
fn odd_names_of_files_and_branches_are_reviewed_like_any_other() {
    let repo = Repo::with_regression();
    for name in ["--output=stolen", "src/line\n::error::break.rs", "src/\u{1b}[2J.rs", "src/:(glob)*.rs"] {
        repo.write(name, "pub fn odd() {}\n");
    }
    repo.write("src/latin1.rs", b"// caf\xe9\npub fn old() {}\n");
    repo.write("logo.bin", [0, 159, 146, 150]);
    repo.commit("Odd");
    repo.git("update-ref refs/heads/--upload-pack=touch HEAD");
    let outcome =
        repo.breaker("--no-probes --candidates ../candidates.json -- --upload-pack=touch").exits(3).says("7 files");
    let shown = outcome.to_string();
    assert!(!shown.contains('\u{1b}') && !shown.lines().any(|line| line.trim_start().starts_with("::")), "{shown}");
    repo.breaker("--write-only --candidates ../candidates.json -- --output=stolen").exits(0).says("1 file ");
}

#[test]
fn a_link_that_points_outside_shows_a_model_nothing() {
    let repo = Repo::with_regression();
    repo.write("../private/key.rs", "const KEY: &str = \"hunter2\";\n");
    symlink(repo.beside("private/key.rs"), repo.path().join("src/key.rs")).unwrap();
    symlink("../private", repo.path().join("docs")).unwrap();
    let nosy = serde_json::json!({"need": ["src/key.rs", "docs/key.rs", "docs"], "search": ["KEY"]});
    repo.breaker(&format!("--write-only --persona spec --breaker {}", repo.model("author", &[], &nosy))).exits(4);
    let prompts = repo.read("../author/persona:spec.prompt");
    assert!(prompts.contains("What you asked to see") && !prompts.contains("hunter2"));
}

#[test]
fn none_of_the_repositorys_hooks_or_drivers_is_started() {
    let repo = Repo::with_regression();
    let spy = repo.beside("spy");
    repo.write("../spy", format!("#!/bin/sh\ntouch {spy}.ran\n"));
    fs::set_permissions(&spy, fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir_all(repo.path().join(".git/hooks")).unwrap();
    for hook in ["post-index-change", "reference-transaction", "post-checkout"] {
        symlink(&spy, repo.path().join(".git/hooks").join(hook)).unwrap();
    }
    for key in [
        "diff.spy.command",
        "diff.spy.textconv",
        "diff.external",
        "filter.spy.smudge",
        "filter.spy.clean",
        "core.fsmonitor",
    ] {
        repo.git(&format!("config {key} {spy}"));
    }
    repo.write(".gitattributes", "* diff=spy filter=spy\n");
    for target in ["", "change"] {
        repo.breaker(&format!("{target} --write-only --candidates ../candidates.json")).exits(0);
    }
    assert!(!fs::exists(format!("{spy}.ran")).unwrap());
    repo.git("diff main");
    assert!(fs::exists(format!("{spy}.ran")).unwrap(), "git itself does start them");
}
