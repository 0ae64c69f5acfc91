//! borp, which compiles a TypeScript project and then calls on Node's own runner.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{
    CanaryCode, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection, SuiteCommand,
    TAP_PASS, arguments_of_package, node_test::NodeTest, targets_of, titles_pattern,
};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, node};
use crate::sandbox::inside;
use crate::{Project, TestGroup, Tree};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "-o --only -w --watch -p --pattern -c --concurrency -C --coverage* -X --check-coverage --lines \
        --branches --functions --statements -t --timeout --no-timeout -r --reporter -i --ignore",
    with_value: "--post-compile -P",
    flags: "--expose-gc --no-typescript -T",
};

pub(super) struct Borp;

impl Runner for Borp {
    fn name(&self) -> &'static str {
        "borp"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &node::Node
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(RunnerCommand::new(&["borp"], arguments_of_package("borp", words)?, &OPTIONS))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        node::depends_on(tree, dir, "borp").then(|| argv(["borp"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        let path = node::test_path(tree, dir, stem);
        if path.extension() == Some("js") { path.with_extension("mjs") } else { path }
    }

    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        NodeTest.canary(tree, dir, names, imports)
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let pattern = argv(["env", &format!("BREAKER_TEST_PATTERN=^{}$", titles_pattern(&selection.name))]);
        [pattern, reporting(project), selection.target.clone()].concat()
    }

    fn suite(&self, _: &Tree, project: &Project) -> Option<SuiteCommand> {
        Some(([project.launch(), &argv(["--reporter=tap"]), project.chosen_tests()].concat(), Some(TAP_PASS)))
    }

    fn groups_at_once(&self) -> Option<usize> {
        NodeTest.groups_at_once()
    }

    fn command_for_groups(&self, _: &Tree, project: &Project, groups: &[&TestGroup], _: Duration) -> Argv {
        [reporting(project), targets_of(groups)].concat()
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        NodeTest.read_groups(attempt)
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        NodeTest.read(attempt)
    }
}

fn reporting(project: &Project) -> Argv {
    let start = argv(["node", &format!("{}/start_borp.mjs", inside::HARNESS)]);
    let reporter = format!("--reporter={}/node_reporter.mjs:{}", inside::HARNESS, inside::REPORT);
    [&start, &project.launch()[1..], &argv([&reporter, "--reporter=spec", "--no-timeout"])].concat()
}
