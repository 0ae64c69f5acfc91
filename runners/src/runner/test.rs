//! One test, as whoever wrote it hands it over.

use std::collections::BTreeMap;

use camino::Utf8Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::files::RepoPath;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Test {
    pub name: String,
    pub path: RepoPath,
    pub code: String,
    /// The Rust source file whose private items the test needs.
    #[serde(default)]
    pub attach: Option<RepoPath>,
    /// Set if it is one of the project's own tests. It then takes the place of whatever version a side has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own: Option<OwnTest>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OwnTest {
    /// The helpers, snapshots and settings that go with it. `None` hides a file.
    pub support: BTreeMap<RepoPath, Option<String>>,
    /// The Rust module of the file that it is attached to, whose body its code is.
    pub module: Option<String>,
}

impl Test {
    /// The file that says which project it belongs to.
    pub fn anchor(&self) -> &Utf8Path {
        self.attach.as_ref().unwrap_or(&self.path)
    }

    /// The files that it brings besides its own.
    pub fn support(&self) -> impl Iterator<Item = (&RepoPath, &Option<String>)> {
        self.own.iter().flat_map(|own| &own.support)
    }
}
