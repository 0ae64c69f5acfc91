//! Finds what does not come out the same twice, by running base again in a new process.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use itertools::Itertools;

use super::comparison::{Comparison, compare};
use super::context::SearchContext;
use super::difference::{Difference, is_a_reordering};
use super::executor::{Executor, RunPair};
use super::observation::{Content, Observation};
use super::program::{Operation, Program};

/// A function that varies in one call of this many is taken to agree only by chance in the others.
const CALLS_PER_VARIATION: usize = 3;

/// Runs the programs on both sides, and marks in base's results whatever a second run of base does not repeat.
pub(crate) async fn run_marking_noise<E: Executor>(
    executor: &mut E,
    SearchContext { operations, conventions, .. }: &SearchContext<'_>,
    programs: Vec<Program>,
    millis: u64,
) -> Result<Vec<RunPair>, E::Error> {
    let mut pairs = executor.run(operations, programs, millis).await?;
    let differs = |pair: &RunPair| {
        let mut steps = pair.base.steps.iter().zip(&pair.head.steps);
        steps.any(|(base, head)| matches!(compare(conventions, base, head), Comparison::Different(_)))
    };
    // Where head agrees in everything, it was itself the second run.
    if pairs.iter().any(differs) {
        // All of them, so that each finds the state that the earlier ones left the first time.
        let has_finished = |pair: &&mut RunPair| pair.base.steps.last().is_some_and(|last| !last.ends_the_worker());
        let repeated = pairs.iter_mut().filter(has_finished).collect_vec();
        let programs = repeated.iter().map(|pair| pair.program.clone()).collect_vec();
        for (pair, again) in repeated.into_iter().zip(executor.repeat_base(operations, &programs, millis).await?) {
            for (index, first) in pair.base.steps.iter_mut().enumerate() {
                mark(first, again.steps.get(index).unwrap_or(&Observation::Noisy));
            }
        }
    }
    Ok(pairs)
}

/// Takes from `first` whatever `again` does not repeat.
pub(crate) fn mark(first: &mut Observation, again: &Observation) {
    let ends_alike = discriminant(first) == discriminant(again);
    match (&mut *first, again) {
        (Observation::Value { content, .. }, Observation::Value { content: again, .. }) => mark_content(content, again),
        _ if ends_alike => {}
        _ => *first = Observation::Noisy,
    }
}

fn mark_content(first: &mut Content, again: &Content) {
    match (&mut *first, again) {
        (Content::Parts(_, parts), Content::Parts(_, others)) => {
            for (view, part) in parts {
                match others.iter().find(|(other, _)| other == view) {
                    Some((_, other)) => mark_content(part, other),
                    None => *part = Content::Noisy { is_reordered: false },
                }
            }
        }
        (same, _) if same == again => {}
        _ => *first = Content::Noisy { is_reordered: is_a_reordering(first.text(), again.text()) },
    }
}

/// How each operation's results have varied on base. Two runs of one program can agree by chance, and many cannot.
#[derive(Default)]
pub(crate) struct NoiseStats {
    counts: BTreeMap<usize, VariationCounts>,
    /// Those that showed a difference which could not be shown again.
    unexplained: BTreeSet<usize>,
}

#[derive(Default, Clone, Copy)]
struct VariationCounts {
    results: usize,
    varied: usize,
    reordered: usize,
}

impl NoiseStats {
    pub(crate) fn observe(&mut self, context: &SearchContext, pair: &RunPair) {
        for (index, seen) in pair.base.steps.iter().enumerate().take(pair.program.steps.len()) {
            let has = |is_reordered| match seen {
                Observation::Value { content, .. } => {
                    content.find(&|part| *part == Content::Noisy { is_reordered }).is_some()
                }
                other => *other == Observation::Noisy && !is_reordered,
            };
            let counts = self.counts.entry(pair.program.subject(&context.operations, index)).or_default();
            counts.results += usize::from(seen.is_value() && !context.conventions.is_awaitable(seen));
            counts.varied += usize::from(has(false));
            counts.reordered += usize::from(has(true));
        }
    }

    fn of(&self, operation: usize) -> VariationCounts {
        self.counts.get(&operation).copied().unwrap_or_default()
    }

    /// Whether it is another order, from a function whose order varies on base too.
    pub(crate) fn explains(&self, operations: &[Operation], difference: &Difference) -> bool {
        difference.is_a_reordering() && self.of(difference.subject(operations)).reordered > 0
    }

    pub(crate) fn is_absent(&self) -> bool {
        self.counts.values().all(|counts| counts.varied + counts.reordered == 0)
    }

    pub(crate) fn has_varied(&self, operation: usize) -> bool {
        self.of(operation).varied > 0
    }

    /// For a difference that is given up with nothing to explain it.
    pub(crate) fn distrust(&mut self, operation: usize) {
        self.unexplained.insert(operation);
    }

    /// Whether it means anything that the two sides agreed in a call of this operation.
    pub(crate) fn is_steady(&self, operation: usize) -> bool {
        let VariationCounts { results, varied, .. } = self.of(operation);
        !self.unexplained.contains(&operation) && (varied == 0 || varied * CALLS_PER_VARIATION < results)
    }
}
