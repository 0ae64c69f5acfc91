//! Keeps both sides prepared from one stage to the next, and ends the sandbox's work when it cannot go on.

use std::collections::HashSet;

use breaker_runners::{EnvironmentSettings, Project, Sandbox};
use itertools::Itertools;
use tokio::time::Instant;

use super::change::ReviewedChange;
use super::set_up::{PreparedSides, SandboxInterruption, SidePreparer};
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::git::Repository;
use crate::record::{Record, RecordedCandidate};
use crate::scratch::ScratchFolder;
use crate::target::Snapshot;
use crate::{cache, timings};

pub(super) struct Sandboxes<'a> {
    /// `None` until it is connected, and once nothing more can be executed.
    sandbox: Option<Sandbox>,
    sides: Option<PreparedSides>,
    /// Those that the sides are prepared for.
    projects: Vec<Project>,
    pub deadline: Option<Instant>,
    /// The candidates whose recorded runs are from sides that did not work then, and may now.
    pub stale: HashSet<usize>,
    pub preparer: SidePreparer<'a>,
}

impl<'a> Sandboxes<'a> {
    pub(super) fn new(
        repository: &Repository,
        change: &'a ReviewedChange,
        record: &Record,
        deadline: Option<Instant>,
    ) -> Result<Self, Fatal> {
        let (Snapshot { base, head, .. }, scratch) = (&record.header.snapshot, ScratchFolder::new()?);
        let settings = EnvironmentSettings {
            added_files: repository.stand_in(base)?,
            as_of: repository.day_after(&[base, head]),
            ..record.settings().environment(&repository.root)?
        };
        let cache = cache::open(scratch.path())?;
        let preparer = SidePreparer { change, dependents: Vec::new(), compares: true, settings, cache, scratch };
        let is_stale = |recorded: &RecordedCandidate| {
            change.project_of(&recorded.candidate).is_some_and(|project| {
                let canaries = record.journal.project_canaries(&project);
                !canaries.head_is_sound() || !canaries.base_is_sound() && change.is_on_base(&project)
            })
        };
        let stale = record.journal.candidates.iter().positions(is_stale).collect();
        Ok(Self { sandbox: None, sides: None, projects: Vec::new(), deadline, stale, preparer })
    }

    /// If there is none, the record gets a gap, and no work is ever done.
    pub(super) async fn connect(&mut self, record: &mut Record) -> Option<&Sandbox> {
        let sandbox = record.settings().connect_sandbox().await;
        let sandbox = sandbox.map_err(|error| record.add_gap(GapKind::SetUp, error)).ok()?;
        record.sandbox = Some(sandbox.name().to_owned());
        Some(self.sandbox.insert(sandbox))
    }

    /// Does `work` on sides that are ready for these projects. What it had finished stands, however it ends.
    pub(super) async fn with_sides(
        &mut self,
        record: &mut Record,
        projects: &[Project],
        work: impl AsyncFnOnce(&mut Record, &mut PreparedSides) -> Result<(), SandboxInterruption>,
    ) -> Result<(), Fatal> {
        if projects.is_empty() {
            return Ok(());
        } else if projects.iter().any(|project| !self.projects.contains(project)) {
            // Code has run on the old sides, and could redirect the fetch for the new project.
            self.close_sides().await;
            self.projects = self.projects.iter().chain(projects).unique().cloned().collect();
        }
        let Some(sandbox) = &self.sandbox else { return Ok(()) };
        let work = async {
            let mut sides = match self.sides.take() {
                Some(sides) => sides,
                None => {
                    let _stage = timings::interrupt();
                    self.preparer.prepare_sides(record, sandbox, &self.projects).await?
                }
            };
            work(record, &mut sides).await.map(|()| sides)
        };
        let ended = match self.deadline {
            Some(deadline) => tokio::time::timeout_at(deadline, work).await,
            None => Ok(work.await),
        };
        let (kind, problem) = match ended {
            Ok(Ok(sides)) => {
                self.sides = Some(sides);
                return Ok(());
            }
            Ok(Err(SandboxInterruption::Record(error))) => return Err(error),
            Ok(Err(SandboxInterruption::Sandbox(error))) => (GapKind::SetUp, error.to_string()),
            Err(_) => {
                (GapKind::Unfinished, "the tests were not finished: the budget is spent. Raise --budget-seconds".into())
            }
        };
        self.sandbox = None;
        record.add_resumable_gaps(kind, [problem]);
        Ok(())
    }

    pub(super) fn is_usable(&self) -> bool {
        self.sandbox.is_some()
    }

    /// For the projects of the changed files.
    pub(super) async fn prepare(&mut self, record: &mut Record) -> Result<(), Fatal> {
        self.with_sides(record, &self.preparer.change.projects, async |_, _| Ok(())).await
    }

    async fn close_sides(&mut self) {
        if let Some(PreparedSides { head, base }) = self.sides.take() {
            tokio::join!(head.close(), base.close());
        }
    }

    pub(super) async fn close(mut self) -> Result<(), Fatal> {
        self.close_sides().await;
        cache::keep_within_limit(&self.preparer.cache)
    }
}
