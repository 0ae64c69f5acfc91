//! One whole search: the seeds as they are, then single edits, and second edits of those that ran other lines.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use breaker_change::{Hunk, identifiers};
use itertools::Itertools;

use super::comparison::{ComparedRuns, Demand, VariantComparer, VariantDifference};
use super::confirmation::{confirmed, find_causes};
use super::queue::EditQueue;
use super::ranking::{examples_of_each_cause, shortlist};
use super::reading_back::DifferingTexts;
use super::replies::OpenRoutes;
use super::variant::{Variant, VariantExecutor, VariantRun, VariantRuns};
use crate::engine::difference::DifferenceKind;
use crate::engine::observation::{Content, Observation};
use crate::variations::edits::Edit;

/// Many edits leave a test waiting for what never comes, and each costs this long. A hang is confirmed with more patience.
const MIN_HANG_MILLIS: u64 = 120;
/// A variant hangs if it takes this many times as long as its seed.
const HANG_FACTOR: u64 = 12;
/// However slow the tests are, the likeliest edits are tried.
const MIN_VARIANTS: usize = 24;
const MAX_NEW_PARENTS: usize = 24;
/// The first variant to take a new way may look at nothing that comes of it.
const PARENTS_PER_PATH: usize = 3;

pub(crate) struct SweepPlan<'a> {
    pub comparer: VariantComparer<'a>,
    pub rounds: usize,
    pub variants_per_round: usize,
    pub edits_of: &'a dyn Fn(&Variant) -> Vec<Edit>,
    /// Is given the number of a variant's check, and the position among its subjects of one that is a text.
    pub reading_back: &'a dyn Fn(&Variant, usize, usize) -> Option<Edit>,
    /// Of a chosen test, by its position.
    pub asserts_a_new_result: &'a dyn Fn(usize) -> bool,
    pub is_new: &'a dyn Fn(usize) -> bool,
    pub is_for_a_route: &'a dyn Fn(usize) -> bool,
    pub is_wanted: &'a dyn Fn(DifferenceKind) -> bool,
    pub hunks: &'a [Hunk],
    /// How many of them may be taken out to find a cause. Each costs a run, and perhaps a build.
    pub max_hunks_tried: usize,
    /// A round is cut to the variants that are likely to fit.
    pub time_left: &'a dyn Fn() -> Duration,
    pub progress: &'a dyn Fn(String),
}

/// A difference, and the runs that showed it.
pub(crate) struct Suspect {
    pub number: usize,
    pub difference: VariantDifference,
    pub runs: VariantRuns,
    /// The position of the hunk without which it is gone.
    pub cause: Option<usize>,
    /// Whether it ran just the lines that a test of the change's new results does.
    pub is_like_a_meant_one: bool,
    /// Whether it is of a test whose result the change means to be new, and so is most likely meant too. It is not if
    /// that test is about a crash on base, and with this edit only base gives what it asserts.
    pub needs_company: bool,
}

impl Suspect {
    fn is_telling(&self) -> bool {
        !self.needs_company && !self.difference.looks_random() && self.difference.demand != Demand::Unwritable
    }
}

#[derive(Default)]
pub(crate) struct SweepOutcome {
    pub variants: Vec<Variant>,
    /// Confirmed, in the order of their rank.
    pub suspects: Vec<Suspect>,
    /// How many more causes there were.
    pub more: usize,
    /// How many variants gave the same on both sides.
    pub agreed: usize,
    /// How many of those passed each marker on head.
    pub entered_on_head: BTreeMap<usize, usize>,
    pub entered_on_base: BTreeSet<usize>,
    /// How many differences were seen once, and then could not be run again.
    pub unrepeated: usize,
    /// The chosen tests of which some seed ran on both sides, by their positions.
    pub tests_run: BTreeSet<usize>,
    /// The functions of the new routes that answer anybody, where other routes do not.
    pub open_routes: BTreeSet<usize>,
}

/// What a seed did, for its variants to be measured against.
pub(super) struct SeedRuns {
    /// Base's is without what differs on head.
    pub runs: VariantRuns,
    pub code: String,
    /// Whether the change's own test says that the result is new.
    pub is_meant_to_differ: bool,
    pub micros: u64,
}

/// The markers that were passed on base and on head.
pub(super) type MarkersPassed = [BTreeSet<usize>; 2];

pub(super) fn path_of(runs: &VariantRuns) -> MarkersPassed {
    [runs.base.entered.clone(), runs.head.entered.clone()]
}

#[derive(Default)]
struct Sweep {
    outcome: SweepOutcome,
    seeds: HashMap<usize, SeedRuns>,
    queue: EditQueue,
    open_routes: OpenRoutes,
    texts: DifferingTexts,
    paths: HashSet<MarkersPassed>,
    meant_paths: HashSet<MarkersPassed>,
}

/// `seeds` are the first variants, the likeliest first.
pub(crate) async fn sweep<E: VariantExecutor>(
    executor: &mut E,
    seeds: Vec<Variant>,
    plan: &SweepPlan<'_>,
) -> Result<SweepOutcome, E::Error> {
    let mut sweep = Sweep { outcome: SweepOutcome { variants: seeds, ..Default::default() }, ..Default::default() };
    (plan.progress)("the tests as they are".to_owned());
    let numbers = (0..sweep.outcome.variants.len()).collect_vec();
    let runs = executor.run(&sweep.outcome.variants, &numbers).await?;
    sweep.add_seeds(plan, runs);
    for round in 1..=plan.rounds {
        let numbers = sweep.next_round(plan, (plan.time_left)() / (plan.rounds + 1 - round).min(2) as u32);
        if numbers.is_empty() {
            break;
        }
        (plan.progress)(format!("edited tests, round {round} of {}", plan.rounds));
        let runs = executor.run(&sweep.outcome.variants, &numbers).await?;
        sweep.add_round(plan, numbers.into_iter().zip(runs).filter_map(|(number, runs)| Some((number, runs?))));
    }
    let first = sweep.outcome.variants.len();
    sweep.outcome.variants.extend(sweep.texts.read_back(plan, &sweep.outcome.variants, &sweep.seeds));
    let numbers = (first..sweep.outcome.variants.len()).collect_vec();
    if !numbers.is_empty() {
        (plan.progress)("reading texts back".to_owned());
        let runs = executor.run(&sweep.outcome.variants, &numbers).await?;
        sweep.add_round(plan, numbers.into_iter().zip(runs).filter_map(|(number, runs)| Some((number, runs?))));
    }
    let Sweep { mut outcome, seeds, open_routes, .. } = sweep;
    outcome.open_routes = open_routes.functions();
    let suspects = shortlist(with_company(std::mem::take(&mut outcome.suspects)), &outcome.variants, &seeds);
    (plan.progress)("confirming differences".to_owned());
    let (suspects, unrepeated) = confirmed(executor, plan, &outcome.variants, &seeds, suspects).await?;
    let mut suspects = with_company(suspects);
    outcome.unrepeated = if suspects.is_empty() { unrepeated } else { 0 };
    (plan.progress)("looking for their causes".to_owned());
    find_causes(executor, plan, &outcome.variants, &seeds, &mut suspects).await?;
    (outcome.suspects, outcome.more) = examples_of_each_cause(suspects, &outcome.variants);
    Ok(outcome)
}

impl Sweep {
    fn add_seeds(&mut self, plan: &SweepPlan, runs: Vec<Option<VariantRuns>>) {
        let mut runs = runs.into_iter().enumerate().filter_map(|(number, runs)| Some((number, runs?))).collect_vec();
        self.outcome.tests_run = runs.iter().map(|(number, _)| self.outcome.variants[*number].test).collect();
        // A change outside any function leaves no mark in a test.
        let is_for_a_route = |number: usize| (plan.is_for_a_route)(self.outcome.variants[number].test);
        let is_near = |(number, runs): &(usize, VariantRuns)| {
            path_of(runs) != MarkersPassed::default() || is_for_a_route(*number)
        };
        if runs.iter().any(is_near) && plan.hunks.iter().all(|hunk| !hunk.functions.is_empty()) {
            runs.retain(is_near);
        }
        runs.retain(|(_, runs)| runs.base.end.is_none() || runs.head.end.is_none());
        for (number, runs @ VariantRuns { base, head }) in &runs {
            let seed = &mut self.outcome.variants[*number];
            let micros = base.micros.max(head.micros);
            seed.time_limit_millis = (micros * HANG_FACTOR / 1000).max(MIN_HANG_MILLIS);
            let is_meant_to_differ = (plan.asserts_a_new_result)(seed.test) && !plan.comparer.is_alike(base, head);
            self.meant_paths.extend(is_meant_to_differ.then(|| path_of(runs)));
            self.seeds
                .insert(*number, SeedRuns { runs: runs.clone(), code: seed.code.clone(), is_meant_to_differ, micros });
        }
        for (number, runs) in &runs {
            self.texts.see(*number, runs);
            self.compare(plan, *number, runs.clone());
            self.seeds.entry(*number).and_modify(|seed| seed.runs.base.mark_noise(&runs.head));
        }
        self.paths.extend(runs.iter().map(|(_, runs)| path_of(runs)));
        for (rank, number) in self.rarest_first(plan, &runs).into_iter().enumerate() {
            self.queue.add(number, &self.outcome.variants[number], rank);
        }
    }

    /// Each way through the changed code comes once before any comes again.
    fn rarest_first(&self, plan: &SweepPlan, runs: &[(usize, VariantRuns)]) -> Vec<usize> {
        let markers = |runs: &VariantRuns| {
            (0..2).zip(path_of(runs)).flat_map(|(side, all)| all.into_iter().map(move |it| (side, it)))
        };
        let counts = runs.iter().flat_map(|(_, runs)| markers(runs)).counts();
        let mut turns = HashMap::<MarkersPassed, usize>::new();
        let keyed = runs.iter().map(|(number, runs)| {
            let turn = *turns.entry(path_of(runs)).and_modify(|turn| *turn += 1).or_default();
            let test = self.outcome.variants[*number].test;
            // Base has markers all over a changed function, and head only on its changed lines.
            let rarest = [1, 0].map(|side| markers(runs).filter(|it| it.0 == side).map(|it| counts[&it]).min());
            let is_refused = runs.base.looks.iter().flat_map(|look| &look.1).all(|seen| !seen.is_value());
            let is_far = rarest == [None; 2] && !(plan.is_for_a_route)(test);
            // Most edits of an input that is refused are refused too.
            let delay = if is_far || is_refused { 4 } else { 1 };
            ((turn + 1) * delay, !(plan.is_new)(test), rarest.map(|count| count.unwrap_or(usize::MAX)), *number)
        });
        keyed.sorted().map(|(.., number)| number).collect()
    }

    fn next_round(&mut self, plan: &SweepPlan, time: Duration) -> Vec<usize> {
        let (first, mut micros) = (self.outcome.variants.len(), 0);
        let is_first = self.outcome.variants.iter().all(|variant| variant.edits.is_empty());
        let least = if is_first { MIN_VARIANTS } else { 0 };
        let fits =
            |count, micros| count < plan.variants_per_round && (count < least || u128::from(micros) < time.as_micros());
        while fits(self.outcome.variants.len() - first, micros) {
            let Some(variant) = self.queue.next(&self.outcome.variants, plan.edits_of) else { break };
            micros += self.seeds[&variant.seed].micros;
            self.outcome.variants.push(variant);
        }
        (first..self.outcome.variants.len()).collect()
    }

    fn add_round(&mut self, plan: &SweepPlan, runs: impl Iterator<Item = (usize, VariantRuns)>) {
        let (mut parents, mut turns) = (Vec::new(), HashMap::<(MarkersPassed, bool), usize>::new());
        for (number, mut runs) in runs {
            let Variant { seed, edits, oddness, .. } = &self.outcome.variants[number];
            let (seed, path, edits, oddness) = (&self.seeds[seed], path_of(&runs), edits.len(), *oddness);
            let is_legal = runs.base.end.is_none() && runs.head.end.is_none();
            let has_new_line =
                (0..2).any(|side| path[side].iter().any(|it| !self.paths.iter().any(|old| old[side].contains(it))));
            self.texts.see(number, &runs);
            runs.base.mark_like(&seed.runs.base);
            // Differences are rare, and lie close together. One that is meant may be an edit away from one that is not.
            let differs = self.compare(plan, number, runs).is_some_and(Suspect::is_telling);
            if is_legal && edits == 1 && (differs || !self.paths.contains(&path)) {
                let turn = *turns.entry((path, differs)).and_modify(|turn| *turn += 1).or_default();
                parents.extend((turn < PARENTS_PER_PATH).then_some((!differs, !has_new_line, turn, oddness, number)));
            }
        }
        self.paths.extend(turns.into_keys().map(|(path, _)| path));
        for (rank, (.., number)) in parents.into_iter().sorted().take(MAX_NEW_PARENTS).enumerate() {
            self.queue.add(number, &self.outcome.variants[number], rank);
        }
    }

    fn compare(&mut self, plan: &SweepPlan, number: usize, runs: VariantRuns) -> Option<&Suspect> {
        let (outcome, VariantRuns { base, head }) = (&mut self.outcome, &runs);
        let variant = &outcome.variants[number];
        self.open_routes.see(variant, head, &plan.comparer.new_routes);
        if let Some(difference) = difference_of(plan, variant, &self.seeds, base, head) {
            let is_like_a_meant_one = self.meant_paths.contains(&path_of(&runs));
            // A second edit that takes no other way through the change only clutters what the first one shows.
            let is_its_parent = |it: &&Suspect| {
                let other = &outcome.variants[it.number];
                other.seed == variant.seed && variant.edits.len() == 2 && other.edits == variant.edits[..1]
            };
            let shows_as_much = |it: &Suspect| {
                it.is_telling() && it.difference.kind <= difference.kind && it.runs.head.entered == head.entered
            };
            if outcome.suspects.iter().find(is_its_parent).is_some_and(shows_as_much) {
                return None;
            }
            let seed = &self.seeds[&variant.seed];
            let breaks_the_new_test = seed.runs.base.end.is_some() && plan.comparer.is_alike(base, &seed.runs.head);
            let needs_company = seed.is_meant_to_differ && !is_grave(difference.kind) && !breaks_the_new_test;
            outcome.suspects.push(Suspect {
                number,
                difference,
                runs,
                cause: None,
                is_like_a_meant_one,
                needs_company,
            });
            return outcome.suspects.last();
        } else if variant.read_back.is_none() && plan.comparer.is_alike(base, head) {
            outcome.agreed += 1;
            let vouches_for_more = head.entered.iter().any(|it| !outcome.entered_on_head.contains_key(it))
                || !base.entered.is_subset(&outcome.entered_on_base);
            if !vouches_for_more || plan.comparer.has_compared_all(variant, base, head) {
                head.entered.iter().for_each(|marker| *outcome.entered_on_head.entry(*marker).or_default() += 1);
                outcome.entered_on_base.extend(&base.entered);
            }
        }
        None
    }
}

fn is_grave(kind: DifferenceKind) -> bool {
    matches!(kind, DifferenceKind::Crashes | DifferenceKind::Hangs | DifferenceKind::BreaksRoundTrip)
}

/// Those that need company are worth a reader's time only where the change is stopped anyway.
fn with_company(mut suspects: Vec<Suspect>) -> Vec<Suspect> {
    let has_company = suspects.iter().any(|it| !it.needs_company && it.difference.demand != Demand::Unwritable);
    suspects.retain(|it| !it.needs_company || has_company && it.difference.demand != Demand::Unwritable);
    suspects
}

/// One that is worth a report.
pub(super) fn difference_of(
    plan: &SweepPlan,
    variant: &Variant,
    seeds: &HashMap<usize, SeedRuns>,
    base: &VariantRun,
    head: &VariantRun,
) -> Option<VariantDifference> {
    let seed = &seeds[&variant.seed];
    let difference = plan.comparer.difference(ComparedRuns { variant, base, head, seed: &seed.runs })?;
    // The test that such a name comes from shows that it is gone, and knows whether it was private.
    let is_lost = |name: &str| {
        let [here, in_seed] = [&variant.code, &seed.code].map(|code| code.contains(&format!(".{name}")));
        plan.comparer.lost_names.contains(name) && here && (!in_seed || seed.runs.head.end.is_some())
    };
    if let Observation::Raised { message, .. } = &difference.head
        && head.has_ended_in_test
        && identifiers(message).any(is_lost)
    {
        return None;
    }
    if let Some(check) = variant.read_back {
        // That the sides differ in any other way is known from the variant that it was made of.
        let is_unreadable = difference.check == Some(check)
            && matches!(difference.kind, DifferenceKind::Rejects | DifferenceKind::Crashes);
        let kind = DifferenceKind::BreaksRoundTrip;
        return (is_unreadable && (plan.is_wanted)(kind)).then_some(VariantDifference { kind, ..difference });
    }
    // The test passes on both sides, so a value that it compares is only printed in another way.
    let is_printed = matches!(&difference.base, Observation::Value { ty, content }
        if matches!(content, Content::Shown(..)) || (plan.comparer.conventions.is_static)(ty));
    let is_news = !variant.edits.is_empty() || !seed.is_meant_to_differ && (is_grave(difference.kind) || !is_printed);
    (is_news && (plan.is_wanted)(difference.kind)).then_some(difference)
}
