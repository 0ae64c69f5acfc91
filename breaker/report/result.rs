//! Adds a review up to one result. This is the only place that can say `pass`.

use breaker_change::Persona;
use breaker_judge::{EvidenceReason, EvidenceStatus};
use itertools::Itertools;

use super::checked::CheckedLines;
use super::coverage::Coverage;
use super::usage::{ModelForRole, UsageTotals};
use super::{FORMAT, OwnTestTotals, PersonaTotals, ProbeTotals, Report, checked};
use crate::exit::ReviewResult;
use crate::findings::{Acceptance, Finding, Gap, GapKind};
use crate::record::{GapsAndNotes, OWN_TESTS, OwnTestSummary, PROBES, Record};
use crate::review::{ClassifiedCandidate, ReviewedChange, findings_of};
use crate::terminal::counted;

impl Report {
    pub(crate) fn skipped(record: &Record, reason: &str) -> Self {
        let snapshot = &record.header.snapshot;
        Self {
            format: FORMAT,
            result: ReviewResult::Skipped,
            summary: reason.to_owned(),
            sandbox: None,
            run: record.dir.clone(),
            target: snapshot.description.clone(),
            base: snapshot.base.clone(),
            head: snapshot.head.clone(),
            fail_on: record.fail_on(),
            pull_request: snapshot.pull_request,
            shard: record.header.shard,
            findings: Vec::new(),
            accepted: Vec::new(),
            gaps: Vec::new(),
            gap_details: Vec::new(),
            notes: Vec::new(),
            checked: None,
            own_tests: None,
            exercised: Vec::new(),
            personas: Vec::new(),
            probes: None,
            models: Vec::new(),
            usage: UsageTotals::default(),
            degraded: false,
            rounds: None,
        }
    }

    /// For a change that is skipped for `reason`, unless it has gaps.
    pub(crate) fn unreviewed(record: &Record, reason: &str, lacks: GapsAndNotes, accepted: Vec<Acceptance>) -> Self {
        let mut report = Self { accepted, notes: lacks.notes, ..Self::skipped(record, reason) };
        if !lacks.gaps.is_empty() {
            report.add_gaps(lacks.gaps);
            (report.result, report.summary) = report.conclude(false);
        }
        report
    }

    pub(crate) fn of(
        change: &ReviewedChange,
        record: &Record,
        classified: &[ClassifiedCandidate],
        accepted: Vec<Acceptance>,
    ) -> Self {
        let (journal, write_only) = (&record.journal, record.settings().write_only);
        let mut report = Self::skipped(record, "");
        let coverage = Coverage::of(change, record, classified);
        report.sandbox = journal.sandbox.clone().or(record.sandbox.clone());
        let ids = accepted.iter().map(|acceptance| acceptance.request.id.as_str()).collect_vec();
        let (findings, unclear) = findings_of(change, record, classified, &ids);
        (report.findings, report.accepted) = (findings, accepted);
        let invalid = invalid_personas(&report.findings).map(|cause| Gap::new(GapKind::Model, cause)).collect_vec();
        let of_own_tests = journal.own_tests().flat_map(|own| &own.gaps);
        report.add_gaps(record.gaps.iter().chain(of_own_tests).cloned().chain(unclear).chain(invalid));
        if report.shard.is_some() {
            // What one shard leaves unexercised, another may enter.
        } else if !write_only {
            // With another gap to explain it, that nothing was checked goes without saying.
            if report.gaps.is_empty() || !coverage.is_blank() {
                report.add_gaps(
                    [
                        checked::gaps_in_lines(change, record, &coverage),
                        checked::gaps_in_files(change, record, &coverage),
                    ]
                    .concat(),
                );
            }
            report.add_gaps(checked::gaps_for_a_person(change));
        } else if report.gaps.is_empty() && report.findings.iter().all(|finding| finding.test.is_none()) {
            report.add_gaps([Gap::new(GapKind::Model, "no test was written. Try --focus, or another model")]);
        }
        let of_probes = journal.probe_summaries().flat_map(|summary| summary.leads.iter().chain(&summary.notes));
        let notes = record.notes.iter().chain(journal.own_tests().flat_map(|own| &own.notes)).chain(of_probes);
        report.notes = notes.unique().cloned().collect();
        (report.checked, report.exercised) =
            (record.header.counts_lines.then(|| CheckedLines::of(change, &coverage)), coverage.items());
        for item in report.exercised.iter_mut().filter(|_| write_only) {
            item.why_not.iter_mut().for_each(|why| *why = "nothing was executed".to_owned());
        }
        let sum = |count: fn(&OwnTestSummary) -> usize| journal.own_tests().map(count).sum();
        report.own_tests = journal.own_tests().next().map(|_| OwnTestTotals {
            passed: sum(|own| own.passed),
            left_out: sum(|own| own.left_out),
            unaffected: sum(|own| own.unaffected),
        });
        report.personas = persona_totals(record, &report.findings);
        let summaries = change.projects.iter().flat_map(|project| journal.probes_of(project));
        let totals = summaries.map(|summary| ProbeTotals { inputs: summary.inputs, more: summary.more });
        report.probes =
            totals.reduce(|sum, next| ProbeTotals { inputs: sum.inputs + next.inputs, more: sum.more + next.more });
        (report.models, report.usage, report.degraded) =
            (ModelForRole::all(journal), UsageTotals::of(journal), journal.is_degraded);
        (report.result, report.summary) = report.conclude(write_only);
        if report.result == ReviewResult::Pass
            && journal.candidates.iter().all(|recorded| [PROBES, OWN_TESTS].contains(&&*recorded.author()))
        {
            report.summary += " (no model wrote tests)";
        }
        let declared = report.findings.iter().filter(|finding| finding.declared.is_some()).count();
        if declared > 0 {
            report.summary += &format!(" ({})", counted(declared, "declared difference"));
        }
        let accepted = report.findings.iter().filter(|finding| finding.accepted).count();
        if accepted > 0 {
            report.summary += &format!(" ({} accepted)", counted(accepted, "finding"));
        }
        if report.degraded {
            report.summary += " (degraded: the last resort wrote tests, and may find less)";
        }
        report
    }

    pub(super) fn conclude(&self, write_only: bool) -> (ReviewResult, String) {
        let count = |wanted: fn(&Finding) -> bool| self.findings.iter().filter(|finding| wanted(finding)).count();
        let blocking = self.findings.iter().filter(|finding| finding.blocks);
        let blocking = blocking.unique_by(|finding| finding.same_as.as_ref().unwrap_or(&finding.id)).count();
        let unjudged = count(Finding::stops_until_judged);
        let has_gaps = self.open_gaps().next().is_some();
        let waiver = self.accepted.iter().find(|acceptance| acceptance.covers_run);
        if blocking > 0 {
            (ReviewResult::Blocked, format!("the Judge confirmed {}", counted(blocking, "true defect")))
        } else if let Some(waiver) = waiver.filter(|_| unjudged > 0 || has_gaps) {
            let flaw = if unjudged > 0 { "has unjudged differences" } else { "could not be fully checked" };
            (ReviewResult::Accepted, format!("this commit {flaw}, and {} accepted that", waiver.by))
        } else if unjudged > 0 {
            (ReviewResult::Unjudged, format!("{} waiting for a Judge", counted(unjudged, "verified difference")))
        } else if has_gaps {
            (ReviewResult::Inconclusive, "the change could not be fully checked".to_owned())
        } else if let Some(shard) = self.shard.filter(|_| !write_only) {
            (
                ReviewResult::Partial,
                format!("nothing blocks in shard {shard}; `breaker merge` gives the review's result"),
            )
        } else if !self.gap_details.is_empty() {
            (
                ReviewResult::Accepted,
                format!("nothing blocks, with {} accepted", counted(self.gap_details.len(), "gap")),
            )
        } else if write_only {
            (
                ReviewResult::Written,
                format!(
                    "{} in {}, not run",
                    counted(count(|finding| finding.test.is_some()), "test"),
                    self.run.join("tests")
                ),
            )
        } else {
            (ReviewResult::Pass, "nothing blocks".to_owned())
        }
    }
}

fn invalid_personas(findings: &[Finding]) -> impl Iterator<Item = String> {
    let all_invalid = Persona::ALL.into_iter().filter(|persona| {
        let mut tests = findings
            .iter()
            .filter(|finding| {
                finding.persona == *persona
                    && finding.test.is_some()
                    && ![PROBES, OWN_TESTS].contains(&&*finding.author)
                    && finding.earlier.is_none()
            })
            .peekable();
        tests.peek().is_some() && tests.all(|finding| finding.reason == EvidenceReason::Invalid)
    });
    all_invalid
        .map(|persona| format!("every test of the {persona} persona was invalid; the reasons are under Discarded"))
}

fn persona_totals(record: &Record, findings: &[Finding]) -> Vec<PersonaTotals> {
    let totals = |persona| {
        let own = findings.iter().filter(|finding| finding.persona == persona && finding.author != OWN_TESTS);
        PersonaTotals {
            persona,
            candidates: own.clone().count(),
            verified: own.filter(|finding| finding.status == EvidenceStatus::Verified).count(),
        }
    };
    let asked = record.settings().personas().collect_vec();
    Persona::ALL
        .into_iter()
        .map(totals)
        .filter(|totals| totals.candidates > 0 || asked.contains(&totals.persona))
        .collect()
}
