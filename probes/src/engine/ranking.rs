//! Keeps a few differences for each cause, and ranks them by what deserves a reader's time.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::{Discriminant, discriminant};

use itertools::Itertools;

use super::context::SearchContext;
use super::difference::{Difference, DifferenceKind, Symptom};
use super::program::Step;
use super::value::{Type, Value};

/// A second example of a cause is worth keeping: the first may show only a change that was intended.
const EXAMPLES_PER_CAUSE: usize = 2;

/// A cause is taken to be a symptom, and the operation that shows it.
#[derive(Default)]
pub(crate) struct DifferencesByCause(BTreeMap<(Symptom, usize), Vec<Difference>>);

impl DifferencesByCause {
    pub(crate) fn add(&mut self, context: &SearchContext, difference: Difference) {
        let SearchContext { operations, change, conventions } = context;
        let examples = self.0.entry((difference.symptom(conventions), difference.subject(operations))).or_default();
        examples.push(difference);
        examples.sort_by_key(|example| (!example.program.is_well_typed(operations), example.program.size()));
        // Examples that go through the same changed functions, with the same options, say the same.
        let path = |example: &Difference| {
            let functions = example.entered.iter().copied().filter(|marker| *marker < change.function_markers);
            (BTreeSet::from_iter(functions), example.last_step().arguments.iter().map(Option::is_some).collect_vec())
        };
        *examples = std::mem::take(examples).into_iter().unique_by(path).take(EXAMPLES_PER_CAUSE).collect();
    }

    /// Every symptom comes once before any comes again, the gravest first. Ill-typed calls come last of all.
    pub(crate) fn ranked(self, context: &SearchContext) -> Vec<Difference> {
        let all = self.0.into_values().flat_map(|examples| examples.into_iter().enumerate());
        let all = all.map(|(example, difference)| (is_ill_typed(context, &difference), example, difference));
        let all = all.sorted_by_key(|(is_ill_typed, example, Difference { program, .. })| {
            (*is_ill_typed, *example, !program.is_well_typed(&context.operations), program.size())
        });
        let mut seen = BTreeMap::<Symptom, usize>::new();
        let with_turns = all.filter_map(|(is_ill_typed, _, difference)| {
            let turn = *seen.entry(difference.symptom(context.conventions)).and_modify(|turn| *turn += 1).or_default();
            let turn = match difference.kind {
                // Wrong results look alike whatever their cause, so they may repeat sooner.
                DifferenceKind::ReturnsOther => turn / 2,
                DifferenceKind::Rejects | DifferenceKind::AcceptsMore => turn,
                // Any other symptom names its cause, by whichever call it is reached.
                _ => Some(turn).filter(|turn| *turn < EXAMPLES_PER_CAUSE)?,
            };
            Some(((is_ill_typed, turn, difference.kind), difference))
        });
        with_turns.sorted_by_key(|(rank, _)| *rank).map(|(_, difference)| difference).collect()
    }
}

/// Where no type is declared, the project's own calls show what a function takes. With none to go by, it is not given
/// what few functions take. An attacker respects neither.
pub(crate) fn is_ill_typed(context: &SearchContext, difference: &Difference) -> bool {
    let departs = |step: &Step| {
        let operation = &context.operations[step.operation];
        let calls = context.change.seeds.calls_of(operation);
        let given = operation.parameters.iter().zip(&step.arguments).skip(usize::from(operation.receiver().is_some()));
        given.enumerate().any(|(position, (parameter, value))| {
            let usual = calls.iter().filter_map(|call| call.positional.get(position)?.as_ref());
            let value = value.as_ref().filter(|value| !parameter.is_declared && value.reference().is_none());
            value.is_some_and(|value| match usual.clone().next() {
                Some(_) => !usual.map(sort).contains(&sort(value)),
                None => parameter.ty == Type::Any && matches!(value, Value::Float(_) | Value::Wrapped(..)),
            })
        })
    };
    !difference.kind.is_for_an_attacker() && difference.program.steps.iter().any(departs)
}

/// Numbers are of one sort, and a long text or list is of the sort of its piece.
fn sort(value: &Value) -> Discriminant<Value> {
    match value {
        Value::Float(_) | Value::Counter { .. } => discriminant(&Value::Int(0)),
        Value::Repeated(piece, _) => sort(piece),
        _ => discriminant(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_large_inputs_of_a_check_of_growth_are_of_the_usual_sorts() {
        let large = [Value::Repeated(Value::text("a").into(), 9), Value::Counter { stride: 1, offset: 0 }];
        assert_eq!(large.map(|it| sort(&it)), [Value::text(""), Value::Int(1)].map(|it| sort(&it)));
    }
}
