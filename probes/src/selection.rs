//! Keeps a few differences for each cause, and ranks them by what deserves a reader's time.

use std::collections::BTreeMap;
use std::mem::discriminant;

use breaker_change::Persona;
use itertools::Itertools;

use super::difference::{Difference, Kind};
use super::harvest::Harvest;
use super::oracle::is_well_typed;
use super::program::{Operation, Step};
use super::value::Value;

/// A second example of a cause is worth keeping: the first may show only a change that was intended.
const EXAMPLES_PER_CAUSE: usize = 2;

/// A symptom, and the call that shows it.
type Cause = ((Kind, String), usize);

pub(super) struct Selection {
    causes: BTreeMap<Cause, Vec<Difference>>,
    /// Markers from this number on stand for statements, and one cause can be reached through many of those.
    functions: usize,
}

impl Selection {
    pub(super) fn new(functions: usize) -> Self {
        Self { causes: BTreeMap::new(), functions }
    }

    pub(super) fn add(&mut self, operations: &[Operation], difference: Difference) {
        let examples = self.causes.entry((difference.symptom(), difference.subject(operations))).or_default();
        examples.push(difference);
        examples.sort_by_key(|example| (!is_well_typed(operations, &example.program), example.program.size()));
        // Examples that take the same way through the changed code, with the same options, say the same.
        let sort = |example: &Difference| {
            (
                example
                    .entered
                    .iter()
                    .copied()
                    .filter(|marker| *marker < self.functions)
                    .sorted()
                    .dedup()
                    .collect_vec(),
                example.last_step().arguments.iter().map(Option::is_some).collect_vec(),
            )
        };
        *examples = std::mem::take(examples).into_iter().unique_by(sort).take(EXAMPLES_PER_CAUSE).collect();
    }

    /// Every symptom comes once before any comes again, the gravest first. Ill-typed calls come last of all.
    pub(super) fn ranked(self, operations: &[Operation], harvest: &Harvest) -> Vec<Difference> {
        let all = self.causes.into_values().flat_map(|examples| examples.into_iter().enumerate());
        let all =
            all.map(|(example, difference)| (is_ill_typed(operations, harvest, &difference), example, difference));
        let all = all.sorted_by_key(|(is_ill_typed, example, difference)| {
            (*is_ill_typed, *example, !is_well_typed(operations, &difference.program), difference.program.size())
        });
        let mut seen = BTreeMap::<(Kind, String), usize>::new();
        let with_turns = all.filter_map(|(is_ill_typed, _, difference)| {
            let turn = *seen.entry(difference.symptom()).and_modify(|turn| *turn += 1).or_default();
            let turn = match difference.kind {
                // Wrong results look alike whatever their cause, so they may repeat sooner.
                Kind::ReturnsOther => turn / 2,
                Kind::Rejects | Kind::AcceptsMore => turn,
                // Any other symptom names its cause, by whichever call it is reached.
                _ => Some(turn).filter(|turn| *turn < EXAMPLES_PER_CAUSE)?,
            };
            Some(((is_ill_typed, turn, difference.kind), difference))
        });
        with_turns.sorted_by_key(|(rank, _)| *rank).map(|(_, difference)| difference).collect()
    }
}

/// Where no type is declared, the project's own calls show what a function takes. An attacker respects neither.
fn is_ill_typed(operations: &[Operation], harvest: &Harvest, difference: &Difference) -> bool {
    let sort = |value: &Value| match value {
        Value::Float(_) => discriminant(&Value::Int(0)),
        other => discriminant(other),
    };
    let departs = |step: &Step| {
        let operation = &operations[step.operation];
        let calls = operation.names.iter().find_map(|name| harvest.calls.get(name));
        let given = operation.parameters.iter().zip(&step.arguments).skip(usize::from(operation.receiver().is_some()));
        given.enumerate().any(|(position, (parameter, value))| {
            let usual = calls.into_iter().flatten().filter_map(|call| call.positional.get(position)?.as_ref());
            let value = value.as_ref().filter(|value| !parameter.is_declared && value.reference().is_none());
            value.is_some_and(|value| usual.clone().next().is_some() && !usual.map(sort).contains(&sort(value)))
        })
    };
    difference.kind.persona() != Persona::Security && difference.program.steps.iter().any(departs)
}
