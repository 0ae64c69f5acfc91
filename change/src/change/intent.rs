//! What a change is said to be for, and whether a quotation is really to be found.

use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::Change;

/// Anything shorter can be found everywhere and promises nothing.
const MIN_QUOTE_CHARS: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub why: Option<String>,
    pub specs: Vec<Document>,
    /// Its title and description.
    pub pull_request: Option<String>,
    /// The issues that it links, each named like `issue #12`.
    pub issues: Vec<Document>,
    pub commits: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub name: String,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum QuoteOrigin {
    Missing,
    /// In an issue, or in a file where it already was before the change.
    Old,
    /// Added by the change, or said about it.
    Own,
}

impl Intent {
    /// Each statement, under the name that a quote gives as its `source`.
    pub fn documents(&self) -> Vec<Document> {
        let document = |name: &str, text: &String| Document { name: name.to_owned(), text: text.clone() };
        let why = self.why.iter().map(|text| document("--why", text));
        let pull_request = self.pull_request.iter().map(|text| document("pull request", text));
        let commits = self.commits.iter().map(|text| document("commit", text));
        why.chain(self.specs.iter().cloned())
            .chain(pull_request)
            .chain(self.issues.iter().cloned())
            .chain(commits)
            .collect()
    }

    fn texts_from(&self, source: &str) -> Vec<&String> {
        let lowered = source.to_lowercase();
        let first_word = lowered
            .trim_start_matches('-')
            .trim_start_matches("the ")
            .split([' ', '-', '_', ':'])
            .next()
            .unwrap_or_default();
        let named =
            self.specs.iter().filter(|spec| first_word == "spec" || Utf8Path::new(&spec.name).ends_with(source));
        let mut texts: Vec<_> = named.map(|spec| &spec.text).collect();
        match first_word {
            "why" => texts.extend(&self.why),
            "pull" | "pr" => texts.extend(&self.pull_request),
            "commit" | "commits" => texts.extend(&self.commits),
            _ => {}
        }
        texts
    }
}

impl Change {
    pub(super) fn origin_of(&self, quote: &str, source: &str) -> QuoteOrigin {
        let holds = |text: &str| words(quote).chars().count() >= MIN_QUOTE_CHARS && holds_quote(text, quote);
        let source = source.trim().trim_start_matches("./");
        let place = place(source);
        let file = place[2].split(':').next().unwrap_or_default();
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

/// Its groups are `base:`, the path, and the first and last line.
pub fn place(asked: &str) -> Captures<'_> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)^(?:(base:)|head:)?(?:\./|\.$)?(.*?)(?::(\d{1,9})(?:-(\d{1,9}))?)?$").unwrap()
    });
    PLACE.captures(asked.trim()).expect("every part is optional")
}

/// The text without its line breaks and comment marks, so that a quote may span the lines of a doc comment.
fn words(text: &str) -> String {
    let lines = text.lines().map(|line| line.trim_start().trim_start_matches(['/', '*', '#', '!', '>']));
    lines.flat_map(str::split_whitespace).join(" ")
}
