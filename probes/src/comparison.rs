//! Compares what base and head did in one step. What could not be seen is never called the same.

use std::sync::LazyLock;

use itertools::{EitherOrBoth, Itertools};
use regex::Regex;

use super::observation::{Content, Observation, WHOLE, through};

/// Floats that differ by less than this share of their size differ only in the order of their arithmetic.
const ROUNDING: f64 = 1e-12;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Comparison {
    Same,
    /// With the place where two values differ, if both sides gave one.
    Different(Option<Mismatch>),
    NotCompared(Why),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Mismatch {
    /// Reads the part that differs from the whole result.
    pub view: String,
    pub base: Content,
    pub head: Content,
}

/// In the order of how little can be done about it: an opaque object may yet be compared through its methods.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Why {
    Opaque,
    Noisy,
    Unfinished,
    Absent,
    Skipped,
}

pub(super) fn compare(base: &Observation, head: &Observation) -> Comparison {
    use Observation::{Absent, Died, Hang, Noisy, Raised, Refused, Skipped, Stuck, Value, Waiting};
    match (base, head) {
        (Skipped, _) | (_, Skipped) => Comparison::NotCompared(Why::Skipped),
        (Absent, _) | (_, Absent) => Comparison::NotCompared(Why::Absent),
        (Noisy, _) => Comparison::NotCompared(Why::Noisy),
        (Hang | Died | Stuck | Waiting, _) | (_, Waiting) => Comparison::NotCompared(Why::Unfinished),
        (Value { ty: before, content: base }, Value { ty: after, content: head }) => {
            // No test of two different Rust types builds on both sides, unless it only prints them.
            let is_retyped = before != after && (before.contains("::") || after.contains("::"));
            match (base, head) {
                (Content::Plain(_), Content::Plain(_)) => contents(base, head),
                _ if is_retyped => Comparison::NotCompared(Why::Opaque),
                _ => contents(base, head),
            }
        }
        (Raised { error: before, .. }, Raised { error: after, .. }) if before == after => Comparison::Same,
        (Refused, Refused) => Comparison::Same,
        // This is all that an interpreter says of a function or a parameter that base does not have.
        (Raised { error, .. }, _) if matches!(error.as_str(), "TypeError" | "AttributeError" | "NameError") => {
            Comparison::NotCompared(Why::Absent)
        }
        _ => Comparison::Different(None),
    }
}

fn contents(base: &Content, head: &Content) -> Comparison {
    use Content::{Noisy, Opaque, Parts, Plain, Shown};
    let at = |view: String, base: &Content| {
        Comparison::Different(Some(Mismatch { view, base: base.clone(), head: head.clone() }))
    };
    let is_shown = |content: &Content| matches!(content, Shown(..));
    match (base, head) {
        (Noisy { .. }, _) => Comparison::NotCompared(Why::Noisy),
        (Plain(before), Plain(after)) if are_equal(before, after) => Comparison::Same,
        (Shown(..), Shown(..)) if base == head => Comparison::Same,
        (Plain(_), Plain(_)) | (Shown(..), _) => at(WHOLE.to_owned(), base),
        (Parts(before, ours), Parts(after, theirs)) => match parts(ours, theirs) {
            Comparison::Same if before != after => Comparison::NotCompared(Why::Opaque),
            comparison => comparison,
        },
        // A record or a list that is no longer plain data may only have gained a private field, or grown long.
        (Plain(literal), _) if is_simple(literal) || head.find(&is_shown).is_some() => at(WHOLE.to_owned(), base),
        (Parts(..) | Opaque, Plain(literal)) if is_simple(literal) => at(WHOLE.to_owned(), base),
        (Parts(..), Plain(_)) if let Some((view, shown)) = base.find(&is_shown) => at(view, shown),
        _ => Comparison::NotCompared(Why::Opaque),
    }
}

/// A part that only head has is a new field, which no caller can miss.
fn parts(base: &[(String, Content)], head: &[(String, Content)]) -> Comparison {
    let mut obstacle = None;
    for (view, ours) in base {
        let theirs = head.iter().find(|(other, _)| other == view);
        match theirs.map_or(Comparison::NotCompared(Why::Opaque), |(_, theirs)| contents(ours, theirs)) {
            Comparison::Same => {}
            Comparison::NotCompared(why) => obstacle = obstacle.max(Some(why)),
            Comparison::Different(inner) => {
                return Comparison::Different(
                    inner.map(|inner| Mismatch { view: through(&inner.view, view), ..inner }),
                );
            }
        }
    }
    let has_gained_private_state = head.iter().any(|(view, _)| view == WHOLE);
    obstacle.or(has_gained_private_state.then_some(Why::Opaque)).map_or(Comparison::Same, Comparison::NotCompared)
}

/// Whether a literal has nothing inside it.
fn is_simple(literal: &str) -> bool {
    literal == "[]" || !literal.ends_with([']', '}', ')'])
}

/// Equal as a test's `==` sees it, to which 1 is 1.0, and but for the last digits of a float.
fn are_equal(before: &str, after: &str) -> bool {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[A-Za-z0-9_.+-]+|."#).unwrap());
    let number = |token: &str| match token {
        "True" => Some(1.0),
        "False" => Some(0.0),
        _ => token.parse::<f64>().ok().filter(|number| number.is_finite()),
    };
    let are_alike = |ours: &str, theirs: &str| match (ours.parse::<i128>(), number(ours).zip(number(theirs))) {
        _ if ours.trim_start_matches("frozen") == "set" => theirs.trim_start_matches("frozen") == "set",
        (Ok(whole), _) if let Ok(other) = theirs.parse::<i128>() => whole == other,
        (Ok(whole), Some((_, other))) => other.fract() == 0.0 && other as i128 == whole,
        (_, Some((one, other))) if ours.contains('.') => (one - other).abs() <= one.abs() * ROUNDING,
        (_, Some((one, other))) if matches!(ours, "True" | "False") => one == other,
        _ => false,
    };
    // A test asks for a truth value by identity.
    before == after
        || !matches!(before, "True" | "False")
            && TOKEN.find_iter(before).zip_longest(TOKEN.find_iter(after)).all(|pair| match pair {
                EitherOrBoth::Both(ours, theirs) => {
                    ours.as_str() == theirs.as_str() || are_alike(ours.as_str(), theirs.as_str())
                }
                _ => false,
            })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn of(base: &Value, head: &Value) -> Comparison {
        contents(&serde_json::from_value(base.clone()).unwrap(), &serde_json::from_value(head.clone()).unwrap())
    }

    #[test]
    fn what_is_opaque_even_in_part_is_never_the_same() {
        let partly = json!({"parts": ["list", [["len({0})", {"plain": "1"}], ["{0}[0]", "opaque"]]]});
        for content in [json!("opaque"), partly] {
            assert_eq!(of(&content, &content), Comparison::NotCompared(Why::Opaque));
        }
        for unfinished in [Observation::Hang, Observation::Stuck, Observation::Waiting] {
            assert_eq!(compare(&unfinished, &unfinished), Comparison::NotCompared(Why::Unfinished));
        }
    }

    #[test]
    fn a_difference_beside_an_opaque_part_is_found_with_its_place() {
        let order = |total: &str| {
            let line = json!({"parts": ["dict", [["{0}['total']", {"shown": ["repr({0})", total]}]]]});
            json!({"parts": ["list", [["{0}[0]", "opaque"], ["{0}[1]", line]]]})
        };
        let Comparison::Different(Some(mismatch)) = of(&order("Decimal('1')"), &order("Decimal('2')")) else {
            panic!("they differ")
        };
        assert_eq!((mismatch.view.as_str(), mismatch.head.text()), ("{0}[1]['total']", Some("Decimal('2')")));
    }

    #[test]
    fn only_numbers_may_be_spelled_differently() {
        for (before, after) in [("[1, 0.3]", "[1.0, 0.30000000000000004]"), ("0", "-0"), ("[True]", "[1]")] {
            assert!(are_equal(before, after), "{before} {after}");
        }
        let large = ("9007199254740993", "9007199254740992.0");
        for (before, after) in [("'0.3'", "'0.30'"), ("0.5", "NaN"), ("True", "1"), ("[1]", "[1, 1]"), large] {
            assert!(!are_equal(before, after), "{before} {after}");
        }
    }
}
