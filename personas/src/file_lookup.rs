//! Serves the files and searches that a model asks for, from the snapshots and from nowhere else.

use std::cell::RefCell;
use std::collections::BTreeSet;

use breaker_change::{Change, Document, FileReference, holds_quote, is_private, is_secret, looks_secret};
use breaker_models::{ChainFailure, Lookup, LookupRequest, LookupResult, ModelAnswer, ModelChain, ModelClient};
use breaker_runners::Tree;
use camino::Utf8PathBuf;
use itertools::Itertools;
use serde::de::DeserializeOwned;

use crate::context::{ContextWindow, take_room};

const MAX_ITEMS: usize = 12;
const MAX_HITS: usize = 40;
const MAX_LINE_BYTES: usize = 400;

pub struct FileLookup {
    head: Tree,
    base: Tree,
    /// They are served before any file of the same name.
    documents: Vec<Document>,
    /// Files that were asked for and look like secrets.
    pub withheld: RefCell<BTreeSet<Utf8PathBuf>>,
}

impl FileLookup {
    pub fn of(change: &Change) -> Self {
        Self::new(change.head.clone(), change.base.clone(), Vec::new())
    }

    pub fn new(head: Tree, base: Tree, documents: Vec<Document>) -> Self {
        Self { head, base, documents, withheld: RefCell::default() }
    }

    /// Asks, and serves what the model wants to read before it answers.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        model_client: &ModelClient,
        chain: &ModelChain,
        request: &LookupRequest<T>,
        context: ContextWindow,
    ) -> Result<ModelAnswer<T>, ChainFailure> {
        let serve = |Lookup { need, search }: &Lookup, bytes| {
            self.serve(need.as_deref().unwrap_or_default(), search.as_deref().unwrap_or_default(), bytes)
        };
        model_client.ask_with_lookups(chain, request, context.extra_bytes() * 3 / 4, serve).await
    }

    /// Whether `source`, a file on either side or a document, holds these words.
    pub fn has_quote(&self, quote: &str, source: &str) -> bool {
        let path = FileReference::parse(source).path;
        let named = self.documents.iter().filter(|document| document.name.eq_ignore_ascii_case(path.as_str()));
        // What is in a secret must not be found out by guessing.
        let trees = [&self.head, &self.base].into_iter().filter(|tree| !tree.is_link(path));
        let files = trees.filter_map(|tree| tree.text(path)).filter(|text| !looks_secret(path, text));
        named.map(|document| document.text.clone()).chain(files).any(|text| holds_quote(&text, quote))
    }

    /// Each item gets an even share of the bytes that the earlier ones left.
    fn serve(&self, need: &[String], search: &[String], mut bytes: usize) -> Vec<LookupResult> {
        let items = search.iter().map(|text| (text, true)).chain(need.iter().map(|path| (path, false))).collect_vec();
        let mut served = Vec::new();
        for (waiting, (asked, is_search)) in (1..=items.len().min(MAX_ITEMS)).rev().zip(&items) {
            let lines = if *is_search { self.search(asked) } else { self.read(asked) };
            let text = fitted(&lines, bytes / waiting);
            bytes = bytes.saturating_sub(text.len());
            served.push(LookupResult { asked: shortened(asked).to_owned(), text });
        }
        let unserved = (items.len() > MAX_ITEMS).then(|| format!("Ask for {MAX_ITEMS} things at most."));
        served.into_iter().chain(unserved.map(|text| LookupResult { asked: "the rest".to_owned(), text })).collect()
    }

    fn read(&self, asked: &str) -> Vec<String> {
        let FileReference { is_on_base, path, lines: wanted } = FileReference::parse(asked);
        let tree = if is_on_base { &self.base } else { &self.head };
        // Only what the listing has: a link could give a secret file a harmless name.
        let files = tree.files();
        let document = self.documents.iter().find(|document| document.name == path && !is_on_base);
        let listed = || files.iter().any(|file| file == path).then(|| tree.text(path)).flatten();
        let Some(text) = document.map(|document| document.text.clone()).or_else(listed) else {
            let inside =
                files.iter().filter_map(|file| Some(path.join(file.strip_prefix(path).ok()?.iter().next()?).into()));
            let listing: Vec<String> = inside.dedup().collect();
            return if listing.is_empty() { vec!["[there is no such file]".to_owned()] } else { listing };
        };
        if is_secret(path, &text) || document.is_none() && is_private(path) {
            self.withheld.borrow_mut().insert(path.to_owned());
            return vec!["[withheld, because it looks like a secret]".to_owned()];
        } else if text.contains('\0') {
            return vec!["[not text]".to_owned()];
        }
        let lines = (1..).zip(text.lines()).filter(|(number, _)| wanted.contains(number));
        lines.map(|(number, line)| format!("{number} {}", shortened(line))).collect()
    }

    fn search(&self, wanted: &str) -> Vec<String> {
        let mut hits = Vec::new();
        let holding = self.head.texts(self.head.files()).filter(|(_, text)| text.contains(wanted));
        for (path, text) in holding.filter(|(path, text)| !text.contains('\0') && !looks_secret(path, text)) {
            let found = (1..).zip(text.lines()).filter(|(_, line)| line.contains(wanted));
            hits.extend(
                found.map(|(number, line)| format!("{path}:{number} {}", shortened(line.trim()))).take(MAX_HITS + 1),
            );
            if hits.len() > MAX_HITS {
                hits.truncate(MAX_HITS);
                hits.push("[and more; search for something longer]".to_owned());
                break;
            }
        }
        if hits.is_empty() { vec!["[not found]".to_owned()] } else { hits }
    }
}

fn shortened(line: &str) -> &str {
    &line[..line.floor_char_boundary(MAX_LINE_BYTES)]
}

fn fitted(lines: &[String], mut bytes: usize) -> String {
    let count = lines.iter().take_while(|line| take_room(&mut bytes, line.len() + 1)).count();
    let cut =
        (count < lines.len()).then(|| format!("[{} more lines do not fit; ask for a range]", lines.len() - count));
    lines[..count].iter().chain(&cut).join("\n")
}

#[cfg(test)]
mod tests {
    use breaker_change::testing::change;

    use super::*;

    #[test]
    fn only_the_snapshots_ordinary_files_are_served() {
        let (change, scratch) =
            change(&[("src/a.py", "old")], &[("src/a.py", "one\ntwo\nthree"), (".env", "two=hunter2")]);
        std::os::unix::fs::symlink(".env", scratch.path().join("head/notes.txt")).unwrap();
        let file_lookup = FileLookup::of(&change);
        for (asked, text) in [
            ("./src/a.py:2-3", "2 two\n3 three"),
            ("base:src/a.py", "1 old"),
            (".", ".env\nsrc"),
            (".env", "[withheld, because it looks like a secret]"),
            ("notes.txt", "[there is no such file]"),
            ("../base/src/a.py", "[there is no such file]"),
            ("/etc/passwd", "[there is no such file]"),
        ] {
            assert_eq!(file_lookup.serve(&[asked.to_owned()], &[], 1000)[0].text, text, "{asked}");
        }
        assert!(!file_lookup.has_quote("two=hunter2", "notes.txt") && !file_lookup.has_quote("//", "src/a.py"));
        assert!(file_lookup.has_quote("one two three", "head:src/a.py:1"));
        assert_eq!(file_lookup.serve(&[], &["two".to_owned()], 1000)[0].text, "src/a.py:2 two");
        assert_eq!(
            file_lookup.serve(&["src/a.py".to_owned()], &[], 8)[0].text,
            "1 one\n[2 more lines do not fit; ask for a range]"
        );
    }
}
