//! Makes the program of a difference smaller, for as long as it shows the same symptom.

use fastrand::Rng;
use itertools::Itertools;

use super::difference::{Difference, DifferenceKind};
use super::executor::{Executor, HANG_MILLIS};
use super::program::{Operation, Program};
use super::replay::Replayer;
use super::value::{MARKUP, SECRET, Value, as_repetition};

const ROUNDS: usize = 3;
const CUTS_PER_ROUND: usize = 60;

pub(crate) async fn shrink<E: Executor>(
    replayer: &mut Replayer<'_, E>,
    differences: &mut [Difference],
    rng: &mut Rng,
) -> Result<(), E::Error> {
    let (operations, conventions) = (&replayer.context.operations, replayer.context.conventions);
    for _ in 0..ROUNDS {
        let mut tries = Vec::new();
        for (index, known) in differences.iter().enumerate().filter(|(_, known)| known.kind.shows_in_one_run()) {
            // Each variant that still hangs costs a wait and a restart.
            let most = if known.kind == DifferenceKind::Hangs { 2 } else { usize::MAX };
            tries.extend(variants(operations, &known.program, rng).into_iter().take(most).map(|each| (index, each)));
        }
        let (owners, programs): (Vec<_>, Vec<_>) = tries.into_iter().unzip();
        for (index, shown) in owners.into_iter().zip(replayer.differences(programs, HANG_MILLIS).await?) {
            if let Some(smaller) = shown
                && smaller.symptom(conventions) == differences[index].symptom(conventions)
                && !replayer.noise.explains(operations, &smaller)
                && smaller.program.size() < differences[index].program.size()
            {
                differences[index] = smaller;
            }
        }
    }
    Ok(())
}

/// Each has a few cuts at once, because a round trip to the sandbox costs far more than a program does.
fn variants(operations: &[Operation], program: &Program, rng: &mut Rng) -> Vec<Program> {
    let last = program.steps.len() - 1;
    let one_step_less = (0..last).map(|dropped| program.retaining(|step| step != dropped));
    let cut = (0..CUTS_PER_ROUND)
        .map(|_| (0..rng.usize(1..5)).fold(program.clone(), |program, _| cut(operations, program, rng)));
    let ends_alike =
        |variant: &Program| variant.steps.last().is_some_and(|step| step.operation == program.steps[last].operation);
    let direct = (0..last).filter_map(|step| bypassing(program, step));
    let all_direct =
        (0..last).rev().fold(program.clone(), |program, step| bypassing(&program, step).unwrap_or(program));
    let cut = direct.chain([essential(&all_direct), all_direct]).chain(cut);
    let all = [essential(program), program.up_to(last.saturating_sub(1))]
        .into_iter()
        .chain(one_step_less.chain(cut).filter(ends_alike));
    all.filter(|variant| variant.size() < program.size()).unique_by(|variant| format!("{variant:?}")).collect()
}

/// Without a step that may only pass its receiver on, as a clone or a chained call does.
fn bypassing(program: &Program, dropped: usize) -> Option<Program> {
    let Some(Value::Result(receiver)) = program.steps[dropped].arguments.first()? else { return None };
    let mut program = program.clone();
    let receiver = *receiver;
    program.steps.iter_mut().for_each(|step| step.renumber(|used| if used == dropped { receiver } else { used }));
    Some(program.retaining(|step| step != dropped))
}

/// Only the last step and those that make its arguments.
fn essential(program: &Program) -> Program {
    let mut needed = vec![program.steps.len() - 1];
    for (index, step) in program.steps.iter().enumerate().rev() {
        if needed.contains(&index) {
            needed.extend(step.needs());
        }
    }
    program.retaining(|step| needed.contains(&step))
}

fn cut(operations: &[Operation], mut program: Program, rng: &mut Rng) -> Program {
    let Some(index) = rng.choice(0..program.steps.len()) else { return program };
    if index + 1 < program.steps.len() && rng.u32(..3) == 0 {
        return bypassing(&program, index)
            .filter(|_| rng.bool())
            .unwrap_or_else(|| program.retaining(|step| step != index));
    }
    let step = &mut program.steps[index];
    let Some(position) = rng.choice(step.arguments.iter().positions(Option::is_some).collect_vec()) else {
        return program;
    };
    let parameter = &operations[step.operation].parameters[position];
    let argument = &mut step.arguments[position];
    if parameter.is_optional && rng.bool() {
        *argument = None;
    } else if let Some(smaller) =
        argument.as_ref().map(|value| smaller(value, rng)).filter(|smaller| parameter.ty.admits(smaller))
    {
        *argument = Some(smaller);
    }
    program
}

fn smaller(value: &Value, rng: &mut Rng) -> Value {
    let mut value = value.clone();
    match &mut value {
        Value::Text(text) if text.contains(MARKUP) && rng.bool() => *text = MARKUP.to_owned(),
        // Cutting it anywhere else would turn a short expression into a page of text.
        Value::Text(text) if let Some((piece, times)) = as_repetition(text) => {
            let times = [1, times / 8, times / 2, times * 3 / 4][rng.usize(..4)];
            *text = if rng.bool() {
                piece.repeat(times)
            } else {
                piece[..piece.ceil_char_boundary(1)].repeat(times * piece.len())
            };
        }
        Value::Text(text) if text != SECRET && !text.is_empty() => {
            let length = 1 + rng.usize(..text.len()) / [1, 2, 8, usize::MAX][rng.usize(..4)];
            let start =
                text.floor_char_boundary([0, text.len() - length, rng.usize(..=text.len() - length)][rng.usize(..3)]);
            text.replace_range(start..text.ceil_char_boundary(start + length), "");
        }
        Value::Int(number) => *number = [0, 1, 2, *number / 10, *number / 1000][rng.usize(..5)],
        Value::List(items) if !items.is_empty() => match (rng.usize(..items.len()), rng.bool()) {
            (at, true) => drop(items.remove(at)),
            (at, false) => items[at] = smaller(&items[at], rng),
        },
        Value::Dict(fields) if !fields.is_empty() => match (rng.usize(..fields.len()), rng.bool()) {
            (at, true) => drop(fields.remove(at)),
            (at, false) => fields[at].1 = smaller(&fields[at].1, rng),
        },
        // An ill-typed argument makes a real bug look like misuse.
        Value::Float(_) | Value::Wrapped(..) | Value::Bool(_) => {
            value = [Value::Int(1), Value::text("a")][rng.usize(..2)].clone()
        }
        _ => {}
    }
    value
}
