//! Jest.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{
    Attempt, Batch, Code, FILES_AT_ONCE, Reading, Reported, Runner, Selection, WholeSuite, arguments_of,
    javascript_canary, jest_report, keeping, targets_of,
};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, node};
use crate::sandbox::inside;
use crate::{Outcome, Project, Test, TestGroup, Tree};

const KEPT_OPTIONS: &[&str] = &["--config=", "-c=", "--env=", "--testEnvironment=", "--preset=", "--rootDir="];
/// Jest loads ES modules only when Node is started with this.
const ES_MODULES: &str = "--experimental-vm-modules";

pub(super) struct Jest;

impl Runner for Jest {
    fn name(&self) -> &'static str {
        "jest"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &node::Node
    }

    fn recognise(&self, words: &[String]) -> Option<Argv> {
        let start: &[&str] =
            if words.iter().any(|word| word == ES_MODULES) { &["node", ES_MODULES, "jest"] } else { &["jest"] };
        Some(keeping(start, arguments_of("jest", words)?, KEPT_OPTIONS))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        node::depends_on(tree, dir, "jest").then(|| argv(["jest"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        node::test_path(tree, dir, stem)
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> Code {
        javascript_canary(
            "const load = (path) => typeof require === 'function' ? require(path) : import(path);",
            names,
            imports,
        )
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        invocation(project, std::slice::from_ref(selection))
    }

    fn batch(&self, _: &Tree, project: &Project, tests: &[&Test]) -> Option<Batch> {
        let selections: Vec<_> = tests.iter().map(|test| Selection::of_file(project, test)).collect();
        Some(Batch::OneProcess(invocation(project, &selections)))
    }

    fn pass_among_others(&self, attempt: &Attempt) -> Option<Outcome> {
        jest_report::pass_among_others(attempt)
    }

    fn suite(&self, _: &Tree, project: &Project) -> Option<WholeSuite> {
        let options = argv(["--verbose", "--ci", "--coverage=false", "--watchman=false"]);
        Some(([start(project), options].concat(), Some(r"^\s+✓ (.+?)(?: \([\d.]+ m?s\))?$")))
    }

    fn groups_at_once(&self) -> Option<usize> {
        Some(FILES_AT_ONCE)
    }

    fn command_for_groups(&self, project: &Project, groups: &[&TestGroup], _: Duration) -> Argv {
        [start(project), argv(["--bail=0"]), reporting(), targets_of(groups)].concat()
    }

    fn read_groups(&self, attempt: &Attempt) -> Vec<Reported> {
        jest_report::read_all(attempt)
    }

    fn read(&self, attempt: &Attempt) -> Reading {
        jest_report::read(attempt)
    }
}

fn start(project: &Project) -> Argv {
    let mut command = project.launch().to_vec();
    if command[0] == "node" {
        // What is installed as `jest` may be a shell script, which passes only the environment on.
        command
            .splice(..2, argv(["sh", "-c", &format!(r#"NODE_OPTIONS="$NODE_OPTIONS {ES_MODULES}" exec "$@""#), "sh"]));
    }
    command
}

/// The last option takes the files.
fn reporting() -> Argv {
    let output = format!("--outputFile={}", inside::REPORT);
    argv([
        &output,
        "--json",
        "--ci",
        "--forceExit",
        "--runInBand",
        "--coverage=false",
        "--watchman=false",
        "--runTestsByPath",
    ])
}

fn invocation(project: &Project, selections: &[Selection]) -> Argv {
    let files = selections.iter().flat_map(|selection| selection.target.clone()).collect();
    [start(project), vec![jest_report::name_pattern(selections)], reporting(), files].concat()
}
