//! Jest.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{LOAD_EITHER_WAY, javascript_canary, jest_report, new_test_path};
use crate::files::Tree;
use crate::languages::javascript::package_json::depends_on;
use crate::outcome::Outcome;
use crate::runner::{
    BatchCommand, CanaryNames, FILES_AT_ONCE, ProjectView, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions,
    RunnerOutput, RunnerSpec, Selection, SuiteCommand, Test, TestGroup, arguments_of, arguments_of_test, targets_of,
};
use crate::sandbox::inside;
use crate::words::Argv;

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--coverage* --collectCoverage* --watch* --reporters --json --outputFile --verbose --silent --color* \
        --no-color* --ci -b --bail -i --runInBand -w --maxWorkers --max-workers --forceExit \
        --detectOpenHandles -t --testNamePattern --testPath* --runTestsByPath --findRelatedTests -o \
        --onlyChanged -f --onlyFailures --changed* --lastCommit --shard --randomize -u --updateSnapshot \
        --passWithNoTests --listTests --notify* --testResultsProcessor",
    with_value: "--config -c --env --testEnvironment --preset --rootDir --roots --projects --testMatch --testRegex",
    flags: "",
};

/// The `test` command of each starts Jest with settings of its own, and hands its arguments on.
const WRAPPERS: &[&str] = &["react-scripts", "react-app-rewired", "craco"];

pub(crate) struct Jest;

impl Runner for Jest {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec { groups_at_once: FILES_AT_ONCE, ..RunnerSpec::new("jest", "jest", OPTIONS) }
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        match WRAPPERS.iter().find_map(|wrapper| Some((wrapper, arguments_of_test(wrapper, words)?))) {
            Some((wrapper, rest)) => Some(RunnerCommand { start: argv![wrapper, "test"], ..self.spec().with(rest) }),
            None => Some(self.spec().with(arguments_of("jest", words)?)),
        }
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        depends_on(tree, dir, "jest").then(|| self.spec().argv())
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        new_test_path(tree, dir, stem)
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        javascript_canary(LOAD_EITHER_WAY, names, imports)
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        invocation(project, std::slice::from_ref(selection))
    }

    fn batch(&self, project: &ProjectView, tests: &[&Test]) -> Option<BatchCommand> {
        let selections: Vec<_> = tests.iter().map(|test| Selection::of_file(project, test)).collect();
        Some(BatchCommand::OneProcess(invocation(project, &selections)))
    }

    fn pass_among_others(&self, output: &RunnerOutput) -> Option<Outcome> {
        jest_report::pass_among_others(output)
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        let options = argv!["--verbose", "--ci", "--coverage=false", "--watchman=false"];
        Some((argv![project.launch, options], Some(r"^\s+✓ (.+?)(?: \([\d.]+ m?s\))?$")))
    }

    fn command_for_groups(&self, project: &ProjectView, groups: &[&TestGroup], _: Duration) -> Argv {
        argv![project.launch, "--bail=0", reporting(), targets_of(groups)]
    }

    fn read_groups(&self, output: &RunnerOutput) -> Vec<ReportedTest> {
        jest_report::read_all(output)
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        jest_report::read(output)
    }
}

/// The last option takes the files.
fn reporting() -> Argv {
    let options = argv!["--json", "--ci", "--forceExit", "--runInBand", "--coverage=false", "--watchman=false"];
    argv![format!("--outputFile={}", inside::REPORT), options, "--runTestsByPath"]
}

fn invocation(project: &ProjectView, selections: &[Selection]) -> Argv {
    let files: Argv = selections.iter().map(|selection| selection.target.clone()).collect();
    argv![project.launch, jest_report::name_pattern(selections), reporting(), files]
}
