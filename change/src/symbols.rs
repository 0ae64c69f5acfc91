//! The functions, types and other symbols that differ between the sides.

use std::collections::{HashMap, HashSet};

use breaker_runners::{Language, Tree};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::digest::digest;
use crate::file::{ChangedFile, FileRole, Side};
use crate::syntax::{self, Symbol, SymbolKind};

const MAX_DIGESTED_LINE_BYTES: usize = 1000;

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
    pub(crate) text_digest: String,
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
pub(crate) struct SymbolOnSide<'a> {
    pub file: &'a Utf8Path,
    language: Language,
    pub symbol: Symbol,
    text_digest: String,
}

type SymbolIdentity<'a> = (SymbolKind, Option<&'a str>, Option<&'a str>, &'a str);

impl SymbolOnSide<'_> {
    fn identity(&self) -> SymbolIdentity<'_> {
        let Symbol { kind, owner, implements, name, .. } = &self.symbol;
        let name = if *kind == SymbolKind::TopLevel { self.file.as_str() } else { name };
        (*kind, owner.as_deref(), implements.as_deref(), name)
    }

    fn as_changed(&self, change_kind: ChangeKind, before: Option<&Self>) -> ChangedSymbol {
        let old_signature = before.map(|old| &old.symbol.signature).filter(|old| **old != self.symbol.signature);
        ChangedSymbol {
            file: self.file.to_owned(),
            name: self.symbol.qualified_name(self.language),
            change_kind,
            symbol: self.symbol.clone(),
            text_digest: self.text_digest.clone(),
            old_signature: old_signature.cloned(),
        }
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

    /// Whether it has lines of its own on head.
    pub(crate) fn is_placed(&self) -> bool {
        self.change_kind != ChangeKind::Removed && self.symbol.kind != SymbolKind::TopLevel
    }

    pub fn is_modified_function(&self) -> bool {
        self.change_kind == ChangeKind::Modified && self.symbol.kind == SymbolKind::Function
    }

    /// Whether other code can refer to it.
    pub fn has_a_name(&self) -> bool {
        !matches!(self.symbol.kind, SymbolKind::TopLevel | SymbolKind::Impl)
    }

    /// Whether an entry marker can show that a test entered it.
    pub fn can_be_entered(&self) -> bool {
        let is_build_script = self.file.file_name() == Some("build.rs") && !self.file.iter().contains(&"src");
        self.change_kind != ChangeKind::Removed && !self.symbol.marker.is_empty() && !is_build_script
    }
}

pub(crate) fn symbols_on<'a>(side: Side, tree: &Tree, files: &'a [ChangedFile]) -> Vec<SymbolOnSide<'a>> {
    let product =
        files.iter().filter(|file| file.role() == FileRole::Product && syntax::has_grammar(file.path_on(side)));
    let names_on_head: HashMap<_, _> = product.clone().map(|file| (file.path_on(side), file.path.as_path())).collect();
    let parsed = tree.texts(product.map(|file| file.path_on(side).to_owned())).filter_map(|(path, text)| {
        let (language, file, lines) = (Language::of(&path)?, names_on_head[&*path], text.lines().collect_vec());
        let on_side = |symbol: Symbol| {
            let own = lines.get(*symbol.lines.start() as usize - 1..lines.len().min(*symbol.lines.end() as usize));
            // Many can share the one long line of a minified file.
            let own = own.into_iter().flatten().map(|line| &line[..line.floor_char_boundary(MAX_DIGESTED_LINE_BYTES)]);
            SymbolOnSide { file, language, text_digest: digest(&own.collect_vec()), symbol }
        };
        Some(syntax::symbols(language, &text).into_iter().map(on_side).collect_vec())
    });
    parsed.flatten().collect()
}

pub(crate) fn differences(before: &[&SymbolOnSide], after: &[&SymbolOnSide]) -> Vec<ChangedSymbol> {
    let placed = |side| -> HashSet<(&Utf8Path, SymbolIdentity)> {
        <[&SymbolOnSide]>::iter(side).map(|seen| (seen.file, seen.identity())).collect()
    };
    let (placed_before, placed_after) = (placed(before), placed(after));
    let arrivals: HashSet<_> = placed_after.difference(&placed_before).map(|(_, identity)| *identity).collect();
    let has_left = |old: &SymbolOnSide| !placed_after.contains(&(old.file, old.identity()));

    // A symbol that has moved from another file is not new code.
    let earlier = before.iter().into_group_map_by(|old| (Some(old.file).filter(|_| !has_left(old)), old.identity()));
    let fingerprints: HashSet<_> =
        earlier.iter().flat_map(|(place, olds)| olds.iter().map(|old| (*place, old.symbol.fingerprint))).collect();

    let removed =
        before.iter().copied().filter(|old| has_left(old) && !arrivals.contains(&old.identity())).collect_vec();
    // A trait or a class whose members are symbols of their own has nothing left to be recognised by.
    let recognisable =
        removed.iter().filter(|old| old.symbol.kind != SymbolKind::Type || old.symbol.mentions.len() > 1);
    let by_code: HashMap<(SymbolKind, u64), &SymbolOnSide> =
        recognisable.map(|old| ((old.symbol.kind, old.symbol.fingerprint), *old)).collect();

    let present = after.iter().filter_map(|new| {
        let places = [Some(new.file), None].map(|file| (file, new.identity()));
        let is_unchanged = places.iter().any(|place| fingerprints.contains(&(*place, new.symbol.fingerprint)));
        // Nor is one that was only renamed.
        let renamed = || by_code.get(&(new.symbol.kind, new.symbol.fingerprint)).copied();
        let old = places.iter().find_map(|place| Some(**earlier.get(place)?.first()?)).or_else(renamed);
        (!is_unchanged).then(|| new.as_changed(old.map_or(ChangeKind::Added, |_| ChangeKind::Modified), old))
    });
    present.chain(removed.iter().map(|old| old.as_changed(ChangeKind::Removed, None))).collect()
}
