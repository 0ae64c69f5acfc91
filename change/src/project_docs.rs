//! The repository's decision records, specs and guides, and what they say of the changed code.

use std::collections::HashSet;

use breaker_runners::Project;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;

use crate::change::Change;
use crate::intent::Document;
use crate::secrecy::looks_secret;
use crate::unit::ChangeUnit;
use crate::words::identifiers;

const MAX_READ: usize = 2000;
const MAX_MANUALS: usize = 3;
const MAX_BYTES: usize = 1 << 20;
/// A longer one is cut down to the paragraphs that mention the code.
const WHOLE_BYTES: usize = 2000;
const BINDING_WORDS: &[&str] = &["adr", "decision", "rfc", "spec", "design", "architecture", "openapi", "swagger"];

pub struct ProjectDocs(Vec<(Utf8PathBuf, String)>);

/// The ways in which a text can refer to some units.
pub struct UnitNames<'a> {
    names: HashSet<&'a str>,
    paths: Vec<&'a str>,
}

impl<'a> UnitNames<'a> {
    pub fn of(change: &'a Change, units: &[&'a ChangeUnit]) -> Self {
        let symbols = units.iter().filter_map(|unit| Some(&change.symbol_of(unit)?.symbol));
        let names = symbols.flat_map(|symbol| symbol.owner.iter().chain([&symbol.name])).map(String::as_str);
        let paths = units.iter().map(|unit| unit.path.as_str()).unique();
        Self { names: names.filter(|name| name.len() > 2).collect(), paths: paths.collect() }
    }

    pub fn are_in(&self, text: &str) -> bool {
        identifiers(text).any(|word| self.names.contains(word)) || self.paths.iter().any(|path| text.contains(path))
    }

    /// The same, for a text whose words are known.
    pub fn are_among(&self, words: &HashSet<String>, text: &str) -> bool {
        self.names.iter().any(|name| words.contains(*name)) || self.paths.iter().any(|path| text.contains(path))
    }

    /// `is_lenient` counts even a name that may be an ordinary word.
    fn paragraphs_in(&self, text: &str, is_lenient: bool) -> String {
        let is_about_them = |it: &&str| self.are_plainly_in(it) || (is_lenient || it.contains('(')) && self.are_in(it);
        text.split("\n\n").filter(is_about_them).join("\n\n[...]\n\n")
    }

    /// Set as code, or spelt as no ordinary word is.
    fn are_plainly_in(&self, text: &str) -> bool {
        let is_coined = |word: &&str| word.chars().skip(1).any(|letter| letter == '_' || letter.is_uppercase());
        text.split('`').skip(1).step_by(2).any(|code| self.are_in(code))
            || identifiers(text).filter(is_coined).any(|word| self.names.contains(word))
    }
}

impl ProjectDocs {
    /// Those that bind the code come first.
    pub fn of(change: &Change) -> Self {
        let paths = change.head.files().into_iter().filter(|path| is_doc(path)).sorted_by_key(|path| !is_binding(path));
        let read = change.head.texts(paths.take(MAX_READ));
        Self(read.filter(|(path, text)| text.len() <= MAX_BYTES && !looks_secret(path, text)).collect())
    }

    pub fn about(&self, mentions: &UnitNames) -> impl Iterator<Item = Document> {
        let relevant = self
            .0
            .iter()
            .filter(|(path, text)| mentions.are_plainly_in(text) || is_binding(path) && mentions.are_in(text));
        relevant.map(|(path, text)| Document {
            name: path.to_string(),
            text: if text.len() <= WHOLE_BYTES { text.clone() } else { mentions.paragraphs_in(text, is_binding(path)) },
        })
    }
}

impl Change {
    /// What callers were promised outside the source: the paragraphs of each project's README, and of type declarations
    /// that are kept apart, which mention these names. `needs_an_example` adds the README's blocks of code.
    pub fn manuals(&self, projects: &[Project], names: &UnitNames, needs_an_example: bool) -> Vec<Document> {
        let is_manual = |path: &Utf8PathBuf| {
            let name = path.file_name().unwrap_or_default();
            projects.iter().any(|project| path.parent() == Some(project.dir()))
                && (regex!(r"(?i)^readme(\.\w+)?$").is_match(name)
                    || name.ends_with(".d.ts") && self.files.iter().all(|file| file.path != *path))
        };
        let manuals = self.head.texts(self.head.files().into_iter().filter(is_manual).take(MAX_MANUALS));
        let shown = manuals.filter(|(path, text)| !looks_secret(path, text)).map(|(path, text)| {
            let examples = regex!(r"(?ms)^```.*?^```").find_iter(&text).filter(|_| needs_an_example);
            let examples = examples.map(|block| block.as_str()).filter(|block| block.contains('(')).take(2);
            let parts = examples.map(str::to_owned).chain([names.paragraphs_in(&text, false)]);
            Document { name: path.into(), text: parts.filter(|part| !part.is_empty()).join("\n\n[...]\n\n") }
        });
        shown.filter(|manual| !manual.text.is_empty()).collect()
    }
}

/// A README is shown anyway, a changelog says what used to be, and a translation or a form says nothing new.
fn is_doc(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_lowercase();
    let is_history = ["change", "history", "news", "release"].iter().any(|start| name.starts_with(start));
    match name.rsplit('.').next() {
        _ if regex!(r"^\.git(hub|lab)/|(?i:template)|[/._-](de|es|fr|ja|ko|pt|ru|zh)([_-][a-zA-Z]{2,4})?[/.]")
            .is_match(path.as_str()) =>
        {
            false
        }
        _ if is_history || name.starts_with("readme") && !is_binding(path) => false,
        Some("md" | "mdx" | "markdown" | "rst" | "adoc") => true,
        Some("txt" | "yaml" | "yml" | "json") => is_binding(path) && !breaker_runners::is_test_path(path),
        _ => false,
    }
}

fn is_binding(path: &Utf8Path) -> bool {
    let path = path.as_str().to_lowercase();
    path.split(|letter: char| !letter.is_alphabetic())
        .any(|word| BINDING_WORDS.iter().any(|start| word.starts_with(start)))
}
