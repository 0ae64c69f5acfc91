//! Python's own unittest.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::pytest::Pytest;
use super::report;
use crate::files::{Tree, files_in};
use crate::languages::python::PROJECT_FILES;
use crate::runner::{
    CanaryNames, FILES_AT_ONCE, ProjectView, Reading, ReportedTest, Runner, RunnerOptions, RunnerOutput, RunnerSpec,
    Selection, SuiteCommand, TestGroup, targets_of,
};
use crate::words::Argv;

pub(crate) struct Unittest;

impl Runner for Unittest {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec {
            groups_at_once: FILES_AT_ONCE,
            ..RunnerSpec::new("unittest", "python -m unittest", RunnerOptions::NONE)
        }
    }

    /// pytest runs these tests too, so it is passed over only where there is no sign of it.
    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        let has_only_setup = PROJECT_FILES.iter().all(|name| tree.is_file(dir.join(name)) == (*name == "setup.py"));
        let is_for_pytest =
            |file| tree.text(file).is_some_and(|code| code.contains("pytest") || code.contains("\ndef test_"));
        (has_only_setup && !files_in(tree, dir).filter(|file| file.extension() == Some("py")).any(is_for_pytest))
            .then(|| self.spec().argv())
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        Pytest.test_path(tree, dir, stem)
    }

    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        let functions = Pytest.canary(tree, dir, names, imports);
        let (imports, functions) = functions.split_once("\n\n").unwrap_or_default();
        let methods = functions.replace("():", "(self):").replace('\n', "\n    ");
        format!("{imports}\nimport unittest\n\nclass Canaries(unittest.TestCase):\n    {methods}\n")
    }

    fn command(&self, _: &ProjectView, selection: &Selection) -> Argv {
        argv!["python", "-m", "breaker_unittest", selection.target, selection.name.replace("::", ".")]
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        // Discovery does not enter a folder that is no package.
        let tests = project.dir.join("tests");
        let is_no_package = project.tree.is_dir(&tests) && !project.tree.exists(tests.join("__init__.py"));
        let start = if is_no_package { "tests" } else { "." };
        Some((argv![self.spec().argv(), "discover", "--verbose", "--buffer", "-s", start], Some(r"^(.+) \.\.\. ok$")))
    }

    fn command_for_groups(&self, _: &ProjectView, groups: &[&TestGroup], limit: Duration) -> Argv {
        argv!["python", "-m", "breaker_unittest", "--each-within", limit.as_secs().to_string(), targets_of(groups)]
    }

    fn read_groups(&self, output: &RunnerOutput) -> Vec<ReportedTest> {
        report::read_all(output)
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        report::read(output)
    }
}
