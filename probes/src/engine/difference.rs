//! A way in which head behaves differently from base, and the program that shows it.

use itertools::Itertools;

use super::context::Conventions;
use super::executor::RunPair;
use super::observation::{Observation, WHOLE};
use super::program::{Operation, Program, Step};

/// In the order of what deserves a reader's time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum DifferenceKind {
    GrantsAccess,
    ShowsOthersData,
    LeaksSecret,
    ChangesPrototype,
    StopsEscaping,
    Hangs,
    Crashes,
    BreaksRoundTrip,
    StopsCalling,
    GrowsFaster,
    QueriesEachRow,
    CallsOutEachRow,
    AcceptsMore,
    AltersArgument,
    StartsCalling,
    Rejects,
    ReturnsOther,
    NewCodeCrashes,
    NewCodeBreaksRoundTrip,
}

/// Differences with one symptom probably have one cause.
pub(crate) type Symptom = (DifferenceKind, String);

/// A program whose last step shows a difference.
#[derive(Debug, Clone)]
pub(crate) struct Difference {
    pub kind: DifferenceKind,
    pub program: Program,
    /// Reads the part that differs from the last step's result. `base` and `head` hold only that part.
    pub view: String,
    pub base: Observation,
    pub head: Observation,
    pub entered: Vec<usize>,
    /// For a broken round trip, a program that shows it holding.
    pub control: Option<(Program, Observation)>,
}

impl DifferenceKind {
    pub(crate) fn is_for_an_attacker(self) -> bool {
        self <= Self::StopsEscaping || self == Self::AcceptsMore
    }

    /// Whether one run of one program shows it, so that it can be shrunk and repeated.
    pub(crate) fn shows_in_one_run(self) -> bool {
        !matches!(self, Self::GrowsFaster | Self::NewCodeBreaksRoundTrip)
    }
}

impl Difference {
    /// Between two whole results of a program that was part of this pair.
    pub(crate) fn new(kind: DifferenceKind, program: Program, [base, head]: [Observation; 2], pair: &RunPair) -> Self {
        Self { kind, program, view: WHOLE.to_owned(), base, head, entered: pair.head.entered.clone(), control: None }
    }

    /// The operation whose result differs.
    pub(crate) fn subject(&self, operations: &[Operation]) -> usize {
        self.program.subject(operations, self.program.steps.len() - 1)
    }

    pub(crate) fn last_step(&self) -> &Step {
        self.program.steps.last().expect("a difference has a step")
    }

    pub(crate) fn is_just_like(&self, other: &Self, conventions: &Conventions) -> bool {
        (self.symptom(conventions), &self.view, &self.base, &self.program)
            == (other.symptom(conventions), &other.view, &other.base, &other.program)
            && (!self.is_a_reordering() || self.head == other.head)
    }

    pub(crate) fn is_a_reordering(&self) -> bool {
        is_a_reordering(self.base.text(), self.head.text())
    }

    pub(crate) fn symptom(&self, conventions: &Conventions) -> Symptom {
        let is_constant =
            |literal: &&str| matches!(&*literal.to_lowercase(), "true" | "false" | "none" | "null" | "undefined");
        let shape = |observation: &Observation| match observation {
            Observation::Value { ty, .. } => observation.literal().filter(is_constant).unwrap_or(ty).to_owned(),
            Observation::Raised { error, message } => (conventions.error_symptom)(error, message),
            other => format!("{other:?}"),
        };
        let before = if self.kind == DifferenceKind::ReturnsOther { shape(&self.base) } else { String::new() };
        (self.kind, format!("{before} {}", shape(&self.head)))
    }
}

pub(crate) fn is_a_reordering(before: Option<&str>, after: Option<&str>) -> bool {
    before.zip(after).is_some_and(|(before, after)| before.chars().sorted().eq(after.chars().sorted()))
}
