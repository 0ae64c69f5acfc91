//! Copies of a file of the project's tests that hold only some of them: as examples for a persona, or with its edit.

use std::collections::{BTreeSet, HashMap};

use breaker_change::{Change, Side, TestEdit, identifiers};
use breaker_runners::{Project, Test};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::languages;
use crate::variations::code::choice::{ChosenTests, ReachingTest};
use crate::variations::code::splice::{Splice, spliced};
use crate::variations::code::test_file::TestFile;

const MAX_FILES: usize = 2;
const MAX_TESTS: usize = 5;
/// Of the tests' own code. The first is given however long it is.
const MAX_BYTES: usize = 3500;

/// Each file with the tests that are most worth imitating, and the imports and helpers that they use.
///
/// They are chosen from `reaching`, or if that has none, from `nearest`. Empty for a language whose tests cannot be read.
pub fn example_tests(
    change: &Change,
    project: &Project,
    reaching: &[ReachingTest],
    nearest: impl FnOnce() -> Vec<Utf8PathBuf>,
) -> Vec<(Utf8PathBuf, String)> {
    let Some(syntax) = languages::test_syntax(project) else { return Vec::new() };
    let lines = change.changed_lines().iter().flat_map(|line| identifiers(&line.text));
    let names = change.symbols.iter().map(|changed| changed.symbol.name.as_str());
    let words: BTreeSet<_> = lines.chain(names).filter(|word| word.len() > 3).map(str::to_owned).collect();
    let mut chosen = ChosenTests::new(&*syntax, change, reaching, &words);
    if chosen.tests.is_empty() {
        chosen = ChosenTests::of_unloadable_files(&*syntax, change, nearest().into_iter().take(1).collect(), &words);
    }
    let files = &chosen.files;
    chosen.tests.retain(|test| is_on_head(change, files[test.file].original.anchor(), &test.code));
    let path = |file: usize| chosen.files[file].original.anchor();
    let files = chosen.tests.iter().map(|test| test.file).unique_by(|file| path(*file)).take(MAX_FILES).collect_vec();
    let mut bytes = 0;
    let fitting = chosen.tests.iter().filter(|test| files.contains(&test.file)).filter(|test| {
        let fits = bytes == 0 || bytes + test.code.len() <= MAX_BYTES;
        bytes += if fits { test.code.len() } else { 0 };
        fits
    });
    let by_file = fitting.take(MAX_TESTS).into_group_map_by(|test| test.file);
    let copy = |file: &usize| {
        let codes = by_file.get(file)?.iter().map(|test| (test.start, vec![test.code.clone()])).collect();
        Some((path(*file).to_owned(), chosen.files[*file].with_tests(&codes, |_, _| None)))
    };
    files.iter().filter_map(copy).collect()
}

/// The project's test with the edit, renamed, in a new file that is named for `stem`. `None` if the edit fits no such test.
pub fn edited_test(change: &Change, project: &Project, edit: &TestEdit, stem: &str) -> Option<Test> {
    let syntax = languages::test_syntax(project)?;
    let on_side = |side| {
        let file = TestFile::read(&*syntax, change.own_test(side, &edit.file, &edit.test, &Default::default())?)?;
        let tests = file.tests().into_iter().filter(|test| edit.test.ends_with(test.title()));
        let (start, end) = tests
            .map(|test| (test.start, test.node.range().end))
            .find(|(start, end)| file.parsed.text[*start..*end].matches(&edit.old).count() == 1)?;
        let code = Some(&file.parsed.text[start..end]).filter(|code| is_on_head(change, &edit.file, code))?;
        let parsed = file.parse(code.replace(&edit.old, &edit.new))?;
        let test = file.test_in(&parsed)?;
        let (name, written_name) = syntax.renamed(&test, stem);
        let codes = HashMap::from([(start, vec![spliced(&parsed.text, [Splice::replacing(test.name, written_name)])])]);
        let (path, attach) = syntax.place_of_copy(&change.head, &file.original, stem);
        let attach = attach.map(|parent| parent.as_str().parse()).transpose().ok()?;
        let code = syntax.finish(file.with_tests(&codes, |_, _| None));
        Some(Test { name, path: path.as_str().parse().ok()?, code, attach, own: None })
    };
    // Base's copy needs nothing that only head has.
    [Side::Base, Side::Head].into_iter().find_map(on_side)
}

/// A test that the change has rewritten asserts, on base, what is no longer meant.
fn is_on_head(change: &Change, file: &Utf8Path, test: &str) -> bool {
    let words = |code: &str| code.split_whitespace().join(" ");
    change.head.text(file).is_some_and(|text| words(&text).contains(&words(test)))
}

#[cfg(test)]
mod tests {
    use breaker_change::testing::change;

    use super::*;

    #[test]
    fn an_edit_gives_a_renamed_copy_of_one_test_with_the_imports_that_it_now_needs() {
        let code =
            "import json\nimport os\n\n\ndef test_a():\n    assert f(1)\n\n\ndef test_b():\n    json.dumps(os.sep)\n";
        let files = [("pyproject.toml", ""), ("tests/test_f.py", code)];
        let (change, _scratch) = change(&files, &files);
        let project = Project::owning(&change.head, "tests/test_f.py".into(), Default::default()).unwrap();
        let edited = |old: &str| {
            let (file, test) = ("tests/test_f.py".parse().unwrap(), "test_a".to_owned());
            edited_test(&change, &project, &TestEdit { file, test, old: old.into(), new: "f(os.sep)".into() }, "spec_1")
        };
        let Test { name, path, code, .. } = edited("f(1)").unwrap();
        assert_eq!((&*name, path.as_str()), ("test_a_spec_1", "tests/test_spec_1.py"));
        assert_eq!(code, "import os\n\n\ndef test_a_spec_1():\n    assert f(os.sep)\n");
        assert_eq!(edited("f(2)"), None);
    }
}
