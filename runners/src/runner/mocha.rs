//! Mocha.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::{
    CanaryCode, FILES_AT_ONCE, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection,
    SuiteCommand, TAP_PASS, arguments_of, javascript_canary, parse_report, targets_of, titles, titles_pattern,
};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, node};
use crate::sandbox::inside;
use crate::{Outcome, Project, TestGroup, Tree, stack};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "-R --reporter* -O -c --color* --no-color* -w --watch* -p --parallel --no-parallel -j --jobs -b \
        --bail --no-bail -t --timeout* --no-timeout* --retries -g --grep -f --fgrep -i --invert --spec \
        --recursive --ignore --exclude --fail-zero --exit --no-exit --full-trace --inspect* --dry-run",
    with_value: "--config --require -r --import --loader --file --node-option -n --ui -u",
    flags: "",
};

#[derive(Deserialize)]
struct Report {
    passes: Vec<MochaTest>,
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
    err: Thrown,
}

#[derive(Deserialize)]
struct Thrown {
    #[serde(default)]
    stack: String,
}

pub(super) struct Mocha;

impl Runner for Mocha {
    fn name(&self) -> &'static str {
        "mocha"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &node::Node
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(RunnerCommand::new(&["mocha"], arguments_of("mocha", words).or(arguments_of("_mocha", words))?, &OPTIONS))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        node::depends_on(tree, dir, "mocha").then(|| argv(["mocha"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        let path = node::test_path(tree, dir, stem);
        if path.extension() == Some("js") { path.with_extension("mjs") } else { path }
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        javascript_canary(
            "const test = globalThis.it ?? globalThis.test;\nconst load = (path) => typeof require === 'function' ? require(path) : import(path);",
            names,
            imports,
        )
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let (pattern, output) = (
            format!("--grep=(^| ){}$", titles_pattern(&selection.name)),
            format!("--reporter-option=output={}", inside::REPORT),
        );
        // Its own limit of two seconds would fail a test for a busy machine.
        let options = argv([
            "--reporter=json",
            &output,
            &pattern,
            "--timeout=0",
            "--retries=0",
            "--no-parallel",
            "--full-trace",
            "--exit",
        ]);
        [project.launch(), &options, &selection.target].concat()
    }

    fn suite(&self, _: &Tree, project: &Project) -> Option<SuiteCommand> {
        Some(([project.launch(), &argv(["--reporter=tap", "--exit"])].concat(), Some(TAP_PASS)))
    }

    fn groups_at_once(&self) -> Option<usize> {
        Some(FILES_AT_ONCE)
    }

    fn command_for_groups(&self, _: &Tree, project: &Project, groups: &[&TestGroup], limit: Duration) -> Argv {
        let options = [
            format!("--reporter-option=output={}", inside::REPORT),
            format!("--require={}/mark.cjs", inside::HARNESS),
            format!("--timeout={}", limit.as_millis()),
        ];
        let flags = argv(["--reporter=json", "--no-bail", "--no-parallel", "--full-trace", "--exit"]);
        [project.launch(), &options, &flags, &targets_of(groups)].concat()
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        let Some(Report { passes, failures, pending }) = parse_report(attempt.report) else { return Vec::new() };
        let all = |tests: Vec<MochaTest>, outcome: fn(&MochaTest, &Utf8Path) -> Outcome| {
            let is_a_hook = |test: &MochaTest| test.title.starts_with('"') && test.title.contains("\" hook");
            let tests = tests.into_iter().filter(move |test| !is_a_hook(test));
            tests.filter_map(move |test| {
                ReportedTest::within(test.file.as_ref()?, &test.full_title, |file| outcome(&test, file))
            })
        };
        all(passes, |test, _| Outcome::Passed { test_millis: test.duration })
            .chain(all(failures, |test, file| Outcome::Failed(stack::from_v8(&test.err.stack, file))))
            .chain(all(pending, |_, _| Outcome::skipped()))
            .collect()
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        let Some(Report { passes, failures, pending }) = parse_report(attempt.report) else {
            return Reading::Silent;
        };
        let is_named = |test: &&MochaTest| {
            let is_in_file = test.file.as_ref().is_none_or(|file| file.ends_with(attempt.test_path.as_str()));
            is_in_file && (titles(attempt.name).contains(&test.title.as_str()) || test.full_title == attempt.name)
        };
        match (failures.iter().find(is_named), passes.iter().find(is_named)) {
            (Some(test), _) => {
                Reading::failed(stack::from_v8(&test.err.stack, attempt.test_path), !attempt.finished.succeeded())
            }
            (None, Some(test)) => Reading::passed(failures.is_empty() && attempt.finished.succeeded(), test.duration),
            _ if !failures.is_empty() => Reading::Clear(Outcome::no_result("a hook around the test failed")),
            _ if pending.iter().any(|test| is_named(&test)) => Reading::skipped(),
            _ => Reading::NoSuchTest,
        }
    }
}
