//! Runs rounds of programs to find differences, then shrinks those and makes sure of them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use breaker_runners::Error;
use itertools::Itertools;

use super::codebase::Codebase;
use super::dialect::Member;
use super::difference::{Difference, Kind};
use super::explorer::Explorer;
use super::laws::Laws;
use super::noise::{self, Noise};
use super::oracle::Oracle;
use super::program::Program;
use super::selection::Selection;
use super::tally::Tally;
use super::worker::{Trial, Workers};
use super::{shrink, value};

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

pub(super) struct Search<'a, 'environment> {
    pub explorer: Explorer<'a>,
    codebase: &'a Codebase,
    pub workers: &'a mut Workers<'environment>,
    pub noise: Noise,
    pub tally: Tally,
    pub imported: Imported,
}

/// The markers that were passed while the workers imported the project.
#[derive(Default)]
pub(super) struct Imported {
    pub head: BTreeSet<usize>,
    pub base: BTreeSet<usize>,
}

/// The members of the types that the workers have met.
#[derive(Default)]
struct KnownTypes {
    on_base: BTreeMap<String, Vec<Member>>,
    /// A type and a template for each operation that was made of them.
    methods: BTreeSet<(String, String)>,
}

impl<'a, 'environment> Search<'a, 'environment> {
    pub(super) fn new(explorer: Explorer<'a>, codebase: &'a Codebase, workers: &'a mut Workers<'environment>) -> Self {
        let (noise, tally, imported) = Default::default();
        Self { explorer, codebase, workers, noise, tally, imported }
    }

    pub(super) async fn explore(
        &mut self,
        found: &mut Selection,
        effort: Duration,
        progress: &dyn Fn(String),
    ) -> Result<(), Error> {
        let (started, rounds) = (Instant::now(), (effort.as_secs() * ROUNDS_PER_TEN_SECONDS).div_ceil(10));
        let (mut laws, mut types) = (Laws::default(), KnownTypes::default());
        for round in (1..=rounds).take_while(|_| started.elapsed() < effort * PATIENCE).map(Some).chain([None]) {
            progress(round.map_or("every odd input".to_owned(), |round| format!("round {round} of {rounds}")));
            // The first rounds mostly learn how to make objects.
            let programs = match round {
                Some(round) => {
                    self.explorer.round(self.workers.dialect.programs_per_round() / if round <= 2 { 2 } else { 1 })
                }
                None => self.explorer.sweep(),
            };
            let trials = noise::trials(self.workers, &self.explorer.operations, programs, HANG_MILLIS).await?;
            self.add_methods(&mut types, &trials);
            self.imported.head.extend(trials.iter().flat_map(|trial| &trial.head.imported));
            self.imported.base.extend(trials.iter().flat_map(|trial| &trial.base.imported));
            for trial in trials.iter().filter(|trial| trial.has_run()) {
                self.explorer.learn(trial);
                self.noise.observe(&self.explorer.operations, trial);
                let comparisons = self.with_oracle(|oracle| {
                    laws.observe(oracle, trial);
                    let comparisons = oracle.comparisons(trial);
                    if let Some(difference) = oracle.difference(trial, &comparisons) {
                        found.add(oracle.operations, difference);
                    }
                    comparisons
                });
                self.tally.add(&self.explorer.operations, trial, &comparisons);
            }
        }
        laws.broken().for_each(|broken| found.add(&self.explorer.operations, broken));
        Ok(())
    }

    /// Base's members count too, since head may have lost one.
    fn add_methods(&mut self, known: &mut KnownTypes, trials: &[Trial]) {
        let on_base = trials.iter().flat_map(|trial| &trial.base.types);
        known.on_base.extend(on_base.clone().map(|(ty, members)| (ty.clone(), members.clone())));
        for (ty, members) in trials.iter().flat_map(|trial| &trial.head.types).chain(on_base) {
            let methods = self.workers.dialect.methods(ty, members, known.on_base.get(ty).map_or(&[], Vec::as_slice));
            let unknown =
                methods.into_iter().filter(|method| known.methods.insert((ty.clone(), method.template.clone())));
            self.explorer.operations.extend(unknown);
        }
    }

    /// Keeps the differences that are worth shrinking, and counts the others that are not likely to be noise.
    pub(super) fn shortlist(&mut self, ranked: &mut Vec<Difference>) -> usize {
        let operations = &self.explorer.operations;
        ranked.retain(|difference| !self.noise.explains(operations, difference));
        ranked.sort_by_key(|difference| self.noise.has_varied(difference.subject(operations)));
        let rest = ranked.split_off(ranked.len().min(MAX_SHRUNK));
        let (doubtful, others): (Vec<_>, Vec<_>) = rest
            .iter()
            .map(|difference| difference.subject(operations))
            .partition(|subject| self.noise.has_varied(*subject));
        doubtful.into_iter().for_each(|subject| self.noise.distrust(subject));
        others.len()
    }

    fn with_oracle<T>(&self, judge: impl FnOnce(&Oracle) -> T) -> T {
        let literal = |value: &value::Value| self.workers.dialect.literal(value, &value::Type::Any);
        judge(&Oracle { operations: &self.explorer.operations, codebase: self.codebase, literal: &literal })
    }

    /// Shrinks each difference, then keeps those that show again, just the same, in new processes.
    pub(super) async fn refine(&mut self, mut differences: Vec<Difference>) -> Result<Vec<Difference>, Error> {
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
            let trials = self.run_again(programs, HANG_MILLIS).await?;
            for (index, trial) in owners.into_iter().zip(trials) {
                let known = &mut differences[index];
                if let Some(smaller) = self.shown_by(&trial).filter(|smaller| {
                    smaller.symptom() == known.symptom()
                        && !self.noise.explains(&self.explorer.operations, smaller)
                        && smaller.program.size() < known.program.size()
                }) {
                    *known = smaller;
                }
            }
        }
        let is_stuck = |difference: &Difference| difference.head.ends_the_worker();
        let mut lost = BTreeSet::new();
        for look in 0..MAX_LOOKS {
            let mut order = differences
                .iter()
                .positions(|difference| {
                    let may_be_chance = difference.is_a_reordering()
                        || self.noise.has_varied(difference.subject(&self.explorer.operations));
                    !is_measured(difference) && (look == 0 || !is_stuck(difference) && (look == 1 || may_be_chance))
                })
                .collect_vec();
            // There and back, so that state which one program leaves for the next shows up as a change.
            order.extend(order.clone().iter().rev());
            // An order that comes from addresses differs even within a process.
            order.extend(order.iter().copied().filter(|index| !is_stuck(&differences[*index])).collect_vec().repeat(4));
            let programs = order.iter().map(|index| differences[*index].program.clone()).collect();
            let trials = self.run_again(programs, 2 * HANG_MILLIS).await?;
            let gone = order.into_iter().zip(trials).filter(|(index, trial)| {
                !self.shown_by(trial).is_some_and(|again| again.is_just_like(&differences[*index]))
            });
            for index in gone.map(|(index, _)| index).sorted().dedup().collect_vec().into_iter().rev() {
                // A hang that does not come again was a busy machine.
                let difference = Some(differences.remove(index)).filter(|difference| !is_stuck(difference));
                lost.extend(difference.map(|difference| difference.subject(&self.explorer.operations)));
            }
        }
        let kept = differences.iter().map(|difference| difference.subject(&self.explorer.operations)).collect();
        lost.difference(&kept).for_each(|subject| self.noise.distrust(*subject));
        Ok(differences.into_iter().unique_by(|difference| format!("{:?}", difference.program)).collect())
    }

    /// A second run of base costs a process, which is wasted on a project that has shown no noise.
    async fn run_again(&mut self, programs: Vec<Program>, millis: u64) -> Result<Vec<Trial>, Error> {
        if self.noise.is_absent() {
            self.workers.run(&self.explorer.operations, programs, millis).await
        } else {
            noise::trials(self.workers, &self.explorer.operations, programs, millis).await
        }
    }

    fn shown_by(&self, trial: &Trial) -> Option<Difference> {
        self.with_oracle(|oracle| oracle.difference(trial, &oracle.comparisons(trial)))
    }
}
