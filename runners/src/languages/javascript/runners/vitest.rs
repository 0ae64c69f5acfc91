//! Vitest.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{TAP_PASS, javascript_canary, jest_report, new_test_path, vitest_settings};
use crate::files::Tree;
use crate::languages::javascript::package_json::depends_on;
use crate::outcome::Outcome;
use crate::runner::{
    BatchCommand, CanaryNames, FILES_AT_ONCE, ProjectView, Reading, ReportedTest, Runner, RunnerOptions, RunnerOutput,
    RunnerSpec, Selection, SuiteCommand, Test, TestGroup, targets_of,
};
use crate::sandbox::inside;
use crate::words::Argv;

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "watch dev related --run --coverage* -w --watch --no-watch --ui --open --api* --reporter* \
        --outputFile* --silent --color --no-color --bail --retry* --maxWorkers --minWorkers -t \
        --testNamePattern --exclude --changed --shard --sequence.shuffle* -u --update --passWithNoTests \
        --typecheck* --inspect* --isolate --no-isolate",
    with_value: "--config -c --environment --mode --pool --project --root -r --dir",
    flags: "--globals --dom",
};

pub(crate) struct Vitest;

impl Runner for Vitest {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec { groups_at_once: FILES_AT_ONCE, ..RunnerSpec::new("vitest", "vitest run", OPTIONS) }
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        depends_on(tree, dir, "vitest").then(|| self.spec().argv())
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        new_test_path(tree, dir, stem)
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        javascript_canary("import { test } from 'vitest';\nconst load = (path) => import(path);", names, imports)
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        invocation(project, std::slice::from_ref(selection))
    }

    fn batch(&self, project: &ProjectView, tests: &[&Test]) -> Option<BatchCommand> {
        let selections: Vec<_> = tests.iter().map(|test| Selection::of_file(project, test)).collect();
        Some(BatchCommand::OneProcess(argv![invocation(project, &selections), "--isolate", "--maxWorkers=100%"]))
    }

    fn pass_among_others(&self, output: &RunnerOutput) -> Option<Outcome> {
        jest_report::pass_among_others(output)
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        // With no files named, the checks of types are among the tests.
        let start = vitest_settings::start(project.tree, project.dir, project.launch, &[]);
        Some((argv![start, "--reporter=tap-flat", "--coverage.enabled=false"], Some(TAP_PASS)))
    }

    fn command_for_groups(&self, project: &ProjectView, groups: &[&TestGroup], _: Duration) -> Argv {
        let output = format!("--outputFile.json={}", inside::REPORT);
        let options = argv![output, "--reporter=json", "--reporter=dot", "--coverage.enabled=false"];
        argv![on_files(project, &targets_of(groups)), options]
    }

    fn read_groups(&self, output: &RunnerOutput) -> Vec<ReportedTest> {
        jest_report::read_all(output)
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        jest_report::read(output)
    }
}

fn on_files(project: &ProjectView, files: &[String]) -> Argv {
    argv![vitest_settings::start(project.tree, project.dir, project.launch, files), files]
}

fn invocation(project: &ProjectView, selections: &[Selection]) -> Argv {
    let files: Argv = selections.iter().map(|selection| selection.target.clone()).collect();
    let output = format!("--outputFile.json={}", inside::REPORT);
    let options = argv!["--reporter=json", "--reporter=dot", "--coverage.enabled=false", "--retry=0"];
    argv![on_files(project, &files), jest_report::name_pattern(selections), output, options]
}
