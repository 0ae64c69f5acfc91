//! Runs groups of a project's own tests, and says of each test what it did and which markers it passed.
//!
//! What it reports is never evidence: a test that fails here is run again by itself.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::jobs::JobKind;
use super::{BUILD_TIME_LIMIT, TestEnvironment};
use crate::ecosystem::GroupLimit;
use crate::files::{CacheSection, cache};
use crate::outcome::{Error, Failure, FailureKind, MarkersByTest, Outcome, excerpt};
use crate::project::Project;
use crate::runner::{ReportedTest, RunnerOutput, TestGroup};
use crate::sandbox::{FinishedJob, JobEnding, inside};

const MAX_LOG_BYTES: usize = 1500;
/// How many times longer than on the other side a group may take.
const SLOWDOWN: u32 = 3;

/// What one `TestGroup` did on one side.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct GroupRun<Marker = usize> {
    pub tests: Vec<TestResult<Marker>>,
    /// Whether the process passed any marker. One test may have left a result for another.
    pub has_passed_markers: bool,
    /// Of the process, which may have run other groups too.
    pub millis: u64,
    /// What the runner printed, if no test had a result.
    pub log: String,
}

/// The cases of a test with parameters, and tests of one name in one file, are one test, with the worst of their outcomes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TestResult<Marker = usize> {
    pub file: Utf8PathBuf,
    pub name: String,
    pub outcome: Outcome,
    pub passing_cases: usize,
    /// In the order in which it first passed them.
    pub markers: Vec<Marker>,
}

#[derive(Clone, Copy, Default)]
pub struct GroupTimeLimits {
    /// How long the groups took on the other side.
    pub expected: Option<Duration>,
    pub deadline: Option<Instant>,
}

impl TestEnvironment {
    /// One answer for each group, which is `None` if the deadline came first.
    pub async fn run_groups(
        &mut self,
        project: &Project,
        groups: &[&TestGroup],
        limits: GroupTimeLimits,
    ) -> Result<Vec<Option<GroupRun>>, Error> {
        self.prepare_again(project).await?;
        let mut runs = Vec::new();
        for together in groups.chunks(project.runner().spec().groups_at_once.unwrap_or(1)) {
            let mut alike = 0;
            for (group, run) in together.iter().zip(self.run_together(project, together, limits).await?) {
                // One that does not load, or that ends the process, must cost no other.
                let doubted = run.as_ref().filter(|run| together.len() > 1 && run.tests.is_empty() && alike < 2);
                let Some(doubted) = doubted else {
                    runs.push(run);
                    continue;
                };
                let alone = self.run_together(project, &[group], limits).await?.pop().flatten();
                // If two fail by themselves just as all did together, it is what they share that fails.
                let fails_as_all_did = |alone: &GroupRun| alone.log == doubted.log && !alone.log.trim().is_empty();
                alike += usize::from(alone.as_ref().is_some_and(fails_as_all_did));
                runs.push(alone);
            }
        }
        Ok(runs)
    }

    async fn run_together(
        &mut self,
        project: &Project,
        groups: &[&TestGroup],
        limits: GroupTimeLimits,
    ) -> Result<Vec<Option<GroupRun>>, Error> {
        let left =
            || limits.deadline.map_or(BUILD_TIME_LIMIT, |deadline| deadline.saturating_duration_since(Instant::now()));
        if left().is_zero() {
            return Ok(vec![None; groups.len()]);
        }
        let (runner, each) = (project.runner(), self.time_limit());
        self.checkout.push(runner.register_groups(self.checkout.tree(), project.dir()))?;
        self.out.empty()?;
        let finished = match self.compile_groups(project, groups).await? {
            Some(failed_build) => failed_build,
            None => {
                let limit = match (project.ecosystem().group_limit(groups[0]), limits.expected) {
                    (GroupLimit::EachTest, _) | (GroupLimit::CompilingProcess, None) => BUILD_TIME_LIMIT,
                    (_, Some(expected)) => each + expected * SLOWDOWN,
                    (GroupLimit::Process, None) => each * (SLOWDOWN + groups.len() as u32),
                };
                let command = runner.command_for_groups(&project.view(self.snapshot()), groups, each);
                let command = argv!["env", "BREAKER_TRACE_ONCE=1", command];
                self.run(project, &command, JobKind::Test { time_limit: limit.min(left()) }).await?
            }
        };
        self.checkout.restore()?;
        let runs = self.read_groups(project, groups, &finished);
        self.checkout.pop()?;
        let is_cut_short = finished.ending == JobEnding::TimedOut && left().is_zero();
        Ok(runs.into_iter().map(|run| Some(run).filter(|_| !is_cut_short)).collect())
    }

    fn read_groups(&self, project: &Project, groups: &[&TestGroup], finished: &FinishedJob) -> Vec<GroupRun> {
        let [report, log] = ["report.json", "trace"].map(|name| self.output(project, name).unwrap_or_default());
        let (tree, test_path) = (self.snapshot(), &groups[0].files[0]);
        let output = RunnerOutput { finished, report: &report, name: "", test_path, dir: project.dir(), tree };
        let (mut reported, owners) = (project.runner().read_groups(&output), MarkersByTest::parse(&log));
        if let Some((file, name)) =
            owners.last().filter(|(_, name)| reported.is_empty() && !finished.succeeded() && !name.starts_with('#'))
        {
            let failure = Failure::without_stack(FailureKind::Crash, finished.ending.to_string());
            let file = file.strip_prefix(inside::REPO).map(|file| file.trim_start_matches('/').into());
            reported.push(ReportedTest { file, name: name.to_owned(), outcome: Outcome::Failed(failure) });
        }
        let has_failures = reported.iter().any(|test| matches!(test.outcome, Outcome::Failed(_)));
        let of_group = |group: &&TestGroup| {
            let texts =
                self.checkout.tree().texts(group.files.iter().filter(|_| group.files.len() > 1).cloned()).collect_vec();
            let mut tests = BTreeMap::<(Utf8PathBuf, String), Outcome>::new();
            for ReportedTest { file, name, outcome } in &reported {
                let file = file.clone().unwrap_or_else(|| group.file_of(name, &texts));
                if group.files.contains(&file) {
                    let known = tests.entry((file, name.clone())).or_insert(outcome.clone());
                    if severity(outcome) > severity(known) {
                        *known = outcome.clone();
                    }
                }
            }
            let result = |((file, name), outcome): ((Utf8PathBuf, String), Outcome)| {
                let started = (1..).zip(reported.iter().filter(|test| !test.outcome.is_skipped()));
                let places = started.filter(|(_, test)| test.name == name).map(|(place, _)| format!("#{place}"));
                let path = inside::repo(&file);
                let owned = |name: String| owners.of(path.as_str(), &name, !has_failures);
                let markers = places.chain([name.clone()]).flat_map(owned).unique().collect();
                let is_a_passing_case = |test: &&ReportedTest| {
                    test.name == name && test.file.as_ref().is_none_or(|own| *own == file) && test.outcome.is_a_pass()
                };
                let passing_cases = reported.iter().filter(is_a_passing_case).count();
                TestResult { file, name, outcome, passing_cases, markers }
            };
            GroupRun {
                log: if tests.is_empty() { excerpt(&finished.output(), MAX_LOG_BYTES) } else { String::new() },
                tests: tests.into_iter().map(result).collect(),
                has_passed_markers: !owners.is_empty(),
                millis: finished.duration.as_millis() as u64,
            }
        };
        groups.iter().map(of_group).collect()
    }

    /// What an earlier review learnt of this project's tests at the commit `id`, in the same surroundings.
    pub fn cached_test_results<T: DeserializeOwned>(&self, project: &Project, id: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.test_results_path(project, id)?).ok()?).ok()
    }

    /// A cache that is full or read-only costs time, not the review.
    pub fn cache_test_results(&self, project: &Project, id: &str, results: &impl Serialize) {
        let write = |path: std::path::PathBuf| -> std::io::Result<()> {
            let folder = path.parent().unwrap_or(&path);
            std::fs::create_dir_all(folder)?;
            let draft = tempfile::NamedTempFile::new_in(folder)?;
            std::fs::write(&draft, serde_json::to_vec(results)?)?;
            Ok(draft.persist(&path).map(drop)?)
        };
        self.test_results_path(project, id).map(write);
    }

    /// `None` if the tests read files that no commit vouches for.
    fn test_results_path(&self, project: &Project, id: &str) -> Option<std::path::PathBuf> {
        let (builder, state) = (&self.builder, &self.states[project]);
        let view = project.view(self.snapshot());
        let commands = (view.dir, view.launch, view.switches, project.settings(), project.env(self.snapshot()));
        let key =
            cache::key(&(env!("CARGO_PKG_VERSION"), id, commands, &state.programs, &state.fetched, self.time_limit()));
        builder.settings.included.is_empty().then(|| builder.cache.entry(CacheSection::Built, &key).join("tests.json"))
    }
}

/// A case that was skipped takes nothing from one that passed.
fn severity(outcome: &Outcome) -> u8 {
    match outcome {
        _ if outcome.is_skipped() => 0,
        Outcome::Passed { .. } => 1,
        Outcome::NoResult { .. } | Outcome::NotBuilt => 2,
        Outcome::Failed(_) => 3,
    }
}

impl<Marker> GroupRun<Marker> {
    /// As opposed to a helper, or a file that the runner's settings leave out, in which there is no test to run.
    pub fn has_failed_to_load(&self) -> bool {
        let has_none =
            ["no tests ran", "no tests found", "no test files found", "any files to test", "not match the filters"];
        self.tests.is_empty() && !has_none.iter().any(|words| self.log.to_lowercase().contains(words))
    }
}

impl GroupRun {
    /// Numbers mean nothing to the review of another change.
    pub fn named(self, name: impl Fn(usize) -> Option<String>) -> GroupRun<String> {
        let named = |TestResult { file, name: own, outcome, passing_cases, markers }| {
            let markers = markers.into_iter().filter_map(&name).collect();
            TestResult { file, name: own, outcome, passing_cases, markers }
        };
        let Self { tests, has_passed_markers, millis, log } = self;
        GroupRun { tests: tests.into_iter().map(named).collect(), has_passed_markers, millis, log }
    }
}
