//! Jest.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Attempt, Reading, Runner, Selection, arguments_of, javascript_canary, jest_report, keeping};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, node};
use crate::sandbox::inside;
use crate::{Folder, Project};

const KEPT_OPTIONS: &[&str] = &["--config=", "-c=", "--env=", "--testEnvironment=", "--preset=", "--rootDir="];
/// Jest loads ES modules only when Node is started with this.
const ES_MODULES: &str = "--experimental-vm-modules";

pub(super) struct Jest;

impl Runner for Jest {
    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &node::Node
    }

    fn recognise(&self, words: &[String]) -> Option<Argv> {
        let start: &[&str] =
            if words.iter().any(|word| word == ES_MODULES) { &["node", ES_MODULES, "jest"] } else { &["jest"] };
        Some(keeping(start, arguments_of("jest", words)?, KEPT_OPTIONS))
    }

    fn detect(&self, tree: &Folder, dir: &Utf8Path) -> Option<Argv> {
        node::depends_on(tree, dir, "jest").then(|| argv(["jest"]))
    }

    fn test_path(&self, tree: &Folder, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        node::test_path(tree, dir, stem)
    }

    fn canary(
        &self,
        _: &Folder,
        _: &Utf8Path,
        names: &CanaryNames,
        imports: &[String],
    ) -> (String, Option<Utf8PathBuf>) {
        javascript_canary(
            "const load = (path) => typeof require === 'function' ? require(path) : import(path);",
            names,
            imports,
        )
    }

    fn command(&self, tree: &Folder, project: &Project, selection: &Selection) -> Argv {
        let installed =
            |word: &String| if word == "jest" { node::program(tree, project.dir(), word) } else { word.clone() };
        let mut command: Argv = project.launch().iter().map(installed).collect();
        command.extend([jest_report::name_pattern(&selection.name), format!("--outputFile={}", inside::REPORT)]);
        command.extend(argv([
            "--json",
            "--ci",
            "--runInBand",
            "--coverage=false",
            "--watchman=false",
            "--runTestsByPath",
        ]));
        [command, selection.target.clone()].concat()
    }

    fn read(&self, attempt: &Attempt) -> Reading {
        jest_report::read(attempt)
    }
}
