//! Mocha.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::{LOAD_EITHER_WAY, TAP_PASS, javascript_canary, new_module_path, parse_report, titles, titles_pattern, v8};
use crate::files::Tree;
use crate::languages::javascript::package_json::depends_on;
use crate::outcome::Outcome;
use crate::runner::{
    CanaryNames, FILES_AT_ONCE, ProjectView, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput,
    RunnerSpec, Selection, SuiteCommand, TestGroup, arguments_of, targets_of,
};
use crate::sandbox::inside;
use crate::words::Argv;

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "-R --reporter* -O -c --color* --no-color* -w --watch* -p --parallel --no-parallel -j --jobs -b \
        --bail --no-bail -t --timeout* --no-timeout* --retries -g --grep -f --fgrep -i --invert --spec \
        --recursive --ignore --exclude --fail-zero --exit --no-exit --full-trace --inspect* --dry-run",
    with_value: "--config --require -r --import --loader --file --node-option -n --ui -u",
    flags: "",
};

/// From `harness/mocha_reporter.cjs`.
#[derive(Deserialize)]
struct Report {
    #[serde(rename = "pass")]
    passes: Vec<MochaTest>,
    #[serde(rename = "fail")]
    failures: Vec<MochaTest>,
    pending: Vec<MochaTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MochaTest {
    title: String,
    full_title: String,
    file: Option<String>,
    duration: Option<u64>,
    stack: String,
}

pub(crate) struct Mocha;

impl Runner for Mocha {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec { groups_at_once: FILES_AT_ONCE, ..RunnerSpec::new("mocha", "mocha", OPTIONS) }
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(self.spec().with(arguments_of("mocha", words).or(arguments_of("_mocha", words))?))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        depends_on(tree, dir, "mocha").then(|| self.spec().argv())
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        new_module_path(tree, dir, stem)
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        javascript_canary(&format!("const test = globalThis.it ?? globalThis.test;\n{LOAD_EITHER_WAY}"), names, imports)
    }

    fn command(&self, project: &ProjectView, Selection { target, name }: &Selection) -> Argv {
        let pattern = format!("--grep=(^| ){}$", titles_pattern(name));
        // Its own limit of two seconds would fail a test for a busy machine.
        let options = argv!["--timeout=0", "--retries=0", "--no-parallel", "--full-trace", "--exit"];
        argv![project.launch, reporter(), pattern, options, target]
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        Some((argv![project.launch, "--reporter=tap", "--exit"], Some(TAP_PASS)))
    }

    fn command_for_groups(&self, project: &ProjectView, groups: &[&TestGroup], limit: Duration) -> Argv {
        let options = argv![reporter(), format!("--timeout={}", limit.as_millis())];
        let flags = argv!["--no-bail", "--no-parallel", "--full-trace", "--exit"];
        argv![project.launch, options, flags, targets_of(groups)]
    }

    fn read_groups(&self, output: &RunnerOutput) -> Vec<ReportedTest> {
        let Some(Report { passes, failures, pending }) = parse_report(output.report) else { return Vec::new() };
        let all = |tests: Vec<MochaTest>, outcome: fn(&MochaTest, &Utf8Path) -> Outcome| {
            let is_a_hook = |test: &MochaTest| test.title.starts_with('"') && test.title.contains("\" hook");
            let tests = tests.into_iter().filter(move |test| !is_a_hook(test));
            tests.filter_map(move |test| {
                ReportedTest::within(test.file.as_ref()?, &test.full_title, |file| outcome(&test, file))
            })
        };
        all(passes, |test, _| Outcome::Passed { test_millis: test.duration })
            .chain(all(failures, |test, file| Outcome::Failed(v8::failure(&test.stack, file))))
            .chain(all(pending, |_, _| Outcome::skipped()))
            .collect()
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        let Some(Report { passes, failures, pending }) = parse_report(output.report) else {
            return Reading::Silent;
        };
        let is_named = |test: &&MochaTest| {
            let is_in_file = test.file.as_ref().is_none_or(|file| file.ends_with(output.test_path.as_str()));
            is_in_file && (titles(output.name).contains(&test.title.as_str()) || test.full_title == output.name)
        };
        match (failures.iter().find(is_named), passes.iter().find(is_named)) {
            (Some(test), _) => {
                Reading::failed(v8::failure(&test.stack, output.test_path), !output.finished.succeeded())
            }
            (None, Some(test)) => Reading::passed(failures.is_empty() && output.finished.succeeded(), test.duration),
            _ if !failures.is_empty() => Reading::no_result("a hook around the test failed"),
            _ if pending.iter().any(|test| is_named(&test)) => Reading::skipped(),
            _ => Reading::NoSuchTest,
        }
    }
}

fn reporter() -> String {
    format!("--reporter={}", inside::harness("mocha_reporter.cjs"))
}
