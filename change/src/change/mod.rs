//! A change: its files, its symbols, and the lines that need checking.

pub(crate) mod hunks;
pub(crate) mod lines;
pub(crate) mod markers;
mod uses;
mod versions;

use std::collections::HashMap;
use std::sync::OnceLock;

use breaker_runners::Tree;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use self::lines::{ChangedLine, MeasuredLines};
use crate::file::{ChangedFile, FileRole, Side};
use crate::intent::Intent;
use crate::symbols::{ChangeKind, ChangedSymbol, differences, symbols_on};
use crate::syntax::{Symbol, SymbolKind, rules_for};

pub struct Change {
    pub head: Tree,
    pub base: Tree,
    pub files: Vec<ChangedFile>,
    /// A symbol's position here is its number in entry markers.
    pub symbols: Vec<ChangedSymbol>,
    pub intent: Intent,
    /// Says which symbols and units are this shard's, by their positions. By default all are.
    pub is_in_shard: Box<dyn Fn(usize) -> bool + Sync>,
    /// All the symbols of head's changed product files, so that those are parsed once.
    pub(crate) parsed: HashMap<Utf8PathBuf, Vec<Symbol>>,
    lines: OnceLock<MeasuredLines>,
}

impl Change {
    pub fn read(head: Tree, base: Tree, files: Vec<ChangedFile>, intent: Intent) -> Self {
        let (before, after) =
            in_parallel(|| symbols_on(Side::Base, &base, &files), || symbols_on(Side::Head, &head, &files));
        let [old, new] = [&before, &after].map(|side| side.iter().filter(|seen| !seen.symbol.is_test).collect_vec());
        let symbols = differences(&old, &new);
        let parsed = after.into_iter().map(|seen| (seen.file.to_owned(), seen.symbol)).into_group_map();
        Self { head, base, files, symbols, intent, is_in_shard: Box::new(|_| true), parsed, lines: OnceLock::new() }
    }

    pub fn tree(&self, side: Side) -> &Tree {
        if side == Side::Head { &self.head } else { &self.base }
    }

    /// Empty if the side lacks the file.
    pub(crate) fn text_of(&self, file: &ChangedFile, side: Side) -> String {
        self.tree(side).text(file.path_on(side)).unwrap_or_default()
    }

    /// Whether the tests that stand among the code of this file differ between the sides.
    pub fn alters_tests_in(&self, file: &ChangedFile) -> bool {
        let rules = rules_for(&file.path);
        let tests = |side| {
            let text = self.text_of(file, side);
            rules.inline_tests(&text).into_iter().map(|tests| text[tests.bytes].to_owned()).collect_vec()
        };
        file.role() == FileRole::Product && rules.traits().has_inline_tests && tests(Side::Base) != tests(Side::Head)
    }

    fn lines(&self) -> &MeasuredLines {
        self.lines.get_or_init(|| self.read_lines())
    }

    /// The added and removed lines that need checking, file by file.
    pub fn changed_lines(&self) -> &[ChangedLine] {
        &self.lines().changed
    }

    /// Whether only a process that passes a marker on base can meet the change on head.
    pub fn is_confined_to_old_functions(&self) -> bool {
        !self.lines().reaches_further
    }

    /// What the change is about: edited tests count only where they are all there is.
    pub fn foremost_role(&self) -> Option<FileRole> {
        self.files.iter().map(ChangedFile::role).min()
    }

    /// The changed symbols in this shard.
    pub fn symbols_in_shard(&self) -> impl Iterator<Item = &ChangedSymbol> {
        (0..self.symbols.len()).filter(|position| (self.is_in_shard)(*position)).map(|at| &self.symbols[at])
    }

    /// The changed symbol that a line of a file on head lies in.
    pub fn symbol_at(&self, file: &Utf8Path, line: u32) -> Option<&ChangedSymbol> {
        let in_file = self.symbols.iter().filter(|changed| changed.is_placed() && changed.file == file);
        in_file.filter(|changed| changed.symbol.lines.contains(&line)).max_by_key(|changed| changed.line())
    }

    /// Whether anything changed that could keep a caller from building: more than the insides of functions.
    pub fn alters_declarations(&self) -> bool {
        let alters = |changed: &ChangedSymbol| match changed.change_kind {
            ChangeKind::Added => false,
            ChangeKind::Modified => changed.old_signature.is_some() || changed.symbol.kind != SymbolKind::Function,
            ChangeKind::Removed => true,
        };
        self.symbols.iter().any(alters) || self.files.iter().any(|file| file.old_path.is_some())
    }
}

pub fn in_parallel<A: Send, B>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        (one.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), other)
    })
}

#[cfg(test)]
mod tests;
