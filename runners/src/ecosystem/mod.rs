//! What a language's projects have in common, whichever runner they use: manifests, a toolchain and dependencies.

pub(crate) mod cargo_manifest;
pub(crate) mod node;
pub(crate) mod python;
pub(crate) mod rust;

use std::path::PathBuf;

use camino::Utf8Path;

use crate::toolchain::Toolchain;
use crate::{Error, Folder, Language};

pub(crate) const ALL: &[&dyn Ecosystem] = &[&rust::Rust, &node::Node, &python::Python];

pub(crate) type Argv = Vec<String>;
pub(crate) type Env = Vec<(String, String)>;

#[derive(Default)]
pub(crate) struct Installation {
    pub inputs: serde_json::Value,
    pub in_tree: Vec<PathBuf>,
    pub in_build: Vec<PathBuf>,
}

/// Every `dir` is a project's folder in `tree`.
pub(crate) trait Ecosystem: Sync {
    fn language(&self) -> Language;
    /// The names of the files that declare or pin a project's dependencies.
    fn dependency_files(&self) -> &'static [&'static str];
    fn has_project(&self, tree: &Folder, dir: &Utf8Path) -> bool;
    fn toolchain(&self) -> Result<Toolchain, Error>;
    fn env(&self, tree: &Folder, dir: &Utf8Path) -> Env;

    /// The files that say where a fetch goes and what it runs. A change must not choose those.
    fn fetch_settings(&self) -> &'static [&'static str] {
        &[]
    }

    fn lock_file(&self) -> Option<&'static str> {
        None
    }

    /// Commands that download the dependencies. They have the network, so they must run none of anybody's code.
    fn fetch(&self, tree: &Folder, dir: &Utf8Path) -> Vec<Argv>;

    /// What the fetch reads besides its commands, lock file and settings, and what it installs. `None` if that is
    /// not worth keeping.
    fn installation(&self, _tree: &Folder, _dir: &Utf8Path) -> Option<Installation> {
        None
    }

    /// Offline commands that run the hooks which the fetch left out. They may fail, as a hook that downloads will:
    /// the canaries tell whether that matters.
    fn install(&self, _tree: &Folder, _dir: &Utf8Path) -> Vec<Argv> {
        Vec::new()
    }

    /// What a test at `from` writes to import `file`. `None` if it is not a module that a test can import.
    fn import_name(&self, tree: &Folder, dir: &Utf8Path, file: &Utf8Path, from: &Utf8Path) -> Option<String>;
}

pub fn is_manifest_or_lock(path: &Utf8Path) -> bool {
    path.file_name().is_some_and(|name| ALL.iter().any(|ecosystem| ecosystem.dependency_files().contains(&name)))
}

pub(crate) fn argv<'a>(words: impl IntoIterator<Item = &'a str>) -> Argv {
    words.into_iter().map(str::to_owned).collect()
}

fn env<const N: usize>(pairs: [(&str, &str); N]) -> Env {
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

/// The way from the folder `from` to `to`, both given from the repository's root.
pub(crate) fn relative(from: &Utf8Path, to: &Utf8Path) -> String {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(shared).map(|_| "..");
    up.chain(to.iter().skip(shared)).collect::<Vec<_>>().join("/")
}
