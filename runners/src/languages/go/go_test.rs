//! `go test`.

use std::collections::BTreeSet;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;
use serde::Deserialize;

use super::module_path;
use crate::files::{Tree, dot_relative, files_in};
use crate::outcome::{Failure, Outcome};
use crate::runner::{
    CanaryNames, DependencyBuild, ProjectView, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions,
    RunnerOutput, RunnerSpec, Selection, SuiteCommand, Test, TestGroup, TestTarget, arguments_of_test, each_test,
    json_lines, stack, targets_of,
};
use crate::sandbox::FinishedJob;
use crate::words::Argv;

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

pub(crate) struct GoTest;

impl Runner for GoTest {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec { groups_at_once: Some(1), ..RunnerSpec::new("go", "go test", OPTIONS) }
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(self.spec().with(arguments_of_test("go", words)?))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        let sources = files_in(tree, dir).filter(|file| file.extension() == Some("go"));
        let highest = sources.min_by_key(|file| file.iter().count()).unwrap_or_else(|| dir.join("a.go"));
        highest.with_file_name(format!("{stem}_test.go"))
    }

    fn canary_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Option<Utf8PathBuf> {
        Some(dir.join(stem).join("canary_test.go"))
    }

    fn test_name(&self, name: String) -> String {
        name.replacen("test", "Test", 1)
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        let test = |name: &str, body: &str| format!("func {name}(t *testing.T) {{{body}}}\n");
        importing(imports) + &names.declared("", " t.Fatal(\"as it should\") ", test)
    }

    /// Compiles what the module imports from outside itself, the standard library included. `go test` would compile
    /// nothing if one import could not be had, such as an example's or another system's, and `go list -e` goes on.
    fn dependency_build(&self, project: &ProjectView, _: &Tree, _: Option<&Test>) -> Option<DependencyBuild> {
        let import_pattern = regex!(r#"(?m)^(?:import |\t)(?:[\w.]+ )?"([\w./-]+)"$"#);
        let (tree, dir) = (project.tree, project.dir);
        let own = module_path(tree, dir)?;
        let sources = tree.texts(files_in(tree, dir).filter(|file| file.extension() == Some("go")));
        let tops = sources.map(|(_, code)| code.split("\nfunc ").next().unwrap_or_default().to_owned()).join("\n");
        let imports = import_pattern.captures_iter(&tops).map(|found| found[1].to_owned());
        let imports =
            imports.filter(|path| path != "C" && !Utf8Path::new(path).starts_with(&own)).sorted().dedup().collect_vec();
        let options = start(project).into_iter().skip(2).filter(|word| !word.starts_with("-short")).collect_vec();

        Some(DependencyBuild {
            manifests: tree.texts(["go.mod", "go.sum"].map(|name| dir.join(name))).collect(),
            narrowed: vec![(dir.join("all_test.go"), importing(&imports) + "func Test(*testing.T) {}\n")],
            command: argv!["go", "list", options, "-e", "-export", "-deps", "-test", "."],
            ..Default::default()
        })
    }

    fn targets(&self, project: &ProjectView, _: &Tree, test: &Test) -> Vec<TestTarget> {
        let argument = dot_relative(project.dir, test.path.parent().unwrap_or(&test.path));
        vec![TestTarget { compile: Some(argv![compile(project), argument]), argument }]
    }

    fn read_compile_errors(&self, build: &mut FinishedJob, test: &Test) -> BTreeSet<u32> {
        let errors = regex!(r"(?m)^(?:.*/)?([^/\n]+\.go):(\d+):").captures_iter(&build.stderr);
        errors.filter(|error| test.path.file_name() == Some(&error[1])).flat_map(|error| error[2].parse()).collect()
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        let pattern =
            format!("-run={}", selection.name.split('/').map(|part| format!("^{}$", regex::escape(part))).join("/"));
        argv![start(project), "-json", "-count=1", "-vet=off", "-timeout=0", pattern, selection.target]
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        Some((argv![start(project), "-v", "-count=1", "-vet=off", "./..."], Some(r"^\s*--- PASS: (\S+)")))
    }

    fn compile_groups(&self, project: &ProjectView, groups: &[&TestGroup]) -> Option<Argv> {
        Some(argv![compile(project), targets_of(groups)])
    }

    fn command_for_groups(&self, project: &ProjectView, groups: &[&TestGroup], limit: Duration) -> Argv {
        let each = format!("-exec={}", each_test::command("go", limit).join(" "));
        argv![start(project), "-count=1", "-vet=off", "-timeout=0", each, targets_of(groups)]
    }

    fn read_groups(&self, output: &RunnerOutput) -> Vec<ReportedTest> {
        each_test::read(output, |name, succeeded, printed| {
            let says = |word: &str| printed.contains(&format!("--- {word}: {name} ("));
            match succeeded {
                true if says("PASS") => Some(Outcome::Passed { test_millis: None }),
                true if says("SKIP") => Some(Outcome::skipped()),
                _ => says("FAIL").then(|| Outcome::Failed(failure(printed, output))),
            }
        })
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        let events: Vec<Event> = json_lines(&output.finished.stdout);
        let ends = || events.iter().filter(|event| matches!(event.action.as_str(), "pass" | "fail" | "skip"));
        let result = |test: &str| ends().rfind(|event| event.test == test);
        let all_passed = output.finished.succeeded() && result("").is_some_and(|package| package.action == "pass");
        let printed = events.iter().map(|event| &event.output).join("");
        match result(output.name) {
            Some(test) if test.action == "pass" => Reading::passed(all_passed, Some((test.elapsed * 1000.0) as u64)),
            Some(test) if test.action == "skip" => Reading::skipped(),
            // Some versions call a test failed when its process dies.
            Some(_) if printed.contains("--- FAIL: ") => Reading::failed(failure(&printed, output), !all_passed),
            None if all_passed && !events.iter().any(|event| event.action == "run") => Reading::NoSuchTest,
            _ => Reading::Silent,
        }
    }
}

/// Go takes only the last `-tags`, so the command's own join those that the change needs.
fn start(project: &ProjectView) -> Argv {
    let (mut words, needed) = (project.launch.to_vec(), &project.switches);
    let own = words.iter().tuple_windows().filter_map(|(before, word)| match before.as_str() {
        "-tags" => Some(word.as_str()),
        _ => word.strip_prefix("-tags="),
    });
    let tags = own.flat_map(|list| list.split([',', ' '])).chain(needed.iter().map(String::as_str)).unique().join(",");
    words.extend((!needed.is_empty()).then(|| format!("-tags={tags}")));
    words
}

fn compile(project: &ProjectView) -> Argv {
    argv![start(project), "-vet=off", "-c", "-o", "/dev/null"]
}

fn failure(printed: &str, output: &RunnerOutput) -> Failure {
    if let Some((_, panic)) = printed.split_once("\npanic: ") {
        let message = panic.lines().next().unwrap_or_default().split(" [recovered").next().unwrap_or_default();
        return stack::from_text("panic", message, panic, output);
    }
    let logged = printed.lines().filter(|line| line.starts_with(' ') && !line.trim_start().starts_with("--- "));
    let logged = logged.map(str::trim).join("\n");
    stack::from_text("failure", &logged, &logged, output)
}

fn importing(packages: &[String]) -> String {
    let imports = packages.iter().map(|package| format!("import _ {package:?}\n")).join("");
    format!("package canary\n\nimport \"testing\"\n{imports}\n")
}
