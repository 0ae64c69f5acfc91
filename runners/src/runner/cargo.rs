//! `cargo test`.

use std::time::Duration;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Message;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use itertools::Itertools;
use regex::Regex;

use super::{
    Batch, BuildFailure, CanaryCode, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput,
    Selection, SuiteCommand, arguments_of, cargo_stock, each_test, libtest, targets_of,
};
use crate::bench::Station;
use crate::canary::CanaryNames;
use crate::checkout::Layer;
use crate::ecosystem::cargo_features::Features;
use crate::ecosystem::cargo_manifest::{without_lints, without_unused_dev_dependencies};
use crate::ecosystem::rust::{CargoManifest, Rust};
use crate::ecosystem::{Argv, Ecosystem, argv, files_in};
use crate::sandbox::{FinishedJob, inside};
use crate::{Error, Outcome, Project, Run, Test, TestGroup, Tree};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "-p* --package --workspace --all --exclude --lib --bin* --test* --bench* --example* --doc \
        --all-targets --no-run --no-fail-fast --target* --manifest-path --locked --frozen --offline \
        --ignore-rust-version -j* --jobs -q --quiet -v* --verbose --color --message-format --timings",
    with_value: "--features -F --profile --config -Z",
    flags: "--all-features --no-default-features --release -r *",
};

/// The probes' worker and a batch start so. They are never evidence, and so are built without the manifest's lints.
const ALLOWS_WARNINGS: &str = "#![allow(warnings";
const ATTACHED_MODULE: &str = "breaker_attached";

pub(super) struct Cargo;

#[async_trait]
impl Runner for Cargo {
    fn name(&self) -> &'static str {
        "cargo"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &Rust
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        let arguments = arguments_of("cargo", words)?;
        let subcommand = arguments.iter().find(|word| !word.starts_with(['+', '-']))?;
        matches!(subcommand.as_str(), "test" | "t").then(|| RunnerCommand::new(&["cargo", "test"], arguments, &OPTIONS))
    }

    fn detect(&self, _: &Tree, _: &Utf8Path) -> Option<Argv> {
        Some(argv(["cargo", "test"]))
    }

    fn test_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        dir.join(format!("tests/{stem}.rs"))
    }

    /// Building a test compiles the whole crate, so naming the library is all the loading that there is to do.
    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, _: &[String]) -> CanaryCode {
        let CanaryNames { passes, fails, loads, .. } = names;
        let manifest = CargoManifest::read(tree, dir);
        let (import, attach) = match manifest.library(tree, dir) {
            Some(library) => (format!("extern crate {library};"), None),
            None => (String::new(), manifest.binaries(tree, dir).into_iter().next().map(|(_, root)| root)),
        };
        let code = format!(
            "//! Canaries.\n#![allow(warnings, unused, unused_extern_crates)]\n{import}\n\
             #[test] fn {passes}() {{}}\n#[test] fn {fails}() {{ panic!(\"as it should\") }}\n#[test] fn {loads}() {{}}\n"
        );
        (code, attach)
    }

    fn register(&self, tree: &Tree, dir: &Utf8Path, test: &Test) -> Result<Layer, String> {
        let original = manifest_of(tree, dir);
        let mut manifest =
            without_unused_dev_dependencies(&original, &compiled_with(tree, dir, test)).unwrap_or(original.clone());
        if test.code.starts_with(ALLOWS_WARNINGS) {
            manifest = without_lints(&manifest).unwrap_or(manifest);
        }
        let mut layer = Layer::new();
        if let Some(parent) = &test.attach {
            let source =
                tree.text(&**parent).ok_or_else(|| format!("there is no file {} to attach it to", parent.as_str()))?;
            let path = inside::repo(&test.path);
            let name = attached_module(test);
            // One of the project's own modules takes the place of the side's version.
            let declaration = Regex::new(&format!(r"(?m)^(pub(\(\w+\))? )?mod {}\b", regex::escape(name)))
                .expect("the name is escaped");
            let source = declaration.replace(&source, "#[cfg(any())] $0");
            // An unused import must not break a crate that denies warnings.
            let module = format!("\n#[cfg(test)] #[allow(warnings, unused)] #[path = {path:?}] mod {name};\n");
            layer.insert(parent.as_std_path().to_owned(), Some(format!("{source}{module}").into_bytes()));
        } else if test.own.is_some() {
            // It has its place in the package already.
        } else if test.path.parent() != Some(&dir.join("tests")) || test.path.extension() != Some("rs") {
            return Err(format!(
                "cargo runs a new file only if it is a .rs file directly in {} or is attached",
                dir.join("tests")
            ));
        } else if !CargoManifest::read(tree, dir).discovers_tests() && !tree.exists(&*test.path) {
            manifest +=
                &format!("\n[[test]]\nname = {}\n", toml::Value::from(test.path.file_stem().unwrap_or_default()));
        }
        layer.extend(with_manifest(tree, dir, Some(manifest).filter(|manifest| *manifest != original)));
        Ok(layer)
    }

    /// Only the compiler knows an attached module's full path, so each target is asked to list its tests.
    async fn build(&self, station: &mut Station<'_>, test: &Test) -> Result<Result<Selection, BuildFailure>, Error> {
        let code = compiled_with(station.snapshot(), station.project.dir(), test);
        if let Some(dependency_build) = cargo_stock::dependency_build(station, &code) {
            station.stock(dependency_build).await?;
        }
        let mut last = None;
        for target in targets(station.tree(), station.project.dir(), test) {
            let command =
                invocation(station.snapshot(), station.project, &target, &["--message-format=json", "--", "--list"]);
            let mut finished = station.build(&command).await?;
            if !finished.succeeded() {
                let errors = compiler_errors(&finished);
                finished.stdout = errors.iter().filter_map(|error| error.rendered.as_deref()).collect();
                let blamed_lines = errors.iter().flat_map(|error| lines_blamed(error, &test.path)).collect();
                return Ok(Err(BuildFailure { run: Run::of(&command, &finished, Outcome::NotBuilt), blamed_lines }));
            }
            if let Some(name) = listed_name(&finished.stdout, test) {
                return Ok(Ok(Selection { target, name }));
            }
            finished.stdout.clear();
            last = Some(Run::of(&command, &finished, Outcome::no_such_test(&test.name)));
        }
        let run =
            last.unwrap_or_else(|| Run::not_started("the package has no library or binary to attach the test to"));
        Ok(Err(BuildFailure { run, blamed_lines: Default::default() }))
    }

    fn command(&self, tree: &Tree, project: &Project, selection: &Selection) -> Argv {
        invocation(tree, project, &selection.target, &["--", "--exact", &selection.name])
    }

    fn suite(&self, tree: &Tree, project: &Project) -> Option<SuiteCommand> {
        // The name of a documentation test has its line, which any edit above it moves.
        Some((invocation(tree, project, &[], &["--no-fail-fast"]), Some(r"^test (.+?)(?: \(line \d+\).*)? \.\.\. ok$")))
    }

    fn register_groups(&self, tree: &Tree, dir: &Utf8Path) -> Layer {
        with_manifest(tree, dir, without_unused_dev_dependencies(&manifest_of(tree, dir), &all_tested_code(tree, dir)))
    }

    async fn build_groups(
        &self,
        station: &mut Station<'_>,
        groups: &[&TestGroup],
    ) -> Result<Option<FinishedJob>, Error> {
        if let Some(dependency_build) =
            cargo_stock::dependency_build(station, &all_tested_code(station.tree(), station.project.dir()))
        {
            station.stock(dependency_build).await?;
        }
        let rest: &[&str] = if groups[0].is_documentation { &["--", "--list"] } else { &["--no-run"] };
        Ok(Some(station.build(&invocation(station.snapshot(), station.project, &targets_of(groups), rest)).await?)
            .filter(|build| !build.succeeded()))
    }

    fn groups_at_once(&self) -> Option<usize> {
        Some(1)
    }

    fn command_for_groups(&self, tree: &Tree, project: &Project, groups: &[&TestGroup], limit: Duration) -> Argv {
        let each =
            format!("--config=target.'cfg(all())'.runner={}", serde_json::json!(each_test::command("rust", limit)));
        let rest: &[&str] = if groups[0].is_documentation { &[] } else { &[&each] };
        invocation(tree, project, &targets_of(groups), rest)
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        libtest::read_all(attempt)
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        libtest::read(attempt)
    }

    /// Linking is most of what a test costs.
    fn batch(&self, tree: &Tree, project: &Project, tests: &[&Test]) -> Option<Batch> {
        let module =
            |(number, test): (usize, &&Test)| format!("#[path = {:?}] mod test{number};\n", inside::repo(&test.path));
        // So that the development dependencies which they name are kept.
        let words = tests
            .iter()
            .flat_map(|test| test.code.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
            .unique()
            .join(" ");
        let names = tests.iter().enumerate().map(|(number, test)| format!("test{number}::{}", test.name)).collect_vec();
        let whole = Test {
            name: "whole".to_owned(),
            path: self.test_path(tree, project.dir(), "breaker_batch").into_string().try_into().ok()?,
            code: format!(
                "#![allow(warnings)]\n{}#[test] fn whole() {{}}\n// {words}\n",
                tests.iter().enumerate().map(module).join("")
            ),
            attach: None,
            own: None,
        };
        Some(Batch::OneBuild { whole, names })
    }
}

fn manifest_of(tree: &Tree, dir: &Utf8Path) -> String {
    tree.text(dir.join("Cargo.toml")).unwrap_or_default()
}

/// Cargo will drop the unused packages from the lock file; a layer has it put back.
fn with_manifest(tree: &Tree, dir: &Utf8Path, manifest: Option<String>) -> Layer {
    let Some(manifest) = manifest else { return Layer::new() };
    let locks = dir.ancestors().map(|dir| dir.join("Cargo.lock"));
    let locks = locks.filter_map(|lock| tree.bytes(&lock).map(|content| (lock.into(), Some(content))));
    locks.chain([(dir.join("Cargo.toml").into(), Some(manifest.into_bytes()))]).collect()
}

fn attached_module(test: &Test) -> &str {
    test.own.as_ref().and_then(|own| own.module.as_deref()).unwrap_or(ATTACHED_MODULE)
}

/// All that the project's own tests may compile. A library's examples may stand in its README.
fn all_tested_code(tree: &Tree, dir: &Utf8Path) -> String {
    let is_part = |file: &Utf8PathBuf| {
        matches!(file.extension(), Some("rs" | "md"))
            && !["benches", "examples"].iter().any(|name| file.starts_with(dir.join(name)))
    };
    let code = tree.texts(files_in(tree, dir).filter(is_part)).collect_vec();
    let includes_docs = code.iter().any(|(_, text)| text.contains("doc = include_str!"));
    code.into_iter()
        .filter(|(file, _)| includes_docs || file.extension() == Some("rs"))
        .map(|(_, text)| text)
        .join("\n")
}

/// All the code that is compiled as a test along with this one, and so may use development dependencies.
fn compiled_with(tree: &Tree, dir: &Utf8Path, test: &Test) -> String {
    if test.own.is_some() {
        let support = test.support().filter_map(|(_, text)| text.clone());
        return support.chain([all_tested_code(tree, dir), test.code.clone()]).join("\n");
    }
    let has_modules = test.code.lines().any(|line| line.contains("mod ") && !line.starts_with("#[path = \"/"))
        || test.code.contains("include!");
    let is_part = |file: &Utf8PathBuf| match file.strip_prefix(dir).ok().and_then(|file| file.iter().next()) {
        Some("tests") => has_modules,
        Some("benches" | "examples") | None => false,
        Some(_) => test.attach.is_some(),
    };
    let files = tree.files().into_iter().filter(|file| file.extension() == Some("rs") && is_part(file));
    files.filter_map(|file| tree.text(file)).chain([test.code.clone()]).join("\n")
}

/// The toolchain may be older than the one that the project pins, and the compiler knows best whether that matters.
fn invocation(tree: &Tree, project: &Project, target: &[String], rest: &[&str]) -> Argv {
    let start = argv(["cargo", "test", "--offline", "--ignore-rust-version"]);
    [&start, &options(tree, project), target, &argv(rest.iter().copied())].concat()
}

/// The command's options, and those of the features that the change needs which this side has.
pub(super) fn options(tree: &Tree, project: &Project) -> Argv {
    let own = project.launch().iter().skip_while(|word| !word.starts_with('-')).cloned();
    let needed = project.arrangement().switches;
    let features = (!needed.is_empty()).then(|| Features::read(tree, project.dir()));
    let needed = needed.iter().filter(|name| features.as_ref().is_some_and(|features| features.has(name)));
    own.chain(needed.map(|name| format!("--features={name}"))).collect()
}

/// The targets that the test may be part of, likeliest first.
fn targets(tree: &Tree, dir: &Utf8Path, test: &Test) -> Vec<Argv> {
    if test.own.is_some() {
        let targets = CargoManifest::read(tree, dir).test_targets_of(tree, dir, test.anchor());
        return targets.into_iter().map(|target| vec![target]).collect();
    }
    let Some(parent) = &test.attach else {
        return vec![vec![format!("--test={}", test.path.file_stem().unwrap_or_default())]];
    };
    let manifest = CargoManifest::read(tree, dir);
    let library = manifest.library(tree, dir).map(|_| (1, "--lib".to_owned()));
    let binaries = manifest.binaries(tree, dir).into_iter();
    let binaries = binaries.map(|(name, root)| (if root == **parent { 0 } else { 2 }, format!("--bin={name}")));
    binaries.chain(library).sorted().map(|(_, target)| vec![target]).collect()
}

fn listed_name(listing: &str, test: &Test) -> Option<String> {
    let ending = format!("::{}", test.name);
    let names = listing.lines().filter_map(|line| line.strip_suffix(": test"));
    names
        .filter(|name| test.attach.is_none() || name.split("::").contains(&attached_module(test)))
        .filter(|name| *name == test.name || name.ends_with(&ending))
        .min_by_key(|name| name.len())
        .map(str::to_owned)
}

fn compiler_errors(finished: &FinishedJob) -> Vec<Diagnostic> {
    let errors = Message::parse_stream(finished.stdout.as_bytes()).flatten().filter_map(|message| match message {
        Message::CompilerMessage(compiler) if compiler.message.level == DiagnosticLevel::Error => {
            Some(compiler.message)
        }
        _ => None,
    });
    errors.collect()
}

/// An error inside a macro or a generic function names the line that caused it only in an expansion or a note.
fn lines_blamed(error: &Diagnostic, file: &Utf8Path) -> Vec<u32> {
    let spans = error.spans.iter().filter(|span| span.is_primary);
    let expanded = spans.flat_map(|span| {
        std::iter::successors(Some(span), |span| span.expansion.as_ref().map(|expansion| &expansion.span))
    });
    let lines =
        expanded.filter(|span| file.ends_with(&span.file_name)).map(|span| span.line_start as u32).collect_vec();
    if lines.is_empty() { error.children.iter().flat_map(|note| lines_blamed(note, file)).collect() } else { lines }
}
