//! The names and strings in a test, and the project's files that they could refer to.

use std::collections::BTreeSet;

use breaker_runners::{Language, Project, Tree, is_manifest_or_lock, is_test_path};
use camino::{Utf8Path, Utf8PathBuf};

use super::{has_grammar, language_of, symbols};
use crate::words::identifiers;

#[derive(Default, Clone)]
pub(crate) struct WordsInTests {
    identifiers: BTreeSet<String>,
    pub strings: Vec<String>,
}

impl WordsInTests {
    pub(crate) fn of(path: &Utf8Path, code: &str) -> Self {
        let mut words = Self::default();
        if !has_grammar(path) {
            words.identifiers = identifiers(code).map(str::to_owned).collect();
            words.strings = code.split(['"', '\'']).map(str::to_owned).collect();
        }
        for symbol in symbols(language_of(path), code) {
            words.identifiers.extend(symbol.mentions);
            words.strings.extend(symbol.strings);
        }
        words
    }

    pub(crate) fn say(&self, word: &str) -> bool {
        self.identifiers.contains(word)
    }

    /// By its name in a string or, where a file holds the class or module of its name, by that.
    pub(crate) fn name_file(&self, file: &Utf8Path) -> bool {
        let holds_its_namesake = Language::of(file).is_some() && !has_grammar(file);
        self.strings.iter().any(|text| Utf8Path::new(text).file_name() == file.file_name())
            || holds_its_namesake && self.name_stem_of(file)
    }

    pub(crate) fn name_stem_of(&self, file: &Utf8Path) -> bool {
        let plain = |word: &str| word.replace(['_', '-'], "").to_lowercase();
        let stem = plain(file.file_stem().unwrap_or_default());
        self.identifiers.iter().any(|word| plain(word) == stem)
    }
}

pub(crate) struct TestInProject<'a> {
    pub path: &'a Utf8Path,
    /// Whether it is given a source file's private items.
    pub is_attached: bool,
    pub words: &'a WordsInTests,
    pub project: &'a Project,
    pub head: &'a Tree,
    pub base: &'a Tree,
    /// Those of both sides.
    pub files: Vec<Utf8PathBuf>,
}

impl TestInProject<'_> {
    pub(super) fn imports(&self, file: &Utf8Path) -> bool {
        self.is_imported_by(self.words, file)
    }

    pub(super) fn is_imported_by(&self, words: &WordsInTests, file: &Utf8Path) -> bool {
        let name = [self.head, self.base].into_iter().find_map(|tree| self.project.import_name(tree, file, self.path));
        name.is_some_and(|name| name.split('.').next().is_some_and(|word| words.say(word)))
    }

    /// Its own, and those of each module among the tests that it names, or that such a module does.
    pub(super) fn words_with_helpers(&self, language: Language) -> WordsInTests {
        let helpers = self.files.iter().filter(|file| is_test_path(file) && Language::of(file) == Some(language));
        let (mut words, mut helpers) = (self.words.clone(), Vec::from_iter(helpers));
        let is_named = |words: &WordsInTests, file: &Utf8Path| {
            let name = file.file_stem().filter(|stem| *stem != "__init__").or_else(|| file.parent()?.file_name());
            name.is_some_and(|name| words.say(name))
        };
        while let Some(position) = helpers.iter().position(|file| is_named(&words, file)) {
            let file = helpers.swap_remove(position);
            words.identifiers.extend(WordsInTests::of(file, &self.head.text(file).unwrap_or_default()).identifiers);
        }
        words
    }

    pub(super) fn files_named(&self, name: &str) -> impl Iterator<Item = &Utf8PathBuf> {
        self.files.iter().filter(move |file| file.file_name() == Some(name))
    }

    pub(crate) fn product_files(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        let own = self.files.iter().filter(|file| file.starts_with(self.project.dir()));
        own.filter(|file| !is_test_path(file) && !is_manifest_or_lock(file))
    }
}
