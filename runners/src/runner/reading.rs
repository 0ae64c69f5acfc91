//! What a runner left behind after one test, and what that is taken to mean.

use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;

use crate::sandbox::{FinishedJob, inside};
use crate::{Failure, Outcome, Tree};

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
    pub(super) fn within(file: &str, name: &str, outcome: impl FnOnce(&Utf8Path) -> Outcome) -> Option<Self> {
        let file = Utf8Path::new(file).strip_prefix(inside::REPO).ok()?;
        Some(Self { file: Some(file.to_owned()), name: name.trim().to_owned(), outcome: outcome(file) })
    }
}

impl Reading {
    /// A pass counts only when the summary and the exit status say the same.
    pub(super) fn passed(all_agree: bool, test_millis: Option<u64>) -> Self {
        Self::Clear(if all_agree {
            Outcome::Passed { test_millis }
        } else {
            Outcome::no_result("the test is reported as passed, but the run as a whole failed")
        })
    }

    pub(super) fn failed(failure: Failure, all_agree: bool) -> Self {
        Self::Clear(if all_agree {
            Outcome::Failed(failure)
        } else {
            Outcome::no_result("the test is reported as failed, but the run as a whole passed")
        })
    }

    pub(super) fn skipped() -> Self {
        Self::Clear(Outcome::skipped())
    }
}

/// The lines that are such JSON. Others are the test's own output, or were cut off.
pub(super) fn json_lines<T: DeserializeOwned>(text: &str) -> Vec<T> {
    text.trim_start_matches('\u{feff}').lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::runner::ALL;
    use crate::sandbox::JobEnding;

    /// Pieces of what the runners print, which chance puts together.
    const PIECES: &[&str] = &[
        "test cuts ... ok\n",
        "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n",
        "test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured\n",
        "---- cuts stdout ----\nthread 'cuts' panicked at é:99999999999:1:\n",
        "\nstack backtrace:\n   at ../../x:0\n",
        r#"<testsuite><testcase name="cuts" time="1e99"/></testsuite>"#,
        r#"<testcase name="cuts"><failure>é:1</failure></testcase>"#,
        "{\"phase\":\"call\",\"outcome\":\"passed\",\"seconds\":-1}\n",
        "{\"name\":\"cuts\",\"suite\":false,\"skipped\":false,\"millis\":1}\n",
        "{\"name\":\"cuts\",\"event\":\"started\"}\n{\"name\":\"cuts\",\"event\":\"ended\",\"millis\":1}\n",
        "{\"Action\":\"pass\",\"Test\":\"cuts\"}\n{\"Action\":\"pass\"}\n",
        r#"{"success":true,"testResults":[{"name":"","status":"passed","assertionResults":[{"title":"cuts","fullName":"cuts","status":"passed"}]}]}"#,
        "1 runs, 1 assertions, 0 failures, 0 errors, 0 skips\n",
        "1 test, 0 failures\n",
        "\u{feff}\0\r\n",
    ];

    #[test]
    fn no_output_makes_a_reader_panic_or_take_a_failed_process_for_a_pass() {
        let (mut random, scratch, mut passes) = (fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap(), 0);
        let tree = &crate::Folder::create(scratch.path()).unwrap();
        for _ in 0..2000 {
            let text: String = (0..random.usize(1..4)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            let text = &text[..text.floor_char_boundary(random.usize(..text.len() * 3))];
            let status = [0, 1, 101][random.usize(..3)];
            let (stdout, stderr) = (text.to_owned(), text.to_owned());
            let finished =
                &FinishedJob { ending: JobEnding::Exited(status), stdout, stderr, duration: Default::default() };
            for runner in ALL {
                let attempt = RunnerOutput {
                    finished,
                    report: text,
                    name: "cuts",
                    test_path: "t.x".into(),
                    dir: "".into(),
                    tree,
                };
                if let Reading::Clear(Outcome::Passed { .. }) = runner.read(&attempt) {
                    assert_eq!(status, 0, "{} on {text:?}", runner.name());
                    passes += 1;
                }
            }
        }
        assert!(passes > 100, "{passes}");
    }

    /// What `read` makes of a run of the test `cuts`.
    pub(crate) fn reading(read: impl Fn(&RunnerOutput) -> Reading, status: i32, report: &str) -> Reading {
        let finished = &FinishedJob {
            ending: JobEnding::Exited(status),
            stdout: String::new(),
            stderr: String::new(),
            duration: Default::default(),
        };
        let scratch = tempfile::tempdir().unwrap();
        let tree = &crate::Folder::create(scratch.path()).unwrap();
        read(&RunnerOutput { finished, report, name: "cuts", test_path: "tests/cut.x".into(), dir: "".into(), tree })
    }
}
