//! Runs the built-in probes on each project.

use breaker_change::Side;
use breaker_probes::ProbeSearch;
use breaker_runners::Project;
use itertools::Itertools;

use super::Review;
use super::sandboxes::Sandboxes;
use super::set_up::{PreparedSides, SandboxInterruption};
use crate::exit::Fatal;
use crate::progress;
use crate::record::{CandidateSource, Event};
use crate::terminal::counted;

impl Review {
    pub(super) async fn run_probes(&mut self, sandboxes: &mut Sandboxes) -> Result<(), Fatal> {
        self.work_on(sandboxes, self.unprobed_projects(), async |review, sides| review.probe(sides).await).await
    }

    fn unprobed_projects(&self) -> Vec<Project> {
        let is_done = |project: &&Project| self.record.journal.has_probed(project);
        self.projects.iter().filter(|project| !self.settings().no_probes && !is_done(project)).cloned().collect()
    }

    async fn probe(&mut self, sides: &mut PreparedSides) -> Result<(), SandboxInterruption> {
        let personas = self.settings().personas().collect_vec();
        for project in self.unprobed_projects() {
            let (canaries, is_on_base) = (self.record.journal.project_canaries(&project), self.is_on_base(&project));
            // Against a side that does not work, everything would look like a difference.
            if !canaries.head_is_sound() || is_on_base && !canaries.base_is_sound() {
                continue;
            }
            progress::step(format!("probing with {project}"));
            let probes = ProbeSearch {
                change: &self.change,
                project: &project,
                personas: &personas,
                probe_time: self.settings().probe_time(),
            };
            sides.head.mark(&self.change.marked_files(Side::Head))?;
            sides.base.mark(&self.change.marked_files(Side::Base))?;
            let base = is_on_base.then_some(&mut sides.base);
            let (candidates, account) =
                probes.run(&mut sides.head, base, &|stage| progress::detail(format!("probing: {stage}"))).await?;
            sides.head.remove_overlay()?;
            sides.base.remove_overlay()?;
            progress::step(format!(
                "the probes tried {} and found {}",
                counted(account.inputs, "input"),
                counted(candidates.len() + account.more, "difference")
            ));
            self.record.append(Event::Proposed {
                source: CandidateSource::Probes { project: project.to_string(), account },
                candidates,
            })?;
        }
        Ok(())
    }
}
