//! What a language's projects have in common, whichever runner they use: manifests, a toolchain and dependencies.

mod arrangement;
mod step;

use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;

pub use self::arrangement::{Arrangement, BuildSwitches};
pub(crate) use self::step::{ShellStep, Step};
use crate::files::{Language, Tree, dot_relative, is_test_path_in, is_test_setup, nearest};
use crate::runner::{DependencyBuild, ProjectView, Runner, TestGroup, loadable_files};
use crate::toolchain::{ToolchainSpec, WantedVersions};
use crate::words::Env;

/// What a fetch reads, and the paths that it fills.
#[derive(Default)]
pub(crate) struct Installation {
    pub inputs: serde_json::Value,
    pub in_tree: Vec<PathBuf>,
    pub in_build: Vec<PathBuf>,
    /// A file that the fetch leaves in the build folder if it went without something. The next review then tries again.
    pub incomplete_mark: Option<PathBuf>,
}

/// The names and the contents of these files in `harness/`.
macro_rules! harness {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/harness/", $name)))),*] };
}

/// What is the same for all of a language's projects.
pub(crate) struct EcosystemSpec {
    pub language: Language,
    pub toolchain: ToolchainSpec,
    /// The files that pin the toolchain, and how many numbers of their version matter.
    pub version_files: (&'static [&'static str], usize),
    /// Detection takes the first that suits.
    pub runners: &'static [&'static dyn Runner],
    /// The names of the files that declare or pin a project's dependencies. A `*` at the start stands for any stem.
    pub dependency_files: &'static [&'static str],
    pub lock_files: &'static [&'static str],
    /// The files that say where a fetch goes and what it runs. A change must not choose those.
    pub fetch_settings: &'static [&'static str],
    /// Whether its fetch reads a day from `BREAKER_AS_OF`.
    pub fetches_by_date: bool,
    /// What it needs in `inside::HARNESS`.
    pub harness: &'static [(&'static str, &'static str)],
    /// A variable whose values add up, because the harness needs ours, and what stands between them.
    pub list_variable: Option<(&'static str, &'static str)>,
    /// Where in the build folder its compiler keeps earlier work that it checks by content, and never by time.
    pub compiler_cache: Option<&'static str>,
    /// What it calls the switches that leave code out of a build.
    pub switch_kind: &'static str,
    /// Whether a new test goes beside one of the project's own. Otherwise the language says where tests go.
    pub has_neighbouring_tests: bool,
    /// Whether tests may stand in the product's own files.
    pub has_inline_tests: bool,
    /// Whether a second version of a test file would clash with the first, whatever it is called.
    pub has_clashing_copies: bool,
    /// Whether a framework may refuse to load a module until its application has been made.
    pub has_applications: bool,
    /// Commands that format their standard input, the first choice first. `{name}` is a name for the file.
    pub formatters: &'static [&'static str],
    /// Those of the formatters' settings that cannot load code.
    pub formatter_settings: &'static [&'static str],
}

impl EcosystemSpec {
    pub(crate) const DEFAULT: Self = Self {
        language: Language::Other,
        toolchain: ToolchainSpec::of("sh"),
        version_files: (&[], 0),
        runners: &[],
        dependency_files: &[],
        lock_files: &[],
        fetch_settings: &[],
        fetches_by_date: false,
        harness: &[],
        list_variable: None,
        compiler_cache: None,
        switch_kind: "build tags",
        has_neighbouring_tests: false,
        has_inline_tests: false,
        has_clashing_copies: false,
        has_applications: false,
        formatters: &[],
        formatter_settings: &[],
    };
}

/// What a time limit on a group of the project's own tests can apply to.
pub(crate) enum GroupLimit {
    EachTest,
    /// Nothing can interrupt a loop but the end of its process.
    Process,
    /// The same, but the process compiles the tests too, so only the other side shows how long it needs.
    CompilingProcess,
}

/// Every `dir` is a project's folder in `tree`.
pub(crate) trait Ecosystem: Sync {
    fn spec(&self) -> &'static EcosystemSpec;

    fn has_project(&self, tree: &Tree, dir: &Utf8Path) -> bool {
        tree.is_file(dir.join(self.spec().dependency_files[0]))
    }

    /// Other programs of the host's that the project needs.
    fn programs(&self, _tree: &Tree, _dir: &Utf8Path) -> &'static [&'static str] {
        &[]
    }

    /// The toolchain's version as the project pins it, as exactly as that matters.
    fn pin(&self, tree: &Tree, dir: &Utf8Path) -> Option<String> {
        let (names, parts) = self.spec().version_files;
        let text = tree.text(nearest(tree, dir, names)?)?;
        let version = text.split_whitespace().next()?.trim_start_matches("ruby-").trim_start_matches('v');
        version.starts_with(char::is_numeric).then(|| version.split('.').take(parts).collect::<Vec<_>>().join("."))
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

    /// A shell command that prints the toolchain's version, and on a second line the packages, if no manifest says.
    fn inventory_command(&self) -> String {
        let toolchain = &self.spec().toolchain;
        format!("{} {} 2>&1 | head -n 1", toolchain.program, toolchain.version_argument.unwrap_or("--version"))
    }

    /// What head's fetch finds in one of the `fetch_settings`.
    fn setting_for_head(&self, path: &Path, base: &Tree, _head: &Tree) -> Option<Vec<u8>> {
        base.bytes(path)
    }

    /// Whether the manifest is a program, or names plug-ins, which no fetch can do without. Only base then fetches.
    fn fetch_runs_the_manifest(&self, _tree: &Tree, _dir: &Utf8Path) -> bool {
        false
    }

    /// Commands that download the dependencies. They have the network, so they must run none of the change's code.
    fn fetch(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step>;

    /// A variable that sends the fetch to the registry which the project names, where the fetch does not read that itself.
    fn registry(&self, _tree: &Tree, _dir: &Utf8Path) -> Option<(&'static str, String)> {
        None
    }

    /// Whether a test's failure may come of a package that the fetch went without.
    fn may_lack_a_package(&self, _tree: &Tree, _dir: &Utf8Path, _message: &str) -> bool {
        false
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

    /// Which switches to turn on for the `changed` files.
    fn switches(
        &self,
        _base: &Tree,
        _head: &ProjectView,
        _changed: &[Utf8PathBuf],
        asked: &BuildSwitches,
    ) -> Vec<String> {
        asked.wanted.difference(&asked.refused).cloned().collect()
    }

    /// What a test at `from` writes to import `file`. `None` if it is not a module that a test can import.
    fn import_name(&self, _tree: &Tree, _dir: &Utf8Path, _file: &Utf8Path, _from: &Utf8Path) -> Option<String> {
        None
    }

    /// Whether the file holds tests, as opposed to helpers, settings or the product.
    fn holds_tests(&self, file: &Utf8Path, text: &str) -> bool {
        regex!(r#"\b(it|test|describe)\s*[.(]|['"](tape?|ava)['"]"#).is_match(text) && !is_test_setup(file)
    }

    /// The argument that picks the tests in `file`.
    fn test_target(&self, dir: &Utf8Path, file: &Utf8Path) -> String {
        dot_relative(dir, file)
    }

    /// The project's own tests, for the runner of that name. `is_own` leaves out the files of nested projects.
    fn test_groups(
        &self,
        tree: &Tree,
        dir: &Utf8Path,
        is_own: &dyn Fn(&Utf8Path) -> bool,
        _runner: &str,
    ) -> Vec<TestGroup> {
        let tests =
            loadable_files(tree, dir, self.spec().language).filter(|file| is_test_path_in(dir, file) && is_own(file));
        TestGroup::gather(tree, tests, |file, text| {
            self.holds_tests(file, text).then(|| (self.test_target(dir, file), false))
        })
    }

    fn group_limit(&self, _group: &TestGroup) -> GroupLimit {
        GroupLimit::EachTest
    }

    /// A paragraph without which a committed test called `stem` would not run, and the file that it goes into.
    fn test_declaration(&self, _tree: &Tree, _dir: &Utf8Path, _stem: &str) -> Option<(Utf8PathBuf, String)> {
        None
    }

    /// As `Arrangement::needs_build`.
    fn needs_build(&self, _tree: &Tree, _dir: &Utf8Path) -> bool {
        false
    }

    /// Each source file that has a copy among the `generated` files, with that copy.
    fn built_copies(&self, _tree: &Tree, _generated: &[Utf8PathBuf]) -> Vec<(Utf8PathBuf, Utf8PathBuf)> {
        Vec::new()
    }

    /// What a test at `from` writes to import such a copy.
    fn import_of_copy(&self, _copy: &Utf8Path, _from: &Utf8Path) -> Option<String> {
        None
    }

    /// As `Arrangement::uses_require`.
    fn uses_require(&self, _tree: &Tree, _test: &Utf8Path) -> bool {
        false
    }

    /// A test of ours, whose imports each take one line, as its file must be written for the runner of that name.
    fn in_test_style(&self, code: String, _arrangement: &Arrangement, _runner: &str) -> String {
        code
    }
}
