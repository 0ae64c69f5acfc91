//! Runs the built-in probes on each project.

use breaker_change::Side;
use breaker_probes::ProbeSearch;
use breaker_runners::Project;
use itertools::Itertools;

use super::laboratory::{Interruption, Laboratory};
use super::{Review, Site};
use crate::exit::Stop;
use crate::record::{Event, Source};
use crate::terminal::{Progress, counted};

impl Review {
    pub(super) async fn run_probes(&mut self, site: &mut Site, progress: &Progress) -> Result<(), Stop> {
        self.work_on(site, self.unprobed_projects(), progress, async |review, laboratory| {
            review.probe(laboratory, progress).await
        })
        .await
    }

    fn unprobed_projects(&self) -> Vec<Project> {
        let is_done = |project: &&Project| self.record.journal.has_probed(project);
        self.projects.iter().filter(|project| !self.settings().no_probes && !is_done(project)).cloned().collect()
    }

    async fn probe(&mut self, laboratory: &mut Laboratory, progress: &Progress) -> Result<(), Interruption> {
        let personas = self.settings().personas().collect_vec();
        for project in self.unprobed_projects() {
            let (canaries, is_on_base) = (self.record.journal.project_canaries(&project), self.is_on_base(&project));
            // Against a side that does not work, everything would look like a difference.
            if !canaries.head_is_sound() || is_on_base && !canaries.base_is_sound() {
                continue;
            }
            progress.step(format!("probing with {project}"));
            let probes = ProbeSearch {
                change: &self.change,
                project: &project,
                personas: &personas,
                probe_time: self.settings().probe_time(),
            };
            laboratory.head.mark(&self.change.marked_files(Side::Head))?;
            laboratory.base.mark(&self.change.marked_files(Side::Base))?;
            let base = is_on_base.then_some(&mut laboratory.base);
            let (candidates, account) =
                probes.run(&mut laboratory.head, base, &|stage| progress.detail(format!("probing: {stage}"))).await?;
            laboratory.head.remove_overlay()?;
            laboratory.base.remove_overlay()?;
            progress.step(format!(
                "the probes tried {} and found {}",
                counted(account.inputs, "input"),
                counted(candidates.len() + account.more, "difference")
            ));
            self.record.append(Event::Proposed {
                source: Source::Probes { project: project.to_string(), account },
                candidates,
            })?;
        }
        Ok(())
    }
}
