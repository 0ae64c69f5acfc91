//! Gathers what a persona needs in order to write a test that runs: the project's own examples, and what is installed.

use std::collections::HashMap;

use breaker_change::{ChangeUnit, Document};
use breaker_personas::TestGuide;
use breaker_probes::example_tests;
use breaker_runners::Project;
use itertools::Itertools;

use super::change::ReviewedChange;
use super::probing::reaching_test;
use crate::record::{Journal, PassedOwnTest};

/// Of a file in a language whose tests cannot be told apart.
const EXAMPLE_BYTES: usize = 3000;

/// It holds copies, so that the record can be added to while a model is asked.
pub(super) struct TestGuides<'a> {
    change: &'a ReviewedChange,
    /// Each project's tests that ran changed code, and what it has installed.
    known: HashMap<Project, (Vec<PassedOwnTest>, String)>,
}

impl<'a> TestGuides<'a> {
    pub(super) fn new(change: &'a ReviewedChange, journal: &Journal) -> Self {
        let of_project = |project: &Project| {
            let tests = journal.own_tests_of(project).flat_map(|own| own.tests.clone()).collect();
            (project.clone(), (tests, journal.installed.get(&project.to_string()).cloned().unwrap_or_default()))
        };
        Self { change, known: change.projects.iter().map(of_project).collect() }
    }

    pub(super) fn guide(&self, project: &Project, units: &[&ChangeUnit]) -> TestGuide {
        let (change, (tests, installed)) = (self.change, self.known.get(project).cloned().unwrap_or_default());
        let files = units.iter().map(|unit| format!("{}:", unit.path)).unique().collect_vec();
        let runs_them = |test: &&PassedOwnTest| {
            test.reached
                .head
                .iter()
                .chain(&test.reached.base)
                .any(|marker| files.iter().any(|it| marker.starts_with(it)))
        };
        let reaching = tests.iter().filter(runs_them).map(reaching_test).collect_vec();
        let nearest = || {
            let symbols = units.iter().filter_map(|unit| change.symbol_of(unit)).collect_vec();
            let by_text = change.nearest_test_files(project, &change.prompt_builder().nearby_code, &symbols);
            reaching.iter().map(|test| test.file.to_owned()).take(1).chain(by_text).collect_vec()
        };
        let mut examples = example_tests(change, project, &reaching, nearest);
        if examples.is_empty() {
            let start = |(path, text): (_, String)| (path, text[..text.floor_char_boundary(EXAMPLE_BYTES)].to_owned());
            examples.extend(change.head.texts(nearest().into_iter().take(1)).map(start));
        }
        let examples = examples.into_iter().filter(|(path, text)| !breaker_change::looks_secret(path, text));
        let examples = examples.map(|(path, text)| Document { name: path.into(), text }).collect();
        TestGuide { examples, examples_reach_it: !reaching.is_empty(), installed }
    }
}
