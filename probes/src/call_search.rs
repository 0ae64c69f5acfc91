//! Probes one project with generated calls: starts its workers, has the engine search, and writes up what that found.

use std::collections::BTreeSet;
use std::time::Instant;

use breaker_change::{Candidate, Change, Hunk};
use breaker_runners::{Error, Language, TestEnvironment};
use itertools::Itertools;

use crate::candidate::{candidate, persona, with_cause};
use crate::engine::causes::causes;
use crate::engine::context::SearchContext;
use crate::engine::coverage::CoverageTotals;
use crate::engine::difference::{Difference, DifferenceKind};
use crate::engine::replay::are_gone;
use crate::engine::search::{SearchOutcome, SearchPlan, search};
use crate::executor::WorkerExecutor;
use crate::languages;
use crate::languages::common::language::ProbedProject;
use crate::search::{ProbeSearch, ProbeSummary, RANDOM_SEED};
use crate::source::project::ProjectSource;
use crate::worker::StartError;

const MAX_CANDIDATES: usize = 10;
/// The amount of work is fixed by count and not by the clock, so that the same commits give the same findings.
const ROUNDS_PER_TEN_SECONDS: u64 = 6;
/// The clock only stops a project whose calls are this many times slower than is usual.
const MAX_SLOWDOWN: u32 = 3;
/// How many hunks are taken out to find causes, where that costs a run and where it costs a build.
const MAX_HUNKS_TRIED: (usize, usize) = (8, 3);

pub(crate) async fn generate_calls(
    &ProbeSearch { change, project, personas, probe_time, .. }: &ProbeSearch<'_>,
    source: &ProjectSource<'_>,
    head: &mut TestEnvironment,
    base: Option<&mut TestEnvironment>,
    progress: &dyn Fn(String),
) -> Result<(Vec<Candidate>, ProbeSummary), Error> {
    let probed = ProbedProject { project, tree: &change.head, source };
    let Some(language) = languages::of(probed) else {
        return Ok((Vec::new(), obstructed("there are none for its runner")));
    };
    progress("calls, starting".to_owned());
    let (operations, workers) = match language.start(head, base).await {
        Ok(started) => started,
        Err(StartError::Obstacle(obstacle)) => return Ok((Vec::new(), obstructed(&obstacle))),
        Err(StartError::Failed(error)) => return Err(error),
    };
    let (started, has_base) = (Instant::now(), workers.base.is_some());
    let plan = SearchPlan {
        seed: RANDOM_SEED,
        rounds: (probe_time.as_secs() * ROUNDS_PER_TEN_SECONDS).div_ceil(10).max(1),
        programs_per_round: language.programs_per_round(),
        is_wanted: &|kind| personas.contains(&persona(kind)) && (has_base || kind != DifferenceKind::GrowsFaster),
        is_cut_short: &|| started.elapsed() >= probe_time * MAX_SLOWDOWN,
        progress: &|stage| progress(format!("calls, {stage}")),
    };
    let mut context = SearchContext { operations, change: &source.facts, conventions: language.conventions() };
    let mut executor = WorkerExecutor::new(workers, &*language, change);
    let SearchOutcome { differences, unexamined, coverage } = search(&mut executor, &mut context, &plan).await?;
    let (hunks, max_runs) =
        (change.hunks(), if project.language() == Language::Rust { MAX_HUNKS_TRIED.1 } else { MAX_HUNKS_TRIED.0 });
    let causes = causes_of(&mut executor, &context, change, (&hunks, max_runs), &differences).await?;
    executor.workers.stop()?;

    let write = |(number, (difference, cause)): (usize, (&Difference, Option<&Hunk>))| {
        let candidate = candidate(probed, &*language, &context.operations, difference, number)?;
        Some(with_cause(candidate, difference.kind, cause))
    };
    let mut candidates = (1..).zip(differences.iter().zip(causes)).filter_map(write).collect_vec();
    let unwritten = differences.len() - candidates.len();
    let more = unexamined + candidates.split_off(candidates.len().min(MAX_CANDIDATES)).len();
    Ok((candidates, ProbeSummary { more, unwritten, ..summary(change, &coverage) }))
}

/// Only a difference from base that one quick run shows is looked into.
async fn causes_of<'a>(
    executor: &mut WorkerExecutor<'_, '_>,
    context: &SearchContext<'_>,
    change: &Change,
    (hunks, max_runs): (&'a [Hunk], usize),
    differences: &[Difference],
) -> Result<Vec<Option<&'a Hunk>>, Error> {
    let is_quick = |it: &Difference| {
        it.kind < DifferenceKind::NewCodeCrashes && it.kind.shows_in_one_run() && !it.head.ends_the_worker()
    };
    let quick = differences.iter().positions(is_quick).collect_vec();
    let entered = quick.iter().map(|at| BTreeSet::from_iter(differences[*at].entered.iter().copied())).collect_vec();
    let without = async |hunk: &Hunk, open: &[usize]| {
        let file = (hunk.file.clone(), Some(change.text_without(hunk).into_bytes()));
        executor.workers.head.environment.overlay([file])?;
        let gone = are_gone(executor, context, open.iter().map(|at| &differences[quick[*at]])).await?;
        executor.workers.head.environment.remove_overlay().map(|()| gone)
    };
    let found = causes(hunks, &entered, max_runs, without).await?;
    let cause = |difference| Some(&hunks[found[quick.iter().position(|at| *at == difference)?]?]);
    Ok((0..differences.len()).map(cause).collect())
}

fn summary(change: &Change, coverage: &CoverageTotals) -> ProbeSummary {
    if !coverage.has_run_any {
        return obstructed("they found no public function that they could call");
    } else if coverage.programs == 0 {
        return obstructed("none of their calls had a result that could be compared with base's");
    }
    ProbeSummary::of(change, coverage.programs, &coverage.programs_by_marker, [&coverage.head, &coverage.base])
}

fn obstructed(obstacle: &str) -> ProbeSummary {
    ProbeSummary { obstacle: Some(obstacle.to_owned()), ..Default::default() }
}
