//! Runs each project's own tests on both sides. Those that the change may have broken become candidates.

mod candidates;
mod conclusion;
mod declared;
mod plan;
mod results;
mod runner;
mod status;
mod whole_suite;

use std::time::Instant;

use breaker_runners::Project;
use itertools::Itertools;

use self::candidates::OwnTestCandidate;
use self::runner::OwnTestRunner;
use super::Review;
use super::sandboxes::Sandboxes;
use super::set_up::{PreparedSides, SandboxInterruption};
use crate::exit::Fatal;
use crate::findings::{Gap, GapKind};
use crate::progress;
use crate::record::{CandidateSource, Event};
use crate::terminal::counted;

/// The share of what is left of the time budget that they may take. The rest is for verifying what they find.
const SHARE_OF_TIME: f32 = 2.0 / 3.0;

impl Review {
    pub(super) async fn run_own_tests(&mut self, sandboxes: &mut Sandboxes) -> Result<(), Fatal> {
        self.work_on(sandboxes, self.projects_with_unrun_tests(), async |review, sides| {
            for project in review.projects_with_unrun_tests() {
                review.survey(&project, sides).await?;
            }
            Ok(())
        })
        .await
    }

    fn projects_with_unrun_tests(&self) -> Vec<Project> {
        let is_done = |project: &Project| self.record.journal.own_tests_of(project).any(|own| !own.is_cut_short);
        let is_wanted = !self.settings().no_own_tests && self.record.header.counts_lines;
        self.projects.iter().chain(&self.dependents).filter(|project| is_wanted && !is_done(project)).cloned().collect()
    }

    async fn survey(&mut self, project: &Project, sides: &mut PreparedSides) -> Result<(), SandboxInterruption> {
        let (canaries, is_on_base) = (self.record.journal.project_canaries(project), self.is_on_base(project));
        if !canaries.head_is_sound() {
            let words = format!("`{project}` uses the changed code, but its tests cannot be run");
            match self.dependents.contains(project) {
                true if canaries.base_is_sound() => {
                    self.gaps.push(Gap::new(GapKind::SetUp, format!("{words} on head, as they can on base")))
                }
                true => self.notes.push(format!("{words} here")),
                false => {}
            }
            return Ok(());
        }
        progress::step(format!("running the project's own tests with {project}"));
        let deadline = self.model_client.settings.budget.deadline.map(|end| {
            Instant::now() + end.into_std().saturating_duration_since(Instant::now()).mul_f32(SHARE_OF_TIME)
        });
        let survey =
            OwnTestRunner { review: self, project, has_base: is_on_base && canaries.base_is_sound(), deadline };
        let (suspects, mut own) = survey.carry_out(sides).await?;
        progress::step(format!("{} passed on head; {} to run alone", counted(own.passed, "test"), suspects.len()));
        own.shard = self.record.header.shard.map(|shard| shard.number);
        for OwnTestCandidate { candidate, declared, is_new } in suspects {
            if !self.record.journal.candidates.iter().map(|entry| &entry.candidate.test).contains(&candidate.test) {
                self.record.append(Event::Proposed {
                    source: CandidateSource::Own { declared, is_new },
                    candidates: vec![candidate],
                })?;
            }
        }
        Ok(self.record.append(Event::OwnTestsRan { project: project.to_string(), own })?)
    }
}
