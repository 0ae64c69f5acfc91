//! cargo-nextest. Cargo builds the test, and the harness's own output says what it did: nextest would take an early
//! exit for a pass.

use std::time::Duration;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::cargo::Cargo;
use super::{
    Batch, BuildFailure, CanaryCode, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput,
    Selection, SuiteCommand, arguments_of, cargo, libtest,
};
use crate::bench::Station;
use crate::canary::CanaryNames;
use crate::checkout::Layer;
use crate::ecosystem::rust::Rust;
use crate::ecosystem::{Argv, Ecosystem, argv, nearest};
use crate::sandbox::{FinishedJob, JobEnding};
use crate::{Error, Project, Test, TestGroup, Tree};

/// Cargo builds the tests, and knows none of nextest's own options. Even `--profile` means another thing to each.
const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "*",
    with_value: "--features -F --config -Z",
    flags: "--all-features --no-default-features --release -r",
};
const START: &[&str] = &["cargo", "nextest", "run"];
const NO_TESTS: JobEnding = JobEnding::Exited(4);
const TESTS_FAILED: JobEnding = JobEnding::Exited(100);

pub(super) struct Nextest;

#[async_trait]
impl Runner for Nextest {
    fn name(&self) -> &'static str {
        "nextest"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &Rust
    }

    fn programs(&self) -> &'static [&'static str] {
        &["cargo-nextest"]
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(RunnerCommand::new(START, arguments_of("nextest", arguments_of("cargo", words)?)?, &OPTIONS))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        nearest(tree, dir, &[".config/nextest.toml"]).map(|_| argv(START.iter().copied()))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        Cargo.test_path(tree, dir, stem)
    }

    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        Cargo.canary(tree, dir, names, imports)
    }

    fn register(&self, tree: &Tree, dir: &Utf8Path, test: &Test) -> Result<Layer, String> {
        Cargo.register(tree, dir, test)
    }

    async fn build(&self, station: &mut Station<'_>, test: &Test) -> Result<Result<Selection, BuildFailure>, Error> {
        Cargo.build(station, test).await
    }

    fn command(&self, tree: &Tree, project: &Project, selection: &Selection) -> Argv {
        let options =
            argv(["--offline", "--ignore-rust-version", "--no-capture", "--retries=0", "--ignore-default-filter"]);
        [&start(tree, project)[..], &options, &selection.target, &argv(["--", "--exact", &selection.name])].concat()
    }

    fn suite(&self, tree: &Tree, project: &Project) -> Option<SuiteCommand> {
        Some((
            [
                start(tree, project),
                argv(["--offline", "--ignore-rust-version", "--no-fail-fast", "--status-level=pass"]),
            ]
            .concat(),
            Some(r"^\s*PASS \[.*?\] (?:\(.*?\) )?(.+)$"),
        ))
    }

    fn register_groups(&self, tree: &Tree, dir: &Utf8Path) -> Layer {
        Cargo.register_groups(tree, dir)
    }

    async fn build_groups(
        &self,
        station: &mut Station<'_>,
        groups: &[&TestGroup],
    ) -> Result<Option<FinishedJob>, Error> {
        Cargo.build_groups(station, groups).await
    }

    fn groups_at_once(&self) -> Option<usize> {
        Some(1)
    }

    fn command_for_groups(&self, tree: &Tree, project: &Project, groups: &[&TestGroup], limit: Duration) -> Argv {
        Cargo.command_for_groups(tree, project, groups, limit)
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        Cargo.read_groups(attempt)
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        match attempt.finished.ending {
            NO_TESTS => Reading::NoSuchTest,
            _ => libtest::read_with(attempt, TESTS_FAILED, &attempt.finished.stderr),
        }
    }

    fn batch(&self, tree: &Tree, project: &Project, tests: &[&Test]) -> Option<Batch> {
        Cargo.batch(tree, project, tests)
    }
}

fn start(tree: &Tree, project: &Project) -> Argv {
    [argv(START.iter().copied()), cargo::options(tree, project)].concat()
}
