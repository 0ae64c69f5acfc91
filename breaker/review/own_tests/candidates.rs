//! From what a project's tests did to the candidates, the checked lines and the gaps that follow from it.

use breaker_judge::{Reason, Status};
use breaker_personas::{Candidate, Oracle, Reached, Side};
use breaker_runners::{Run, Test, TestGroup, TestResult};
use itertools::Itertools;

use super::results::Results;
use super::standing::{Comparer, Standing};
use super::survey::{Files, Survey};
use crate::gap::{Gap, GapKind};
use crate::record::{OwnTest, OwnTests, Source};
use crate::review::{Assessment, Review};
use crate::terminal::{counted, some_of};

/// Each costs six runs, and one fault can fail hundreds.
pub(super) const MAX_CANDIDATES: usize = 10;

pub(super) struct Suspect {
    pub candidate: Candidate,
    pub declared: Option<String>,
    /// Whether it is head's copy, which the change adds or edits.
    pub is_new: bool,
}

/// A test that did not pass on head. `copy` is the side whose version of it that was.
struct Failing<'a> {
    target: &'a str,
    test: &'a TestResult<String>,
    copy: Side,
    declared: Option<String>,
}

fn label(test: &TestResult<String>) -> String {
    format!("`{}` in {}", test.name, test.file)
}

impl Survey<'_> {
    /// The groups are base's, those that the change edits, and those that the budget left unrun.
    pub(super) fn conclude(
        &self,
        results: &Results,
        (old, edited, unrun): (&[&TestGroup], &[&TestGroup], &[&TestGroup]),
        old_files: &Files,
    ) -> (Vec<Suspect>, OwnTests) {
        let mut own = OwnTests { is_cut_short: !unrun.is_empty(), ..Default::default() };
        let examples = old.iter().find(|group| group.is_documentation()).map(|group| group.target.as_str());
        let mut failing = self.sort_old_copies(results, examples, &mut own);
        for (target, test) in results.on_head().filter(|(_, test)| !test.outcome.is_skipped()) {
            let on_base = results.old_on_base.test(target, &test.name);
            let is_edited = || {
                on_base.is_none_or(|old| {
                    self.change().test_code(Side::Base, &old.file, Some(&old.name))
                        != self.change().test_code(Side::Head, &test.file, Some(&test.name))
                })
            };
            if test.outcome.is_a_pass() {
                own.passed += 1;
                own.credit(
                    results,
                    target,
                    test,
                    on_base.filter(|old| old.outcome.is_a_pass() && results.old_on_head.passes(target, &old.name)),
                );
            } else if on_base.is_some_and(|old| !old.outcome.is_a_pass()) && !is_edited() {
                // It is counted already.
            } else if Some(target) == examples {
                own.gaps.push(
                    Gap::new(
                        GapKind::Unclear,
                        format!("the example `{}` fails on head. Run the documentation tests to see why", test.name),
                    )
                    .at(&test.file, None),
                );
            } else if !failing
                .iter()
                .any(|old| old.target == target && old.test.name == test.name && old.declared.is_none())
            {
                failing.push(Failing { target, test, copy: Side::Head, declared: None });
            }
        }
        own.gaps.extend(self.unloaded(results, edited));
        if !unrun.is_empty() {
            let files = some_of(unrun.iter().flat_map(|group| &group.files).unique());
            let cause = format!(
                "the budget ended before these tests had run, which may reach the change: {files}. Raise --budget-seconds, then run `{}`",
                self.review.record.resume_command()
            );
            own.gaps.push(Gap::new(GapKind::Unfinished, cause));
        }
        (self.suspects(failing, results, old_files, &mut own), own)
    }

    /// Returns those that the change may have broken.
    fn sort_old_copies<'a>(
        &self,
        results: &'a Results,
        examples: Option<&str>,
        own: &mut OwnTests,
    ) -> Vec<Failing<'a>> {
        let (comparer, mut failing) = (Comparer::new(self.change(), results), Vec::new());
        let (mut replaced, mut retired, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        for (target, test) in results.old_on_base.all().filter(|(_, test)| !test.outcome.is_skipped()) {
            if !test.outcome.is_a_pass() {
                left_out.push(label(test));
            } else if results.old_on_head.0.contains_key(target) && Some(target) != examples {
                match comparer.standing_of(target, test) {
                    Standing::Passes if results.new_on_head.0.contains_key(target) => {
                        let on_head = results.old_on_head.test(target, &test.name).expect("it passed there");
                        own.tests.extend(OwnTest::of(on_head, test.markers.clone(), false));
                    }
                    Standing::Passes => {}
                    Standing::Replaced(new) => {
                        own.tests.extend(OwnTest::of(new, test.markers.clone(), false));
                        replaced.push(label(test));
                    }
                    Standing::Retired => retired.push(label(test)),
                    Standing::Suspect { declared } => {
                        failing.push(Failing { target, test, copy: Side::Base, declared })
                    }
                    Standing::Unknown(why) => own.gaps.push(
                        Gap::new(
                            GapKind::Unclear,
                            format!("{} {why}. See that nothing it checked is lost", label(test)),
                        )
                        .at(&test.file, None),
                    ),
                }
            }
        }
        own.left_out = left_out.len();
        let unloaded = results
            .old_on_base
            .0
            .iter()
            .filter(|(_, run)| run.tests.is_empty())
            .map(|(target, _)| target.clone())
            .collect();
        let with_new_setup = results.with_new_setup.iter().map(|(_, name)| format!("`{name}`")).collect();
        for (names, what) in [
            (left_out, "The project's own tests that fail or flake on base, and are left out"),
            (unloaded, "The project's own tests that give no result on base, and are left out"),
            (with_new_setup, "Base's test set-up does not work on head, so head's was used for"),
            (replaced, "A name or a signature changed, so head's copy was run in place of base's"),
            (retired, "Deleted with the private code that they tested"),
        ] {
            own.notes.extend((!names.is_empty()).then(|| format!("{what}: {}", some_of(&names))));
        }
        failing
    }

    /// Head's groups that give no result, though the change edits them or they gave one on base.
    fn unloaded(&self, results: &Results, edited: &[&TestGroup]) -> Vec<Gap> {
        let is_to_blame = |target: &String| match results.old_on_base.0.get(target) {
            Some(run) => !run.tests.is_empty(),
            None => edited.iter().any(|group| group.target == *target),
        };
        let unloaded = results.new_on_head.0.iter().filter(|(target, run)| run.tests.is_empty() && is_to_blame(target));
        let gap = |(target, run): (&String, &breaker_runners::GroupRun<String>)| {
            Gap::new(
                GapKind::Unclear,
                format!("the change's tests in `{target}` give no result on head. Mend them:\n{}", run.log),
            )
        };
        unloaded.map(gap).collect()
    }

    fn suspects(
        &self,
        failing: Vec<Failing>,
        results: &Results,
        old_files: &Files,
        own: &mut OwnTests,
    ) -> Vec<Suspect> {
        let has_failed =
            |it: &Failing| it.copy == Side::Head || results.old_on_head.test(it.target, &it.test.name).is_some();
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
        let names = |tests: &[Failing]| tests.iter().map(|it| label(it.test)).collect_vec();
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
        let (new_files, none) = (self.change().test_files_of(Side::Head), Files::new());
        let mut suspects = Vec::new();
        for Failing { target, test, copy, declared } in ranked {
            let support = match copy {
                Side::Base if results.with_new_setup.contains(&(target.to_owned(), test.name.clone())) => &none,
                Side::Base => old_files,
                Side::Head => &new_files,
            };
            let on_head = results.old_on_head.test(target, &test.name).filter(|_| copy == Side::Base).unwrap_or(test);
            match self.change().own_test(copy, &test.file, &test.name, support) {
                Some(written) => {
                    let candidate = self.candidate(written, &label(test), &on_head.markers);
                    suspects.push(Suspect { candidate, declared, is_new: copy == Side::Head });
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

impl OwnTests {
    /// `test` is head's copy, which passed. `old` is base's, if that passed on both sides.
    fn credit(&mut self, results: &Results, target: &str, test: &TestResult<String>, old: Option<&TestResult<String>>) {
        let is_new = results.new_on_base.0.contains_key(target) && !results.new_on_base.passes(target, &test.name);
        let on_base = results.new_on_base.test(target, &test.name).into_iter().chain(old);
        self.tests.extend(OwnTest::of(test, on_base.flat_map(|test| test.markers.clone()).collect(), is_new));
    }
}

impl OwnTest {
    /// `None` if there is nothing to keep of it.
    fn of(on_head: &TestResult<String>, base: Vec<String>, asserts_a_new_result: bool) -> Option<Self> {
        let reached = Reached { head: on_head.markers.iter().cloned().collect(), base: base.into_iter().collect() };
        let (file, name) = (on_head.file.clone(), on_head.name.clone());
        (asserts_a_new_result || reached != Reached::default()).then_some(Self {
            file,
            name,
            reached,
            asserts_a_new_result,
        })
    }
}

impl Review {
    /// For the project's own tests that failed among the others, and alone prove nothing.
    pub(in crate::review) fn unproven_own_tests(&self, assessments: &[Assessment]) -> Vec<Gap> {
        let gap = |assessment: &Assessment| {
            let entry = &self.record.journal.entries[assessment.index];
            let (Source::Own { is_new, .. }, Some(test)) = (&entry.source, &entry.candidate.test) else { return None };
            let on_head = || Some(entry.experiment.head.first()?.outcome.describe().lines().next()?.to_owned());
            let on_base = entry.experiment.base.runs();
            let flakes_on_base = on_base.iter().any(Run::passed) && on_base.iter().any(|run| run.failure().is_some());
            let why = match assessment.evidence.reason() {
                _ if assessment.evidence.status() == Status::Verified || flakes_on_base && !is_new => return None,
                Reason::ApiChanged | Reason::Invalid if assessment.declared.is_some() => return None,
                Reason::NotRun => "it was not run alone".to_owned(),
                Reason::Refuted => "it passes when it runs alone, so it depends on another test".to_owned(),
                Reason::Flaky => "alone it fails only at times".to_owned(),
                _ if *is_new => {
                    format!("the change adds or edits it, and it {}", on_head()?)
                }
                Reason::ApiChanged | Reason::Invalid => {
                    format!("there it {}", on_head()?)
                }
                _ => "alone it does not pass on base either".to_owned(),
            };
            let cause = format!(
                "the project's own test `{}` does not pass on head: {why}. `breaker replay {}` runs it",
                test.name, assessment.id
            );
            Some(Gap::new(GapKind::Unclear, cause).at(test.anchor(), None))
        };
        assessments.iter().filter_map(gap).collect()
    }
}
