//! The edits that are yet to be tried, in one fixed order over all seeds.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet, VecDeque};

use crate::variations::edits::Edit;

use super::variant::Variant;

/// The parent of rank `r` gets a share of the variants that goes as `1 / (r + RANK_OFFSET)`.
const RANK_OFFSET: usize = 6;
/// A parent that is longer by this much costs as much again.
const BYTES_PER_COST: usize = 1200;

/// A variant whose edits are being tried.
struct Parent {
    number: usize,
    /// How far each of its edits moves it back.
    step: usize,
    /// `None` until its first turn.
    edits: Option<VecDeque<Edit>>,
}

#[derive(Default)]
pub(super) struct EditQueue {
    parents: Vec<Parent>,
    /// The next turn of each parent, and its position.
    turns: BinaryHeap<Reverse<(usize, usize)>>,
    now: usize,
    made: HashSet<(usize, String)>,
}

impl EditQueue {
    pub(super) fn add(&mut self, number: usize, parent: &Variant, rank: usize) {
        let step = (rank + RANK_OFFSET) * (BYTES_PER_COST + parent.code.len());
        self.made.insert((parent.test, parent.code.clone()));
        self.turns.push(Reverse((self.now + step, self.parents.len())));
        self.parents.push(Parent { number, step, edits: None });
    }

    /// The next variant that has not been made before. `edits_of` is asked once for each parent.
    pub(super) fn next(&mut self, all: &[Variant], mut edits_of: impl FnMut(&Variant) -> Vec<Edit>) -> Option<Variant> {
        loop {
            let Reverse((turn, position)) = self.turns.pop()?;
            let Parent { number, step, edits } = &mut self.parents[position];
            let parent = &all[*number];
            let Some(edit) = edits.get_or_insert_with(|| edits_of(parent).into()).pop_front() else { continue };
            self.now = turn;
            self.turns.push(Reverse((turn + *step, position)));
            let variant = parent.with(&edit);
            if self.made.insert((parent.test, variant.code.clone())) {
                return Some(variant);
            }
        }
    }
}
