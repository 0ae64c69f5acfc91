//! Gradle.

use std::time::Duration;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::maven::{Maven, class_of};
use super::{
    BuildFailure, CanaryCode, Reading, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection, SuiteCommand,
    arguments_of, junit,
};
use crate::bench::Station;
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, jvm};
use crate::{Error, Project, Test, Tree};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--tests --daemon --no-daemon --offline --refresh-dependencies --scan --parallel --max-workers -t \
        --continuous --continue --fail-fast --console -q --quiet -i --info -d --debug -p --project-dir -x \
        --exclude-task --rerun* --warning-mode",
    with_value: "",
    flags: "*",
};

pub(super) struct Gradle;

#[async_trait]
impl Runner for Gradle {
    fn name(&self) -> &'static str {
        "gradle"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &jvm::Jvm
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        let arguments = arguments_of("gradle", words).or(arguments_of("gradlew", words))?;
        Some(RunnerCommand::new(&["gradle", "test"], arguments, &OPTIONS))
    }

    fn detect(&self, _: &Tree, _: &Utf8Path) -> Option<Argv> {
        Some(argv(["gradle", "test"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        Maven.test_path(tree, dir, stem)
    }

    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        Maven.canary(tree, dir, names, imports)
    }

    async fn build(&self, station: &mut Station<'_>, test: &Test) -> Result<Result<Selection, BuildFailure>, Error> {
        let compile = invocation(station.snapshot(), station.project, &["testClasses"]);
        Selection { target: vec![class_of(test)], name: test.name.clone() }.after(station, &compile).await
    }

    /// Without `cleanTest` a second run would be "up to date", and not happen.
    fn command(&self, tree: &Tree, project: &Project, selection: &Selection) -> Argv {
        invocation(
            tree,
            project,
            &["cleanTest", "test", "--tests", &format!("{}.{}", selection.target[0], selection.name)],
        )
    }

    fn report_file(&self, dir: &Utf8Path, selection: &Selection) -> Option<Utf8PathBuf> {
        Some(dir.join(format!("build/test-results/test/TEST-{}.xml", selection.target[0])))
    }

    /// No daemon outlives a job, so each run starts one and configures the whole build.
    fn time_to_start(&self) -> Duration {
        Duration::from_secs(90)
    }

    fn suite(&self, tree: &Tree, project: &Project) -> Option<SuiteCommand> {
        Some((invocation(tree, project, &["cleanTest", "test"]), None))
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        if attempt.finished.stderr.contains("No tests found for given includes") {
            Reading::NoSuchTest
        } else {
            junit::read(attempt)
        }
    }
}

fn invocation(tree: &Tree, project: &Project, tasks: &[&str]) -> Argv {
    let start = argv([&jvm::program(tree, project.dir()), "--offline", "--no-daemon", "--no-build-cache"]);
    [&start, &project.launch()[2..], &argv(tasks.iter().copied())].concat()
}
