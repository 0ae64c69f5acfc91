//! What a repository says of its projects, where detection is not enough.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::test_command::TestCommand;
use crate::files::RepoPath;

/// One `[[project]]` table. It covers every project in `dir` and below, unless a nearer table does.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectSettings {
    /// Its folder, from the repository's root.
    #[serde(deserialize_with = "folder_in_repository")]
    #[schemars(with = "String")]
    pub dir: Utf8PathBuf,
    #[schemars(with = "Option<String>")]
    pub test: Option<TestCommand>,
    pub env: BTreeMap<String, String>,
    /// A Docker image with its toolchain.
    pub image: Option<String>,
    /// Shell commands, run once on each side, in `dir`.
    pub setup: Vec<String>,
    pub(crate) services: Vec<Service>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) migrations: Option<MigrationCommands>,
}

/// Shell commands, with which changed migrations are run over the rows that base's tests wrote.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MigrationCommands {
    /// Applies the migrations that the database lacks.
    pub run: String,
    /// Prints the database as SQL, with one `INSERT` for each row.
    pub dump: String,
    /// Replaces the database with the dump on its standard input.
    pub load: String,
    /// Writes rows, in place of the project's tests.
    pub fill: Option<String>,
}

/// Shell commands. Each finds the folder for the service's files in `$DATA`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Service {
    /// Fills the folder, once.
    #[serde(default)]
    pub init: String,
    /// Runs in the foreground.
    pub start: String,
    /// Succeeds once it answers.
    pub ready: String,
}

/// All that the user has said about how to run tests.
#[derive(Clone, Copy, Default)]
pub struct ProjectOverrides<'a> {
    /// `--test`, which is typed at the repository's root and overrides the tables.
    pub command: Option<&'a TestCommand>,
    pub projects: &'a [ProjectSettings],
}

impl ProjectOverrides<'_> {
    pub(crate) fn for_dir(&self, dir: &Utf8Path) -> ProjectSettings {
        let covering = self.projects.iter().filter(|settings| dir.starts_with(&settings.dir));
        covering.max_by_key(|settings| settings.dir.as_str().len()).cloned().unwrap_or_default()
    }
}

fn folder_in_repository<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Utf8PathBuf, D::Error> {
    match String::deserialize(deserializer)? {
        root if matches!(root.as_str(), "" | "." | "./") => Ok(Utf8PathBuf::new()),
        dir => RepoPath::try_from(dir.clone()).map(|path| path.to_path_buf()).map_err(|_| {
            serde::de::Error::custom(format!("{dir:?} is not a folder inside the repository; give it from the root"))
        }),
    }
}
