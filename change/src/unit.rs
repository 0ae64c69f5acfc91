//! The units that a change is split into, and remembered by: each changed symbol, and the rest of each file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::change::Change;
use crate::digest::digest;
use crate::file::ChangedFile;
use crate::patch::Patch;
use crate::symbols::{ChangeKind, ChangedSymbol};
use crate::syntax::has_grammar;

/// Where a mistake tends to cost most.
const SENSITIVE_WORDS: &[&str] = &[
    "auth", "login", "token", "password", "secret", "crypt", "permi", "valid", "verif", "escape", "sanit", "pars",
    "pay", "price", "bill", "sql", "migrat", "schema", "lock", "delete",
];

#[derive(Debug, Clone)]
pub struct ChangeUnit {
    /// As the report names it.
    pub name: String,
    pub path: Utf8PathBuf,
    /// Where it starts on head.
    pub line: u32,
    /// Differs when its code or its edits do, and not when it has only moved within its file. Run records hold it.
    pub digest: String,
    pub is_critical: bool,
    /// Positions in the change's files and symbols.
    pub file: usize,
    pub symbol: Option<usize>,
    /// The size of its diff.
    pub bytes: usize,
    /// Positions in the file's patch.
    edits: Vec<usize>,
    risk: u32,
}

impl Change {
    /// The critical ones first, then the riskiest.
    pub fn units(&self, is_wanted: impl Fn(&ChangedFile) -> bool, critical: &BTreeSet<Utf8PathBuf>) -> Vec<ChangeUnit> {
        let placed = self.symbols.iter().positions(ChangedSymbol::is_placed);
        let by_file = placed.into_group_map_by(|symbol| &self.symbols[*symbol].file);
        let mut units = Vec::new();
        for (index, file) in self.files.iter().enumerate().filter(|(_, file)| is_wanted(file)) {
            let patch = Patch::parse(&file.patch);
            for (symbol, edits) in self.edits_by_symbol(&patch, by_file.get(&file.path).map_or(&[], Vec::as_slice)) {
                let changed = symbol.map(|symbol| &self.symbols[symbol]);
                let lines = edits.iter().map(|at| patch.lines[*at].text).collect_vec();
                let code = changed.map(|changed| (changed.key(), &changed.text_digest));
                let whole = edits.is_empty().then_some(&file.patch);
                units.push(ChangeUnit {
                    name: changed.map_or(file.path.to_string(), |changed| format!("{} in {}", changed.name, file.path)),
                    path: file.path.clone(),
                    line: changed.map_or(1, ChangedSymbol::line),
                    digest: digest(&(&file.path, code, lines, whole)),
                    is_critical: critical.contains(&file.path),
                    file: index,
                    symbol,
                    bytes: patch.excerpt(edits.iter().copied()).len(),
                    risk: risk(&file.path, changed, edits.len()),
                    edits,
                });
            }
        }
        units.sort_by_key(|unit| (!unit.is_critical, Reverse(unit.risk)));
        units
    }

    pub fn symbol_of(&self, unit: &ChangeUnit) -> Option<&ChangedSymbol> {
        Some(&self.symbols[unit.symbol?])
    }

    /// Each edit goes to the innermost symbol around it. A file with no line edited is a unit all the same.
    fn edits_by_symbol(&self, patch: &Patch, symbols: &[usize]) -> BTreeMap<Option<usize>, Vec<usize>> {
        let lines =
            symbols.iter().flat_map(|symbol| self.symbols[*symbol].symbol.lines.clone().map(|line| (line, *symbol)));
        // Symbols are in source order, so an inner one comes later and wins.
        let owners: BTreeMap<u32, usize> = lines.collect();
        let mut edits = BTreeMap::<_, Vec<_>>::new();
        for (at, line) in patch.lines.iter().enumerate().filter(|(_, line)| line.text.starts_with(['+', '-'])) {
            let above = || owners.get(&line.head.wrapping_sub(1)).filter(|_| line.text.starts_with('-'));
            edits.entry(owners.get(&line.head).or_else(above).copied()).or_default().push(at);
        }
        if edits.is_empty() { [(None, Vec::new())].into() } else { edits }
    }

    /// The part of the diff that holds these units, in the order of the whole.
    pub fn diff_of(&self, units: &[&ChangeUnit]) -> String {
        let of_file = |(file, units): (usize, Vec<&&ChangeUnit>)| {
            let (file, edits) = (&self.files[file], units.iter().flat_map(|unit| unit.edits.iter().copied()));
            let (added, removed) = file.size();
            if edits.clone().count() >= added + removed {
                file.patch.clone()
            } else {
                Patch::parse(&file.patch).excerpt(edits)
            }
        };
        let by_file = units.iter().into_group_map_by(|unit| unit.file);
        by_file.into_iter().sorted_by_key(|(file, _)| *file).map(of_file).join("")
    }
}

/// Old code has callers to break and new code has none. This only orders the work, so a wrong guess costs little.
fn risk(path: &Utf8Path, changed: Option<&ChangedSymbol>, edits: usize) -> u32 {
    if path.extension() == Some("lock") || path.file_stem().is_some_and(|stem| stem.ends_with("-lock")) {
        return 0;
    }
    let by_kind = match changed {
        Some(changed) if changed.change_kind == ChangeKind::Modified => {
            6 + 2 * u32::from(changed.old_signature.is_some())
        }
        Some(_) => 2,
        None => 1 + 2 * u32::from(!has_grammar(path)),
    };
    let names = format!("{path} {}", changed.map_or("", |changed| &changed.name)).to_lowercase();
    let is_sensitive = SENSITIVE_WORDS.iter().any(|word| names.contains(word));
    let is_public = changed.is_some_and(|changed| changed.symbol.public);
    by_kind + 5 * u32::from(is_sensitive) + u32::from(is_public) + (edits + 1).ilog2().min(4)
}
