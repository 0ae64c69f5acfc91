//! Python's own unittest.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::pytest::Pytest;
use super::{
    CanaryCode, FILES_AT_ONCE, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection,
    SuiteCommand, arguments_of, python_report, targets_of,
};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, files_in, python};
use crate::{Project, TestGroup, Tree};

const START: [&str; 3] = ["python", "-m", "unittest"];

pub(super) struct Unittest;

impl Runner for Unittest {
    fn name(&self) -> &'static str {
        "unittest"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &python::Python
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(RunnerCommand::new(&START, arguments_of("unittest", words)?, &RunnerOptions::NONE))
    }

    /// pytest runs these tests too, so it is passed over only where there is no sign of it.
    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        let has_only_setup = python::MARKERS.iter().all(|name| tree.is_file(dir.join(name)) == (*name == "setup.py"));
        let is_for_pytest =
            |file| tree.text(file).is_some_and(|code| code.contains("pytest") || code.contains("\ndef test_"));
        (has_only_setup && !files_in(tree, dir).filter(|file| file.extension() == Some("py")).any(is_for_pytest))
            .then(|| argv(START))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        Pytest.test_path(tree, dir, stem)
    }

    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        let (functions, _) = Pytest.canary(tree, dir, names, imports);
        let (imports, functions) = functions.split_once("\n\n").unwrap_or_default();
        let methods = functions.replace("():", "(self):").replace('\n', "\n    ");
        (format!("{imports}\nimport unittest\n\nclass Canaries(unittest.TestCase):\n    {methods}\n"), None)
    }

    fn command(&self, _: &Tree, _: &Project, selection: &Selection) -> Argv {
        argv(["python", "-m", "breaker_unittest", &selection.target[0], &selection.name.replace("::", ".")])
    }

    fn suite(&self, tree: &Tree, project: &Project) -> Option<SuiteCommand> {
        // Discovery does not enter a folder that is no package.
        let tests = project.dir().join("tests");
        let start = if tree.is_dir(&tests) && !tree.exists(tests.join("__init__.py")) { "tests" } else { "." };
        Some((
            argv(["python", "-m", "unittest", "discover", "--verbose", "--buffer", "-s", start]),
            Some(r"^(.+) \.\.\. ok$"),
        ))
    }

    fn groups_at_once(&self) -> Option<usize> {
        Some(FILES_AT_ONCE)
    }

    fn command_for_groups(&self, _: &Tree, _: &Project, groups: &[&TestGroup], limit: Duration) -> Argv {
        [argv(["python", "-m", "breaker_unittest", "--each-within", &limit.as_secs().to_string()]), targets_of(groups)]
            .concat()
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        python_report::read_all(attempt)
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        python_report::read(attempt)
    }
}
