//! `breaker.toml`, the repository's own settings. It never names a model, an address or a command for the host.

use std::collections::HashSet;

use breaker_change::Severity;
use breaker_runners::ProjectSettings;
use camino::{Utf8Path, Utf8PathBuf};
use globset::{GlobBuilder, GlobMatcher, GlobSet};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::exit::Fatal;

pub(crate) const FILE_NAME: &str = "breaker.toml";
const DEFAULT_MIN_CHECKED: usize = 80;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct RepositoryConfig {
    /// A change that touches none of them is skipped.
    critical: Globs,
    /// These are left out of the review.
    ignore: Globs,
    /// The lowest severity that blocks.
    pub fail_on: Option<Severity>,
    /// The percentage of the changed lines that a pass needs checked. The default is 80.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 100))]
    min_checked: Option<Percentage>,
    #[serde(rename = "project", skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<ProjectSettings>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
struct Globs {
    written: Vec<String>,
    set: GlobSet,
}

/// One of the `critical` globs.
pub(crate) struct CriticalGlob<'a> {
    pub written: &'a str,
    matcher: GlobMatcher,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
struct Percentage(usize);

impl TryFrom<i64> for Percentage {
    type Error = &'static str;

    fn try_from(number: i64) -> Result<Self, Self::Error> {
        if (0..=100).contains(&number) { Ok(Self(number as usize)) } else { Err("expected a percentage from 0 to 100") }
    }
}

impl RepositoryConfig {
    /// `origin` says which version of the file this is.
    pub(crate) fn parse(text: &str, origin: &str) -> Result<Self, Fatal> {
        let invalid = |problem| Fatal::Usage(format!("{FILE_NAME} {origin} is not valid; mend it there. {problem}"));
        let config: Self = toml::from_str(text).map_err(|error| invalid(explained(&error)))?;
        match config.projects.iter().map(|project| &project.dir).duplicates().next() {
            Some(dir) => Err(invalid(format!("Two [[project]] tables have dir = {dir:?}"))),
            None => Ok(config),
        }
    }

    /// An image's programs run the fetch, with the network and the user's credentials. So a change cannot choose one.
    /// Returns whether it had tried to.
    pub(crate) fn take_images_from(&mut self, trusted: &Self) -> bool {
        let is_trusted = |image: &String| trusted.projects.iter().any(|project| project.image.as_ref() == Some(image));
        self.projects.iter_mut().filter_map(|project| project.image.take_if(|image| !is_trusted(image))).count() > 0
    }

    /// The percentage of the changed lines that a pass needs checked.
    pub(crate) fn min_checked(&self) -> usize {
        self.min_checked.map_or(DEFAULT_MIN_CHECKED, |Percentage(share)| share)
    }

    pub(crate) fn has_critical_paths(&self) -> bool {
        !self.critical.written.is_empty()
    }

    /// Every folder that has some of it, however deep. `all_files` are the repository's.
    pub(crate) fn folders_of_critical_code<'a>(&self, all_files: &'a [Utf8PathBuf]) -> HashSet<&'a Utf8Path> {
        all_files.iter().filter(|file| self.critical.cover(file)).flat_map(|file| file.ancestors().skip(1)).collect()
    }

    /// What decides how critical code is built, or whether it is reviewed, is critical too.
    pub(crate) fn is_critical(&self, path: &Utf8Path, guarded: &HashSet<&Utf8Path>) -> bool {
        let package = path.parent().filter(|_| breaker_runners::is_manifest_or_lock(path));
        self.critical.cover(path)
            || self.has_critical_paths() && (path == FILE_NAME || package.is_some_and(|dir| guarded.contains(dir)))
    }

    /// Whether a glob matches the file itself, and not just a folder above it.
    pub(crate) fn names_as_critical(&self, path: &Utf8Path) -> bool {
        self.critical.set.is_match(path)
    }

    /// For a submodule, whose files a diff does not list.
    pub(crate) fn may_guard_below(&self, folder: &Utf8Path) -> bool {
        self.critical_globs().iter().any(|glob| glob.may_reach_into(folder))
    }

    pub(crate) fn critical_globs(&self) -> Vec<CriticalGlob<'_>> {
        let compiled =
            |written| GlobBuilder::new(from_the_root(written)).build().expect("it was built when it was read");
        self.critical
            .written
            .iter()
            .map(|written| CriticalGlob { written, matcher: compiled(written).compile_matcher() })
            .collect()
    }

    /// A broad glob, such as `*.json`, must not take the gate's own files with it.
    pub(crate) fn ignores(&self, path: &Utf8Path, guarded: &HashSet<&Utf8Path>) -> bool {
        let guards_the_gate =
            path == FILE_NAME || breaker_runners::is_manifest_or_lock(path) && self.is_critical(path, guarded);
        self.ignore.cover(path) && !guards_the_gate
    }
}

/// For a misspelt key, it adds the nearest of those that the error lists.
pub(crate) fn explained(error: &toml::de::Error) -> String {
    let mut keys = error.message().strip_prefix("unknown field ").unwrap_or_default().split('`').skip(1).step_by(2);
    let likeness = |written: &str, known: &str| (strsim::jaro(&written.to_lowercase(), known) * 100.0) as u8;
    let nearest = keys.next().and_then(|written| keys.map(|known| (likeness(written, known), known)).max());
    match nearest {
        Some((70.., known)) => format!("{error}Did you mean `{known}`?"),
        _ => error.to_string(),
    }
}

impl Globs {
    /// A glob that matches a folder covers everything in it.
    fn cover(&self, path: &Utf8Path) -> bool {
        path.ancestors().any(|path| !path.as_str().is_empty() && self.set.is_match(path))
    }
}

impl CriticalGlob<'_> {
    pub(crate) fn covers(&self, path: &Utf8Path) -> bool {
        path.ancestors().any(|path| !path.as_str().is_empty() && self.matcher.is_match(path))
    }

    /// It goes by what the glob has before its first wildcard.
    pub(crate) fn may_reach_into(&self, folder: &Utf8Path) -> bool {
        let (glob, folder) = (from_the_root(self.written), format!("{folder}/"));
        glob.starts_with(&folder)
            || glob.find(['*', '?', '[', '{']).is_some_and(|wild| folder.starts_with(&glob[..wild]))
    }

    /// The path that was most likely meant: one that has moved into a folder, or else the one that is spelt most alike.
    pub(crate) fn nearest<'a>(&self, paths: impl Iterator<Item = &'a Utf8Path>) -> Option<&'a Utf8Path> {
        let glob = from_the_root(self.written).trim_end_matches(['*', '/']);
        let likeness = |path: &Utf8Path| (strsim::normalized_damerau_levenshtein(glob, path.as_str()) * 1000.0) as u32;
        paths.max_by_key(|path| (path.ends_with(glob), likeness(path)))
    }
}

fn from_the_root(glob: &str) -> &str {
    glob.trim_start_matches("./").trim_matches('/')
}

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(written: Vec<String>) -> Result<Self, globset::Error> {
        let mut set = GlobSet::builder();
        for glob in &written {
            set.add(GlobBuilder::new(from_the_root(glob)).build()?);
        }
        Ok(Self { set: set.build()?, written })
    }
}

impl From<Globs> for Vec<String> {
    fn from(globs: Globs) -> Self {
        globs.written
    }
}

/// As `[[project]]` tables, without the keys that say nothing. A folder can have only one.
pub(crate) fn as_text(projects: &[ProjectSettings]) -> String {
    let table = |project: &ProjectSettings| {
        let mut table = toml::Table::try_from(project).expect("settings are a table");
        table.retain(|_, value| !matches!(value.to_string().as_str(), "[]" | "{}" | "\"\""));
        toml::Value::from(table)
    };
    let tables = projects.iter().unique_by(|project| &project.dir).map(table).collect_vec();
    toml::Table::from_iter([("project".to_owned(), tables.into())]).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gate_and_the_manifests_of_critical_code_are_critical() {
        let config =
            RepositoryConfig::parse("critical = ['./api/src/auth/', '*.sql']\nignore = ['*.toml']", "").unwrap();
        let files = ["api/src/auth/login.rs", "web/app.ts"].map(Utf8PathBuf::from);
        let files = config.folders_of_critical_code(&files);
        for path in ["api/src/auth/login.rs", "db/1.sql", "breaker.toml", "api/Cargo.toml", "Cargo.lock"] {
            assert!(config.is_critical(path.into(), &files) && !config.ignores(path.into(), &files), "{path}");
        }
        for path in ["api/src/author.rs", "web/package.json"] {
            assert!(!config.is_critical(path.into(), &files), "{path}");
        }
    }
}
