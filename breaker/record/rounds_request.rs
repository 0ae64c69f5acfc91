//! What `review`, `fix` or `ask` was asked to do, as `run.json` holds it.

use breaker_change::{Document, not_among};
use breaker_personas::{Question, ReviewMode};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};

use crate::target::TargetChoice;

/// What is fixed when the run starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RoundsRequest {
    pub mode: ReviewMode,
    pub subject: ReviewSubject,
    pub method: RoundOptions,
    /// The plan, or the named files.
    #[serde(rename = "papers")]
    pub named_files: Vec<NamedFile>,
    pub conventions: Vec<Document>,
    pub question: Option<Question>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NamedFile {
    pub name: Utf8PathBuf,
    /// Exactly as it was saved.
    pub text: String,
    /// `None` for standard input.
    pub home: Option<Utf8PathBuf>,
}

/// What is reviewed. `--after` looks at the same again.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ReviewSubject {
    pub change: TargetChoice,
    pub plan: Option<Utf8PathBuf>,
    pub no_code: bool,
    pub file: Vec<Utf8PathBuf>,
    /// Where the paths start.
    pub dir: Utf8PathBuf,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct RoundOptions {
    pub panel: bool,
    pub no_vote: bool,
    pub prove: bool,
    pub memory: Option<ReviewerMemory>,
    pub rounds: Option<u8>,
    pub fixes: bool,
    pub step: bool,
}

/// What a reviewer knows of earlier rounds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
pub(crate) enum ReviewerMemory {
    Resume,
    Fresh,
}

impl ReviewSubject {
    pub(crate) fn names_nothing(&self) -> bool {
        let TargetChoice { target, base, uncommitted, .. } = &self.change;
        target.is_none() && base.is_none() && !uncommitted && self.plan.is_none() && self.file.is_empty()
    }
}

impl RoundOptions {
    pub(crate) fn over(&self, earlier: &Self) -> Self {
        Self {
            panel: self.panel || earlier.panel,
            no_vote: self.no_vote || earlier.no_vote,
            prove: self.prove || earlier.prove,
            memory: self.memory.or(earlier.memory),
            rounds: self.rounds.or(earlier.rounds),
            ..self.clone()
        }
    }

    pub(crate) fn remembers(&self) -> bool {
        self.memory != Some(ReviewerMemory::Fresh)
    }
}
