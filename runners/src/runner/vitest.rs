//! Vitest.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Attempt, Reading, Runner, Selection, arguments_of, javascript_canary, jest_report, keeping};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, node};
use crate::sandbox::inside;
use crate::{Folder, Project};

const KEPT_OPTIONS: &[&str] =
    &["--config=", "-c=", "--environment=", "--mode=", "--pool=", "--project=", "--globals", "--dom"];

pub(super) struct Vitest;

impl Runner for Vitest {
    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &node::Node
    }

    fn recognise(&self, words: &[String]) -> Option<Argv> {
        Some(keeping(&["vitest", "run"], arguments_of("vitest", words)?, KEPT_OPTIONS))
    }

    fn detect(&self, tree: &Folder, dir: &Utf8Path) -> Option<Argv> {
        node::depends_on(tree, dir, "vitest").then(|| argv(["vitest", "run"]))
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
        javascript_canary("import { test } from 'vitest';\nconst load = (path) => import(path);", names, imports)
    }

    fn command(&self, tree: &Folder, project: &Project, selection: &Selection) -> Argv {
        let mut command = [project.launch(), &selection.target].concat();
        command[0] = node::program(tree, project.dir(), "vitest");
        command.extend([jest_report::name_pattern(&selection.name), format!("--outputFile.json={}", inside::REPORT)]);
        command.extend(argv(["--reporter=json", "--reporter=dot", "--coverage.enabled=false", "--retry=0"]));
        command
    }

    fn read(&self, attempt: &Attempt) -> Reading {
        jest_report::read(attempt)
    }
}
