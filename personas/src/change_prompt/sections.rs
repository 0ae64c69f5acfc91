//! What a prompt tells of a change besides the diff. Each section may take a share of the room that is still left.

use breaker_change::{ChangeKind, ChangeUnit, ChangedSymbol, FileRole, NearbyCode, UnitNames};
use breaker_runners::{Project, excerpt};
use itertools::Itertools;
use serde_json::{Value, json};

use super::room::SectionRoom;
use super::sources::SourceExcerpts;
use super::testing::how_to_test;
use super::{ChangePromptBuilder, Reader};

const MAX_DOCS: usize = 3;
const MAX_CALLERS: usize = 4;

/// The most bytes of each section, however much the context holds.
struct Limits {
    edits_of_tests: usize,
    edits_of_prose: usize,
    docs: usize,
    symbols: usize,
    source: usize,
    callees: usize,
}

/// A persona can ask for more, so filling its context would only cost money.
const FOR_A_PERSONA: Limits =
    Limits { edits_of_tests: 4000, edits_of_prose: 2500, docs: 3000, symbols: 4000, source: 9000, callees: 4000 };
/// The Judge cannot, and its question is what the author meant.
const FOR_THE_JUDGE: Limits =
    Limits { edits_of_tests: 12_000, edits_of_prose: 8000, docs: 6000, symbols: 4000, source: 8000, callees: 2000 };
/// A reviewer gives opinions on the tests and the documents too.
const FOR_A_REVIEWER: Limits = Limits {
    edits_of_tests: usize::MAX,
    edits_of_prose: usize::MAX,
    docs: 18_000,
    symbols: usize::MAX,
    source: 60_000,
    callees: 20_000,
};
const TEST_GUIDE_BYTES: usize = 10_000;
const MANUAL_BYTES: usize = 2000;

pub(super) struct PromptSections<'a> {
    builder: &'a ChangePromptBuilder,
    units: &'a [&'a ChangeUnit],
    reader: Reader<'a>,
    limits: Limits,
    room: usize,
    /// Whether a test has been shown that runs the changed code, and so shows how that is used.
    has_shown_its_use: bool,
    pub cut: Vec<String>,
}

impl<'a> PromptSections<'a> {
    pub(super) fn new(
        builder: &'a ChangePromptBuilder,
        units: &'a [&'a ChangeUnit],
        reader: Reader<'a>,
        room: usize,
    ) -> Self {
        let limits = match reader {
            Reader::Persona(_) => FOR_A_PERSONA,
            Reader::Judge => FOR_THE_JUDGE,
            Reader::Reviewer => FOR_A_REVIEWER,
        };
        Self { builder, units, reader, limits, room, has_shown_its_use: false, cut: Vec::new() }
    }

    pub(super) fn intent(&mut self) -> Vec<Value> {
        let documents = self.builder.change.intent.documents();
        let (shown, cut) = SectionRoom::of(&mut self.room, 35, usize::MAX).documents(documents);
        self.cut.extend(cut);
        shown
    }

    /// `None` for a reader who writes no test.
    pub(super) fn projects(&mut self) -> Option<Vec<Value>> {
        let (Reader::Persona(guide_to), ChangePromptBuilder { change, projects, .. }) = (self.reader, self.builder)
        else {
            return None;
        };
        let is_concerned = |project: &&Project| self.units.iter().any(|unit| unit.path.starts_with(project.dir()));
        let (concerned, others): (Vec<_>, Vec<_>) = projects.iter().partition(is_concerned);
        let projects = if concerned.is_empty() { others } else { concerned };
        let percent = 30 / projects.len().max(1);
        let guides = projects.into_iter().map(|project| {
            let guide = guide_to(project, self.units);
            self.has_shown_its_use |= !guide.examples.is_empty();
            how_to_test(change, project, guide, &mut SectionRoom::of(&mut self.room, percent, TEST_GUIDE_BYTES))
        });
        Some(guides.collect())
    }

    /// The edits to tests or documents, hunk by hunk, those that mention the units first.
    pub(super) fn diff(&mut self, role: FileRole) -> String {
        let ChangePromptBuilder { change, withheld, units, .. } = self.builder;
        let mentions = UnitNames::of(change, self.units);
        let is_a_unit = units.first().is_some_and(|unit| change.files[unit.file].role() == role);
        let files =
            change.files.iter().filter(|file| !is_a_unit && file.role() == role && !withheld.contains(&file.path));
        let most = if role == FileRole::Test { self.limits.edits_of_tests } else { self.limits.edits_of_prose };
        let (mut share, mut diff) = (SectionRoom::of(&mut self.room, 30, most), String::new());
        for file in files.sorted_by_cached_key(|file| !mentions.are_in(&file.patch)) {
            let mut pieces = file.patch.trim_end_matches('\n').split("\n@@");
            let (heading, hunks) = (pieces.next().unwrap_or_default(), pieces.enumerate().collect_vec());
            let wanted = hunks.iter().sorted_by_cached_key(|(_, hunk)| !mentions.are_in(hunk));
            let shown = wanted.filter(|(_, hunk)| share.admits(hunk.len())).sorted().collect_vec();
            self.cut.extend((shown.len() < hunks.len()).then(|| file.path.to_string()));
            if (!shown.is_empty() || hunks.is_empty()) && (share.admits(heading.len()) || !shown.is_empty()) {
                diff += &format!("{heading}{}\n", shown.iter().map(|(_, hunk)| format!("\n@@{hunk}")).join(""));
            }
        }
        diff
    }

    pub(super) fn project_docs(&mut self) -> Vec<Value> {
        let names = UnitNames::of(&self.builder.change, self.units);
        let about = self.builder.project_docs.about(&names).take(MAX_DOCS).collect();
        SectionRoom::of(&mut self.room, 25, self.limits.docs).documents(about).0
    }

    pub(super) fn symbols(&mut self) -> Vec<Value> {
        let described = self.changed_symbols().into_iter().map(|changed| describe(&self.builder.nearby_code, changed));
        let mut share = SectionRoom::of(&mut self.room, 30, self.limits.symbols);
        described.take_while(|entry| share.admits(entry.to_string().len())).collect()
    }

    pub(super) fn manuals(&mut self) -> Vec<Value> {
        let ChangePromptBuilder { change, projects, .. } = self.builder;
        let needs_an_example = !self.has_shown_its_use && !matches!(self.reader, Reader::Judge);
        let manuals = change.manuals(projects, &UnitNames::of(change, self.units), needs_an_example);
        let most = if needs_an_example { 3 * MANUAL_BYTES } else { MANUAL_BYTES };
        SectionRoom::of(&mut self.room, 25, most).documents(manuals).0
    }

    pub(super) fn sources(&mut self) -> Vec<Value> {
        let ChangePromptBuilder { change, nearby_code, .. } = self.builder;
        let excerpts = SourceExcerpts { change, nearby_code, units: self.units };
        let mut sources = excerpts.changed(&mut SectionRoom::of(&mut self.room, 70, self.limits.source));
        sources.extend(excerpts.called(&mut SectionRoom::of(&mut self.room, 70, self.limits.callees)));
        if !self.has_shown_its_use && !matches!(self.reader, Reader::Judge) {
            sources.extend(excerpts.outlines(&mut SectionRoom::of(&mut self.room, 100, self.limits.source)));
        }
        sources
    }

    /// Those of the units, and those that were removed from their files.
    fn changed_symbols(&self) -> Vec<&'a ChangedSymbol> {
        let change = &*self.builder.change;
        let is_removed_here = |changed: &&ChangedSymbol| {
            changed.change_kind == ChangeKind::Removed && self.units.iter().any(|unit| unit.path == changed.file)
        };
        let shown = self.units.iter().filter_map(|unit| change.symbol_of(unit));
        shown.chain(change.symbols.iter().filter(is_removed_here)).filter(|changed| changed.has_a_name()).collect()
    }
}

fn describe(nearby_code: &NearbyCode, changed: &ChangedSymbol) -> Value {
    let callers = nearby_code.callers(changed).take(MAX_CALLERS).map(|caller| {
        let name = caller.symbol.qualified_name(caller.file.language);
        let line = format!("{}:{} in {name}: {}", caller.file.path, caller.line, excerpt(caller.code, 200));
        json!({"source": caller.file.path, "line": line})
    });
    json!({
        "name": changed.name,
        "place": format!("{}:{}", changed.file, changed.line()),
        "kind": format!("{} {}{}", changed.change_kind, if changed.symbol.public { "public " } else { "" }, changed.symbol.kind),
        "declaration": format!("{}\n{}", excerpt(&changed.symbol.docs, 800), excerpt(&changed.symbol.signature, 600)).trim_start(),
        "old_signature": changed.old_signature,
        "callers": callers.collect_vec(),
    })
}
