//! tap.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{
    CanaryCode, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection, SuiteCommand,
    TAP_PASS, arguments_of_package, canary_with_context, targets_of, test_events, test_files,
};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, node};
use crate::sandbox::inside;
use crate::{Project, TestGroup, Tree};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--cov* --no-cov* --100 --check-coverage --no-check-coverage --disable-coverage \
        --allow-empty-coverage --allow-incomplete-coverage --show-full-coverage --branches --functions --lines \
        --statements --nyc-arg -M --browser --no-browser -R* --reporter* -o --output-* -c -C --color --no-color -w \
        --watch -j* -J --jobs* -b -B --bail --no-bail -g* --grep -i --invert -O --only --fail-skip -n --changed -s \
        --save -t* -T --timeout --no-timeout --snapshot",
    with_value: "--node-arg --test-arg --test-env --before --after --rcfile --tsconfig",
    flags: "--ts --no-ts --jsx --flow --esm --no-esm --expose-gc",
};

pub(super) struct Tap;

impl Runner for Tap {
    fn name(&self) -> &'static str {
        "tap"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &node::Node
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(RunnerCommand::new(&["tap"], arguments_of_package("tap", words)?, &OPTIONS))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        node::depends_on(tree, dir, "tap").then(|| argv(["tap"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        node::test_path(tree, dir, stem).with_extension("mjs")
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        canary_with_context("import tap from 'tap';\nconst declare = tap.test;", "t.end()", names, imports)
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        [test_events::selecting(selection), observed(project), selection.target.clone()].concat()
    }

    fn suite(&self, tree: &Tree, project: &Project) -> Option<SuiteCommand> {
        Some(([observed(project), test_files(tree, project)].concat(), Some(TAP_PASS)))
    }

    /// The events do not say which file a test is in.
    fn groups_at_once(&self) -> Option<usize> {
        Some(1)
    }

    fn command_for_groups(&self, _: &Tree, project: &Project, groups: &[&TestGroup], _: Duration) -> Argv {
        [observed(project), targets_of(groups)].concat()
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        test_events::read_all(attempt)
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        test_events::read(attempt)
    }
}

/// Its own limit is for a whole file, and would fail whichever test was running.
fn observed(project: &Project) -> Argv {
    let start = argv(["node", &format!("{}/start_tap.cjs", inside::HARNESS)]);
    [&start, &project.launch()[1..], &argv(["--reporter=tap", "--timeout=0", "--no-bail"])].concat()
}
