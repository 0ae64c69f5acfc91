//! Makes candidates of the project's own tests that failed among the others, and gaps of those that then prove nothing.

use breaker_change::{Candidate, Oracle, Side};
use breaker_judge::{EvidenceReason, EvidenceStatus};
use breaker_runners::{Run, Test, TestResult};
use itertools::Itertools;

use super::plan::Overlay;
use super::results::OwnTestResults;
use super::runner::OwnTestRunner;
use crate::findings::{Gap, GapKind};
use crate::record::{CandidateSource, OwnTestSummary};
use crate::review::Review;
use crate::review::classification::ClassifiedCandidate;
use crate::terminal::{counted, some_of};

/// Each costs six runs, and one fault can fail hundreds.
pub(super) const MAX_CANDIDATES: usize = 10;

pub(super) struct OwnTestCandidate {
    pub candidate: Candidate,
    pub declared: Option<String>,
    /// Whether it is head's copy, which the change adds or edits.
    pub is_new: bool,
}

/// A test that did not pass on head. `copy` is the side whose version of it that was.
pub(super) struct FailedOwnTest<'a> {
    pub target: &'a str,
    pub test: &'a TestResult<String>,
    pub copy: Side,
    pub declared: Option<String>,
}

pub(super) fn label(test: &TestResult<String>) -> String {
    format!("`{}` in {}", test.name, test.file)
}

impl OwnTestRunner<'_> {
    /// Those that are to be run alone. Notes and gaps for the rest go into `own`.
    pub(super) fn suspects(
        &self,
        failing: Vec<FailedOwnTest>,
        results: &OwnTestResults,
        old_files: &Overlay,
        own: &mut OwnTestSummary,
    ) -> Vec<OwnTestCandidate> {
        let has_failed =
            |it: &FailedOwnTest| it.copy == Side::Head || results.old_on_head.test(it.target, &it.test.name).is_some();
        // Those without a result share the fate of one that has, or of their group.
        let (failed, silent): (Vec<_>, Vec<_>) = failing.into_iter().partition(has_failed);
        let silent = silent.into_iter().unique_by(|it| (it.target, it.declared.clone()));
        let by_file = failed.into_iter().chain(silent).into_group_map_by(|it| &it.test.file).into_values();
        let ranked = by_file.flat_map(|alike| alike.into_iter().enumerate());
        let mut ranked = ranked
            .sorted_by_key(|(rank, it)| (it.declared.is_some(), *rank, &it.test.file))
            .map(|(_, it)| it)
            .collect_vec();
        let is_critical = !self.review.scope.critical.is_empty();
        let (declared, rest): (Vec<_>, Vec<_>) = ranked
            .split_off(ranked.len().min(MAX_CANDIDATES))
            .into_iter()
            .partition(|it| it.declared.is_some() && !is_critical);
        let names = |tests: &[FailedOwnTest]| tests.iter().map(|it| label(it.test)).collect_vec();
        own.notes
            .extend((!declared.is_empty()).then(|| {
                format!("More declared differences, which were not run alone: {}", some_of(names(&declared)))
            }));
        own.gaps.extend((!rest.is_empty()).then(|| {
            let cause = format!(
                "{} of the project's own failed on head, beyond the {MAX_CANDIDATES} that were run alone: {}",
                counted(rest.len(), "more test"),
                some_of(names(&rest))
            );
            Gap::new(GapKind::Unclear, cause)
        }));
        let (new_files, none) = (self.change().test_files_of(Side::Head), Overlay::new());
        let mut suspects = Vec::new();
        for FailedOwnTest { target, test, copy, declared } in ranked {
            let support = match copy {
                Side::Base if results.with_new_setup.contains(&(target.to_owned(), test.name.clone())) => &none,
                Side::Base => old_files,
                Side::Head => &new_files,
            };
            let on_head = results.old_on_head.test(target, &test.name).filter(|_| copy == Side::Base).unwrap_or(test);
            match self.change().own_test(copy, &test.file, &test.name, support) {
                Some(written) => {
                    let candidate = self.candidate(written, &label(test), &on_head.markers);
                    suspects.push(OwnTestCandidate { candidate, declared, is_new: copy == Side::Head });
                }
                None => own.gaps.push(Gap::new(
                    GapKind::Unclear,
                    format!("{} fails on head, and cannot be run alone", label(test)),
                )),
            }
        }
        suspects
    }

    /// A test ends at its first failure, so it is placed in the changed function that it came to last.
    pub(super) fn candidate(&self, test: Test, label: &str, markers: &[String]) -> Candidate {
        let function = |marker: &String| self.change().symbols.iter().find(|symbol| symbol.key() == *marker);
        let last = markers.iter().rev().find_map(function);
        Candidate {
            title: format!("The project's own test {label} fails on head"),
            file: last.map(|symbol| symbol.file.to_string()),
            line: last.map(|symbol| symbol.line()),
            oracle: Some(Oracle::Base),
            test: Some(test),
            ..Default::default()
        }
    }
}

impl Review {
    /// For the project's own tests that failed among the others, and alone prove nothing.
    pub(in crate::review) fn unproven_own_tests(&self, classified: &[ClassifiedCandidate]) -> Vec<Gap> {
        let gap = |item: &ClassifiedCandidate| {
            let entry = &self.record.journal.candidates[item.index];
            let (CandidateSource::Own { is_new, .. }, Some(test)) = (&entry.source, &entry.candidate.test) else {
                return None;
            };
            let on_head = || Some(entry.experiment.head.first()?.outcome.describe().lines().next()?.to_owned());
            let on_base = entry.experiment.base.runs();
            let flakes_on_base = on_base.iter().any(Run::passed) && on_base.iter().any(|run| run.failure().is_some());
            let why = match item.evidence.reason() {
                _ if item.evidence.status() == EvidenceStatus::Verified || flakes_on_base && !is_new => {
                    return None;
                }
                EvidenceReason::ApiChanged | EvidenceReason::Invalid
                    if item.declared.is_some() && !item.is_critical =>
                {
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
                "the project's own test `{}` does not pass on head: {why}. `breaker replay {}` runs it",
                test.name, item.id
            );
            Some(Gap::new(GapKind::Unclear, cause).at(test.anchor(), None))
        };
        classified.iter().filter_map(gap).collect()
    }
}
