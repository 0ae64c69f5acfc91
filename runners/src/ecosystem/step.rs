//! Commands that fetch, install or build what a project's tests need.

use camino::{Utf8Path, Utf8PathBuf};

use crate::sandbox::inside;
use crate::words::{Argv, Env, env};

/// One command of a fetch or an installation.
#[derive(Clone, serde::Serialize)]
pub(crate) struct Step {
    pub dir: Utf8PathBuf,
    pub argv: Argv,
    pub env: Env,
}

impl Step {
    pub(crate) fn new(dir: &Utf8Path, argv: Argv) -> Self {
        Self { dir: dir.to_owned(), argv, env: Env::new() }
    }

    pub(crate) fn shell(dir: &Utf8Path, line: &str) -> Self {
        Self::new(dir, argv!["sh", "-c", line])
    }

    /// For a tool that writes among its downloads even when it is offline.
    pub(crate) fn copying_downloads(name: &str) -> Self {
        let downloads = format!("{}/{name}", inside::DOWNLOADS);
        Self::shell("".into(), &format!("if [ -d {downloads} ]; then cp -a {downloads} {}; fi", inside::BUILD))
    }

    pub(crate) fn with<const N: usize>(mut self, variables: [(&str, &str); N]) -> Self {
        self.env.extend(env(variables));
        self
    }
}

/// A step that is a line for the shell, and so can be shown as part of a test command.
pub(crate) struct ShellStep {
    pub dir: Utf8PathBuf,
    pub line: String,
    pub env: Env,
}

impl From<ShellStep> for Step {
    fn from(ShellStep { dir, line, env }: ShellStep) -> Self {
        Self { env, ..Self::shell(&dir, &line) }
    }
}
