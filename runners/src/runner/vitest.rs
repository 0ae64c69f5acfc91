//! Vitest.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{
    Batch, CanaryCode, FILES_AT_ONCE, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput,
    Selection, SuiteCommand, TAP_PASS, arguments_of, javascript_canary, jest_report, targets_of, vitest_settings,
};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, node};
use crate::sandbox::inside;
use crate::{Outcome, Project, Test, TestGroup, Tree};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "watch dev related --run --coverage* -w --watch --no-watch --ui --open --api* --reporter* \
        --outputFile* --silent --color --no-color --bail --retry* --maxWorkers --minWorkers -t \
        --testNamePattern --exclude --changed --shard --sequence.shuffle* -u --update --passWithNoTests \
        --typecheck* --inspect* --isolate --no-isolate",
    with_value: "--config -c --environment --mode --pool --project --root -r --dir",
    flags: "--globals --dom",
};

pub(super) struct Vitest;

impl Runner for Vitest {
    fn name(&self) -> &'static str {
        "vitest"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &node::Node
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(RunnerCommand::new(&["vitest", "run"], arguments_of("vitest", words)?, &OPTIONS))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        node::depends_on(tree, dir, "vitest").then(|| argv(["vitest", "run"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        node::test_path(tree, dir, stem)
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        javascript_canary("import { test } from 'vitest';\nconst load = (path) => import(path);", names, imports)
    }

    fn command(&self, tree: &Tree, project: &Project, selection: &Selection) -> Argv {
        invocation(tree, project, std::slice::from_ref(selection))
    }

    fn batch(&self, tree: &Tree, project: &Project, tests: &[&Test]) -> Option<Batch> {
        let selections: Vec<_> = tests.iter().map(|test| Selection::of_file(project, test)).collect();
        Some(Batch::OneProcess(
            [invocation(tree, project, &selections), argv(["--isolate", "--maxWorkers=100%"])].concat(),
        ))
    }

    fn pass_among_others(&self, attempt: &RunnerOutput) -> Option<Outcome> {
        jest_report::pass_among_others(attempt)
    }

    fn suite(&self, tree: &Tree, project: &Project) -> Option<SuiteCommand> {
        // With no files named, the checks of types are among the tests.
        let start = vitest_settings::start(tree, project.dir(), project.launch(), &[]);
        Some(([start, argv(["--reporter=tap-flat", "--coverage.enabled=false"])].concat(), Some(TAP_PASS)))
    }

    fn groups_at_once(&self) -> Option<usize> {
        Some(FILES_AT_ONCE)
    }

    fn command_for_groups(&self, tree: &Tree, project: &Project, groups: &[&TestGroup], _: Duration) -> Argv {
        let output = format!("--outputFile.json={}", inside::REPORT);
        let options = argv([&output, "--reporter=json", "--reporter=dot", "--coverage.enabled=false"]);
        [on_files(tree, project, targets_of(groups)), options].concat()
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        jest_report::read_all(attempt)
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        jest_report::read(attempt)
    }
}

fn on_files(tree: &Tree, project: &Project, files: Argv) -> Argv {
    [vitest_settings::start(tree, project.dir(), project.launch(), &files), files].concat()
}

fn invocation(tree: &Tree, project: &Project, selections: &[Selection]) -> Argv {
    let mut command =
        on_files(tree, project, selections.iter().flat_map(|selection| selection.target.clone()).collect());
    command.extend([jest_report::name_pattern(selections), format!("--outputFile.json={}", inside::REPORT)]);
    command.extend(argv(["--reporter=json", "--reporter=dot", "--coverage.enabled=false", "--retry=0"]));
    command
}
