//! Finds work that grows faster with its input on head than on base.
//!
//! Only ratios are compared, each from the quickest of several runs, so a slow or busy machine changes nothing.

use breaker_runners::Error;
use itertools::Itertools;

use super::difference::{Difference, Kind};
use super::explorer::Explorer;
use super::observation::Observation;
use super::program::{Operation, Passing, Program, Purpose};
use super::value::{Type, Value};
use super::worker::{Behaviour, Trial, Workers};

/// The larger input is this many times the smaller.
pub(super) const SCALE: usize = 8;
/// Linear work costs 8 times as much for the larger input and quadratic work 64 times. A test draws the line here.
pub(super) const MAX_COST_RATIO: u64 = 24;
/// A difference is only worth a test if each side is well clear of that line.
const CLEARLY_WORSE: u64 = 36;
const CLEARLY_FINE: u64 = 14;
const SIZES: [usize; 4] = [1 << 9, 1 << 12, 1 << 15, 1 << 17];
/// Shorter times are mostly noise.
const MEASURABLE_MICROS: u64 = 25_000;
const MILLIS: u64 = 700;
const MAX_WORKLOADS: usize = 36;
const REPEATS: usize = 3;

pub(super) async fn differences(workers: &mut Workers<'_>, explorer: &Explorer<'_>) -> Result<Vec<Difference>, Error> {
    let (operations, alphabet) = (&explorer.operations, &explorer.inputs.alphabet);
    let all = explorer.specimens().into_iter().take(400).flat_map(|program| workloads(operations, program));
    let is_near =
        |workload: &Program| workload.steps.last().is_some_and(|step| explorer.distance(step.operation).is_some());
    let (near, far): (Vec<_>, Vec<_>) = all.partition(is_near);
    let usual = if near.is_empty() { far } else { near };
    let examples = usual.iter().unique_by(|workload| workload.steps.last().map(|step| (step.operation, step.times)));
    let dense = examples.flat_map(|workload| alphabet.iter().filter_map(|letter| made_of(*letter, workload)));
    let workloads = dense.collect_vec().into_iter().interleave(usual);
    let by_sort = workloads
        .into_group_map_by(|workload| workload.steps.last().map(|step| (step.operation, step.times > 1)))
        .into_iter()
        .sorted_by_key(|(sort, _)| *sort)
        .collect_vec();
    let in_turn = (0..MAX_WORKLOADS).flat_map(|index| by_sort.iter().filter_map(move |(_, alike)| alike.get(index)));
    let mut climbing = in_turn.take(MAX_WORKLOADS).cloned().collect_vec();
    let mut suspects = Vec::new();
    for size in SIZES {
        let trials =
            workers.run(operations, climbing.iter().map(|workload| scaled(workload, size)).collect(), MILLIS).await?;
        let measured = std::mem::take(&mut climbing)
            .into_iter()
            .zip(trials)
            .filter_map(|(workload, trial)| Some((workload, cost(&trial.base)?, cost(&trial.head)?)));
        for (workload, base, head) in measured {
            if head >= MEASURABLE_MICROS && head > 3 * base {
                // At a size where, if it is quadratic, that drowns the linear work and yet it can finish.
                let size = [size * 2, size, size / 2]
                    [usize::from(head > 4 * MEASURABLE_MICROS) + usize::from(head >= MILLIS * 500)];
                suspects.push((head / base.max(1), scaled(&workload, size)));
            } else if head < MEASURABLE_MICROS && (size < SIZES[2] || head > base + base / 2) {
                climbing.push(workload);
            }
        }
    }
    let suspects = suspects
        .into_iter()
        .sorted_by_key(|(excess, _)| std::cmp::Reverse(*excess))
        .take(3)
        .map(|(_, program)| without_bystanders(&program))
        .collect_vec();
    let pairs = suspects
        .iter()
        .flat_map(|large| (0..REPEATS).flat_map(|_| [scaled(large, size_of(large) / SCALE), large.clone()]));
    let trials = workers.run(operations, pairs.collect(), 3 * MILLIS).await?;
    Ok(trials.chunks(2 * REPEATS).filter_map(confirmed).collect())
}

/// Measuring is too slow to shrink by, but a step that neither uses a result nor is used can go unseen.
fn without_bystanders(workload: &Program) -> Program {
    workload.retaining(|index| {
        index + 1 == workload.steps.len() || workload.uses(index) || workload.steps[index].needs().next().is_some()
    })
}

fn confirmed(trials: &[Trial]) -> Option<Difference> {
    let ratio = |side: fn(&Trial) -> &Behaviour| {
        let least = |parity: usize| trials.iter().skip(parity).step_by(2).filter_map(|trial| cost(side(trial))).min();
        Some(least(1)? / least(0)?.max(1))
    };
    let (base, head) = (ratio(|trial| &trial.base)?, ratio(|trial| &trial.head)?);
    let seen = [base, head].map(|ratio| Observation::plain("", ratio.to_string()));
    let large = trials.last()?;
    (base <= CLEARLY_FINE && head >= CLEARLY_WORSE)
        .then(|| Difference::new(Kind::GrowsFaster, large.program.clone(), seen, large))
}

fn cost(behaviour: &Behaviour) -> Option<u64> {
    matches!(behaviour.steps.last()?, Observation::Value { .. } | Observation::Refused | Observation::Hang)
        .then_some(behaviour.micros)
}

/// Ways to make a program's calls large: one long argument, or many calls on one object.
fn workloads(operations: &[Operation], program: &Program) -> Vec<Program> {
    let mut workloads = Vec::new();
    for (index, step) in
        program.steps.iter().enumerate().filter(|(_, step)| operations[step.operation].purpose == Purpose::Call).take(4)
    {
        let parameters = &operations[step.operation].parameters;
        for (position, argument) in step.arguments.iter().enumerate() {
            let is_repeatable = match (argument, &parameters[position].ty) {
                (Some(Value::Text(text)), ty) => {
                    (1..200).contains(&text.len()) && ty.admits(&Value::text(text.repeat(2)))
                }
                (Some(Value::List(items)), ty) => !items.is_empty() && matches!(ty, Type::Any | Type::List(_)),
                _ => false,
            };
            if let Some(value) = argument.clone().filter(|_| is_repeatable) {
                let mut workload = program.up_to(index);
                workload.steps[index].arguments[position] = Some(Value::Repeated(value.into(), 2));
                workloads.push(workload);
            }
        }
        let can_repeat = parameters.iter().all(|parameter| !matches!(parameter.passing, Passing::Moved))
            && parameters.first().is_some_and(|first| first.passing != Passing::Shared);
        if operations[step.operation].receiver().is_some()
            && can_repeat
            && step.arguments.iter().flatten().count() > 1
            && program.up_to(index).size() < 400
        {
            let mut workload = program.up_to(index);
            workload.steps[index].times = 2;
            for argument in workload.steps[index].arguments.iter_mut().flatten() {
                argument.each_mut(&mut |value| {
                    if let Value::Int(offset @ 0..10) = *value {
                        *value = Value::Counter { stride: 20, offset };
                    }
                });
            }
            workloads.push(workload);
        }
    }
    workloads
}

/// The same workload with its long text made of one character: the worst case for code that looks for it.
fn made_of(letter: char, workload: &Program) -> Option<Program> {
    let mut workload = workload.clone();
    let piece = workload.steps.last_mut()?.arguments.iter_mut().flatten().find_map(|argument| match argument {
        Value::Repeated(piece, _) if matches!(**piece, Value::Text(_)) => Some(piece),
        _ => None,
    })?;
    **piece = Value::text(letter);
    Some(workload)
}

pub(super) fn size_of(workload: &Program) -> usize {
    let repeated =
        workload.values().find_map(|value| if let Value::Repeated(_, times) = value { Some(*times) } else { None });
    repeated.or(workload.steps.last().map(|step| step.times)).unwrap_or(1)
}

pub(super) fn scaled(workload: &Program, size: usize) -> Program {
    let mut program = workload.clone();
    for step in &mut program.steps {
        step.times = if step.times > 1 { size } else { 1 };
        for argument in step.arguments.iter_mut().flatten() {
            if let Value::Repeated(_, times) = argument {
                *times = size;
            }
        }
    }
    program
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each side's costs in milliseconds, for the small and the large input in turn.
    fn is_confirmed(base: [u64; 6], head: [u64; 6]) -> bool {
        let took =
            |millis: u64| Behaviour { steps: vec![Observation::Refused], micros: millis * 1000, ..Default::default() };
        let trial = |(base, head)| Trial { program: Program::default(), base: took(base), head: took(head) };
        confirmed(&base.into_iter().zip(head).map(trial).collect_vec()).is_some()
    }

    #[test]
    fn only_growth_counts_and_a_slow_moment_does_not() {
        let (linear, quadratic) = ([1, 8, 1, 8, 1, 8], [1, 64, 1, 64, 1, 64]);
        assert!(is_confirmed(linear, quadratic));
        assert!(is_confirmed([1, 90, 1, 8, 1, 8], [9, 64, 1, 64, 1, 64]));
        assert!(!is_confirmed(linear, [1, 90, 1, 90, 1, 8]));
        assert!(!is_confirmed(linear, linear.map(|millis| millis * 50)));
        assert!(!is_confirmed(quadratic, quadratic));
    }
}
