//! Maven, with Surefire.

use camino::{Utf8Path, Utf8PathBuf};

use super::{MAVEN_ALLOWS_NO_TESTS, is_maven, program, reactor};
use crate::files::{Tree, files_in, is_test_path};
use crate::languages::is_manifest_or_lock;
use crate::runner::{
    CanaryNames, ProjectView, Reading, Runner, RunnerCommand, RunnerOptions, RunnerOutput, RunnerSpec, Selection,
    SuiteCommand, Test, TestTarget, arguments_of, junit,
};
use crate::words::Argv;

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "-B --batch-mode -q --quiet -X --debug -e --errors -V --show-version -ntp --no-transfer-progress -U \
        --update-snapshots -o --offline -T* --threads -pl --projects -am --also-make -amd -f* --file --fail* \
        -l --log-file -Dtest -DskipTests -Dmaven.repo.local",
    with_value: "",
    flags: "*",
};
const FRAMEWORKS: &[(&str, &str)] =
    &[("jupiter", "org.junit.jupiter.api.Test"), ("testng", "org.testng.annotations.Test")];

pub(crate) struct Maven;

impl Runner for Maven {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec::new("maven", "mvn test", OPTIONS)
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(self.spec().with(arguments_of("mvn", words).or(arguments_of("mvnw", words))?))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        is_maven(tree, dir).then(|| self.spec().argv())
    }

    fn test_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        dir.join(format!("src/test/java/{stem}Test.java"))
    }

    /// In the framework that the project's own tests use. Compiling them has loaded the changed code.
    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, _: &[String]) -> String {
        let texts = files_in(tree, dir)
            .filter(|file| is_test_path(file) || is_manifest_or_lock(file))
            .filter_map(|file| tree.text(file));
        let mut frameworks = texts.filter_map(|text| FRAMEWORKS.iter().find(|(sign, _)| text.contains(sign)));
        let test = frameworks.next().map_or("org.junit.Test", |(_, annotation)| annotation);
        let method = |name: &str, body: &str| format!("  @{test} public void {name}() {{ {body} }}\n");
        let methods = names.declared("", "throw new AssertionError(\"as it should\");", method);
        format!("public class {} {{\n{methods}}}\n", names.class)
    }

    fn targets(&self, project: &ProjectView, _: &Tree, test: &Test) -> Vec<TestTarget> {
        vec![TestTarget { argument: class_of(test), compile: Some(invocation(project, &["test-compile"])) }]
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        let only = format!("-Dtest={}#{}", selection.target, selection.name);
        // Surefire waits 30 s for a JVM that lingers after its tests, which would look like a test that hangs.
        let options = argv!["-DtrimStackTrace=false", "-Dsurefire.exitTimeout=2", MAVEN_ALLOWS_NO_TESTS];
        argv![invocation(project, &["test", &only]), options]
    }

    fn report_file(&self, dir: &Utf8Path, selection: &Selection) -> Option<Utf8PathBuf> {
        Some(dir.join(format!("target/surefire-reports/TEST-{}.xml", selection.target)))
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        Some((invocation(project, &["test"]), None))
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        match junit::read(output) {
            Reading::Silent if output.finished.succeeded() => Reading::NoSuchTest,
            reading => reading,
        }
    }
}

fn invocation(project: &ProjectView, goals: &[&str]) -> Argv {
    let start = argv![program(project.tree, project.dir), "--offline", "--batch-mode", "--quiet"];
    argv![start, project.launch[2..], reactor(project.tree, project.dir), goals]
}

/// Surefire and Gradle know a test by its class, which Java ties to the file's path.
pub(super) fn class_of(test: &Test) -> String {
    let package = test.code.lines().find_map(|line| line.trim().strip_prefix("package "));
    let package = package.map(|package| package.trim_end_matches(';').trim());
    package.into_iter().chain(test.path.file_stem()).collect::<Vec<_>>().join(".")
}
