//! Which changed code ran in a test that counts, and why the rest did not.
//!
//! A test counts if it passed on head, or if its failure is verified. A probe counts if its result was compared.

use std::collections::HashSet;

use breaker_change::{ChangedFile, ChangedLine, ChangedSymbol, ReachedMarkers};
use breaker_probes::ProbeSummary;
use breaker_runners::{Language, Project};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::record::{Record, RecordedCandidate};
use crate::review::{ClassifiedCandidate, ReviewedChange, reached_markers};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Reach {
    /// A valid test entered the function on head.
    Entered,
    /// The weaker claim, where there is no function to enter: a valid test of its package ran.
    PackageTested,
    NotExercised,
}

/// A changed function, or a changed file that has none.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct ExercisedCode {
    #[schemars(with = "String")]
    pub file: Utf8PathBuf,
    pub symbol: Option<String>,
    pub reach: Reach,
    pub tests: usize,
    /// The probes' inputs.
    pub inputs: usize,
    pub why_not: Option<String>,
}

pub(super) struct Coverage<'a> {
    change: &'a ReviewedChange,
    record: &'a Record,
    /// The candidates that count, each with its project.
    candidates: Vec<(&'a Project, &'a RecordedCandidate)>,
    reached: ReachedMarkers,
    /// The files in whose projects some test counts.
    tested: HashSet<&'a Utf8Path>,
}

impl<'a> Coverage<'a> {
    pub(super) fn of(change: &'a ReviewedChange, record: &'a Record, classified: &'a [ClassifiedCandidate]) -> Self {
        let journal = &record.journal;
        let counting = classified.iter().filter(|it| it.checks_lines());
        let candidates =
            counting.filter_map(|it| Some((it.project.as_ref()?, &journal.candidates[it.index]))).collect_vec();
        let reached = reached_markers(change, record, classified);
        let mut coverage = Self { change, record, candidates, reached, tested: HashSet::new() };
        let paths = change.files.iter().map(|file| file.path.as_path());
        coverage.tested = paths.filter(|path| coverage.tests_around(path) + coverage.inputs_around(path) > 0).collect();
        coverage
    }

    pub(super) fn is_tested(&self, file: &Utf8Path) -> bool {
        self.tested.contains(file)
    }

    pub(super) fn is_blank(&self) -> bool {
        self.tested.is_empty()
    }

    pub(super) fn has_checked(&self, line: &ChangedLine) -> bool {
        !self.record.header.counts_lines || line.has_run(&self.reached, self.is_tested(&line.file))
    }

    pub(super) fn has_entered(&self, function: &ChangedSymbol) -> bool {
        self.of_function(function).reach == Reach::Entered
    }

    pub(super) fn unchecked_lines(&self) -> Vec<&'a ChangedLine> {
        self.change.changed_lines().iter().filter(|line| !self.has_checked(line)).collect()
    }

    /// A file that is in no project and no language, such as a workspace's lock file, belongs to all that were tested.
    fn projects_of(&self, file: &Utf8Path) -> Vec<Project> {
        match self.change.project_owning(file) {
            None if Language::of(file).is_none() => self.change.projects.clone(),
            owner => Vec::from_iter(owner),
        }
    }

    fn tests_around(&self, file: &Utf8Path) -> usize {
        let projects = self.projects_of(file);
        let own = projects.iter().flat_map(|project| self.record.journal.own_tests_of(project)).map(|own| own.passed);
        own.sum::<usize>() + self.candidates.iter().filter(|(project, _)| projects.contains(project)).count()
    }

    fn probes_around(&self, file: &Utf8Path) -> Vec<&'a ProbeSummary> {
        self.projects_of(file).iter().flat_map(|project| self.record.journal.probes_of(project)).collect()
    }

    fn inputs_around(&self, file: &Utf8Path) -> usize {
        self.probes_around(file).iter().map(|summary| summary.inputs).sum()
    }

    /// Edited tests are listed only when they are all there is, or are critical.
    pub(super) fn items(&self) -> Vec<ExercisedCode> {
        let (change, scope) = (self.change, &self.change.scope);
        let is_listed =
            |file: &&ChangedFile| Some(file.role()) == change.foremost_role() || scope.critical.contains(&file.path);
        let functions =
            change.symbols.iter().filter(|symbol| symbol.can_be_entered()).into_group_map_by(|symbol| &symbol.file);
        let of_file = |ChangedFile { path, .. }: &ChangedFile| match functions.get(path) {
            Some(functions) => functions
                .iter()
                .unique_by(|function| function.key())
                .map(|function| self.of_function(function))
                .collect(),
            None => vec![ExercisedCode::new(
                path.clone(),
                None,
                self.tests_around(path),
                self.inputs_around(path),
                &self.why_not(path),
            )],
        };
        change.files.iter().filter(is_listed).flat_map(of_file).collect()
    }

    fn of_function(&self, function: &ChangedSymbol) -> ExercisedCode {
        let (key, file) = (function.key(), &function.file);
        let own =
            self.record.journal.own_tests().flat_map(|own| &own.tests).filter(|test| test.reached.head.contains(&key));
        let traces = self.candidates.iter().filter_map(|(_, recorded)| recorded.runs.trace.as_ref());
        let tests = own.unique_by(|test| (&test.file, &test.name)).count()
            + traces.filter(|trace| trace.entered.contains(&key)).count();
        let inputs = self.probes_around(file).iter().filter_map(|summary| summary.entered.get(&key)).sum();
        ExercisedCode::new(file.clone(), Some(function.name.clone()), tests, inputs, &self.why_not(file))
    }

    fn why_not(&self, file: &Utf8Path) -> String {
        let obstacle = self.probes_around(file).into_iter().find_map(|summary| summary.obstacle.as_ref());
        match obstacle {
            _ if self.projects_of(file).is_empty() => "no test runner was found for it".to_owned(),
            _ if self.inputs_around(file) > 0 => "no test and no probe entered it".to_owned(),
            _ if self.is_tested(file) => "no test entered it".to_owned(),
            Some(obstacle) => format!("no test of its package passed, and as for the probes, {obstacle}"),
            None => "no test of its package passed".to_owned(),
        }
    }
}

impl ExercisedCode {
    fn new(file: Utf8PathBuf, symbol: Option<String>, tests: usize, inputs: usize, why_not: &str) -> Self {
        let reach = match (tests + inputs, &symbol) {
            (0, _) => Reach::NotExercised,
            (_, Some(_)) => Reach::Entered,
            (_, None) => Reach::PackageTested,
        };
        Self { file, symbol, reach, tests, inputs, why_not: (reach == Reach::NotExercised).then(|| why_not.to_owned()) }
    }
}
