//! What `review`, `fix` and `ask` record: their brief, and what happened in each round.

use std::str::FromStr;

use breaker_change::{Document, Finder};
use breaker_judge::{Opinion, RoundScore};
use breaker_models::Model;
use breaker_personas::{
    AnswerComparison, FaultLayer, FinderAnswer, Question, QuestionAnswer, Retrospective, ReviewMode,
};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::Display;

use crate::consultation::{Method, Subject};
use crate::finding::Finding;
use crate::git::Files;

/// What is fixed when the run starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Brief {
    pub mode: ReviewMode,
    pub subject: Subject,
    pub method: Method,
    /// The plan, or the named files.
    pub papers: Vec<Paper>,
    pub conventions: Vec<Document>,
    pub question: Option<Question>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Paper {
    pub name: Utf8PathBuf,
    /// Exactly as it was saved.
    pub text: String,
    /// `None` for standard input.
    pub home: Option<Utf8PathBuf>,
}

/// Each is about the latest round, where it is about one.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "minute", rename_all = "kebab-case")]
pub(crate) enum Minute {
    Opened(Box<Round>),
    Found(Submission),
    /// As they stand after merging, proving or voting.
    Opined {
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
    Ordered {
        id: String,
        guidance: Option<String>,
    },
    Treated(Treatment),
    Rechecked,
    Reflected(Retrospective),
    Chose {
        choice: Choice,
    },
    Applied,
    Replied(QuestionAnswer),
    Compared(AnswerComparison),
    Heard {
        role: String,
        model: Model,
        last_resort: bool,
    },
    Sandboxed {
        sandbox: String,
    },
}

#[derive(Debug, Default)]
pub(crate) struct Minutes {
    pub rounds: Vec<Round>,
    /// The copy as it was last written to the user's files.
    pub applied: Files,
    pub reply: Option<QuestionAnswer>,
    pub comparison: Option<AnswerComparison>,
    pub heard: Vec<(String, Model)>,
    pub is_degraded: bool,
    pub sandbox: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Round {
    /// The copy that it reviewed.
    pub files: Files,
    /// Whether it is an earlier run's.
    pub is_inherited: bool,
    pub submissions: Vec<Submission>,
    /// `None` until every finder has answered.
    pub opinions: Option<Vec<Opinion>>,
    pub findings: Vec<Finding>,
    pub is_proved: bool,
    pub notes: Vec<String>,
    pub score: Option<RoundScore>,
    /// The item that the user wants fixed next, and their guidance.
    pub order: Option<(String, Option<String>)>,
    pub treatments: Vec<Treatment>,
    /// Whether an edit was kept since the queued items were last checked.
    pub needs_recheck: bool,
    pub retro: Option<Retrospective>,
    pub choice: Option<Choice>,
    /// How many treatments there were when the user chose to continue. Those that failed are tried again.
    pub continued_at: Option<usize>,
}

/// One finder's answer about one part, unedited.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Submission {
    pub finder: Finder,
    pub part: usize,
    #[serde(flatten)]
    pub remarks: FinderAnswer,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Outcome {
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
pub(crate) struct Treatment {
    pub id: String,
    pub title: String,
    pub outcome: Outcome,
    pub layer: Option<FaultLayer>,
    pub reason: String,
    /// The edits that were kept.
    pub files: Files,
    /// Those of them that hold its counterexample.
    pub tests: Vec<Utf8PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub(crate) enum Choice {
    Continue,
    Accept,
    Rollback(usize),
    Escalate,
}

impl Outcome {
    pub(crate) fn leaves_it_open(self) -> bool {
        matches!(self, Self::Skipped | Self::Undone)
    }
}

impl Round {
    pub(crate) fn opinions(&self) -> &[Opinion] {
        self.opinions.as_deref().unwrap_or_default()
    }

    pub(crate) fn files_after_fixes(&self) -> Files {
        self.files.clone().into_iter().chain(self.treatments.iter().flat_map(|done| done.files.clone())).collect()
    }
}

impl Minutes {
    pub(super) fn apply(&mut self, minute: Minute) {
        match (minute, self.rounds.last_mut()) {
            (Minute::Opened(round), _) => self.rounds.push(*round),
            (Minute::Applied, _) => self.applied = self.files(),
            (Minute::Replied(reply), _) => self.reply = Some(reply),
            (Minute::Compared(comparison), _) => self.comparison = Some(comparison),
            (Minute::Sandboxed { sandbox }, _) => self.sandbox = Some(sandbox),
            (Minute::Heard { role, model, last_resort }, _) => {
                self.is_degraded |= last_resort;
                self.heard.push((role, model));
            }
            (_, None) => {}
            (Minute::Found(submission), Some(round)) => round.submissions.push(submission),
            (Minute::Opined { opinions }, Some(round)) => round.opinions = Some(opinions),
            (Minute::Proved { findings, is_complete }, Some(round)) => {
                (round.findings, round.is_proved) = (findings, is_complete)
            }
            (Minute::Noted { notes }, Some(round)) => round.notes.extend(notes),
            (Minute::Scored(score), Some(round)) => round.score = Some(score),
            (Minute::Ordered { id, guidance }, Some(round)) => round.order = Some((id, guidance)),
            (Minute::Treated(treatment), Some(round)) => {
                round.order = None;
                round.needs_recheck |= !treatment.files.is_empty();
                round.treatments.push(treatment);
            }
            (Minute::Rechecked, Some(round)) => round.needs_recheck = false,
            (Minute::Reflected(retro), Some(round)) => round.retro = Some(retro),
            (Minute::Chose { choice: Choice::Continue }, Some(round)) => {
                (round.choice, round.continued_at) = (None, Some(round.treatments.len()))
            }
            (Minute::Chose { choice }, Some(round)) => round.choice = Some(choice),
        }
    }

    /// Up to the one that the user rolled back to, if they did.
    pub(crate) fn standing_rounds(&self) -> &[Round] {
        match self.rounds.last().and_then(|round| round.choice) {
            Some(Choice::Rollback(number)) => &self.rounds[..number.min(self.rounds.len())],
            _ => &self.rounds,
        }
    }

    /// The private copy, as it is now.
    pub(crate) fn files(&self) -> Files {
        match self.standing_rounds().last() {
            Some(round) if self.standing_rounds().len() < self.rounds.len() => round.files.clone(),
            round => round.map(Round::files_after_fixes).unwrap_or_default(),
        }
    }
}

impl FromStr for Choice {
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

impl std::fmt::Display for Choice {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Rollback(round) => write!(out, "rollback:{round}"),
            plain => out.write_str(&format!("{plain:?}").to_lowercase()),
        }
    }
}
