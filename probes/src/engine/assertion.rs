//! What the test of a difference asserts: something that holds on base and not on head.

use super::difference::{Difference, DifferenceKind};
use super::observation::{Content, Observation};
use super::value::{MARKUP, SECRET};

#[derive(Debug)]
pub(crate) enum Assertion<'a> {
    /// Of plain data: its type, and its literal. It is strict if head's type is one that `==` may not tell from that.
    Equals {
        ty: &'a str,
        literal: &'a str,
        is_strict: bool,
    },
    /// A view gives this text.
    Shows(&'a str, &'a str),
    /// For a result on base that cannot be spelled out: it is not this literal, which head gives.
    IsNot(&'a str),
    Lacks(&'static str),
    IsNotEmpty,
    /// It may refuse, but not crash.
    Survives,
    Succeeds,
    Refuses,
    Finishes,
    GrowsGently,
}

impl<'a> Assertion<'a> {
    /// The property that broke, where there is one, and only otherwise base's exact result.
    pub(crate) fn of(Difference { kind, base, head, .. }: &'a Difference) -> Option<Self> {
        Some(match kind {
            DifferenceKind::LeaksSecret => Self::Lacks(SECRET),
            DifferenceKind::StopsEscaping => Self::Lacks(MARKUP),
            DifferenceKind::StopsCalling => Self::IsNotEmpty,
            DifferenceKind::Hangs => Self::Finishes,
            DifferenceKind::GrowsFaster => Self::GrowsGently,
            DifferenceKind::Crashes | DifferenceKind::NewCodeCrashes => Self::Survives,
            DifferenceKind::Rejects => Self::Succeeds,
            DifferenceKind::AcceptsMore => Self::Refuses,
            _ => return Self::gives(base, head),
        })
    }

    /// That the result is `expected`, and not `other`.
    pub(crate) fn gives(expected: &'a Observation, other: &'a Observation) -> Option<Self> {
        let is_strict = matches!(other, Observation::Value { content: Content::Shown(..), .. });
        Some(match expected {
            Observation::Value { content: Content::Shown(view, text), .. } => Self::Shows(view, text),
            Observation::Value { ty, content: Content::Plain(literal) } => Self::Equals { ty, literal, is_strict },
            _ => Self::IsNot(other.literal()?),
        })
    }
}
