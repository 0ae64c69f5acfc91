//! Finds work that grows faster with its input on head than on base.
//!
//! Only ratios are compared, each from the quickest of several runs, so a slow or busy machine changes nothing.

use itertools::Itertools;

use super::context::SearchContext;
use super::difference::{Difference, DifferenceKind};
use super::executor::{Executor, RunPair, SideRun};
use super::observation::Observation;
use super::program::{Operation, OperationKind, Passing, Program};
use super::value::{Type, Value};

/// The larger input is this many times the smaller.
pub(crate) const SCALE: usize = 8;
/// Linear work costs 8 times as much for the larger input and quadratic work 64 times. A test draws the line here.
pub(crate) const MAX_COST_RATIO: u64 = 24;
/// A difference is only worth a test if each side is well clear of that line.
const CLEARLY_WORSE: u64 = 36;
const CLEARLY_FINE: u64 = 14;
const SIZES: [usize; 4] = [1 << 9, 1 << 12, 1 << 15, 1 << 17];
/// Shorter times are mostly noise.
const MEASURABLE_MICROS: u64 = 25_000;
const MILLIS: u64 = 700;
const MAX_WORKLOADS: usize = 36;
/// Where a call comes many times, its texts are about this long, so that what piles up outweighs the calls themselves.
const CHUNK_BYTES: usize = 128;
const REPEATS: usize = 3;

/// `working` are programs that worked and entered changed code.
pub(crate) async fn differences<E: Executor>(
    executor: &mut E,
    context: &SearchContext<'_>,
    working: Vec<&Program>,
) -> Result<Vec<Difference>, E::Error> {
    let (mut growing, mut suspects) = (chosen_workloads(context, working), Vec::new());
    for size in SIZES {
        let programs = growing.iter().map(|workload| scaled(workload, size)).collect();
        let pairs = executor.run(&context.operations, programs, MILLIS).await?;
        for (workload, pair) in std::mem::take(&mut growing).into_iter().zip(pairs) {
            let Some((base, head)) = cost(&pair.base).zip(cost(&pair.head)) else { continue };
            if head >= MEASURABLE_MICROS && head > 3 * base {
                // At a size where, if it is quadratic, that drowns the linear work and yet it can finish.
                let halvings = usize::from(head > 4 * MEASURABLE_MICROS) + usize::from(head >= MILLIS * 500);
                suspects.push((head / base.max(1), scaled(&workload, (size * 2) >> halvings)));
            } else if head < MEASURABLE_MICROS && (size < SIZES[2] || head > base + base / 2) {
                growing.push(workload);
            }
        }
    }
    suspects.sort_by_key(|(excess, _)| std::cmp::Reverse(*excess));
    let worst = suspects.iter().take(3).map(|(_, program)| without_unrelated_steps(program));
    let small_and_large = worst.flat_map(|large| vec![[scaled(&large, size_of(&large) / SCALE), large]; REPEATS]);
    let pairs = executor.run(&context.operations, small_and_large.flatten().collect(), 3 * MILLIS).await?;
    Ok(pairs.chunks(2 * REPEATS).filter_map(confirmed).collect())
}

/// Those that lead to the change by name, if any do. Each operation has a turn before any has a second.
fn chosen_workloads(context: &SearchContext, working: Vec<&Program>) -> Vec<Program> {
    let all = working.into_iter().take(400).flat_map(|program| workloads(&context.operations, program));
    let last_call = |workload: &Program| workload.steps.last().map(|step| (step.operation, step.times > 1));
    let (near, far): (Vec<_>, Vec<_>) =
        all.partition(|workload| last_call(workload).is_some_and(|(call, _)| context.distance(call).is_some()));
    let (usual, alphabet) = (if near.is_empty() { far } else { near }, context.change.seeds.alphabet());
    let examples = usual.iter().unique_by(|workload| last_call(workload));
    let dense = examples.flat_map(|workload| alphabet.iter().filter_map(|letter| made_of(*letter, workload)));
    let by_call = dense.collect_vec().into_iter().interleave(usual).into_group_map_by(last_call);
    let by_call = by_call.into_iter().sorted_by_key(|(call, _)| *call).collect_vec();
    let in_turn = (0..MAX_WORKLOADS).flat_map(|index| by_call.iter().filter_map(move |(_, alike)| alike.get(index)));
    in_turn.take(MAX_WORKLOADS).cloned().collect()
}

/// Measuring is too slow to shrink by, but a step that neither uses a result nor is used can go unseen.
fn without_unrelated_steps(workload: &Program) -> Program {
    workload.retaining(|index| {
        index + 1 == workload.steps.len() || workload.uses(index) || workload.steps[index].needs().next().is_some()
    })
}

fn confirmed(pairs: &[RunPair]) -> Option<Difference> {
    let ratio = |side: fn(&RunPair) -> &SideRun| {
        let least = |parity: usize| pairs.iter().skip(parity).step_by(2).filter_map(|pair| cost(side(pair))).min();
        Some(least(1)? / least(0)?.max(1))
    };
    let (base, head) = (ratio(|pair| &pair.base)?, ratio(|pair| &pair.head)?);
    let seen = [base, head].map(|ratio| Observation::plain("", ratio.to_string()));
    let large = pairs.last()?;
    (base <= CLEARLY_FINE && head >= CLEARLY_WORSE)
        .then(|| Difference::new(DifferenceKind::GrowsFaster, large.program.clone(), seen, large))
}

fn cost(run: &SideRun) -> Option<u64> {
    use Observation::{Hang, Refused, Slow, Value};
    matches!(run.steps.last()?, Value { .. } | Refused | Hang | Slow).then_some(run.micros)
}

/// Ways to make a program's calls large: one long argument, or many calls on one object.
fn workloads(operations: &[Operation], program: &Program) -> Vec<Program> {
    let mut workloads = Vec::new();
    let calls = program.steps.iter().enumerate();
    for (index, step) in calls.filter(|(_, step)| operations[step.operation].kind == OperationKind::Call).take(4) {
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
            // The short texts stay as well, since a call may refuse the long ones.
            let mut long = workload.clone();
            for (argument, parameter) in long.steps[index].arguments.iter_mut().zip(parameters) {
                if let (Some(Value::Text(text)), Type::Text | Type::Bytes) = (argument, &parameter.ty) {
                    *text = text.repeat(CHUNK_BYTES.div_ceil(text.len().max(1)));
                }
            }
            workloads.extend([long, workload].into_iter().dedup());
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

pub(crate) fn size_of(workload: &Program) -> usize {
    let repeated =
        workload.values().find_map(|value| if let Value::Repeated(_, times) = value { Some(*times) } else { None });
    repeated.or(workload.steps.last().map(|step| step.times)).unwrap_or(1)
}

pub(crate) fn scaled(workload: &Program, size: usize) -> Program {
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
    use crate::engine::in_memory::function;
    use crate::engine::program::Step;

    /// Each side's costs in milliseconds, for the small and the large input in turn.
    fn is_confirmed(base: [u64; 6], head: [u64; 6]) -> bool {
        let took =
            |millis: u64| SideRun { steps: vec![Observation::Refused], micros: millis * 1000, ..Default::default() };
        let pair = |(base, head)| RunPair { program: Program::default(), base: took(base), head: took(head) };
        confirmed(&base.into_iter().zip(head).map(pair).collect_vec()).is_some()
    }

    #[test]
    fn a_call_is_repeated_with_a_text_long_enough_to_pile_up_and_with_the_one_that_worked() {
        let feed =
            function("feed", &[("self", Type::Object(String::new())), ("chunk", Type::Text)], |_| Ok(Value::Null));
        let program = Program { steps: vec![Step::new(0, [Value::Result(0), Value::text("ab")])] };
        let steps = workloads(&[feed.0], &program).into_iter().flat_map(|workload| workload.steps);
        let texts = steps.filter(|step| step.times > 1).filter_map(|mut step| step.arguments.remove(1));
        assert_eq!(texts.collect_vec(), [Value::text("ab".repeat(64)), Value::text("ab")]);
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
