//! The parts of head's source that a prompt shows: the changed functions, and those that their changed lines call.

use std::collections::BTreeMap;

use breaker_change::syntax::{Symbol, SymbolKind};
use breaker_change::{Change, ChangeKind, ChangeUnit, NearbyCode, SourceFile, is_package_root};
use breaker_runners::excerpt;
use itertools::Itertools;
use regex::regex;
use serde_json::{Value, json};

use super::room::SectionRoom;

/// A file that is no longer is shown whole.
const SMALL_FILE_BYTES: usize = 4000;
/// Of a longer function, only the lines around its changed ones are shown.
const MAX_FUNCTION_LINES: usize = 120;
const LINES_AROUND: u32 = 25;
const MAX_CALLEE_LINES: usize = 50;
const MAX_IMPORT_BYTES: usize = 800;
const MAX_OUTLINE_BYTES: usize = 2500;

pub(super) struct SourceExcerpts<'a> {
    pub change: &'a Change,
    pub nearby_code: &'a NearbyCode,
    pub units: &'a [&'a ChangeUnit],
}

type Lines<'a> = Vec<(u32, &'a str)>;

impl<'a> SourceExcerpts<'a> {
    /// What the diff leaves out of the changed code. A new file is all in the diff.
    pub(super) fn changed(&self, room: &mut SectionRoom) -> Vec<Value> {
        let of_file = |file: &'a SourceFile| {
            if file.text.len() <= SMALL_FILE_BYTES && room.admits(file.text.len()) {
                return Some(entry(file, "whole", &numbered(without_licence(file))));
            }
            let symbols = self.symbols_in(file).collect_vec();
            let makers = symbols.iter().filter_map(|symbol| maker_of(file, symbol.owner.as_ref()?));
            let makers = makers.map(|maker| file.lines_of(maker)).filter(|lines| lines.len() <= MAX_CALLEE_LINES);
            // A class of views has its route among its decorators.
            let owners =
                file.symbols.iter().filter(|it| symbols.iter().any(|own| own.owner.as_ref() == Some(&it.name)));
            let headings = owners.filter(|it| it.kind == SymbolKind::Type).map(|owner| {
                let lines = file.lines_of(owner).into_iter();
                lines.take_while_inclusive(|(_, line)| line.trim_start().starts_with('@')).collect_vec()
            });
            let parts =
                symbols.iter().map(|symbol| self.around_the_edits(file, symbol)).chain(headings).chain(makers).unique();
            let lines = numbered(parts.filter(|lines| room.admits(size(lines))).flatten().collect());
            let imports = Some(excerpt(&file.imports(), MAX_IMPORT_BYTES)).filter(|it| room.admits(it.len()));
            let text = format!("{}\n\n{lines}", imports.unwrap_or_default());
            (!lines.is_empty()).then(|| entry(file, "its imports and its changed functions", text.trim()))
        };
        self.files().filter(|file| self.change.base.exists(&file.path)).filter_map(of_file).collect()
    }

    /// What the added lines call, and what the removed ones did.
    pub(super) fn called(&self, room: &mut SectionRoom) -> Vec<Value> {
        let callees = self.files().flat_map(|file| {
            let lines = self.change.changed_lines().iter().filter(|line| line.file == file.path);
            self.nearby_code.callees(file, &lines.map(|line| &line.text).join("\n"))
        });
        let is_shown = |(file, symbol): &(&'a SourceFile, &Symbol)| {
            let is_whole = file.text.len() <= SMALL_FILE_BYTES || !self.change.base.exists(&file.path);
            let mut changed = self.units.iter().filter(|unit| unit.path == file.path).peekable();
            is_whole && changed.peek().is_some()
                || changed.filter_map(|unit| self.change.symbol_of(unit)).any(|it| it.symbol.lines == symbol.lines)
        };
        let bodies = callees.filter(|it| !is_shown(it)).unique_by(|(file, symbol)| (&file.path, &symbol.lines));
        let bodies =
            bodies.map(|(file, it)| (file, file.lines_of(it).into_iter().take(MAX_CALLEE_LINES).collect_vec()));
        let fitting =
            bodies.filter(|(_, lines)| room.admits(size(lines))).map(|(file, lines)| (&file.path, (file, lines)));
        let by_file = fitting.into_group_map().into_iter().sorted_by_key(|(path, _)| *path);
        let of_file = |(_, parts): (_, Vec<(&SourceFile, Lines)>)| {
            let lines = parts.iter().flat_map(|(_, lines)| lines).copied().collect();
            entry(parts[0].0, "what the changed lines call, or used to", &numbered(lines))
        };
        by_file.map(of_file).collect()
    }

    /// What the project offers, for when no test shows how it is used.
    pub(super) fn outlines(&self, room: &mut SectionRoom) -> Vec<Value> {
        let roots = self.nearby_code.files.iter().filter(|file| is_package_root(&file.path));
        let root = roots.min_by_key(|file| file.path.iter().count());
        let files = self.files().filter(|file| file.text.len() > SMALL_FILE_BYTES).chain(root).unique_by(|it| &it.path);
        let outline = |file: &SourceFile| {
            let text = excerpt(format!("{}\n{}", file.imports(), file.outline()).trim(), MAX_OUTLINE_BYTES);
            (!text.is_empty() && room.admits(text.len())).then(|| entry(file, "its public signatures", &text))
        };
        files.filter_map(outline).collect()
    }

    fn files(&self) -> impl Iterator<Item = &'a SourceFile> {
        self.units.iter().map(|unit| &unit.path).unique().filter_map(|path| self.nearby_code.file(path))
    }

    fn symbols_in(&self, file: &SourceFile) -> impl Iterator<Item = &'a Symbol> {
        let changed =
            self.units.iter().filter(|unit| unit.path == file.path).filter_map(|it| self.change.symbol_of(it));
        let modified =
            changed.filter(|it| it.change_kind == ChangeKind::Modified && it.symbol.kind != SymbolKind::TopLevel);
        modified.map(|changed| &changed.symbol)
    }

    fn around_the_edits(&self, file: &'a SourceFile, symbol: &Symbol) -> Lines<'a> {
        let mut lines = file.lines_of(symbol);
        if lines.len() > MAX_FUNCTION_LINES {
            let edits = self.change.changed_lines().iter().filter(|line| line.file == file.path).collect_vec();
            // The diff has all that changed in a type, and its methods are shown by themselves.
            let reach = if symbol.kind == SymbolKind::Function { LINES_AROUND } else { 0 };
            let is_near = |number: u32| edits.iter().any(|edit| edit.number.abs_diff(number) < reach);
            lines.retain(|(number, _)| is_near(*number) || number == symbol.lines.start());
        }
        lines
    }
}

/// The constructor of a type, or else its declaration.
fn maker_of<'a>(file: &'a SourceFile, owner: &String) -> Option<&'a Symbol> {
    let is_its_constructor =
        |it: &&Symbol| it.owner.as_ref() == Some(owner) && matches!(&*it.name, "__init__" | "constructor");
    let is_its_declaration = |it: &&Symbol| it.name == *owner && it.kind == SymbolKind::Type;
    file.symbols.iter().find(is_its_constructor).or_else(|| file.symbols.iter().find(is_its_declaration))
}

fn without_licence(file: &SourceFile) -> Lines<'_> {
    let mut lines = (1..).zip(file.text.lines()).collect_vec();
    let heading = lines.iter().take_while(|(_, line)| regex!(r"^\s*(//|/?\*|# |#$)").is_match(line)).count();
    let is_a_licence = lines[..heading].iter().any(|(_, line)| regex!("(?i)copyright|licen[cs]e").is_match(line));
    lines.split_off(if is_a_licence { heading } else { 0 })
}

fn size(lines: &Lines) -> usize {
    lines.iter().map(|(_, line)| line.len() + 5).sum()
}

fn numbered(lines: Lines) -> String {
    BTreeMap::from_iter(lines).into_iter().map(|(number, line)| format!("{number} {line}")).join("\n")
}

fn entry(file: &SourceFile, extent: &str, text: &str) -> Value {
    json!({"source": file.path, "language": file.language, "extent": extent, "text": text})
}
