//! The choices about a project's tests that only running them can confirm.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Arrangement {
    /// Whether the launcher, and the options that breaker does not know, are left out, and the runner is lenient.
    pub is_plain: bool,
    /// What the CI job of either side does to make files before the tests. Both sides do all of it.
    pub file_commands: Vec<String>,
    /// Whether the `build` script must run, though no test command runs it.
    pub needs_build: bool,
    /// Whether a module may refuse to load until a framework's application has been made.
    pub loads_need_application: bool,
    /// The Cargo features or Go build tags that the changed code needs.
    pub switches: Vec<String>,
    /// The project's own test that a new one is put beside, and named like.
    pub neighbour: Option<Utf8PathBuf>,
    /// Whether that test loads modules with `require`.
    pub uses_require: bool,
    /// The built copy that is imported or run in place of each source file, where the runner cannot load the source.
    pub built: BTreeMap<Utf8PathBuf, Utf8PathBuf>,
}

/// Cargo features or Go build tags.
#[derive(Debug, Default)]
pub struct BuildSwitches {
    /// Changed code stands behind these.
    pub wanted: BTreeSet<String>,
    /// Turning one of these on would hide a part of the change, or make the sides differ.
    pub refused: BTreeSet<String>,
}
