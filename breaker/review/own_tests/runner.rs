//! Runs each version of a project's tests on the sides where the plan needs it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use breaker_change::{Candidate, Side};
use breaker_runners::{Error, GroupRun, GroupTimeLimits, Language, Project, TestEnvironment, TestGroup};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::pace::{GROUPS_PER_STEP, SuiteProgress};
use super::plan::{Overlay, OwnTestPlan};
use super::results::{GroupRuns, OwnTestResults};
use crate::progress;
use crate::record::{OwnTestSummary, Record};
use crate::review::change::ReviewedChange;
use crate::review::set_up::PreparedSides;

/// No program can read this as text, as code or as data.
pub(super) const GARBAGE: &[u8] = b"\xff\xfe\x00 ) ' \" {% ]\n";

pub(super) struct OwnTestRunner<'a> {
    pub change: &'a ReviewedChange,
    pub record: &'a Record,
    pub project: &'a Project,
    pub has_base: bool,
    pub deadline: Option<Instant>,
    /// Whether a long suite may stop after its nearest tests.
    pub may_pause: bool,
}

/// One of them that did not pass on head, and is to be run alone.
pub(super) struct OwnTestCandidate {
    pub candidate: Candidate,
    pub declared: Option<String>,
    /// Whether it is head's copy, which the change adds or edits.
    pub is_new: bool,
}

/// What an earlier review saw a group do on base, and the markers that it had.
#[derive(Serialize, Deserialize)]
struct CachedBaseRun {
    markers: BTreeSet<String>,
    run: GroupRun<String>,
}

/// One side, with one side's tests.
#[derive(Clone, Copy)]
struct SideWithTests<'a> {
    side: Side,
    tests_of: Side,
    is_marked: bool,
    /// Laid over the side.
    files: &'a Overlay,
}

impl OwnTestRunner<'_> {
    pub(super) async fn run_all(
        &self,
        sides: &mut PreparedSides,
    ) -> Result<(Vec<OwnTestCandidate>, OwnTestSummary), Error> {
        let (Some(old), Some(new)) = (self.groups_on(Side::Base), self.groups_on(Side::Head)) else {
            return self.run_whole_suite(sides).await;
        };
        let plan = OwnTestPlan::new(self.change, &old, &new, self.has_base);
        let mut results = plan.blank_results();
        if plan.compares {
            self.run_old_copies(sides, &plan, &mut results).await?;
        }
        self.run_new_copies(sides, &plan, &mut results).await?;
        self.look_again(sides, &plan, &mut results).await?;
        if plan.alters_setup() {
            let lost =
                plan.old.iter().copied().filter(|group| results.old_on_head.has_lost(group, &results.old_on_base));
            let layout =
                SideWithTests { side: Side::Head, tests_of: Side::Base, is_marked: false, files: &plan.old_tests };
            let runs = self.run(&mut sides.head, layout, &lost.collect_vec(), &results.old_on_base).await?;
            results.fall_back_on(runs);
        }
        let (candidates, mut own) = self.conclude(&plan, &results);
        if !own.is_paused {
            own.read = self.files_read(sides, &plan, &results).await?;
        }
        Ok((candidates, own))
    }

    fn groups_on(&self, side: Side) -> Option<Vec<TestGroup>> {
        let is_own = |file: &Utf8Path| self.change.project_owning(file).as_ref() == Some(self.project);
        self.project.test_groups(self.change.tree(side), is_own)
    }

    async fn run_old_copies(
        &self,
        sides: &mut PreparedSides,
        plan: &OwnTestPlan<'_>,
        results: &mut OwnTestResults,
    ) -> Result<(), Error> {
        let OwnTestPlan { old: groups, old_files, .. } = plan;
        let (change, none, id) = (self.change, Overlay::new(), &self.record.header.snapshot.base);
        let recalled = sides.base.cached_test_results(self.project, id).filter(|_| !self.record.settings().no_cache);
        let (mut cached, markers): (BTreeMap<String, CachedBaseRun>, _) =
            (recalled.unwrap_or_default(), change.markers_on_base());
        let reusable =
            cached.iter().filter(|(_, known)| known.markers.is_superset(&markers) && !known.run.tests.is_empty());
        let mut reusable: BTreeMap<_, _> =
            reusable.map(|(target, known)| (target.clone(), known.run.clone())).collect();
        let layout = |side, files| SideWithTests { side, tests_of: Side::Base, is_marked: true, files };
        // JavaScript's markers are silent in a build of the code, and in a program that a test starts with other variables.
        let all_may_meet_it = !change.is_confined_to_old_functions() || self.project.language() == Language::JavaScript;
        let (mut for_head, mut pace) =
            (Vec::new(), SuiteProgress { sizes: plan.old_sizes.clone(), ..Default::default() });
        loop {
            results.is_paused = self.may_pause && pace.is_worth_a_pause();
            let (done, size) = (pace.done, if results.is_paused { 0 } else { pace.next_step() });
            let step = &groups[done..done + size];
            progress::detail(format!("the project's own tests: {done} of {} groups", groups.len()));
            let unknown = step.iter().copied().filter(|group| !reusable.contains_key(&group.target)).collect_vec();
            // Head need not wait for base where the answer is known, nor for the nearest group while it has nothing to do.
            let most = if all_may_meet_it { size } else { usize::from(done == 0 && !unknown.is_empty()) };
            // Only base's time can set a limit for examples, which are compiled as they run.
            let at_once = step.iter().take(most).take_while(|group| !group.is_documentation).count();
            for_head.extend(&step[..at_once]);
            let (on_base, on_head) = tokio::try_join!(
                self.run(&mut sides.base, layout(Side::Base, &none), &unknown, &results.new_on_base),
                self.run(&mut sides.head, layout(Side::Head, old_files), &for_head, &results.old_on_base),
            )?;
            // Groups that share a process share its time.
            pace.time += on_base.0.values().map(|run| Duration::from_millis(run.millis)).dedup().sum();
            cached.extend(
                on_base.0.iter().map(|(target, run)| {
                    (target.clone(), CachedBaseRun { markers: markers.clone(), run: run.clone() })
                }),
            );
            results.old_on_base.0.extend(
                on_base.0.into_iter().chain(step.iter().filter_map(|group| reusable.remove_entry(&group.target))),
            );
            results.old_on_head.0.extend(on_head.0);
            pace.has_met_the_change = results.old_on_base.0.values().any(|run| run.has_passed_markers);
            if step.is_empty() {
                break;
            }
            (for_head, pace.done) = (Vec::new(), done + size);
            for (group, run) in
                step[at_once..].iter().filter_map(|group| Some((*group, results.old_on_base.0.get(&group.target)?)))
            {
                // The markers themselves may be what keeps a test from getting there.
                if run.has_passed_markers || results.old_on_base.has_trouble(group) || group.is_documentation {
                    for_head.push(group);
                } else {
                    results.unaffected.insert(group.target.clone());
                }
            }
        }
        sides.base.cache_test_results(self.project, id, &cached);
        Ok(())
    }

    /// On base they show which removed lines they run, and whether what they assert is new.
    async fn run_new_copies(
        &self,
        sides: &mut PreparedSides,
        plan: &OwnTestPlan<'_>,
        results: &mut OwnTestResults,
    ) -> Result<(), Error> {
        let (none, new_files) = (Overlay::new(), self.change.test_files_of(Side::Head));
        let layout = |side, files| SideWithTests { side, tests_of: Side::Head, is_marked: true, files };
        // Head's copy of a group is read against base's, and so has to wait for it.
        let is_due = |group: &&TestGroup| {
            let is_new = plan.old.iter().all(|old| old.target != group.target);
            !results.is_paused || is_new || results.old_on_base.0.contains_key(&group.target)
        };
        let on_head = &plan.differing.iter().copied().filter(is_due).collect_vec();
        let on_base = if plan.compares { &on_head[..] } else { &[] };
        (results.new_on_head, results.new_on_base) = tokio::try_join!(
            self.run(&mut sides.head, layout(Side::Head, &none), on_head, &results.old_on_base),
            self.run(&mut sides.base, layout(Side::Base, &new_files), on_base, &results.old_on_base),
        )?;
        Ok(())
    }

    /// Runs again, without markers, whatever went wrong on head. That tells a flake, and harm that the markers did.
    async fn look_again(
        &self,
        sides: &mut PreparedSides,
        OwnTestPlan { old, new, old_files, .. }: &OwnTestPlan<'_>,
        results: &mut OwnTestResults,
    ) -> Result<(), Error> {
        let none = Overlay::new();
        let layout = |side, tests_of, files| SideWithTests { side, tests_of, is_marked: false, files };
        let old_in_doubt = |results: &OwnTestResults, group: &TestGroup| {
            results.old_on_head.has_trouble(group) || results.old_on_head.has_lost(group, &results.old_on_base)
        };
        let again = old.iter().copied().filter(|group| old_in_doubt(results, group)).collect_vec();
        let runs =
            self.run(&mut sides.head, layout(Side::Head, Side::Base, old_files), &again, &results.old_on_base).await?;
        results.recovered.extend(results.old_on_head.correct_with(runs));
        let new_again = new.iter().copied().filter(|group| results.new_on_head.has_trouble(group)).collect_vec();
        let is_in_doubt = |group: &&TestGroup| old_in_doubt(results, group) || results.new_on_head.has_trouble(group);
        let old_again = old.iter().copied().filter(|group| self.has_base && is_in_doubt(group)).collect_vec();
        let (on_head, on_base) = tokio::try_join!(
            self.run(&mut sides.head, layout(Side::Head, Side::Head, &none), &new_again, &results.old_on_base),
            self.run(&mut sides.base, layout(Side::Base, Side::Base, &none), &old_again, &results.old_on_base),
        )?;
        results.recovered.extend(results.new_on_head.correct_with(on_head));
        results.old_on_base.correct_with(on_base);
        Ok(())
    }

    /// The critical files that have no markers, and that are neither tests nor manifests. Each with a side that has it.
    pub(super) fn files_to_be_read(&self) -> Vec<(Side, &Utf8PathBuf)> {
        let is_own = |path: &Utf8Path| self.change.project_owning(path).is_none_or(|owner| owner == *self.project);
        let files = self.change.files.iter().filter(|file| self.change.must_be_read(file) && is_own(&file.path));
        let placed =
            files.map(|file| (if self.change.head.exists(&file.path) { Side::Head } else { Side::Base }, &file.path));
        placed.filter(|(side, _)| *side == Side::Head || self.has_base).collect()
    }

    /// A test has read a file if it no longer passes once the file is garbage.
    async fn files_read(
        &self,
        sides: &mut PreparedSides,
        OwnTestPlan { old, new, .. }: &OwnTestPlan<'_>,
        results: &OwnTestResults,
    ) -> Result<BTreeSet<Utf8PathBuf>, Error> {
        let mut read = BTreeSet::new();
        for (side, path) in self.files_to_be_read() {
            progress::detail(format!("looking for a test that reads {path}"));
            let files = Overlay::from([(path.clone(), Some(GARBAGE.to_vec()))]);
            let layout = SideWithTests { side, tests_of: side, is_marked: false, files: &files };
            let (environment, groups, passed) = match side {
                Side::Head => (&mut sides.head, new, results.on_head().collect_vec()),
                Side::Base => (&mut sides.base, old, results.old_on_base.all().collect_vec()),
            };
            for step in groups.chunks(GROUPS_PER_STEP) {
                let runs = self.run(environment, layout, step, &results.old_on_base).await?;
                let mut passed =
                    passed.iter().filter(|(target, test)| test.outcome.is_a_pass() && runs.0.contains_key(*target));
                if passed.any(|(target, test)| !runs.passes(target, &test.name)) {
                    read.insert(path.clone());
                    break;
                }
            }
        }
        Ok(read)
    }

    /// `earlier` says how long the groups may be expected to take.
    async fn run(
        &self,
        environment: &mut TestEnvironment,
        layout: SideWithTests<'_>,
        groups: &[&TestGroup],
        earlier: &GroupRuns,
    ) -> Result<GroupRuns, Error> {
        let SideWithTests { side, tests_of, is_marked, files } = layout;
        if groups.is_empty() {
            return Ok(GroupRuns::default());
        }
        let millis =
            groups.iter().map(|group| earlier.0.get(&group.target).map(|run| run.millis)).collect::<Option<Vec<_>>>();
        let expected = millis.and_then(|millis| millis.into_iter().max()).map(Duration::from_millis);
        let edited = self.change.edited_files(side, is_marked, tests_of).into_iter();
        environment.overlay(edited.map(|(path, text)| (path, Some(text.into_bytes()))).chain(files.clone()))?;
        let runs =
            environment.run_groups(self.project, groups, GroupTimeLimits { expected, deadline: self.deadline }).await?;
        environment.remove_overlay()?;
        let named = |(group, run): (&&TestGroup, Option<GroupRun>)| {
            Some((group.target.clone(), run?.named(|number| self.change.marker_name(side, number))))
        };
        Ok(GroupRuns(groups.iter().zip(runs).filter_map(named).collect()))
    }
}
