//! `go test`.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;

use super::{
    Attempt, Code, Reading, Refusal, Reported, Runner, Selection, WholeSuite, arguments_of, each_test, json_lines,
    keeping, targets_of,
};
use crate::bench::{Recipe, Station};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, files_in, go, relative};
use crate::sandbox::Finished;
use crate::{Error, Failure, Outcome, Project, Test, TestGroup, Tree, stack};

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

    fn recognise(&self, words: &[String]) -> Option<Argv> {
        let (subcommand, arguments) = arguments_of("go", words)?.split_first()?;
        (subcommand == "test").then(|| keeping(&["go", "test"], arguments, &["-tags=", "-race", "-mod=", "-short"]))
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

    fn canary_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        dir.join(stem).join("canary_test.go")
    }

    fn test_name(&self, name: String) -> String {
        name.replacen("test", "Test", 1)
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> Code {
        let CanaryNames { passes, fails, loads, .. } = names;
        let code = format!(
            "{}func {passes}(t *testing.T) {{}}\nfunc {fails}(t *testing.T) {{ t.Fatal(\"as it should\") }}\nfunc {loads}(t *testing.T) {{}}\n",
            importing(imports)
        );
        (code, None)
    }

    async fn build(&self, station: &mut Station<'_>, test: &Test) -> Result<Result<Selection, Refusal>, Error> {
        if let Some(recipe) = recipe(station) {
            station.stock(recipe).await?;
        }
        let package = format!("./{}", relative(station.project.dir(), test.path.parent().unwrap_or(&test.path)));
        let compile = [station.project.launch(), &argv(["-vet=off", "-c", "-o", "/dev/null", &package])].concat();
        Selection { target: vec![package], name: test.name.clone() }.after(station, &compile).await
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let pattern =
            format!("-run={}", selection.name.split('/').map(|part| format!("^{}$", regex::escape(part))).join("/"));
        [project.launch(), &argv(["-json", "-count=1", "-vet=off", "-timeout=0", &pattern]), &selection.target].concat()
    }

    fn suite(&self, _: &Tree, project: &Project) -> Option<WholeSuite> {
        Some((
            [project.launch(), &argv(["-v", "-count=1", "-vet=off", "./..."])].concat(),
            Some(r"^\s*--- PASS: (\S+)"),
        ))
    }

    async fn build_groups(&self, station: &mut Station<'_>, groups: &[&TestGroup]) -> Result<Option<Finished>, Error> {
        if let Some(recipe) = recipe(station) {
            station.stock(recipe).await?;
        }
        let compile =
            [station.project.launch(), &argv(["-vet=off", "-c", "-o", "/dev/null"]), &targets_of(groups)].concat();
        Ok(Some(station.build(&compile).await?).filter(|build| !build.succeeded()))
    }

    fn groups_at_once(&self) -> Option<usize> {
        Some(1)
    }

    fn command_for_groups(&self, project: &Project, groups: &[&TestGroup], limit: Duration) -> Argv {
        let each = format!("-exec={}", each_test::command("go", limit).join(" "));
        [project.launch(), &argv(["-count=1", "-vet=off", "-timeout=0", &each]), &targets_of(groups)].concat()
    }

    fn read_groups(&self, attempt: &Attempt) -> Vec<Reported> {
        each_test::read(attempt, |name, succeeded, output| {
            let says = |word: &str| output.contains(&format!("--- {word}: {name} ("));
            match succeeded {
                true if says("PASS") => Some(Outcome::Passed { test_millis: None }),
                true if says("SKIP") => Some(Outcome::skipped()),
                _ => says("FAIL").then(|| Outcome::Failed(failure(output, attempt))),
            }
        })
    }

    fn read(&self, attempt: &Attempt) -> Reading {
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

fn failure(output: &str, attempt: &Attempt) -> Failure {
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
fn recipe(station: &Station) -> Option<Recipe> {
    static IMPORT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^(?:import |\t)(?:[\w.]+ )?"([\w./-]+)"$"#).unwrap());
    let (tree, dir) = (station.snapshot(), station.project.dir());
    let own = go::module_path(tree, dir)?;
    let sources = files_in(tree, dir).filter(|file| file.extension() == Some("go")).filter_map(|file| tree.text(file));
    let imports = sources.flat_map(|code| {
        IMPORT
            .captures_iter(code.split("\nfunc ").next().unwrap_or_default())
            .map(|found| found[1].to_owned())
            .collect_vec()
    });
    let imports =
        imports.filter(|path| path != "C" && !Utf8Path::new(path).starts_with(&own)).sorted().dedup().collect_vec();
    let manifests =
        ["go.mod", "go.sum"].into_iter().filter_map(|name| Some((dir.join(name), tree.text(dir.join(name))?)));
    Some(Recipe {
        manifests: manifests.collect(),
        narrowed: vec![(dir.join("all_test.go"), importing(&imports) + "func Test(*testing.T) {}\n")],
        stand_ins: Vec::new(),
        command: [station.project.launch(), &argv(["-vet=off", "-c", "-o", "/dev/null", "."])].concat(),
    })
}
