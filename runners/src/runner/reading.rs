//! What a runner left behind after one test, and what that is taken to mean.

use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;

use crate::files::Tree;
use crate::outcome::{Failure, Outcome};
use crate::sandbox::{FinishedJob, inside};

/// What one process of a runner left behind, and the test that it was asked for.
#[derive(Clone, Copy)]
pub(crate) struct RunnerOutput<'a> {
    pub finished: &'a FinishedJob,
    /// What the runner wrote to `inside::REPORT`.
    pub report: &'a str,
    pub name: &'a str,
    pub test_path: &'a Utf8Path,
    /// The project's folder.
    pub dir: &'a Utf8Path,
    pub tree: &'a Tree,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Reading {
    Clear(Outcome),
    /// The file loaded and has no test of that name.
    NoSuchTest,
    /// The process ended without a word on the test, either while loading it or while running it.
    Silent,
}

/// One test among several that ran together.
pub(crate) struct ReportedTest {
    /// From the repository's root. `None` if the runner does not say.
    pub file: Option<Utf8PathBuf>,
    /// As `Runner::command` takes it.
    pub name: String,
    pub outcome: Outcome,
}

impl ReportedTest {
    /// `file` is a path in the sandbox. `outcome` is given its path in the repository.
    pub(crate) fn within(file: &str, name: &str, outcome: impl FnOnce(&Utf8Path) -> Outcome) -> Option<Self> {
        let file = Utf8Path::new(file).strip_prefix(inside::REPO).ok()?;
        Some(Self { file: Some(file.to_owned()), name: name.trim().to_owned(), outcome: outcome(file) })
    }
}

impl Reading {
    /// A pass counts only when the summary and the exit status say the same.
    pub(crate) fn passed(all_agree: bool, test_millis: Option<u64>) -> Self {
        Self::Clear(if all_agree {
            Outcome::Passed { test_millis }
        } else {
            Outcome::no_result("the test is reported as passed, but the run as a whole failed")
        })
    }

    pub(crate) fn failed(failure: Failure, all_agree: bool) -> Self {
        Self::Clear(if all_agree {
            Outcome::Failed(failure)
        } else {
            Outcome::no_result("the test is reported as failed, but the run as a whole passed")
        })
    }

    pub(crate) fn no_result(why: &str) -> Self {
        Self::Clear(Outcome::no_result(why))
    }

    pub(crate) fn skipped() -> Self {
        Self::Clear(Outcome::skipped())
    }
}

/// The lines that are such JSON. Others are the test's own output, or were cut off.
pub(crate) fn json_lines<T: DeserializeOwned>(text: &str) -> Vec<T> {
    text.trim_start_matches('\u{feff}').lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// What `read` makes of a run of the test `cuts`.
#[cfg(test)]
pub(crate) fn reading(read: impl Fn(&RunnerOutput) -> Reading, status: i32, report: &str) -> Reading {
    let finished = &FinishedJob::new(crate::sandbox::JobEnding::Exited(status), b"", b"", Default::default());
    let (_scratch, tree) = &crate::files::scratch_folder(&[]);
    read(&RunnerOutput { finished, report, name: "cuts", test_path: "tests/cut.x".into(), dir: "".into(), tree })
}
