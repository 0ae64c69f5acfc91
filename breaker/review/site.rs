//! Keeps one laboratory from one stage of a review to the next, and ends the sandbox's work when it cannot go on.

use std::collections::HashSet;

use breaker_runners::{Project, Sandbox};
use itertools::Itertools;

use super::Review;
use super::laboratory::{Interruption, Laboratory};
use crate::exit::Stop;
use crate::gap::GapKind;
use crate::terminal::Progress;

pub(super) struct Site {
    /// `None` once nothing can or should be executed.
    sandbox: Option<Sandbox>,
    laboratory: Option<Laboratory>,
    projects: Vec<Project>,
    /// The candidates whose recorded runs are from sides that did not work then, and may now.
    pub stale: HashSet<usize>,
}

impl Site {
    pub(super) fn new(sandbox: Option<Sandbox>, stale: HashSet<usize>) -> Self {
        Self { sandbox, laboratory: None, projects: Vec::new(), stale }
    }

    pub(super) async fn close(&mut self) {
        if let Some(laboratory) = self.laboratory.take() {
            laboratory.close().await;
        }
    }
}

impl Review {
    /// Does `work` in a laboratory that is ready for these projects. What it had finished stands, however it ends.
    pub(super) async fn work_on(
        &mut self,
        site: &mut Site,
        projects: Vec<Project>,
        progress: &Progress,
        work: impl AsyncFnOnce(&mut Self, &mut Laboratory) -> Result<(), Interruption>,
    ) -> Result<(), Stop> {
        if projects.is_empty() {
            return Ok(());
        } else if projects.iter().any(|project| !site.projects.contains(project)) {
            // Code has run in the old one, and could redirect the fetch for the new project.
            site.close().await;
            site.projects = site.projects.iter().cloned().chain(projects).unique().collect();
        }
        let (Some(sandbox), deadline) = (&site.sandbox, self.model_client.settings.budget.deadline) else {
            return Ok(());
        };
        let work = async {
            let mut laboratory = match site.laboratory.take() {
                Some(laboratory) => laboratory,
                None => self.prepared_laboratory(sandbox, &site.projects, progress).await?,
            };
            work(self, &mut laboratory).await.map(|()| laboratory)
        };
        let ended = match deadline {
            Some(deadline) => tokio::time::timeout_at(deadline, work).await,
            None => Ok(work.await),
        };
        let (kind, problem) = match ended {
            Ok(Ok(laboratory)) => {
                site.laboratory = Some(laboratory);
                return Ok(());
            }
            Ok(Err(Interruption::Record(stop))) => return Err(stop),
            Ok(Err(Interruption::Sandbox(error))) => (GapKind::SetUp, error.to_string()),
            Err(_) => (
                GapKind::Unfinished,
                "the tests were not finished: the budget is spent. Raise --budget-seconds".to_owned(),
            ),
        };
        site.sandbox = None;
        self.note_resumable(kind, [problem]);
        Ok(())
    }
}
