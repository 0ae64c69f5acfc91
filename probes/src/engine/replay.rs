//! Runs the programs of differences again, and keeps the differences that show every time.

use std::collections::BTreeSet;
use std::mem::discriminant;

use itertools::Itertools;

use super::classification::{comparisons, difference};
use super::context::SearchContext;
use super::difference::Difference;
use super::executor::{Executor, HANG_MILLIS, RunPair};
use super::noise::{NoiseStats, run_marking_noise};
use super::program::Program;

/// An order that comes from hashing is the same by chance now and then, so it takes several processes to rule out.
const MAX_BATCHES: usize = 5;

pub(crate) struct Replayer<'a, E> {
    pub executor: &'a mut E,
    pub context: &'a SearchContext<'a>,
    pub noise: &'a mut NoiseStats,
}

/// Whether each program gives the same on both sides, now that head has been altered.
pub(crate) async fn are_gone<'a, E: Executor>(
    executor: &mut E,
    context: &SearchContext<'_>,
    differences: impl Iterator<Item = &'a Difference>,
) -> Result<Vec<bool>, E::Error> {
    let pairs =
        executor.run(&context.operations, differences.map(|it| it.program.clone()).collect(), HANG_MILLIS).await?;
    let agrees = |pair: &RunPair| {
        let comparisons = comparisons(context, pair);
        comparisons.len() == pair.program.steps.len()
            && pair.head.steps.last().map(discriminant) == pair.base.steps.last().map(discriminant)
            && difference(context, pair, &comparisons).is_none()
    };
    Ok(pairs.iter().map(agrees).collect())
}

impl<E: Executor> Replayer<'_, E> {
    /// What each program shows.
    pub(crate) async fn differences(
        &mut self,
        programs: Vec<Program>,
        millis: u64,
    ) -> Result<Vec<Option<Difference>>, E::Error> {
        // A second run of base costs a process, which is wasted on a project that has shown no noise.
        let pairs = if self.noise.is_absent() {
            self.executor.run(&self.context.operations, programs, millis).await?
        } else {
            run_marking_noise(self.executor, self.context, programs, millis).await?
        };
        Ok(pairs.iter().map(|pair| difference(self.context, pair, &comparisons(self.context, pair))).collect())
    }

    /// Those that show again, just the same, in new processes and a new copy of base.
    pub(crate) async fn confirmed(&mut self, mut differences: Vec<Difference>) -> Result<Vec<Difference>, E::Error> {
        let SearchContext { operations, conventions, .. } = self.context;
        let is_costly = |difference: &Difference| difference.head.ends_the_worker();
        let mut lost = BTreeSet::new();
        if !differences.is_empty() {
            self.executor.remake_base().await?;
        }
        for batch in 0..MAX_BATCHES {
            let is_due = |known: &Difference| {
                let may_be_chance = known.is_a_reordering() || self.noise.has_varied(known.subject(operations));
                known.kind.shows_in_one_run() && (batch == 0 || !is_costly(known) && (batch == 1 || may_be_chance))
            };
            let mut order = differences.iter().positions(is_due).collect_vec();
            // There and back, so that state which one program leaves for the next shows up as a change.
            order.extend(order.clone().iter().rev());
            // An order that comes from addresses differs even within a process.
            order.extend(order.iter().copied().filter(|at| !is_costly(&differences[*at])).collect_vec().repeat(4));
            let programs = order.iter().map(|index| differences[*index].program.clone()).collect();
            let gone =
                order.into_iter().zip(self.differences(programs, 2 * HANG_MILLIS).await?).filter(|(at, again)| {
                    !again.as_ref().is_some_and(|again| again.is_just_like(&differences[*at], conventions))
                });
            for index in BTreeSet::from_iter(gone.map(|(index, _)| index)).into_iter().rev() {
                // A hang that does not come again was a busy machine.
                let difference = Some(differences.remove(index)).filter(|difference| !is_costly(difference));
                lost.extend(difference.map(|difference| difference.subject(operations)));
            }
        }
        let kept = differences.iter().map(|difference| difference.subject(operations)).collect();
        lost.difference(&kept).for_each(|subject| self.noise.distrust(*subject));
        Ok(differences.into_iter().unique_by(|difference| format!("{:?}", difference.program)).collect())
    }
}
