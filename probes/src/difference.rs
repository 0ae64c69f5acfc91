//! A way in which head behaves differently from base, and the program that shows it.

use std::sync::LazyLock;

use breaker_change::Persona;
use regex::Regex;

use super::noise::is_a_reordering;
use super::observation::{Observation, WHOLE};
use super::program::{Operation, Program, Step};
use super::worker::Trial;

/// In the order of what deserves a reader's time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    LeaksSecret,
    ChangesPrototype,
    StopsEscaping,
    Hangs,
    Crashes,
    BreaksRoundTrip,
    StopsCalling,
    GrowsFaster,
    AcceptsMore,
    AltersArgument,
    StartsCalling,
    Rejects,
    ReturnsOther,
    NewCodeCrashes,
    NewCodeBreaksRoundTrip,
}

/// A program whose last step shows a difference.
#[derive(Debug, Clone)]
pub(super) struct Difference {
    pub kind: Kind,
    pub program: Program,
    /// Reads the part that differs from the last step's result. `base` and `head` hold only that part.
    pub view: String,
    pub base: Observation,
    pub head: Observation,
    pub entered: Vec<usize>,
    /// For a broken law, a program that shows it holding.
    pub control: Option<(Program, Observation)>,
}

impl Kind {
    pub(super) fn persona(self) -> Persona {
        match self {
            Self::LeaksSecret | Self::ChangesPrototype | Self::StopsEscaping | Self::AcceptsMore => Persona::Security,
            Self::Hangs | Self::GrowsFaster => Persona::Performance,
            _ => Persona::Spec,
        }
    }
}

impl Difference {
    /// Between two whole results of a program that was part of this trial.
    pub(super) fn new(kind: Kind, program: Program, [base, head]: [Observation; 2], trial: &Trial) -> Self {
        Self { kind, program, view: WHOLE.to_owned(), base, head, entered: trial.head.entered.clone(), control: None }
    }

    /// The operation whose result differs.
    pub(super) fn subject(&self, operations: &[Operation]) -> usize {
        self.program.subject(operations, self.program.steps.len() - 1)
    }

    pub(super) fn last_step(&self) -> &Step {
        self.program.steps.last().expect("a difference has a step")
    }

    pub(super) fn is_just_like(&self, other: &Self) -> bool {
        (self.symptom(), &self.view, &self.base, &self.program)
            == (other.symptom(), &other.view, &other.base, &other.program)
            && (!self.is_a_reordering() || self.head == other.head)
    }

    pub(super) fn is_a_reordering(&self) -> bool {
        is_a_reordering(self.base.text(), self.head.text())
    }

    /// Differences with one symptom probably have one cause.
    pub(super) fn symptom(&self) -> (Kind, String) {
        static DIGITS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[0-9]+").unwrap());
        let shape = |observation: &Observation| match observation {
            _ if let Some(literal) = observation.literal()
                && matches!(literal.to_lowercase().as_str(), "true" | "false" | "none" | "null" | "undefined") =>
            {
                literal.to_owned()
            }
            Observation::Value { ty, .. } => ty.clone(),
            // A panic's message starts with its place.
            Observation::Raised { error, message } if error == "panic" => {
                message.lines().next().unwrap_or_default().to_owned()
            }
            Observation::Raised { error, message } => {
                let words =
                    message.trim_start_matches(['\'', '"']).split([':', '\'', '"', '(']).next().unwrap_or_default();
                format!("{error} {}", DIGITS.replace_all(&words[..words.floor_char_boundary(24)], ""))
            }
            other => format!("{other:?}"),
        };
        let before = if self.kind == Kind::ReturnsOther { shape(&self.base) } else { String::new() };
        (self.kind, format!("{before} {}", shape(&self.head)))
    }
}
