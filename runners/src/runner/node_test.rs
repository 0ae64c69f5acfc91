//! `node --test`, and `tsx --test`, which wraps it.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::{
    CanaryCode, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection, SuiteCommand,
    TAP_PASS, arguments_of, javascript_canary, json_lines, targets_of, titles, titles_pattern,
};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, files_in, node, relative};
use crate::sandbox::inside;
use crate::{Failure, FailureKind, Language, Outcome, Project, TestGroup, Tree, is_test_path, stack};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--test --test-reporter* --test-name-pattern --test-skip-pattern --test-only --test-concurrency \
        --test-shard --test-coverage* --experimental-test-coverage --test-update-snapshots --test-isolation \
        --experimental-test-isolation --watch* --inspect*",
    with_value: "--import --require -r --loader --experimental-loader --conditions -C --env-file --tsconfig",
    flags: "--expose-gc",
};

pub(super) struct NodeTest;

/// One line from `harness/node_reporter.mjs`.
#[derive(Deserialize)]
struct Event {
    name: String,
    suite: bool,
    #[serde(default)]
    nesting: usize,
    skipped: bool,
    millis: f64,
    failure: Option<Cause>,
}

#[derive(Deserialize)]
struct Cause {
    r#type: String,
    stack: String,
}

impl Runner for NodeTest {
    fn name(&self) -> &'static str {
        "node"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &node::Node
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        let (program, arguments) =
            ["node", "tsx"].into_iter().find_map(|program| Some((program, arguments_of(program, words)?)))?;
        arguments
            .iter()
            .any(|word| word == "--test")
            .then(|| RunnerCommand::new(&[program, "--test"], arguments, &OPTIONS))
    }

    /// Every Node has it, so it serves a package that has no runner of its own.
    fn detect(&self, _: &Tree, _: &Utf8Path) -> Option<Argv> {
        Some(argv(["node", "--test"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        node::test_path(tree, dir, stem).with_extension("mjs")
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        javascript_canary("import { test } from 'node:test';\nconst load = (path) => import(path);", names, imports)
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let pattern = format!("--test-name-pattern=^{}$", titles_pattern(&selection.name));
        [project.launch(), &[pattern], &reporting(), &selection.target].concat()
    }

    fn suite(&self, tree: &Tree, project: &Project) -> Option<SuiteCommand> {
        // Before version 22, Node looks for no TypeScript files by itself.
        let is_test = |file: &Utf8PathBuf| {
            is_test_path(file) && Language::of(file).is_some_and(|language| language.mixes_with(Language::JavaScript))
        };
        let files =
            files_in(tree, project.dir()).filter(is_test).map(|file| format!("./{}", relative(project.dir(), &file)));
        Some(([project.launch(), &argv(["--test-reporter=tap"]), &files.collect::<Vec<_>>()].concat(), Some(TAP_PASS)))
    }

    /// Its events say where a test was declared, which may be in a helper.
    fn groups_at_once(&self) -> Option<usize> {
        Some(1)
    }

    fn command_for_groups(&self, _: &Tree, project: &Project, groups: &[&TestGroup], _: Duration) -> Argv {
        [project.launch(), &reporting(), &targets_of(groups)].concat()
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        let mut tests = Vec::<Event>::new();
        for event in json_lines::<Event>(attempt.report) {
            // A subtest is reported just before its test, and cannot be run without it.
            while !event.suite && tests.pop_if(|last| last.nesting > event.nesting).is_some() {}
            tests.push(event);
        }
        let reported = |test: Event| {
            let outcome = match &test.failure {
                _ if test.skipped => Outcome::skipped(),
                None => Outcome::Passed { test_millis: Some(test.millis as u64) },
                Some(cause) => failure(cause, &test, attempt),
            };
            ReportedTest { file: None, name: test.name, outcome }
        };
        // A file that fails to load is reported as a test of its own name, or of its compiled copy's.
        let is_the_file =
            |name: &Utf8Path| Language::of(name).is_some() && name.file_stem() == attempt.test_path.file_stem();
        tests.into_iter().filter(|test| !test.suite && !is_the_file(test.name.as_str().into())).map(reported).collect()
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        let events: Vec<Event> = json_lines(attempt.report);
        let failed =
            |kind: &str| events.iter().filter_map(|event| event.failure.as_ref()).find(|cause| cause.r#type == kind);
        let named = events.iter().filter(|event| !event.suite && titles(attempt.name).contains(&event.name.as_str()));
        let Some(test) = named.max_by_key(|event| event.failure.is_some()) else {
            return if attempt.finished.succeeded() { Reading::NoSuchTest } else { Reading::Silent };
        };
        match &test.failure {
            _ if test.skipped => Reading::skipped(),
            None => Reading::passed(attempt.finished.succeeded(), Some(test.millis as u64)),
            Some(_) if failed("hookFailed").is_some() => {
                Reading::Clear(Outcome::no_result("a hook around the test failed"))
            }
            Some(cause) if cause.r#type == "subtestsFailed" => {
                Reading::Clear(failure(failed("testCodeFailure").unwrap_or(cause), test, attempt))
            }
            Some(cause) => Reading::Clear(failure(cause, test, attempt)),
        }
    }
}

fn reporting() -> Argv {
    let reporter = format!("--test-reporter={}/node_reporter.mjs", inside::HARNESS);
    let destination = format!("--test-reporter-destination={}", inside::REPORT);
    argv([&reporter, &destination, "--test-reporter=spec", "--test-reporter-destination=stdout"])
}

fn failure(cause: &Cause, test: &Event, attempt: &RunnerOutput) -> Outcome {
    Outcome::Failed(if cause.r#type == "testTimeoutFailure" {
        let limit = cause.stack.split(|letter: char| !letter.is_ascii_digit()).find_map(|number| number.parse().ok());
        Failure::without_stack(
            FailureKind::RunnerTimeout { limit_millis: limit.unwrap_or(test.millis as u64) },
            &cause.stack,
        )
    } else {
        stack::from_v8(&cause.stack, attempt.test_path)
    })
}
