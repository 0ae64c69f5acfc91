//! Changes the arguments and the calls of a program that works.

use super::values::ValueGenerator;
use crate::engine::program::{Operation, Passing, Program};
use crate::engine::value::{Type, Value};

/// The same calls, with one or two arguments changed.
pub(crate) fn mutated(operations: &[Operation], mut program: Program, values: &mut ValueGenerator) -> Program {
    values.relate_to(&program);
    let (mut given, mut omitted) = (Vec::new(), Vec::new());
    for (index, step) in program.steps.iter().enumerate() {
        let arguments = operations[step.operation].parameters.iter().zip(&step.arguments).enumerate();
        for (position, (parameter, argument)) in arguments.filter(|(_, (parameter, _))| parameter.object().is_none()) {
            match argument {
                Some(Value::Result(_)) => {}
                Some(_) => given.push((index, position, parameter)),
                None => omitted.push((index, position, parameter)),
            }
        }
    }
    for _ in 0..values.rng.usize(1..3) {
        let places = if !omitted.is_empty() && values.chance(25) { &omitted } else { &given };
        let Some(&(step, position, parameter)) = values.rng.choice(places) else { continue };
        let argument = &mut program.steps[step].arguments[position];
        *argument = Some(match argument {
            Some(value) if parameter.ty == Type::Any || values.chance(75) => {
                values.changed(value, &parameter.ty, &parameter.name)
            }
            _ => values.argument(parameter),
        });
    }
    program
}

/// Its last call comes twice, with other arguments the first time or the second, so that each meets what the other left.
pub(crate) fn with_last_call_repeated(
    operations: &[Operation],
    known: &Program,
    values: &mut ValueGenerator,
) -> Program {
    let mut program = known.clone();
    let can_repeat =
        |it: &Operation| it.is_the_projects() && it.parameters.iter().all(|it| it.passing != Passing::Moved);
    let Some(last) = known.steps.last().filter(|last| can_repeat(&operations[last.operation])) else { return program };
    let other = mutated(operations, Program { steps: vec![last.clone()] }, values);
    let at = program.steps.len().saturating_sub(values.rng.usize(..2));
    program.steps.splice(at..at, other.steps);
    program
}
