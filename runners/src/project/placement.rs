//! Where a new test goes: beside one of the project's own, and named like it, since a runner may admit no other.

use std::cmp::Reverse;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;

use super::Project;
use crate::files::{Tree, is_test_path, is_test_path_in};
use crate::languages::is_test_file;
use crate::runner::loadable_files;

/// Tests in such folders tend to need a browser or a server, or to belong to another runner.
const UNLIKELY_FOLDERS: &[&str] = &["e2e", "integration", "functional", "browser", "cypress", "playwright", "types"];
/// No more than this many kinds of test are read, to see that they hold tests.
const MAX_NEIGHBOURS: usize = 5;

/// One test of each folder and style, likeliest first. Empty where the language says where tests go.
pub(super) fn neighbours(project: &Project, tree: &Tree, changed: &[Utf8PathBuf]) -> Vec<Utf8PathBuf> {
    let dir = project.dir();
    if !project.spec().has_neighbouring_tests || !project.has_native_runner() {
        return Vec::new();
    }
    let is_nested = |file: &Utf8Path| {
        let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != dir);
        folders.any(|folder| project.ecosystem().has_project(tree, folder) && !is_test_path(&folder.join("a")))
    };
    let tests = loadable_files(tree, dir, project.language()).filter(|file| is_test_path_in(dir, file));
    let kinds = tests.into_group_map_by(|file| named_like(file, "a"));
    let is_chosen = |file: &Utf8Path| project.launch.chosen.iter().any(|word| chooses(word, dir, file));
    let rank = |files: &Vec<Utf8PathBuf>| {
        let is_namesake = |file: &Utf8PathBuf| changed.iter().any(|source| is_named_after(file, source));
        let shared =
            |source: &Utf8PathBuf| source.iter().zip(&files[0]).take_while(|(one, other)| one == other).count();
        let is_likely = !files[0].iter().any(|folder| UNLIKELY_FOLDERS.contains(&folder));
        let nearness = (changed.iter().map(shared).max(), files.iter().any(is_namesake));
        (Reverse((is_chosen(&files[0]), is_likely, nearness, files.len())), files[0].clone())
    };
    let ranked = kinds.into_values().sorted_by_cached_key(rank).filter(|files| !is_nested(&files[0]));
    ranked.filter_map(|files| files.into_iter().find(|file| is_test_file(tree, file))).take(MAX_NEIGHBOURS).collect()
}

/// `neighbour` with `stem` in place of its own subject.
pub fn named_like(neighbour: &Utf8Path, stem: &str) -> Utf8PathBuf {
    let (start, _, end) = parts(neighbour);
    // One file that is just called `test` or `tests` says nothing of how a second is named.
    match (start, end.matches(['.', '_', '-']).count(), neighbour.extension()) {
        ("", 1, Some("py")) => neighbour.with_file_name(format!("test_{stem}.py")),
        ("", 1, _) if !is_test_path(&neighbour.with_file_name("a")) => {
            neighbour.with_file_name(format!("{stem}.test{end}"))
        }
        _ => neighbour.with_file_name(format!("{start}{stem}{end}")),
    }
}

/// What marks a name as a test's at its start, its subject, and the rest.
fn parts(test: &Utf8Path) -> (&str, &str, &str) {
    let name_pattern = regex!(r"^(test[-_]|)(.*?)((?:(?:\.unit)?[-_.](?:tests?|spec))?\.\w+|)$");
    let name = test.file_name().unwrap_or_default();
    name_pattern.captures(name).map_or(("", name, ""), |found| found.extract::<3>().1.into())
}

fn is_named_after(test: &Utf8Path, source: &Utf8Path) -> bool {
    Some(parts(test).1) == source.file_stem()
}

/// Whether a word of the test command takes in the file.
fn chooses(word: &str, dir: &Utf8Path, file: &Utf8Path) -> bool {
    let (word, inner) = (word.trim_start_matches("./"), file.strip_prefix(dir).unwrap_or(file));
    inner.starts_with(word) || globset::Glob::new(word).is_ok_and(|glob| glob.compile_matcher().is_match(inner))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn a_new_name_has_the_form_of_the_old() {
        for (old, new) in [
            ("src/a.b.spec.tsx", "src/new.spec.tsx"),
            ("src/a.unit.test.ts", "src/new.unit.test.ts"),
            ("test/app.use.js", "test/new.js"),
            ("test/test-a.cjs", "test/test-new.cjs"),
            ("test.js", "new.test.js"),
            ("tests/a_test.py", "tests/new_test.py"),
            ("shop/tests.py", "shop/test_new.py"),
            ("cut/a_test.go", "cut/new_test.go"),
        ] {
            assert_eq!(named_like(old.into(), "new"), new);
        }
    }

    #[test]
    fn what_the_command_names_comes_first_and_then_what_is_near() {
        let (_scratch, tree) = scratch_folder(&[]);
        for test in ["a.test.js", "e2e/cart.test.js", "src/cart.test.js", "test/unit/b.js", "other/c.test.js"] {
            tree.write(test, "it('works', () => {})").unwrap();
        }
        tree.write("test/support/helper.js", "").unwrap();
        tree.write("other/package.json", r#"{"name": "other"}"#).unwrap();
        tree.write("package.json", r#"{"scripts": {"test": "mocha --check-leaks test/"}}"#).unwrap();
        let project = Project::owning(&tree, "src/cart.js".into(), Default::default()).unwrap();
        assert_eq!(
            neighbours(&project, &tree, &["src/cart.js".into()]),
            ["test/unit/b.js", "src/cart.test.js", "a.test.js", "e2e/cart.test.js"]
        );
    }
}
