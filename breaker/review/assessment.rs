//! What each candidate's recorded runs amount to, and where in the code that is.

use std::collections::HashMap;

use breaker_judge::{Evidence, Experiment, Sides, classify, finding_id};
use breaker_personas::ChangedSymbol;
use breaker_runners::{Project, Run};
use camino::Utf8Path;
use itertools::Itertools;

use super::Review;
use crate::record::Entry;

pub(crate) struct Assessment {
    /// The candidate's position in the journal.
    pub index: usize,
    pub id: String,
    pub evidence: Evidence,
    pub project: Option<Project>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub symbol: Option<String>,
}

impl Review {
    /// In an order that does not depend on which persona answered first.
    pub(super) fn assess(&self) -> Vec<Assessment> {
        let entries =
            self.record.journal.entries.iter().enumerate().sorted_by_key(|(_, entry)| entry.candidate.persona());
        let mut assessments = entries.map(|(index, entry)| self.assess_one(index, entry)).collect_vec();
        // Two tests that show the very same failure still need a name each.
        let mut seen = HashMap::<String, usize>::new();
        for assessment in assessments.iter_mut().sorted_by_key(|assessment| assessment.evidence.status()) {
            let count = seen.entry(assessment.id.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 1 {
                assessment.id = format!("{}-{count}", assessment.id);
            }
        }
        assessments
    }

    fn assess_one(&self, index: usize, entry: &Entry) -> Assessment {
        let Entry { candidate, experiment, .. } = entry;
        let project =
            candidate.test.as_ref().and_then(|test| self.project_owning(test.attach.as_deref().unwrap_or(&test.path)));
        let sides = project.as_ref().map_or_else(Sides::default, |project| self.record.journal.sides(project));
        let origin = experiment.head.first().and_then(Run::failure).and_then(|failure| failure.origin.as_ref());
        let subject = self.change.subject_of(candidate, project.as_ref(), experiment.trace.as_ref(), origin);
        let evidence = classify(candidate.oracle.as_ref(), subject, sides, experiment);

        let origin = origin.map(|place| (place.file.as_path(), Some(place.line)));
        let claimed =
            candidate.file.as_deref().map(|file| (Utf8Path::new(file.trim_start_matches("./")), candidate.line));
        let symbol_at = |(file, line): (&Utf8Path, Option<u32>)| self.change.symbol_at(file, line?);
        // Measured facts come before the candidate's word, which differs from one model to the next.
        let entered = self.entered_by(experiment);
        let only_entered = entered.iter().copied().exactly_one().ok();
        let symbol =
            origin.and_then(symbol_at).or(only_entered).or(claimed.and_then(symbol_at)).or(entered.first().copied());
        let place = claimed.or(origin).or(symbol.map(|symbol| (symbol.file.as_path(), Some(symbol.line()))));
        let anchor = symbol.map(ChangedSymbol::key).or(place.map(|(file, _)| file.to_string())).unwrap_or_default();
        Assessment {
            index,
            id: finding_id(&anchor, candidate, &experiment.head, &self.change.head),
            evidence,
            project,
            file: place.map(|(file, _)| file.to_string()),
            line: place.and_then(|(_, line)| line),
            symbol: place.and_then(symbol_at).or(symbol).map(|symbol| symbol.name.clone()),
        }
    }

    pub(super) fn entered_by(&self, experiment: &Experiment) -> Vec<&ChangedSymbol> {
        let entered = |symbol: &&ChangedSymbol| {
            experiment.trace.as_ref().is_some_and(|trace| trace.entered.contains(&symbol.key()))
        };
        self.change.symbols.iter().filter(entered).collect()
    }
}
