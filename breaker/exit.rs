//! How a run ends. Scripts rely on these words and numbers.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Exit {
    Success = 0,
    Blocked = 1,
    Usage = 2,
    Unjudged = 3,
    Inconclusive = 4,
    Revise = 5,
    Fault = 70,
    Interrupted = 130,
    Terminated = 143,
}

/// A report's `result`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum ReviewResult {
    Pass,
    Skipped,
    Written,
    Partial,
    Accepted,
    Blocked,
    Unjudged,
    Inconclusive,
    Approved,
    Answered,
    Revise,
    Proposed,
}

impl ReviewResult {
    pub(crate) fn exit(self) -> Exit {
        match self {
            Self::Pass | Self::Skipped | Self::Written | Self::Partial | Self::Accepted => Exit::Success,
            Self::Approved | Self::Answered => Exit::Success,
            Self::Revise | Self::Proposed => Exit::Revise,
            Self::Blocked => Exit::Blocked,
            Self::Unjudged => Exit::Unjudged,
            Self::Inconclusive => Exit::Inconclusive,
        }
    }
}

/// Why there is no report at all.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fatal {
    /// The user can mend the command or a file that it names.
    #[error("{0}")]
    Usage(String),
    /// The machine, the network or a service is in the way.
    #[error("{0}")]
    Unable(String),
}

impl Fatal {
    pub(crate) fn cannot(action: impl Display, cause: impl Display) -> Self {
        Self::Unable(format!("cannot {action}: {cause}"))
    }

    pub(crate) fn exit(&self) -> Exit {
        match self {
            Self::Usage(_) => Exit::Usage,
            Self::Unable(_) => Exit::Inconclusive,
        }
    }
}

/// Returns a usage error, with a formatted message.
macro_rules! usage {
    ($($message:tt)*) => {
        return Err($crate::exit::Fatal::Usage(format!($($message)*)))
    };
}
pub(crate) use usage;
