//! `go test`.

use std::time::Duration;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;
use serde::Deserialize;

use super::{
    BuildFailure, CanaryCode, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection,
    SuiteCommand, arguments_of, each_test, json_lines, targets_of,
};
use crate::bench::{DependencyBuild, Station};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, files_in, go, relative};
use crate::sandbox::FinishedJob;
use crate::{Error, Failure, Outcome, Project, Test, TestGroup, Tree, stack};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "-run -skip -list -bench* -fuzz* -cover* -count -cpu -parallel -p -timeout -shuffle -failfast \
        -fullpath -json -v -x -n -c -o -exec -vet -C -trace -outputdir -cpuprofile -memprofile -update*",
    with_value: "-tags -mod -ldflags -gcflags",
    flags: "-race -short",
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    test: String,
    output: String,
    elapsed: f64,
}

pub(super) struct GoTest;

#[async_trait]
impl Runner for GoTest {
    fn name(&self) -> &'static str {
        "go"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &go::Go
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        let (subcommand, arguments) = arguments_of("go", words)?.split_first()?;
        (subcommand == "test").then(|| RunnerCommand::new(&["go", "test"], arguments, &OPTIONS))
    }

    fn detect(&self, _: &Tree, _: &Utf8Path) -> Option<Argv> {
        Some(argv(["go", "test"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        let sources = files_in(tree, dir).filter(|file| file.extension() == Some("go"));
        sources
            .min_by_key(|file| file.iter().count())
            .unwrap_or_else(|| dir.join("a.go"))
            .with_file_name(format!("{stem}_test.go"))
    }

    fn canary_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Option<Utf8PathBuf> {
        Some(dir.join(stem).join("canary_test.go"))
    }

    fn test_name(&self, name: String) -> String {
        name.replacen("test", "Test", 1)
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        let CanaryNames { passes, fails, loads, .. } = names;
        let code = format!(
            "{}func {passes}(t *testing.T) {{}}\nfunc {fails}(t *testing.T) {{ t.Fatal(\"as it should\") }}\nfunc {loads}(t *testing.T) {{}}\n",
            importing(imports)
        );
        (code, None)
    }

    async fn build(&self, station: &mut Station<'_>, test: &Test) -> Result<Result<Selection, BuildFailure>, Error> {
        if let Some(dependency_build) = dependency_build(station) {
            station.stock(dependency_build).await?;
        }
        let package = format!("./{}", relative(station.project.dir(), test.path.parent().unwrap_or(&test.path)));
        let compile = [&start(station.project)[..], &argv(["-vet=off", "-c", "-o", "/dev/null", &package])].concat();
        Selection { target: vec![package], name: test.name.clone() }.after(station, &compile).await
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let pattern =
            format!("-run={}", selection.name.split('/').map(|part| format!("^{}$", regex::escape(part))).join("/"));
        [&start(project)[..], &argv(["-json", "-count=1", "-vet=off", "-timeout=0", &pattern]), &selection.target]
            .concat()
    }

    fn suite(&self, _: &Tree, project: &Project) -> Option<SuiteCommand> {
        Some((
            [&start(project)[..], &argv(["-v", "-count=1", "-vet=off", "./..."])].concat(),
            Some(r"^\s*--- PASS: (\S+)"),
        ))
    }

    async fn build_groups(
        &self,
        station: &mut Station<'_>,
        groups: &[&TestGroup],
    ) -> Result<Option<FinishedJob>, Error> {
        if let Some(dependency_build) = dependency_build(station) {
            station.stock(dependency_build).await?;
        }
        let compile =
            [&start(station.project)[..], &argv(["-vet=off", "-c", "-o", "/dev/null"]), &targets_of(groups)].concat();
        Ok(Some(station.build(&compile).await?).filter(|build| !build.succeeded()))
    }

    fn groups_at_once(&self) -> Option<usize> {
        Some(1)
    }

    fn command_for_groups(&self, _: &Tree, project: &Project, groups: &[&TestGroup], limit: Duration) -> Argv {
        let each = format!("-exec={}", each_test::command("go", limit).join(" "));
        [&start(project)[..], &argv(["-count=1", "-vet=off", "-timeout=0", &each]), &targets_of(groups)].concat()
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        each_test::read(attempt, |name, succeeded, output| {
            let says = |word: &str| output.contains(&format!("--- {word}: {name} ("));
            match succeeded {
                true if says("PASS") => Some(Outcome::Passed { test_millis: None }),
                true if says("SKIP") => Some(Outcome::skipped()),
                _ => says("FAIL").then(|| Outcome::Failed(failure(output, attempt))),
            }
        })
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        let events: Vec<Event> = json_lines(&attempt.finished.stdout);
        let result = |test: &str| {
            events
                .iter()
                .rev()
                .find(|event| event.test == test && matches!(event.action.as_str(), "pass" | "fail" | "skip"))
        };
        let all_passed = attempt.finished.succeeded() && result("").is_some_and(|package| package.action == "pass");
        let output = events.iter().map(|event| &event.output).join("");
        match result(attempt.name) {
            Some(test) if test.action == "pass" => Reading::passed(all_passed, Some((test.elapsed * 1000.0) as u64)),
            Some(test) if test.action == "skip" => Reading::skipped(),
            // Some versions call a test failed when its process dies.
            Some(_) if output.contains("--- FAIL: ") => Reading::failed(failure(&output, attempt), !all_passed),
            None if all_passed && !events.iter().any(|event| event.action == "run") => Reading::NoSuchTest,
            _ => Reading::Silent,
        }
    }
}

/// Go takes only the last `-tags`, so the command's own join those that the change needs.
fn start(project: &Project) -> Argv {
    let (mut words, needed) = (project.launch().to_vec(), project.arrangement().switches);
    let own = words.iter().tuple_windows().filter_map(|(before, word)| match before.as_str() {
        "-tags" => Some(word.as_str()),
        _ => word.strip_prefix("-tags="),
    });
    let tags = own.flat_map(|list| list.split([',', ' '])).chain(needed.iter().map(String::as_str)).unique().join(",");
    words.extend((!needed.is_empty()).then(|| format!("-tags={tags}")));
    words
}

fn failure(output: &str, attempt: &RunnerOutput) -> Failure {
    match output.split_once("\npanic: ") {
        Some((_, panic)) => stack::from_text(
            "panic",
            panic.lines().next().unwrap_or_default().split(" [recovered").next().unwrap_or_default(),
            panic,
            attempt,
        ),
        None => {
            let logged = output
                .lines()
                .filter(|line| line.starts_with(' ') && !line.trim_start().starts_with("--- "))
                .map(str::trim)
                .join("\n");
            stack::from_text("failure", &logged, &logged, attempt)
        }
    }
}

fn importing(packages: &[String]) -> String {
    let imports = packages.iter().map(|package| format!("import _ {package:?}\n")).join("");
    format!("package canary\n\nimport \"testing\"\n{imports}\n")
}

/// Compiles what the module imports from outside itself, the standard library included.
fn dependency_build(station: &Station) -> Option<DependencyBuild> {
    let import_pattern = regex!(r#"(?m)^(?:import |\t)(?:[\w.]+ )?"([\w./-]+)"$"#);
    let (tree, dir) = (station.snapshot(), station.project.dir());
    let own = go::module_path(tree, dir)?;
    let sources = files_in(tree, dir).filter(|file| file.extension() == Some("go")).filter_map(|file| tree.text(file));
    let imports = sources.flat_map(|code| {
        import_pattern
            .captures_iter(code.split("\nfunc ").next().unwrap_or_default())
            .map(|found| found[1].to_owned())
            .collect_vec()
    });
    let imports =
        imports.filter(|path| path != "C" && !Utf8Path::new(path).starts_with(&own)).sorted().dedup().collect_vec();
    let manifests =
        ["go.mod", "go.sum"].into_iter().filter_map(|name| Some((dir.join(name), tree.text(dir.join(name))?)));
    Some(DependencyBuild {
        manifests: manifests.collect(),
        narrowed: vec![(dir.join("all_test.go"), importing(&imports) + "func Test(*testing.T) {}\n")],
        stubs: Vec::new(),
        fetched: None,
        command: [&start(station.project)[..], &argv(["-vet=off", "-c", "-o", "/dev/null", "."])].concat(),
    })
}
