//! The changed lines that need checking, and the markers that show each to have run.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use breaker_models::keywords;
use breaker_runners::{Language, is_manifest_or_lock};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::markers::Markers;
use super::versions::{Version, changed_lines, is_interpreted};
use super::{Change, ChangedFile, Novelty, Reached, Role, identifiers};
use crate::syntax::{self, Kind, Statement, Symbol, Witness};

/// Of the functions that use a changed declaration, this many are marked.
const MAX_USERS: usize = 30;
/// The name of a marker that is nowhere.
const UNMARKED: &str = "";

keywords! {
    pub enum Side { Base, Head }
}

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
    /// For each of its statements, the markers of which one must be passed. Where there is none, building it is all.
    needs: Vec<Vec<String>>,
    /// Whether one statement that ran is not enough, as for a guard that stood on one line with its condition.
    needs_all: bool,
}

#[derive(Default)]
pub(super) struct Lines {
    pub changed: Vec<ChangedLine>,
    pub markers: Markers,
    /// Whether code that passes no marker on base may still meet the change on head.
    pub reaches_further: bool,
}

impl Side {
    pub(super) fn other(self) -> Self {
        if self == Self::Base { Self::Head } else { Self::Base }
    }
}

impl ChangedFile {
    pub fn path_on(&self, side: Side) -> &Utf8Path {
        self.old_path.as_ref().filter(|_| side == Side::Base).unwrap_or(&self.path)
    }
}

impl ChangedLine {
    /// `is_built` says that a test has passed in its project, on its side.
    pub fn has_run(&self, reached: &Reached, is_built: bool) -> bool {
        let passed = reached.on(self.side);
        let is_met =
            |any: &Vec<String>| if any.is_empty() { is_built } else { any.iter().any(|name| passed.contains(name)) };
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
        file.role() == Role::Product
            && !file.is_submodule
            && file.paths().all(syntax::has_grammar)
            && !is_manifest_or_lock(path)
            && !breaker_runners::is_test_setup(path)
            && !is_for_a_tool
    }

    pub(super) fn read_lines(&self) -> Lines {
        let mut lines = Lines::default();
        for file in self.files.iter().filter(|file| file.role() != Role::Test) {
            lines.reaches_further |= !self.is_measured(file) && file.role() != Role::Prose || file.old_path.is_some();
            if self.is_measured(file) {
                self.read_file(file, &mut lines);
            }
        }
        lines
    }

    fn read_file(&self, file: &ChangedFile, lines: &mut Lines) {
        let texts = [Side::Base, Side::Head].map(|side| self.tree(side).text(file.path_on(side)).unwrap_or_default());
        let [base, head] =
            [(Side::Base, &texts[0]), (Side::Head, &texts[1])].map(|(side, text)| Version::read(side, file, text));
        let mut watched = HashSet::new();
        // All of each changed function, so that what is learnt of base serves the next push too.
        for statement in &base.statements {
            let Some(function) = base.function_at(*statement.span.start()) else { continue };
            // Where a definition is itself a statement, its marker is that of its module, which every test loads.
            if let Witness::Marker(marker) = &statement.witness
                && (statement.span.start() > function.lines.start() || !is_interpreted(base.path))
                && let Some(position) = self.position_of(file, &base, function)
            {
                lines.markers.add(Side::Base, base.path, marker);
                watched.insert(position);
            }
        }
        let sizes = RefCell::new(HashMap::new());
        let has_shrunk = |function: Option<usize>| {
            let size = |version: &Version| {
                let own = |statement: &&Statement| {
                    version.function_at(*statement.span.start()).and_then(|it| self.position_of(file, version, it))
                        == function
                };
                version.statements.iter().filter(own).count()
            };
            *sizes.borrow_mut().entry(function).or_insert_with(|| size(&head) < size(&base))
        };
        for (version, changed) in [&base, &head].into_iter().zip(changed_lines(&base, &head)) {
            let texts = version.text.lines().collect_vec();
            let unused = self.unused_private_code(version);
            for (number, statements) in
                &changed.into_iter().sorted_by_key(|(number, _)| *number).chunk_by(|(number, _)| *number)
            {
                let is_unused = |statement: &&Statement| {
                    unused.iter().any(|symbol| symbol.lines.contains(statement.span.start()))
                        || version.side == Side::Base && is_a_private_import(statement, version.path)
                        || matches!(
                            statement.tokens[..],
                            ["from" | "import", "typing", ..] | ["from", "collections", ".", "abc", ..]
                        )
                };
                let statements = statements.map(|(_, statement)| statement).collect_vec();
                let function = version.function_at(number);
                let position = function.and_then(|function| self.position_of(file, version, function));
                let is_inside = function.is_some_and(|function| number > *function.lines.start());
                lines.reaches_further |= !is_inside || position.is_none_or(|position| !watched.contains(&position));
                let mut needs = Vec::new();
                for statement in statements.iter().flatten().filter(|statement| !is_unused(statement)) {
                    lines.reaches_further |= statement.depth == 0;
                    needs.push(self.markers_for(statement, version, &mut lines.markers));
                }
                needs.extend(statements.iter().any(Option::is_none).then(|| vec![UNMARKED.to_owned()]));
                lines.changed.extend((!needs.is_empty()).then(|| ChangedLine {
                    side: version.side,
                    file: file.path.clone(),
                    number,
                    text: texts.get(number as usize - 1).map_or("", |text| text.trim()).to_owned(),
                    function: position.filter(|position| self.symbols[*position].can_be_entered()),
                    needs,
                    needs_all: file.is_critical || version.side == Side::Base && has_shrunk(position),
                }));
            }
        }
    }

    /// Among the changed symbols.
    fn position_of(&self, file: &ChangedFile, version: &Version, function: &Symbol) -> Option<usize> {
        let alike = self.symbols.iter().positions(|changed| {
            let Symbol { name, owner, implements, lines, .. } = &changed.symbol;
            changed.file == file.path
                && (name, owner, implements) == (&function.name, &function.owner, &function.implements)
                && (version.side == Side::Base || *lines == function.lines)
        });
        alike.min_by_key(|position| self.symbols[*position].line().abs_diff(*function.lines.start()))
    }

    fn markers_for(&self, statement: &Statement, version: &Version, markers: &mut Markers) -> Vec<String> {
        match &statement.witness {
            Witness::Marker(marker) => vec![markers.add(version.side, version.path, marker)],
            Witness::Declaration(Some(name)) => match markers.users.get(&(version.side, name.clone())) {
                Some(known) => known.clone(),
                None => {
                    let users = self.mark_users_of(name, version, markers);
                    markers.users.insert((version.side, name.clone()), users.clone());
                    users
                }
            },
            Witness::Declaration(None) => Vec::new(),
        }
    }

    /// Marks statements that name the declaration, or belong to it, the nearest first.
    fn mark_users_of(&self, name: &str, version: &Version, markers: &mut Markers) -> Vec<String> {
        let language = Language::of(version.path).unwrap_or(Language::Other);
        let is_product =
            |path: &Utf8PathBuf| self.is_measured(&ChangedFile { path: path.clone(), ..Default::default() });
        let tree = self.tree(version.side);
        let sources = tree.files().into_iter().filter(|path| Language::of(path) == Some(language) && is_product(path));
        let shared = |path: &Utf8PathBuf| path.iter().zip(version.path).take_while(|(one, other)| one == other).count();
        let mut users = Vec::new();
        for (path, text) in tree.texts(sources.sorted_by_key(|path| std::cmp::Reverse(shared(path)))) {
            if users.len() >= MAX_USERS {
                break;
            } else if !identifiers(&text).contains(&name) {
                continue;
            }
            let file = ChangedFile { path, ..Default::default() };
            let user = Version::read(version.side, &file, &text);
            let is_a_method = |statement: &Statement| {
                let function = user.function_at(*statement.span.start());
                function
                    .is_some_and(|function| function.lines == statement.span && function.owner.as_deref() == Some(name))
            };
            for statement in
                user.statements.iter().filter(|it| it.tokens.contains(&name) || is_a_method(it)).take(MAX_USERS)
            {
                if let Witness::Marker(marker) = &statement.witness {
                    users.push(markers.add(version.side, user.path, marker));
                }
            }
        }
        users
    }

    /// What was removed, and what neither head's code nor its framework can call.
    fn unused_private_code<'a>(&self, version: &'a Version) -> Vec<&'a Symbol> {
        let is_removed = |symbol: &Symbol| {
            let mut removed = self.symbols.iter().filter(|changed| changed.novelty == Novelty::Removed);
            removed.any(|changed| changed.symbol.name == symbol.name && changed.symbol.lines == symbol.lines)
        };
        let is_called_by_name = |symbol: &Symbol| {
            let is_decorated =
                version.text.lines().skip((*symbol.lines.start() as usize).saturating_sub(2)).take(2).any(|line| {
                    let line = line.trim_start();
                    line.starts_with('@')
                        || line.starts_with("#[") && symbol.kind == Kind::Function && !line.starts_with("#[allow")
                });
            let is_special = matches!(&*symbol.name, "init" | "main" | "default") || symbol.name.starts_with('(');
            !is_decorated
                && !is_special
                && symbol.implements.is_none()
                && !matches!(symbol.kind, Kind::Impl | Kind::TopLevel)
        };
        let is_on_base = version.side == Side::Base;
        let mut unused = (version.symbols.iter())
            .filter(|symbol| is_on_base && !symbol.public && is_removed(symbol) && is_called_by_name(symbol))
            .collect_vec();
        if !unused.is_empty() {
            let is_alike = |path: &Utf8PathBuf| Language::of(path) == Language::of(version.path);
            for (_, text) in self.head.texts(self.head.files().into_iter().filter(is_alike)) {
                unused.retain(|symbol| !text.contains(&symbol.name) || !identifiers(&text).contains(&&*symbol.name));
            }
        }
        unused
    }
}

/// Code that needed it would no longer build, or would fail on a line that is checked by itself.
fn is_a_private_import(statement: &Statement, path: &Utf8Path) -> bool {
    statement.is_import && !is_interpreted(path) && statement.tokens.first() != Some(&"pub")
}
