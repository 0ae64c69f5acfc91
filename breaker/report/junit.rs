//! The report as JUnit XML. It has a failure or an error if, and only if, the review's exit code is not zero.

use breaker_judge::{EvidenceReason, EvidenceStatus};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::cards::{card, in_one_line};
use super::gaps::GapDetail;
use super::{Report, text};
use crate::exit::{Exit, ReviewResult};
use crate::findings::Finding;
use crate::terminal::{harmless, one_line};

pub(super) fn render(report: &Report) -> String {
    let has_passed = report.result.exit() == Exit::Success;
    let overall = match report.result {
        ReviewResult::Pass | ReviewResult::Approved | ReviewResult::Answered => TestCaseStatus::success(),
        _ if has_passed => TestCaseStatus::skipped(),
        ReviewResult::Inconclusive => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    let of_finding = |finding: &Finding| {
        let status = match finding.reason {
            _ if !has_passed && (finding.blocks || finding.stops_until_judged()) => {
                TestCaseStatus::non_success(NonSuccessKind::Failure)
            }
            EvidenceReason::Refuted => TestCaseStatus::success(),
            _ => TestCaseStatus::skipped(),
        };
        let whole = (finding.status == EvidenceStatus::Verified).then(|| text::render(&[card(finding, report)]));
        let name = format!("{} ({})", finding.title, finding.id);
        case(&finding.persona.to_string(), &name, status, &in_one_line(finding, report), whole)
    };
    let of_gap = |gap: &GapDetail| {
        let is_open = !gap.accepted && !has_passed;
        let status =
            if is_open { TestCaseStatus::non_success(NonSuccessKind::Error) } else { TestCaseStatus::skipped() };
        case("gaps", &format!("{} ({})", gap.kind, gap.id), status, &gap.cause, gap.log.as_deref().map(harmless))
    };
    let mut suite = TestSuite::new("breaker");
    suite.add_test_case(case("review", "result", overall, &report.headline(), None));
    suite.add_test_cases(report.findings.iter().map(of_finding).chain(report.gap_details.iter().map(of_gap)));
    let xml = quick_junit::Report::new("breaker").add_test_suite(suite).to_string().expect("memory can be written to");
    // XML cannot hold these two, and the library removes only control characters.
    xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn case(group: &str, name: &str, mut status: TestCaseStatus, message: &str, details: Option<String>) -> TestCase {
    status.set_message(one_line(message));
    if let Some(details) = details {
        status.set_description(details);
    }
    let mut case = TestCase::new(one_line(name), status);
    case.set_classname(format!("breaker.{group}"));
    case
}
