//! One file's unified diff, line by line, so that any part of it can be shown by itself.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::file::Side;

const CONTEXT_LINES: usize = 3;

pub(crate) struct Patch<'a> {
    header: &'a str,
    pub lines: Vec<PatchLine<'a>>,
}

pub(crate) struct PatchLine<'a> {
    /// With its sign.
    pub text: &'a str,
    /// Its number on that side, or the number of the next line that the side has.
    pub head: u32,
    base: u32,
    hunk: usize,
}

impl<'a> Patch<'a> {
    pub(crate) fn parse(text: &'a str) -> Self {
        let (header, body) = text.split_at(text.find("\n@@").map_or(text.len(), |end| end + 1));
        let (mut lines, mut base, mut head, mut hunk) = (Vec::new(), 0u32, 0u32, 0);
        for text in body.lines() {
            if text.starts_with("@@") {
                let start = |sign| text.split_once(sign)?.1.split([',', ' ']).next()?.parse().ok();
                (base, head, hunk) = (start('-').unwrap_or(0), start('+').unwrap_or(0), hunk + 1);
                continue;
            }
            lines.push(PatchLine { text, head, base, hunk });
            base = base.saturating_add(text.starts_with([' ', '-']).into());
            head = head.saturating_add(text.starts_with([' ', '+']).into());
        }
        Self { header, lines }
    }

    /// The lines that it removes from base, or adds to head.
    pub(crate) fn numbers_on(&self, side: Side) -> BTreeSet<u32> {
        let number = |line: &PatchLine| match side {
            Side::Base => line.text.starts_with('-').then_some(line.base),
            Side::Head => line.text.starts_with('+').then_some(line.head),
        };
        self.lines.iter().filter_map(number).collect()
    }

    /// The lines at these positions, and a few around each.
    pub(crate) fn excerpt(&self, positions: impl Iterator<Item = usize>) -> String {
        let around = |at: usize| {
            let near = at.saturating_sub(CONTEXT_LINES)..self.lines.len().min(at + CONTEXT_LINES + 1);
            near.filter(move |near| self.lines[*near].hunk == self.lines[at].hunk)
        };
        let (mut text, mut previous) = (self.header.to_owned(), None);
        for at in positions.flat_map(around).sorted().dedup() {
            let line = &self.lines[at];
            if previous != Some((at.wrapping_sub(1), line.hunk)) {
                text += &format!("@@ -{} +{} @@\n", line.base, line.head);
            }
            text.extend([line.text, "\n"]);
            previous = Some((at, line.hunk));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_number_is_too_large() {
        assert_eq!(Patch::parse("\n@@ -4294967295 +4294967295 @@\n a\n b\n").lines[1].head, u32::MAX);
    }

    #[test]
    fn an_excerpt_says_where_it_starts() {
        let patch =
            Patch::parse("+++ b/a\n@@ -1,9 +1,9 @@\n-a\n+A\n b\n c\n d\n e\n f\n-g\n+G\n@@ -40 +40 @@\n-y\n+Y\n");
        assert_eq!(patch.excerpt([7, 8].into_iter()), "+++ b/a\n@@ -4 +4 @@\n d\n e\n f\n-g\n+G\n");
    }
}
