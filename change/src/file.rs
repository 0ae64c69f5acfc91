//! One changed file, its two sides, and what part it plays in its project.

use breaker_runners::is_test_path;
use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Side {
    Base,
    Head,
}

impl Side {
    pub(crate) fn other(self) -> Self {
        if self == Self::Base { Self::Head } else { Self::Base }
    }
}

#[derive(Debug, Clone, Default)]
pub struct ChangedFile {
    /// Its name on head, or on base if it was deleted.
    pub path: Utf8PathBuf,
    /// Its name on base, if it was renamed.
    pub old_path: Option<Utf8PathBuf>,
    /// Whether it is executable on either side.
    pub is_program: bool,
    pub is_submodule: bool,
    /// Whether `critical` in `breaker.toml` covers it.
    pub is_critical: bool,
    /// Whether it is prose that some source file names.
    pub is_named_by_code: bool,
    /// Its part of the unified diff.
    pub patch: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileRole {
    /// Anything that can change behaviour: source, manifests, lock files, SQL, config.
    Product,
    Test,
    Prose,
}

impl ChangedFile {
    pub fn role(&self) -> FileRole {
        if self.is_submodule {
            return FileRole::Product;
        }
        let role = self.paths().map(role_of).min().unwrap_or(FileRole::Product);
        // Such prose is something that the product reads, such as a prompt or a template.
        let is_run_or_read =
            self.is_critical || self.is_named_by_code || self.path.extension().is_none() && self.is_program;
        if role == FileRole::Prose && is_run_or_read { FileRole::Product } else { role }
    }

    /// Whether it is a README, a licence, a changelog or the like.
    pub fn is_notice(&self) -> bool {
        self.role() == FileRole::Prose && self.paths().all(is_notice)
    }

    /// Its names on both sides.
    pub fn paths(&self) -> impl Iterator<Item = &Utf8Path> {
        [&self.path].into_iter().chain(&self.old_path).map(Utf8PathBuf::as_path)
    }

    pub fn path_on(&self, side: Side) -> &Utf8Path {
        self.old_path.as_ref().filter(|_| side == Side::Base).unwrap_or(&self.path)
    }

    /// The numbers of lines added and removed.
    pub fn size(&self) -> (usize, usize) {
        let count = |sign| {
            self.patch.lines().skip_while(|line| !line.starts_with("@@")).filter(|line| line.starts_with(sign)).count()
        };
        (count('+'), count('-'))
    }
}

/// What is not known to be prose is code: skipping a review by mistake is the worse error.
fn role_of(path: &Utf8Path) -> FileRole {
    const MARKUP: &[&str] = &["md", "markdown", "rst", "adoc"];
    const PICTURES: &[&str] = &["png", "jpg", "jpeg", "gif", "svg"];
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let in_docs = path.iter().any(|part| matches!(part, "doc" | "docs"));
    match extension.as_str() {
        extension if MARKUP.contains(&extension) => FileRole::Prose,
        "" | "txt" if is_notice(path) => FileRole::Prose,
        extension if in_docs && PICTURES.contains(&extension) => FileRole::Prose,
        _ if is_test_path(path) => FileRole::Test,
        _ => FileRole::Product,
    }
}

fn is_notice(path: &Utf8Path) -> bool {
    const NOTICES: &[&str] =
        &["readme", "license", "licence", "copying", "notice", "authors", "changelog", "changes", "history"];
    let stem = path.file_stem().unwrap_or_default().to_ascii_lowercase();
    NOTICES.contains(&stem.split('-').next().unwrap_or_default())
}
