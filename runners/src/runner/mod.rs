//! The test runners: how each is recognised, asked for one test, and understood.

mod arguments;
mod ava;
mod borp;
mod bun;
mod cargo;
mod cargo_stock;
mod django;
mod dotnet;
mod each_test;
mod go;
mod gradle;
mod javascript;
mod jest;
mod jest_report;
mod junit;
mod libtest;
mod maven;
mod mix;
mod mocha;
mod nextest;
mod node_test;
mod phpunit;
mod pytest;
mod python_report;
mod rake;
mod reading;
mod rspec;
mod tap;
mod tape;
mod test_events;
mod unittest;
mod vitest;
mod vitest_settings;
mod wrapper;

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

pub(crate) use self::arguments::{RunnerCommand, SortedOptions, is_listed};
use self::arguments::{RunnerOptions, arguments_of};
use self::javascript::{
    arguments_of_package, canary_with_context, javascript_canary, parse_report, test_files, titles, titles_pattern,
};
use self::reading::json_lines;
pub(crate) use self::reading::{Reading, ReportedTest, RunnerOutput};
pub(crate) use self::wrapper::Wrapper;
use crate::bench::Station;
use crate::canary::CanaryNames;
use crate::checkout::Layer;
use crate::ecosystem::{Argv, Ecosystem, relative};
use crate::sandbox::FinishedJob;
use crate::{Error, Outcome, Project, Run, Test, TestGroup, Tree};

/// Within an ecosystem, detection takes the first that suits.
pub(crate) const ALL: &[&dyn Runner] = &[
    &nextest::Nextest,
    &cargo::Cargo,
    &vitest::Vitest,
    &jest::Jest,
    &mocha::Mocha,
    &ava::Ava,
    &tap::Tap,
    &borp::Borp,
    &tape::Tape,
    &bun::Bun,
    &node_test::NodeTest,
    &django::Django,
    &unittest::Unittest,
    &pytest::Pytest,
    &go::GoTest,
    &maven::Maven,
    &gradle::Gradle,
    &rspec::RSpec,
    &rake::Rake,
    &phpunit::PhpUnit,
    &dotnet::DotnetTest,
    &mix::MixTest,
];

/// A test's code, and the file to attach it to.
type CanaryCode = (String, Option<Utf8PathBuf>);

/// A command, and a pattern whose group is the name on each line that reports a pass.
type SuiteCommand = (Argv, Option<&'static str>);

/// A pass in the Test Anything Protocol. A skipped test is `ok` too, with a note.
const TAP_PASS: &str = r"^\s*ok \d+ (?:- )?((?:[^#\n]|\\#)+?)(?: # time=.*)?$";

#[async_trait]
pub(crate) trait Runner: Sync {
    fn name(&self) -> &'static str;

    /// Programs of the host's that it needs beyond its ecosystem's.
    fn programs(&self) -> &'static [&'static str] {
        &[]
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem;

    /// If the words of a command start this runner, what they say to it.
    fn recognise(&self, words: &[String]) -> Option<RunnerCommand>;

    /// The command that starts it, for a project that gives no command but looks as if it uses this runner.
    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv>;

    /// Options that relax the project's settings, to be tried if its tests cannot start at all.
    fn leniency(&self, _tree: &Tree, _dir: &Utf8Path) -> Argv {
        Argv::new()
    }

    /// Where a new test file called `stem` belongs, if the project has no test to put it beside.
    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf;

    /// `None` if the canaries go where any new test does.
    fn canary_path(&self, _tree: &Tree, _dir: &Utf8Path, _stem: &str) -> Option<Utf8PathBuf> {
        None
    }

    /// A name that starts with `test_`, as the runner wants it.
    fn test_name(&self, name: String) -> String {
        name
    }

    /// The three canaries. `imports` are what the third one loads.
    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode;

    /// Edits to other files without which the runner would not see the test, or why it never will.
    fn register(&self, _tree: &Tree, _dir: &Utf8Path, _test: &Test) -> Result<Layer, String> {
        Ok(Layer::new())
    }

    /// Compiles the test where that is a step of its own.
    async fn build(&self, station: &mut Station<'_>, test: &Test) -> Result<Result<Selection, BuildFailure>, Error> {
        Ok(Ok(Selection::of_file(station.project, test)))
    }

    fn command(&self, tree: &Tree, project: &Project, selection: &Selection) -> Argv;

    /// Interprets a process that ended by itself.
    fn read(&self, attempt: &RunnerOutput) -> Reading;

    /// How to run all of the project's own tests. By default only the exit status is known.
    fn suite(&self, _tree: &Tree, project: &Project) -> Option<SuiteCommand> {
        Some((project.launch().to_vec(), None))
    }

    /// Where the report is in the repository, for a runner that cannot be told where to write it.
    fn report_file(&self, _dir: &Utf8Path, _selection: &Selection) -> Option<Utf8PathBuf> {
        None
    }

    /// Added to the time limit of one test, for a runner that is slow to reach it.
    fn time_to_start(&self) -> std::time::Duration {
        std::time::Duration::ZERO
    }

    /// A way to run these tests, which are in place, that is quicker than one by one.
    fn batch(&self, _tree: &Tree, _project: &Project, _tests: &[&Test]) -> Option<Batch> {
        None
    }

    /// The test's outcome in a `Batch::OneProcess`, if that is a pass.
    fn pass_among_others(&self, _attempt: &RunnerOutput) -> Option<Outcome> {
        None
    }

    /// How many groups of the project's own tests one process takes. `None` if it cannot report on them test by test.
    fn groups_at_once(&self) -> Option<usize> {
        None
    }

    /// As `register`, for the project's own tests.
    fn register_groups(&self, _tree: &Tree, _dir: &Utf8Path) -> Layer {
        Layer::new()
    }

    /// Compiles them where that is a step of its own. Returns the build if it failed.
    async fn build_groups(
        &self,
        _station: &mut Station<'_>,
        _groups: &[&TestGroup],
    ) -> Result<Option<FinishedJob>, Error> {
        Ok(None)
    }

    /// Runs all their tests, whatever fails. `limit` is for each test.
    fn command_for_groups(&self, _tree: &Tree, project: &Project, _groups: &[&TestGroup], _limit: Duration) -> Argv {
        project.launch().to_vec()
    }

    fn read_groups(&self, _attempt: &RunnerOutput) -> Vec<ReportedTest> {
        Vec::new()
    }
}

/// Few enough that the nearest tests are soon known, and enough to make a runner's start-up small.
const FILES_AT_ONCE: usize = 8;

fn targets_of(groups: &[&TestGroup]) -> Argv {
    groups.iter().map(|group| group.target.clone()).collect()
}

pub(crate) enum Batch {
    /// The command keeps the tests apart by itself.
    OneProcess(Argv),
    /// A file that takes them all in, and their names there.
    OneBuild { whole: Test, names: Vec<String> },
}

/// The arguments that pick a test's file, and the test's name as the runner spells it.
#[derive(Clone)]
pub(crate) struct Selection {
    pub target: Argv,
    pub name: String,
}

impl Selection {
    fn of_file(project: &Project, test: &Test) -> Self {
        Self { target: vec![format!("./{}", relative(project.dir(), &test.path))], name: test.name.clone() }
    }

    /// The selection, if `command` compiles the test.
    async fn after(self, station: &mut Station<'_>, command: &[String]) -> Result<Result<Self, BuildFailure>, Error> {
        let finished = station.build(command).await?;
        let refusal =
            || BuildFailure { run: Run::of(command, &finished, Outcome::NotBuilt), blamed_lines: BTreeSet::new() };
        Ok(if finished.succeeded() { Ok(self) } else { Err(refusal()) })
    }
}

/// A run that got no further than the build.
pub struct BuildFailure {
    pub run: Run,
    /// The lines of the test's file that compile errors point at.
    pub blamed_lines: BTreeSet<u32>,
}
