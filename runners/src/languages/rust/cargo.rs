//! `cargo test` and cargo-nextest. Cargo builds the tests for both, and the harness's own output says what a test did:
//! nextest would take an early exit for a pass.

use std::collections::BTreeSet;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Message;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use itertools::Itertools;

use super::manifest::CargoManifest;
use super::{build, libtest};
use crate::files::{Layer, Tree, nearest};
use crate::runner::{
    BatchCommand, CanaryNames, DependencyBuild, ProjectView, Reading, ReportedTest, Runner, RunnerCommand,
    RunnerOptions, RunnerOutput, RunnerSpec, Selection, SuiteCommand, Test, TestGroup, TestTarget, arguments_of,
    each_test, targets_of,
};
use crate::sandbox::{FinishedJob, JobEnding, inside};
use crate::words::Argv;

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "-p* --package --workspace --all --exclude --lib --bin* --test* --bench* --example* --doc \
        --all-targets --no-run --no-fail-fast --target* --manifest-path --locked --frozen --offline \
        --ignore-rust-version -j* --jobs -q --quiet -v* --verbose --color --message-format --timings",
    with_value: "--features -F --profile --config -Z",
    flags: "--all-features --no-default-features --release -r *",
};

/// Cargo builds the tests, and knows none of nextest's own options. Even `--profile` means another thing to each.
const NEXTEST_OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "*",
    with_value: "--features -F --config -Z",
    flags: "--all-features --no-default-features --release -r",
};
const NEXTEST_NO_TESTS: JobEnding = JobEnding::Exited(4);
const NEXTEST_FAILED: JobEnding = JobEnding::Exited(100);

#[derive(PartialEq)]
pub(super) enum Cargo {
    Test,
    Nextest,
}

impl Runner for Cargo {
    fn spec(&self) -> RunnerSpec {
        let spec = match self {
            Self::Test => RunnerSpec::new("cargo", "cargo test", OPTIONS),
            Self::Nextest => RunnerSpec {
                programs: &["cargo-nextest"],
                ..RunnerSpec::new("nextest", "cargo nextest run", NEXTEST_OPTIONS)
            },
        };
        RunnerSpec { groups_at_once: Some(1), ..spec }
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        let arguments = arguments_of("cargo", words)?;
        if *self == Self::Nextest {
            return Some(self.spec().with(arguments_of("nextest", arguments)?));
        }
        let subcommand = arguments.iter().find(|word| !word.starts_with(['+', '-']))?;
        matches!(subcommand.as_str(), "test" | "t").then(|| self.spec().with(arguments))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        (*self == Self::Test || nearest(tree, dir, &[".config/nextest.toml"]).is_some()).then(|| self.spec().argv())
    }

    fn test_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        dir.join(format!("tests/{stem}.rs"))
    }

    /// Building a test compiles the whole crate, so naming the library is all the loading that there is to do.
    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, _: &[String]) -> String {
        let CanaryNames { passes, fails, loads, .. } = names;
        let library = CargoManifest::read(tree, dir).library(tree, dir);
        let import = library.map_or(String::new(), |library| format!("extern crate {library};"));
        format!(
            "//! Canaries.\n#![allow(warnings, unused, unused_extern_crates)]\n{import}\n\
             #[test] fn {passes}() {{}}\n#[test] fn {fails}() {{ panic!(\"as it should\") }}\n#[test] fn {loads}() {{}}\n"
        )
    }

    fn canary_parent(&self, tree: &Tree, dir: &Utf8Path) -> Option<Utf8PathBuf> {
        let manifest = Some(CargoManifest::read(tree, dir)).filter(|manifest| manifest.library(tree, dir).is_none())?;
        manifest.binaries(tree, dir).into_iter().next().map(|(_, root)| root)
    }

    fn register(&self, tree: &Tree, dir: &Utf8Path, test: &Test) -> Result<Layer, String> {
        build::layer_for(tree, dir, test)
    }

    fn dependency_build(&self, project: &ProjectView, copy: &Tree, test: Option<&Test>) -> Option<DependencyBuild> {
        build::dependency_build(project, copy, test)
    }

    /// Only the compiler knows an attached module's full path, so each target is asked to list its tests.
    fn targets(&self, project: &ProjectView, copy: &Tree, test: &Test) -> Vec<TestTarget> {
        let listing = |target: &String| argv![cargo_test(project), target, "--message-format=json", "--", "--list"];
        let targets = build::targets(copy, project.dir, test).into_iter();
        targets.map(|argument| TestTarget { compile: Some(listing(&argument)), argument }).collect()
    }

    fn name_in_target(&self, listing: &str, test: &Test) -> Option<String> {
        let ending = format!("::{}", test.name);
        let names = listing.lines().filter_map(|line| line.strip_suffix(": test"));
        names
            .filter(|name| test.attach.is_none() || name.split("::").contains(&build::attached_module(test)))
            .filter(|name| *name == test.name || name.ends_with(&ending))
            .min_by_key(|name| name.len())
            .map(str::to_owned)
    }

    fn read_compile_errors(&self, build: &mut FinishedJob, test: &Test) -> BTreeSet<u32> {
        let messages = Message::parse_stream(build.stdout.as_bytes()).flatten().filter_map(|message| match message {
            Message::CompilerMessage(compiler) => Some(compiler.message),
            _ => None,
        });
        let errors = messages.filter(|message| message.level == DiagnosticLevel::Error).collect_vec();
        build.stdout = errors.iter().filter_map(|error| error.rendered.as_deref()).collect();
        errors.iter().flat_map(|error| lines_blamed(error, &test.path)).collect()
    }

    fn command(&self, project: &ProjectView, Selection { target, name }: &Selection) -> Argv {
        let start = match self {
            Self::Test => cargo_test(project),
            Self::Nextest => argv![nextest_run(project), "--no-capture", "--retries=0", "--ignore-default-filter"],
        };
        argv![start, target, "--", "--exact", name]
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        // The name of a documentation test has its line, which any edit above it moves.
        const PASS: &str = r"^test (.+?)(?: \(line \d+\).*)? \.\.\. ok$";
        const NEXTEST_PASS: &str = r"^\s*PASS \[.*?\] (?:\(.*?\) )?(.+)$";
        Some(match self {
            Self::Test => (argv![cargo_test(project), "--no-fail-fast"], Some(PASS)),
            Self::Nextest => (argv![nextest_run(project), "--no-fail-fast", "--status-level=pass"], Some(NEXTEST_PASS)),
        })
    }

    fn register_groups(&self, tree: &Tree, dir: &Utf8Path) -> Layer {
        build::layer_for_groups(tree, dir)
    }

    fn compile_groups(&self, project: &ProjectView, groups: &[&TestGroup]) -> Option<Argv> {
        let rest: &[&str] = if groups[0].is_documentation { &["--", "--list"] } else { &["--no-run"] };
        Some(argv![cargo_test(project), targets_of(groups), rest])
    }

    fn command_for_groups(&self, project: &ProjectView, groups: &[&TestGroup], limit: Duration) -> Argv {
        let each =
            format!("--config=target.'cfg(all())'.runner={}", serde_json::json!(each_test::command("rust", limit)));
        let rest: &[&str] = if groups[0].is_documentation { &[] } else { &[&each] };
        argv![cargo_test(project), targets_of(groups), rest]
    }

    fn read_groups(&self, output: &RunnerOutput) -> Vec<ReportedTest> {
        libtest::read_all(output)
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        match self {
            Self::Test => libtest::read(output),
            Self::Nextest if output.finished.ending == NEXTEST_NO_TESTS => Reading::NoSuchTest,
            Self::Nextest => libtest::read_with(output, NEXTEST_FAILED, &output.finished.stderr),
        }
    }

    /// Linking is most of what a test costs.
    fn batch(&self, project: &ProjectView, tests: &[&Test]) -> Option<BatchCommand> {
        let module =
            |(number, test): (_, &&Test)| format!("#[path = {:?}] mod test{number};\n", inside::repo(&test.path));
        let modules = tests.iter().enumerate().map(module).join("");
        // So that the development dependencies which they name are kept.
        let words = tests.iter().flat_map(|test| test.code.split(|it: char| !it.is_alphanumeric() && it != '_'));
        let words = words.unique().join(" ");
        let names = tests.iter().enumerate().map(|(number, test)| format!("test{number}::{}", test.name)).collect_vec();
        let path = self.test_path(project.tree, project.dir, "breaker_batch").into_string().try_into().ok()?;
        let code = format!("#![allow(warnings)]\n{modules}#[test] fn whole() {{}}\n// {words}\n");
        let whole = Test { name: "whole".to_owned(), path, code, attach: None, own: None };
        Some(BatchCommand::OneBuild { whole, names })
    }
}

/// The toolchain may be older than the one that the project pins, and the compiler knows best whether that matters.
fn cargo_test(project: &ProjectView) -> Argv {
    argv!["cargo", "test", "--offline", "--ignore-rust-version", build::options(project)]
}

fn nextest_run(project: &ProjectView) -> Argv {
    argv!["cargo", "nextest", "run", build::options(project), "--offline", "--ignore-rust-version"]
}

/// An error inside a macro or a generic function names the line that caused it only in an expansion or a note.
fn lines_blamed(error: &Diagnostic, file: &Utf8Path) -> Vec<u32> {
    let spans = error.spans.iter().filter(|span| span.is_primary);
    let expanded = spans.flat_map(|span| {
        std::iter::successors(Some(span), |span| span.expansion.as_ref().map(|expansion| &expansion.span))
    });
    // The compiler names an attached file by its whole path, and any other from its package.
    let is_the_file = |name: &str| file.ends_with(name) || inside::repo(file) == name;
    let lines = expanded.filter(|span| is_the_file(&span.file_name)).map(|span| span.line_start as u32).collect_vec();
    if lines.is_empty() { error.children.iter().flat_map(|note| lines_blamed(note, file)).collect() } else { lines }
}
