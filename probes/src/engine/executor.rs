//! The engine's one way to the two sides.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::observation::Observation;
use super::program::{Operation, Program};

/// How long the executor is asked to wait for an ordinary program.
pub(crate) const HANG_MILLIS: u64 = 250;

/// Each batch runs in new processes. `millis` is how long a program may take before it counts as a hang.
pub(crate) trait Executor {
    type Error;

    /// One pair for each program, in their order.
    async fn run(
        &mut self,
        operations: &[Operation],
        programs: Vec<Program>,
        millis: u64,
    ) -> Result<Vec<RunPair>, Self::Error>;

    /// Runs base alone, to see what comes out differently a second time.
    async fn repeat_base(
        &mut self,
        operations: &[Operation],
        programs: &[Program],
        millis: u64,
    ) -> Result<Vec<SideRun>, Self::Error>;

    /// Gives base a new copy of its files, so that what depends on the copy comes out differently from now on.
    async fn remake_base(&mut self) -> Result<(), Self::Error>;

    /// The operations on the types that the last `run` met, apart from those that were given before.
    fn new_operations(&mut self) -> Vec<Operation>;
}

/// What one program did on one side. A program that was not run has no steps.
#[derive(Debug, Clone, Default, Deserialize)]
pub(crate) struct SideRun {
    pub steps: Vec<Observation>,
    /// The markers that it passed, in the order in which it first did.
    pub entered: Vec<usize>,
    /// How many of those it had passed by the end of each step.
    #[serde(default)]
    pub entered_counts: Vec<usize>,
    /// In a process's first run, the markers that were passed while it imported the project.
    #[serde(default)]
    pub imported: BTreeSet<usize>,
    /// Of the engine, only `growth` may read this: anywhere else it would make the search depend on the machine.
    pub micros: u64,
}

/// One program, and what it did on each side.
#[derive(Debug, Clone)]
pub(crate) struct RunPair {
    pub program: Program,
    pub base: SideRun,
    pub head: SideRun,
}

impl SideRun {
    /// The markers that this step was the first to pass.
    pub(crate) fn entered_in(&self, step: usize) -> &[usize] {
        let count = |step: usize| self.entered_counts.get(step).copied().unwrap_or(self.entered.len());
        self.entered.get(step.checked_sub(1).map_or(0, count)..count(step)).unwrap_or_default()
    }
}

impl RunPair {
    /// A worker on base that dies may never have started.
    pub(crate) fn has_run(&self) -> bool {
        !self.head.steps.is_empty() && self.base.steps.last().is_some_and(|last| *last != Observation::Died)
    }
}
