//! Jest.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{
    Batch, CanaryCode, FILES_AT_ONCE, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput,
    Selection, SuiteCommand, arguments_of, javascript_canary, jest_report, targets_of,
};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, node};
use crate::sandbox::inside;
use crate::{Outcome, Project, Test, TestGroup, Tree};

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

pub(super) struct Jest;

impl Runner for Jest {
    fn name(&self) -> &'static str {
        "jest"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &node::Node
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        let wrapped = WRAPPERS.iter().find_map(|wrapper| {
            let (_, arguments) = arguments_of(wrapper, words)?.split_first().filter(|(first, _)| *first == "test")?;
            Some(RunnerCommand::new(&[wrapper, "test"], arguments, &OPTIONS))
        });
        wrapped.or_else(|| Some(RunnerCommand::new(&["jest"], arguments_of("jest", words)?, &OPTIONS)))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        node::depends_on(tree, dir, "jest").then(|| argv(["jest"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        node::test_path(tree, dir, stem)
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        javascript_canary(
            "const load = (path) => typeof require === 'function' ? require(path) : import(path);",
            names,
            imports,
        )
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        invocation(project, std::slice::from_ref(selection))
    }

    fn batch(&self, _: &Tree, project: &Project, tests: &[&Test]) -> Option<Batch> {
        let selections: Vec<_> = tests.iter().map(|test| Selection::of_file(project, test)).collect();
        Some(Batch::OneProcess(invocation(project, &selections)))
    }

    fn pass_among_others(&self, attempt: &RunnerOutput) -> Option<Outcome> {
        jest_report::pass_among_others(attempt)
    }

    fn suite(&self, _: &Tree, project: &Project) -> Option<SuiteCommand> {
        let options = argv(["--verbose", "--ci", "--coverage=false", "--watchman=false"]);
        Some(([project.launch().to_vec(), options].concat(), Some(r"^\s+✓ (.+?)(?: \([\d.]+ m?s\))?$")))
    }

    fn groups_at_once(&self) -> Option<usize> {
        Some(FILES_AT_ONCE)
    }

    fn command_for_groups(&self, _: &Tree, project: &Project, groups: &[&TestGroup], _: Duration) -> Argv {
        [project.launch().to_vec(), argv(["--bail=0"]), reporting(), targets_of(groups)].concat()
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        jest_report::read_all(attempt)
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        jest_report::read(attempt)
    }
}

/// The last option takes the files.
fn reporting() -> Argv {
    let output = format!("--outputFile={}", inside::REPORT);
    argv([
        &output,
        "--json",
        "--ci",
        "--forceExit",
        "--runInBand",
        "--coverage=false",
        "--watchman=false",
        "--runTestsByPath",
    ])
}

fn invocation(project: &Project, selections: &[Selection]) -> Argv {
    let files = selections.iter().flat_map(|selection| selection.target.clone()).collect();
    [project.launch().to_vec(), vec![jest_report::name_pattern(selections)], reporting(), files].concat()
}
