//! Runs known tests, and a project's own, on one tree. `replay` and `fix` ask only whether they pass there.

use std::collections::BTreeMap;

use breaker_judge::{REPETITIONS, modules_broken_by_the_change};
use breaker_runners::{Project, Run, SuiteRun, Test};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::canaries::canary_gaps;
use super::change::ReviewedChange;
use super::sandboxes::Sandboxes;
use super::scope::ReviewScope;
use crate::exit::Fatal;
use crate::git::Repository;
use crate::progress;
use crate::record::{Event, Record, RecordHeader};
use crate::settings::Settings;
use crate::target::Snapshot;

pub(crate) const NO_RUNNER: &str = "no test runner was detected. Give --test, or `test` in breaker.toml";

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum TreeState {
    Tested,
    /// It does not build or load.
    Broken,
    /// There is no runner, or the sandbox did not work.
    #[default]
    Untried,
}

#[derive(Default)]
pub(crate) struct TreeTestRuns {
    pub state: TreeState,
    /// Why the tree could not be built or tested.
    pub troubles: Vec<String>,
    /// Changed modules that cannot be loaded, though others can.
    pub unloadable: Vec<Utf8PathBuf>,
    /// The first run of each that did not pass, or else its last.
    runs: Vec<(Test, Option<Run>)>,
    /// By project. `None` if they were not asked for.
    suites: Option<BTreeMap<String, Option<SuiteRun>>>,
}

/// A review of a tree that is not a run's own head, such as the working tree or a fixer's copy.
pub(crate) struct TreeReview {
    pub change: ReviewedChange,
    pub record: Record,
}

impl TreeReview {
    /// The base in `header` still says how dependencies are fetched. Its record is in `dir`.
    pub(crate) fn open(
        repository: &Repository,
        header: &RecordHeader,
        tree: &str,
        settings: Settings,
        dir: &Utf8Path,
    ) -> Result<Self, Fatal> {
        let RecordHeader { repository: root, snapshot, intent, config, .. } = header.clone();
        let header = RecordHeader::new(root, Snapshot { head: tree.to_owned(), ..snapshot }, intent, config);
        let mut record = if Record::is_in(dir) { Record::open(dir)? } else { Record::create(dir, &header)? };
        record.header = header;
        settings.environment(&repository.root)?;
        record.append(Event::Configured { settings: settings.into() })?;
        let scope = ReviewScope::of(repository, &record.header)?;
        Ok(Self { change: ReviewedChange::read(repository, &mut record, scope)?, record })
    }

    pub(crate) async fn run_tests(
        &mut self,
        repository: &Repository,
        tests: &[Test],
        suites: Option<&[Project]>,
        deadline: Option<tokio::time::Instant>,
    ) -> Result<TreeTestRuns, Fatal> {
        let Self { change, record } = self;
        let placed = tests.iter().map(|test| (test, change.project_owning(test.anchor()))).collect_vec();
        let own = suites.unwrap_or_default();
        let projects: Vec<_> =
            own.iter().cloned().chain(placed.iter().filter_map(|(_, project)| project.clone())).unique().collect();
        let mut found = TreeTestRuns {
            runs: tests.iter().map(|test| (test.clone(), None)).collect(),
            suites: suites.map(|projects| projects.iter().map(|project| (project.to_string(), None)).collect()),
            ..Default::default()
        };
        if projects.is_empty() || placed.iter().any(|(_, project)| project.is_none()) {
            return Ok(TreeTestRuns { troubles: vec![NO_RUNNER.to_owned()], ..found });
        }
        let mut sandboxes = Sandboxes::new(repository, change, record, deadline)?;
        sandboxes.preparer.compares = false;
        sandboxes.connect(record).await;
        sandboxes
            .with_sides(record, &projects, async |record, sides| {
                if !projects.iter().all(|project| record.journal.project_canaries(project).head_is_sound()) {
                    found.state = TreeState::Broken;
                    return Ok(());
                }
                for ((test, project), (_, run)) in placed.iter().zip(&mut found.runs) {
                    progress::step(format!("running {}", test.name));
                    let project = project.as_ref().expect("each has one");
                    *run =
                        sides.head.repeat(project, test, REPETITIONS, |runs| runs.iter().all(Run::passed)).await?.pop();
                }
                for project in own {
                    progress::step(format!("running the project's own tests with {project}"));
                    found
                        .suites
                        .get_or_insert_default()
                        .insert(project.to_string(), sides.head.run_suite(project).await?);
                }
                found.state = TreeState::Tested;
                Ok(())
            })
            .await?;
        sandboxes.close().await?;
        let canaries = projects.iter().map(|project| record.journal.project_canaries(project));
        found.unloadable =
            canaries.flat_map(modules_broken_by_the_change).flat_map(|load| load.files.clone()).collect();
        if found.state != TreeState::Tested {
            found.troubles = record
                .gaps
                .iter()
                .cloned()
                .chain(canary_gaps(change, &record.journal, &projects))
                .map(|gap| gap.cause)
                .collect();
        }
        Ok(found)
    }
}

impl TreeTestRuns {
    pub(crate) fn run_of(&self, wanted: &Test) -> Option<&Run> {
        self.runs.iter().find(|(test, _)| (&test.name, &test.code) == (&wanted.name, &wanted.code))?.1.as_ref()
    }

    /// Whether it has already asked all this.
    pub(crate) fn covers(&self, tests: &[Test], projects: Option<&[Project]>) -> bool {
        let has_suites = |wanted: &[Project]| {
            self.suites
                .as_ref()
                .is_some_and(|suites| wanted.iter().all(|project| suites.contains_key(&project.to_string())))
        };
        tests.iter().all(|wanted| self.runs.iter().any(|(test, _)| test == wanted)) && projects.is_none_or(has_suites)
    }

    /// The project's own tests that passed `before` and do not here, and a log that shows it.
    pub(crate) fn lost_since(&self, before: &Self) -> (Vec<String>, String) {
        let losses = self.suites.iter().flatten().filter_map(|(project, suite)| {
            let (old, new) = (before.suites.as_ref()?.get(project)?.as_ref()?, suite.as_ref()?);
            Some((new.lost_since(old), new.log.clone())).filter(|(lost, _)| !lost.is_empty())
        });
        let (names, logs): (Vec<_>, Vec<_>) = losses.unzip();
        (names.concat(), logs.into_iter().next().unwrap_or_default())
    }

    /// A project whose own tests would not have shown a loss.
    pub(crate) fn project_without_suite(&self) -> Option<&String> {
        let mut suites = self.suites.iter().flatten();
        suites
            .find(|(_, suite)| !suite.as_ref().is_some_and(|suite| suite.would_show_a_loss))
            .map(|(project, _)| project)
    }
}
