//! A variant, what it did on one side, and the search's one way to the two sides.

use std::collections::BTreeSet;

use breaker_change::Hunk;
use serde::Deserialize;

use crate::engine::noise::mark;
use crate::engine::observation::{Content, Observation};
use crate::variations::edits::Edit;

/// For a seed, whose own time is not yet known.
const SEED_MILLIS: u64 = 15_000;
/// The recorders keep no more.
pub(crate) const MAX_LOOKS: usize = 200;

/// Its number is its position among all that were made. A seed is a variant with no edits.
pub(crate) struct Variant {
    /// The position of the chosen test that it comes from.
    pub test: usize,
    pub seed: usize,
    pub code: String,
    /// In words.
    pub edits: Vec<String>,
    /// The sum of its edits' ranks. The lower it is, the more ordinary its inputs are.
    pub oddness: u32,
    /// How long it may take before it counts as a hang.
    pub time_limit_millis: u64,
    /// The number of the check whose text is given back to the project to read, if an edit has done that.
    pub read_back: Option<usize>,
}

impl Variant {
    pub(crate) fn seed(test: usize, number: usize, code: String) -> Self {
        Self {
            test,
            seed: number,
            code,
            edits: Vec::new(),
            oddness: 0,
            time_limit_millis: SEED_MILLIS,
            read_back: None,
        }
    }

    pub(crate) fn with(&self, edit: &Edit) -> Self {
        let edits = self.edits.iter().cloned().chain([edit.in_words(&self.code)]).collect();
        Self { code: edit.made_to(&self.code), edits, oddness: self.oddness + edit.rank, ..*self }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct VariantRun {
    /// Each time that a check was passed: its number, and what each of its subjects was.
    pub looks: Vec<(usize, Vec<Observation>)>,
    /// `None` if it finished.
    pub end: Option<Observation>,
    /// Whether it was the test's own code that raised, and not the project's.
    pub has_ended_in_test: bool,
    /// Whether a service let the error out, in place of a reply.
    pub has_ended_in_server: bool,
    /// The markers that it passed.
    pub entered: BTreeSet<usize>,
    pub micros: u64,
    /// The time between the previous variant and this one, which went on fixtures.
    pub pause: u64,
}

#[derive(Debug, Clone)]
pub(crate) struct VariantRuns {
    pub base: VariantRun,
    pub head: VariantRun,
}

/// Each method runs the variants at the positions `numbers`, in new processes. It answers for each, in their order.
pub(crate) trait VariantExecutor {
    type Error;

    /// `None` for one that did not run on both sides.
    async fn run(&mut self, all: &[Variant], numbers: &[usize]) -> Result<Vec<Option<VariantRuns>>, Self::Error>;

    /// Runs them so many times more. Both sides have the same test helpers for this, so that a difference in those is taken for noise.
    async fn repeat(
        &mut self,
        all: &[Variant],
        numbers: &[usize],
        times: usize,
    ) -> Result<Vec<Vec<VariantRuns>>, Self::Error>;

    /// Gives base a new copy of its files, so that what depends on the copy comes out differently from now on.
    fn remake_base(&mut self) -> Result<(), Self::Error>;

    /// Runs them on head with one hunk taken out.
    async fn run_without(
        &mut self,
        hunk: &Hunk,
        all: &[Variant],
        numbers: &[usize],
    ) -> Result<Vec<Option<VariantRun>>, Self::Error>;
}

impl VariantRun {
    /// For a test that its runner runs several times, as with a fixture that has parameters.
    pub(crate) fn append(&mut self, mut next: Self) {
        if self.end.is_none() {
            self.looks.append(&mut next.looks);
            (self.end, self.has_ended_in_test) = (next.end, next.has_ended_in_test);
            self.has_ended_in_server = next.has_ended_in_server;
        }
        self.entered.append(&mut next.entered);
        self.micros += next.micros + next.pause;
    }

    /// Takes out whatever `again` does not repeat.
    pub(crate) fn mark_noise(&mut self, again: &Self) {
        let aligned = self.looks.iter_mut().zip(&again.looks).take_while(|(own, other)| own.0 == other.0);
        aligned.flat_map(|(own, other)| own.1.iter_mut().zip(&other.1)).for_each(|(own, other)| mark(own, other));
    }

    /// Takes out the parts that are taken out of the same checks of `seed`.
    pub(crate) fn mark_like(&mut self, seed: &Self) {
        let is_marked = |seen: &Observation| match seen {
            Observation::Value { content, .. } => content.find(&|part| matches!(part, Content::Noisy { .. })).is_some(),
            other => *other == Observation::Noisy,
        };
        for (check, marked) in seed.looks.iter().filter(|(_, seen)| seen.iter().any(is_marked)) {
            let own = self.looks.iter_mut().filter(|(own, _)| own == check);
            for (own, marked) in own.flat_map(|(_, own)| own.iter_mut().zip(marked)).filter(|(_, it)| is_marked(it)) {
                match (own, marked) {
                    (Observation::Value { content, .. }, Observation::Value { content: marked, .. }) => {
                        mark_content_like(content, marked)
                    }
                    (own, _) => *own = Observation::Noisy,
                }
            }
        }
    }
}

fn mark_content_like(own: &mut Content, marked: &Content) {
    match (own, marked) {
        (Content::Parts(_, parts), Content::Parts(_, marked)) => {
            for (view, part) in parts {
                marked
                    .iter()
                    .filter(|(other, _)| other == view)
                    .for_each(|(_, marked)| mark_content_like(part, marked));
            }
        }
        (own, Content::Noisy { .. }) => *own = marked.clone(),
        _ => {}
    }
}
