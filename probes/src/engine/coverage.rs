//! Counts the programs whose results were compared, and the markers that those passed.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::comparison::{Comparison, NotComparedCause};
use super::context::SearchContext;
use super::executor::RunPair;
use super::observation::Observation;
use super::program::OperationKind;

#[derive(Default)]
pub(crate) struct ComparedCalls {
    programs: Vec<Vec<ComparedCall>>,
    /// For each operation that did not always raise, whether anything that it returned was compared.
    has_compared_result: BTreeMap<usize, bool>,
    /// The operations that take an input which base refused. That is seldom reported, and must not count as checked.
    accepting_more: BTreeSet<usize>,
    /// The markers that were passed while the project was imported.
    imported_on_head: BTreeSet<usize>,
    imported_on_base: BTreeSet<usize>,
}

struct ComparedCall {
    operation: usize,
    head: Vec<usize>,
    base: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct CoverageTotals {
    pub has_run_any: bool,
    pub programs: usize,
    /// How many programs passed each of head's markers.
    pub programs_by_marker: BTreeMap<usize, usize>,
    /// The markers that those programs passed, and those that were passed to import the project for them.
    pub head: BTreeSet<usize>,
    pub base: BTreeSet<usize>,
}

impl ComparedCalls {
    pub(crate) fn add_imports(&mut self, pair: &RunPair) {
        self.imported_on_head.extend(&pair.head.imported);
        self.imported_on_base.extend(&pair.base.imported);
    }

    /// `comparisons` has one for each step, up to where the two sides part ways.
    pub(crate) fn add(&mut self, context: &SearchContext, pair: &RunPair, comparisons: &[Comparison]) {
        let SearchContext { operations, conventions, .. } = context;
        let is_compared = compared_steps(context, pair, comparisons);
        let steps = pair.head.steps.iter().zip(&is_compared).enumerate();
        // While one promise is awaited, the code behind any other runs too.
        let has_loose_promise =
            steps.clone().any(|(_, (seen, is_compared))| conventions.is_awaitable(seen) && !is_compared);
        let mut calls = Vec::new();
        for (index, (seen, is_compared)) in steps {
            let kind = operations[pair.program.steps[index].operation].kind;
            let operation = pair.program.subject(operations, index);
            let has_raised = matches!(seen, Observation::Raised { .. } | Observation::Refused | Observation::Skipped);
            if !has_raised && !conventions.is_awaitable(seen) {
                *self.has_compared_result.entry(operation).or_default() |= is_compared;
            }
            if *is_compared && seen.is_value() && conventions.is_a_refusal(&pair.base.steps[index]) {
                self.accepting_more.insert(operation);
            }
            let counts = match kind {
                OperationKind::Call | OperationKind::Debug => true,
                OperationKind::Await => !has_loose_promise,
                OperationKind::Pause => !has_loose_promise && !calls.is_empty(),
                OperationKind::Identity | OperationKind::Planted => false,
            };
            if *is_compared && counts {
                let (head, base) = (pair.head.entered_in(index).to_vec(), pair.base.entered_in(index).to_vec());
                calls.push(ComparedCall { operation, head, base });
            }
        }
        self.programs.push(calls);
    }

    /// That a function refuses nonsense alike on both sides says nothing, if none of its results could be compared.
    pub(crate) fn totals(&self, is_steady: impl Fn(usize) -> bool) -> CoverageTotals {
        let counts = |call: &&ComparedCall| {
            is_steady(call.operation)
                && !self.accepting_more.contains(&call.operation)
                && self.has_compared_result.get(&call.operation) != Some(&false)
        };
        let (head, base) = (self.imported_on_head.clone(), self.imported_on_base.clone());
        let mut totals = CoverageTotals { has_run_any: !self.programs.is_empty(), head, base, ..Default::default() };
        for calls in self.programs.iter().map(|calls| calls.iter().filter(counts).collect_vec()) {
            totals.programs += usize::from(!calls.is_empty());
            totals.base.extend(calls.iter().flat_map(|call| &call.base));
            for marker in calls.iter().flat_map(|call| &call.head).unique() {
                *totals.programs_by_marker.entry(*marker).or_default() += 1;
                totals.head.insert(*marker);
            }
        }
        totals
    }
}

/// A call that gave an opaque object is compared once a later one has shown something of that object.
fn compared_steps(context: &SearchContext, pair: &RunPair, comparisons: &[Comparison]) -> Vec<bool> {
    let steps = &pair.program.steps;
    let (mut is_compared, mut is_shown) = (vec![false; steps.len()], vec![false; steps.len()]);
    for (index, comparison) in comparisons.iter().enumerate().rev() {
        is_compared[index] = match comparison {
            Comparison::NotCompared(why) => *why == NotComparedCause::Opaque && is_shown[index],
            _ => true,
        };
        let seen = &pair.head.steps[index];
        let shows_its_arguments = match context.operations[steps[index].operation].kind {
            OperationKind::Await => true,
            OperationKind::Call => seen.is_value() && !context.conventions.is_nothing(seen),
            // A difference in debug output is not reported.
            OperationKind::Debug => *comparison == Comparison::Same,
            OperationKind::Identity | OperationKind::Pause | OperationKind::Planted => false,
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
    use crate::engine::comparison::compare;
    use crate::engine::context::ChangeFacts;
    use crate::engine::executor::SideRun;
    use crate::engine::in_memory::CONVENTIONS;
    use crate::engine::program::{Operation, Program, Step};
    use crate::engine::value::Value;

    /// Each step is an operation and its result on both sides. It takes the result before it, and passes the marker
    /// that has its operation's number.
    fn markers(programs: &[&[(usize, &Json)]]) -> Vec<usize> {
        let (change, mut coverage) = (&ChangeFacts::default(), ComparedCalls::default());
        let context = SearchContext { operations: vec![Operation::default(); 3], change, conventions: &CONVENTIONS };
        for steps in programs {
            let (numbers, seen): (Vec<_>, Vec<_>) = steps.iter().copied().unzip();
            let counts = (1..=steps.len()).collect_vec();
            let reply = json!({"steps": seen, "entered": numbers, "entered_counts": counts, "micros": 0});
            let side: SideRun = serde_json::from_value(reply).unwrap();
            let step = |(index, number): (usize, &usize)| Step::new(*number, index.checked_sub(1).map(Value::Result));
            let program = Program { steps: numbers.iter().enumerate().map(step).collect() };
            let comparisons = side.steps.iter().map(|seen| compare(&CONVENTIONS, seen, seen)).collect_vec();
            coverage.add(&context, &RunPair { program, base: side.clone(), head: side }, &comparisons);
        }
        let totals = coverage.totals(|_| true);
        assert_eq!(totals.head, totals.base);
        totals.base.into_iter().collect()
    }

    #[test]
    fn only_the_markers_of_compared_calls_count() {
        let value = |content| json!({"is": "value", "type": "T", "content": content});
        let (object, number) = (&value(json!("opaque")), &value(json!({"plain": "1"})));
        let nothing = &value(json!({"plain": "null"}));
        let raised = &json!({"is": "raised", "error": "ValueError", "message": ""});
        assert_eq!(markers(&[&[(0, object), (1, object), (2, number)]]), [0, 1, 2]);
        assert_eq!(markers(&[&[(0, number), (1, object)]]), [0]);
        assert_eq!(markers(&[&[(0, object), (1, nothing)]]), [1]);
        assert_eq!(markers(&[&[(0, raised)], &[(1, raised)], &[(1, object)], &[(2, &json!({"is": "hang"}))]]), [0]);
    }
}
