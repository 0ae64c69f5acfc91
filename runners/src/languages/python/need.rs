//! One thing that a project asks for, wherever it says so.

use camino::{Utf8Path, Utf8PathBuf};
use pep508_rs::{Requirement, VersionOrUrl};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Need {
    /// A requirement as pip takes it.
    Package(String),
    /// The version that a package must have if it is installed at all.
    Constraint(String),
    /// A requirements file.
    File(Utf8PathBuf),
    /// A file of constraints.
    Constraints(Utf8PathBuf),
    /// The repository's package in this folder, installed.
    Folder(Utf8PathBuf),
    /// An extra of the package in this folder.
    Extra(Utf8PathBuf, String),
    /// A dependency group of the package in this folder.
    Group(Utf8PathBuf, String),
}

/// What the name of a group, an extra, a file or an environment says that it is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum ListPurpose {
    Tests,
    /// The tests, and all else that a developer uses.
    Development,
    /// Documentation, linters, benchmarks and releases.
    OtherTools,
    Unknown,
}

impl Need {
    pub(super) fn purpose(&self) -> ListPurpose {
        match self {
            Self::Extra(_, name) | Self::Group(_, name) => ListPurpose::of(name),
            Self::File(path) => {
                let folder = path.parent().and_then(Utf8Path::file_name).unwrap_or_default();
                match ListPurpose::of(path.file_stem().unwrap_or_default()) {
                    ListPurpose::Unknown => ListPurpose::of(folder),
                    purpose => purpose,
                }
            }
            _ => ListPurpose::Unknown,
        }
    }
}

impl ListPurpose {
    pub(super) fn of(name: &str) -> Self {
        const OTHER_TOOLS: &str = "doc docs documentation lint linting linters style format typing types typecheck mypy \
                              pyright bench benchmark benchmarks release publish";
        let name = name.to_ascii_lowercase();
        let has = |words: &str| name.split(['-', '_', '.']).any(|part| words.split(' ').any(|word| word == part));
        match () {
            () if has(OTHER_TOOLS) => Self::OtherTools,
            () if has("test tests testing pytest unit unittest unittests") => Self::Tests,
            () if has("dev devel develop development local ci") => Self::Development,
            () => Self::Unknown,
        }
    }
}

/// The marker is left to pip, which alone knows the sandbox's Python.
fn parsed(requirement: &str) -> Option<Requirement> {
    requirement.split(';').next()?.parse().ok()
}

/// In the one spelling by which names are compared. Of a line that is no requirement, it is the first word.
pub(super) fn name_of(requirement: &str) -> String {
    let name = requirement.split(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter)).next();
    name.and_then(parsed).map(|requirement| requirement.name.to_string()).unwrap_or_default()
}

/// They may follow a folder as well as a name.
pub(super) fn extras_of(requirement: &str) -> impl Iterator<Item = String> {
    let list = requirement.split(';').next().and_then(|wanted| wanted.split(['[', ']']).nth(1));
    list.unwrap_or_default().split(',').map(|extra| name_of(extra.trim())).filter(|extra| !extra.is_empty())
}

/// The requirement, where the marker holds as well as its own.
pub(super) fn only_if(requirement: &str, marker: &str) -> String {
    match requirement.split_once(';') {
        _ if marker.is_empty() => requirement.to_owned(),
        Some((wanted, own)) => format!("{wanted}; ({}) and ({marker})", own.trim()),
        None => format!("{requirement}; {marker}"),
    }
}

/// A path, an address or an option would have pip build something, with the network on.
pub(super) fn is_published(requirement: &str) -> bool {
    const ARCHIVES: &[&str] = &[".zip", ".tar", ".tgz", ".tbz", ".txz", ".tlz", ".whl"];
    // pip takes any line with such an ending for a file, even where the ending is part of a version.
    let wanted = requirement.split(';').next().unwrap_or_default().to_ascii_lowercase();
    parsed(requirement).is_some_and(|requirement| !matches!(requirement.version_or_url, Some(VersionOrUrl::Url(_))))
        && !ARCHIVES.iter().any(|archive| wanted.contains(archive))
}

/// Without `.` or `..`, so that a file has one name. `None` if it is outside the repository.
pub(super) fn path_from(dir: &Utf8Path, path: &str) -> Option<Utf8PathBuf> {
    let mut plain = Some(dir.to_owned()).filter(|_| !path.starts_with('/'))?;
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." {
            plain.push(part);
        } else if !plain.pop() {
            return None;
        }
    }
    Some(plain)
}
