//! Why a model gave no answer, by what should be done about it.

use std::time::Duration;

use camino::Utf8PathBuf;

use crate::keys::redacted;

const MAX_MESSAGE_BYTES: usize = 600;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(crate) enum ModelFailure {
    /// No program, key, login or such model. Asking again will not help.
    #[error("is unavailable: {0}")]
    Unavailable(String),
    /// A rate limit, or trouble with the server or the network.
    #[error("could not be reached: {problem}")]
    Transient { problem: String, retry_after: Option<Duration> },
    #[error("gave no answer within {} s; raise --model-timeout", .0.as_secs())]
    Timeout(Duration),
    #[error("refused: {0}")]
    Refused(String),
    /// Such an answer is never used, not even in part. The same request would be cut off again.
    #[error("gave an unusable answer: {0}")]
    CutOff(String),
    /// Not in the form that was asked for.
    #[error("gave an unusable answer: {0}")]
    Unusable(String),
    #[error("has run out of quota: {0}")]
    Quota(String),
    /// A `handoff:` request has been written and has no answer yet.
    #[error("has not answered {0} yet")]
    Waiting(Utf8PathBuf),
    /// It names the option that raises the budget.
    #[error("was not asked, or not waited for: the budget is spent; raise {0}")]
    OverBudget(&'static str),
    #[error("is no longer asked, since it failed in two rounds running")]
    Retired,
}

impl ModelFailure {
    pub(crate) fn cut_off() -> Self {
        Self::CutOff("it was cut off at the model's limit".to_owned())
    }

    pub(crate) fn transient(problem: impl Into<String>) -> Self {
        Self::Transient { problem: problem.into(), retry_after: None }
    }

    pub(crate) fn is_pending(&self) -> bool {
        matches!(self, Self::Waiting(_) | Self::OverBudget(_))
    }

    /// A refusal is of one prompt, and the model may well answer the next.
    pub(crate) fn counts_against_the_model(&self) -> bool {
        !self.is_pending() && !matches!(self, Self::Quota(_) | Self::Refused(_))
    }

    pub(crate) fn without_keys(mut self) -> Self {
        if let Self::Unavailable(text)
        | Self::Transient { problem: text, .. }
        | Self::Refused(text)
        | Self::CutOff(text)
        | Self::Unusable(text)
        | Self::Quota(text) = &mut self
        {
            *text = redacted(text, 4);
            text.truncate(text.floor_char_boundary(MAX_MESSAGE_BYTES));
        }
        self
    }
}
