//! What a report says to a person, and in what order: first what broke, last what was and was not tried.

use std::cmp::Reverse;

use breaker_judge::{EvidenceReason, EvidenceStatus, VerdictCategory, same_failure};
use itertools::Itertools;

use super::cards::{card, explanation, in_one_line, weight};
use super::checked::CheckedLines;
use super::coverage::{ExercisedCode, Reach};
use super::document::{LabelledText, ReportBlock, list};
use super::gaps::GapDetail;
use super::usage::ModelForRole;
use super::{Report, rounds_sections};
use crate::exit::ReviewResult;
use crate::findings::{Acceptance, EarlierState, Finding};
use crate::record::{OWN_TESTS, PROBES, resume_command};
use crate::terminal::{counted, one_line, some_of};

pub(super) fn of(report: &Report) -> Vec<ReportBlock> {
    let target = match &report.rounds {
        Some(rounds) if !rounds.mode.is_about_code() => report.target.clone(),
        _ => format!("{} ({}..{})", report.target, short(&report.base), short(&report.head)),
    };
    let headline = ReportBlock::Headline { result: report.result, summary: report.first_line(), target };
    if report.result == ReviewResult::Skipped {
        return [headline].into_iter().chain(list(report.notes.iter().cloned())).collect();
    }
    let those = |wanted: &dyn Fn(&Finding) -> bool| {
        report.findings.iter().filter(|finding| finding.same_as.is_none() && wanted(finding)).collect_vec()
    };
    let judged = |category| those(&|finding| finding.category() == Some(category));
    let defects = judged(VerdictCategory::Defect)
        .into_iter()
        .sorted_by_key(|finding| (Reverse(finding.severity), finding.verdict.as_ref().map(|verdict| verdict.cost)));
    let defects = defects.collect_vec();
    let cards = |findings: &[&Finding]| findings.iter().map(|finding| card(finding, report)).collect_vec();
    let lines = |findings: Vec<&Finding>| list(findings.iter().map(|finding| in_one_line(finding, report)));
    let sections = [
        ("Accepted", list(report.accepted.iter().map(|acceptance| accepted(acceptance, report)))),
        ("True defects", cards(&defects)),
        (
            "Verified differences, not yet judged",
            cards(&those(&|finding| finding.awaits_judge() && finding.declared.is_none())),
        ),
        ("Declared differences", cards(&those(&|finding| finding.declared.is_some() && finding.verdict.is_none()))),
        ("Could not check", list(report.open_gaps().map(GapDetail::in_words))),
        ("Earlier counterexamples", list(report.findings.iter().filter_map(since))),
        ("Questions for the spec", cards(&judged(VerdictCategory::SpecUndefined))),
        ("Low priority", lines(judged(VerdictCategory::LowPriority))),
        ("Noise", lines(judged(VerdictCategory::Noise))),
        (
            "Unverified",
            lines(those(&|finding| finding.status == EvidenceStatus::Unverified && finding.declared.is_none())),
        ),
        ("Already failing before this change", lines(those(&|finding| finding.reason == EvidenceReason::PreExisting))),
        (
            "Discarded",
            lines(those(&|finding| {
                matches!(finding.reason, EvidenceReason::Refuted | EvidenceReason::Invalid) && finding.earlier.is_none()
            })),
        ),
        (
            "Fix order",
            list(defects.iter().filter(|finding| !finding.accepted).filter_map(|finding| {
                Some(format!("{}: {} ({})", weight(finding)?, one_line(&finding.title), finding.id))
            })),
        ),
    ];
    let closing = [
        ("Unchecked lines", list(report.checked.iter().flat_map(CheckedLines::what_is_left))),
        ("Exercised", list(exercised(&report.exercised).into_iter())),
        ("Notes", list(report.notes.iter().cloned())),
        ("This run", vec![ReportBlock::Facts(about_the_run(report))]),
    ];
    let before = report.rounds.iter().flat_map(rounds_sections::before);
    let after = report.rounds.iter().flat_map(|rounds| rounds_sections::after(rounds, report));
    let present = before.chain(sections).chain(after).chain(closing).filter(|(_, blocks)| !blocks.is_empty());
    [headline]
        .into_iter()
        .chain(
            present.flat_map(|(heading, blocks)| [ReportBlock::Heading(heading.to_owned())].into_iter().chain(blocks)),
        )
        .collect()
}

fn short(id: &str) -> String {
    id.chars().take(8).collect()
}

fn accepted(Acceptance { request, by, covers_run, .. }: &Acceptance, report: &Report) -> String {
    let what = match report.findings.iter().find(|finding| same_failure(&finding.id, &request.id)) {
        Some(finding) => finding.title.as_str(),
        None if let Some(gap) = report.gap_details.iter().find(|gap| gap.id == request.id) => {
            gap.cause.lines().next().unwrap_or_default()
        }
        None if *covers_run => "whatever could not be checked or judged in this commit",
        None => "nothing in this run",
    };
    one_line(&format!("{by} accepted {} ({what}): {}", request.id, request.reason))
}

/// How to get past this result, if it is wrong or an outage is to blame.
fn way_past(report: &Report) -> Option<LabelledText> {
    let (when, ids) = match report.result {
        ReviewResult::Blocked => {
            let blocking = report.findings.iter().filter(|finding| finding.blocks);
            (
                "If a finding is wrong",
                blocking.map(|finding| &finding.id).unique_by(|id| id.split('-').next()).collect_vec(),
            )
        }
        ReviewResult::Unjudged | ReviewResult::Inconclusive if report.pull_request.is_some() => {
            ("To merge this commit all the same", vec![&report.head])
        }
        ReviewResult::Unjudged => {
            let stopping = report.findings.iter().filter(|finding| finding.stops_until_judged());
            let ids = stopping.filter_map(|finding| finding.id.split('-').next()).unique();
            let flags = ids.map(|id| format!("--accept {id}=meant")).join(" ");
            let words = format!("If every difference is meant: `{} {flags}`", resume_command(&report.run));
            return Some(LabelledText::prose("accept", words));
        }
        ReviewResult::Inconclusive if report.open_gaps().any(GapDetail::is_for_a_person) => {
            return Some(LabelledText::prose(
                "accept",
                "If a gap does not matter, give `--accept ID=REASON` with its id",
            ));
        }
        _ => return None,
    };
    let comments = ids.iter().map(|id| format!("`/breaker accept {id} REASON`")).join(", ");
    let flags = ids.iter().map(|id| format!("`--accept {id}=REASON`")).join(", ");
    let how = report
        .pull_request
        .map_or(format!("give {flags}"), |_| format!("someone with write permission can comment {comments}"));
    Some(LabelledText::prose("accept", format!("{when}, {how}")))
}

fn since(finding: &Finding) -> Option<String> {
    let earlier = finding.earlier.as_ref()?;
    let state = match earlier.state {
        EarlierState::Fixed => "Fixed".to_owned(),
        EarlierState::StillFailing => "Still failing".to_owned(),
        EarlierState::NotChecked => format!("Not checked, since {}", explanation(finding)),
    };
    Some(one_line(&format!("{state}: {} ({}, found on {})", finding.title, earlier.id, short(&earlier.head))))
}

fn exercised(items: &[ExercisedCode]) -> Vec<String> {
    let name = |item: &ExercisedCode| match (&item.symbol, item.reach) {
        (Some(symbol), Reach::Entered) => {
            let counts = [(item.tests, "test"), (item.inputs, "input")].into_iter().filter(|(count, _)| *count > 0);
            format!("{symbol} ({})", counts.map(|(count, noun)| counted(count, noun)).join(", "))
        }
        (Some(symbol), _) => symbol.clone(),
        (None, _) => item.file.to_string(),
    };
    let functions = items.iter().filter(|item| item.symbol.is_some()).count();
    let groups =
        items.iter().into_group_map_by(|item| (item.reach, &item.why_not)).into_iter().sorted_by_key(|(key, _)| *key);
    let line = |((reach, why_not), items): ((Reach, &Option<String>), Vec<&ExercisedCode>)| {
        let label = match reach {
            Reach::Entered => format!("Entered {} of {}", items.len(), counted(functions, "changed function")),
            Reach::PackageTested => {
                "A test of the same project ran, but breaker cannot tell whether it used".to_owned()
            }
            Reach::NotExercised => format!("Not exercised, because {}", why_not.as_deref().unwrap_or_default()),
        };
        one_line(&format!("{label}: {}", some_of(items.iter().map(|item| name(item)))))
    };
    groups.map(line).collect()
}

fn about_the_run(report: &Report) -> Vec<LabelledText> {
    let persona_totals = report.personas.iter().map(|totals| {
        format!("{}: {}, {} verified", totals.persona, counted(totals.candidates, "candidate"), totals.verified)
    });
    let has_personas = report.models.iter().any(ModelForRole::is_a_persona)
        || report.findings.iter().any(|finding| ![PROBES, OWN_TESTS].contains(&&*finding.author));
    let mut facts = match &report.rounds {
        Some(rounds) => vec![LabelledText::prose("mode", rounds.mode.to_string())],
        None if !has_personas => Vec::new(),
        None => vec![LabelledText::prose("personas", persona_totals.collect_vec().join("; "))],
    };
    facts.extend(report.own_tests.iter().map(|own| {
        let others = [(own.unaffected, "cannot reach the change"), (own.left_out, "left out")];
        let others = others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("; {count} {what}"));
        LabelledText::prose(
            "tests",
            format!("{} of the project's own tests passed on head{}", own.passed, others.format("")),
        )
    }));
    facts.extend(report.probes.iter().map(|probes| {
        let more = if probes.more > 0 {
            format!("; {} not verified", counted(probes.more, "more difference"))
        } else {
            String::new()
        };
        LabelledText::prose("probes", format!("{} on both sides{more}", counted(probes.inputs, "input")))
    }));
    facts.extend(ModelForRole::facts(&report.models).into_iter().chain(report.usage.facts()));
    facts.push(LabelledText::prose("sandbox", report.sandbox.as_deref().unwrap_or("none")));
    facts.push(LabelledText::literal("record", report.run.as_str()));
    if report.findings.iter().any(Finding::awaits_judge) {
        let resume = resume_command(&report.run);
        facts.push(LabelledText::prose("next", format!("The Judge's requests are saved in the record, under judge/. To have them judged: `{resume} --judge MODEL`")));
    }
    if report.result == ReviewResult::Written {
        facts.push(LabelledText::prose(
            "next",
            "To run them, review the same change with `--candidates` and the record's candidates.json",
        ));
    }
    match &report.rounds {
        Some(rounds) => facts.extend(rounds_sections::next_steps(rounds, report)),
        None => facts.extend(way_past(report)),
    }
    facts
}
