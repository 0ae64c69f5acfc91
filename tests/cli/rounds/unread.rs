//! What no model has read is neither approved nor overwritten.

use super::{Script, fix, notes, opinion, replace};
use crate::support::Repo;

fn long_function(name: &str) -> String {
    format!("pub fn {name}() {{\n{}}}\n", "    println!(\"one of very many lines\");\n".repeat(1000))
}

#[test]
fn a_function_or_a_test_that_is_too_large_to_read_is_a_gap() {
    for (path, name) in [("src/huge.rs", "huge in src/huge.rs"), ("tests/huge.rs", "tests/huge.rs")] {
        let repo = Repo::with_regression();
        repo.write(path, long_function("huge"));
        let options = format!("--reviewer {}", Script::default().save(&repo));
        repo.breaker(&format!("review {options} --context 16000")).exits(4).says(&format!("no model saw {name}"));
        repo.breaker("resume last").exits(4);
        repo.breaker("resume last --context 200000").exits(0).says("APPROVED");
    }
}

#[test]
fn so_is_a_line_of_a_named_file_that_is_cut() {
    let repo = notes();
    repo.write("notes.txt", "word ".repeat(10_000));
    let options = format!("--reviewer {} --context 16000", Script::default().save(&repo));
    repo.breaker(&format!("review --file notes.txt {options}")).exits(4).says("no model saw notes.txt");
}

#[test]
fn so_is_code_that_is_withheld_for_the_key_in_it() {
    let repo = Repo::with_regression();
    repo.write("src/sign.rs", format!("const KEY: &str = \"-----BEGIN PRIVATE KEY-----\n{}\";\n", "A".repeat(64)));
    let options = format!("--reviewer {}", Script::default().save(&repo));
    repo.breaker(&format!("review {options}")).exits(4).says("no model saw src/sign.rs, as possible secrets");
}

#[test]
fn a_fixer_cannot_write_the_mask_in_place_of_a_value() {
    let repo = notes();
    let script = Script::default().finds(1, &[opinion("vague", 2, "high")]).on("fixer", &replace("one", "[masked]"));
    fix(&repo, script, "--file notes.txt").exits(5).says("it would write [masked] into notes.txt");
}
