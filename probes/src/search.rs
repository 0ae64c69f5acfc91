//! Probes one project: starts its workers, has the engine search, and writes up what that found.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use breaker_change::{Candidate, Change, Persona, ReachedMarkers};
use breaker_runners::{Error, Project, TestEnvironment};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::candidate::{candidate, persona};
use crate::engine::context::SearchContext;
use crate::engine::coverage::CoverageTotals;
use crate::engine::difference::DifferenceKind;
use crate::engine::search::{SearchOutcome, SearchPlan, search};
use crate::executor::WorkerExecutor;
use crate::languages;
use crate::languages::common::language::ProbedProject;
use crate::source::project::ProjectSource;
use crate::worker::StartError;

const SEED: u64 = 0x0062_7265_616b_6572;
const MAX_CANDIDATES: usize = 10;
/// The amount of work is fixed by count and not by the clock, so that the same commits give the same findings.
const ROUNDS_PER_TEN_SECONDS: u64 = 6;
/// The clock only stops a project whose calls are this many times slower than is usual.
const MAX_SLOWDOWN: u32 = 3;

/// The search for differences in one project.
pub struct ProbeSearch<'a> {
    pub change: &'a Change,
    pub project: &'a Project,
    pub personas: &'a [Persona],
    /// Roughly how long to search.
    pub probe_time: Duration,
}

/// What the probes did in one project.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ProbeSummary {
    /// How many programs had a result that was compared with base's.
    pub inputs: usize,
    /// How many of them entered each changed function, by its key.
    pub entered: BTreeMap<String, usize>,
    /// The markers that were passed by inputs whose results were compared.
    #[serde(default)]
    pub reached: ReachedMarkers,
    /// Differences beyond the most that are written up.
    pub more: usize,
    /// Differences for which no test could be written.
    #[serde(default)]
    pub unwritten: usize,
    /// Why nothing was compared.
    pub obstacle: Option<String>,
}

impl ProbeSearch<'_> {
    /// Head must be marked. `base` is `None` if the change adds the project.
    pub async fn run(
        &self,
        head: &mut TestEnvironment,
        base: Option<&mut TestEnvironment>,
        progress: &dyn Fn(String),
    ) -> Result<(Vec<Candidate>, ProbeSummary), Error> {
        let source = ProjectSource::read(self.change, self.project.dir(), self.project.language());
        let probed = ProbedProject { project: self.project, tree: &self.change.head, source: &source };
        let Some(language) = languages::of(probed) else {
            return Ok((Vec::new(), obstructed("there are none for its runner")));
        };
        let (operations, workers) = match language.start(head, base).await {
            Ok(started) => started,
            Err(StartError::Obstacle(obstacle)) => return Ok((Vec::new(), obstructed(&obstacle))),
            Err(StartError::Failed(error)) => return Err(error),
        };
        let (started, has_base) = (Instant::now(), workers.base.is_some());
        let plan = SearchPlan {
            seed: SEED,
            rounds: (self.probe_time.as_secs() * ROUNDS_PER_TEN_SECONDS).div_ceil(10),
            programs_per_round: language.programs_per_round(),
            is_wanted: &|kind| {
                self.personas.contains(&persona(kind)) && (has_base || kind != DifferenceKind::GrowsFaster)
            },
            is_cut_short: &|| started.elapsed() >= self.probe_time * MAX_SLOWDOWN,
            progress,
        };
        let mut context = SearchContext { operations, change: &source.facts, conventions: language.conventions() };
        let mut executor = WorkerExecutor::new(workers, &*language, self.change);
        let SearchOutcome { differences, unexamined, coverage } = search(&mut executor, &mut context, &plan).await?;
        executor.workers.stop()?;

        let write = |(number, difference)| candidate(probed, &*language, &context.operations, difference, number);
        let mut candidates = (1..).zip(&differences).filter_map(write).collect_vec();
        let unwritten = differences.len() - candidates.len();
        let more = unexamined + candidates.split_off(candidates.len().min(MAX_CANDIDATES)).len();
        Ok((candidates, ProbeSummary { more, unwritten, ..self.summary(&coverage) }))
    }

    fn summary(&self, coverage: &CoverageTotals) -> ProbeSummary {
        if !coverage.has_run_any {
            return obstructed("they found no public function that they could call");
        } else if coverage.programs == 0 {
            return obstructed("none of their calls had a result that could be compared with base's");
        }
        let keyed = |(marker, count): (&usize, &usize)| Some((self.change.symbols.get(*marker)?.key(), *count));
        ProbeSummary {
            inputs: coverage.programs,
            entered: coverage.programs_by_marker.iter().filter_map(keyed).collect(),
            reached: self.change.reached(&coverage.head, &coverage.base),
            ..Default::default()
        }
    }
}

fn obstructed(obstacle: &str) -> ProbeSummary {
    ProbeSummary { obstacle: Some(obstacle.to_owned()), ..Default::default() }
}
