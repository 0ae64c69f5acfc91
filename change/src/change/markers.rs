//! Puts markers into each side's code, and names those that a run has passed.
//!
//! On head, the first numbers are the entry markers of the changed symbols. All others stand before statements.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Change;
use crate::file::Side;
use crate::syntax::rules_for;
use crate::syntax::statement::Marker;

/// The names of the markers that were passed on each side.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReachedMarkers {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub head: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub base: BTreeSet<String>,
}

/// The markers before statements, in the order of their numbers.
#[derive(Default)]
pub(super) struct StatementMarkers {
    placed: BTreeMap<Side, Vec<(Utf8PathBuf, Marker)>>,
    names: BTreeSet<(Side, String)>,
}

/// Code to insert at a byte. Where several meet, what closes goes first, then what opens the widest.
type Insertion = ((usize, bool, Reverse<usize>, usize), String);

impl ReachedMarkers {
    pub fn on(&self, side: Side) -> &BTreeSet<String> {
        if side == Side::Head { &self.head } else { &self.base }
    }

    pub fn add(&mut self, more: &Self) {
        self.head.extend(more.head.iter().cloned());
        self.base.extend(more.base.iter().cloned());
    }
}

impl StatementMarkers {
    /// Returns its name.
    pub(super) fn add(&mut self, side: Side, file: &Utf8Path, marker: &Marker) -> String {
        if self.names.insert((side, name(file, marker))) {
            self.placed.entry(side).or_default().push((file.to_owned(), marker.clone()));
        }
        name(file, marker)
    }

    fn on(&self, side: Side) -> &[(Utf8PathBuf, Marker)] {
        self.placed.get(&side).map_or(&[], Vec::as_slice)
    }
}

/// A module's marker has the position of its first statement, which then has none of its own.
fn name(file: &Utf8Path, Marker { position: (line, column), .. }: &Marker) -> String {
    format!("{file}:{line}:{column}")
}

fn insertions(code: &[(usize, String)], number: usize) -> impl Iterator<Item = Insertion> {
    let (start, end) = (code[0].0, code.get(1).map_or(usize::MAX, |(end, _)| *end));
    code.iter().enumerate().map(move |(part, (at, text))| {
        let order = if *at == start { (*at, true, Reverse(end), part) } else { (*at, false, Reverse(start), part) };
        (order, text.replace("{id}", &number.to_string()))
    })
}

impl Change {
    fn first_statement_marker(&self, side: Side) -> usize {
        if side == Side::Head { self.symbols.len() } else { 0 }
    }

    pub fn marker_name(&self, side: Side, number: usize) -> Option<String> {
        match number.checked_sub(self.first_statement_marker(side)) {
            Some(position) => self.lines().markers.on(side).get(position).map(|(file, marker)| name(file, marker)),
            None => Some(self.symbols[number].key()),
        }
    }

    /// Names the markers with these numbers.
    pub fn reached(&self, head: &BTreeSet<usize>, base: &BTreeSet<usize>) -> ReachedMarkers {
        let names = |side, numbers: &BTreeSet<usize>| {
            numbers.iter().filter_map(|number| self.marker_name(side, *number)).collect()
        };
        ReachedMarkers { head: names(Side::Head, head), base: names(Side::Base, base) }
    }

    pub fn markers_on_base(&self) -> BTreeSet<String> {
        self.lines().markers.on(Side::Base).iter().map(|(file, marker)| name(file, marker)).collect()
    }

    /// The side's files that have markers, with those in them.
    pub fn marked_files(&self, side: Side) -> Vec<(Utf8PathBuf, String)> {
        self.edited_files(side, true, side)
    }

    /// The side's files that differ once they have their markers, and once the tests that stand among their code are
    /// those of `tests_of`.
    pub fn edited_files(&self, side: Side, is_marked: bool, tests_of: Side) -> Vec<(Utf8PathBuf, String)> {
        let mut edits = if is_marked { self.marker_insertions(side) } else { BTreeMap::new() };
        let marked = edits.keys().copied().collect_vec();
        for file in self.files.iter().filter(|file| tests_of != side && self.alters_tests_in(file)) {
            let [own, wanted] = [side, tests_of].map(|side| self.text_of(file, side));
            let at = |byte, text: String| ((byte, true, Reverse(0), 0), text);
            let [hidden, added] = [&own, &wanted].map(|text| rules_for(&file.path).inline_tests(text).into_iter());
            let hidden = hidden.map(|tests| at(tests.bytes.start, tests.switch_off.to_owned()));
            let added = added.map(|tests| format!("\n{}\n", &wanted[tests.bytes])).join("");
            edits.entry(file.path_on(side)).or_default().extend(hidden.chain([at(own.len(), added)]));
        }
        let edited = edits.into_iter().filter_map(|(file, insertions)| {
            let mut text = self.tree(side).text(file)?;
            insertions.into_iter().sorted().rev().dedup().for_each(|((at, ..), code)| text.insert_str(at, &code));
            Some((file.to_owned(), text))
        });
        let harness = |file: &Utf8Path| rules_for(file).marker_file(self.tree(side), file);
        edited.chain(marked.into_iter().filter_map(harness)).collect()
    }

    fn marker_insertions(&self, side: Side) -> BTreeMap<&Utf8Path, Vec<Insertion>> {
        let mut edits = BTreeMap::<&Utf8Path, Vec<Insertion>>::new();
        for (number, changed) in
            self.symbols.iter().enumerate().filter(|(_, it)| side == Side::Head && it.can_be_entered())
        {
            edits.entry(&changed.file).or_default().extend(insertions(&changed.symbol.marker, number));
        }
        for (number, (file, marker)) in (self.first_statement_marker(side)..).zip(self.lines().markers.on(side)) {
            let shared = marker.shared.map(|(at, code)| ((at, true, Reverse(usize::MAX), 0), code.to_owned()));
            edits.entry(file).or_default().extend(insertions(&marker.code, number).chain(shared));
        }
        edits
    }
}
