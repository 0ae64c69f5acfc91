//! The ways of reaching a model.

mod command;
mod compat;
mod handoff;

use std::sync::Arc;

use async_trait::async_trait;

use crate::{Failure, Request};

pub(crate) const ALL: &[Kind] = &[compat::KIND, command::KIND, handoff::KIND];

/// An answer that is longer than this is a model gone wrong.
const MAX_ANSWER_BYTES: usize = 8 << 20;

pub(crate) struct Kind {
    /// How the user writes it, such as `cmd:COMMAND`.
    pub form: &'static str,
    /// Reads what follows the colon.
    pub parse: fn(&str) -> Result<Arc<dyn Backend>, String>,
}

impl Kind {
    pub(crate) fn scheme(&self) -> &str {
        self.form.split([':', '[']).next().unwrap_or_default()
    }
}

/// Displays as text that parses back to the same back end, from any working directory.
#[async_trait]
pub(crate) trait Backend: std::fmt::Display + Send + Sync {
    /// The maker's name for the model, where there is one.
    fn model_name(&self) -> Option<&str> {
        None
    }

    async fn ask(&self, request: &Request) -> Result<String, Failure>;
}

fn too_long() -> Failure {
    Failure::Truncated(format!("it is longer than {} MiB", MAX_ANSWER_BYTES >> 20))
}
