//! What a prompt tells of a change besides the diff. Each section may take a share of the room that is still left.

use breaker_change::{
    Change, ChangeKind, ChangeUnit, ChangedSymbol, Document, FileRole, NearbyCode, UnitNames, is_package_root,
    looks_secret,
};
use breaker_runners::{Language, Project, excerpt};
use itertools::Itertools;
use serde_json::{Value, json};

use super::ChangePromptBuilder;

const EXAMPLE_BYTES: usize = 3_000;
const MANUAL_BYTES: usize = 12_000;
const FILE_BYTES: usize = 40_000;
const MAX_DOCS: usize = 6;
const MAX_CALLERS: usize = 5;
/// To learn a file's name as a module can cost a read, and many files have the same.
const MAX_MODULES_TRIED: usize = 60;

pub(super) struct PromptSections<'a> {
    builder: &'a ChangePromptBuilder,
    units: &'a [&'a ChangeUnit],
    room: usize,
    pub cut: Vec<String>,
}

/// One section's share.
struct SectionRoom<'a> {
    left: usize,
    room: &'a mut usize,
}

impl<'a> SectionRoom<'a> {
    fn of(room: &'a mut usize, percent: usize) -> Self {
        Self { left: *room * percent / 100, room }
    }

    fn admits(&mut self, bytes: usize) -> bool {
        self.left.checked_sub(bytes).map(|left| (self.left, *self.room) = (left, *self.room - bytes)).is_some()
    }

    /// Short ones go in whole, and the long ones share what they leave. Also gives the names of those that were cut.
    fn documents(&mut self, documents: Vec<Document>, most: usize) -> (Vec<Value>, Vec<String>) {
        let (mut texts, mut cut) = (vec![String::new(); documents.len()], Vec::new());
        let by_length = documents.iter().enumerate().sorted_by_key(|(_, document)| document.text.len());
        for (waiting, (index, Document { name, text })) in (1..=documents.len()).rev().zip(by_length) {
            let bytes = text.len().min(most).min(self.left / waiting);
            self.admits(bytes);
            cut.extend((bytes < text.len()).then(|| name.clone()));
            texts[index] = excerpt(text, bytes);
        }
        let shown =
            documents.into_iter().zip(texts).map(|(document, text)| json!({"source": document.name, "text": text}));
        (shown.collect(), cut)
    }
}

impl<'a> PromptSections<'a> {
    pub(super) fn new(builder: &'a ChangePromptBuilder, units: &'a [&'a ChangeUnit], room: usize) -> Self {
        Self { builder, units, room, cut: Vec::new() }
    }

    pub(super) fn intent(&mut self) -> Vec<Value> {
        let (shown, cut) =
            SectionRoom::of(&mut self.room, 35).documents(self.builder.change.intent.documents(), usize::MAX);
        self.cut.extend(cut);
        shown
    }

    pub(super) fn projects(&mut self) -> Vec<Value> {
        let ChangePromptBuilder { change, nearby_code, projects, .. } = self.builder;
        let is_concerned = |project: &&Project| self.units.iter().any(|unit| unit.path.starts_with(project.dir()));
        let (concerned, others): (Vec<_>, Vec<_>) = projects.iter().partition(is_concerned);
        let projects = if concerned.is_empty() { others } else { concerned };
        let bytes = EXAMPLE_BYTES.min(self.room / 8 / projects.len().max(1));
        let guides = projects.iter().map(|project| how_to_test(change, nearby_code, project, bytes)).collect_vec();
        self.room = self.room.saturating_sub(json!(guides).to_string().len());
        guides
    }

    /// The edits to tests or documents, those that mention the units first.
    pub(super) fn diff(&mut self, role: FileRole) -> String {
        let ChangePromptBuilder { change, withheld, units, .. } = self.builder;
        let mentions = UnitNames::of(change, self.units);
        let is_a_unit = units.first().is_some_and(|unit| change.files[unit.file].role() == role);
        let files =
            change.files.iter().filter(|file| !is_a_unit && file.role() == role && !withheld.contains(&file.path));
        let mut share = SectionRoom::of(&mut self.room, 30);
        let (shown, cut): (Vec<_>, Vec<_>) = files
            .sorted_by_cached_key(|file| !mentions.are_in(&file.patch))
            .partition(|file| share.admits(file.patch.len()));
        self.cut.extend(cut.iter().map(|file| file.path.to_string()));
        shown.iter().map(|file| &file.patch).join("")
    }

    pub(super) fn project_docs(&mut self) -> Vec<Value> {
        let names = UnitNames::of(&self.builder.change, self.units);
        let about = self.builder.project_docs.about(&names).take(MAX_DOCS).collect();
        let (shown, cut) = SectionRoom::of(&mut self.room, 25).documents(about, usize::MAX);
        self.cut.extend(cut);
        shown
    }

    pub(super) fn symbols(&mut self) -> Vec<Value> {
        let described = self.changed_symbols().into_iter().map(|changed| describe(&self.builder.nearby_code, changed));
        let mut share = SectionRoom::of(&mut self.room, 30);
        described.take_while(|entry| share.admits(entry.to_string().len())).collect()
    }

    pub(super) fn manuals(&mut self) -> Vec<Value> {
        SectionRoom::of(&mut self.room, 25)
            .documents(self.builder.change.manuals(&self.builder.projects), MANUAL_BYTES)
            .0
    }

    /// The changed source files and those around them: whole where they fit, else what matters most in them.
    pub(super) fn sources(&mut self) -> Vec<Value> {
        let ChangePromptBuilder { change, nearby_code, .. } = self.builder;
        let changed = self.units.iter().map(|unit| &unit.path).unique().filter(|path| change.base.exists(path));
        let changed = changed.filter_map(|path| nearby_code.files.iter().find(|source| source.path == *path));
        let symbols = self.changed_symbols();
        let callers = symbols.iter().take(50).flat_map(|changed| nearby_code.callers(changed).take(2));
        let roots = nearby_code.files.iter().filter(|source| is_package_root(&source.path));
        let roots = roots.sorted_by_key(|source| source.path.iter().count()).take(2);
        let used = nearby_code.files.iter().filter(|source| source.is_imported);
        let sources = changed.chain(roots).chain(callers.map(|caller| caller.file)).chain(used);
        // A persona can ask for more, so filling the context would only cost money.
        let mut share = SectionRoom { left: self.room.min(2 * FILE_BYTES), room: &mut self.room };
        let entries = sources.unique_by(|source| &source.path).filter_map(|source| {
            let numbered = |is_wanted: &dyn Fn(&u32) -> bool| {
                let lines = (1..).zip(source.text.lines()).filter(|(number, _)| is_wanted(number));
                lines.map(|(number, line)| format!("{number} {line}")).join("\n")
            };
            let own = symbols.iter().filter(|it| it.file == source.path && it.is_modified_function()).collect_vec();
            let edited = numbered(&|number| own.iter().any(|changed| changed.symbol.lines.contains(number)));
            let outline = source.outline();
            let versions = [
                ("with line numbers", (source.text.len() <= FILE_BYTES).then(|| numbered(&|_| true))),
                (
                    "public signatures, then the modified functions",
                    own.first().map(|_| format!("{outline}\n\n{edited}")),
                ),
                ("public signatures only", Some(outline)),
            ];
            let mut versions = versions.into_iter().filter_map(|(extent, text)| Some((extent, text?)));
            let (extent, text) = versions.find(|(_, text)| !text.is_empty() && share.admits(text.len()))?;
            Some(json!({"path": source.path, "language": source.language, "extent": extent, "text": text}))
        });
        entries.collect()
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
        format!("{}:{} in {name}: {}", caller.file.path, caller.line, excerpt(caller.code, 200))
    });
    json!({
        "name": changed.name,
        "place": format!("{}:{}", changed.file, changed.line()),
        "kind": format!("{} {}{}", changed.change_kind, if changed.symbol.public { "public " } else { "" }, changed.symbol.kind),
        "declaration": format!("{}\n{}", excerpt(&changed.symbol.docs, 1500), changed.symbol.signature).trim_start(),
        "old_signature": changed.old_signature,
        "callers": callers.collect_vec().join("\n"),
    })
}

fn how_to_test(change: &Change, nearby_code: &NearbyCode, project: &Project, bytes: usize) -> Value {
    let test_path = project.test_path(&change.head, "some_claim");
    let modules = change.files.iter().filter(|file| {
        file.role() == FileRole::Product
            && file.path.starts_with(project.dir())
            && Language::of(&file.path).is_some_and(|language| language.mixes_with(project.language()))
    });
    let imports = modules
        .take(MAX_MODULES_TRIED)
        .filter_map(|file| project.import_name(&change.head, &file.path, &test_path))
        .unique()
        .take(20);
    let manifest = project.manifest(&change.head).filter(|path| !change.head.is_link(path));
    let manifest = change.head.texts(manifest).find(|(path, text)| !looks_secret(path, text));
    let example = nearby_code.nearby_test(project);
    json!({
        "command": project.to_string(),
        "language": project.language(),
        "test_path": test_path,
        "imports": imports.collect_vec(),
        "manifest": manifest.map(|(path, text)| json!({"text": excerpt(&text, bytes), "path": path})),
        "example": example.map(|(path, code)| json!({"path": path, "code": &code[..code.floor_char_boundary(bytes)]})),
    })
}
