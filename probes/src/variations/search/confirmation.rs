//! Keeps the differences that show every time, and finds the hunk that causes each.

use std::collections::{HashMap, HashSet};

use breaker_change::Hunk;
use itertools::Itertools;

use super::comparison::{Demand, VariantDifference};
use super::sweep::{SeedRuns, Suspect, SweepPlan, difference_of};
use super::variant::{Variant, VariantExecutor, VariantRun};
use crate::engine::causes::causes;
use crate::engine::difference::is_a_reordering;
use crate::engine::observation::Observation;

const REPEATS: usize = 2;
/// For an order, which may come from hashing, and for a seed, whose variants cannot show that it varies.
const MORE_REPEATS: usize = 4;

/// The test, the check and the part of a subject in which a difference lies.
fn place_of(variant: &Variant, difference: &VariantDifference) -> (usize, Option<usize>, Option<(usize, String)>) {
    let part = if let Demand::Value(it) = &difference.demand { Some((it.subject, it.view.clone())) } else { None };
    (variant.test, difference.check, part)
}

/// Also counts those that could not be run again as often as that takes.
pub(super) async fn confirmed<E: VariantExecutor>(
    executor: &mut E,
    plan: &SweepPlan<'_>,
    variants: &[Variant],
    seeds: &HashMap<usize, SeedRuns>,
    suspects: Vec<Suspect>,
) -> Result<(Vec<Suspect>, usize), E::Error> {
    let may_be_chance = |Suspect { number, difference, .. }: &Suspect| {
        variants[*number].edits.is_empty()
            || difference.demand == Demand::Unwritable
            || is_a_reordering(difference.base.text(), difference.head.text())
    };
    if !suspects.is_empty() {
        executor.remake_base()?;
    }
    let (steady, unrepeated) = repeating(executor, plan, (variants, seeds), suspects, REPEATS).await?;
    let (doubtful, certain): (Vec<_>, Vec<_>) = steady.into_iter().partition(may_be_chance);
    let (doubtful, more) = repeating(executor, plan, (variants, seeds), doubtful, MORE_REPEATS).await?;
    Ok((certain.into_iter().chain(doubtful).collect(), unrepeated + more))
}

/// Three runs can agree by chance. So a place that varies in one variant of a test is believed in none.
async fn repeating<E: VariantExecutor>(
    executor: &mut E,
    plan: &SweepPlan<'_>,
    (variants, seeds): (&[Variant], &HashMap<usize, SeedRuns>),
    suspects: Vec<Suspect>,
    times: usize,
) -> Result<(Vec<Suspect>, usize), E::Error> {
    let repeats =
        executor.repeat(variants, &suspects.iter().map(|suspect| suspect.number).collect_vec(), times).await?;
    let unrepeated = repeats.iter().filter(|again| again.len() < times).count();
    let (mut kept, mut varying) = (Vec::new(), HashSet::new());
    for (mut suspect, again) in suspects.into_iter().zip(repeats).filter(|(_, again)| again.len() == times) {
        let (variant, runs) = (&variants[suspect.number], &mut suspect.runs);
        again.iter().for_each(|again| runs.base.mark_noise(&again.base));
        let heads = again.iter().map(|again| &again.head).chain([&runs.head]);
        let differences = heads.map(|head| difference_of(plan, variant, seeds, &runs.base, head));
        let ends_alike = again.iter().all(|again| again.base.end.is_none() == runs.base.end.is_none());
        let steady = differences.map(without_message).all_equal_value().ok().flatten().filter(|_| ends_alike);
        let place = place_of(variant, &suspect.difference);
        if place.2.is_some() && steady.as_ref().is_none_or(|steady| place_of(variant, steady) != place) {
            varying.insert(place);
        }
        kept.extend(steady.map(|difference| Suspect { difference, ..suspect }));
    }
    kept.retain(|suspect| !varying.contains(&place_of(&variants[suspect.number], &suspect.difference)));
    Ok((kept, unrepeated))
}

/// An error's message may hold an address or a time.
fn without_message(mut difference: Option<VariantDifference>) -> Option<VariantDifference> {
    for seen in difference.iter_mut().flat_map(|it| [&mut it.base, &mut it.head]) {
        if let Observation::Raised { message, .. } = seen {
            message.clear();
        }
    }
    difference
}

pub(super) async fn find_causes<E: VariantExecutor>(
    executor: &mut E,
    plan: &SweepPlan<'_>,
    variants: &[Variant],
    seeds: &HashMap<usize, SeedRuns>,
    suspects: &mut [Suspect],
) -> Result<(), E::Error> {
    // Another difference may come to light behind it.
    let is_gone = |Suspect { number, difference, runs, .. }: &Suspect, run: &VariantRun| {
        let (variant, base) = (&variants[*number], &runs.base);
        let left = difference_of(plan, variant, seeds, base, run);
        (run.end.is_none(), run.looks.len()) == (base.end.is_none(), base.looks.len())
            && left.is_none_or(|left| left.check > difference.check)
    };
    let without = async |hunk: &Hunk, open: &[usize]| {
        let runs =
            executor.run_without(hunk, variants, &open.iter().map(|at| suspects[*at].number).collect_vec()).await?;
        Ok(open.iter().zip(runs).map(|(at, run)| run.is_some_and(|run| is_gone(&suspects[*at], &run))).collect())
    };
    let entered = suspects.iter().map(|suspect| suspect.runs.head.entered.clone()).collect_vec();
    let found = causes(plan.hunks, &entered, plan.max_hunks_tried, without).await?;
    suspects.iter_mut().zip(found).for_each(|(suspect, cause)| suspect.cause = cause);
    Ok(())
}
