//! `bun test`.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;

use super::{
    CanaryCode, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection, SuiteCommand,
    arguments_of, javascript_canary, junit, targets_of, titles_pattern,
};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, nearest, node};
use crate::sandbox::inside;
use crate::{Outcome, Project, TestGroup, Tree, stack};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--coverage* --watch --hot --reporter* --dots --bail --timeout --rerun-each --retry --randomize \
        --concurrent -t --test-name-pattern --only -u --update-snapshots --inspect*",
    with_value: "--preload --env-file --conditions",
    flags: "",
};

pub(super) struct Bun;

impl Runner for Bun {
    fn name(&self) -> &'static str {
        "bun"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &node::Node
    }

    fn programs(&self) -> &'static [&'static str] {
        &["bun"]
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        let (subcommand, arguments) = arguments_of("bun", words)?.split_first()?;
        (subcommand == "test").then(|| RunnerCommand::new(&["bun", "test"], arguments, &OPTIONS))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        nearest(tree, dir, &["bun.lock", "bun.lockb", "bunfig.toml"]).map(|_| argv(["bun", "test"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        node::test_path(tree, dir, stem)
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        javascript_canary("import { test } from 'bun:test';\nconst load = (path) => import(path);", names, imports)
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let options = [
            format!("--preload={}/mark.cjs", inside::HARNESS),
            format!("--test-name-pattern=(^| ){}$", titles_pattern(&selection.name)),
            format!("--reporter-outfile={}", inside::REPORT),
        ];
        [project.launch(), &options, &argv(["--reporter=junit", "--timeout=0"]), &selection.target].concat()
    }

    /// Its report says that a test failed, and only its console says how.
    fn suite(&self, _: &Tree, project: &Project) -> Option<SuiteCommand> {
        Some((project.launch().to_vec(), Some(r"^\(pass\) (.+?)(?: \[[\d.]+m?s\])?$")))
    }

    /// Its markers know a test by its place in one file.
    fn groups_at_once(&self) -> Option<usize> {
        Some(1)
    }

    fn command_for_groups(&self, _: &Tree, project: &Project, groups: &[&TestGroup], limit: Duration) -> Argv {
        let options = [
            format!("--preload={}/mark.cjs", inside::HARNESS),
            format!("--reporter-outfile={}", inside::REPORT),
            format!("--timeout={}", limit.as_millis()),
        ];
        [project.launch(), &options, &argv(["--reporter=junit"]), &targets_of(groups)].concat()
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        junit::read_all(attempt)
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        let console = &attempt.finished.stderr;
        match junit::read(attempt) {
            Reading::Clear(Outcome::Failed(_)) => {
                let stack = console[regex!(r"(?m)^\w*[eE]rror: ").find(console).map_or(0, |found| found.start())..]
                    .split("\n(fail)")
                    .next()
                    .unwrap_or_default();
                Reading::Clear(Outcome::Failed(stack::from_v8(
                    &stack.replace("\n      at ", "\n    at "),
                    attempt.test_path,
                )))
            }
            Reading::Silent if console.contains("matched 0 tests") => Reading::NoSuchTest,
            reading => reading,
        }
    }
}
