//! Something that could not be checked. Any gap that nobody has accepted keeps a review from passing.

use std::fmt::Display;

use breaker_models::digest;
use camino::Utf8PathBuf;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum GapKind {
    /// The change, or a part of it, could not be read.
    Unread,
    /// There is no runner or sandbox, or a side cannot be built.
    SetUp,
    /// A model gave no answer, or was not shown what it needed.
    Model,
    /// The budget ended, a shard is missing, or a step was left out.
    Unfinished,
    /// A test's runs neither prove a failure nor rule one out.
    Unclear,
    /// Changed code that no test ran, or a changed file that none read.
    Unchecked,
    /// What no test can check, and a person must.
    NeedsApproval,
    /// From a record that holds only its words.
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "StoredGap")]
pub(crate) struct Gap {
    pub kind: GapKind,
    pub file: Option<Utf8PathBuf>,
    pub line: Option<u32>,
    /// What could not be checked, why, and what to do about it.
    pub cause: String,
    /// The command that failed, and what it printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// All that accepting it would vouch for. Without this, an acceptance lasts for one commit.
    subject: Option<String>,
}

/// Format 1 stored a gap as its words.
#[derive(Deserialize)]
#[serde(untagged)]
enum StoredGap {
    Words(String),
    Typed {
        kind: GapKind,
        file: Option<Utf8PathBuf>,
        line: Option<u32>,
        cause: String,
        log: Option<String>,
        subject: Option<String>,
    },
}

impl From<StoredGap> for Gap {
    fn from(stored: StoredGap) -> Self {
        match stored {
            StoredGap::Words(cause) => Self::new(GapKind::Other, cause),
            StoredGap::Typed { kind, file, line, cause, log, subject } => {
                Self { kind, file, line, cause, log, subject }
            }
        }
    }
}

impl Gap {
    pub(crate) fn new(kind: GapKind, cause: impl Display) -> Self {
        Self { kind, file: None, line: None, cause: cause.to_string(), log: None, subject: None }
    }

    pub(crate) fn at(self, file: impl Into<Utf8PathBuf>, line: Option<u32>) -> Self {
        Self { file: Some(file.into()), line, ..self }
    }

    pub(crate) fn with_log(self, log: impl Into<Option<String>>) -> Self {
        Self { log: log.into(), ..self }
    }

    /// Makes its id the same on every commit that has this `subject`, such as the text of the lines that no test ran.
    pub(crate) fn about(self, subject: &impl Serialize) -> Self {
        Self { subject: Some(digest(subject)), ..self }
    }

    /// What `--accept` takes. `head` is the commit or the tree under review.
    pub(crate) fn id(&self, head: &str) -> String {
        // What follows the first clause is a log or a record's path, and differs from run to run.
        let opening = [": ", ". ", "\n"].iter().fold(&*self.cause, |text, end| text.split(end).next().unwrap_or(text));
        let subject = self.subject.as_deref().map_or((head, opening), |subject| (subject, ""));
        digest(&(self.kind, &self.file, subject))[..10].to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gap_with_a_subject_keeps_its_id_on_another_commit() {
        let outage = |log| Gap::new(GapKind::Model, format!("no verdict: {log}"));
        assert_eq!(outage("503").id("one"), outage("429").id("one"));
        assert_ne!(outage("503").id("one"), outage("503").id("two"));
        let unrun = |line, text| Gap::new(GapKind::Unchecked, line).at("a.py", Some(line)).about(&text);
        assert_eq!(unrun(1, "x = 1").id("one"), unrun(9, "x = 1").id("two"));
        assert_ne!(unrun(1, "x = 1").id("one"), unrun(1, "x = 2").id("one"));
    }

    #[test]
    fn a_gap_that_was_stored_as_words_still_opens() {
        let typed = Gap::new(GapKind::SetUp, "no runner").at("a.py", None).about(&1);
        let gaps: Vec<Gap> = serde_json::from_value(serde_json::json!(["no verdict", typed])).unwrap();
        assert_eq!(gaps, [Gap::new(GapKind::Other, "no verdict"), typed]);
    }
}
