//! Paths in a repository, all given from its root.

use std::ops::Deref;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tree::Tree;

/// With room to spare under what file systems take.
const MAX_NAME_BYTES: usize = 200;

/// A path that is known to stay inside the repository and out of `.git`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RepoPath(#[schemars(with = "String")] Utf8PathBuf);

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

/// The nearest file of one of these names, in `dir` or above it.
pub(crate) fn nearest(tree: &Tree, dir: &Utf8Path, names: &[&str]) -> Option<Utf8PathBuf> {
    dir.ancestors().flat_map(|dir| names.iter().map(|name| dir.join(name))).find(|path| tree.is_file(path))
}

/// The project's files, from the repository's root.
pub(crate) fn files_in(tree: &Tree, dir: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
    tree.files().into_iter().filter(move |file| file.starts_with(dir))
}

/// The way from the folder `from` to `to`, both given from the repository's root.
pub(crate) fn relative(from: &Utf8Path, to: &Utf8Path) -> String {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(shared).map(|_| "..");
    up.chain(to.iter().skip(shared)).collect::<Vec<_>>().join("/")
}

/// The same, as a runner takes it for a path and not for a name.
pub(crate) fn dot_relative(from: &Utf8Path, to: &Utf8Path) -> String {
    format!("./{}", relative(from, to))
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
