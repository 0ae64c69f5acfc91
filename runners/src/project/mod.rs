//! Finds the project that a file belongs to, and settles how its tests are run and where new ones go.

mod arrangement;
mod detection;
mod export;
mod new_tests;
mod placement;
mod settings;
mod test_command;

use std::sync::{Arc, RwLock};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

pub use self::export::TestExport;
pub use self::placement::named_like;
pub use self::settings::{MigrationCommands, ProjectOverrides, ProjectSettings};
pub use self::test_command::TestCommand;
use self::test_command::launch::Launch;
use self::test_command::steps_of_script;
use crate::ecosystem::{Arrangement, Ecosystem, EcosystemSpec, ShellStep};
use crate::files::{Language, Tree, relative};
use crate::languages::ECOSYSTEMS;
use crate::runner::{ProjectView, Runner, TestGroup};
use crate::words::Env;

#[derive(Clone)]
pub struct Project {
    dir: Utf8PathBuf,
    ecosystem: &'static dyn Ecosystem,
    launch: Launch,
    settings: ProjectSettings,
    /// Its clones share this, so that what the canaries settle holds for all.
    arrangement: Arc<RwLock<Arrangement>>,
}

impl Project {
    /// From the repository's root; empty for the root itself.
    pub fn dir(&self) -> &Utf8Path {
        &self.dir
    }

    pub fn language(&self) -> Language {
        self.spec().language
    }

    /// The command as a person would type it, without the variables, which may be secret.
    pub fn command(&self) -> String {
        shell_words::join(&self.launch.argv)
    }

    /// Whether a record that calls a project `name` means this one. Releases differ in the command that they arrive at.
    pub fn was_called(&self, name: &str) -> bool {
        let (command, dir) = name.rsplit_once(" in ").unwrap_or((name, ""));
        let words = shell_words::split(command).unwrap_or_default();

        dir == self.dir && self.spec().runners.iter().any(|runner| runner.recognise(&words).is_some())
    }

    /// Settings that would lead to it with no detection. Its variables are those of the test command.
    pub fn as_settings(&self, tree: &Tree) -> ProjectSettings {
        let in_place = |step: ShellStep| match relative(&self.dir, &step.dir) {
            way if way.is_empty() => step.line,
            way => format!("cd {} && {}", shell_words::quote(&way), step.line),
        };
        let features = self.arrangement().switches.into_iter().map(|name| format!("--features={name}"));
        let runner = shell_words::join([self.launcher(), self.launch(), &features.collect_vec()].concat());
        let test = self.preparation(tree).into_iter().map(in_place).chain([runner]).join(" && ");
        let env = self.settings.env.clone().into_iter().chain(self.launch.env.iter().cloned()).collect();
        ProjectSettings { dir: self.dir.clone(), test: test.parse().ok(), env, ..self.settings.clone() }
    }

    /// Such as `vitest`.
    pub fn runner_name(&self) -> &'static str {
        self.runner().spec().name
    }

    /// The file that declares its dependencies.
    pub fn manifest(&self, tree: &Tree) -> Option<Utf8PathBuf> {
        self.spec().dependency_files.iter().map(|name| self.dir.join(name)).find(|path| tree.is_file(path))
    }

    /// Only what can be no more than a version is taken, since it becomes part of an image's name.
    pub(crate) fn pin(&self, tree: &Tree) -> Option<String> {
        let is_plain = |pin: &String| {
            !pin.is_empty() && pin.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-".contains(letter))
        };
        self.ecosystem.pin(tree, &self.dir).filter(is_plain)
    }

    /// With the folder that they run in.
    pub fn migration_commands(&self) -> Option<(&Utf8Path, &MigrationCommands)> {
        Some((&self.settings.dir, self.settings.migrations.as_ref()?))
    }

    pub(crate) fn settings(&self) -> &ProjectSettings {
        &self.settings
    }

    pub(crate) fn runner(&self) -> &'static dyn Runner {
        self.launch.runner
    }

    pub(crate) fn ecosystem(&self) -> &'static dyn Ecosystem {
        self.ecosystem
    }

    pub(crate) fn spec(&self) -> &'static EcosystemSpec {
        self.ecosystem.spec()
    }

    /// What its runner is told of it, on the side that `tree` holds.
    pub(crate) fn view<'a>(&'a self, tree: &'a Tree) -> ProjectView<'a> {
        let Launch { typed_in, chosen, .. } = &self.launch;
        let switches = self.arranged().switches.clone();
        ProjectView { tree, dir: &self.dir, launch: self.launch(), typed_in, chosen_tests: chosen, switches }
    }

    /// Whether its runner is one of its language's, and not a wrapper.
    fn has_native_runner(&self) -> bool {
        self.language() == self.launch.ecosystem.spec().language
    }

    pub(crate) fn launch(&self) -> &[String] {
        if self.is_plain() { &self.launch.plain_argv } else { &self.launch.argv }
    }

    /// The words that go before any command that starts the runner.
    pub(crate) fn launcher(&self) -> &[String] {
        if self.is_plain() { &[] } else { &self.launch.launcher }
    }

    fn is_plain(&self) -> bool {
        self.arranged().is_plain
    }

    /// Words that only head has may be there for head's code, which would then be blamed for failing without them.
    pub(crate) fn has_a_plainer_form(&self, base: &Tree) -> bool {
        (!self.launch.launcher.is_empty() || self.launch.argv != self.launch.plain_argv)
            && self.launch.is_the_same_in(base)
    }

    /// `None` if its runner's results cannot be read test by test. `is_own` leaves out the files of nested projects.
    pub fn test_groups(&self, tree: &Tree, is_own: impl Fn(&Utf8Path) -> bool) -> Option<Vec<TestGroup>> {
        self.runner().spec().groups_at_once?;
        Some(self.ecosystem.test_groups(tree, &self.dir, &is_own, self.runner_name()))
    }

    /// What one side runs before its tests.
    pub(crate) fn preparation(&self, tree: &Tree) -> Vec<ShellStep> {
        let Arrangement { file_commands, needs_build, .. } = self.arrangement();
        let files = file_commands.into_iter().map(|line| ShellStep { dir: "".into(), line, env: Env::new() });
        let build = if needs_build { steps_of_script(tree, &self.dir, "build") } else { Vec::new() };
        files.chain(self.launch.preparation(tree)).chain(build).unique_by(|step| step.line.clone()).collect()
    }

    /// The ecosystem's variables, then the repository's, then the command's.
    pub(crate) fn env(&self, tree: &Tree) -> Env {
        let own = [self.ecosystem.env(tree, &self.dir), self.ecosystem.test_env(tree, &self.dir)].concat();
        let all = own.into_iter().chain(self.settings.env.clone()).chain(self.launch.env.clone());
        let merged = all.into_group_map().into_iter().map(|(name, mut values)| {
            let list = ECOSYSTEMS.iter().filter_map(|it| it.spec().list_variable).find(|(list, _)| *list == name);
            (name, list.map(|(_, between)| values.join(between)).or_else(|| values.pop()).unwrap_or_default())
        });
        merged.sorted().collect()
    }
}

impl PartialEq for Project {
    fn eq(&self, other: &Self) -> bool {
        self.dir == other.dir && self.language() == other.language()
    }
}

impl Eq for Project {}

impl std::hash::Hash for Project {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        (&self.dir, self.language()).hash(hasher);
    }
}

impl std::fmt::Display for Project {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.command())?;
        // One command may serve two languages in one folder, and a run record must tell them apart.
        if !self.has_native_runner() {
            write!(out, " for {}", self.language())?;
        }
        if self.dir.as_str().is_empty() { Ok(()) } else { write!(out, " in {}", self.dir) }
    }
}
