//! Maven, with Surefire.

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::{
    BuildFailure, CanaryCode, Reading, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection, SuiteCommand,
    arguments_of, junit,
};
use crate::bench::Station;
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, files_in, jvm};
use crate::{Error, Project, Test, Tree, is_manifest_or_lock, is_test_path};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "-B --batch-mode -q --quiet -X --debug -e --errors -V --show-version -ntp --no-transfer-progress -U \
        --update-snapshots -o --offline -T* --threads -pl --projects -am --also-make -amd -f* --file --fail* \
        -l --log-file -Dtest -DskipTests -Dmaven.repo.local",
    with_value: "",
    flags: "*",
};
const FRAMEWORKS: &[(&str, &str)] =
    &[("jupiter", "org.junit.jupiter.api.Test"), ("testng", "org.testng.annotations.Test")];

pub(super) struct Maven;

#[async_trait]
impl Runner for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &jvm::Jvm
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(RunnerCommand::new(
            &["mvn", "test"],
            arguments_of("mvn", words).or(arguments_of("mvnw", words))?,
            &OPTIONS,
        ))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        jvm::is_maven(tree, dir).then(|| argv(["mvn", "test"]))
    }

    fn test_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        dir.join(format!("src/test/java/{stem}Test.java"))
    }

    /// In the framework that the project's own tests use. Compiling them has loaded the changed code.
    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, _: &[String]) -> CanaryCode {
        let CanaryNames { passes, fails, loads, class, .. } = names;
        let texts = files_in(tree, dir)
            .filter(|file| is_test_path(file) || is_manifest_or_lock(file))
            .filter_map(|file| tree.text(file));
        let mut frameworks = texts.filter_map(|text| FRAMEWORKS.iter().find(|(sign, _)| text.contains(sign)));
        let test = frameworks.next().map_or("org.junit.Test", |(_, annotation)| annotation);
        let method = |name: &str, body: &str| format!("  @{test} public void {name}() {{ {body} }}\n");
        (
            format!(
                "public class {class} {{\n{}{}{}}}\n",
                method(passes, ""),
                method(fails, "throw new AssertionError(\"as it should\");"),
                method(loads, "")
            ),
            None,
        )
    }

    async fn build(&self, station: &mut Station<'_>, test: &Test) -> Result<Result<Selection, BuildFailure>, Error> {
        let compile = invocation(station.snapshot(), station.project, &["test-compile"]);
        Selection { target: vec![class_of(test)], name: test.name.clone() }.after(station, &compile).await
    }

    fn command(&self, tree: &Tree, project: &Project, selection: &Selection) -> Argv {
        let only = format!("-Dtest={}#{}", selection.target[0], selection.name);
        invocation(
            tree,
            project,
            &[
                "test",
                &only,
                "-DtrimStackTrace=false",
                // Surefire waits 30 s for a JVM that lingers after its tests, which would look like a test that hangs.
                "-Dsurefire.exitTimeout=2",
                "-DfailIfNoTests=false",
                "-Dsurefire.failIfNoSpecifiedTests=false",
            ],
        )
    }

    fn report_file(&self, dir: &Utf8Path, selection: &Selection) -> Option<Utf8PathBuf> {
        Some(dir.join(format!("target/surefire-reports/TEST-{}.xml", selection.target[0])))
    }

    fn suite(&self, tree: &Tree, project: &Project) -> Option<SuiteCommand> {
        Some((invocation(tree, project, &["test"]), None))
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        match junit::read(attempt) {
            Reading::Silent if attempt.finished.succeeded() => Reading::NoSuchTest,
            reading => reading,
        }
    }
}

fn invocation(tree: &Tree, project: &Project, goals: &[&str]) -> Argv {
    let start = argv([&jvm::program(tree, project.dir()), "--offline", "--batch-mode", "--quiet"]);
    [&start, &project.launch()[2..], &jvm::reactor(tree, project.dir()), &argv(goals.iter().copied())].concat()
}

/// Surefire and Gradle know a test by its class, which Java ties to the file's path.
pub(super) fn class_of(test: &Test) -> String {
    let package = test.code.lines().find_map(|line| line.trim().strip_prefix("package "));
    let package = package.map(|package| package.trim_end_matches(';').trim());
    package.into_iter().chain(test.path.file_stem()).collect::<Vec<_>>().join(".")
}
