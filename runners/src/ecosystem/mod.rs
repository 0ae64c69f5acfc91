//! What a language's projects have in common, whichever runner they use: manifests, a toolchain and dependencies.

pub(crate) mod bare;
pub(crate) mod cargo_features;
pub(crate) mod cargo_manifest;
pub(crate) mod dotnet;
pub(crate) mod elixir;
pub(crate) mod go;
pub(crate) mod helpers;
pub(crate) mod jvm;
pub(crate) mod node;
pub(crate) mod php;
pub(crate) mod python;
pub(crate) mod ruby;
pub(crate) mod rust;

use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};

use crate::bench::DependencyBuild;
use crate::sandbox::inside;
use crate::toolchain::{ToolchainSpec, WantedVersions};
use crate::{BuildSwitches, Language, Project, Tree};

pub(crate) const ALL: &[&dyn Ecosystem] = &[
    &rust::Rust,
    &node::Node,
    &python::Python,
    &go::Go,
    &jvm::Jvm,
    &ruby::Ruby,
    &php::Php,
    &dotnet::Dotnet,
    &elixir::Elixir,
];

pub(crate) type Argv = Vec<String>;
pub(crate) type Env = Vec<(String, String)>;

/// One command of a fetch or an installation.
#[derive(Clone, serde::Serialize)]
pub(crate) struct Step {
    pub dir: Utf8PathBuf,
    pub argv: Argv,
    pub env: Env,
}

impl Step {
    fn new<'a>(dir: &Utf8Path, words: impl IntoIterator<Item = &'a str>) -> Self {
        Self { dir: dir.to_owned(), argv: argv(words), env: Env::new() }
    }

    pub(crate) fn shell(dir: &Utf8Path, line: &str) -> Self {
        Self::new(dir, ["sh", "-c", line])
    }

    /// For a tool that writes among its downloads even when it is offline.
    fn copying_downloads(name: &str) -> Self {
        let downloads = format!("{}/{name}", inside::DOWNLOADS);
        Self::shell("".into(), &format!("if [ -d {downloads} ]; then cp -a {downloads} {}; fi", inside::BUILD))
    }

    fn with<const N: usize>(mut self, variables: [(&str, &str); N]) -> Self {
        self.env.extend(env(variables));
        self
    }
}

#[derive(Default)]
pub(crate) struct Installation {
    pub inputs: serde_json::Value,
    pub in_tree: Vec<PathBuf>,
    pub in_build: Vec<PathBuf>,
    /// A file that the fetch leaves in the build folder if it went without something. The next review then tries again.
    pub incomplete_mark: Option<PathBuf>,
}

/// Every `dir` is a project's folder in `tree`.
pub(crate) trait Ecosystem: Sync {
    fn language(&self) -> Language;
    /// The names of the files that declare or pin a project's dependencies. A `*` at the start stands for any stem.
    fn dependency_files(&self) -> &'static [&'static str];

    fn has_project(&self, tree: &Tree, dir: &Utf8Path) -> bool {
        tree.is_file(dir.join(self.dependency_files()[0]))
    }

    fn spec(&self) -> ToolchainSpec;

    /// Other programs of the host's that the project needs.
    fn programs(&self, _tree: &Tree, _dir: &Utf8Path) -> &'static [&'static str] {
        &[]
    }

    /// The toolchain's version as the project pins it, as exactly as that matters.
    fn pin(&self, _tree: &Tree, _dir: &Utf8Path) -> Option<String> {
        None
    }

    /// The versions that its manifests ask for. A pin overrides them.
    fn wanted_versions(&self, _tree: &Tree, _dir: &Utf8Path) -> Option<WantedVersions> {
        None
    }

    /// `BREAKER_PATH` is put before `PATH` for all but a fetch.
    fn env(&self, tree: &Tree, dir: &Utf8Path) -> Env;

    /// What the project's own tools set for its tests. A change chooses these, so a fetch never has them.
    fn test_env(&self, _tree: &Tree, _dir: &Utf8Path) -> Env {
        Env::new()
    }

    /// The files that say where a fetch goes and what it runs. A change must not choose those.
    fn fetch_settings(&self) -> &'static [&'static str] {
        &[]
    }

    /// What head's fetch finds in one of those files.
    fn setting_for_head(&self, path: &Path, base: &Tree, _head: &Tree) -> Option<Vec<u8>> {
        base.bytes(path)
    }

    fn lock_files(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether the manifest is a program, or names plug-ins, which no fetch can do without. Only base then fetches.
    fn fetch_runs_the_manifest(&self, _tree: &Tree, _dir: &Utf8Path) -> bool {
        false
    }

    /// Commands that download the dependencies. They have the network, so they must run none of the change's code.
    fn fetch(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step>;

    /// Whether its fetch reads a day from `BREAKER_AS_OF`.
    fn fetches_by_date(&self) -> bool {
        false
    }

    /// A variable that sends the fetch to the registry which the project names, where the fetch does not read that itself.
    fn registry(&self, _tree: &Tree, _dir: &Utf8Path) -> Option<(&'static str, String)> {
        None
    }

    /// Whether a test's failure may come of a package that the fetch went without.
    fn may_lack_a_package(&self, _tree: &Tree, _dir: &Utf8Path, _message: &str) -> bool {
        false
    }

    /// Where in the build folder its compiler keeps earlier work that it checks by content, and never by time.
    fn compiler_cache(&self) -> Option<&'static str> {
        None
    }

    /// What the fetch reads besides its commands, lock file and settings, and what it installs. `None` if that is
    /// not worth keeping.
    fn installation(&self, _tree: &Tree, _dir: &Utf8Path) -> Option<Installation> {
        None
    }

    /// How to build what the fetch left in `build` as source, once for all reviews.
    fn dependency_build(&self, _build: &Tree, _dir: &Utf8Path) -> Option<DependencyBuild> {
        None
    }

    /// Offline commands that run the hooks which the fetch left out. They may fail, as a hook that downloads will:
    /// the canaries tell whether that matters.
    fn install(&self, _tree: &Tree, _dir: &Utf8Path) -> Vec<Step> {
        Vec::new()
    }

    /// The packages that such a command says it went without, each with the reason.
    fn missing_packages(&self, _output: &str) -> Vec<(String, String)> {
        Vec::new()
    }

    /// What it calls the switches that leave code out of a build.
    fn switch_kind(&self) -> &'static str {
        "build tags"
    }

    /// Which switches to turn on for the `changed` files.
    fn switches(
        &self,
        _sides: [&Tree; 2],
        _project: &Project,
        _changed: &[Utf8PathBuf],
        switches: &BuildSwitches,
    ) -> Vec<String> {
        switches.wanted.difference(&switches.refused).cloned().collect()
    }

    /// What a test at `from` writes to import `file`. `None` if it is not a module that a test can import.
    fn import_name(&self, _tree: &Tree, _dir: &Utf8Path, _file: &Utf8Path, _from: &Utf8Path) -> Option<String> {
        None
    }
}

pub fn is_manifest_or_lock(path: &Utf8Path) -> bool {
    let mut known = ALL.iter().flat_map(|ecosystem| ecosystem.dependency_files());
    path.file_name().is_some_and(|name| {
        known.any(|known| known.strip_prefix('*').map_or(name == *known, |end| name.ends_with(end)))
    })
}

/// The nearest file of one of these names, in `dir` or above it.
pub(crate) fn nearest(tree: &Tree, dir: &Utf8Path, names: &[&str]) -> Option<Utf8PathBuf> {
    dir.ancestors().flat_map(|dir| names.iter().map(|name| dir.join(name))).find(|path| tree.is_file(path))
}

/// The first `parts` numbers of the version in such a file.
fn version_in(tree: &Tree, dir: &Utf8Path, names: &[&str], parts: usize) -> Option<String> {
    let text = tree.text(nearest(tree, dir, names)?)?;
    let version = text.split_whitespace().next()?.trim_start_matches("ruby-").trim_start_matches('v');
    version.starts_with(char::is_numeric).then(|| version.split('.').take(parts).collect::<Vec<_>>().join("."))
}

/// The project's files, from the repository's root.
pub(crate) fn files_in(tree: &Tree, dir: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
    tree.files().into_iter().filter(move |file| file.starts_with(dir))
}

pub(crate) fn argv<'a>(words: impl IntoIterator<Item = &'a str>) -> Argv {
    words.into_iter().map(str::to_owned).collect()
}

fn env<const N: usize>(pairs: [(&str, &str); N]) -> Env {
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

pub(crate) fn overriding(mut env: Env, later: &Env) -> Env {
    env.retain(|(name, _)| later.iter().all(|(other, _)| name != other));
    [&env[..], later].concat()
}

/// The way from the folder `from` to `to`, both given from the repository's root.
pub(crate) fn relative(from: &Utf8Path, to: &Utf8Path) -> String {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(shared).map(|_| "..");
    up.chain(to.iter().skip(shared)).collect::<Vec<_>>().join("/")
}
