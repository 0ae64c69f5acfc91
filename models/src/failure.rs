//! Why a model gave no answer, by what should be done about it.

use std::time::Duration;

use camino::Utf8PathBuf;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Failure {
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
    /// Cut off, or not in the form that was asked for. Such an answer is never used, not even in part.
    #[error("gave an unusable answer: {0}")]
    Truncated(String),
    #[error("has run out of quota: {0}")]
    Quota(String),
    /// A `handoff:` request has been written and has no answer yet.
    #[error("has not answered {0} yet")]
    Waiting(Utf8PathBuf),
}
