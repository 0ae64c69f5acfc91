//! Chooses among differences: first those that are worth confirming, and then the examples of each cause.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use itertools::Itertools;

use super::comparison::Demand;
use super::sweep::{SeedRuns, Suspect, path_of};
use super::variant::Variant;
use crate::engine::difference::DifferenceKind;
use crate::engine::observation::Observation;

const MAX_SHORTLISTED: usize = 120;
/// However slow they are, this many are confirmed.
const MIN_SHORTLISTED: usize = 8;
/// For one run of all that are confirmed.
const MAX_SHORTLIST_MICROS: u64 = 4_000_000;
/// Each costs a wait in every run.
const MAX_HANGS: usize = 2;
const MAX_CAUSES: usize = 8;
/// Further examples of a cause are added while there are fewer findings than this.
const MAX_WITH_EXAMPLES: usize = 6;
/// One hunk can bring both a change that is meant and one that is not, and only their examples tell them apart.
const EXAMPLES_PER_CAUSE: usize = 4;

/// The lower it is, the sooner its authors would have written it.
fn oddness(suspect: &Suspect, variants: &[Variant]) -> impl Ord + use<> {
    let Variant { edits, oddness, code, .. } = &variants[suspect.number];
    let is_inexact = matches!(&suspect.difference.demand, Demand::Value(it) if !it.is_equal);
    (
        suspect.difference.demand == Demand::Unwritable,
        suspect.needs_company,
        suspect.is_like_a_meant_one,
        suspect.difference.is_surrounding,
        is_inexact,
        edits.len(),
        *oddness as usize * 200 + code.len(),
        suspect.number,
    )
}

/// Differences with one symptom probably show one thing.
fn symptom(Suspect { difference, runs, .. }: &Suspect) -> impl Hash + Eq + use<> {
    let shape = |seen: &Observation| match seen {
        Observation::Value { ty, .. } => seen
            .literal()
            .filter(|literal| literal.len() <= 2 || literal.chars().all(char::is_alphabetic))
            .unwrap_or(ty)
            .to_owned(),
        Observation::Raised { error, .. } => error.clone(),
        other => format!("{other:?}"),
    };
    (difference.kind, difference.is_surrounding, path_of(runs), [shape(&difference.base), shape(&difference.head)])
}

/// Each key comes once before any comes again. Otherwise the order is kept.
fn in_turns<Key: Hash + Eq>(suspects: Vec<Suspect>, key: impl Fn(&Suspect) -> Key) -> Vec<(usize, Suspect)> {
    let mut turns = HashMap::<Key, usize>::new();
    let numbered =
        suspects.into_iter().map(|it| (*turns.entry(key(&it)).and_modify(|turn| *turn += 1).or_default(), it));
    numbered.sorted_by_key(|(turn, _)| *turn).collect()
}

/// As unlike one another as they can be: by their tests, and above all by their symptoms.
fn varied(mut suspects: Vec<Suspect>, variants: &[Variant]) -> Vec<Suspect> {
    suspects.sort_by_cached_key(|suspect| oddness(suspect, variants));
    let by_test = in_turns(suspects, |it| (it.cause, it.difference.kind, variants[it.number].test));
    let by_symptom = in_turns(by_test.into_iter().map(|(_, it)| it).collect(), |it| (it.cause, symptom(it)));
    by_symptom.into_iter().sorted_by_key(|(turn, it)| (*turn, it.needs_company)).map(|(_, it)| it).collect()
}

pub(super) fn shortlist(
    suspects: Vec<Suspect>,
    variants: &[Variant],
    seeds: &HashMap<usize, SeedRuns>,
) -> Vec<Suspect> {
    let by_kind = in_turns(varied(suspects, variants), |it| (it.difference.kind, it.needs_company));
    let by_kind = by_kind.into_iter().sorted_by_cached_key(|(_, it)| it.difference.looks_random());
    let affordable = by_kind.filter(|(turn, it)| it.difference.kind != DifferenceKind::Hangs || *turn < MAX_HANGS);
    let mut micros = 0;
    let fitting = affordable.map(|(_, it)| it).enumerate().take_while(|(count, suspect)| {
        micros += seeds[&variants[suspect.number].seed].micros;
        *count < MIN_SHORTLISTED || micros < MAX_SHORTLIST_MICROS
    });
    fitting.map(|(_, suspect)| suspect).take(MAX_SHORTLISTED).collect()
}

/// One for each hunk and kind of harm, the gravest first, and then further ones. Also counts the causes left out.
pub(super) fn examples_of_each_cause(mut suspects: Vec<Suspect>, variants: &[Variant]) -> (Vec<Suspect>, usize) {
    // One that has no test is only worth a word if nothing else shows its cause.
    let is_writable = |suspect: &Suspect| suspect.difference.demand != Demand::Unwritable;
    let mut shown: HashSet<_> = suspects.iter().filter(|it| is_writable(it)).map(|it| it.cause).collect();
    suspects.retain(|it| is_writable(it) || (it.cause.is_some() || shown.is_empty()) && shown.insert(it.cause));
    let distinct =
        varied(suspects, variants).into_iter().unique_by(|it| (it.cause, symptom(it), variants[it.number].test));
    let by_cause = in_turns(distinct.collect(), |it| (it.cause, it.difference.kind)).into_iter();
    let (mut first, further): (Vec<_>, Vec<_>) = by_cause.partition(|(turn, it)| *turn == 0 && !it.needs_company);
    first.sort_by_key(|(_, suspect)| suspect.difference.kind);
    let more = first.split_off(first.len().min(MAX_CAUSES)).len();
    // A crash or a hang says all that there is to say the first time.
    let further = further
        .into_iter()
        .filter(|(turn, it)| *turn < EXAMPLES_PER_CAUSE && it.difference.kind > DifferenceKind::Crashes);
    let causes: HashSet<_> = first.iter().map(|(_, it)| (it.cause, it.difference.kind)).collect();
    let further = further.filter(|(_, it)| !it.needs_company || causes.contains(&(it.cause, it.difference.kind)));
    let room = MAX_WITH_EXAMPLES.saturating_sub(first.len());
    (first.into_iter().chain(further.take(room)).map(|(_, suspect)| suspect).collect(), more)
}
