//! Reads JUnit XML, in the dialects that runners write it.

use roxmltree::{Document, Node};

use super::reading::{Reading, ReportedTest, RunnerOutput};
use super::stack;
use crate::outcome::{Outcome, colour};

pub(crate) fn read(output: &RunnerOutput) -> Reading {
    let text = colour::stripped_xml(output.report);
    let Ok(report) = Document::parse(&text) else { return Reading::Silent };
    let cases = report.descendants().filter(|node| node.has_tag_name("testcase"));
    let named: Vec<_> =
        cases.clone().filter(|case| is_named(case.attribute("name").unwrap_or_default(), output.name)).collect();
    if let Some(fault) = named.iter().find_map(|case| fault_of(*case)) {
        let text: String = fault.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect();
        let message = fault.attribute("message").filter(|message| !message.is_empty()).unwrap_or(&text);
        let failure = stack::from_text(fault.attribute("type").unwrap_or("failure"), message, &text, output);
        return Reading::failed(failure, !output.finished.succeeded());
    }
    let all_passed = output.finished.succeeded() && cases.clone().all(|case| fault_of(case).is_none());
    match named.iter().find(|case| !case.children().any(|child| child.has_tag_name("skipped"))) {
        Some(case) => {
            let seconds = case.attribute("time").and_then(|time| time.parse::<f64>().ok());
            Reading::passed(all_passed, seconds.map(|seconds| (seconds * 1000.0) as u64))
        }
        None if !named.is_empty() => Reading::skipped(),
        // Some report a file that does not load as a failed test of that file's name.
        None if cases.clone().any(|case| fault_of(case).is_some()) => Reading::Silent,
        None => Reading::NoSuchTest,
    }
}

pub(crate) fn read_all(output: &RunnerOutput) -> Vec<ReportedTest> {
    let text = colour::stripped_xml(output.report);
    let Ok(report) = Document::parse(&text) else { return Vec::new() };
    let reported = |case: Node| {
        let outcome = match fault_of(case).map(|fault| fault.attribute("message").unwrap_or_default()) {
            Some(message) => Outcome::Failed(stack::from_text("failure", message, "", output)),
            None if case.children().any(|child| child.has_tag_name("skipped")) => Outcome::skipped(),
            None => Outcome::Passed { test_millis: None },
        };
        Some(ReportedTest { file: None, name: case.attribute("name")?.to_owned(), outcome })
    };
    report.descendants().filter(|node| node.has_tag_name("testcase")).filter_map(reported).collect()
}

fn fault_of<'a, 'input>(case: Node<'a, 'input>) -> Option<Node<'a, 'input>> {
    case.children().find(|child| child.has_tag_name("failure") || child.has_tag_name("error"))
}

/// A runner may put the test's groups before its name, and its parameters after.
fn is_named(reported: &str, name: &str) -> bool {
    let bare = reported.split(['(', '[']).next().unwrap_or(reported).split(" with data set").next().unwrap_or(reported);
    let ends_with_name = |reported: &str| {
        reported.strip_suffix(name).is_some_and(|before| {
            before.is_empty() || [".", "::", " > ", " - ", "#"].iter().any(|end| before.ends_with(end))
        })
    };
    ends_with_name(reported) || ends_with_name(bare)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::reading::reading;

    #[test]
    fn only_the_named_test_counts_and_the_status_must_agree() {
        let report = |cases: &str| format!("<testsuites>{cases}</testsuites>");
        let passed =
            report("<testcase name='Shop.cuts()' time='0.5'/><testcase name='never cuts'><skipped/></testcase>");
        assert_eq!(reading(read, 0, &passed), Reading::Clear(Outcome::Passed { test_millis: Some(500) }));
        let failed = report("<testcase name='cuts'><failure type='Oops'>at /breaker/repo/lib.x:3</failure></testcase>");
        assert!(
            matches!(reading(read, 1, &failed), Reading::Clear(Outcome::Failed(failure)) if failure.origin.is_some())
        );
        for (status, report) in [(1, &passed), (0, &failed)] {
            assert!(matches!(reading(read, status, report), Reading::Clear(Outcome::NoResult { .. })));
        }
        assert_eq!(reading(read, 1, &failed.replace("'cuts'", "'undercuts'")), Reading::Silent);
        assert_eq!(reading(read, 0, &report("")), Reading::NoSuchTest);
        assert_eq!(reading(read, 0, "<cut off"), Reading::Silent);
        for escape in ["\x1b", "&#27;", "&#x1B;"] {
            let coloured = failed.replace("lib.x", &format!("{escape}[1;31mlib.x{escape}[0m"));
            assert_eq!(reading(read, 1, &coloured), reading(read, 1, &failed));
        }
    }
}
