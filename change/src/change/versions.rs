//! The two versions of one source file, and the statements in which they differ.

use std::collections::{BTreeSet, HashSet};

use camino::Utf8Path;
use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::file::{ChangedFile, Side};
use crate::patch::Patch;
use crate::syntax::statement::Statement;
use crate::syntax::{self, Symbol, SymbolKind, language_of, rules_for};

/// One side of one changed file.
pub(super) struct FileVersion<'a> {
    pub side: Side,
    /// Its name on that side.
    pub path: &'a Utf8Path,
    pub text: &'a str,
    pub symbols: Vec<Symbol>,
    pub statements: Vec<Statement<'a>>,
    /// The lines that the patch adds or removes.
    patched: BTreeSet<u32>,
}

impl<'a> FileVersion<'a> {
    pub(super) fn read(side: Side, file: &'a ChangedFile, text: &'a str) -> Self {
        let (path, patch) = (file.path_on(side), Patch::parse(&file.patch));
        let (symbols, inline) = (syntax::symbols(language_of(path), text), rules_for(path).inline_tests(text));
        let tests = symbols.iter().filter(|symbol| symbol.is_test).map(|symbol| &symbol.lines);
        let tests = tests.chain(inline.iter().map(|tests| &tests.lines)).collect_vec();
        let mut statements = syntax::statements(path, text);
        statements.retain(|statement| !tests.iter().any(|lines| lines.contains(statement.span.start())));
        Self { side, path, text, statements, patched: patch.numbers_on(side), symbols }
    }

    /// As opposed to what a framework, a trait or the language itself may call.
    pub(super) fn is_called_only_by_name(&self, symbol: &Symbol) -> bool {
        let mut opening =
            self.text.lines().skip((*symbol.lines.start() as usize).saturating_sub(2)).take(2).map(str::trim_start);
        let is_decorated = opening.any(|line| {
            line.starts_with('@')
                || line.starts_with("#[") && symbol.kind == SymbolKind::Function && !line.starts_with("#[allow")
        });
        let is_special = matches!(&*symbol.name, "init" | "main" | "default") || symbol.name.starts_with('(');
        !symbol.public
            && !is_decorated
            && !is_special
            && symbol.implements.is_none()
            && !matches!(symbol.kind, SymbolKind::Impl | SymbolKind::TopLevel)
    }

    /// The innermost.
    pub(super) fn function_at(&self, line: u32) -> Option<&Symbol> {
        self.symbols.iter().rev().find(|symbol| symbol.kind == SymbolKind::Function && symbol.lines.contains(&line))
    }
}

pub(super) fn is_interpreted(path: &Utf8Path) -> bool {
    !rules_for(path).traits().is_compiled
}

/// For base and for head: each line that needs checking, with a changed statement on it. In a file that cannot be
/// parsed, every patched line does, and has no statement.
pub(super) fn changed_lines<'a>(
    base: &'a FileVersion,
    head: &'a FileVersion,
) -> [Vec<(u32, Option<&'a Statement<'a>>)>; 2] {
    let code =
        |version: &'a FileVersion| version.statements.iter().map(|it| (it.depth, it.branch, &it.tokens)).collect_vec();
    let edits = capture_diff_slices(Algorithm::Myers, &code(base), &code(head));
    let edits = edits.iter().filter(|edit| edit.tag() != DiffTag::Equal);
    let removed = edits.clone().flat_map(|edit| &base.statements[edit.old_range()]).collect_vec();
    let added = edits.flat_map(|edit| &head.statements[edit.new_range()]).collect_vec();
    let mut lines: [Vec<_>; 2] = [(base, &removed, &added), (head, &added, &removed)].map(|(version, own, others)| {
        if version.symbols.is_empty() {
            return version.patched.iter().map(|line| (*line, None)).collect();
        }
        let patched =
            |statement: &'a Statement| statement.lines.iter().copied().filter(|line| version.patched.contains(line));
        let touched = version.statements.iter().filter(|statement| patched(statement).next().is_some());
        let moved: HashSet<_> = touched.chain(others.iter().copied()).map(|statement| &statement.tokens).collect();
        let lines_of = |statement: &&'a Statement| match patched(statement).collect_vec() {
            // It has moved, or has a twin, and git saw the edit elsewhere.
            none if none.is_empty() && moved.contains(&statement.tokens) => {
                statement.lines.iter().copied().take(1).collect()
            }
            lines => lines,
        };
        own.iter().flat_map(|statement| lines_of(statement).into_iter().map(|line| (line, Some(*statement)))).collect()
    });
    lines[1].extend(users_of_lost_imports(&removed, head).filter_map(|user| Some((*user.lines.first()?, Some(user)))));
    lines
}

/// Without a compiler, only running a statement shows that a name which it uses is no longer imported.
fn users_of_lost_imports<'a>(
    removed: &[&'a Statement<'a>],
    head: &'a FileVersion,
) -> impl Iterator<Item = &'a Statement<'a>> + use<'a> {
    let bound = |import: &'a Statement| {
        let after = import.tokens.iter().skip_while(|token| **token != "import").skip(1);
        after
            .take_while(|token| !matches!(**token, "from" | "\""))
            .copied()
            .filter(|token| token.starts_with(char::is_alphabetic) && *token != "as")
    };
    let imports = removed.iter().copied().filter(|it| it.is_import && is_interpreted(head.path));
    let mut lost: HashSet<_> = imports.flat_map(bound).collect();
    let imported = head.statements.iter().filter(|it| it.is_import).flat_map(bound);
    imported.chain(head.symbols.iter().map(|symbol| symbol.name.as_str())).for_each(|name| _ = lost.remove(name));
    let uses_one = move |tokens: &[&str]| {
        (0..tokens.len()).any(|at| lost.contains(tokens[at]) && (at == 0 || !matches!(tokens[at - 1], "." | "\"")))
    };
    head.statements.iter().filter(move |statement| !statement.is_import && uses_one(&statement.tokens))
}
