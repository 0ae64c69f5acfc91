//! What is past a limit is refused with no work, and never looks green.

use serde_json::json;

use crate::support::{Repo, succeeds};

/// Makes the branch `big`: `main`, with these paths too. They are never written out.
fn branch_with(repo: &Repo, paths: impl Iterator<Item = String>, content: &str) {
    let files: String = paths.map(|path| format!("M 644 :1 {path}\n")).collect();
    let commit = "commit refs/heads/big\ncommitter Ann <ann@example.invalid> 0 +0000\ndata 0\nfrom refs/heads/main^0";
    repo.write("../stream", format!("blob\nmark :1\ndata {}\n{content}\n{commit}\n{files}", content.len()));
    let stream = std::fs::File::open(repo.beside("stream")).unwrap();
    succeeds(repo.program("git").args(["fast-import", "--force"]).stdin(stream));
}

#[test]
fn too_many_files_are_inconclusive_unless_they_are_ignored_or_somebody_accepts_that() {
    let repo = Repo::with_regression();
    branch_with(&repo, (0..20_001).map(|number| format!("vendor/{}/{number}.rs", number / 100)), "fn f() {}");
    let options = format!("big --breaker {}", repo.author());
    repo.breaker(&options).exits(4).says("20001 files").says("past the limit of 20000 files");
    repo.breaker(&format!("{options} --accept {}=vendored", repo.git("rev-parse big"))).exits(0).says("ACCEPTED");
    repo.breaker(&format!("review {options}")).exits(4).says("past the limit");
    assert_eq!(repo.times_asked("author", "persona:spec"), 0);

    repo.git("switch main");
    for config in ["ignore = ['vendor']", "critical = ['src']"] {
        repo.write("breaker.toml", config);
        repo.commit("Configure");
        repo.run(repo.command("big").env("CI", "true")).exits(0).says("SKIPPED");
    }
}

#[test]
fn too_long_a_diff_and_too_deep_a_path_are_refused() {
    let repo = Repo::with_regression();
    branch_with(&repo, (0..65).map(|number| format!("{number}.sql")), &"-".repeat(1 << 20));
    repo.breaker("big").exits(4).says("64 MiB of diff");
    branch_with(&repo, ["a/".repeat(100) + "deep.rs"].into_iter(), "");
    repo.breaker("big").exits(4).says("100 folders deep");
}

#[test]
fn so_are_too_many_candidates_and_an_endless_or_bottomless_answer() {
    let repo = Repo::with_regression();
    repo.write("../many.json", json!({"candidates": vec![json!({"title": "t"}); 501]}).to_string());
    repo.breaker("--candidates ../many.json").exits(2).says("more than the limit of 500");
    repo.breaker("--candidates /dev/zero").exits(2).says("larger than the 16 MiB");
    repo.write("../deep.json", r#"{"a":"#.repeat(100_000));
    for (model, complaint) in [("yes", "longer than 8 MiB"), ("cat ../deep.json", "recursion limit")] {
        repo.breaker(&format!("--write-only --persona spec --breaker 'cmd:{model}'")).exits(4).says(complaint);
    }
}
