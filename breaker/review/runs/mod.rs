//! Runs each candidate's test on head and on base, as often as the evidence table needs and no more.
//!
//! Most tests pass, so a test of which nothing is known is first run with markers. If it passes, that one run has shown
//! all that there is to know. A failure is only ever verified on code without markers.

mod candidate;
mod marked;
mod removed_lines;
mod repeated;

use std::collections::HashMap;

use breaker_judge::{REPETITIONS, fails_alike};
use breaker_runners::Run;
use itertools::Itertools;

use self::candidate::{CandidateToRun, unfinished_candidates};
use self::marked::{MarkedRuns, run_with_markers};
use self::removed_lines::RemovedLines;
use self::repeated::{repeat_on_both_sides, with_one_pass};
use super::change::ReviewedChange;
use super::sandboxes::Sandboxes;
use super::set_up::{PreparedSides, SandboxInterruption};
use crate::exit::Fatal;
use crate::record::{Event, Record};
use crate::terminal::one_line;
use crate::{progress, timings};

pub(super) async fn run_candidates(
    change: &ReviewedChange,
    record: &mut Record,
    sandboxes: &mut Sandboxes<'_>,
) -> Result<(), Fatal> {
    let stale = std::mem::take(&mut sandboxes.stale);
    let projects = unfinished_candidates(change, record, &stale).into_iter().map(|item| item.project).collect_vec();
    sandboxes
        .with_sides(record, &projects, async |record, sides| {
            // Only now is it known which sides work.
            let mut to_run = unfinished_candidates(change, record, &stale);
            to_run.retain(|item| record.journal.project_canaries(&item.project).head_is_sound());
            let mut not_passed = settle_passes(change, record, sides, &to_run).await?;
            to_run.retain(|item| !item.is_unknown || not_passed.contains_key(&item.index));
            verify(change, record, sides, &to_run, &mut not_passed).await?;
            measure_the_rest(change, record, sides, &to_run).await
        })
        .await
}

/// Returns what the unknown tests did that did not pass, by their positions in the journal.
async fn settle_passes(
    change: &ReviewedChange,
    record: &mut Record,
    sides: &mut PreparedSides,
    to_run: &[CandidateToRun],
) -> Result<HashMap<usize, MarkedRuns>, SandboxInterruption> {
    let mut not_passed = HashMap::new();
    let unknown = to_run.iter().filter(|item| item.is_unknown).collect_vec();
    run_with_markers(change, sides, &unknown, RemovedLines::of(change, record), |item, marked| {
        if !marked.on_head.run.passed() {
            not_passed.insert(item.index, marked);
            return Ok(());
        }
        let runs = with_one_pass(change, item, marked.on_head.run.clone()).into();
        record.append(Event::Tested { candidate: item.index, runs })?;
        record.append(MarkedRuns::as_event(Some(&marked), change, item))
    })
    .await?;
    Ok(not_passed)
}

async fn verify(
    change: &ReviewedChange,
    record: &mut Record,
    sides: &mut PreparedSides,
    to_run: &[CandidateToRun],
    not_passed: &mut HashMap<usize, MarkedRuns>,
) -> Result<(), SandboxInterruption> {
    let to_run = to_run.iter().filter(|item| item.needs_runs).collect_vec();
    for (number, item) in (1..).zip(&to_run) {
        progress::step(format!("test {number} of {}: {}", to_run.len(), item.candidate.title));
        let marked = not_passed.remove(&item.index);
        let runs = repeat_on_both_sides(change, sides, item, marked.as_ref().map(|it| &it.on_head.run)).await?;
        let on_base = runs.base.runs();
        if fails_alike(&runs.head) && on_base.len() >= REPETITIONS && on_base.iter().all(Run::passed) {
            let input = item.candidate.input.as_ref().map_or(String::new(), |input| format!(": {}", one_line(input)));
            progress::step(format!("test {number} passes on base and fails on head{input}"));
        }
        // If it ended in another way with markers, the lines that it ran then are not known to be those that it runs.
        let marked = marked.filter(|marked| marked.on_head.run.failure().is_some() == runs.head[0].failure().is_some());
        record.append(Event::Tested { candidate: item.index, runs: runs.into() })?;
        if item.is_unknown {
            record.append(MarkedRuns::as_event(marked.as_ref(), change, item))?;
        }
    }
    Ok(())
}

/// Those that were verified first, since a finding should not wait for its lines to be counted.
async fn measure_the_rest(
    change: &ReviewedChange,
    record: &mut Record,
    sides: &mut PreparedSides,
    to_run: &[CandidateToRun],
) -> Result<(), SandboxInterruption> {
    let has_ended = |run: &Run| run.passed() || run.failure().is_some();
    let can_be_measured = |item: &&CandidateToRun| {
        record.journal.candidates[item.index].runs.head.first().is_some_and(has_ended) && item.meets_markers
    };
    let (measurable, others): (Vec<_>, Vec<_>) =
        to_run.iter().filter(|item| !item.is_unknown).partition(can_be_measured);
    others.iter().try_for_each(|item| record.append(MarkedRuns::as_event(None, change, item)))?;
    if !measurable.is_empty() {
        timings::begin("runs with markers");
    }
    let removed = RemovedLines::of(change, record);
    let save = |item: &_, marked| record.append(MarkedRuns::as_event(Some(&marked), change, item));
    run_with_markers(change, sides, &measurable, removed, save).await
}
