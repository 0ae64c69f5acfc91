//! Maven and Gradle projects.

mod gradle;
mod maven;

use camino::Utf8Path;

use crate::ecosystem::{Ecosystem, EcosystemSpec, Step};
use crate::files::{Language, Tree, dot_relative, nearest, relative};
use crate::sandbox::inside;
use crate::toolchain::ToolchainSpec;
use crate::words::{Argv, Env, env};

const SPEC: EcosystemSpec = EcosystemSpec {
    language: Language::Java,
    toolchain: ToolchainSpec {
        // Not Maven's `settings.xml`, which may hold passwords.
        system_paths: &["/etc/java*", "/etc/maven/m2.conf", "/etc/maven/logging"],
        image: Some("maven:3"),
        ..ToolchainSpec::of("java")
    },
    runners: &[&maven::Maven, &gradle::Gradle],
    dependency_files: &["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
    ..EcosystemSpec::DEFAULT
};

/// For the build tool's own JVM, which never lives long enough to gain from optimising.
const QUICK_START: &str = "-XX:TieredStopAtLevel=1";
const MAVEN_ALLOWS_NO_TESTS: &[&str] = &["-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"];

pub(crate) struct Jvm;

impl Ecosystem for Jvm {
    fn spec(&self) -> &'static EcosystemSpec {
        &SPEC
    }

    fn has_project(&self, tree: &Tree, dir: &Utf8Path) -> bool {
        SPEC.dependency_files.iter().any(|name| tree.is_file(dir.join(name)))
    }

    fn programs(&self, tree: &Tree, dir: &Utf8Path) -> &'static [&'static str] {
        match program(tree, dir).as_str() {
            "mvn" => &["mvn"],
            "gradle" => &["gradle"],
            _ => &[],
        }
    }

    fn env(&self, _: &Tree, _: &Utf8Path) -> Env {
        folders_in(inside::BUILD)
    }

    fn fetch_runs_the_manifest(&self, _: &Tree, _: &Utf8Path) -> bool {
        true
    }

    /// Neither tool knows all that a test run needs until it makes one, so it makes one that selects no test.
    fn fetch(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let selection = if is_maven(tree, dir) {
            argv!["--batch-mode", "test", "-Dtest=*#noTestHasThisName", MAVEN_ALLOWS_NO_TESTS]
        } else {
            argv!["--no-daemon", "test", "--test-dry-run"]
        };
        vec![Step {
            dir: dir.to_owned(),
            argv: argv![program(tree, dir), selection, reactor(tree, dir)],
            env: folders_in(inside::DOWNLOADS),
        }]
    }

    fn install(&self, _: &Tree, _: &Utf8Path) -> Vec<Step> {
        vec![Step::copying_downloads("jvm")]
    }
}

fn folders_in(place: &str) -> Env {
    let maven = format!("-Dmaven.repo.local={place}/jvm/maven {QUICK_START}");
    env([
        ("MAVEN_OPTS", &maven),
        ("GRADLE_OPTS", QUICK_START),
        // The official image sets it to a folder, and the wrapper takes it for arguments.
        ("MAVEN_CONFIG", ""),
        ("MAVEN_USER_HOME", &format!("{place}/jvm/wrapper")),
        ("GRADLE_USER_HOME", &format!("{place}/jvm/gradle")),
    ])
}

fn is_maven(tree: &Tree, dir: &Utf8Path) -> bool {
    tree.is_file(dir.join("pom.xml"))
}

/// The project's wrapper if it has one.
fn program(tree: &Tree, dir: &Utf8Path) -> String {
    let (wrapper, tool) = if is_maven(tree, dir) { ("mvnw", "mvn") } else { ("gradlew", "gradle") };
    nearest(tree, dir, &[wrapper]).map_or(tool.to_owned(), |path| dot_relative(dir, &path))
}

/// The arguments with which Maven builds a module's siblings first.
fn reactor(tree: &Tree, dir: &Utf8Path) -> Vec<String> {
    let lists_modules = |dir: &&Utf8Path| tree.text(dir.join("pom.xml")).is_some_and(|pom| pom.contains("<module>"));
    let root = dir.ancestors().skip(1).filter(lists_modules).last().filter(|_| is_maven(tree, dir));
    let Some(root) = root else { return Argv::new() };
    let file = relative(dir, &root.join("pom.xml"));
    argv![format!("--file={file}"), format!("--projects={}", relative(root, dir)), "--also-make"]
}
