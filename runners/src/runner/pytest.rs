//! pytest.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::{Attempt, Reading, Runner, Selection, arguments_of, keeping};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, python};
use crate::sandbox::{Ending, inside};
use crate::{Folder, Outcome, Project, stack};

const KEPT_OPTIONS: &[&str] = &["-c=", "-o=", "-p=", "-W=", "--import-mode=", "--asyncio-mode=", "--ds=", "--rootdir="];
const NO_TESTS_COLLECTED: Ending = Ending::Exited(5);

pub(super) struct Pytest;

/// One line from `harness/breaker_pytest.py`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    phase: String,
    outcome: String,
    seconds: f64,
    error: String,
    message: String,
    frames: Vec<(Utf8PathBuf, u32)>,
}

impl Runner for Pytest {
    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &python::Python
    }

    fn recognise(&self, words: &[String]) -> Option<Argv> {
        Some(keeping(&["pytest"], arguments_of("pytest", words)?, KEPT_OPTIONS))
    }

    fn detect(&self, _: &Folder, _: &Utf8Path) -> Option<Argv> {
        Some(argv(["pytest"]))
    }

    /// Beside the project's own tests, where their fixtures apply.
    fn test_path(&self, tree: &Folder, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        let is_test = |file: &Utf8PathBuf| {
            file.file_name().is_some_and(|name| name.starts_with("test_") && name.ends_with(".py"))
        };
        let tests = tree.files().into_iter().filter(|file| file.starts_with(dir) && is_test(file));
        let neighbour = tests.min_by_key(|file| file.iter().count()).unwrap_or_else(|| dir.join("tests/test.py"));
        neighbour.with_file_name(format!("test_{stem}.py"))
    }

    fn canary(
        &self,
        _: &Folder,
        _: &Utf8Path,
        names: &CanaryNames,
        imports: &[String],
    ) -> (String, Option<Utf8PathBuf>) {
        let CanaryNames { passes, fails, loads } = names;
        let (imports, repo) = (serde_json::json!(imports), inside::REPO);
        // An installed copy of the project would be the same on both sides.
        let code = format!(
            "import importlib\n\ndef {passes}():\n    pass\n\ndef {fails}():\n    assert False\n\n\
             def {loads}():\n    for name in {imports}:\n        \
             assert importlib.import_module(name).__file__.startswith('{repo}/')\n"
        );
        (code, None)
    }

    fn command(&self, _: &Folder, project: &Project, selection: &Selection) -> Argv {
        let only = format!("--only={}", selection.name.replace('.', "::"));
        let options = argv(["-q", "-x", "--tb=short", "-p", "no:cacheprovider", "-p", "breaker_pytest", &only]);
        [&[python::interpreter(project.dir()), "-m".to_owned()], project.launch(), &options, &selection.target].concat()
    }

    fn read(&self, attempt: &Attempt) -> Reading {
        let events: Vec<Event> = attempt.report.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let with = |outcome: &'static str| events.iter().filter(move |event| event.outcome == outcome);
        if let Some(Event { phase, error, message, frames, .. }) = with("failed").next() {
            return Reading::Clear(match phase.as_str() {
                "collect" => Outcome::NotBuilt,
                "call" => Outcome::Failed(stack::raised(error, message, frames.clone(), attempt.test_path)),
                _ => Outcome::no_result(format!("a fixture failed during {phase}: {error}")),
            });
        }
        let count = |phase: &str| events.iter().filter(|event| event.phase == phase).count();
        let seconds = with("passed").filter(|event| event.phase == "call").map(|event| event.seconds).reduce(f64::max);
        match seconds {
            _ if events.is_empty() && attempt.finished.ending == NO_TESTS_COLLECTED => Reading::NoSuchTest,
            _ if events.is_empty() || count("setup") != count("teardown") => Reading::Silent,
            Some(seconds) => Reading::passed(attempt.finished.succeeded(), Some((seconds * 1000.0) as u64)),
            None => Reading::skipped(),
        }
    }
}
