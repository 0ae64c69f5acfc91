//! AVA.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{
    CanaryCode, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection, SuiteCommand,
    TAP_PASS, arguments_of_package, canary_with_context, targets_of, test_events,
};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, node};
use crate::sandbox::inside;
use crate::{Project, TestGroup, Tree};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "-c --concurrency --fail-fast -m --match -s --serial -t --tap -T --timeout -u --update-snapshots -v \
        --verbose -w --watch --color --no-color",
    with_value: "--config --node-arguments",
    flags: "--no-worker-threads",
};

pub(super) struct Ava;

impl Runner for Ava {
    fn name(&self) -> &'static str {
        "ava"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &node::Node
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(RunnerCommand::new(&["ava"], arguments_of_package("ava", words)?, &OPTIONS))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        node::depends_on(tree, dir, "ava").then(|| argv(["ava"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        node::test_path(tree, dir, stem).with_extension("mjs")
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        canary_with_context("import ava from 'ava';\nconst declare = ava;", "t.pass()", names, imports)
    }

    /// Its own limit of ten seconds would fail a test for a busy machine.
    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let observed = observed(project.launch(), "1d");
        [test_events::selecting(selection), observed, selection.target.clone()].concat()
    }

    fn suite(&self, _: &Tree, project: &Project) -> Option<SuiteCommand> {
        Some(([project.launch(), &argv(["--tap", "--no-fail-fast"])].concat(), Some(TAP_PASS)))
    }

    /// The events do not say which file a test is in.
    fn groups_at_once(&self) -> Option<usize> {
        Some(1)
    }

    fn command_for_groups(&self, _: &Tree, project: &Project, groups: &[&TestGroup], limit: Duration) -> Argv {
        [observed(project.launch(), &format!("{}s", limit.as_secs())), targets_of(groups)].concat()
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        test_events::read_all(attempt)
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        test_events::read(attempt)
    }
}

/// One test at a time, so that each marker has an owner.
fn observed(launch: &[String], timeout: &str) -> Argv {
    const NODE_ARGUMENTS: &str = "--node-arguments";
    // Only the last use of that option counts.
    let own = launch.iter().enumerate().rev().find_map(|(at, word)| match word.strip_prefix(NODE_ARGUMENTS)? {
        "" => launch.get(at + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    });
    let for_node =
        format!("{NODE_ARGUMENTS}={} --import={}/ava_observer.mjs", own.unwrap_or_default(), inside::HARNESS);
    [launch, &argv([&for_node, "--serial", "--no-fail-fast", &format!("--timeout={timeout}")])].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_observer_is_added_to_the_projects_own_arguments_for_node() {
        for launch in
            [argv(["ava", "--node-arguments=--import=tsx"]), argv(["ava", "--node-arguments", "--import=tsx"])]
        {
            assert!(observed(&launch, "1s")[launch.len()].starts_with("--node-arguments=--import=tsx --import=/"));
        }
    }
}
