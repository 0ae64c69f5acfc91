//! Compares what base and head did in one step. What could not be seen is never called the same.

use itertools::Itertools;
use regex::regex;

use super::context::Conventions;
use super::observation::{Content, Observation, WHOLE, through};

/// Floats that differ by less than this share of their size differ only in the order of their arithmetic.
const ROUNDING: f64 = 1e-12;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Comparison {
    Same,
    /// With the place where two values differ, if both sides gave one.
    Different(Option<Mismatch>),
    NotCompared(NotComparedCause),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Mismatch {
    /// Reads the part that differs from the whole result.
    pub view: String,
    pub base: Content,
    pub head: Content,
}

/// In the order of how little can be done about it: an opaque object may yet be compared through its methods.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NotComparedCause {
    Opaque,
    Noisy,
    Unfinished,
    Absent,
    Skipped,
}

pub(crate) fn compare(conventions: &Conventions, base: &Observation, head: &Observation) -> Comparison {
    use Observation::{Absent, Died, Hang, Noisy, Raised, Refused, Skipped, Slow, Stuck, Value, Waiting};
    match (base, head) {
        (Skipped, _) | (_, Skipped) => Comparison::NotCompared(NotComparedCause::Skipped),
        (Observation::Calls { .. }, _) => Comparison::NotCompared(NotComparedCause::Opaque),
        (Absent, _) | (_, Absent) => Comparison::NotCompared(NotComparedCause::Absent),
        (Noisy, _) => Comparison::NotCompared(NotComparedCause::Noisy),
        (Hang | Died | Stuck | Waiting, _) | (_, Waiting | Slow) => {
            Comparison::NotCompared(NotComparedCause::Unfinished)
        }
        (Value { ty: before, content: ours }, Value { ty: after, content: theirs }) => {
            // No test of two different static types builds on both sides, unless it only prints them.
            let is_retyped = before != after && [before, after].into_iter().any(|ty| (conventions.is_static)(ty));
            if is_retyped && base.literal().and(head.literal()).is_none() {
                return Comparison::NotCompared(NotComparedCause::Opaque);
            }
            contents(conventions, ours, theirs)
        }
        (Raised { error: before, .. }, Raised { error: after, .. }) if before == after => Comparison::Same,
        (Refused, Refused) => Comparison::Same,
        (Raised { .. }, _) if conventions.may_be_absence(base) => Comparison::NotCompared(NotComparedCause::Absent),
        _ => Comparison::Different(None),
    }
}

fn contents(conventions: &Conventions, base: &Content, head: &Content) -> Comparison {
    use Content::{Noisy, Opaque, Parts, Plain, Shown};
    let at = |view: String, base: &Content| {
        Comparison::Different(Some(Mismatch { view, base: base.clone(), head: head.clone() }))
    };
    let is_shown = |content: &Content| matches!(content, Shown(..));
    match (base, head) {
        (Noisy { .. }, _) => Comparison::NotCompared(NotComparedCause::Noisy),
        // The source text of a function differs with any edit.
        _ if [base, head].iter().any(|it| it.text().is_some_and(|text| regex!("breaker_?[mM]ark").is_match(text))) => {
            Comparison::NotCompared(NotComparedCause::Opaque)
        }
        (Plain(before), Plain(after)) if are_equal(conventions.synonyms, before, after) => Comparison::Same,
        (Shown(..), Shown(..)) if base == head => Comparison::Same,
        (Plain(_), Plain(_)) | (Shown(..), _) => at(WHOLE.to_owned(), base),
        (Parts(before, ours), Parts(after, theirs)) => match parts(conventions, ours, theirs) {
            Comparison::Same if before != after => Comparison::NotCompared(NotComparedCause::Opaque),
            comparison => comparison,
        },
        // A dictionary or a list that is no longer plain data may only have gained a private field, or grown long.
        (Plain(literal), _) if is_simple(literal) || head.find(&is_shown).is_some() => at(WHOLE.to_owned(), base),
        (Parts(..) | Opaque, Plain(literal)) if is_simple(literal) => at(WHOLE.to_owned(), base),
        (Parts(..), Plain(_)) if let Some((view, shown)) = base.find(&is_shown) => at(view, shown),
        _ => Comparison::NotCompared(NotComparedCause::Opaque),
    }
}

/// A part that only head has is a new field, which no caller can miss.
fn parts(conventions: &Conventions, base: &[(String, Content)], head: &[(String, Content)]) -> Comparison {
    let mut obstacle = None;
    for (view, ours) in base {
        let theirs = head.iter().find(|(other, _)| other == view);
        match theirs.map_or(Comparison::NotCompared(NotComparedCause::Opaque), |(_, theirs)| {
            contents(conventions, ours, theirs)
        }) {
            Comparison::Same => {}
            Comparison::NotCompared(why) => obstacle = obstacle.max(Some(why)),
            Comparison::Different(inner) => {
                let from_the_whole = |inner: Mismatch| Mismatch { view: through(&inner.view, view), ..inner };
                return Comparison::Different(inner.map(from_the_whole));
            }
        }
    }
    let has_gained_private_state = head.iter().any(|(view, _)| view == WHOLE);
    obstacle
        .or(has_gained_private_state.then_some(NotComparedCause::Opaque))
        .map_or(Comparison::Same, Comparison::NotCompared)
}

/// Whether a literal has nothing inside it.
fn is_simple(literal: &str) -> bool {
    literal == "[]" || !literal.ends_with([']', '}', ')'])
}

/// Equal as a test's `==` sees it, to which 1 is 1.0, and but for the last digits of a float.
fn are_equal(synonyms: &[(&str, &str)], before: &str, after: &str) -> bool {
    let token_pattern = regex!(r#"(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[A-Za-z0-9_.+-]+|."#);
    let synonym = |word: &str| synonyms.iter().find(|(known, _)| *known == word).map(|(_, usual)| *usual);
    let tokens = |text| token_pattern.find_iter(text).map(|token| synonym(token.as_str()).unwrap_or(token.as_str()));
    let number = |token: &str| token.parse::<f64>().ok().filter(|number| number.is_finite());
    let are_alike = |(ours, theirs): (&str, &str)| match (ours.parse::<i128>(), number(ours).zip(number(theirs))) {
        (Ok(whole), _) if let Ok(other) = theirs.parse::<i128>() => whole == other,
        (Ok(whole), Some((_, other))) => other.fract() == 0.0 && other as i128 == whole,
        (_, Some((one, other))) if ours.contains('.') => (one - other).abs() <= one.abs() * ROUNDING,
        _ => ours == theirs,
    };
    // A test asks for a lone constant by identity.
    before == after
        || synonym(before).is_none()
            && tokens(before).zip_longest(tokens(after)).all(|pair| pair.both().is_some_and(are_alike))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::engine::in_memory::CONVENTIONS;

    fn of(base: &Value, head: &Value) -> Comparison {
        let [base, head] = [base, head].map(|content| serde_json::from_value(content.clone()).unwrap());
        contents(&CONVENTIONS, &base, &head)
    }

    #[test]
    fn what_is_opaque_even_in_part_is_never_the_same() {
        let partly = json!({"parts": ["list", [["len({0})", {"plain": "1"}], ["{0}[0]", "opaque"]]]});
        for content in [json!("opaque"), partly] {
            assert_eq!(of(&content, &content), Comparison::NotCompared(NotComparedCause::Opaque));
        }
        for unfinished in [Observation::Hang, Observation::Stuck, Observation::Waiting] {
            assert_eq!(
                compare(&CONVENTIONS, &unfinished, &unfinished),
                Comparison::NotCompared(NotComparedCause::Unfinished)
            );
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
    fn the_source_text_of_a_changed_function_is_not_compared() {
        let source = |body| json!({"plain": format!("'() => {{ breakerMark(1); {body} }}'")});
        assert_eq!(of(&source("a"), &source("b")), Comparison::NotCompared(NotComparedCause::Opaque));
    }

    #[test]
    fn only_numbers_may_be_spelled_differently() {
        for (before, after) in [("[1, 0.3]", "[1.0, 0.30000000000000004]"), ("0", "-0"), ("[True]", "[1]")] {
            assert!(are_equal(&[("True", "1")], before, after), "{before} {after}");
        }
        let large = ("9007199254740993", "9007199254740992.0");
        for (before, after) in [("'0.3'", "'0.30'"), ("0.5", "NaN"), ("True", "1"), ("[1]", "[1, 1]"), large] {
            assert!(!are_equal(&[("True", "1")], before, after), "{before} {after}");
        }
    }
}
