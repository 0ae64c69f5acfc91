//! Keeps a few differences for each cause, and ranks them by what deserves a reader's time.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::oracle::{Difference, Kind, is_well_typed};
use super::program::Operation;

/// A second example of a cause is worth keeping: the first may show only a change that was intended.
const EXAMPLES_PER_CAUSE: usize = 2;

/// A symptom, and the call that shows it.
type Cause = ((Kind, String), usize);

#[derive(Default)]
pub(super) struct Selection {
    causes: BTreeMap<Cause, Vec<Difference>>,
}

impl Selection {
    pub(super) fn add(&mut self, operations: &[Operation], difference: Difference) {
        let examples = self.causes.entry((difference.symptom(), difference.last_step().operation)).or_default();
        examples.push(difference);
        examples.sort_by_key(|example| (!is_well_typed(operations, &example.program), example.program.size()));
        // Examples that take the same way through the changed code, with the same options, say the same.
        let sort = |example: &Difference| {
            (
                example.entered.iter().copied().sorted().collect_vec(),
                example.last_step().arguments.iter().map(Option::is_some).collect_vec(),
            )
        };
        *examples = std::mem::take(examples).into_iter().unique_by(sort).take(EXAMPLES_PER_CAUSE).collect();
    }

    /// Every symptom comes once before any comes again. Within that: the gravest first, and ill-typed calls last.
    pub(super) fn ranked(self, operations: &[Operation]) -> Vec<Difference> {
        let all = self.causes.into_values().flat_map(|examples| examples.into_iter().enumerate());
        let all = all.sorted_by_key(|(example, difference)| {
            (*example, !is_well_typed(operations, &difference.program), difference.program.size())
        });
        let mut seen = BTreeMap::<(Kind, String), usize>::new();
        let with_turns = all.map(|(_, difference)| {
            let turn = seen.entry(difference.symptom()).and_modify(|turn| *turn += 1).or_default();
            // Wrong results look alike whatever their cause, so they may repeat sooner.
            (if difference.kind == Kind::ReturnsOther { *turn / 2 } else { *turn }, difference)
        });
        with_turns
            .sorted_by_key(|(turn, difference)| (*turn, difference.kind))
            .map(|(_, difference)| difference)
            .collect()
    }
}
