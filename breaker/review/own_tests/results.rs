//! What each side's copy of each of a project's tests did on each side.

use std::collections::{BTreeMap, BTreeSet};

use breaker_runners::{GroupRun, Outcome, TestGroup, TestResult};

/// By the groups' targets. A group that was not run is absent.
#[derive(Default)]
pub(super) struct GroupRuns(pub BTreeMap<String, GroupRun<String>>);

/// Old copies are base's, and new ones head's.
#[derive(Default)]
pub(super) struct OwnTestResults {
    /// Whether the groups that are farther from the change were left for later.
    pub is_paused: bool,
    pub old_on_base: GroupRuns,
    pub old_on_head: GroupRuns,
    /// Only of the groups in which the copies may differ.
    pub new_on_head: GroupRuns,
    pub new_on_base: GroupRuns,
    /// The targets and names of the old copies that ran on head only with head's helpers and settings.
    pub with_new_setup: BTreeSet<(String, String)>,
    /// The targets of the groups that cannot meet the change, and were not run on head.
    pub unaffected: BTreeSet<String>,
    /// The names of the tests that failed on head, and passed there when they were run again.
    pub recovered: BTreeSet<String>,
    /// The targets of the groups that only base has.
    pub deleted: BTreeSet<String>,
    /// The targets of the groups of documentation tests.
    pub documentation: BTreeSet<String>,
}

impl GroupRuns {
    pub(super) fn test(&self, target: &str, name: &str) -> Option<&TestResult<String>> {
        self.0.get(target)?.tests.iter().find(|test| test.name == name)
    }

    pub(super) fn passes(&self, target: &str, name: &str) -> bool {
        self.test(target, name).is_some_and(|test| test.outcome.is_a_pass())
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&str, &TestResult<String>)> {
        self.0.iter().flat_map(|(target, run)| run.tests.iter().map(move |test| (target.as_str(), test)))
    }

    /// Whether the group ran, and did not load or had a test that neither passed nor was skipped.
    pub(super) fn has_trouble(&self, group: &TestGroup) -> bool {
        let is_fine = |test: &TestResult<String>| test.outcome.is_a_pass() || test.outcome.is_skipped();
        self.0.get(&group.target).is_some_and(|run| run.tests.is_empty() || !run.tests.iter().all(is_fine))
    }

    /// Whether a test of the group passed in `before` and does not here.
    pub(super) fn has_lost(&self, group: &TestGroup, before: &Self) -> bool {
        let is_lost = |test: &TestResult<String>| test.outcome.is_a_pass() && !self.passes(&group.target, &test.name);
        self.0.contains_key(&group.target)
            && before.0.get(&group.target).is_some_and(|run| run.tests.iter().any(is_lost))
    }

    /// Takes the outcomes of a run without markers. One that passes only now loses its markers. Returns the names
    /// of those that failed with them, and pass now.
    pub(super) fn correct_with(&mut self, unmarked: Self) -> Vec<String> {
        let has_failed =
            |target, name| self.test(target, name).is_some_and(|marked| matches!(marked.outcome, Outcome::Failed(_)));
        let recovered =
            unmarked.all().filter(|(target, test)| test.outcome.is_a_pass() && has_failed(target, &test.name));
        let recovered = recovered.map(|(_, test)| test.name.clone()).collect();
        for (target, mut run) in unmarked.0 {
            for test in &mut run.tests {
                let marked = self
                    .test(&target, &test.name)
                    .filter(|marked| marked.outcome.is_a_pass() || !test.outcome.is_a_pass());
                test.markers = marked.map(|marked| marked.markers.clone()).unwrap_or_default();
            }
            self.0.insert(target, run);
        }
        recovered
    }
}

impl OwnTestResults {
    /// Whether base's copy of the group is head's too.
    pub(super) fn is_as_head_has_it(&self, target: &str) -> bool {
        !self.new_on_head.0.contains_key(target) && !self.deleted.contains(target)
    }

    /// Head's tests as they are, on head.
    pub(super) fn on_head(&self) -> impl Iterator<Item = (&str, &TestResult<String>)> {
        let unedited = self.old_on_head.all().filter(|(target, _)| self.is_as_head_has_it(target));
        self.new_on_head.all().chain(unedited)
    }

    /// Takes, from a run with head's helpers and settings, the results of the old copies that base's kept from running.
    pub(super) fn fall_back_on(&mut self, with_new_setup: GroupRuns) {
        for (target, run) in with_new_setup.0 {
            for test in
                run.tests.into_iter().filter(|test| matches!(test.outcome, Outcome::Passed { .. } | Outcome::Failed(_)))
            {
                let has_run = self.old_on_head.test(&target, &test.name).is_some_and(|old| match &old.outcome {
                    Outcome::Failed(failure) => !failure.is_a_mistake_in_the_test() || old.outcome == test.outcome,
                    outcome => outcome.is_a_pass() || outcome.is_skipped(),
                });
                if let Some(known) = self.old_on_head.0.get_mut(&target).filter(|_| !has_run) {
                    self.with_new_setup.insert((target.clone(), test.name.clone()));
                    known.tests.retain(|old| old.name != test.name);
                    known.tests.push(test);
                }
            }
        }
    }
}
