//! Chooses the tests that are varied, from those that ran changed code.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use breaker_change::{Change, ReachedMarkers, Side, identifiers};
use breaker_runners::{Project, Test, Tree};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;

use super::routes::{Route, request};
use super::syntax::{DeclaredTest, TestSyntax};
use super::test_file::{TestFile, name_of_group};

const MAX_TESTS: usize = 120;
const MAX_FILES: usize = 8;
/// Each is built by itself, several times.
const MAX_COMPILED_FILES: usize = 2;
/// More files are read than are used, since what a test names counts too.
const MAX_FILES_READ: usize = 24;
/// Of a test that is not known to run a changed line.
const MIN_WEIGHT: f64 = 0.01;
const WEIGHT_OF_A_NEW_TEST: f64 = 4.0;
const MAX_FILES_FOR_ROUTES: usize = 2;
/// From each of those files.
const MAX_TESTS_FOR_ROUTES: usize = 3;

/// One of the project's own tests, which passed on head.
pub struct ReachingTest<'a> {
    pub file: &'a Utf8Path,
    /// As its runner gives it.
    pub name: &'a str,
    pub reached: &'a ReachedMarkers,
    /// Whether head's copy passes on head and not on base.
    pub asserts_a_new_result: bool,
}

pub(crate) struct ChosenTests<'a> {
    /// All that were read. Some are only examples for the edits of others.
    pub files: Vec<TestFile<'a>>,
    /// The likeliest to show something first.
    pub tests: Vec<ChosenTest>,
    /// Whether their copies go where any new test does, and not beside them.
    pub are_moved: Cell<bool>,
}

pub(crate) struct ChosenTest {
    pub file: usize,
    /// Where it starts there.
    pub start: usize,
    pub code: String,
    /// What stands before its first line.
    pub indent: String,
    /// The title of the outermost test around it, by which alone its runner can be asked for it.
    pub outer_title: Option<String>,
    pub asserts_a_new_result: bool,
    /// Whether the change adds or edits it. No other test comes as near to what the change does.
    pub is_new: bool,
    /// Whether it was chosen only to be sent to a route that no test calls.
    pub is_for_a_route: bool,
}

impl<'a> ChosenTests<'a> {
    /// `changed_words` are those of the changed lines.
    pub(crate) fn new(
        syntax: &'a dyn TestSyntax,
        change: &Change,
        reaching: &[ReachingTest],
        changed_words: &BTreeSet<String>,
    ) -> Self {
        let counts = reaching.iter().flat_map(markers).counts();
        let rarity = |test: &ReachingTest| markers(test).map(|marker| 1.0 / counts[marker] as f64).sum::<f64>();
        let is_touched = |file: &Utf8Path| change.files.iter().any(|changed| changed.path == file);
        let weight = |test: &ReachingTest| rarity(test) * if is_touched(test.file) { 2.0 } else { 1.0 };
        let ranked = reaching.iter().sorted_by(|one, other| weight(other).total_cmp(&weight(one))).collect_vec();

        let (mut files, mut found) = (Vec::new(), Vec::new());
        for path in ranked.iter().map(|test| test.file).unique().take(MAX_FILES_READ) {
            let own = ranked.iter().copied().filter(|test| test.file == path).collect_vec();
            let read = |side| TestFile::read(syntax, change.own_test(side, path, own[0].name, &Default::default())?);
            // Base's copy of a test needs nothing that only head has.
            let mut known = HashSet::new();
            let versions = [Side::Base, Side::Head].into_iter().filter_map(|side| Some((side, read(side)?)));
            for (side, file) in versions.dedup_by(|one, other| one.1.parsed.text == other.1.parsed.text) {
                for (test, by) in matched(&file, &own) {
                    let test = chosen(&file, files.len(), &test, by.asserts_a_new_result);
                    let Some(test) = test.filter(|test| known.insert(test.code.clone())) else { continue };
                    let is_new = side == Side::Head;
                    found.push((
                        ChosenTest { is_new, ..test },
                        weight(by) + if is_new { WEIGHT_OF_A_NEW_TEST } else { 0.0 },
                    ));
                }
                files.push(file);
            }
        }
        let most_files = if syntax.grammar().is_compiled { MAX_COMPILED_FILES } else { MAX_FILES };
        Self { files, tests: likeliest(found, changed_words, most_files), are_moved: false.into() }
    }

    /// For a project none of whose tests load where they are, as when their `conftest.py` needs a missing submodule.
    /// Their copies go where its canaries did. `paths` are those of all its test files.
    pub(crate) fn of_unloadable_files(
        syntax: &'a dyn TestSyntax,
        change: &Change,
        paths: Vec<Utf8PathBuf>,
        changed_words: &BTreeSet<String>,
    ) -> Self {
        let read =
            |path: Utf8PathBuf| TestFile::read(syntax, change.own_test(Side::Base, &path, "", &Default::default())?);
        let files = paths.into_iter().take(MAX_FILES_READ).filter_map(read).collect_vec();
        let tests = files.iter().enumerate().flat_map(|(position, file)| {
            file.tests()
                .into_iter()
                .filter(|test| test.can_be_varied)
                .filter_map(move |test| chosen(file, position, &test, false))
        });
        let tests = likeliest(tests.map(|test| (test, MIN_WEIGHT)).collect(), changed_words, MAX_FILES);
        Self { files, tests, are_moved: true.into() }
    }

    /// Adds tests that send requests, from the files that say most of these routes. `paths` are those of all test files.
    pub(crate) fn add_for_routes(
        &mut self,
        syntax: &'a dyn TestSyntax,
        change: &Change,
        paths: Vec<Utf8PathBuf>,
        routes: &[&Route],
    ) {
        let words = routes.iter().flat_map(|route| route.segments.iter().flatten()).filter(|word| !word.is_empty());
        let words = words.map(|word| format!("/{word}")).collect_vec();
        let likeness =
            |code: &str| Reverse((words.iter().filter(|word| code.contains(*word)).count(), code.contains("client")));
        let texts = change.base.texts(paths).filter(|(_, text)| regex!(r#"["'`]/\w|client\."#).is_match(text));
        let most_files = self.files.len() + MAX_FILES_FOR_ROUTES;
        for (path, _) in texts.sorted_by_cached_key(|(_, text)| likeness(text)).take(MAX_FILES_READ) {
            let original = change.own_test(Side::Base, &path, "", &Default::default());
            let Some(file) = original.and_then(|original| TestFile::read(syntax, original)) else { continue };
            let sends =
                |test: &DeclaredTest| test.body.descendants().any(|node| request(syntax.grammar(), node).is_some());
            let tests = file.tests().into_iter().filter(|test| test.can_be_varied && sends(test));
            let tests = tests.filter_map(|test| chosen(&file, self.files.len(), &test, false));
            let tests =
                tests.sorted_by_cached_key(|test| (likeness(&test.code), test.code.len())).take(MAX_TESTS_FOR_ROUTES);
            let tests = tests.map(|test| ChosenTest { is_for_a_route: true, ..test }).collect_vec();
            if tests.is_empty() || self.files.len() == most_files {
                continue;
            }
            self.tests.retain(|known| tests.iter().all(|test| test.code != known.code));
            self.tests.splice(..0, tests);
            self.files.push(file);
        }
    }

    /// A new file for the code of a test of this file, which is named for `stem`.
    pub(crate) fn copy(
        &self,
        file: &TestFile,
        (project, tree): (&Project, &Tree),
        stem: &str,
        name: &str,
        code: String,
    ) -> Option<Test> {
        let (path, attach) = match self.are_moved.get() {
            true => (project.test_path(tree, stem), None),
            false => file.syntax.place_of_copy(tree, &file.original, stem),
        };
        let attach = attach.map(|parent| parent.as_str().parse()).transpose().ok()?;
        Some(Test { name: name.to_owned(), path: path.as_str().parse().ok()?, code, attach, own: None })
    }

    pub(crate) fn file_of(&self, test: usize) -> &TestFile<'a> {
        &self.files[self.tests[test].file]
    }
}

fn markers<'a>(test: &ReachingTest<'a>) -> impl Iterator<Item = &'a String> + use<'a> {
    test.reached.head.iter().chain(&test.reached.base)
}

/// Each test of the file that a runner's name stands for. A title that is computed stands for any name that no other does.
fn matched<'a, 'b>(file: &'a TestFile, named: &[&'b ReachingTest]) -> Vec<(DeclaredTest<'a>, &'b ReachingTest<'b>)> {
    let tests = file.tests().into_iter().filter(|test| test.can_be_varied).collect_vec();
    let outer = |test: &DeclaredTest<'a>| test.node.ancestors().filter_map(|node| file.syntax.test(node)).last();
    let titles = tests.iter().map(|test| [Some(test.title()), outer(test).map(|it| it.title())]).collect_vec();
    let mut names = HashMap::new();
    for by in named {
        let is_its_end = |title: &&str| {
            by.name
                .strip_suffix(*title)
                .is_some_and(|rest| !rest.ends_with(|it: char| it.is_alphanumeric() || it == '_'))
        };
        let namesakes = titles.iter().positions(|own| own.iter().flatten().any(is_its_end)).collect_vec();
        let is_in_its_group = |at: &usize| {
            let group = tests[*at].node.ancestors().find_map(name_of_group);
            group.is_none_or(|group| identifiers(by.name).contains(&group))
        };
        let computed = || tests.iter().positions(|test| test.has_a_computed_title).collect_vec();
        let choices = [namesakes.iter().copied().filter(is_in_its_group).collect_vec(), namesakes];
        for at in choices.into_iter().find(|some| !some.is_empty()).unwrap_or_else(computed) {
            names.entry(at).or_insert(*by);
        }
    }
    tests.into_iter().enumerate().filter_map(|(at, test)| Some((test, *names.get(&at)?))).collect()
}

fn chosen(file: &TestFile, position: usize, test: &DeclaredTest, asserts_a_new_result: bool) -> Option<ChosenTest> {
    let outer = test.node.ancestors().filter_map(|node| file.syntax.test(node)).last();
    let is_plain =
        |outer: &DeclaredTest| outer.name.is(file.syntax.grammar().strings) && !outer.title().contains(['\\', '$']);
    outer.as_ref().is_none_or(is_plain).then(|| ChosenTest {
        file: position,
        start: test.start,
        code: file.parsed.text[test.start..test.node.range().end].to_owned(),
        indent: test.node.indent().unwrap_or_default().to_owned(),
        outer_title: outer.map(|outer| outer.title().to_owned()),
        asserts_a_new_result,
        is_new: false,
        is_for_a_route: false,
    })
}

/// Each comes with the weight of the lines that it ran. A word of the change counts the more, the fewer tests name it.
fn likeliest(found: Vec<(ChosenTest, f64)>, changed_words: &BTreeSet<String>, most_files: usize) -> Vec<ChosenTest> {
    let words =
        |test: &ChosenTest| identifiers(&test.code).filter_map(|word| changed_words.get(word)).unique().collect_vec();
    let counts = found.iter().flat_map(|(test, _)| words(test)).counts();
    let scored = found.into_iter().map(|(test, weight)| {
        (weight + words(&test).into_iter().map(|word| 0.5 / counts[word] as f64).sum::<f64>(), test)
    });
    let scored = scored.sorted_by(|one, other| other.0.total_cmp(&one.0)).collect_vec();
    let totals = scored.iter().map(|(score, test)| (test.file, score.sqrt())).into_grouping_map().sum();
    let files = totals.into_iter().sorted_by(|one, other| other.1.total_cmp(&one.1).then(one.0.cmp(&other.0)));
    // A file's version on head has only the few tests that the change writes, and so never has much in all.
    let with_new_tests = scored.iter().filter(|(_, test)| test.is_new).map(|(_, test)| test.file).unique();
    let files = with_new_tests.take(most_files / 2).chain(files.map(|(file, _)| file));
    let files = files.unique().take(most_files).collect_vec();
    scored.into_iter().map(|(_, test)| test).filter(|test| files.contains(&test.file)).take(MAX_TESTS).collect()
}
