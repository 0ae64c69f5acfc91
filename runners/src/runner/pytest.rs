//! pytest.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::{
    Attempt, Batch, Code, FILES_AT_ONCE, Reading, Reported, Runner, Selection, WholeSuite, arguments_of, keeping,
    python_report, targets_of,
};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, files_in, python};
use crate::sandbox::{Ending, Finished, inside};
use crate::{Outcome, Project, Test, TestGroup, Tree};

const KEPT_OPTIONS: &[&str] = &["-c=", "-o=", "-p=", "-W=", "--import-mode=", "--asyncio-mode=", "--ds=", "--rootdir="];
const OPTIONS: [&str; 7] = ["-q", "-x", "--tb=short", "-p", "no:cacheprovider", "-p", "breaker_pytest"];

pub(super) struct Pytest;

/// One run from `harness/breaker_pytest_batch.py`.
#[derive(Deserialize)]
struct Child {
    file: Utf8PathBuf,
    status: i32,
    events: String,
}

impl Runner for Pytest {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &python::Python
    }

    fn recognise(&self, words: &[String]) -> Option<Argv> {
        Some(keeping(&["pytest"], arguments_of("pytest", words)?, KEPT_OPTIONS))
    }

    fn detect(&self, _: &Tree, _: &Utf8Path) -> Option<Argv> {
        Some(argv(["pytest"]))
    }

    /// Beside the project's own tests, where their fixtures apply.
    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        let is_test = |file: &Utf8PathBuf| {
            file.file_name().is_some_and(|name| name.starts_with("test_") && name.ends_with(".py"))
        };
        let tests = files_in(tree, dir).filter(is_test);
        let neighbour = tests.min_by_key(|file| file.iter().count()).unwrap_or_else(|| dir.join("tests/test.py"));
        neighbour.with_file_name(format!("test_{stem}.py"))
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> Code {
        let CanaryNames { passes, fails, loads, .. } = names;
        let (imports, repo) = (serde_json::json!(imports), inside::REPO);
        // An installed copy of the project would be the same on both sides.
        let code = format!(
            "import importlib\n\ndef {passes}():\n    pass\n\ndef {fails}():\n    assert False\n\n\
             def {loads}():\n    for name in {imports}:\n        \
             assert importlib.import_module(name).__file__.startswith('{repo}/')\n"
        );
        (code, None)
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let only = format!("--only={}", selection.name.replace('.', "::"));
        [&argv(["python", "-m"]), project.launch(), &argv(OPTIONS), &[only], &selection.target].concat()
    }

    fn suite(&self, _: &Tree, project: &Project) -> Option<WholeSuite> {
        let options = argv([
            "-q",
            "-rpf",
            "--tb=short",
            "--maxfail=0",
            "--continue-on-collection-errors",
            "-p",
            "no:cacheprovider",
        ]);
        Some(([&argv(["python", "-m"]), project.launch(), &options].concat(), Some("^PASSED (.+)$")))
    }

    fn groups_at_once(&self) -> Option<usize> {
        Some(FILES_AT_ONCE)
    }

    fn command_for_groups(&self, project: &Project, groups: &[&TestGroup], limit: Duration) -> Argv {
        let each = format!("--each-within={}", limit.as_secs());
        let options = argv(["--maxfail=0", "--continue-on-collection-errors", "-p", "no:randomly", &each]);
        [&argv(["python", "-m"]), project.launch(), &argv(OPTIONS), &options, &targets_of(groups)].concat()
    }

    fn read_groups(&self, attempt: &Attempt) -> Vec<Reported> {
        python_report::read_all(attempt)
    }

    fn read(&self, attempt: &Attempt) -> Reading {
        python_report::read(attempt)
    }

    fn batch(&self, _: &Tree, project: &Project, tests: &[&Test]) -> Option<Batch> {
        let selections = tests.iter().map(|test| Selection::of_file(project, test));
        let tests =
            selections.flat_map(|Selection { mut target, name }| [target.remove(0), name.replace('.', "::")]).collect();
        let (start, options) = (argv(["python", "-m", "breaker_pytest_batch"]), project.launch()[1..].to_vec());
        Some(Batch::OneProcess([start, options, argv(OPTIONS), argv(["--"]), tests].concat()))
    }

    fn pass_among_others(&self, attempt: &Attempt) -> Option<Outcome> {
        let children: Vec<Child> = serde_json::from_str(attempt.report).ok()?;
        let child = children.iter().find(|child| child.file == inside::repo(attempt.test_path))?;
        let finished = &Finished { ending: Ending::Exited(child.status), ..attempt.finished.clone() };
        match self.read(&Attempt { finished, report: &child.events, ..*attempt }) {
            Reading::Clear(outcome @ Outcome::Passed { .. }) => Some(outcome),
            _ => None,
        }
    }
}
