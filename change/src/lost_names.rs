//! The names and signatures that a change takes away from callers.

use std::collections::BTreeSet;

use crate::change::Change;
use crate::file::{ChangedFile, Side};
use crate::symbols::ChangeKind;
use crate::syntax::{self, SymbolKind};
use crate::words::identifiers;

impl Change {
    /// The names that other code could use from this file on base, and cannot on head.
    pub fn lost_exports(&self, file: &ChangedFile) -> Vec<String> {
        let exports = |side| syntax::exports(file.path_on(side), &self.text_of(file, side));
        let kept = if file.old_path.is_some() { BTreeSet::new() } else { exports(Side::Head) };
        exports(Side::Base).difference(&kept).cloned().collect()
    }

    /// The names of what was removed or renamed: symbols, modules, and whatever a changed file no longer says at all.
    pub fn lost_names(&self) -> BTreeSet<String> {
        let removed = self.symbols.iter().filter(|changed| changed.change_kind == ChangeKind::Removed);
        let removed = removed.map(|changed| changed.symbol.name.clone());
        removed.chain(self.names_only_on(Side::Base)).chain(self.lost_public_names()).collect()
    }

    /// The words that a changed source file has on this side, and not on the other.
    pub fn names_only_on(&self, side: Side) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for file in self.files.iter().filter(|file| self.is_measured(file)) {
            let [own, other] = [side, side.other()].map(|side| self.text_of(file, side));
            let shared: BTreeSet<_> = identifiers(&other).collect();
            let is_a_name = |word: &&str| word.starts_with(|letter: char| !letter.is_numeric());
            names.extend(identifiers(&own).filter(|word| is_a_name(word) && !shared.contains(word)).map(str::to_owned));
        }
        names
    }

    /// Of those, the names of the public items that are gone.
    pub fn lost_public_names(&self) -> BTreeSet<String> {
        let lost = self.files.iter().filter(|file| self.is_measured(file)).flat_map(|file| self.lost_exports(file));
        lost.filter_map(|name| name.rsplit(['.', ':']).next().map(str::to_owned)).collect()
    }

    /// The functions that are called in another way than before. A class stands for its constructor.
    pub fn new_signatures(&self) -> Vec<&str> {
        let parameters = |signature: &str| {
            signature.split_once('(').map_or("", |(_, rest)| rest).split(')').next().unwrap_or_default().to_owned()
        };
        let changed =
            self.symbols.iter().filter(|changed| changed.symbol.kind == SymbolKind::Function).filter(|changed| {
                changed
                    .old_signature
                    .as_ref()
                    .is_some_and(|old| parameters(old) != parameters(&changed.symbol.signature))
            });
        let names = changed.map(|changed| match (&*changed.symbol.name, &changed.symbol.owner) {
            ("__init__" | "constructor", Some(class)) => class.as_str(),
            (name, _) => name,
        });
        names.collect()
    }
}
