//! One test, as whoever wrote it hands it over.

use std::collections::BTreeMap;
use std::ops::Deref;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::{Tree, is_manifest_or_lock, is_test_path, is_test_setup};

/// With room to spare under what file systems take.
const MAX_NAME_BYTES: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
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

    /// Why it may not be put into `tree`. With the product replaced on both sides, a result would say nothing.
    pub fn why_not_allowed(&self, tree: &Tree) -> Option<String> {
        let is_for_tests = |path: &Utf8Path| is_test_path(path) || is_test_setup(path);
        if tree.exists(&*self.path) && !(self.own.is_some() && is_for_tests(&self.path)) {
            return Some(format!("{} exists already, and a test must be a new file", self.path.as_str()));
        }
        let (path, _) = self.support().find(|(path, _)| !is_for_tests(path) && !is_manifest_or_lock(path))?;
        Some(format!("{} is no helper, snapshot or setting of the tests", path.as_str()))
    }
}

/// A path that is known to stay inside the repository and out of `.git`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RepoPath(Utf8PathBuf);

impl TryFrom<String> for RepoPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let slashed = text.replace('\\', "/");
        let parts = Utf8Path::new(&slashed).components().filter(|part| *part != Utf8Component::CurDir);
        let inside = |part: Utf8Component| matches!(part, Utf8Component::Normal(name) if !name.eq_ignore_ascii_case(".git") && name.len() <= MAX_NAME_BYTES);
        let path: Utf8PathBuf = parts.collect();
        if path.as_str().is_empty()
            || !path.components().all(inside)
            || text.contains(char::is_control)
            || text.len() > 5 * MAX_NAME_BYTES
        {
            return Err(format!(
                "the path {text:?} does not name a file inside the repository; \
                 give it from the repository's root, such as tests/example.rs"
            ));
        }
        Ok(Self(path))
    }
}

impl std::str::FromStr for RepoPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

impl Deref for RepoPath {
    type Target = Utf8Path;

    fn deref(&self) -> &Utf8Path {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_inside_the_repository() {
        for path in [
            "",
            ".",
            "../a.rs",
            "/etc/a.rs",
            "tests/../../a.rs",
            "..\\a.rs",
            ".GIT/hooks/a",
            "a\n.rs",
            &"a".repeat(300),
        ] {
            assert!(RepoPath::try_from(path.to_owned()).is_err(), "{path:?}");
        }
        for path in ["tests/a b.rs", "./tests/a b.rs", "tests\\a b.rs"] {
            assert_eq!(RepoPath::try_from(path.to_owned()).unwrap().as_str(), "tests/a b.rs");
        }
    }
}
