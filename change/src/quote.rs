//! Whether a quotation is really to be found where a model says, and since when.

use std::ops::RangeInclusive;

use camino::Utf8Path;
use itertools::Itertools;
use regex::regex;

use crate::change::Change;

/// Anything shorter can be found everywhere and promises nothing.
const MIN_QUOTE_CHARS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum QuoteOrigin {
    Missing,
    /// In an issue, or in a file where it already was before the change.
    Old,
    /// Added by the change, or said about it.
    Own,
}

impl Change {
    pub(crate) fn origin_of(&self, quote: &str, source: &str) -> QuoteOrigin {
        let holds = |text: &str| words(quote).chars().count() >= MIN_QUOTE_CHARS && holds_quote(text, quote);
        let source = source.trim().trim_start_matches("./");
        let file = FileReference::parse(source).path.as_str().split(':').next().unwrap_or_default();
        if !source.is_empty() && self.intent.texts_from(source).into_iter().any(|text| holds(text)) {
            return QuoteOrigin::Own;
        }
        let names_an_issue = source.starts_with('#') || source.to_lowercase().contains("issue");
        if names_an_issue && self.intent.issues.iter().any(|issue| holds(&issue.text)) {
            return QuoteOrigin::Old;
        }
        if !self.head.text(file).is_some_and(|text| holds(&text)) {
            return QuoteOrigin::Missing;
        }
        // Words that the change only moved are not its own.
        let mut former_homes = self.files.iter().flat_map(|file| file.paths()).chain([Utf8Path::new(file)]);
        let is_old = former_homes.any(|path| self.base.text(path).is_some_and(|text| holds(&text)));
        if is_old { QuoteOrigin::Old } else { QuoteOrigin::Own }
    }
}

pub fn holds_quote(text: &str, quote: &str) -> bool {
    let quote = words(quote);
    !quote.is_empty() && words(text).contains(&quote)
}

/// A file as a model names it: `src/a.rs`, `base:src/a.rs:10-20` and the like.
pub struct FileReference<'a> {
    pub is_on_base: bool,
    pub path: &'a Utf8Path,
    pub lines: RangeInclusive<usize>,
}

impl<'a> FileReference<'a> {
    pub fn parse(text: &'a str) -> Self {
        let form_pattern = regex!(r"(?s)^(?:(base:)|head:)?(?:\./|\.$)?(.*?)(?::(\d{1,9})(?:-(\d{1,9}))?)?$");
        let found = form_pattern.captures(text.trim()).expect("every part is optional");
        let part = |group| found.get(group).map_or("", |part| part.as_str());
        let lines = part(3).parse().unwrap_or(1)..=part(4).parse().unwrap_or(usize::MAX);
        Self { is_on_base: !part(1).is_empty(), path: part(2).into(), lines }
    }
}

/// The text without its line breaks and comment marks, so that a quote may span the lines of a doc comment.
fn words(text: &str) -> String {
    let lines = text.lines().map(|line| line.trim_start().trim_start_matches(['/', '*', '#', '!', '>']));
    lines.flat_map(str::split_whitespace).join(" ")
}
