//! Makes findings of the classified candidates, and brings together those with one cause.

use std::collections::HashMap;

use breaker_change::Confidence;
use breaker_judge::{BaseRuns, EvidenceReason, EvidenceStatus, Verdict, VerdictCategory, group_by_cause, same_failure};
use breaker_runners::{Outcome, Run};
use itertools::Itertools;

use super::change::ReviewedChange;
use super::classification::ClassifiedCandidate;
use crate::findings::{EarlierFinding, EarlierState, Finding, Gap, GapKind, SideOutcome};
use crate::record::{CandidateSource, EarlierCounterexample, OWN_TESTS, PROBES, Record, RecordedCandidate};
use crate::terminal::counted;

/// With the gaps that some of them leave. `accepted` are ids.
pub(crate) fn findings_of(
    change: &ReviewedChange,
    record: &Record,
    classified: &[ClassifiedCandidate],
    accepted: &[&str],
) -> (Vec<Finding>, Vec<Gap>) {
    let findings = all(record, classified, accepted);
    // The project's own tests have gaps of their own.
    let open = findings.iter().filter(|finding| !finding.accepted && finding.author != OWN_TESTS);
    let unexplained =
        open.clone().filter(|finding| finding.reason == EvidenceReason::ApiChanged && !change.alters_declarations());
    let unexplained = unexplained.map(|finding| {
        format!(
            "{} passes on base and cannot be loaded on head, though no declaration changed: {}",
            finding.id, finding.title
        )
    });
    let silenced = classified.iter().filter(|it| !accepted.contains(&it.id.as_str()) && !change.alters_declarations());
    let silenced = silenced.filter_map(|ClassifiedCandidate { index, id, .. }| {
        let recorded @ RecordedCandidate { candidate, runs, .. } = &record.journal.candidates[*index];
        let Outcome::NoResult { why } = &runs.head.first()?.outcome else { return None };
        let passes_on_base = runs.base.runs().first()?.passed();
        (passes_on_base && recorded.author() != OWN_TESTS)
            .then(|| format!("{id} passes on base, and on head {why}: {}", candidate.title))
    });
    let unwritten =
        open.clone().filter(|finding| finding.author == PROBES && finding.reason == EvidenceReason::Invalid);
    let unwritten = unwritten.map(|finding| {
        format!(
            "{} is a difference that the probes saw, but their test for it does not run: {}",
            finding.id, finding.title
        )
    });
    let without_a_test = record.journal.probe_summaries().filter(|summary| summary.unwritten > 0).map(|summary| {
        format!("the probes saw {} for which they could write no test", counted(summary.unwritten, "difference"))
    });
    let without_baseline = open.filter(|finding| finding.reason == EvidenceReason::NoBaseline);
    let without_baseline = without_baseline.map(|finding| {
        format!("{} fails on head, but base gives nothing to compare with: {}", finding.id, finding.title)
    });
    // As when a record's canaries are of a command that this release spells in another way.
    let has_run = |finding: &&Finding| finding.reason == EvidenceReason::NotRun && finding.head.is_some();
    let unvouched = findings.iter().filter(has_run).filter(|_| record.gaps.is_empty());
    let unvouched = unvouched.map(|finding| {
        format!("{} was run, but breaker could not confirm that its test runner works: {}", finding.id, finding.title)
    });
    let gaps = unexplained
        .chain(silenced)
        .chain(without_baseline)
        .chain(unvouched)
        .chain(unwritten)
        .chain(without_a_test)
        .chain(record.journal.probe_summaries().flat_map(|summary| summary.gaps.clone()))
        .map(|cause| Gap::new(GapKind::Unclear, cause))
        .chain(unproven_own_tests(record, classified))
        .collect();
    (findings, gaps)
}

fn all(record: &Record, classified: &[ClassifiedCandidate], accepted: &[&str]) -> Vec<Finding> {
    let mut findings = classified
        .iter()
        .map(|item| finding(item, &record.journal.candidates[item.index], &record.header.earlier))
        .collect_vec();
    join_repeats(&mut findings);
    // One by one: a shared root cause is only the Judge's opinion.
    for finding in &mut findings {
        finding.accepted = accepted.iter().any(|id| same_failure(id, &finding.id));
    }
    let causes = classified.iter().map(|item| item.traced_cause(&record.journal.candidates[item.index]));
    join_unjudged(&mut findings, causes);
    let positions = findings.iter().positions(|finding| finding.verdict.is_some()).collect_vec();
    let judged =
        findings.iter().filter_map(|finding| Some((finding.id.as_str(), finding.verdict.as_ref()?))).collect_vec();
    for members in group_by_cause(&judged) {
        let members = members.iter().map(|member| positions[*member]).collect_vec();
        // One that still blocks must not be hidden behind one that was accepted.
        let shown = members.iter().find(|member| !findings[**member].accepted).unwrap_or(&members[0]);
        let (leader, worst) = (findings[*shown].id.clone(), findings[members[0]].verdict.clone());
        let found_by = members.iter().map(|member| findings[*member].persona).sorted().dedup().collect_vec();
        for member in members {
            let finding = &mut findings[member];
            finding.same_as = Some(leader.clone()).filter(|leader| *leader != finding.id);
            finding.verdict = worst.clone().map(|worst| Verdict { same_as: finding.same_as.clone(), ..worst });
            finding.severity = worst.as_ref().map(|worst| worst.severity);
            finding.apply_threshold(record.fail_on());
            finding.found_by = found_by.clone();
        }
    }
    findings
}

/// Until a Judge has spoken, failures with one cause are shown as one.
fn join_unjudged(findings: &mut [Finding], causes: impl Iterator<Item = Option<String>>) {
    let mut firsts = HashMap::new();
    for (finding, cause) in findings.iter_mut().zip(causes) {
        let Some(cause) = cause.filter(|_| finding.awaits_judge()) else { continue };
        // One that stops the review must not be hidden behind one that does not.
        let first = firsts.entry((cause, finding.stops_until_judged())).or_insert(finding.id.clone());
        finding.same_as = Some(first.clone()).filter(|first| *first != finding.id);
    }
}

/// Two shards can find one defect, and neither's Judge knows of the other.
fn join_repeats(findings: &mut [Finding]) {
    let mut firsts = Vec::<String>::new();
    for finding in findings {
        let Some(verdict) = finding.verdict.as_mut().filter(|verdict| verdict.category == VerdictCategory::Defect)
        else {
            continue;
        };
        match firsts.iter().find(|first| same_failure(first, &finding.id)) {
            Some(first) => drop(verdict.same_as.get_or_insert(first.clone())),
            None => firsts.push(finding.id.clone()),
        }
    }
}

fn finding(item: &ClassifiedCandidate, recorded: &RecordedCandidate, earlier: &[EarlierCounterexample]) -> Finding {
    let RecordedCandidate { candidate, runs, verdict, .. } = recorded;
    let state = match item.evidence.reason() {
        EvidenceReason::Refuted => EarlierState::Fixed,
        EvidenceReason::NotRun | EvidenceReason::Invalid | EvidenceReason::ApiChanged => EarlierState::NotChecked,
        _ => EarlierState::StillFailing,
    };
    let is_verified = item.evidence.status() == EvidenceStatus::Verified;
    let failing_line = runs.head.first().and_then(Run::failure).and_then(|failure| failure.test_lines.last());
    let failing_statement = || statement_at(&candidate.test.as_ref()?.code, *failing_line?);
    Finding {
        id: item.id.clone(),
        persona: candidate.persona(),
        title: candidate.title.clone(),
        file: item.file.clone(),
        line: item.line,
        symbol: item.symbol.clone(),
        status: item.evidence.status(),
        reason: item.evidence.reason(),
        conditions: candidate.conditions.clone(),
        impact: candidate.impact.clone(),
        fix: candidate.fix.clone(),
        severity: candidate.severity,
        confidence: if is_verified {
            Confidence::High
        } else {
            candidate.confidence.unwrap_or(Confidence::Low).min(Confidence::Medium)
        },
        oracle: candidate.oracle.clone(),
        test: candidate.test.clone(),
        input: candidate.input.clone().filter(|_| recorded.author() == PROBES).or_else(failing_statement),
        head: side(&runs.head),
        base: match &runs.base {
            BaseRuns::NoProject => Some(SideOutcome {
                outcome: "has no such project".to_owned(),
                runs: 0,
                command: String::new(),
                log: String::new(),
            }),
            baseline => side(baseline.runs()),
        },
        verdict: verdict.as_ref().filter(|_| is_verified).map(|(verdict, _)| verdict.clone()),
        declared: item.declared.clone(),
        critical: item.is_critical,
        blocks: false,
        accepted: false,
        same_as: None,
        found_by: vec![candidate.persona()],
        author: recorded.author(),
        from: if let CandidateSource::Opinion { id, .. } = &recorded.source { Some(id.clone()) } else { None },
        repairs: recorded.repairers.len() - usize::from(recorded.is_withdrawn),
        earlier: earlier.iter().find(|old| old.is_in(recorded)).map(|old| EarlierFinding {
            id: old.id.clone(),
            head: old.head.clone(),
            state,
        }),
    }
}

fn side(runs: &[Run]) -> Option<SideOutcome> {
    let (first, last) = (runs.first()?, runs.last()?);
    let is_steady =
        first.passed() && last.passed() || first.outcome == last.outcome || breaker_judge::fails_alike(runs);
    let outcome = if is_steady {
        first.outcome.describe()
    } else {
        format!("{}\nbut then {}", first.outcome.describe(), last.outcome.describe())
    };
    Some(SideOutcome { outcome, runs: runs.len(), command: first.command.clone(), log: first.log.clone() })
}

/// The line, and the few after it that close its brackets.
fn statement_at(code: &str, line: u32) -> Option<String> {
    const MAX_LINES: usize = 6;
    let mut depth = 0;
    let lines = code.lines().skip((line as usize).checked_sub(1)?).take(MAX_LINES).take_while_inclusive(|line| {
        depth += line.matches(['(', '[']).count() as isize - line.matches([')', ']']).count() as isize;
        depth > 0
    });
    Some(lines.map(str::trim).join(" ")).filter(|statement| !statement.is_empty())
}

/// For the project's own tests that failed among the others, and alone prove nothing.
fn unproven_own_tests(record: &Record, classified: &[ClassifiedCandidate]) -> Vec<Gap> {
    let gap = |item: &ClassifiedCandidate| {
        let recorded = &record.journal.candidates[item.index];
        let (CandidateSource::Own { is_new, .. }, Some(test)) = (&recorded.source, &recorded.candidate.test) else {
            return None;
        };
        let on_head = || Some(recorded.runs.head.first()?.outcome.describe().lines().next()?.to_owned());
        let on_base = recorded.runs.base.runs();
        let flakes_on_base = on_base.iter().any(Run::passed) && on_base.iter().any(|run| run.failure().is_some());
        let why = match item.evidence.reason() {
            _ if item.evidence.status() == EvidenceStatus::Verified || flakes_on_base && !is_new => {
                return None;
            }
            EvidenceReason::ApiChanged | EvidenceReason::Invalid if item.declared.is_some() && !item.is_critical => {
                return None;
            }
            EvidenceReason::NotRun => "it was not run alone".to_owned(),
            EvidenceReason::Refuted => "it passes when it runs alone, so it depends on another test".to_owned(),
            EvidenceReason::Flaky => "alone it fails only at times".to_owned(),
            _ if *is_new => {
                format!("the change adds or edits it, and it {}", on_head()?)
            }
            EvidenceReason::ApiChanged | EvidenceReason::Invalid => {
                format!("there it {}", on_head()?)
            }
            _ => "alone it does not pass on base either".to_owned(),
        };
        let cause = format!(
            "the project's own test `{}` does not pass on head: {why}. `breaker replay last {}` runs it",
            test.name, item.id
        );
        Some(Gap::new(GapKind::Unclear, cause).at(test.anchor(), None))
    };
    classified.iter().filter_map(gap).collect()
}
