//! Counts the programs whose results were compared, and the markers that those passed.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::comparison::{Comparison, Why};
use super::observation::Observation;
use super::oracle::is_a_refusal;
use super::program::{Operation, Purpose};
use super::worker::Trial;

#[derive(Default)]
pub(super) struct Tally {
    programs: Vec<Vec<ComparedCall>>,
    /// For each operation that did not always raise, whether anything that it returned was compared.
    has_compared_result: BTreeMap<usize, bool>,
    /// The operations that take an input which base refused. That is seldom reported, and must not count as checked.
    accepting_more: BTreeSet<usize>,
    pub has_run_any: bool,
}

struct ComparedCall {
    operation: usize,
    head: Vec<usize>,
    base: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Totals {
    pub programs: usize,
    /// How many programs passed each of head's markers.
    pub head: BTreeMap<usize, usize>,
    pub base: BTreeSet<usize>,
}

impl Tally {
    /// `comparisons` has one for each step, up to where the two sides part ways.
    pub(super) fn add(&mut self, operations: &[Operation], trial: &Trial, comparisons: &[Comparison]) {
        self.has_run_any = true;
        let is_compared = compared_steps(operations, trial, comparisons);
        let steps = trial.head.steps.iter().zip(&is_compared).enumerate();
        // While one promise is awaited, the code behind any other runs too.
        let has_loose_promise = steps.clone().any(|(_, (seen, is_compared))| seen.is_awaitable() && !is_compared);
        let mut calls = Vec::new();
        for (index, (seen, is_compared)) in steps {
            let purpose = operations[trial.program.steps[index].operation].purpose;
            let operation = trial.program.subject(operations, index);
            let has_raised = matches!(seen, Observation::Raised { .. } | Observation::Refused | Observation::Skipped);
            if !has_raised && !seen.is_awaitable() {
                *self.has_compared_result.entry(operation).or_default() |= is_compared;
            }
            if *is_compared && matches!(seen, Observation::Value { .. }) && is_a_refusal(&trial.base.steps[index]) {
                self.accepting_more.insert(operation);
            }
            let counts = match purpose {
                Purpose::Call | Purpose::Debug => true,
                Purpose::Await | Purpose::Pause => !has_loose_promise,
                Purpose::Identity | Purpose::Planted => false,
            };
            if *is_compared && counts {
                let (head, base) = (trial.head.entered_in(index).to_vec(), trial.base.entered_in(index).to_vec());
                calls.extend((purpose != Purpose::Pause || !calls.is_empty()).then_some(ComparedCall {
                    operation,
                    head,
                    base,
                }));
            }
        }
        self.programs.push(calls);
    }

    /// That a function refuses nonsense alike on both sides says nothing, if none of its results could be compared.
    pub(super) fn totals(&self, is_steady: impl Fn(usize) -> bool) -> Totals {
        let counts = |call: &&ComparedCall| {
            is_steady(call.operation)
                && !self.accepting_more.contains(&call.operation)
                && self.has_compared_result.get(&call.operation) != Some(&false)
        };
        let mut totals = Totals::default();
        for calls in self.programs.iter().map(|calls| calls.iter().filter(counts).collect_vec()) {
            totals.programs += usize::from(!calls.is_empty());
            totals.base.extend(calls.iter().flat_map(|call| &call.base));
            for marker in calls.iter().flat_map(|call| &call.head).unique() {
                *totals.head.entry(*marker).or_default() += 1;
            }
        }
        totals
    }
}

/// A call that gave an opaque object is compared once a later one has shown something of that object.
fn compared_steps(operations: &[Operation], trial: &Trial, comparisons: &[Comparison]) -> Vec<bool> {
    let steps = &trial.program.steps;
    let (mut is_compared, mut is_shown) = (vec![false; steps.len()], vec![false; steps.len()]);
    for (index, comparison) in comparisons.iter().enumerate().rev() {
        is_compared[index] = match comparison {
            Comparison::NotCompared(why) => *why == Why::Opaque && is_shown[index],
            _ => true,
        };
        let seen = &trial.head.steps[index];
        let shows_its_arguments = match operations[steps[index].operation].purpose {
            Purpose::Await => true,
            Purpose::Call => matches!(seen, Observation::Value { .. }) && !seen.is_nothing(),
            // A difference in debug output is not reported.
            Purpose::Debug => *comparison == Comparison::Same,
            Purpose::Identity | Purpose::Pause | Purpose::Planted => false,
        };
        if is_compared[index] && shows_its_arguments {
            steps[index].needs().for_each(|earlier| is_shown[earlier] = true);
        }
    }
    is_compared
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::comparison::compare;
    use crate::program::{Program, Step};
    use crate::value::Value;
    use crate::worker::Behaviour;

    /// Each step is an operation and its result on both sides. It takes the result before it, and passes the marker
    /// that has its operation's number.
    fn markers(programs: &[&[(usize, &Json)]]) -> Vec<usize> {
        let (operations, mut tally) = (vec![Operation::default(); 3], Tally::default());
        for steps in programs {
            let (numbers, seen): (Vec<_>, Vec<_>) = steps.iter().copied().unzip();
            let counts = (1..=steps.len()).collect_vec();
            let reply = json!({"steps": seen, "entered": numbers, "entered_counts": counts, "micros": 0});
            let side: Behaviour = serde_json::from_value(reply).unwrap();
            let step = |(index, number): (usize, &usize)| Step::new(*number, index.checked_sub(1).map(Value::Result));
            let program = Program { steps: numbers.iter().enumerate().map(step).collect() };
            let comparisons = side.steps.iter().map(|seen| compare(seen, seen)).collect_vec();
            tally.add(&operations, &Trial { program, base: side.clone(), head: side }, &comparisons);
        }
        let totals = tally.totals(|_| true);
        assert!(totals.head.keys().eq(&totals.base));
        totals.base.into_iter().collect()
    }

    #[test]
    fn only_the_markers_of_compared_calls_count() {
        let value = |content| json!({"is": "value", "type": "T", "content": content});
        let (object, number) = (&value(json!("opaque")), &value(json!({"plain": "1"})));
        let nothing = &value(json!({"plain": "None"}));
        let raised = &json!({"is": "raised", "error": "ValueError", "message": ""});
        assert_eq!(markers(&[&[(0, object), (1, object), (2, number)]]), [0, 1, 2]);
        assert_eq!(markers(&[&[(0, number), (1, object)]]), [0]);
        assert_eq!(markers(&[&[(0, object), (1, nothing)]]), [1]);
        assert_eq!(markers(&[&[(0, raised)], &[(1, raised)], &[(1, object)], &[(2, &json!({"is": "hang"}))]]), [0]);
    }
}
