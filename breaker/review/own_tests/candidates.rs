//! Makes candidates of the project's own tests that failed among the others.

use breaker_change::{Candidate, Oracle, Side};
use breaker_runners::{Test, TestResult};
use itertools::Itertools;

use super::plan::Overlay;
use super::results::OwnTestResults;
use super::runner::{OwnTestCandidate, OwnTestRunner};
use crate::findings::{Gap, GapKind};
use crate::record::OwnTestSummary;
use crate::terminal::{counted, some_of};

/// Each costs six runs, and one fault can fail hundreds.
pub(super) const MAX_CANDIDATES: usize = 10;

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
    pub(super) fn candidates(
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
        let is_critical = !self.change.scope.critical.is_empty();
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
        let (new_files, none) = (self.change.test_files_of(Side::Head), Overlay::new());
        let mut candidates = Vec::new();
        for FailedOwnTest { target, test, copy, declared } in ranked {
            let support = match copy {
                Side::Base if results.with_new_setup.contains(&(target.to_owned(), test.name.clone())) => &none,
                Side::Base => old_files,
                Side::Head => &new_files,
            };
            let on_head = results.old_on_head.test(target, &test.name).filter(|_| copy == Side::Base).unwrap_or(test);
            match self.change.own_test(copy, &test.file, &test.name, support) {
                Some(written) => {
                    let candidate = self.candidate(written, &label(test), &on_head.markers);
                    candidates.push(OwnTestCandidate { candidate, declared, is_new: copy == Side::Head });
                }
                None => own.gaps.push(Gap::new(
                    GapKind::Unclear,
                    format!("{} fails on head, and cannot be run alone", label(test)),
                )),
            }
        }
        candidates
    }

    /// A test ends at its first failure, so it is placed in the changed function that it came to last.
    pub(super) fn candidate(&self, test: Test, label: &str, markers: &[String]) -> Candidate {
        let function = |marker: &String| self.change.symbols.iter().find(|symbol| symbol.key() == *marker);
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
