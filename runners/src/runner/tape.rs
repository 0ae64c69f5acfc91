//! tape, also where a project starts its files with plain `node`.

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
    in_the_way: "-i --ignore* --strict --only --no-only",
    with_value: "--require -r --import",
    flags: "",
};

pub(super) struct Tape;

impl Runner for Tape {
    fn name(&self) -> &'static str {
        "tape"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &node::Node
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(RunnerCommand::new(&["tape"], arguments_of_package("tape", words)?, &OPTIONS))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        node::depends_on(tree, dir, "tape").then(|| argv(["tape"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        node::test_path(tree, dir, stem).with_extension("mjs")
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        canary_with_context("import tape from 'tape';\nconst declare = tape;", "t.end()", names, imports)
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        [test_events::selecting(selection), observed(project), selection.target.clone()].concat()
    }

    fn suite(&self, tree: &Tree, project: &Project) -> Option<SuiteCommand> {
        Some(([project.launch(), &test_files(tree, project)].concat(), Some(TAP_PASS)))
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

/// Ours comes first, since a module that the project requires may declare tests.
fn observed(project: &Project) -> Argv {
    let observer = format!("{}/tape_observer.cjs", inside::HARNESS);
    [&argv(["tape", "-r", &observer]), &project.launch()[1..]].concat()
}
