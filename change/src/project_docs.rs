//! The repository's decision records, specs and guides, and what they say of the changed code.

use std::collections::HashSet;

use breaker_runners::Project;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::change::Change;
use crate::intent::Document;
use crate::secrecy::looks_secret;
use crate::unit::ChangeUnit;
use crate::words::identifiers;

const MAX_READ: usize = 2000;
const MAX_MANUALS: usize = 3;
const MAX_BYTES: usize = 1 << 20;
/// A longer one is cut down to the paragraphs that mention the code.
const WHOLE_BYTES: usize = 6000;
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
            text: if text.len() <= WHOLE_BYTES {
                text.clone()
            } else {
                text.split("\n\n").filter(|paragraph| mentions.are_in(paragraph)).join("\n\n[...]\n\n")
            },
        })
    }
}

impl Change {
    /// What callers were promised outside the source: each project's README, and type declarations that are kept apart.
    pub fn manuals(&self, projects: &[Project]) -> Vec<Document> {
        let is_manual = |path: &Utf8PathBuf| {
            let name = path.file_name().unwrap_or_default().to_ascii_lowercase();
            projects.iter().any(|project| path.parent() == Some(project.dir()))
                && (name.starts_with("readme")
                    || name.ends_with(".d.ts") && self.files.iter().all(|file| file.path != *path))
        };
        let manuals = self.head.texts(self.head.files().into_iter().filter(is_manual).take(MAX_MANUALS));
        let shown = manuals.filter(|(path, text)| !looks_secret(path, text));
        shown.map(|(path, text)| Document { name: path.into(), text }).collect()
    }
}

/// A README is shown anyway, and a changelog says what used to be.
fn is_doc(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_lowercase();
    let is_history = ["change", "history", "news", "release"].iter().any(|start| name.starts_with(start));
    match name.rsplit('.').next() {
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
