//! Adds a review up to one result. This is the only place that can say `pass`.

use breaker_judge::{Health, Reason, Status, modules_broken_by_the_change};
use breaker_personas::Persona;
use breaker_runners::{Canaries, Run, excerpt, remedy_for};
use itertools::Itertools;

use super::coverage::Coverage;
use super::{Bill, Casting, Finding, ProbeTotals, Report, Tally, finding};
use crate::exit::Conclusion;
use crate::record::{FORMAT, PROBES, Record};
use crate::review::{Assessment, Review};
use crate::terminal::counted;

const MAX_LOG_BYTES: usize = 1500;

impl Report {
    pub(crate) fn skipped(record: &Record, reason: &str) -> Self {
        let snapshot = &record.header.snapshot;
        Self {
            format: FORMAT,
            result: Conclusion::Skipped,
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
            notes: Vec::new(),
            exercised: Vec::new(),
            personas: Vec::new(),
            probes: None,
            models: Vec::new(),
            usage: Bill::default(),
            degraded: false,
            advice: None,
        }
    }

    pub(crate) fn of(review: &Review, assessments: &[Assessment]) -> Self {
        let (journal, write_only) = (&review.record.journal, review.settings().write_only);
        let mut report = Self::skipped(&review.record, "");
        let coverage = Coverage::of(review, assessments);
        report.sandbox = journal.sandbox.clone().or(review.sandbox.clone());
        let (findings, unclear) = findings_of(review, assessments);
        report.findings = findings;
        report.accepted = review.acceptances.clone();
        report.gaps =
            review.gaps.iter().cloned().chain(unclear).chain(invalid_personas(&report.findings)).unique().collect();
        if report.shard.is_some() {
            // What one shard leaves unexercised, another may enter.
        } else if !write_only {
            report.gaps.extend(coverage.gaps(review, report.gaps.is_empty()));
        } else if report.gaps.is_empty() && report.findings.iter().all(|finding| finding.test.is_none()) {
            report.gaps.push("no test was written. Try --focus, or another model".to_owned());
        }
        report.notes = review.notes.iter().unique().cloned().collect();
        report.exercised = coverage.items;
        report.personas = tallies(review, &report.findings);
        let accounts = review.projects.iter().flat_map(|project| journal.probes_of(project));
        let totals = accounts.map(|account| ProbeTotals { inputs: account.inputs, more: account.more });
        report.probes =
            totals.reduce(|sum, next| ProbeTotals { inputs: sum.inputs + next.inputs, more: sum.more + next.more });
        (report.models, report.usage, report.degraded) =
            (Casting::all(journal), Bill::of(journal), journal.is_degraded);
        (report.result, report.summary) = report.conclude(write_only);
        if report.result == Conclusion::Pass && journal.entries.iter().all(|entry| entry.author() == PROBES) {
            report.summary += " (probes only: no model wrote tests)";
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

    pub(super) fn conclude(&self, write_only: bool) -> (Conclusion, String) {
        let count = |wanted: fn(&Finding) -> bool| self.findings.iter().filter(|finding| wanted(finding)).count();
        let blocking = self.findings.iter().filter(|finding| finding.blocks);
        let blocking = blocking.unique_by(|finding| finding.same_as.as_ref().unwrap_or(&finding.id)).count();
        let unjudged = count(|finding| finding.awaits_judge() && !finding.accepted);
        let waiver = self.accepted.iter().find(|acceptance| acceptance.covers_run);
        if blocking > 0 {
            (Conclusion::Blocked, format!("the Judge confirmed {}", counted(blocking, "true defect")))
        } else if let Some(waiver) = waiver.filter(|_| unjudged > 0 || !self.gaps.is_empty()) {
            let flaw = if unjudged > 0 { "has unjudged differences" } else { "could not be fully checked" };
            (Conclusion::Accepted, format!("this commit {flaw}, and {} accepted that", waiver.by))
        } else if unjudged > 0 {
            (Conclusion::Unjudged, format!("{} waiting for a Judge", counted(unjudged, "verified difference")))
        } else if !self.gaps.is_empty() {
            (Conclusion::Inconclusive, "the change could not be fully checked".to_owned())
        } else if let Some(shard) = self.shard.filter(|_| !write_only) {
            (Conclusion::Partial, format!("nothing blocks in shard {shard}; `breaker merge` gives the review's result"))
        } else if write_only {
            (
                Conclusion::Written,
                format!(
                    "{} in {}, not run",
                    counted(count(|finding| finding.test.is_some()), "test"),
                    self.run.join("tests")
                ),
            )
        } else {
            (Conclusion::Pass, "changed code was exercised, and nothing blocks".to_owned())
        }
    }
}

/// Which canary misbehaved, the setting that may mend it, and the logs.
pub(crate) fn canary_trouble(canary: &str, run: &Run, canaries: &Canaries) -> String {
    let hooks: String = (canaries.failed_hooks.iter())
        .map(|hook| format!("\nBefore that, `{}` had failed:\n{}", hook.command, excerpt(&hook.log, MAX_LOG_BYTES)))
        .collect();
    format!(
        "{}. There, {canary} {}{hooks}",
        remedy_for(&format!("{}\n{}", run.outcome.describe(), run.log)),
        account(run)
    )
}

fn account(run: &Run) -> String {
    format!("{}. It was run with `{}`:\n{}", run.outcome.describe(), run.command, excerpt(&run.log, MAX_LOG_BYTES))
}

pub(crate) fn canary_gaps(review: &Review) -> Vec<String> {
    let mut gaps = Vec::new();
    let tested = review.record.journal.entries.iter().filter_map(|entry| review.project_of(&entry.candidate));
    for project in tested.chain(review.projects.iter().cloned()).unique() {
        let sides = review.record.journal.sides(&project);
        // Head's trouble is most often base's too, and is enough to read.
        let misbehaved = [("head", sides.head), ("base", sides.base)].into_iter().find_map(|(side, canaries)| {
            match Health::of(canaries?) {
                Health::Misbehaved { canary, run } => {
                    Some(format!("`{project}` does not work on {side}. {}", canary_trouble(canary, run, canaries?)))
                }
                Health::Sound => None,
            }
        });
        match misbehaved {
            Some(gap) => gaps.push(gap),
            None => gaps.extend(modules_broken_by_the_change(sides).into_iter().map(|load| {
                format!(
                    "{} cannot be loaded on head. A test that only loads it {}",
                    load.files.iter().join(", "),
                    account(&load.run)
                )
            })),
        }
    }
    gaps
}

/// With the gaps that some of them leave.
pub(crate) fn findings_of(review: &Review, assessments: &[Assessment]) -> (Vec<Finding>, Vec<String>) {
    let findings = finding::all(review, assessments, review.record.fail_on());
    let open = findings.iter().filter(|finding| !finding.accepted);
    let unexplained =
        open.clone().filter(|finding| finding.reason == Reason::ApiChanged && !review.change.alters_declarations());
    let unexplained = unexplained.map(|finding| {
        format!(
            "{} passes on base and cannot be loaded on head, though no declaration changed: {}",
            finding.id, finding.title
        )
    });
    let without_baseline = open.filter(|finding| finding.reason == Reason::NoBaseline);
    let without_baseline = without_baseline.map(|finding| {
        format!("{} fails on head, but base gives nothing to compare with: {}", finding.id, finding.title)
    });
    let gaps = unexplained.chain(without_baseline).collect();
    (findings, gaps)
}

fn invalid_personas(findings: &[Finding]) -> impl Iterator<Item = String> {
    let all_invalid = Persona::ALL.into_iter().filter(|persona| {
        let mut tests = findings
            .iter()
            .filter(|finding| {
                finding.persona == *persona
                    && finding.test.is_some()
                    && finding.author != PROBES
                    && finding.earlier.is_none()
            })
            .peekable();
        tests.peek().is_some() && tests.all(|finding| finding.reason == Reason::Invalid)
    });
    all_invalid
        .map(|persona| format!("every test of the {persona} persona was invalid; the reasons are under Discarded"))
}

fn tallies(review: &Review, findings: &[Finding]) -> Vec<Tally> {
    let tally = |persona| {
        let own = findings.iter().filter(|finding| finding.persona == persona);
        Tally {
            persona,
            candidates: own.clone().count(),
            verified: own.filter(|finding| finding.status == Status::Verified).count(),
        }
    };
    let asked = review.settings().personas().collect_vec();
    Persona::ALL.into_iter().map(tally).filter(|tally| tally.candidates > 0 || asked.contains(&tally.persona)).collect()
}
