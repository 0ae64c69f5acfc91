//! The ways in which a test cannot be run at all. What a test does once it runs is an `Outcome`, never an error.

use super::diagnosis::Diagnosis;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{problem}. {remedy}")]
    Sandbox { problem: String, remedy: &'static str },
    #[error(
        "`{program}` is not usable on this machine ({problem}). Install it, or name an image that has it with `image` in breaker.toml or --image"
    )]
    Toolchain { program: &'static str, problem: String },
    #[error("{step} failed: {}", Diagnosis::of(log))]
    Setup { step: &'static str, command: String, log: String },
    #[error(
        "cannot write the sandbox's copy of the project: {0}. Check the free space in the temporary folder (TMPDIR)"
    )]
    Io(#[from] std::io::Error),
}

impl Error {
    /// The command of a step that failed, and what it printed.
    pub fn log(&self) -> Option<String> {
        let Self::Setup { command, log, .. } = self else { return None };
        Some(format!("$ {command}\n{log}"))
    }
}
