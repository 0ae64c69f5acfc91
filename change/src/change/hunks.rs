//! The separate edits of which a change is made, and head with one of them taken out.

use std::ops::{Range, RangeInclusive};

use camino::Utf8PathBuf;
use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use super::Change;
use super::lines::ChangedLine;
use crate::file::{ChangedFile, FileRole, Side};
use crate::syntax::{SymbolKind, is_same_code};

/// Edits with no more than twice as many lines between them are one hunk, since one seldom works without the other.
const CONTEXT_LINES: usize = 1;

#[derive(Debug, Clone, PartialEq)]
pub struct Hunk {
    pub file: Utf8PathBuf,
    /// On head: its first line that needs checking, or else the place of what it removes.
    pub line: u32,
    /// The positions of the changed functions that it lies in. Empty if some of it lies in none.
    pub functions: Vec<usize>,
    /// The lines of head that it covers, counting from zero.
    covered: Range<usize>,
    /// What base has in their place.
    replaced: String,
}

impl Hunk {
    /// Whether it changes any of these lines of head, or removes something between them.
    pub fn meets(&self, lines: RangeInclusive<u32>) -> bool {
        self.covered.start < *lines.end() as usize && self.covered.end >= *lines.start() as usize
    }
}

impl Change {
    /// Those that can change behaviour, in the files that both sides have.
    pub fn hunks(&self) -> Vec<Hunk> {
        let is_on_both =
            |file: &ChangedFile| self.head.exists(&file.path) && self.base.exists(file.path_on(Side::Base));
        let files = self.files.iter().filter(|file| file.role() == FileRole::Product && is_on_both(file));
        files.flat_map(|file| self.hunks_of(file)).collect()
    }

    fn hunks_of(&self, file: &ChangedFile) -> Vec<Hunk> {
        let texts = [Side::Base, Side::Head].map(|side| self.text_of(file, side));
        let [old, new] = [&texts[0], &texts[1]].map(|text| text.lines().collect_vec());
        let changed = self.changed_lines().iter().filter(|line| line.file == file.path).collect_vec();
        let groups = group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT_LINES);
        let hunks = groups.iter().filter_map(|group| {
            let mut edits = group.iter().filter(|edit| edit.tag() != DiffTag::Equal);
            let (first, last) = (edits.clone().next()?, edits.next_back()?);
            let (removed, covered) =
                (first.old_range().start..last.old_range().end, first.new_range().start..last.new_range().end);
            let is_inside = |line: &&&ChangedLine| {
                if line.side == Side::Head { &covered } else { &removed }.contains(&(line.number as usize - 1))
            };
            let own = changed.iter().filter(is_inside).collect_vec();
            let added = own.iter().find(|line| line.side == Side::Head);
            let line = added.map_or((covered.start + 1).min(new.len()).max(1) as u32, |line| line.number);
            // A statement that has only moved needs no checking, and can still be a cause where it is gone from.
            let around = self.symbol_at(&file.path, line).filter(|it| it.symbol.kind != SymbolKind::TopLevel);
            let function = around.and_then(|around| self.symbols.iter().position(|it| std::ptr::eq(it, around)));
            let function = function.filter(|position| self.symbols[*position].can_be_entered());
            let functions = if own.is_empty() { vec![function] } else { own.iter().map(|it| it.function).collect() };
            let hunk = Hunk {
                file: file.path.clone(),
                line,
                functions: functions.into_iter().unique().collect::<Option<_>>().unwrap_or_default(),
                replaced: old[removed.clone()].iter().map(|line| format!("{line}\n")).join(""),
                covered: covered.clone(),
            };
            let alters_code = || around.is_some() && !is_same_code(&file.path, &texts[1], &self.text_without(&hunk));
            (!own.is_empty() || !self.is_measured(file) || alters_code()).then_some(hunk)
        });
        hunks.collect()
    }

    /// Head's version of the hunk's file, had the change not had that hunk.
    pub fn text_without(&self, Hunk { file, covered, replaced, .. }: &Hunk) -> String {
        let text = self.head.text(file).unwrap_or_default();
        let lines = || text.lines().map(|line| format!("{line}\n"));
        lines().take(covered.start).chain([replaced.clone()]).chain(lines().skip(covered.end)).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::change;

    #[test]
    fn each_edit_of_code_can_be_taken_out_by_itself() {
        let code = |first, comment, second| {
            format!(
                "def f():\n    return {first}\n\n\n\n# {comment}\n\n\n\ndef g():\n    a = 0\n{second}    return a\n"
            )
        };
        let (before, after) = (code(1, "Old.", "    a += 1\n"), code(2, "New.", ""));
        let (change, _scratch) = change(&[("a.py", &before)], &[("a.py", &after.replace('\n', "\r\n"))]);
        let hunks = change.hunks();
        let found: Vec<_> = hunks.iter().map(|hunk| (hunk.line, change.text_without(hunk))).collect();
        assert_eq!(found, [(2, code(1, "New.", "")), (12, code(2, "New.", "    a += 1\n"))]);
    }

    #[test]
    fn a_statement_that_moves_to_another_function_makes_a_hunk_in_each() {
        let code = |first, second| format!("def f():\n{first}    return 1\n\n\n\ndef g():\n{second}    return 2\n");
        let (change, _scratch) =
            change(&[("a.py", &code("", "    guard()\n"))], &[("a.py", &code("    guard()\n", ""))]);
        let found: Vec<_> = change.hunks().into_iter().map(|hunk| (hunk.line, hunk.functions)).collect();
        assert_eq!(found, [(2, vec![0]), (8, vec![1])]);
    }
}
