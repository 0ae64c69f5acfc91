//! From what a project's tests did to the checked lines, the notes, the gaps and the tests to look at alone.

use breaker_change::{ReachedMarkers, Side};
use breaker_runners::{GroupRun, TestGroup, TestResult};
use itertools::Itertools;

use super::candidates::{FailedOwnTest, label};
use super::plan::OwnTestPlan;
use super::results::OwnTestResults;
use super::runner::{OwnTestCandidate, OwnTestRunner};
use super::status::{OldTestComparer, OldTestStatus};
use crate::findings::{Gap, GapKind};
use crate::record::{OwnTestSummary, PassedOwnTest};
use crate::terminal::some_of;

impl OwnTestRunner<'_> {
    pub(super) fn conclude(
        &self,
        plan: &OwnTestPlan,
        results: &OwnTestResults,
    ) -> (Vec<OwnTestCandidate>, OwnTestSummary) {
        let unrun = plan.unrun(results);
        let (is_cut_short, is_paused) = (!unrun.is_empty(), results.is_paused);
        let mut own = OwnTestSummary { is_cut_short, is_paused, ..Default::default() };
        let mut failing = self.sort_old_copies(results, &mut own);
        for (target, test) in results.on_head().filter(|(_, test)| !test.outcome.is_skipped()) {
            let on_base = results.old_on_base.test(target, &test.name);
            let code = |side, test: &TestResult<String>| self.change.test_code(side, &test.file, Some(&test.name));
            let is_left_out =
                |old: &TestResult<String>| !old.outcome.is_a_pass() && code(Side::Base, old) == code(Side::Head, test);
            let is_accused =
                |old: &FailedOwnTest| old.target == target && old.test.name == test.name && old.declared.is_none();
            if test.outcome.is_a_pass() {
                own.passed += 1;
                own.tests.extend(PassedOwnTest::as_head_has_it(results, target, test));
            } else if on_base.is_some_and(is_left_out) || failing.iter().any(is_accused) {
                continue;
            } else if results.documentation.contains(target) {
                let cause =
                    format!("the example `{}` fails on head. Run the documentation tests to see why", test.name);
                own.gaps.push(Gap::new(GapKind::Unclear, cause).at(&test.file, None));
            } else {
                failing.push(FailedOwnTest { target, test, copy: Side::Head, declared: None });
            }
        }
        own.unaffected = results
            .old_on_base
            .all()
            .filter(|(target, _)| results.unaffected.contains(*target) && results.is_as_head_has_it(target))
            .count();
        own.gaps.extend(unloaded(results, &plan.edited));
        if !unrun.is_empty() {
            let (files, resume) =
                (some_of(unrun.iter().flat_map(|group| &group.files).unique()), self.record.resume_command());
            let cause = match is_paused {
                true => format!("these tests take minutes, and run only once nothing else stops the change: {files}"),
                false => format!(
                    "the budget ended before these tests had run, which may reach the change: {files}. Raise --budget-seconds, then run `{resume}`"
                ),
            };
            own.gaps.push(Gap::new(GapKind::Unfinished, cause));
        }
        (self.candidates(failing, results, &plan.old_files, &mut own), own)
    }

    /// Returns those that the change may have broken.
    fn sort_old_copies<'a>(&self, results: &'a OwnTestResults, own: &mut OwnTestSummary) -> Vec<FailedOwnTest<'a>> {
        let (comparer, mut failing) = (OldTestComparer::new(self.change, results), Vec::new());
        let (mut replaced, mut retired, mut left_out, mut unknown) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (target, test) in results.old_on_base.all().filter(|(_, test)| !test.outcome.is_skipped()) {
            let on_head = results.old_on_head.test(target, &test.name);
            let is_compared = results.old_on_head.0.contains_key(target) && !results.documentation.contains(target);
            if !test.outcome.is_a_pass() {
                left_out.push(label(test));
                let has_lost_cases = is_compared && on_head.map_or(0, |new| new.passing_cases) < test.passing_cases;
                unknown.extend(
                    has_lost_cases
                        .then_some(((&test.file, "have cases that fail on base, and more that fail on head"), test)),
                );
            } else if is_compared {
                match comparer.status_of(target, test) {
                    OldTestStatus::Passes if results.is_as_head_has_it(target) => {}
                    OldTestStatus::Passes => {
                        own.tests.extend(on_head.and_then(|new| PassedOwnTest::of(new, &test.markers, false)))
                    }
                    OldTestStatus::Replaced(new) => {
                        own.tests.extend(PassedOwnTest::of(new, &test.markers, false));
                        replaced.push(label(test));
                    }
                    OldTestStatus::Retired => retired.push(label(test)),
                    OldTestStatus::MayBeBroken { declared } => {
                        failing.push(FailedOwnTest { target, test, copy: Side::Base, declared })
                    }
                    OldTestStatus::Unknown(why) => unknown.push(((&test.file, why), test)),
                }
            }
        }
        for ((file, why), tests) in unknown.into_iter().into_group_map().into_iter().sorted_by_key(|(place, _)| *place)
        {
            let names = some_of(tests.iter().map(|test| format!("`{}`", test.name)));
            let cause = format!("these tests in {file} {why}: {names}. See that nothing which they checked is lost");
            own.gaps.push(Gap::new(GapKind::Unclear, cause).at(file, None));
        }
        own.left_out = left_out.len();
        let silent = results
            .old_on_base
            .0
            .iter()
            .filter(|(target, run)| run.has_failed_to_load() && !results.documentation.contains(*target));
        let with_new_setup = results.with_new_setup.iter().map(|(_, name)| format!("`{name}`")).collect();
        for (names, what) in [
            (left_out, "The project's own tests that fail or flake on base, and are left out"),
            (
                silent.map(|(target, _)| target.clone()).collect(),
                "The project's own tests that give no result on base, and are left out",
            ),
            (
                results.recovered.iter().map(|name| format!("`{name}`")).collect(),
                "Failed once on head and then passed, so they are flaky or were disturbed by the counting of lines",
            ),
            (with_new_setup, "Base's test set-up does not work on head, so head's was used for"),
            (replaced, "A name or a signature changed, so head's copy was run in place of base's"),
            (retired, "Deleted with the private code that they tested"),
        ] {
            own.notes.extend((!names.is_empty()).then(|| format!("{what}: {}", some_of(&names))));
        }
        failing
    }
}

/// Head's groups that give no result, though the change edits them or they gave one on base.
fn unloaded<'a>(results: &'a OwnTestResults, edited: &'a [&TestGroup]) -> impl Iterator<Item = Gap> + 'a {
    let is_to_blame = |target: &String, run: &GroupRun<String>| match results.old_on_base.0.get(target) {
        Some(old) => !old.tests.is_empty(),
        None => run.has_failed_to_load() && edited.iter().any(|group| group.target == *target),
    };
    results.new_on_head.0.iter().filter(move |(target, run)| run.tests.is_empty() && is_to_blame(target, run)).map(
        |(target, run)| {
            Gap::new(
                GapKind::Unclear,
                format!("the change's tests in `{target}` give no result on head. Mend them:\n{}", run.log),
            )
        },
    )
}

impl PassedOwnTest {
    /// `None` if there is nothing to keep of it.
    fn of(on_head: &TestResult<String>, on_base: &[String], asserts_a_new_result: bool) -> Option<Self> {
        let reached =
            ReachedMarkers { head: on_head.markers.iter().cloned().collect(), base: on_base.iter().cloned().collect() };
        let (file, name) = (on_head.file.clone(), on_head.name.clone());
        (asserts_a_new_result || reached != ReachedMarkers::default()).then_some(Self {
            file,
            name,
            reached,
            asserts_a_new_result,
            fails_on_base: false,
        })
    }

    /// `test` passed on head. What it ran on base counts whatever it did there, since it may show a fix.
    fn as_head_has_it(results: &OwnTestResults, target: &str, test: &TestResult<String>) -> Option<Self> {
        let on_base = if results.is_as_head_has_it(target) { &results.old_on_base } else { &results.new_on_base };
        let is_new = results.new_on_base.0.contains_key(target) && !results.new_on_base.passes(target, &test.name);
        let old = on_base.test(target, &test.name);
        let passed = Self::of(test, old.map_or(&[], |old| &old.markers), is_new)?;
        Some(Self { fails_on_base: old.is_some_and(|old| !old.outcome.is_a_pass()), ..passed })
    }
}
