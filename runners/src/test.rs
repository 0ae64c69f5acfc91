//! One test, as whoever wrote it hands it over.

use std::ops::Deref;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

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
}

impl Test {
    /// The file that says which project it belongs to.
    pub fn anchor(&self) -> &Utf8Path {
        self.attach.as_ref().unwrap_or(&self.path)
    }
}

/// A path that is known to stay inside the repository and out of `.git`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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
