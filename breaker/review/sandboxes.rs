//! Keeps one laboratory from one stage of a review to the next, and ends the sandbox's work when it cannot go on.

use std::collections::HashSet;

use breaker_runners::{Project, Sandbox};
use itertools::Itertools;

use super::Review;
use super::set_up::{PreparedSides, SandboxInterruption};
use crate::exit::Fatal;
use crate::findings::GapKind;

pub(super) struct Sandboxes {
    /// `None` once nothing can or should be executed.
    sandbox: Option<Sandbox>,
    sides: Option<PreparedSides>,
    projects: Vec<Project>,
    /// The candidates whose recorded runs are from sides that did not work then, and may now.
    pub stale: HashSet<usize>,
}

impl Sandboxes {
    pub(super) fn new(sandbox: Option<Sandbox>, stale: HashSet<usize>) -> Self {
        Self { sandbox, sides: None, projects: Vec::new(), stale }
    }

    pub(super) async fn close(&mut self) {
        if let Some(sides) = self.sides.take() {
            sides.close().await;
        }
    }
}

impl Review {
    /// Does `work` in a laboratory that is ready for these projects. What it had finished stands, however it ends.
    pub(super) async fn work_on(
        &mut self,
        sandboxes: &mut Sandboxes,
        projects: Vec<Project>,
        work: impl AsyncFnOnce(&mut Self, &mut PreparedSides) -> Result<(), SandboxInterruption>,
    ) -> Result<(), Fatal> {
        if projects.is_empty() {
            return Ok(());
        } else if projects.iter().any(|project| !sandboxes.projects.contains(project)) {
            // Code has run in the old one, and could redirect the fetch for the new project.
            sandboxes.close().await;
            sandboxes.projects = sandboxes.projects.iter().cloned().chain(projects).unique().collect();
        }
        let (Some(sandbox), deadline) = (&sandboxes.sandbox, self.model_client.settings.budget.deadline) else {
            return Ok(());
        };
        let work = async {
            let mut sides = match sandboxes.sides.take() {
                Some(sides) => sides,
                None => self.prepared_laboratory(sandbox, &sandboxes.projects).await?,
            };
            work(self, &mut sides).await.map(|()| sides)
        };
        let ended = match deadline {
            Some(deadline) => tokio::time::timeout_at(deadline, work).await,
            None => Ok(work.await),
        };
        let (kind, problem) = match ended {
            Ok(Ok(sides)) => {
                sandboxes.sides = Some(sides);
                return Ok(());
            }
            Ok(Err(SandboxInterruption::Record(stop))) => return Err(stop),
            Ok(Err(SandboxInterruption::Sandbox(error))) => (GapKind::SetUp, error.to_string()),
            Err(_) => (
                GapKind::Unfinished,
                "the tests were not finished: the budget is spent. Raise --budget-seconds".to_owned(),
            ),
        };
        sandboxes.sandbox = None;
        self.note_resumable(kind, [problem]);
        Ok(())
    }
}
