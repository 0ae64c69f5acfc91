//! pytest.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::report;
use crate::files::{Tree, dot_relative};
use crate::languages::python::settings_mention;
use crate::outcome::Outcome;
use crate::runner::{
    BatchCommand, CanaryNames, FILES_AT_ONCE, ProjectView, Reading, ReportedTest, Runner, RunnerOptions, RunnerOutput,
    RunnerSpec, Selection, SuiteCommand, Test, TestGroup, targets_of,
};
use crate::sandbox::{FinishedJob, JobEnding, inside};
use crate::words::Argv;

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
const OUR_OPTIONS: &[&str] = &["-q", "-x", "--tb=short", "-p", "no:cacheprovider", "-p", "breaker_pytest"];
/// A test that is asked for by name runs whatever marks or names the project's settings select.
const UNFILTERED: &[&str] = &["-k", "", "-m", ""];

pub(crate) struct Pytest;

/// One run from `harness/breaker_pytest_batch.py`.
#[derive(Deserialize)]
struct Child {
    file: Utf8PathBuf,
    status: i32,
    events: String,
}

impl Runner for Pytest {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec { groups_at_once: FILES_AT_ONCE, ..RunnerSpec::new("pytest", "pytest", OPTIONS) }
    }

    /// Where warnings are errors, a new release of any dependency can stop every test.
    fn leniency(&self, tree: &Tree, dir: &Utf8Path) -> Argv {
        let is_strict = settings_mention(tree, dir, &["filterwarnings", "-Werror"]);
        if is_strict {
            argv!["-Wignore::DeprecationWarning", "-Wignore::PendingDeprecationWarning"]
        } else {
            Argv::new()
        }
    }

    /// Out of reach of the tests' `conftest.py`, since this is also the last place to try if that does not load.
    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        let folder = if tree.exists(dir.join("tests/conftest.py")) { dir.to_owned() } else { dir.join("tests") };
        folder.join(format!("test_{stem}.py"))
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        let CanaryNames { passes, fails, loads, .. } = names;
        let is_strict = if names.loads_need_application { "False" } else { "True" };
        let (imports, repo) = (serde_json::json!(imports), inside::REPO);
        // An installed copy of the project would be the same on both sides. A framework may refuse to load a module
        // until an application has been made, which only the project's own tests know how to do.
        format!(
            "import importlib\nimport traceback\n\ndef {passes}():\n    pass\n\ndef {fails}():\n    assert False\n\n\
             def {loads}():\n    for name in {imports}:\n        try:\n            \
             assert importlib.import_module(name).__file__.startswith('{repo}/')\n        \
             except RuntimeError as error:\n            \
             ours = [it.filename.startswith('{repo}/') for it in traceback.extract_tb(error.__traceback__)[1:]]\n            \
             if {is_strict} or type(error) is not RuntimeError or ours[-1] or not any(ours):\n                raise\n"
        )
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        let only = format!("--only={}", selection.name.replace('.', "::"));
        let options = argv![OUR_OPTIONS, UNFILTERED, only];
        argv!["python", "-m", project.launch, options, selection.target]
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        let options = argv!["-q", "-rpf", "--tb=short", "--maxfail=0", "--continue-on-collection-errors"];
        Some((argv!["python", "-m", project.launch, options, "-p", "no:cacheprovider"], Some("^PASSED (.+)$")))
    }

    fn command_for_groups(&self, project: &ProjectView, groups: &[&TestGroup], limit: Duration) -> Argv {
        let each = format!("--each-within={}", limit.as_secs());
        let options = argv!["--maxfail=0", "--continue-on-collection-errors", "-p", "no:randomly", each];
        argv!["python", "-m", project.launch, OUR_OPTIONS, options, targets_of(groups)]
    }

    fn read_groups(&self, output: &RunnerOutput) -> Vec<ReportedTest> {
        report::read_all(output)
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        report::read(output)
    }

    fn batch(&self, project: &ProjectView, tests: &[&Test]) -> Option<BatchCommand> {
        let tests = tests.iter().flat_map(|test| [dot_relative(project.dir, &test.path), test.name.replace('.', "::")]);
        let start = argv!["python", "-m", "breaker_pytest_batch", project.launch[1..]];
        Some(BatchCommand::OneProcess(argv![start, OUR_OPTIONS, UNFILTERED, "--", tests.collect::<Argv>()]))
    }

    fn pass_among_others(&self, output: &RunnerOutput) -> Option<Outcome> {
        let children: Vec<Child> = serde_json::from_str(output.report).ok()?;
        let child = children.iter().find(|child| child.file == inside::repo(output.test_path))?;
        let finished = &FinishedJob { ending: JobEnding::Exited(child.status), ..output.finished.clone() };
        match self.read(&RunnerOutput { finished, report: &child.events, ..*output }) {
            Reading::Clear(outcome @ Outcome::Passed { .. }) => Some(outcome),
            _ => None,
        }
    }
}
