//! Which candidates are still to be run, and what is known of each beforehand.

use std::collections::HashSet;

use breaker_change::{Candidate, Oracle, Persona, Side};
use breaker_runners::{Project, Test};
use camino::Utf8PathBuf;

use crate::record::{CandidateSource, Record, RecordedCandidate};
use crate::review::change::ReviewedChange;

/// A candidate that has a test and a project to run it in.
pub(super) struct CandidateToRun {
    /// Its position in the journal.
    pub index: usize,
    pub candidate: Candidate,
    pub test: Test,
    pub project: Project,
    pub source: CandidateSource,
    /// If not, only its lines are still to be counted.
    pub needs_runs: bool,
    /// Whether it needs runs, and a pass with markers would settle it.
    pub is_unknown: bool,
    pub base_is_sound: bool,
    /// Whether a side on which it can run has markers.
    pub meets_markers: bool,
}

impl CandidateToRun {
    /// Whether the lines that it ran are then sure to be checked.
    pub(super) fn counts_if_it_passes(&self, change: &ReviewedChange) -> bool {
        self.is_unknown && change.facts_of(&self.candidate, Some(&self.project), None, None).uses_project
    }

    /// A property's second test.
    pub(super) fn control(&self) -> Option<Test> {
        match &self.candidate.oracle {
            Some(Oracle::Property { control, .. }) if !control.is_empty() => {
                Some(Test { name: control.clone(), ..self.test.clone() })
            }
            _ => None,
        }
    }
}

/// `stale` are those whose recorded runs no longer count.
pub(super) fn unfinished_candidates(
    change: &ReviewedChange,
    record: &Record,
    stale: &HashSet<usize>,
) -> Vec<CandidateToRun> {
    let [marks_head, marks_base] = [Side::Head, Side::Base].map(|side| !files_to_mark(change, side).is_empty());
    let item = |(index, recorded): (usize, &RecordedCandidate)| {
        let RecordedCandidate { candidate, source, runs, reached, .. } = recorded;
        let needs_runs = stale.contains(&index) || runs.head.is_empty();
        let test = candidate.test.clone().filter(|_| needs_runs || reached.is_none())?;
        let project = change.project_of(candidate)?;
        let has_failed_before = matches!(source, CandidateSource::Own { .. } | CandidateSource::Probes { .. });
        // Markers would distort what a performance test measures.
        let may_be_settled =
            candidate.persona() != Persona::Performance && test.why_not_allowed(&change.head).is_none();
        let base_is_sound = record.journal.project_canaries(&project).base_is_sound();
        Some(CandidateToRun {
            is_unknown: needs_runs && !has_failed_before && may_be_settled,
            meets_markers: marks_head || marks_base && base_is_sound,
            candidate: candidate.clone(),
            source: source.clone(),
            index,
            test,
            project,
            needs_runs,
            base_is_sound,
        })
    };
    record.journal.candidates.iter().enumerate().filter_map(item).collect()
}

/// Base is only asked about the lines that the change removes.
pub(super) fn files_to_mark(change: &ReviewedChange, side: Side) -> Vec<(Utf8PathBuf, String)> {
    let is_wanted = side == Side::Head || change.changed_lines().iter().any(|line| line.side == Side::Base);
    if is_wanted { change.marked_files(side) } else { Vec::new() }
}
