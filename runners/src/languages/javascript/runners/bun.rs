//! `bun test`.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;

use super::{javascript_canary, new_test_path, titles_pattern, v8};
use crate::files::{Tree, nearest};
use crate::outcome::Outcome;
use crate::runner::{
    CanaryNames, ProjectView, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput, RunnerSpec,
    Selection, SuiteCommand, TestGroup, arguments_of_test, junit, targets_of,
};
use crate::sandbox::inside;
use crate::words::Argv;

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--coverage* --watch --hot --reporter* --dots --bail --timeout --rerun-each --retry --randomize \
        --concurrent -t --test-name-pattern --only -u --update-snapshots --inspect*",
    with_value: "--preload --env-file --conditions",
    flags: "",
};

pub(crate) struct Bun;

impl Runner for Bun {
    fn spec(&self) -> RunnerSpec {
        // Its markers know a test by its place in one file.
        RunnerSpec { programs: &["bun"], groups_at_once: Some(1), ..RunnerSpec::new("bun", "bun test", OPTIONS) }
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(self.spec().with(arguments_of_test("bun", words)?))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        nearest(tree, dir, &["bun.lock", "bun.lockb", "bunfig.toml"]).map(|_| argv!["bun", "test"])
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        new_test_path(tree, dir, stem)
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        javascript_canary("import { test } from 'bun:test';\nconst load = (path) => import(path);", names, imports)
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        let options = argv![
            format!("--preload={}/mark.cjs", inside::HARNESS),
            format!("--test-name-pattern=(^| ){}$", titles_pattern(&selection.name)),
            format!("--reporter-outfile={}", inside::REPORT),
        ];
        argv![project.launch, options, "--reporter=junit", "--timeout=0", selection.target]
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        Some((project.launch.to_vec(), Some(r"^\(pass\) (.+?)(?: \[[\d.]+m?s\])?$")))
    }

    fn command_for_groups(&self, project: &ProjectView, groups: &[&TestGroup], limit: Duration) -> Argv {
        let options = argv![
            format!("--preload={}/mark.cjs", inside::HARNESS),
            format!("--reporter-outfile={}", inside::REPORT),
            format!("--timeout={}", limit.as_millis()),
        ];
        argv![project.launch, options, "--reporter=junit", targets_of(groups)]
    }

    fn read_groups(&self, output: &RunnerOutput) -> Vec<ReportedTest> {
        junit::read_all(output)
    }

    /// Its report says that a test failed, and only its console says how.
    fn read(&self, output: &RunnerOutput) -> Reading {
        let console = &output.finished.stderr;
        match junit::read(output) {
            Reading::Clear(Outcome::Failed(_)) => {
                let start = regex!(r"(?m)^\w*[eE]rror: ").find(console).map_or(0, |found| found.start());
                let stack = console[start..].split("\n(fail)").next().unwrap_or_default();
                let stack = stack.replace("\n      at ", "\n    at ");
                Reading::Clear(Outcome::Failed(v8::failure(&stack, output.test_path)))
            }
            Reading::Silent if console.contains("matched 0 tests") => Reading::NoSuchTest,
            reading => reading,
        }
    }
}
