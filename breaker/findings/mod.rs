//! One candidate as the report gives it: the claim, the evidence and the verdict.

mod acceptance;
mod fingerprint;
mod gap;

use breaker_change::{Confidence, Oracle, Persona, Severity};
use breaker_judge::{EvidenceReason, EvidenceStatus, Verdict, VerdictCategory};
use breaker_runners::Test;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

pub(crate) use self::acceptance::{AcceptRequest, Acceptance, AcceptedVia};
pub(crate) use self::fingerprint::{FailingTest, FailureFingerprint, fingerprints_of, root_of};
pub(crate) use self::gap::{Gap, GapKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum EarlierState {
    Fixed,
    StillFailing,
    NotChecked,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Finding {
    pub id: String,
    pub persona: Persona,
    pub title: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub symbol: Option<String>,
    pub status: EvidenceStatus,
    pub reason: EvidenceReason,
    pub conditions: Option<String>,
    pub impact: Option<String>,
    pub fix: Option<String>,
    /// The Judge's if there is a verdict, else the persona's.
    pub severity: Option<Severity>,
    pub confidence: Confidence,
    pub oracle: Option<Oracle>,
    pub test: Option<Test>,
    /// The statement of the test that failed on head.
    pub input: Option<String>,
    pub head: Option<SideOutcome>,
    pub base: Option<SideOutcome>,
    /// The worst verdict among the findings with this root cause.
    pub verdict: Option<Verdict>,
    /// Why the change's own tests declare this difference to be meant.
    #[serde(default)]
    pub declared: Option<String>,
    /// Whether a critical path may be its cause.
    #[serde(default)]
    pub critical: bool,
    pub blocks: bool,
    /// Whether somebody decided that it does not block.
    pub accepted: bool,
    /// The finding that stands for this one's root cause, if that is another.
    pub same_as: Option<String>,
    /// Every persona that found this root cause.
    pub found_by: Vec<Persona>,
    pub author: String,
    /// How often its author mended its test.
    pub repairs: usize,
    pub earlier: Option<EarlierFinding>,
    /// The opinion that it was written to prove.
    pub from: Option<String>,
}

/// What became of a counterexample that was verified on an earlier commit.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct EarlierFinding {
    pub id: String,
    pub head: String,
    pub state: EarlierState,
}

/// What the test did on one side.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct SideOutcome {
    pub outcome: String,
    pub runs: usize,
    pub command: String,
    pub log: String,
}

impl Finding {
    pub(crate) fn is_defect(&self) -> bool {
        self.category() == Some(VerdictCategory::Defect)
    }

    pub(crate) fn awaits_judge(&self) -> bool {
        self.status == EvidenceStatus::Verified && self.verdict.is_none()
    }

    /// The author's word can explain a difference, but cannot waive one on a critical path.
    pub(crate) fn stops_until_judged(&self) -> bool {
        self.awaits_judge() && !self.accepted && (self.declared.is_none() || self.critical)
    }

    pub(crate) fn apply_threshold(&mut self, fail_on: Severity) {
        self.blocks = !self.accepted && self.verdict.as_ref().is_some_and(|verdict| verdict.blocks(fail_on));
    }

    pub(crate) fn category(&self) -> Option<VerdictCategory> {
        self.verdict.as_ref().map(|verdict| verdict.category)
    }

    /// For a verified one, as SARIF words it.
    pub(crate) fn level(&self) -> &'static str {
        match self.category() {
            _ if self.blocks => "error",
            _ if self.stops_until_judged() => "warning",
            Some(VerdictCategory::Defect) if !self.accepted => "warning",
            _ => "note",
        }
    }

    /// For a verified one, where there is no room for more.
    pub(crate) fn in_a_sentence(&self) -> String {
        let standing = self.verdict.as_ref().map_or("A verified difference, not yet judged.".to_owned(), |verdict| {
            format!("Judged {}, {} severity: {}", verdict.category, verdict.severity, verdict.reason)
        });
        let input = self.input.as_ref().map_or(String::new(), |input| format!(" Input: {input}"));
        format!("{}{}. {standing}{input}", if self.accepted { "Accepted: " } else { "" }, self.title)
    }
}
