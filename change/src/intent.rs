//! What a change is said to be for.

use camino::Utf8Path;
use itertools::chain;
use serde::{Deserialize, Serialize};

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

impl Intent {
    /// Each statement, under the name that a quote gives as its `source`.
    pub fn documents(&self) -> Vec<Document> {
        let document = |name: &str, text: &String| Document { name: name.to_owned(), text: text.clone() };
        let why = self.why.iter().map(|text| document("--why", text));
        let pull_request = self.pull_request.iter().map(|text| document("pull request", text));
        let commits = self.commits.iter().map(|text| document("commit", text));
        chain!(why, self.specs.clone(), pull_request, self.issues.clone(), commits).collect()
    }

    pub(crate) fn texts_from(&self, source: &str) -> Vec<&String> {
        let lowered = source.to_lowercase();
        let words = lowered.trim_start_matches('-').trim_start_matches("the ");
        let first_word = words.split([' ', '-', '_', ':']).next().unwrap_or_default();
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
