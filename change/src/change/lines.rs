//! The changed lines that need checking, and the markers that show each to have run.

use std::collections::{BTreeSet, HashMap, HashSet};

use breaker_runners::is_manifest_or_lock;
use camino::Utf8PathBuf;
use itertools::Itertools;

use super::Change;
use super::markers::{ReachedMarkers, StatementMarkers};
use super::versions::{FileVersion, changed_lines, is_interpreted};
use crate::file::{ChangedFile, FileRole, Side};
use crate::syntax::statement::{RunCheck, Statement};
use crate::syntax::{self, Symbol};

#[derive(Debug)]
pub struct ChangedLine {
    /// Head for an added line, base for a removed one.
    pub side: Side,
    /// Its file's name on head, or on base if that was deleted.
    pub file: Utf8PathBuf,
    pub number: u32,
    pub text: String,
    /// The position of the changed function that it lies in, if that can be entered on head.
    pub function: Option<usize>,
    /// One for each of its changed statements.
    needs: Vec<LineCheck>,
    /// Whether one statement that ran is not enough, as for a guard that stood on one line with its condition.
    needs_all: bool,
}

/// What shows that a statement ran.
#[derive(Debug)]
enum LineCheck {
    /// Any of the markers with these names.
    Marker(Vec<String>),
    /// A use of this declaration. Once its uses have markers, or are known to be none, it is one of the others.
    Use(String),
    /// That it was built for a test which passed.
    Build,
}

#[derive(Default)]
pub(super) struct MeasuredLines {
    pub changed: Vec<ChangedLine>,
    pub markers: StatementMarkers,
    /// Whether code that passes no marker on base may still meet the change on head.
    pub reaches_further: bool,
}

impl ChangedLine {
    /// `is_built` says that a test has passed in its project, on its side.
    pub fn has_run(&self, reached: &ReachedMarkers, is_built: bool) -> bool {
        let passed = reached.on(self.side);
        let is_met = |need: &LineCheck| match need {
            LineCheck::Marker(names) => names.iter().any(|name| passed.contains(name)),
            LineCheck::Use(_) | LineCheck::Build => is_built,
        };
        if self.needs_all { self.needs.iter().all(is_met) } else { self.needs.iter().any(is_met) }
    }
}

impl Change {
    /// Whether markers can show which of the file's lines ran. A tool's settings are not part of the product.
    pub fn is_measured(&self, file: &ChangedFile) -> bool {
        let (path, stem) = (&file.path, file.path.file_stem().unwrap_or_default());
        let is_beside_a_manifest = || {
            let folder = path.parent().unwrap_or(path);
            self.head.names(folder).iter().any(|name| is_manifest_or_lock(name.as_ref()))
        };
        let is_for_a_tool = stem.starts_with('.')
            || stem.ends_with(".d")
            || path.starts_with("docs") && stem == "conf"
            || (stem.ends_with(".config") || matches!(stem, "build" | "noxfile")) && is_beside_a_manifest();
        file.role() == FileRole::Product
            && !file.is_submodule
            && file.paths().all(syntax::has_grammar)
            && !is_manifest_or_lock(path)
            && !breaker_runners::is_test_setup(path)
            && !is_for_a_tool
    }

    pub(super) fn read_lines(&self) -> MeasuredLines {
        let (mut lines, unused) = (MeasuredLines::default(), self.unused_private_names());
        let by_file = (0..self.symbols.len()).into_group_map_by(|position| &self.symbols[*position].file);
        for file in self.files.iter().filter(|file| file.role() != FileRole::Test) {
            lines.reaches_further |=
                !self.is_measured(file) && file.role() != FileRole::Prose || file.old_path.is_some();
            if self.is_measured(file) {
                let symbols = by_file.get(&file.path).map_or(&[][..], Vec::as_slice);
                LineReader { change: self, file, symbols, unused: &unused }.add_to(&mut lines);
            }
        }
        for side in [Side::Base, Side::Head] {
            let own = lines.changed.iter_mut().filter(|line| line.side == side);
            let declarations = own.flat_map(|line| &mut line.needs).filter_map(|need| match need {
                LineCheck::Use(name) => Some((name.clone(), need)),
                _ => None,
            });
            let declarations = declarations.collect_vec();
            let uses =
                self.mark_uses(side, &declarations.iter().map(|(name, _)| name.as_str()).collect(), &mut lines.markers);
            for (name, need) in declarations {
                *need = uses.get(&name).cloned().map_or(LineCheck::Build, LineCheck::Marker);
            }
        }
        lines
    }
}

struct LineReader<'a> {
    change: &'a Change,
    file: &'a ChangedFile,
    /// The positions of the changed symbols that are in it.
    symbols: &'a [usize],
    unused: &'a BTreeSet<&'a str>,
}

impl LineReader<'_> {
    fn add_to(&self, lines: &mut MeasuredLines) {
        let Self { change, file, .. } = *self;
        let texts = [Side::Base, Side::Head].map(|side| change.text_of(file, side));
        let (base, head) =
            (FileVersion::read(Side::Base, file, &texts[0]), FileVersion::read(Side::Head, file, &texts[1]));
        let watched = self.mark_changed_functions(&base, &mut lines.markers);
        let [old_sizes, new_sizes] = [&base, &head].map(|version| self.sizes_in(version));
        for (version, changed) in [&base, &head].into_iter().zip(changed_lines(&base, &head)) {
            let texts = version.text.lines().collect_vec();
            let unused = version
                .symbols
                .iter()
                .filter(|symbol| version.side == Side::Base && self.unused.contains(&*symbol.name));
            let unused = unused.filter(|symbol| version.is_called_only_by_name(symbol)).collect_vec();
            let matters = |statement: &&Statement| {
                !unused.iter().any(|symbol| symbol.lines.contains(statement.span.start()))
                    && !is_a_harmless_import(statement, version)
            };
            for (number, statements) in
                changed.into_iter().into_group_map().into_iter().sorted_by_key(|(number, _)| *number)
            {
                let function = version.function_at(number);
                let position = function.and_then(|function| self.position_of(version, function));
                let is_inside = function.is_some_and(|function| number > *function.lines.start())
                    && statements.iter().all(|statement| statement.is_some_and(|statement| statement.depth > 0));
                lines.reaches_further |= !is_inside || position.is_none_or(|position| !watched.contains(&position));
                let need = |statement: Option<&Statement>| match statement.map(|statement| &statement.run_check) {
                    Some(RunCheck::Marker(marker)) => {
                        LineCheck::Marker(vec![lines.markers.add(version.side, version.path, marker)])
                    }
                    Some(RunCheck::Declaration(name)) => name.clone().map_or(LineCheck::Build, LineCheck::Use),
                    None => LineCheck::Marker(Vec::new()),
                };
                let needs = statements.into_iter().filter(|it| it.as_ref().is_none_or(matters)).map(need).collect_vec();
                let has_shrunk = version.side == Side::Base && new_sizes.get(&position) < old_sizes.get(&position);
                lines.changed.extend((!needs.is_empty()).then(|| ChangedLine {
                    side: version.side,
                    file: file.path.clone(),
                    number,
                    text: texts.get(number as usize - 1).map_or("", |text| text.trim()).to_owned(),
                    function: position.filter(|position| change.symbols[*position].can_be_entered()),
                    needs,
                    needs_all: file.is_critical || has_shrunk,
                }));
            }
        }
    }

    /// All of each, so that what is learnt of base serves the next push too. Returns those that got a marker.
    fn mark_changed_functions(&self, base: &FileVersion, markers: &mut StatementMarkers) -> HashSet<usize> {
        let mark = |statement: &Statement| {
            let function = base.function_at(*statement.span.start())?;
            // Where a definition is itself a statement, its marker is that of its module, which every test loads.
            let is_inside = statement.span.start() > function.lines.start() || !is_interpreted(base.path);
            let (RunCheck::Marker(marker), true) = (&statement.run_check, is_inside) else { return None };
            self.position_of(base, function).inspect(|_| drop(markers.add(Side::Base, base.path, marker)))
        };
        base.statements.iter().filter_map(mark).collect()
    }

    /// How many statements each changed function has, and the rest of the file.
    fn sizes_in(&self, version: &FileVersion) -> HashMap<Option<usize>, usize> {
        let function = |statement: &Statement| self.position_of(version, version.function_at(*statement.span.start())?);
        version.statements.iter().counts_by(function)
    }

    /// Among the changed symbols.
    fn position_of(&self, version: &FileVersion, function: &Symbol) -> Option<usize> {
        let alike = self.symbols.iter().copied().filter(|position| {
            let Symbol { name, owner, implements, lines, .. } = &self.change.symbols[*position].symbol;
            (name, owner, implements) == (&function.name, &function.owner, &function.implements)
                && (version.side == Side::Base || *lines == function.lines)
        });
        alike.min_by_key(|position| self.change.symbols[*position].line().abs_diff(*function.lines.start()))
    }
}

/// Code that needs a removed one no longer builds, or has its lines checked. Importing types has no effect.
fn is_a_harmless_import(statement: &Statement, version: &FileVersion) -> bool {
    let is_of_types =
        matches!(statement.tokens[..], ["from" | "import", "typing", ..] | ["from", "collections", ".", "abc", ..]);
    let is_compiled = !is_interpreted(version.path) && statement.tokens.first() != Some(&"pub");
    statement.is_import && (is_of_types || is_compiled && version.side == Side::Base)
}
