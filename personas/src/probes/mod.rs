//! The built-in probes: generated calls that look for differences between base and head, with no model.
//!
//! They only propose. Each difference becomes an ordinary test, which is verified and judged like any other.

mod codebase;
mod dialect;
mod difference;
mod explorer;
mod growth;
mod harvest;
mod inputs;
mod laws;
mod notation;
mod oracle;
mod program;
mod selection;
mod shrink;
mod value;
mod worker;
mod writing;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use breaker_runners::{Bench, Error, Project};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::codebase::Codebase;
use self::dialect::Setting;
use self::difference::{Difference, Kind};
use self::explorer::Explorer;
use self::laws::Laws;
use self::oracle::Oracle;
use self::selection::Selection;
use self::worker::{Observation, Trial, Workers};
use self::writing::Writer;
use crate::{Candidate, Change, Persona, Reached};

const SEED: u64 = 0x0062_7265_616b_6572;
const MAX_CANDIDATES: usize = 10;
/// More than are kept, since some will not survive a second look.
const MAX_SHRUNK: usize = 16;
/// The amount of work is fixed by count and not by the clock, so that the same commits give the same findings.
const ROUNDS_PER_TEN_SECONDS: u64 = 6;
/// The clock only stops a project whose calls are this many times slower than is usual.
const PATIENCE: u32 = 3;
const SHRINKING_ROUNDS: usize = 3;
const VARIANTS_PER_ROUND: usize = 60;
/// An order that comes from hashing is the same by chance now and then, so it takes several processes to rule out.
const MAX_LOOKS: usize = 5;
const HANG_MILLIS: u64 = 250;

pub struct Probes<'a> {
    pub change: &'a Change,
    pub project: &'a Project,
    pub personas: &'a [Persona],
    /// Roughly how long to search.
    pub effort: Duration,
}

/// What the probes did in one project.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ProbeAccount {
    /// How many programs ran on both sides.
    pub inputs: usize,
    /// How many of them entered each changed function, by its key.
    pub entered: BTreeMap<String, usize>,
    /// The markers that were passed by inputs whose results were compared.
    #[serde(default)]
    pub reached: Reached,
    /// Differences that were found and not written up.
    pub more: usize,
    /// Why there was nothing to try.
    pub obstacle: Option<String>,
}

impl Probes<'_> {
    /// Head must be marked. `base` is `None` if the change adds the project.
    pub async fn run(
        &self,
        head: &mut Bench,
        base: Option<&mut Bench>,
        progress: &dyn Fn(String),
    ) -> Result<(Vec<Candidate>, ProbeAccount), Error> {
        let codebase = Codebase::read(self.change, self.project);
        let setting = Setting { project: self.project, tree: &self.change.head, codebase: &codebase };
        let stopped = |obstacle| Ok((Vec::new(), ProbeAccount { obstacle: Some(obstacle), ..Default::default() }));
        let Some(dialect) = dialect::of(&setting) else { return stopped("there are none for its runner".to_owned()) };
        let (operations, mut workers) = match dialect.start(head, base).await? {
            Ok(started) => started,
            Err(obstacle) => return stopped(obstacle),
        };
        let mut search = Search {
            explorer: Explorer::new(operations, &codebase, SEED),
            codebase: &codebase,
            workers: &mut workers,
            inputs: 0,
        };
        let mut found = search.explore(self.effort, progress).await?;
        if self.personas.contains(&Persona::Performance) && search.workers.base.is_some() {
            progress("comparing growth".to_owned());
            let Search { explorer, workers, .. } = &mut search;
            growth::differences(workers, explorer)
                .await?
                .into_iter()
                .for_each(|slower| found.add(&explorer.operations, slower));
        }
        let mut ranked = found.ranked(&search.explorer.operations, &codebase.harvest);
        ranked.retain(|difference| self.personas.contains(&difference.kind.persona()));
        let unexamined = ranked.split_off(ranked.len().min(MAX_SHRUNK)).len();
        progress("shrinking differences".to_owned());
        let differences = search.refine(ranked).await?;

        let Search { explorer, inputs, .. } = search;
        let writer = Writer {
            dialect: &*dialect,
            operations: &explorer.operations,
            project: self.project,
            tree: &self.change.head,
        };
        let candidates = (1..)
            .zip(&differences)
            .take(MAX_CANDIDATES)
            .filter_map(|(number, difference)| writer.candidate(difference, number))
            .collect_vec();
        let entered = explorer
            .entries
            .iter()
            .filter_map(|(number, count)| Some((self.change.symbols.get(*number)?.key(), *count)))
            .collect();
        let obstacle = (inputs == 0).then(|| "they found no public function that they could call".to_owned());
        let account = ProbeAccount {
            inputs,
            entered,
            reached: Reached::default(),
            more: unexamined + differences.len() - candidates.len(),
            obstacle,
        };
        workers.stop()?;
        Ok((candidates, account))
    }
}

struct Search<'a, 'bench> {
    explorer: Explorer<'a>,
    codebase: &'a Codebase,
    workers: &'a mut Workers<'bench>,
    inputs: usize,
}

impl Search<'_, '_> {
    async fn explore(&mut self, effort: Duration, progress: &dyn Fn(String)) -> Result<Selection, Error> {
        let (started, rounds) = (Instant::now(), (effort.as_secs() * ROUNDS_PER_TEN_SECONDS).div_ceil(10));
        let (mut found, mut laws, mut known_methods) = (Selection::default(), Laws::default(), BTreeSet::new());
        for round in (1..=rounds).take_while(|_| started.elapsed() < effort * PATIENCE).map(Some).chain([None]) {
            progress(round.map_or("every odd input".to_owned(), |round| format!("round {round} of {rounds}")));
            // The first rounds mostly learn how to make objects.
            let programs = match round {
                Some(round) => {
                    self.explorer.round(self.workers.dialect.programs_per_round() / if round <= 2 { 2 } else { 1 })
                }
                None => self.explorer.sweep(),
            };
            let trials = self.workers.run(&self.explorer.operations, programs, HANG_MILLIS).await?;
            // Base's members count too, since head may have lost one.
            for (ty, members) in trials.iter().flat_map(|trial| trial.head.types.iter().chain(&trial.base.types)) {
                let methods = self.workers.dialect.methods(ty, members).into_iter();
                let unknown = methods.filter(|method| known_methods.insert((ty.clone(), method.template.clone())));
                self.explorer.operations.extend(unknown);
            }
            for trial in trials.iter().filter(|trial| trial.is_a_comparison()) {
                self.inputs += 1;
                self.explorer.learn(trial);
                self.with_oracle(|oracle| {
                    laws.observe(oracle, trial);
                    oracle
                        .difference(trial)
                        .into_iter()
                        .for_each(|difference| found.add(oracle.operations, difference));
                });
            }
        }
        laws.broken().for_each(|broken| found.add(&self.explorer.operations, broken));
        Ok(found)
    }

    fn with_oracle<T>(&self, judge: impl FnOnce(&Oracle) -> T) -> T {
        let literal = |value: &value::Value| self.workers.dialect.literal(value, &value::Type::Any);
        judge(&Oracle { operations: &self.explorer.operations, codebase: self.codebase, literal: &literal })
    }

    /// Shrinks each difference, then keeps those that show again, just the same, in new processes.
    async fn refine(&mut self, mut differences: Vec<Difference>) -> Result<Vec<Difference>, Error> {
        let is_measured =
            |difference: &Difference| matches!(difference.kind, Kind::GrowsFaster | Kind::NewCodeBreaksRoundTrip);
        for _ in 0..SHRINKING_ROUNDS {
            let mut variants = Vec::new();
            for (index, difference) in differences.iter().enumerate().filter(|(_, difference)| !is_measured(difference))
            {
                // Each variant that still hangs costs a wait and a restart.
                let most = if difference.kind == Kind::Hangs { 2 } else { usize::MAX };
                let smaller = shrink::variants(
                    &self.explorer.operations,
                    &difference.program,
                    VARIANTS_PER_ROUND,
                    &mut self.explorer.inputs.rng,
                );
                variants.extend(smaller.into_iter().take(most).map(|variant| (index, variant)));
            }
            let (owners, programs): (Vec<_>, Vec<_>) = variants.into_iter().unzip();
            for (index, trial) in
                owners.into_iter().zip(self.workers.run(&self.explorer.operations, programs, HANG_MILLIS).await?)
            {
                let known = &mut differences[index];
                if let Some(smaller) = self.shown_by(&trial).filter(|smaller| {
                    smaller.symptom() == known.symptom() && smaller.program.size() < known.program.size()
                }) {
                    *known = smaller;
                }
            }
        }
        let is_stuck = |difference: &Difference| matches!(difference.head, Observation::Hang | Observation::Died);
        for look in 0..MAX_LOOKS {
            let mut order = differences
                .iter()
                .positions(|difference| {
                    !is_measured(difference)
                        && (look == 0 || look == 1 && !is_stuck(difference) || difference.is_a_reordering())
                })
                .collect_vec();
            // There and back, so that state which one program leaves for the next shows up as a change.
            order.extend(order.clone().iter().rev());
            // An order that comes from addresses differs even within a process.
            order.extend(order.iter().copied().filter(|index| !is_stuck(&differences[*index])).collect_vec().repeat(4));
            let programs = order.iter().map(|index| differences[*index].program.clone()).collect();
            let trials = self.workers.run(&self.explorer.operations, programs, 2 * HANG_MILLIS).await?;
            let gone = order.into_iter().zip(trials).filter(|(index, trial)| {
                !self.shown_by(trial).is_some_and(|again| again.is_just_like(&differences[*index]))
            });
            for index in gone.map(|(index, _)| index).sorted().dedup().collect_vec().into_iter().rev() {
                differences.remove(index);
            }
        }
        Ok(differences.into_iter().unique_by(|difference| format!("{:?}", difference.program)).collect())
    }

    fn shown_by(&self, trial: &Trial) -> Option<Difference> {
        self.with_oracle(|oracle| oracle.difference(trial))
    }
}
