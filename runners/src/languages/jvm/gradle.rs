//! Gradle.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::maven::{Maven, class_of};
use super::program;
use crate::files::Tree;
use crate::runner::{
    CanaryNames, ProjectView, Reading, Runner, RunnerCommand, RunnerOptions, RunnerOutput, RunnerSpec, Selection,
    SuiteCommand, Test, TestTarget, arguments_of, junit,
};
use crate::words::Argv;

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--tests --daemon --no-daemon --offline --refresh-dependencies --scan --parallel --max-workers -t \
        --continuous --continue --fail-fast --console -q --quiet -i --info -d --debug -p --project-dir -x \
        --exclude-task --rerun* --warning-mode",
    with_value: "",
    flags: "*",
};

/// No daemon outlives a job, so each run starts one and configures the whole build.
const TIME_TO_START: Duration = Duration::from_secs(90);

pub(crate) struct Gradle;

impl Runner for Gradle {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec { time_to_start: TIME_TO_START, ..RunnerSpec::new("gradle", "gradle test", OPTIONS) }
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(self.spec().with(arguments_of("gradle", words).or(arguments_of("gradlew", words))?))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        Maven.test_path(tree, dir, stem)
    }

    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        Maven.canary(tree, dir, names, imports)
    }

    fn targets(&self, project: &ProjectView, _: &Tree, test: &Test) -> Vec<TestTarget> {
        vec![TestTarget { argument: class_of(test), compile: Some(invocation(project, &["testClasses"])) }]
    }

    /// Without `cleanTest` a second run would be "up to date", and not happen.
    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        invocation(project, &["cleanTest", "test", "--tests", &format!("{}.{}", selection.target, selection.name)])
    }

    fn report_file(&self, dir: &Utf8Path, selection: &Selection) -> Option<Utf8PathBuf> {
        Some(dir.join(format!("build/test-results/test/TEST-{}.xml", selection.target)))
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        Some((invocation(project, &["cleanTest", "test"]), None))
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        if output.finished.stderr.contains("No tests found for given includes") {
            Reading::NoSuchTest
        } else {
            junit::read(output)
        }
    }
}

fn invocation(project: &ProjectView, tasks: &[&str]) -> Argv {
    let start = argv![program(project.tree, project.dir), "--offline", "--no-daemon", "--no-build-cache"];
    argv![start, project.launch[2..], tasks]
}
