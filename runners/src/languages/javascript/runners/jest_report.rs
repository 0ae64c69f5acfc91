//! Reads the JSON report that Jest writes and Vitest copies.

use itertools::Itertools;
use regex::regex;
use serde::Deserialize;

use super::{parse_report, titles, titles_pattern, v8};
use crate::outcome::{Failure, FailureKind, Outcome, colour};
use crate::runner::{Reading, ReportedTest, RunnerOutput, Selection};
use crate::sandbox::inside;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    success: bool,
    test_results: Vec<FileResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileResult {
    name: String,
    status: String,
    assertion_results: Vec<TestResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TestResult {
    title: String,
    full_name: String,
    status: String,
    duration: Option<f64>,
    failure_messages: Option<Vec<String>>,
}

/// Both runners match the pattern against the titles of the groups and the test, joined.
pub(super) fn name_pattern(selections: &[Selection]) -> String {
    let patterns = selections.iter().map(|selection| format!("(^| ){}$", titles_pattern(&selection.name)));
    format!("--testNamePattern={}", patterns.unique().join("|"))
}

/// The run as a whole may have failed, if some other file accounts for that.
pub(super) fn pass_among_others(output: &RunnerOutput) -> Option<Outcome> {
    let report: Report = parse_report(output.report)?;
    let all_passed = report.test_results.iter().all(|file| file.status != "failed");
    let own = inside::repo(output.test_path);
    let file = report.test_results.iter().find(|file| file.name == own && file.status != "failed")?;
    let mut named = file.assertion_results.iter().filter(|test| is_named(test, output));
    let test = named.next().filter(|test| test.status == "passed" && named.next().is_none())?;
    let all_agree = all_passed == report.success && all_passed == output.finished.succeeded();
    all_agree.then(|| Outcome::Passed { test_millis: test.duration.map(|millis| millis as u64) })
}

fn is_named(test: &TestResult, output: &RunnerOutput) -> bool {
    titles(output.name).contains(&test.title.as_str()) || test.full_name.trim() == output.name
}

pub(super) fn read(output: &RunnerOutput) -> Reading {
    let Some(report) = parse_report::<Report>(output.report) else { return Reading::Silent };
    let Some(file) = report.test_results.iter().find(|file| file.name.ends_with(output.test_path.as_str())) else {
        return Reading::no_result("the runner's settings do not take this file for a test");
    };
    let named = file.assertion_results.iter().filter(|test| is_named(test, output));
    let Some(test) = named.max_by_key(|test| test.status == "failed") else {
        return match (file.status.as_str(), file.assertion_results.is_empty()) {
            ("failed", true) => Reading::Silent,
            _ => Reading::NoSuchTest,
        };
    };
    match test.status.as_str() {
        "passed" => {
            Reading::passed(report.success && output.finished.succeeded(), test.duration.map(|millis| millis as u64))
        }
        "failed" => Reading::Clear(Outcome::Failed(failure(test, output))),
        // Vitest leaves a test as pending when its worker dies.
        "pending" | "running" if !output.finished.succeeded() => Reading::Silent,
        _ => Reading::skipped(),
    }
}

pub(super) fn read_all(output: &RunnerOutput) -> Vec<ReportedTest> {
    let files = parse_report::<Report>(output.report).map_or_else(Vec::new, |report| report.test_results);
    let tests = files.iter().flat_map(|file| file.assertion_results.iter().map(move |test| (file, test)));
    let reported = |(file, test): (&FileResult, &TestResult)| {
        ReportedTest::within(&file.name, &test.full_name, |test_path| match test.status.as_str() {
            "passed" => Outcome::Passed { test_millis: test.duration.map(|millis| millis as u64) },
            "failed" => Outcome::Failed(failure(test, &RunnerOutput { test_path, ..*output })),
            _ => Outcome::skipped(),
        })
    };
    tests.filter_map(reported).collect()
}

fn failure(test: &TestResult, output: &RunnerOutput) -> Failure {
    let timed_out_pattern = regex!(r"(?:Test timed out in|Exceeded timeout of) (\d+) ?ms");
    let stack = test.failure_messages.iter().flatten().next().map_or("", String::as_str);
    let stack = colour::stripped(stack);
    // For a timeout Vitest reports a placeholder, and gives the limit only on the console.
    let details = if stack.starts_with("Error: STACK_TRACE_ERROR") { &output.finished.stderr } else { &stack };
    match timed_out_pattern.captures(details).and_then(|found| Some((found[1].parse().ok()?, found[0].to_owned()))) {
        Some((limit_millis, message)) => Failure::without_stack(FailureKind::RunnerTimeout { limit_millis }, message),
        None => v8::failure(&stack, output.test_path),
    }
}
