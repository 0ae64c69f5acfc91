//! A way in which head behaves differently from base, and the program that shows it.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::program::{Program, Step};
use super::worker::Observation;
use crate::Persona;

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
    pub(super) fn last_step(&self) -> &Step {
        self.program.steps.last().expect("a difference has a step")
    }

    pub(super) fn is_just_like(&self, other: &Self) -> bool {
        (self.symptom(), &self.base, &self.program) == (other.symptom(), &other.base, &other.program)
            && (!self.is_a_reordering() || self.head == other.head)
    }

    pub(super) fn is_a_reordering(&self) -> bool {
        match (&self.base, &self.head) {
            (Observation::Value { literal: Some(before), .. }, Observation::Value { literal: Some(after), .. }) => {
                before.chars().sorted().eq(after.chars().sorted())
            }
            _ => false,
        }
    }

    /// Differences with one symptom probably have one cause.
    pub(super) fn symptom(&self) -> (Kind, String) {
        static DIGITS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[0-9]+").unwrap());
        let shape = |observation: &Observation| match observation {
            Observation::Value { literal: Some(literal), .. }
                if matches!(literal.to_lowercase().as_str(), "true" | "false" | "none" | "null" | "undefined") =>
            {
                literal.clone()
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
