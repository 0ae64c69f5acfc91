//! One candidate as the report gives it: the claim, the evidence and the verdict.

use breaker_judge::{Baseline, Category, Group, Reason, Status, Verdict, group_by_cause};
use breaker_models::keywords;
use breaker_personas::{Confidence, Oracle, Persona, Severity};
use breaker_runners::{Run, Test};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::gate::same_failure;
use crate::record::{Counterexample, Entry, Source};
use crate::review::{Assessment, Review};

keywords! {
    pub(crate) enum State { Fixed, StillFailing, NotChecked }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub id: String,
    pub persona: Persona,
    pub title: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub symbol: Option<String>,
    pub status: Status,
    pub reason: Reason,
    pub conditions: Option<String>,
    pub impact: Option<String>,
    pub fix: Option<String>,
    /// The Judge's if there is a verdict, else the persona's.
    pub severity: Option<Severity>,
    pub confidence: Confidence,
    pub oracle: Option<Oracle>,
    pub test: Option<Test>,
    /// The statement of the test that failed on head.
    pub input: Option<String>,
    pub head: Option<Side>,
    pub base: Option<Side>,
    /// The worst verdict among the findings with this root cause.
    pub verdict: Option<Verdict>,
    pub blocks: bool,
    /// Whether somebody decided that it does not block.
    pub accepted: bool,
    /// The finding that stands for this one's root cause, if that is another.
    pub same_as: Option<String>,
    /// Every persona that found this root cause.
    pub found_by: Vec<Persona>,
    pub author: String,
    /// How often its author mended its test.
    pub repairs: usize,
    pub earlier: Option<Earlier>,
    /// The opinion that it was written to prove.
    pub from: Option<String>,
}

/// What became of a counterexample that was verified on an earlier commit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Earlier {
    pub id: String,
    pub head: String,
    pub state: State,
}

/// What the test did on one side.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Side {
    pub outcome: String,
    pub runs: usize,
    pub command: String,
    pub log: String,
}

impl Finding {
    pub(crate) fn is_defect(&self) -> bool {
        self.category() == Some(Category::Defect)
    }

    pub(crate) fn awaits_judge(&self) -> bool {
        self.status == Status::Verified && self.verdict.is_none()
    }

    pub(crate) fn category(&self) -> Option<Category> {
        self.verdict.as_ref().map(|verdict| verdict.category)
    }

    /// For a verified one, as SARIF words it.
    pub(super) fn level(&self) -> &'static str {
        match self.category() {
            _ if self.blocks => "error",
            None | Some(Category::Defect) if !self.accepted => "warning",
            _ => "note",
        }
    }

    /// For a verified one, where there is no room for more.
    pub(super) fn in_a_sentence(&self) -> String {
        let standing = self.verdict.as_ref().map_or("A verified difference, not yet judged.".to_owned(), |verdict| {
            format!("Judged {}, {} severity: {}", verdict.category, verdict.severity, verdict.reason)
        });
        let input = self.input.as_ref().map_or(String::new(), |input| format!(" Input: {input}"));
        format!("{}{}. {standing}{input}", if self.accepted { "Accepted: " } else { "" }, self.title)
    }
}

pub(super) fn all(review: &Review, assessments: &[Assessment], fail_on: Severity) -> Vec<Finding> {
    let mut findings = assessments
        .iter()
        .map(|assessment| {
            finding(assessment, &review.record.journal.entries[assessment.index], &review.record.header.earlier)
        })
        .collect_vec();
    join_repeats(&mut findings);
    // One by one: a shared root cause is only the Judge's opinion.
    for finding in &mut findings {
        finding.accepted = review.acceptances.iter().any(|acceptance| same_failure(&acceptance.plea.id, &finding.id));
    }
    let positions = findings.iter().positions(|finding| finding.verdict.is_some()).collect_vec();
    let judged =
        findings.iter().filter_map(|finding| Some((finding.id.as_str(), finding.verdict.as_ref()?))).collect_vec();
    for Group(members) in group_by_cause(&judged) {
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
            finding.blocks = !finding.accepted && worst.as_ref().is_some_and(|worst| worst.blocks(fail_on));
            finding.found_by = found_by.clone();
        }
    }
    findings
}

/// Two shards can find one defect, and neither's Judge knows of the other.
fn join_repeats(findings: &mut [Finding]) {
    let mut firsts = Vec::<String>::new();
    for finding in findings {
        let Some(verdict) = finding.verdict.as_mut().filter(|verdict| verdict.category == Category::Defect) else {
            continue;
        };
        match firsts.iter().find(|first| same_failure(first, &finding.id)) {
            Some(first) => drop(verdict.same_as.get_or_insert(first.clone())),
            None => firsts.push(finding.id.clone()),
        }
    }
}

fn finding(assessment: &Assessment, entry: &Entry, earlier: &[Counterexample]) -> Finding {
    let Entry { candidate, experiment, verdict, .. } = entry;
    let state = match assessment.evidence.reason() {
        Reason::Refuted => State::Fixed,
        Reason::NotRun | Reason::Invalid | Reason::ApiChanged => State::NotChecked,
        _ => State::StillFailing,
    };
    let is_verified = assessment.evidence.status() == Status::Verified;
    let failing_line = experiment.head.first().and_then(Run::failure).and_then(|failure| failure.test_lines.last());
    Finding {
        id: assessment.id.clone(),
        persona: candidate.persona(),
        title: candidate.title.clone(),
        file: assessment.file.clone(),
        line: assessment.line,
        symbol: assessment.symbol.clone(),
        status: assessment.evidence.status(),
        reason: assessment.evidence.reason(),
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
        input: candidate.test.as_ref().zip(failing_line).and_then(|(test, line)| statement_at(&test.code, *line)),
        head: side(&experiment.head),
        base: match &experiment.base {
            Baseline::NoProject => Some(Side {
                outcome: "has no such project".to_owned(),
                runs: 0,
                command: String::new(),
                log: String::new(),
            }),
            baseline => side(baseline.runs()),
        },
        verdict: verdict.as_ref().filter(|_| is_verified).map(|(verdict, _)| verdict.clone()),
        blocks: false,
        accepted: false,
        same_as: None,
        found_by: vec![candidate.persona()],
        author: entry.author(),
        from: if let Source::Opinion { id, .. } = &entry.source { Some(id.clone()) } else { None },
        repairs: entry.repairers.len() - usize::from(entry.is_withdrawn),
        earlier: earlier.iter().find(|old| old.is_in(entry)).map(|old| Earlier {
            id: old.id.clone(),
            head: old.head.clone(),
            state,
        }),
    }
}

fn side(runs: &[Run]) -> Option<Side> {
    let (first, last) = (runs.first()?, runs.last()?);
    let is_steady =
        first.passed() && last.passed() || first.outcome == last.outcome || breaker_judge::fails_alike(runs);
    let outcome = if is_steady {
        first.outcome.describe()
    } else {
        format!("{}\nbut then {}", first.outcome.describe(), last.outcome.describe())
    };
    Some(Side { outcome, runs: runs.len(), command: first.command.clone(), log: first.log.clone() })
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
