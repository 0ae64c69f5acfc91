//! What breaker asks of a test runner, and the report readers that several share. A runner starts no process itself.

mod arguments;
pub(crate) mod each_test;
mod groups;
pub(crate) mod junit;
mod reading;
pub(crate) mod stack;
mod test;

use std::collections::BTreeSet;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

pub(crate) use self::arguments::{
    KeptOptions, RunnerCommand, RunnerOptions, arguments_of, arguments_of_test, is_listed,
};
pub use self::groups::TestGroup;
pub(crate) use self::groups::{loadable_files, targets_of};
#[cfg(test)]
pub(crate) use self::reading::reading;
pub(crate) use self::reading::{Reading, ReportedTest, RunnerOutput, json_lines};
pub use self::test::{OwnTest, Test};
use crate::files::{Layer, Tree, dot_relative};
use crate::outcome::Outcome;
use crate::sandbox::FinishedJob;
use crate::words::Argv;

/// A command, and a pattern whose group is the name on each line that reports a pass.
pub(crate) type SuiteCommand = (Argv, Option<&'static str>);

pub(crate) struct RunnerSpec {
    pub name: &'static str,
    /// The words that start it, in their usual spelling.
    pub start: &'static str,
    pub options: RunnerOptions,
    /// Programs of the host's that it needs beyond its ecosystem's.
    pub programs: &'static [&'static str],
    /// Added to the time limit of one test, for a runner that is slow to reach it.
    pub time_to_start: Duration,
    /// How many groups of the project's own tests one process takes. `None` if it cannot report on them test by test.
    pub groups_at_once: Option<usize>,
}

impl RunnerSpec {
    pub(crate) fn new(name: &'static str, start: &'static str, options: RunnerOptions) -> Self {
        Self { name, start, options, programs: &[], time_to_start: Duration::ZERO, groups_at_once: None }
    }

    pub(crate) fn argv(&self) -> Argv {
        self.start.split_whitespace().map(str::to_owned).collect()
    }

    pub(crate) fn with(&self, arguments: &[String]) -> RunnerCommand {
        RunnerCommand { start: self.argv(), arguments: arguments.to_vec(), options: self.options }
    }
}

/// What a runner is told of a project, on one side.
pub(crate) struct ProjectView<'a> {
    pub tree: &'a Tree,
    pub dir: &'a Utf8Path,
    /// The words that start the runner, with the project's own options.
    pub launch: &'a [String],
    /// The folder in which the command that gave the runner is typed.
    pub typed_in: &'a Utf8Path,
    /// The files, folders and patterns that the command names as its tests.
    pub chosen_tests: &'a [String],
    /// The Cargo features or Go build tags that the changed code needs.
    pub switches: Vec<String>,
}

pub(crate) trait Runner: Sync {
    fn spec(&self) -> RunnerSpec;

    /// If the words of a command start this runner, what they say to it.
    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(self.spec().with(arguments_of(self.spec().name, words)?))
    }

    /// The command that starts it, for a project that gives no command but looks as if it uses this runner.
    fn detect(&self, _tree: &Tree, _dir: &Utf8Path) -> Option<Argv> {
        Some(self.spec().argv())
    }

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
    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String;

    /// The source file that the canaries must be attached to, if any.
    fn canary_parent(&self, _tree: &Tree, _dir: &Utf8Path) -> Option<Utf8PathBuf> {
        None
    }

    /// Edits to other files without which the runner would not see the test, or why it never will.
    fn register(&self, _tree: &Tree, _dir: &Utf8Path, _test: &Test) -> Result<Layer, String> {
        Ok(Layer::new())
    }

    /// How to compile the dependencies of `test`, or of all the project's own tests, once for all reviews.
    /// `copy` is the working copy, with the tests in place.
    fn dependency_build(&self, _project: &ProjectView, _copy: &Tree, _test: Option<&Test>) -> Option<DependencyBuild> {
        None
    }

    /// What the test may be a part of, likeliest first.
    fn targets(&self, project: &ProjectView, _copy: &Tree, test: &Test) -> Vec<TestTarget> {
        vec![TestTarget { argument: dot_relative(project.dir, &test.path), compile: None }]
    }

    /// The test's name as the runner spells it, from what compiling a target printed. `None` if it is not in that target.
    fn name_in_target(&self, _output: &str, test: &Test) -> Option<String> {
        Some(test.name.clone())
    }

    /// Makes a failed build's output readable, and returns the lines of the test that its errors point at.
    fn read_compile_errors(&self, _build: &mut FinishedJob, _test: &Test) -> BTreeSet<u32> {
        BTreeSet::new()
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv;

    /// Interprets a process that ended by itself.
    fn read(&self, output: &RunnerOutput) -> Reading;

    /// How to run all of the project's own tests. By default only the exit status is known.
    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        Some((project.launch.to_vec(), None))
    }

    /// Where the report is in the repository, for a runner that cannot be told where to write it.
    fn report_file(&self, _dir: &Utf8Path, _selection: &Selection) -> Option<Utf8PathBuf> {
        None
    }

    /// A way to run these tests, which are in place, that is quicker than one by one.
    fn batch(&self, _project: &ProjectView, _tests: &[&Test]) -> Option<BatchCommand> {
        None
    }

    /// The test's outcome in a `BatchCommand::OneProcess`, if that is a pass.
    fn pass_among_others(&self, _output: &RunnerOutput) -> Option<Outcome> {
        None
    }

    /// As `register`, for the project's own tests.
    fn register_groups(&self, _tree: &Tree, _dir: &Utf8Path) -> Layer {
        Layer::new()
    }

    /// The command that compiles them, where that is a step of its own.
    fn compile_groups(&self, _project: &ProjectView, _groups: &[&TestGroup]) -> Option<Argv> {
        None
    }

    /// Runs all their tests, whatever fails. `limit` is for each test.
    fn command_for_groups(&self, project: &ProjectView, _groups: &[&TestGroup], _limit: Duration) -> Argv {
        project.launch.to_vec()
    }

    fn read_groups(&self, _output: &RunnerOutput) -> Vec<ReportedTest> {
        Vec::new()
    }
}

/// Few enough that the nearest tests are soon known, and enough to make a runner's start-up small.
pub(crate) const FILES_AT_ONCE: Option<usize> = Some(8);

pub(crate) enum BatchCommand {
    /// The command keeps the tests apart by itself.
    OneProcess(Argv),
    /// A file that takes them all in, and their names there.
    OneBuild { whole: Test, names: Vec<String> },
}

/// The argument that picks a test's file, and the test's name as the runner spells it.
#[derive(Clone)]
pub(crate) struct Selection {
    pub target: String,
    pub name: String,
}

impl Selection {
    pub(crate) fn of_file(project: &ProjectView, test: &Test) -> Self {
        Self { target: dot_relative(project.dir, &test.path), name: test.name.clone() }
    }
}

/// A file, a package or a class that holds tests.
pub(crate) struct TestTarget {
    /// What picks it on the runner's command line.
    pub argument: String,
    /// The command that compiles it, where that is a step of its own.
    pub compile: Option<Argv>,
}

/// How to compile a project's dependencies with none of its code.
#[derive(Default)]
pub(crate) struct DependencyBuild {
    /// The project's manifests, lock file and settings.
    pub manifests: Vec<(Utf8PathBuf, String)>,
    /// Laid over those. They may only leave dependencies out, since they are no part of the hash.
    pub narrowed: Vec<(Utf8PathBuf, String)>,
    /// Source files of our own, in place of the project's.
    pub stubs: Vec<(Utf8PathBuf, &'static str)>,
    /// A folder of the side's build folder that the command reads as `inside::FETCHED`. `manifests` must vouch for it.
    pub fetched: Option<Utf8PathBuf>,
    pub command: Argv,
}

/// Unguessable, so that a change cannot tell a canary from a counterexample and behave for it.
pub(crate) struct CanaryNames {
    pub passes: String,
    pub fails: String,
    pub loads: String,
    /// The file's name without its extension, for a language in which that must be a class's.
    pub class: String,
    /// As `Arrangement::loads_need_application`.
    pub loads_need_application: bool,
}

impl CanaryNames {
    /// All three, for a language in which the third needs no more than the first. `test` is given a name and a body.
    pub(crate) fn declared(&self, passing: &str, failing: &str, test: impl Fn(&str, &str) -> String) -> String {
        [test(&self.passes, passing), test(&self.fails, failing), test(&self.loads, passing)].concat()
    }
}
