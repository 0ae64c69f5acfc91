//! A change, understood: its files, the functions and types that differ, and what its author says it is for.

mod file;
mod intent;
mod lines;
mod markers;
mod patch;
mod subject;
mod surroundings;
mod switches;
mod test_files;
mod topic;
mod uses;
mod versions;
mod writings;

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use breaker_runners::{Language, Tree};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::digest::digest;

pub use file::{ChangedFile, FileRole, looks_secret};
pub use intent::{Document, Intent, QuoteOrigin};
pub use intent::{holds_quote, place};
pub use lines::{ChangedLine, Side};
pub use markers::ReachedMarkers;
pub use subject::CandidateFacts;
pub use surroundings::{NearbyCode, identifiers, is_package_root};
pub use topic::ChangeUnit;
pub use writings::{ProjectDocs, UnitNames};

use crate::syntax::{self, Symbol, SymbolKind};

const MAX_DIGESTED_LINE_BYTES: usize = 1000;

pub struct Change {
    pub head: Tree,
    pub base: Tree,
    pub files: Vec<ChangedFile>,
    /// A symbol's position here is its number in entry markers.
    pub symbols: Vec<ChangedSymbol>,
    pub intent: Intent,
    /// Says which symbols and topics are this machine's to work on, by their positions. By default all are.
    pub is_in_shard: Box<dyn Fn(usize) -> bool + Sync>,
    /// All the symbols of head's changed product files, so that those are parsed once.
    parsed: HashMap<Utf8PathBuf, Vec<Symbol>>,
    lines: OnceLock<lines::Lines>,
}

#[derive(Debug, Clone)]
pub struct ChangedSymbol {
    pub file: Utf8PathBuf,
    /// With its owner, as the language spells it.
    pub name: String,
    pub change_kind: ChangeKind,
    /// As it is on head, or on base if it was removed.
    pub symbol: Symbol,
    /// The signature on base, where that differs.
    pub old_signature: Option<String>,
    /// Of its lines. Unlike its fingerprint, this is the same in every release.
    text_digest: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ChangeKind {
    /// Absent from base's syntax trees.
    Added,
    Modified,
    Removed,
}

/// One symbol on one side. `file` is the name that its file has on head.
struct Sighting<'a> {
    file: &'a Utf8Path,
    language: Language,
    symbol: Symbol,
    text_digest: String,
}

type Identity<'a> = (SymbolKind, Option<&'a str>, Option<&'a str>, &'a str);

impl Sighting<'_> {
    fn identity(&self) -> Identity<'_> {
        let Symbol { kind, owner, implements, name, .. } = &self.symbol;
        let name = if *kind == SymbolKind::TopLevel { self.file.as_str() } else { name };
        (*kind, owner.as_deref(), implements.as_deref(), name)
    }

    fn as_changed(&self, change_kind: ChangeKind, before: Option<&Self>) -> ChangedSymbol {
        ChangedSymbol {
            file: self.file.to_owned(),
            name: self.symbol.qualified_name(self.language),
            change_kind,
            symbol: self.symbol.clone(),
            text_digest: self.text_digest.clone(),
            old_signature: before
                .map(|before| before.symbol.signature.clone())
                .filter(|old| *old != self.symbol.signature),
        }
    }
}

impl Change {
    pub fn read(head: Tree, base: Tree, files: Vec<ChangedFile>, intent: Intent) -> Self {
        let (before, after) = in_parallel(
            || sightings(&files, &base, |file| file.old_path.as_ref().unwrap_or(&file.path)),
            || sightings(&files, &head, |file| &file.path),
        );
        let [old, new] = [&before, &after].map(|side| side.iter().filter(|seen| !seen.symbol.is_test).collect_vec());
        let symbols = differences(&old, &new);
        let parsed = after.into_iter().map(|seen| (seen.file.to_owned(), seen.symbol)).into_group_map();
        Self { head, base, files, symbols, intent, is_in_shard: Box::new(|_| true), parsed, lines: OnceLock::new() }
    }

    pub fn tree(&self, side: Side) -> &Tree {
        if side == Side::Head { &self.head } else { &self.base }
    }

    fn lines(&self) -> &lines::Lines {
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

    /// The changed symbols in this machine's share.
    pub fn symbols_in_shard(&self) -> impl Iterator<Item = &ChangedSymbol> {
        self.symbols
            .iter()
            .enumerate()
            .filter(|(position, _)| (self.is_in_shard)(*position))
            .map(|(_, changed)| changed)
    }

    /// The changed symbol that a line of a file on head lies in.
    pub fn symbol_at(&self, file: &Utf8Path, line: u32) -> Option<&ChangedSymbol> {
        let on_head = self.symbols.iter().filter(|changed| {
            changed.change_kind != ChangeKind::Removed && changed.symbol.kind != SymbolKind::TopLevel
        });
        on_head
            .filter(|changed| changed.file == file && changed.symbol.lines.contains(&line))
            .max_by_key(|changed| changed.line())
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

impl ChangedSymbol {
    /// Names it in a run record, across runs and releases.
    pub fn key(&self) -> String {
        let implements = self.symbol.implements.as_ref().map_or(String::new(), |name| format!(" as {name}"));
        format!("{}: {}{implements}", self.file, self.name)
    }

    pub fn line(&self) -> u32 {
        *self.symbol.lines.start()
    }

    /// Whether an entry marker can show that a test entered it.
    pub fn can_be_entered(&self) -> bool {
        let is_build_script = self.file.file_name() == Some("build.rs") && !self.file.iter().contains(&"src");
        self.change_kind != ChangeKind::Removed && !self.symbol.marker.is_empty() && !is_build_script
    }
}

pub fn in_parallel<A: Send, B>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        (one.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), other)
    })
}

fn sightings<'a>(
    files: &'a [ChangedFile],
    tree: &Tree,
    path_here: impl Fn(&ChangedFile) -> &Utf8PathBuf,
) -> Vec<Sighting<'a>> {
    let product = files.iter().filter(|file| file.role() == FileRole::Product && syntax::has_grammar(path_here(file)));
    let names_on_head: HashMap<_, _> = product.clone().map(|file| (path_here(file), file.path.as_path())).collect();
    let parsed = tree.texts(product.map(|file| path_here(file).clone())).filter_map(|(path, text)| {
        let (language, file, lines) = (Language::of(&path)?, names_on_head[&path], text.lines().collect_vec());
        let sighting = |symbol: Symbol| {
            let own = lines.get(*symbol.lines.start() as usize - 1..lines.len().min(*symbol.lines.end() as usize));
            // Many can share the one long line of a minified file.
            let own = own.into_iter().flatten().map(|line| &line[..line.floor_char_boundary(MAX_DIGESTED_LINE_BYTES)]);
            Sighting { file, language, text_digest: digest(&own.collect_vec()), symbol }
        };
        Some(syntax::symbols(language, &text).into_iter().map(sighting).collect_vec())
    });
    parsed.flatten().collect()
}

fn differences(before: &[&Sighting], after: &[&Sighting]) -> Vec<ChangedSymbol> {
    let placed = |side| -> HashSet<(&Utf8Path, Identity)> {
        <[&Sighting]>::iter(side).map(|seen| (seen.file, seen.identity())).collect()
    };
    let (placed_before, placed_after) = (placed(before), placed(after));
    let arrivals: HashSet<Identity> = after
        .iter()
        .filter(|seen| !placed_before.contains(&(seen.file, seen.identity())))
        .map(|seen| seen.identity())
        .collect();
    let has_left = |old: &Sighting| !placed_after.contains(&(old.file, old.identity()));

    // A symbol that has moved from another file is not new code.
    let forebears = before.iter().into_group_map_by(|old| (Some(old.file).filter(|_| !has_left(old)), old.identity()));
    let fingerprints: HashSet<_> =
        forebears.iter().flat_map(|(place, olds)| olds.iter().map(|old| (*place, old.symbol.fingerprint))).collect();

    let removed =
        before.iter().copied().filter(|old| has_left(old) && !arrivals.contains(&old.identity())).collect_vec();
    // A trait or a class whose members are symbols of their own has nothing left to be recognised by.
    let recognisable =
        removed.iter().filter(|old| old.symbol.kind != SymbolKind::Type || old.symbol.mentions.len() > 1);
    let by_code: HashMap<(SymbolKind, u64), &Sighting> =
        recognisable.map(|old| ((old.symbol.kind, old.symbol.fingerprint), *old)).collect();

    let present = after.iter().filter_map(|new| {
        let places = [Some(new.file), None].map(|file| (file, new.identity()));
        match places.iter().find_map(|place| forebears.get(place)?.first()) {
            _ if places.iter().any(|place| fingerprints.contains(&(*place, new.symbol.fingerprint))) => None,
            Some(old) => Some(new.as_changed(ChangeKind::Modified, Some(old))),
            // Nor is one that was only renamed.
            None => match by_code.get(&(new.symbol.kind, new.symbol.fingerprint)) {
                Some(old) => Some(new.as_changed(ChangeKind::Modified, Some(old))),
                None => Some(new.as_changed(ChangeKind::Added, None)),
            },
        }
    });
    present.chain(removed.iter().map(|old| old.as_changed(ChangeKind::Removed, None))).collect()
}

#[cfg(test)]
mod tests;
