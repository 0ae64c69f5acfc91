//! `node --test`, and what wraps it: `tsx --test`, and borp, which first compiles a TypeScript project.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Deserialize;

use super::{TAP_PASS, arguments_of_package, javascript_canary, new_module_path, titles, titles_pattern, v8};
use crate::files::{Language, Tree, dot_relative, files_in, is_test_path};
use crate::languages::javascript::package_json::depends_on;
use crate::outcome::{Failure, FailureKind, Outcome};
use crate::runner::{
    BatchCommand, CanaryNames, ProjectView, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput,
    RunnerSpec, Selection, SuiteCommand, Test, TestGroup, arguments_of, json_lines, targets_of,
};
use crate::sandbox::inside;
use crate::words::Argv;

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--test --test-reporter* --test-name-pattern --test-skip-pattern --test-only --test-concurrency \
        --test-shard --test-coverage* --experimental-test-coverage --test-update-snapshots --test-isolation \
        --experimental-test-isolation --watch* --inspect*",
    with_value: "--import --require -r --loader --experimental-loader --conditions -C --env-file --tsconfig",
    flags: "--expose-gc",
};

const BORP_OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "-o --only -w --watch -p --pattern -c --concurrency -C --coverage* -X --check-coverage --lines \
        --branches --functions --statements -t --timeout --no-timeout -r --reporter -i --ignore",
    with_value: "--post-compile -P",
    flags: "--expose-gc --no-typescript -T",
};

#[derive(PartialEq)]
pub(crate) enum NodeTest {
    Node,
    Borp,
}

/// One line from `harness/node_reporter.mjs`.
#[derive(Deserialize)]
struct Event {
    name: String,
    /// Where the test was declared. Node 18 does not say.
    #[serde(default)]
    file: String,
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
    fn spec(&self) -> RunnerSpec {
        let spec = match self {
            Self::Node => RunnerSpec::new("node", "node --test", OPTIONS),
            Self::Borp => RunnerSpec::new("borp", "borp", BORP_OPTIONS),
        };
        // Its events say where a test was declared, which may be in a helper.
        RunnerSpec { groups_at_once: Some(1), ..spec }
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        if *self == Self::Borp {
            return Some(self.spec().with(arguments_of_package("borp", words)?));
        }
        let (program, arguments) =
            ["node", "tsx"].into_iter().find_map(|program| Some((program, arguments_of(program, words)?)))?;
        let command = RunnerCommand { start: argv![program, "--test"], ..self.spec().with(arguments) };
        arguments.iter().any(|word| word == "--test").then_some(command)
    }

    /// Every Node has its own runner, which so serves a package that has no other.
    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        (*self == Self::Node || depends_on(tree, dir, "borp")).then(|| self.spec().argv())
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        let path = new_module_path(tree, dir, stem);
        if *self == Self::Node { path.with_extension("mjs") } else { path }
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        javascript_canary("import { test } from 'node:test';\nconst load = (path) => import(path);", names, imports)
    }

    fn command(&self, project: &ProjectView, Selection { target, name }: &Selection) -> Argv {
        let pattern = format!("^{}$", titles_pattern(name));
        match self {
            Self::Node => argv![project.launch, format!("--test-name-pattern={pattern}"), node_reporting(), target],
            Self::Borp => argv!["env", format!("BREAKER_TEST_PATTERN={pattern}"), borp_reporting(project), target],
        }
    }

    /// Node gives each file a process.
    fn batch(&self, project: &ProjectView, tests: &[&Test]) -> Option<BatchCommand> {
        let names = tests.iter().map(|test| format!("--test-name-pattern=^{}$", titles_pattern(&test.name))).unique();
        let files = tests.iter().map(|test| Selection::of_file(project, test).target);
        let command = argv![project.launch, names.collect::<Argv>(), node_reporting(), files.collect::<Argv>()];
        (*self == Self::Node).then_some(BatchCommand::OneProcess(command))
    }

    fn pass_among_others(&self, output: &RunnerOutput) -> Option<Outcome> {
        let (events, own) = (json_lines::<Event>(output.report), inside::repo(output.test_path));
        let all_agree = events.iter().all(|event| event.failure.is_none()) == output.finished.succeeded();
        // A process that ends badly is reported as a failed test of its file.
        let own = events.iter().filter(|event| event.file.ends_with(own.as_str())).collect_vec();
        let named = own.iter().filter(|event| !event.suite && titles(output.name).contains(&event.name.as_str()));
        let test = named.exactly_one().ok().filter(|test| !test.skipped)?;
        let passed = all_agree && own.iter().all(|event| event.failure.is_none());
        passed.then_some(Outcome::Passed { test_millis: Some(test.millis as u64) })
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        if *self == Self::Borp {
            return Some((argv![project.launch, "--reporter=tap", project.chosen_tests], Some(TAP_PASS)));
        }
        // Before version 22, Node looks for no TypeScript files by itself.
        let is_test = |file: &Utf8PathBuf| {
            is_test_path(file) && Language::of(file).is_some_and(|language| language.mixes_with(Language::JavaScript))
        };
        let files = files_in(project.tree, project.dir).filter(is_test).map(|file| dot_relative(project.dir, &file));
        Some((argv![project.launch, "--test-reporter=tap", files.collect::<Vec<_>>()], Some(TAP_PASS)))
    }

    fn command_for_groups(&self, project: &ProjectView, groups: &[&TestGroup], _: Duration) -> Argv {
        match self {
            Self::Node => argv![project.launch, node_reporting(), targets_of(groups)],
            Self::Borp => argv![borp_reporting(project), targets_of(groups)],
        }
    }

    fn read_groups(&self, output: &RunnerOutput) -> Vec<ReportedTest> {
        let mut tests = Vec::<Event>::new();
        for event in json_lines::<Event>(output.report) {
            // A subtest is reported just before its test, and cannot be run without it.
            while !event.suite && tests.pop_if(|last| last.nesting > event.nesting).is_some() {}
            tests.push(event);
        }
        let reported = |test: Event| {
            let outcome = match &test.failure {
                _ if test.skipped => Outcome::skipped(),
                None => Outcome::Passed { test_millis: Some(test.millis as u64) },
                Some(cause) => failure(cause, &test, output),
            };
            ReportedTest { file: None, name: test.name, outcome }
        };
        // A file that fails to load is reported as a test of its own name, or of its compiled copy's.
        let is_the_file =
            |name: &Utf8Path| Language::of(name).is_some() && name.file_stem() == output.test_path.file_stem();
        tests.into_iter().filter(|test| !test.suite && !is_the_file(test.name.as_str().into())).map(reported).collect()
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        let events: Vec<Event> = json_lines(output.report);
        let failed =
            |kind: &str| events.iter().filter_map(|event| event.failure.as_ref()).find(|cause| cause.r#type == kind);
        let named = events.iter().filter(|event| !event.suite && titles(output.name).contains(&event.name.as_str()));
        let Some(test) = named.max_by_key(|event| event.failure.is_some()) else {
            return if output.finished.succeeded() { Reading::NoSuchTest } else { Reading::Silent };
        };
        match &test.failure {
            _ if test.skipped => Reading::skipped(),
            None => Reading::passed(output.finished.succeeded(), Some(test.millis as u64)),
            Some(_) if failed("hookFailed").is_some() => Reading::no_result("a hook around the test failed"),
            Some(cause) if cause.r#type == "subtestsFailed" => {
                Reading::Clear(failure(failed("testCodeFailure").unwrap_or(cause), test, output))
            }
            Some(cause) => Reading::Clear(failure(cause, test, output)),
        }
    }
}

fn failure(cause: &Cause, test: &Event, output: &RunnerOutput) -> Outcome {
    Outcome::Failed(if cause.r#type == "testTimeoutFailure" {
        let limit = cause.stack.split(|letter: char| !letter.is_ascii_digit()).find_map(|number| number.parse().ok());
        let limit_millis = limit.unwrap_or(test.millis as u64);
        Failure::without_stack(FailureKind::RunnerTimeout { limit_millis }, &cause.stack)
    } else {
        v8::failure(&cause.stack, output.test_path)
    })
}

fn node_reporting() -> Argv {
    let reporter = format!("--test-reporter={}/node_reporter.mjs", inside::HARNESS);
    let destination = format!("--test-reporter-destination={}", inside::REPORT);
    argv![reporter, destination, "--test-reporter=spec", "--test-reporter-destination=stdout"]
}

fn borp_reporting(project: &ProjectView) -> Argv {
    let reporter = format!("--reporter={}/node_reporter.mjs:{}", inside::HARNESS, inside::REPORT);
    argv!["node", inside::harness("start_borp.mjs"), project.launch[1..], reporter, "--reporter=spec", "--no-timeout"]
}
