//! One project's source on head, and what base had of the parts that changed.

use std::collections::{BTreeSet, HashMap, HashSet};

use breaker_change::syntax::{Symbol, SymbolKind};
use breaker_change::{Change, ChangeKind, looks_secret};
use breaker_runners::{Language, is_test_path};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;

use super::facts::{self, words};
use super::file::SourceFile;
use crate::engine::context::ChangeFacts;

/// Larger files are tables or bundles.
const MAX_FILE_BYTES: usize = 400_000;
const MAX_FILES: usize = 1500;

pub(crate) type SymbolInFile<'a> = (&'a SourceFile, &'a Symbol);

pub(crate) struct ProjectSource<'a> {
    pub files: Vec<SourceFile>,
    pub facts: ChangeFacts,
    change: &'a Change,
    /// The changed files as base has them, in the languages that have no compiler to say what base lacks.
    base_files: Vec<SourceFile>,
    /// By name, the position of each symbol's file, and its own there.
    places: HashMap<String, Vec<(usize, usize)>>,
    /// The words in head's changed signatures that base's changed code never names.
    new_parameters: BTreeSet<String>,
}

impl<'a> ProjectSource<'a> {
    pub(crate) fn read(change: &'a Change, dir: &Utf8Path, language: Language) -> Self {
        let changed: HashSet<_> = change.symbols.iter().map(|changed| &changed.file).collect();
        let is_code = |path: &Utf8PathBuf| Language::of(path).is_some_and(|own| own.mixes_with(language));
        let mut paths = change.head.files();
        paths.retain(|path| path.starts_with(dir) && (is_code(path) || matches!(path.extension(), Some("md" | "rst"))));
        paths.sort_by_cached_key(|path| !changed.contains(path));
        let texts = change.head.texts(paths.into_iter().take(MAX_FILES));
        let texts = texts.filter(|(path, text)| text.len() <= MAX_FILE_BYTES && !looks_secret(path, text));
        let texts = texts.filter(|(path, text)| !is_a_migration(path, text));
        let (product, examples): (Vec<_>, Vec<_>) = texts.partition(|(path, _)| is_code(path) && !is_test_path(path));
        let read = |(path, text): (Utf8PathBuf, _)| SourceFile::new(path.clone(), text, changed.contains(&path));
        let files = product.into_iter().filter_map(read).collect_vec();
        let places = files.iter().enumerate().flat_map(|(position, file)| {
            file.symbols.iter().enumerate().map(move |(own, symbol)| (symbol.name.clone(), (position, own)))
        });

        let old_paths = change.files.iter().map(|file| file.old_path.as_ref().unwrap_or(&file.path).clone());
        let old_paths = old_paths.filter(|path| Language::of(path).is_some_and(|own| own != Language::Rust));
        let base_files = change.base.texts(old_paths).filter_map(read).collect_vec();
        let symbols = change.symbols.iter().map(|changed| &changed.symbol);
        let names: HashSet<_> =
            symbols.clone().filter(|it| it.kind != SymbolKind::TopLevel).map(|it| &it.name).collect();
        let on_base = base_files.iter().flat_map(|file| &file.symbols).filter(|old| names.contains(&old.name));
        let old_words: HashSet<_> = on_base.flat_map(|old| old.mentions.iter().chain(&old.strings)).collect();
        // A `__proto__` key is an attacker's, and not an option.
        let is_new = |word: &String| word != "__proto__" && !old_words.contains(word);
        let new_parameters = symbols.flat_map(|symbol| words(&symbol.signature)).filter(is_new).collect();
        let facts = facts::read(change, &files, &examples.into_iter().map(|(_, text)| text).collect_vec(), is_new);
        Self { places: places.into_group_map(), files, facts, change, base_files, new_parameters }
    }

    pub(crate) fn symbols(&self) -> impl Iterator<Item = SymbolInFile<'_>> {
        symbols_of(&self.files)
    }

    /// Those of `symbols` that have this name.
    pub(crate) fn named(&self, name: &str) -> impl Iterator<Item = SymbolInFile<'_>> + use<'_, 'a> {
        let places = self.places.get(name).into_iter().flatten().map(|(file, own)| (&self.files[*file], own));
        places.map(|(file, own)| (file, &file.symbols[*own])).filter(|(_, symbol)| !symbol.is_test)
    }

    /// The symbol of this name that only base declares.
    pub(crate) fn removed(&self, name: &str) -> Option<SymbolInFile<'_>> {
        let mut removed = self.change.symbols.iter().filter(|changed| changed.change_kind == ChangeKind::Removed);
        self.on_base(name, &removed.find(|changed| changed.symbol.name == name)?.symbol.signature)
    }

    /// Base's version of a function, if its signature differs there.
    pub(crate) fn with_old_signature(
        &self,
        (file, Symbol { owner, name, .. }): SymbolInFile,
    ) -> Option<SymbolInFile<'_>> {
        let namesakes = self.change.symbols.iter().filter(|changed| changed.symbol.name == *name);
        let same = namesakes.filter(|changed| changed.file == file.path && changed.symbol.owner == *owner);
        self.on_base(name, same.rev().find_map(|changed| changed.old_signature.as_ref())?)
    }

    fn on_base(&self, name: &str, signature: &str) -> Option<SymbolInFile<'_>> {
        symbols_of(&self.base_files).find(|(_, old)| old.name == name && old.signature == signature)
    }

    pub(crate) fn is_new_keyword(&self, name: &str) -> bool {
        self.facts.new_keys.contains(name) || self.new_parameters.contains(name)
    }
}

/// Only its tool can call its functions.
fn is_a_migration(path: &Utf8Path, text: &str) -> bool {
    regex!(r"(?i)migrat\w*/\d[^/]*$").is_match(path.as_str()) || text.contains("\ndown_revision")
}

fn symbols_of(files: &[SourceFile]) -> impl Iterator<Item = SymbolInFile<'_>> {
    files.iter().flat_map(|file| file.symbols.iter().filter(|symbol| !symbol.is_test).map(move |symbol| (file, symbol)))
}
