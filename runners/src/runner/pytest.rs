//! pytest.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::{
    Batch, CanaryCode, FILES_AT_ONCE, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput,
    Selection, SuiteCommand, arguments_of, python_report, targets_of,
};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, python};
use crate::sandbox::{FinishedJob, JobEnding, inside};
use crate::{Outcome, Project, Test, TestGroup, Tree};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--cov* --no-cov* -n* --numprocesses --dist --maxprocesses --tx --forked -f --looponfail -x* \
        --exitfirst --maxfail -v* --verbose -q* --quiet -r* -s* --capture -l --showlocals --tb --color \
        --durations* --junit* --html --self-contained-html --report* --json* --alluredir --log-file* --lf \
        --last-failed --ff --failed-first --nf --sw --stepwise --cache* --co --collect-only --pdb --trace \
        --reruns* --count --random* --splits --group --snapshot-update --basetemp --pyargs --testmon",
    with_value: "-c -o -p -W -m -k --import-mode --asyncio-mode --ds --rootdir --confcutdir --ignore --ignore-glob \
        --deselect",
    flags: "",
};
const OUR_OPTIONS: [&str; 7] = ["-q", "-x", "--tb=short", "-p", "no:cacheprovider", "-p", "breaker_pytest"];
/// A test that is asked for by name runs whatever marks or names the project's settings select.
const UNFILTERED: [&str; 4] = ["-k", "", "-m", ""];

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

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(RunnerCommand::new(&["pytest"], arguments_of("pytest", words)?, &OPTIONS))
    }

    fn detect(&self, _: &Tree, _: &Utf8Path) -> Option<Argv> {
        Some(argv(["pytest"]))
    }

    /// Where warnings are errors, a new release of any dependency can stop every test.
    fn leniency(&self, tree: &Tree, dir: &Utf8Path) -> Argv {
        let mut settings = tree.texts(python::MARKERS.iter().map(|name| dir.join(name)));
        let is_strict = settings.any(|(_, text)| text.contains("filterwarnings") || text.contains("-Werror"));
        if is_strict {
            argv(["-Wignore::DeprecationWarning", "-Wignore::PendingDeprecationWarning"])
        } else {
            Argv::new()
        }
    }

    /// Out of reach of the tests' `conftest.py`, since this is also the last place to try if that does not load.
    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        let folder = if tree.exists(dir.join("tests/conftest.py")) { dir.to_owned() } else { dir.join("tests") };
        folder.join(format!("test_{stem}.py"))
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        let CanaryNames { passes, fails, loads, .. } = names;
        let is_strict = if names.loads_need_application { "False" } else { "True" };
        let (imports, repo) = (serde_json::json!(imports), inside::REPO);
        // An installed copy of the project would be the same on both sides. A framework may refuse to load a module
        // until an application has been made, which only the project's own tests know how to do.
        let code = format!(
            "import importlib\nimport traceback\n\ndef {passes}():\n    pass\n\ndef {fails}():\n    assert False\n\n\
             def {loads}():\n    for name in {imports}:\n        try:\n            \
             assert importlib.import_module(name).__file__.startswith('{repo}/')\n        \
             except RuntimeError as error:\n            \
             ours = [it.filename.startswith('{repo}/') for it in traceback.extract_tb(error.__traceback__)[1:]]\n            \
             if {is_strict} or type(error) is not RuntimeError or ours[-1] or not any(ours):\n                raise\n"
        );
        (code, None)
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let only = format!("--only={}", selection.name.replace('.', "::"));
        let options = [argv(OUR_OPTIONS), argv(UNFILTERED), vec![only]].concat();
        [&argv(["python", "-m"]), project.launch(), &options, &selection.target].concat()
    }

    fn suite(&self, _: &Tree, project: &Project) -> Option<SuiteCommand> {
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

    fn command_for_groups(&self, _: &Tree, project: &Project, groups: &[&TestGroup], limit: Duration) -> Argv {
        let each = format!("--each-within={}", limit.as_secs());
        let options = argv(["--maxfail=0", "--continue-on-collection-errors", "-p", "no:randomly", &each]);
        [&argv(["python", "-m"]), project.launch(), &argv(OUR_OPTIONS), &options, &targets_of(groups)].concat()
    }

    fn read_groups(&self, attempt: &RunnerOutput) -> Vec<ReportedTest> {
        python_report::read_all(attempt)
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        python_report::read(attempt)
    }

    fn batch(&self, _: &Tree, project: &Project, tests: &[&Test]) -> Option<Batch> {
        let selections = tests.iter().map(|test| Selection::of_file(project, test));
        let tests =
            selections.flat_map(|Selection { mut target, name }| [target.remove(0), name.replace('.', "::")]).collect();
        let (start, options) = (argv(["python", "-m", "breaker_pytest_batch"]), project.launch()[1..].to_vec());
        Some(Batch::OneProcess([start, options, argv(OUR_OPTIONS), argv(UNFILTERED), argv(["--"]), tests].concat()))
    }

    fn pass_among_others(&self, attempt: &RunnerOutput) -> Option<Outcome> {
        let children: Vec<Child> = serde_json::from_str(attempt.report).ok()?;
        let child = children.iter().find(|child| child.file == inside::repo(attempt.test_path))?;
        let finished = &FinishedJob { ending: JobEnding::Exited(child.status), ..attempt.finished.clone() };
        match self.read(&RunnerOutput { finished, report: &child.events, ..*attempt }) {
            Reading::Clear(outcome @ Outcome::Passed { .. }) => Some(outcome),
            _ => None,
        }
    }
}
