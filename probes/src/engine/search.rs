//! One whole search: rounds of programs, the check of growth, ranking, shrinking and confirming.

use fastrand::Rng;

use super::classification::{comparisons, difference};
use super::context::SearchContext;
use super::coverage::{ComparedCalls, CoverageTotals};
use super::difference::{Difference, DifferenceKind};
use super::executor::{Executor, HANG_MILLIS};
use super::generation::corpus::Corpus;
use super::generation::fixed::fixed_programs;
use super::generation::random::random_programs;
use super::noise::{NoiseStats, run_marking_noise};
use super::program::Operation;
use super::ranking::{DifferencesByCause, is_ill_typed};
use super::replay::Replayer;
use super::round_trips::RoundTrips;
use super::{growth, shrinking};

/// More than are reported, since some will not be confirmed.
const MAX_SHRUNK: usize = 16;

pub(crate) struct SearchPlan<'a> {
    pub seed: u64,
    pub rounds: u64,
    pub programs_per_round: usize,
    pub is_wanted: &'a dyn Fn(DifferenceKind) -> bool,
    /// Asked before each random round. Once it holds, the rest of those rounds are left out.
    pub is_cut_short: &'a dyn Fn() -> bool,
    pub progress: &'a dyn Fn(String),
}

pub(crate) struct SearchOutcome {
    /// Shrunk and confirmed, in the order of their rank.
    pub differences: Vec<Difference>,
    /// How many more ranked too low to be shrunk.
    pub unexamined: usize,
    pub coverage: CoverageTotals,
}

pub(crate) async fn search<E: Executor>(
    executor: &mut E,
    context: &mut SearchContext<'_>,
    plan: &SearchPlan<'_>,
) -> Result<SearchOutcome, E::Error> {
    let (mut rng, mut corpus, mut found) =
        (Rng::with_seed(plan.seed), Corpus::default(), DifferencesByCause::default());
    let (mut noise, mut coverage, mut round_trips) =
        (NoiseStats::default(), ComparedCalls::default(), RoundTrips::default());
    for round in (1..=plan.rounds).take_while(|_| !(plan.is_cut_short)()).map(Some).chain([None]) {
        corpus.make_room(&context.operations);
        let programs = if let Some(round) = round {
            (plan.progress)(format!("random ones, round {round} of {}", plan.rounds));
            // The first rounds mostly learn how to make objects.
            random_programs(context, &corpus, &mut rng, plan.programs_per_round / if round <= 2 { 2 } else { 1 })
        } else {
            (plan.progress)("every odd input".to_owned());
            fixed_programs(context, &corpus)
        };
        let pairs = run_marking_noise(executor, context, programs, HANG_MILLIS).await?;
        context.operations.extend(executor.new_operations());
        pairs.iter().for_each(|pair| coverage.add_imports(pair));
        for pair in pairs.iter().filter(|pair| pair.has_run()) {
            corpus.learn(context, pair, &mut rng);
            noise.observe(context, pair);
            round_trips.observe(context, pair);
            let comparisons = comparisons(context, pair);
            coverage.add(context, pair, &comparisons);
            difference(context, pair, &comparisons).into_iter().for_each(|difference| found.add(context, difference));
        }
    }
    round_trips.broken().for_each(|broken| found.add(context, broken));
    if (plan.is_wanted)(DifferenceKind::GrowsFaster) {
        (plan.progress)("comparing growth".to_owned());
        let slower = growth::differences(executor, context, corpus.samples()).await?;
        slower.into_iter().for_each(|slower| found.add(context, slower));
    }
    let mut ranked = found.ranked(context);
    ranked.retain(|difference| (plan.is_wanted)(difference.kind));
    let unexamined = shortlist(&mut ranked, &context.operations, &mut noise);
    (plan.progress)("shrinking differences".to_owned());
    let mut replayer = Replayer { executor, context, noise: &mut noise };
    shrinking::shrink(&mut replayer, &mut ranked, &mut rng).await?;
    // Not before, since shrinking may have made its input legal.
    ranked.retain(|difference| !is_ill_typed(replayer.context, difference));
    let differences = replayer.confirmed(ranked).await?;
    Ok(SearchOutcome { differences, unexamined, coverage: coverage.totals(|operation| noise.is_steady(operation)) })
}

/// Keeps the differences that are worth shrinking, and counts the others that are not likely to be noise.
fn shortlist(ranked: &mut Vec<Difference>, operations: &[Operation], noise: &mut NoiseStats) -> usize {
    ranked.retain(|difference| !noise.explains(operations, difference));
    ranked.sort_by_key(|difference| noise.has_varied(difference.subject(operations)));
    let rest = ranked.drain(ranked.len().min(MAX_SHRUNK)..).map(|difference| difference.subject(operations));
    let (doubtful, others): (Vec<_>, Vec<_>) = rest.partition(|subject| noise.has_varied(*subject));
    doubtful.into_iter().for_each(|subject| noise.distrust(subject));
    others.len()
}
