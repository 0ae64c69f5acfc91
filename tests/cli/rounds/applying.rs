//! The user's work is never lost, and an edit goes only where it may.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use super::{NOTES, Script, about_share, column, edits, fix, fix_command, notes, opinion, replace, times_asked};
use crate::support::Repo;

#[test]
fn apply_keeps_a_backup_the_line_ends_the_mode_the_index_and_the_refs() {
    let repo = Repo::with_regression();
    let original = "\u{feff}Old\r\nwords\r\n";
    repo.write("my docs/é.md", original);
    fs::set_permissions(repo.path().join("my docs/é.md"), fs::Permissions::from_mode(0o640)).unwrap();
    let script = Script::default().finds(1, &[about_share("stale")]);
    let script = script
        .on("fixer", &edits(&[("my docs/é.md", Some("Old\nwords"), "New\nwords"), ("new/page.md", None, "Hello\n")]));
    let git_files =
        || repo.state().into_iter().filter(|(path, _)| path.starts_with(repo.path().join(".git"))).collect::<Vec<_>>();
    let before = git_files();
    fix(&repo, script, "").exits(5).says("\"proposed\"");
    repo.git("apply --check ../run/fix.patch");
    for _ in 0..2 {
        repo.writing("resume ../run --apply").exits(0).says("APPROVED");
    }
    assert_eq!([repo.read("my docs/é.md"), repo.read("new/page.md")], ["\u{feff}New\r\nwords\r\n", "Hello\n"]);
    assert_eq!(repo.read("../run/backup/my docs/é.md"), original);
    assert_eq!(repo.path().join("my docs/é.md").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(before == git_files());
}

#[test]
fn a_file_that_the_user_edits_during_the_run_keeps_everything_from_being_applied() {
    let repo = notes();
    repo.write("other.txt", "left");
    let answer = edits(&[("notes.txt", Some("one"), "1"), ("other.txt", Some("left"), "right")]);
    let script = Script::default()
        .finds(1, &[opinion("slip", 2, "high")])
        .doing("fixer", &format!("echo mine >>../repo/notes.txt; echo '{answer}'"));
    fix(&repo, script, "--file notes.txt --file other.txt --apply").exits(4).says("you have changed notes.txt");
    assert_eq!([repo.read("notes.txt"), repo.read("other.txt")], [format!("{NOTES}mine\n"), "left".to_owned()]);
    assert!(repo.read("../run/fix.patch").contains("+right"));
}

#[test]
fn apply_needs_a_checked_out_target_and_a_record_of_your_own() {
    let repo = Repo::with_regression();
    repo.git("switch main");
    fix(&repo, Script::default(), "change --apply").exits(2).says("not at this change");
    fix(&repo, Script::default(), "change").exits(0);
    repo.git("switch change");
    repo.breaker("resume ../run --apply").exits(0);
    fix(&repo, Script::default(), "--file Cargo.toml").exits(0);
    assert!(repo.program("cp").args(["-a", "../run", "../copy"]).status().unwrap().success());
    repo.breaker("resume ../copy --apply --reviewer cmd:true --fixer cmd:true").exits(2).says("this record is a copy");
}

#[test]
fn an_edit_aimed_anywhere_else_is_refused_whole() {
    let repo = Repo::with_regression();
    repo.write("../outside.md", "theirs");
    repo.write(".env", "KEY=1");
    repo.write("Cargo.toml", repo.read("Cargo.toml") + "# Edited.\n");
    symlink(repo.beside("outside.md"), repo.path().join("link.md")).unwrap();
    symlink("..", repo.path().join("up")).unwrap();
    let absolute = repo.beside("outside.md");
    for (options, file, old, words) in [
        ("", "../outside.md", Some("theirs"), "outside the repository"),
        ("", &absolute, Some("theirs"), "outside the repository"),
        ("", ".git/hooks/pre-commit", None, "or in .git"),
        ("", "link.md", Some("theirs"), "link.md is a link"),
        ("", "up/outside.md", None, "up is a link"),
        ("", "src/lib.rs/a.md", None, "is not a folder"),
        ("Cargo.toml", "src/more.rs", None, "outside what is reviewed"),
        ("", ".env", Some("KEY"), "looks like a secret"),
        ("", "src/lib.rs", None, "exists already"),
        ("", "src/lib.rs", Some("total"), "more than once"),
        ("--file Cargo.toml", "../outside.md", Some("theirs"), "not among the files that you named"),
    ] {
        let answer = edits(&[("Cargo.toml", Some("0.1.0"), "0.2.0"), (file, old, "ours")]);
        let script = Script::default().finds(1, &[about_share("slip")]).on("fixer", &answer);
        let report =
            repo.breaker(&fix_command(&repo, script, &format!("{options} --apply"))).exits(5).says(words).json();
        assert_eq!([column(&report, "fixes", "outcome"), repo.read("../outside.md")], ["undone", "theirs"]);
    }
}

#[test]
fn after_kill_9_resume_goes_on_from_the_last_saved_fix() {
    let repo = notes();
    assert!(repo.program("mkfifo").arg("../pipe").status().unwrap().success());
    let script = Script::default()
        .finds(1, &[opinion("first", 2, "high"), opinion("second", 3, "high")])
        .on("fixer*\"first\"", &replace("one", "1"));
    let waiting =
        fix_command(&repo, script.clone().doing("fixer", "cat ../pipe"), "--file notes.txt --apply --no-cache");
    let mut child =
        repo.command(&waiting).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // Opening waits for the second fix to be asked for, and closing ends that model.
    let pipe = fs::File::create(repo.beside("pipe")).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    drop(pipe);
    assert!(repo.read("../run/fix.patch").contains("+1\n") && repo.read("notes.txt") == NOTES);

    script.on("fixer", &replace("two", "2")).save(&repo);
    assert_eq!(repo.command("resume ../run").output().unwrap().status.code(), Some(0));
    assert_eq!(repo.read("notes.txt"), "Heading\n1\n2\nthree\nfour\n");
    assert_eq!(
        [times_asked(&repo, "finder:general 1"), times_asked(&repo, "fixer"), times_asked(&repo, "recheck")],
        [1, 3, 1]
    );
}
