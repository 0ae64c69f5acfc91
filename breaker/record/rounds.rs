//! What happened in each round of `review`, `fix` or `ask`.

use std::str::FromStr;

use breaker_change::{Finder, Severity};
use breaker_judge::{Opinion, RoundScore};
use breaker_models::Model;
use breaker_personas::{AnswerComparison, FaultLayer, FinderAnswer, QuestionAnswer, Retrospective};
use camino::Utf8PathBuf;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::Display;

use crate::findings::Finding;
use crate::git::FileEdits;

/// Each is about the latest round, where it is about one.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "minute", rename_all = "kebab-case")]
pub(crate) enum RoundEvent {
    Opened(Box<Round>),
    Found(FinderSubmission),
    /// As they stand after merging, proving or voting.
    #[serde(rename = "opined")]
    OpinionsChanged {
        opinions: Vec<Opinion>,
    },
    Proved {
        findings: Vec<Finding>,
        is_complete: bool,
    },
    Noted {
        notes: Vec<String>,
    },
    Scored(RoundScore),
    /// The user said to fix this item.
    #[serde(rename = "ordered")]
    FixRequested {
        id: String,
        guidance: Option<String>,
    },
    #[serde(rename = "treated")]
    FixAttempted(FixAttempt),
    Rechecked,
    #[serde(rename = "reflected")]
    RetrospectiveGiven(Retrospective),
    Chose {
        choice: ChoiceAfterStop,
    },
    Applied,
    Replied(QuestionAnswer),
    Compared(AnswerComparison),
    #[serde(rename = "heard")]
    ModelAnswered {
        role: String,
        model: Model,
        last_resort: bool,
    },
    #[serde(rename = "sandboxed")]
    SandboxUsed {
        sandbox: String,
    },
}

#[derive(Debug, Default)]
pub(crate) struct RoundsJournal {
    pub all: Vec<Round>,
    /// The copy as it was last written to the user's files.
    pub applied: FileEdits,
    pub reply: Option<QuestionAnswer>,
    pub comparison: Option<AnswerComparison>,
    pub answered_by: Vec<(String, Model)>,
    pub is_degraded: bool,
    pub sandbox: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Round {
    /// The copy that it reviewed.
    pub files: FileEdits,
    /// Whether it is an earlier run's.
    pub is_inherited: bool,
    pub submissions: Vec<FinderSubmission>,
    /// `None` until every finder has answered.
    pub opinions: Option<Vec<Opinion>>,
    pub findings: Vec<Finding>,
    pub is_proved: bool,
    pub notes: Vec<String>,
    pub score: Option<RoundScore>,
    /// The item that the user wants fixed next, and their guidance.
    pub order: Option<(String, Option<String>)>,
    #[serde(rename = "treatments")]
    pub attempts: Vec<FixAttempt>,
    /// Whether an edit was kept since the queued items were last checked.
    pub needs_recheck: bool,
    pub retro: Option<Retrospective>,
    pub choice: Option<ChoiceAfterStop>,
    /// How many attempts there were when the user chose to continue. Those that failed are tried again.
    pub continued_at: Option<usize>,
}

/// One finder's answer about one part, unedited.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct FinderSubmission {
    pub finder: Finder,
    pub part: usize,
    #[serde(flatten)]
    pub remarks: FinderAnswer,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum FixOutcome {
    Fixed,
    /// Kept, though the sandbox could not check it.
    Untested,
    /// Another fix did away with it.
    Resolved,
    Skipped,
    Undone,
}

/// What was done about one item.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FixAttempt {
    pub id: String,
    pub title: String,
    pub outcome: FixOutcome,
    pub layer: Option<FaultLayer>,
    pub reason: String,
    /// The edits that were kept.
    pub files: FileEdits,
    /// Those of them that hold its counterexample.
    pub tests: Vec<Utf8PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub(crate) enum ChoiceAfterStop {
    Continue,
    Accept,
    Rollback(usize),
    Escalate,
}

/// A report's `stop`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum StopReason {
    Approved,
    Tripped,
    Cap,
    Stalled,
    Quit,
}

impl FixAttempt {
    /// In the run record. The names sort in the order in which the patches apply.
    pub(crate) fn patch_name(&self, round: usize, all: &[Self]) -> String {
        let position = all.iter().position(|other| std::ptr::eq(other, self)).unwrap_or_default() + 1;
        format!("fixes/{round:02}-{position:03}-{}.patch", self.id.replace('/', ""))
    }
}

impl FixOutcome {
    pub(crate) fn leaves_it_open(self) -> bool {
        matches!(self, Self::Skipped | Self::Undone)
    }
}

impl Round {
    pub(crate) fn has_open_items(&self, fail_on: Severity) -> bool {
        self.findings.iter().any(|finding| finding.blocks)
            || self.opinions().iter().any(|opinion| opinion.is_open(fail_on))
    }

    pub(crate) fn opinions(&self) -> &[Opinion] {
        self.opinions.as_deref().unwrap_or_default()
    }

    pub(crate) fn files_after_fixes(&self) -> FileEdits {
        self.files.clone().into_iter().chain(self.attempts.iter().flat_map(|done| done.files.clone())).collect()
    }
}

impl RoundsJournal {
    pub(super) fn apply(&mut self, event: RoundEvent) {
        match (event, self.all.last_mut()) {
            (RoundEvent::Opened(round), _) => self.all.push(*round),
            (RoundEvent::Applied, _) => self.applied = self.files(),
            (RoundEvent::Replied(reply), _) => self.reply = Some(reply),
            (RoundEvent::Compared(comparison), _) => self.comparison = Some(comparison),
            (RoundEvent::SandboxUsed { sandbox }, _) => self.sandbox = Some(sandbox),
            (RoundEvent::ModelAnswered { role, model, last_resort }, _) => {
                self.is_degraded |= last_resort;
                self.answered_by.push((role, model));
            }
            (_, None) => {}
            (RoundEvent::Found(submission), Some(round)) => round.submissions.push(submission),
            (RoundEvent::OpinionsChanged { opinions }, Some(round)) => round.opinions = Some(opinions),
            (RoundEvent::Proved { findings, is_complete }, Some(round)) => {
                (round.findings, round.is_proved) = (findings, is_complete)
            }
            (RoundEvent::Noted { notes }, Some(round)) => round.notes.extend(notes),
            (RoundEvent::Scored(score), Some(round)) => round.score = Some(score),
            (RoundEvent::FixRequested { id, guidance }, Some(round)) => round.order = Some((id, guidance)),
            (RoundEvent::FixAttempted(attempt), Some(round)) => {
                round.order = None;
                round.needs_recheck |= !attempt.files.is_empty();
                round.attempts.push(attempt);
            }
            (RoundEvent::Rechecked, Some(round)) => round.needs_recheck = false,
            (RoundEvent::RetrospectiveGiven(retro), Some(round)) => round.retro = Some(retro),
            (RoundEvent::Chose { choice: ChoiceAfterStop::Continue }, Some(round)) => {
                (round.choice, round.continued_at) = (None, Some(round.attempts.len()))
            }
            (RoundEvent::Chose { choice }, Some(round)) => round.choice = Some(choice),
        }
    }

    pub(crate) fn current(&self) -> &Round {
        self.all.last().expect("a round is opened before any work")
    }

    /// Up to the one that the user rolled back to, if they did.
    pub(crate) fn standing_rounds(&self) -> &[Round] {
        match self.all.last().and_then(|round| round.choice) {
            Some(ChoiceAfterStop::Rollback(number)) => &self.all[..number.min(self.all.len())],
            _ => &self.all,
        }
    }

    /// The private copy, as it is now.
    pub(crate) fn files(&self) -> FileEdits {
        match self.standing_rounds().last() {
            Some(round) if self.standing_rounds().len() < self.all.len() => round.files.clone(),
            round => round.map(Round::files_after_fixes).unwrap_or_default(),
        }
    }
}

impl FromStr for ChoiceAfterStop {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "continue" => Ok(Self::Continue),
            "accept" => Ok(Self::Accept),
            "escalate" => Ok(Self::Escalate),
            other => match other.strip_prefix("rollback:").and_then(|round| round.trim().parse().ok()) {
                Some(round @ 1..) => Ok(Self::Rollback(round)),
                _ => Err("a choice is continue, accept, rollback:N or escalate".to_owned()),
            },
        }
    }
}

impl std::fmt::Display for ChoiceAfterStop {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Rollback(round) => write!(out, "rollback:{round}"),
            plain => out.write_str(&format!("{plain:?}").to_lowercase()),
        }
    }
}

/// How the rounds ended, for now.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RoundsEnd {
    Stopped(StopReason),
    NothingToReview,
    /// They were cut short, or the next is the user's to start.
    Paused,
}
