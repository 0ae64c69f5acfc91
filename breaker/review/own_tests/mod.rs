//! Runs each project's own tests on both sides. Those that the change may have broken become candidates.

mod candidates;
mod conclusion;
mod declared;
mod plan;
mod results;
mod standing;
mod survey;
mod whole_suite;

use std::time::Instant;

use breaker_runners::Project;
use itertools::Itertools;

use self::candidates::Suspect;
use self::survey::Survey;
use super::laboratory::{Interruption, Laboratory};
use super::{Review, Site};
use crate::exit::Stop;
use crate::gap::{Gap, GapKind};
use crate::record::{Event, Source};
use crate::terminal::{Progress, counted};

/// The share of what is left of the time budget that they may take. The rest is for verifying what they find.
const SHARE_OF_TIME: f32 = 2.0 / 3.0;

impl Review {
    pub(super) async fn run_own_tests(&mut self, site: &mut Site, progress: &Progress) -> Result<(), Stop> {
        self.work_on(site, self.projects_with_unrun_tests(), progress, async |review, laboratory| {
            for project in review.projects_with_unrun_tests() {
                review.survey(&project, laboratory, progress).await?;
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

    async fn survey(
        &mut self,
        project: &Project,
        laboratory: &mut Laboratory,
        progress: &Progress,
    ) -> Result<(), Interruption> {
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
        progress.step(format!("running the project's own tests with {project}"));
        let deadline = self.model_client.settings.budget.deadline.map(|end| {
            Instant::now() + end.into_std().saturating_duration_since(Instant::now()).mul_f32(SHARE_OF_TIME)
        });
        let survey =
            Survey { review: self, project, has_base: is_on_base && canaries.base_is_sound(), deadline, progress };
        let (suspects, mut own) = survey.carry_out(laboratory).await?;
        progress.step(format!("{} passed on head; {} to run alone", counted(own.passed, "test"), suspects.len()));
        own.shard = self.record.header.shard.map(|shard| shard.number);
        for Suspect { candidate, declared, is_new } in suspects {
            if !self.record.journal.entries.iter().map(|entry| &entry.candidate.test).contains(&candidate.test) {
                self.record.append(Event::Proposed {
                    source: Source::Own { declared, is_new },
                    candidates: vec![candidate],
                })?;
            }
        }
        Ok(self.record.append(Event::Surveyed { project: project.to_string(), own })?)
    }
}
