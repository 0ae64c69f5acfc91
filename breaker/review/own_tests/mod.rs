//! Runs each project's own tests on both sides. Those that the change may have broken become candidates.

mod candidates;
mod conclusion;
mod declared;
mod pace;
mod plan;
mod results;
mod runner;
mod status;
mod whole_suite;

use std::time::Instant;

use breaker_runners::Project;
use itertools::Itertools;

pub(crate) use self::declared::declaration_of;
use self::runner::{OwnTestCandidate, OwnTestRunner};
use super::change::ReviewedChange;
use super::dependents::find_dependents;
use super::sandboxes::Sandboxes;
use super::set_up::{PreparedSides, SandboxInterruption};
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::progress;
use crate::record::{CandidateSource, Event, Record};
use crate::terminal::counted;

/// The share of what is left of the time budget that they may take. The rest is for verifying what they find.
const SHARE_OF_TIME: f32 = 2.0 / 3.0;

/// How much of a suite that takes many minutes is run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SuiteExtent {
    NearestTests,
    Whole,
}

pub(super) async fn run_own_tests(
    change: &ReviewedChange,
    record: &mut Record,
    sandboxes: &mut Sandboxes<'_>,
    extent: SuiteExtent,
) -> Result<(), Fatal> {
    let (dependents, deadline) = (find_dependents(change), sandboxes.deadline.map(Into::into));
    sandboxes.preparer.dependents = dependents.clone();
    let may_pause = extent == SuiteExtent::NearestTests;
    let is_done = |project: &Project| {
        record.journal.own_tests_of(project).any(|own| !own.is_cut_short || own.is_paused && may_pause)
    };
    let all = change.projects.iter().chain(&dependents);
    let projects = all.filter(|project| record.header.counts_lines && !is_done(project)).cloned().collect_vec();
    let work = async |record: &mut Record, sides: &mut PreparedSides| {
        for project in &projects {
            run_tests_of(change, record, project, sides, deadline, may_pause).await?;
        }
        Ok(())
    };
    sandboxes.with_sides(record, &projects, work).await
}

async fn run_tests_of(
    change: &ReviewedChange,
    record: &mut Record,
    project: &Project,
    sides: &mut PreparedSides,
    deadline: Option<Instant>,
    may_pause: bool,
) -> Result<(), SandboxInterruption> {
    let (canaries, is_on_base) = (record.journal.project_canaries(project), change.is_on_base(project));
    if !canaries.head_is_sound() {
        let words = format!("`{project}` uses the changed code, but its tests cannot be run");
        match !change.projects.contains(project) {
            true if canaries.base_is_sound() => {
                record.add_gap(GapKind::SetUp, format!("{words} on head, as they can on base. Run them to see why"))
            }
            true => record.notes.push(format!("{words} here")),
            false => {}
        }
        return Ok(());
    }
    progress::step(format!("running the project's own tests with {project}"));
    let deadline =
        deadline.map(|end| Instant::now() + end.saturating_duration_since(Instant::now()).mul_f32(SHARE_OF_TIME));
    let runner = OwnTestRunner {
        change,
        record,
        project,
        has_base: is_on_base && canaries.base_is_sound(),
        deadline,
        may_pause,
    };
    let (candidates, mut own) = runner.run_all(sides).await?;
    let others = if candidates.is_empty() { String::new() } else { format!(", and {} did not", candidates.len()) };
    progress::step(format!("{} passed on head{others}", counted(own.passed, "test")));
    own.shard = record.header.shard.map(|shard| shard.number);
    for OwnTestCandidate { candidate, declared, is_new } in candidates {
        if !record.journal.candidates.iter().map(|recorded| &recorded.candidate.test).contains(&candidate.test) {
            record.append(Event::Proposed {
                source: CandidateSource::Own { declared, is_new },
                candidates: vec![candidate],
            })?;
        }
    }
    Ok(record.append(Event::OwnTestsRan { project: project.to_string(), own })?)
}
