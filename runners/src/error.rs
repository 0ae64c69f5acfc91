//! The ways in which a test cannot be run at all. What a test does once it runs is an `Outcome`, never an error.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{problem}. {remedy}")]
    Sandbox { problem: String, remedy: &'static str },
    #[error(
        "`{program}` is not usable on this machine ({problem}). Install it, or name an image that has it with `image` in breaker.toml or --image"
    )]
    Toolchain { program: &'static str, problem: String },
    #[error("{step} failed. {}. It was run with `{command}`:\n{log}", crate::remedy_for(log))]
    Setup { step: &'static str, command: String, log: String },
    #[error(
        "cannot write the sandbox's copy of the project: {0}. Check the free space in the temporary folder (TMPDIR)"
    )]
    Io(#[from] std::io::Error),
}
