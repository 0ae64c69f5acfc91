//! Reads what Rust's test harness prints. Its JSON output needs a nightly compiler.
//!
//! A test's captured output can imitate any line, but it cannot follow the summary or set the exit status.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use regex::{Regex, regex};

use crate::outcome::{Failure, Outcome};
use crate::runner::{Reading, ReportedTest, RunnerOutput, each_test, stack};
use crate::sandbox::JobEnding;

static SUMMARY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored;.*\s*\z").unwrap());

pub(super) fn read(output: &RunnerOutput) -> Reading {
    read_with(output, JobEnding::Exited(101), captured_in(&output.finished.stdout))
}

fn captured_in(printed: &str) -> &str {
    let captured = printed.split_once(" stdout ----\n").map_or("", |(_, rest)| rest);
    captured.rsplit_once("\nfailures:\n").map_or(captured, |(before, _)| before)
}

/// The tests that ran one by one, and the documentation tests, which cannot.
pub(super) fn read_all(output: &RunnerOutput) -> Vec<ReportedTest> {
    // The name of a documentation test has its line, which any edit above it moves.
    let example_pattern = regex!(r"(?m)^test (.+? -.*?) ?\(line \d+\).* \.\.\. (ok|FAILED)$");
    let examples = example_pattern.captures_iter(&output.finished.stdout).map(|found| {
        let outcome = match &found[2] {
            "ok" => Outcome::Passed { test_millis: None },
            _ => Outcome::Failed(stack::raised("error", "the example fails", [], output.test_path)),
        };
        ReportedTest { file: None, name: found[1].to_owned(), outcome }
    });
    let tests = each_test::read(output, |_, succeeded, printed| match SUMMARY.captures(printed)?.extract().1 {
        ["1", "0", "0"] if succeeded => Some(Outcome::Passed { test_millis: None }),
        ["0", "0", _] => Some(Outcome::skipped()),
        _ => Some(Outcome::Failed(failure(output, captured_in(printed)))),
    });
    tests.into_iter().chain(examples).collect()
}

/// `on_failure` is the runner's status for a failed test, and `printed` is what the test wrote.
pub(super) fn read_with(output: &RunnerOutput, on_failure: JobEnding, printed: &str) -> Reading {
    let RunnerOutput { finished, name, .. } = output;
    let Some(summary) = SUMMARY.captures(&finished.stdout) else { return Reading::Silent };
    let named = finished.stdout.contains(&format!("test {name} "));
    match summary.extract().1 {
        ["1", "0", "0"] => Reading::passed(named && finished.succeeded(), None),
        ["0", "1", "0"] if named && finished.ending == on_failure => {
            Reading::Clear(Outcome::Failed(failure(output, printed)))
        }
        ["0", "0", "1"] => Reading::skipped(),
        ["0", "0", "0"] => Reading::NoSuchTest,
        _ => Reading::no_result("the test's result, the summary and the exit status disagree"),
    }
}

/// The last panic is the one that failed the test; earlier ones were caught, or were on other threads.
fn failure(output: &RunnerOutput, captured: &str) -> Failure {
    let panic_pattern = regex!(r"(?m)^thread '.*' (?:\(\d+\) )?panicked at (.+):(\d+):\d+:$");
    let Some(panic) = panic_pattern.captures_iter(captured).last() else {
        return stack::raised("error", captured, [], output.test_path);
    };
    let after = &captured[panic.get_match().end()..];
    let (message, backtrace) = after.split_once("\nstack backtrace:\n").unwrap_or((after, ""));
    // The outermost closure is the harness's wrapper, which points at the test's first line.
    let backtrace = backtrace.rsplit_once("{{closure}}").map_or(backtrace, |(inner, _)| inner);
    let frames = regex!(r"(?m)^ +at (.+?):(\d+)(?::\d+)?$")
        .captures_iter(backtrace)
        .filter_map(|frame| Some((in_package(output.dir, &frame[1]), frame[2].parse().ok()?)));
    // The panic's own location comes first: `#[track_caller]` puts the blame for a misused function on its caller.
    let location = in_workspace(output, &panic[1]).zip(panic[2].parse().ok());
    stack::raised("panic", message, location.into_iter().chain(frames), output.test_path)
}

/// A backtrace gives paths from the folder that the test ran in, which is the package's.
fn in_package(dir: &Utf8Path, path: &str) -> Utf8PathBuf {
    match path.strip_prefix("./") {
        Some(path) => dir.join(path),
        None => Utf8Path::new("/").join(path),
    }
}

/// A panic gives its path from the workspace's root, which is the package's folder or one above it.
fn in_workspace(RunnerOutput { dir, tree, test_path, .. }: &RunnerOutput, path: &str) -> Option<Utf8PathBuf> {
    let places = dir.ancestors().map(|root| root.join(path));
    let known = places.filter(|place| place.is_absolute() || place == test_path || tree.is_file(place));
    known.min_by_key(|place| !place.starts_with(dir))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;
    use crate::outcome::Place;
    use crate::sandbox::FinishedJob;

    fn reading(status: i32, stdout: &str) -> Reading {
        let finished = &FinishedJob::new(JobEnding::Exited(status), stdout.as_bytes(), b"", Default::default());
        let (_scratch, tree) = &scratch_folder(&[]);
        ["crates/a/src/lib.rs", "crates/b/src/lib.rs"].iter().for_each(|path| tree.write(path, "").unwrap());
        let (test_path, dir) = ("crates/a/tests/cut.rs".into(), "crates/a".into());
        read(&RunnerOutput { finished, report: "", name: "cuts", test_path, dir, tree })
    }

    const PASSED: &str =
        "\nrunning 1 test\ntest cuts ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n\n";

    #[test]
    fn a_panic_is_placed_in_the_project_and_in_the_test() {
        let stdout = "test cuts ... FAILED\n\nfailures:\n\n---- cuts stdout ----\n\n\
            thread 'cuts' (7) panicked at crates/a/src/lib.rs:4:10:\nnot a boundary\nstack backtrace:\n   0: panic_fmt\n     \
            at /rustc/0/library/core/src/panicking.rs:80:14\n   1: a::cut\n     at ./src/lib.rs:4:10\n   2: cut::cuts\n     \
            at ./tests/cut.rs:3:5\n\nfailures:\n    cuts\n\ntest result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured\n";
        let Reading::Clear(Outcome::Failed(failure)) = reading(101, stdout) else { panic!("not read as a failure") };
        assert_eq!(failure.message, "not a boundary");
        assert_eq!(failure.origin, Some(Place { file: "crates/a/src/lib.rs".into(), line: 4 }));
        assert_eq!(failure.test_lines, [3]);

        for (reported, origin) in
            [("crates/b/src/lib.rs", "crates/b/src/lib.rs"), ("library/core/src/str.rs", "crates/a/src/lib.rs")]
        {
            let Reading::Clear(Outcome::Failed(failure)) =
                reading(101, &stdout.replace("crates/a/src/lib.rs", reported))
            else {
                panic!("not read as a failure")
            };
            assert_eq!(failure.origin.unwrap().file, origin);
        }
    }

    #[test]
    fn a_forged_pass_in_captured_output_does_not_hide_the_failure() {
        let stdout = format!(
            "test cuts ... FAILED\n---- cuts stdout ----\n{PASSED}test result: FAILED. 0 passed; 1 failed; 0 ignored;\n"
        );
        assert!(matches!(reading(101, &stdout), Reading::Clear(Outcome::Failed(_))));
    }

    #[test]
    fn a_pass_needs_the_name_the_summary_and_the_status() {
        assert_eq!(reading(0, PASSED), Reading::Clear(Outcome::Passed { test_millis: None }));
        assert!(matches!(reading(101, PASSED), Reading::Clear(Outcome::NoResult { .. })));
        assert!(matches!(reading(0, &PASSED.replace("cuts", "other")), Reading::Clear(Outcome::NoResult { .. })));
        assert_eq!(reading(0, "\nrunning 1 test\ntest cuts ... ok\n"), Reading::Silent);
    }
}
