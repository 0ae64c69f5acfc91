//! What each candidate's recorded runs amount to, and where in the code that is.

use std::collections::HashMap;

use breaker_change::{Candidate, ChangeUnit, ChangedSymbol, ReachedMarkers};
use breaker_judge::{CandidateRuns, Evidence, EvidenceReason, ProjectCanaries, classify, finding_id};
use breaker_personas::ChangePromptBuilder;
use breaker_runners::{Failure, Project, Run};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::change::ReviewedChange;
use super::own_tests::declaration_of;
use crate::findings::FailingTest;
use crate::record::{CandidateSource, Journal, OWN_TESTS, PROBES, Record, RecordedCandidate};

pub(crate) struct ClassifiedCandidate {
    /// The candidate's position in the journal.
    pub index: usize,
    pub id: String,
    pub evidence: Evidence,
    pub project: Option<Project>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub symbol: Option<String>,
    /// Why the change's own tests declare its failure to be meant.
    pub declared: Option<String>,
    /// Whether its test may have failed because of a critical path.
    pub is_critical: bool,
    /// The changed symbols that its test entered, by their positions in the change.
    entered: Vec<usize>,
}

impl ClassifiedCandidate {
    pub(crate) fn failing_test<'a>(&'a self, journal: &'a Journal) -> FailingTest<'a> {
        let recorded = &journal.candidates[self.index];
        FailingTest { id: &self.id, candidate: &recorded.candidate, runs: &recorded.runs.head }
    }

    /// Whether its test passed on head, or its failure is verified. Only then does it check the lines that it ran.
    pub(crate) fn checks_lines(&self) -> bool {
        self.evidence.reason() == EvidenceReason::Refuted || matches!(self.evidence, Evidence::Verified(_))
    }

    /// Equal for failures that breaker itself has traced to one cause. A model's word is not taken for that.
    pub(super) fn traced_cause(&self, recorded: &RecordedCandidate) -> Option<String> {
        if recorded.author() != OWN_TESTS {
            return recorded.candidate.cause.clone().filter(|_| recorded.author() == PROBES);
        }
        let Failure { kind, message, origin, .. } = recorded.runs.head.first()?.failure()?;
        Some(match (origin, &self.entered[..]) {
            (Some(origin), _) => format!("{kind:?} at {origin:?}"),
            (None, [function]) => format!("{kind:?} after {function}"),
            (None, functions) => format!("{kind:?} after {functions:?}: {message}"),
        })
    }

    /// What it is about. Where nothing says, that is the whole change.
    pub(super) fn units<'a>(&self, prompt_builder: &'a ChangePromptBuilder) -> Vec<&'a ChangeUnit> {
        let named = self.file.as_deref().and_then(|file| prompt_builder.unit_at(file, self.line));
        let units = named
            .into_iter()
            .chain(prompt_builder.units_of(&self.entered))
            .unique_by(|unit| &unit.digest)
            .collect_vec();
        if units.is_empty() { prompt_builder.units.iter().collect() } else { units }
    }
}

/// In an order that depends neither on which persona answered first nor on what was remembered. The project's
/// own tests come first, and written tests explain themselves better than generated ones.
pub(super) fn classify_all(change: &ReviewedChange, record: &Record) -> Vec<ClassifiedCandidate> {
    let recorded = record.journal.candidates.iter().enumerate().sorted_by_cached_key(|(_, recorded)| {
        let Candidate { file, line, title, .. } = &recorded.candidate;
        let place = matches!(recorded.source, CandidateSource::Model { .. }).then_some((file, line, title));
        (
            !matches!(recorded.source, CandidateSource::Own { .. }),
            recorded.author() == PROBES,
            recorded.candidate.persona(),
            place,
        )
    });
    let mut classified = recorded.map(|(index, recorded)| classify_one(change, record, index, recorded)).collect_vec();
    // Two tests that show the very same failure still need a name each.
    let mut seen = HashMap::<String, usize>::new();
    for item in classified.iter_mut().sorted_by_key(|item| item.evidence.status()) {
        let count = seen.entry(item.id.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            item.id = format!("{}-{count}", item.id);
        }
    }
    classified
}

/// Those that were passed by the project's own tests, by the probes, and by the candidates that check lines.
pub(crate) fn reached_markers(
    change: &ReviewedChange,
    record: &Record,
    classified: &[ClassifiedCandidate],
) -> ReachedMarkers {
    let (journal, mut reached) = (&record.journal, ReachedMarkers::default());
    let own = journal.own_tests().flat_map(|own| &own.tests).map(|test| &test.reached);
    let probed = change.projects.iter().flat_map(|project| journal.probes_of(project)).map(|summary| &summary.reached);
    let checking = classified.iter().filter(|item| item.checks_lines() && item.project.is_some());
    let tested = checking.filter_map(|item| journal.candidates[item.index].reached.as_ref());
    own.chain(probed).chain(tested).for_each(|more| reached.add(more));
    reached
}

fn classify_one(
    change: &ReviewedChange,
    record: &Record,
    index: usize,
    recorded: &RecordedCandidate,
) -> ClassifiedCandidate {
    let RecordedCandidate { candidate, runs, .. } = recorded;
    let project = change.project_of(candidate);
    let canaries =
        project.as_ref().map_or_else(ProjectCanaries::default, |project| record.journal.project_canaries(project));
    let origin = runs.head.first().and_then(Run::failure).and_then(|failure| failure.origin.as_ref());
    let mut facts = change.facts_of(candidate, project.as_ref(), runs.trace.as_ref(), origin);
    // It is made of the project's own tests or calls. A change that only removes code leaves it no marker to pass.
    facts.uses_project |= project.is_some() && matches!(recorded.source, CandidateSource::Probes { .. });
    let evidence = classify(candidate.oracle.as_ref(), facts, canaries, runs);

    let origin = origin.map(|place| (place.file.as_path(), Some(place.line)));
    let claimed = candidate.file.as_deref().map(|file| (Utf8Path::new(file.trim_start_matches("./")), candidate.line));
    let symbol_at = |(file, line): (&Utf8Path, Option<u32>)| change.symbol_at(file, line?);
    // Measured facts come before the candidate's word, which differs from one model to the next.
    let positions = entered_by(change, runs);
    let entered = positions.iter().map(|position| &change.symbols[*position]).collect_vec();
    let only_entered = entered.iter().copied().exactly_one().ok();
    let symbol =
        origin.and_then(symbol_at).or(only_entered).or(claimed.and_then(symbol_at)).or(entered.first().copied());
    let place = claimed.or(origin).or(symbol.map(|symbol| (symbol.file.as_path(), Some(symbol.line()))));
    let anchor = symbol.map(ChangedSymbol::key).or(place.map(|(file, _)| file.to_string())).unwrap_or_default();
    let touched = entered.iter().map(|symbol| symbol.file.as_path()).chain(place.map(|(file, _)| file)).collect_vec();
    // What differs outside any function leaves no trace.
    let may_be_touched = |path: &Utf8PathBuf| {
        let mut lines = change.changed_lines().iter().filter(|line| line.file == *path).peekable();
        touched.is_empty()
            || touched.contains(&path.as_path())
            || lines.peek().is_none()
            || lines.any(|line| line.function.is_none())
    };
    ClassifiedCandidate {
        index,
        declared: declaration_of(change, record, recorded).filter(|_| evidence.reason() != EvidenceReason::Refuted),
        is_critical: change.scope.critical.iter().any(may_be_touched),
        id: finding_id(&anchor, candidate, &runs.head, &change.head),
        evidence,
        project,
        file: place.map(|(file, _)| file.to_string()),
        line: place.and_then(|(_, line)| line),
        symbol: place.and_then(symbol_at).or(symbol).map(|symbol| symbol.name.clone()),
        entered: positions,
    }
}

fn entered_by(change: &ReviewedChange, runs: &CandidateRuns) -> Vec<usize> {
    let entered =
        |symbol: &ChangedSymbol| runs.trace.as_ref().is_some_and(|trace| trace.entered.contains(&symbol.key()));
    change.symbols.iter().positions(entered).collect()
}
