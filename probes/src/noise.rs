//! Finds what does not come out the same twice, by running base again in a new process.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use breaker_runners::Error;
use itertools::Itertools;

use super::comparison::{Comparison, compare};
use super::difference::Difference;
use super::observation::{Content, Observation};
use super::program::{Operation, Program};
use super::worker::{Trial, Workers};

/// A function that varies in one call of this many is taken to agree only by chance in the others.
const CALLS_PER_VARIATION: usize = 3;

/// Runs the programs on both sides, and marks in base's results whatever a second run of base does not repeat.
pub(super) async fn trials(
    workers: &mut Workers<'_>,
    operations: &[Operation],
    programs: Vec<Program>,
    millis: u64,
) -> Result<Vec<Trial>, Error> {
    let mut trials = workers.run(operations, programs, millis).await?;
    let differs = |trial: &Trial| {
        let mut steps = trial.base.steps.iter().zip(&trial.head.steps);
        steps.any(|(base, head)| matches!(compare(base, head), Comparison::Different(_)))
    };
    // Where head agrees in everything, it was itself the second run.
    if trials.iter().any(differs) {
        // All of them, so that each finds the state that the earlier ones left the first time.
        let has_finished = |trial: &&mut Trial| trial.base.steps.last().is_some_and(|last| !last.ends_the_worker());
        let repeated = trials.iter_mut().filter(has_finished).collect_vec();
        let programs = repeated.iter().map(|trial| trial.program.clone()).collect_vec();
        for (trial, again) in repeated.into_iter().zip(workers.run_base(operations, &programs, millis).await?) {
            for (index, first) in trial.base.steps.iter_mut().enumerate() {
                mark(first, again.steps.get(index).unwrap_or(&Observation::Noisy));
            }
        }
    }
    Ok(trials)
}

fn mark(first: &mut Observation, again: &Observation) {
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

pub(super) fn is_a_reordering(before: Option<&str>, after: Option<&str>) -> bool {
    before.zip(after).is_some_and(|(before, after)| before.chars().sorted().eq(after.chars().sorted()))
}

/// How each operation's results have varied on base. Two runs of one program can agree by chance, and many cannot.
#[derive(Default)]
pub(super) struct Noise {
    counts: BTreeMap<usize, Counts>,
    /// Those that showed a difference which could not be shown again.
    unexplained: BTreeSet<usize>,
}

#[derive(Default, Clone, Copy)]
struct Counts {
    results: usize,
    varied: usize,
    reordered: usize,
}

impl Noise {
    pub(super) fn observe(&mut self, operations: &[Operation], trial: &Trial) {
        for (index, seen) in trial.base.steps.iter().enumerate().take(trial.program.steps.len()) {
            let has = |is_reordered| match seen {
                Observation::Value { content, .. } => {
                    content.find(&|part| *part == Content::Noisy { is_reordered }).is_some()
                }
                other => *other == Observation::Noisy && !is_reordered,
            };
            let counts = self.counts.entry(trial.program.subject(operations, index)).or_default();
            counts.results += usize::from(matches!(seen, Observation::Value { .. }) && !seen.is_awaitable());
            counts.varied += usize::from(has(false));
            counts.reordered += usize::from(has(true));
        }
    }

    fn of(&self, operation: usize) -> Counts {
        self.counts.get(&operation).copied().unwrap_or_default()
    }

    /// Whether it is another order, from a function whose order varies on base too.
    pub(super) fn explains(&self, operations: &[Operation], difference: &Difference) -> bool {
        difference.is_a_reordering() && self.of(difference.subject(operations)).reordered > 0
    }

    pub(super) fn is_absent(&self) -> bool {
        self.counts.values().all(|counts| counts.varied + counts.reordered == 0)
    }

    pub(super) fn has_varied(&self, operation: usize) -> bool {
        self.of(operation).varied > 0
    }

    /// For a difference that is given up with nothing to explain it.
    pub(super) fn distrust(&mut self, operation: usize) {
        self.unexplained.insert(operation);
    }

    /// Whether it means anything that the two sides agreed in a call of this operation.
    pub(super) fn is_steady(&self, operation: usize) -> bool {
        let Counts { results, varied, .. } = self.of(operation);
        !self.unexplained.contains(&operation) && (varied == 0 || varied * CALLS_PER_VARIATION < results)
    }
}
