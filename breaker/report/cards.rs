//! One finding in words: in full as a card, or in a line.

use breaker_change::source_of_test;
use breaker_judge::{EvidenceReason, EvidenceStatus, VerdictCategory};
use breaker_runners::Language;
use itertools::Itertools;

use super::Report;
use super::document::{LabelledText, ReportBlock, TestListing};
use crate::findings::{Finding, SideOutcome};
use crate::record::{OWN_TESTS, PROBES};
use crate::terminal::one_line;

const MAX_OUTCOME_LINES: usize = 8;

pub(super) fn weight(finding: &Finding) -> Option<String> {
    finding.verdict.as_ref().map(|verdict| format!("{} severity, cost {}", verdict.severity, verdict.cost))
}

fn place(finding: &Finding) -> Option<String> {
    let line = finding.line.map_or(String::new(), |line| format!(":{line}"));
    let symbol = finding.symbol.as_ref().map_or(String::new(), |symbol| format!(" in {symbol}"));
    finding.file.as_ref().map(|file| format!("{file}{line}{symbol}"))
}

fn companions<'a>(finding: &'a Finding, report: &'a Report) -> impl Iterator<Item = String> {
    let others = report.findings.iter().filter(|other| other.same_as.as_ref() == Some(&finding.id));
    // The probes' examples of one cause have one title.
    let words =
        |other: &'a Finding| other.conditions.as_ref().filter(|_| other.author == PROBES).unwrap_or(&other.title);
    others.map(move |other| format!("{} ({})", one_line(words(other)), other.id))
}

pub(super) fn card(finding: &Finding, report: &Report) -> ReportBlock {
    let is_own = finding.author == OWN_TESTS;
    let given = |label, text: &Option<String>| {
        (!is_own).then(|| LabelledText::prose(label, text.as_deref().unwrap_or("not given")))
    };
    let outcome = |label, side: &Option<SideOutcome>| {
        side.as_ref().map(|side| {
            LabelledText::literal(
                label,
                side.outcome.lines().filter(|line| !line.trim().is_empty()).take(MAX_OUTCOME_LINES).join("\n"),
            )
        })
    };
    let is_question = finding.category() == Some(VerdictCategory::SpecUndefined);
    let severity = match (weight(finding), finding.severity) {
        (Some(weight), _) if finding.accepted => format!("{weight}; accepted"),
        (Some(weight), _) if finding.category() == Some(VerdictCategory::Defect) && !finding.blocks => {
            format!("{weight}; below --fail-on {}", report.fail_on)
        }
        (Some(weight), _) => weight,
        (None, Some(claimed)) => format!("{claimed} severity claimed"),
        (None, None) => "severity not judged".to_owned(),
    };
    let facts = [
        finding.input.as_ref().map(|input| LabelledText::literal("input", input)),
        if finding.reason == EvidenceReason::NewCode {
            Some(LabelledText::prose("base", "does not have this code"))
        } else {
            outcome("base", &finding.base)
        },
        outcome("head", &finding.head),
        place(finding).map(|place| LabelledText::literal("where", place)),
        finding.declared.as_ref().map(|why| LabelledText::prose("declared", why)),
        given("when", &finding.conditions),
        given("impact", &finding.impact),
        given("fix", &finding.fix),
        finding
            .verdict
            .as_ref()
            .map(|verdict| LabelledText::prose(if is_question { "assumes" } else { "judge" }, &verdict.reason)),
        Some(LabelledText::prose("rating", format!("{severity}; {} confidence", finding.confidence))),
        Some(LabelledText::prose(
            "found",
            format!(
                "by {}{}, as {}; id {}",
                if is_own { "the project's own tests".to_owned() } else { finding.found_by.iter().join(" and ") },
                if finding.author == PROBES { " probes" } else { "" },
                finding.reason,
                finding.id
            ),
        )),
    ];
    let also = companions(finding, report).map(|other| LabelledText::prose("also", other));
    let test = finding.test.as_ref().map(|test| TestListing {
        caption: test.attach.as_ref().map_or(test.path.to_string(), |parent| {
            format!("{}, as a module of {}", test.path.as_str(), parent.as_str())
        }),
        language: Language::of(&test.path).map_or("text".to_owned(), |language| language.to_string()),
        code: if test.own.is_some() { source_of_test(&test.path, &test.code, &test.name) } else { test.code.clone() },
    });
    ReportBlock::Card { title: finding.title.clone(), facts: facts.into_iter().flatten().chain(also).collect(), test }
}

pub(super) fn in_one_line(finding: &Finding, report: &Report) -> String {
    let tag = if finding.status == EvidenceStatus::Unverified { "[UNVERIFIED] " } else { "" };
    let why = finding
        .verdict
        .as_ref()
        .map_or_else(|| format!("{}: {}", finding.reason, explanation(finding)), |verdict| verdict.reason.clone());
    let labels = [Some(finding.id.clone()), Some(finding.found_by.iter().join(" and ")), place(finding)]
        .into_iter()
        .flatten()
        .join(", ");
    let also: String = companions(finding, report).map(|other| format!(" Also: {other}.")).collect();
    one_line(&format!("{tag}{} ({labels}). {why}{also}", finding.title))
}

pub(super) fn explanation(finding: &Finding) -> String {
    let first_line = |side: &Option<SideOutcome>| {
        side.as_ref().and_then(|side| side.outcome.lines().next()).unwrap_or("was not run").to_owned()
    };
    let first_error = finding
        .head
        .iter()
        .flat_map(|head| head.log.lines())
        .find(|line| line.starts_with("error") || line.contains("Error"));
    match finding.reason {
        EvidenceReason::NotRun if finding.test.is_none() => "there is no test for it".to_owned(),
        EvidenceReason::NotRun => "its test was not executed".to_owned(),
        EvidenceReason::Refuted => "the test passes on head".to_owned(),
        EvidenceReason::Flaky => "the test does not fail the same way every time".to_owned(),
        EvidenceReason::ApiChanged => "the test passes on base and does not build on head".to_owned(),
        EvidenceReason::NoOracle => "the code is new, and nothing shows that the expected result is right".to_owned(),
        EvidenceReason::NoBaseline => format!(
            "the test fails on head, and on base it {}",
            finding.base.as_ref().map_or("was not run", |base| &base.outcome)
        ),
        EvidenceReason::Invalid => match first_line(&finding.head).as_str() {
            "does not build" => format!(
                "the test does not build{}",
                first_error.map_or(String::new(), |error| format!(" ({})", error.trim()))
            ),
            outcome if let Some(why) = outcome.strip_prefix("gives no result: ") => why.to_owned(),
            _ => "the test uses none of the project's code".to_owned(),
        },
        EvidenceReason::PreExisting
        | EvidenceReason::Regression
        | EvidenceReason::NewCode
        | EvidenceReason::UnmetClaim => {
            format!("on base too the test {}", first_line(&finding.base))
        }
    }
}
