//! Brackets, arguments and operands in a list of tokens.

use itertools::Itertools;

pub(super) type Tokens = Vec<String>;

const SEPARATORS: &[&str] = &[",", ";", ":=", "==", "!=", "===", "!==", "in", "is", "&&", "||", "assert", "if"];

pub(super) fn without_arguments(tokens: &[String], functions: &[&str]) -> Tokens {
    let calls = (1..tokens.len()).filter(|open| tokens[*open] == "(" && functions.contains(&&*tokens[open - 1]));
    let arguments = calls.map(|open| open..closing(tokens, open)).collect_vec();
    (0..tokens.len())
        .filter(|at| !arguments.iter().any(|range| range.contains(at)))
        .map(|at| tokens[at].clone())
        .collect()
}

pub(super) fn contains(tokens: &[String], part: &[String]) -> bool {
    tokens.windows(part.len().max(1)).any(|window| window == part)
}

pub(super) fn opens(token: &str) -> bool {
    matches!(token, "(" | "[" | "{")
}

/// The position of the bracket that closes the one at `open`.
pub(super) fn closing(tokens: &[String], open: usize) -> usize {
    let mut depth = 0;
    let closes = |at: &usize| {
        depth += i32::from(opens(&tokens[*at])) - i32::from(matches!(&*tokens[*at], ")" | "]" | "}"));
        depth == 0
    };
    (open..tokens.len()).find(closes).unwrap_or(tokens.len() - 1)
}

/// Splits at the separators that are in no bracket.
pub(super) fn split<'a>(tokens: &'a [String], separators: &[&str]) -> Vec<&'a [String]> {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    while at < tokens.len() {
        if opens(&tokens[at]) {
            at = closing(tokens, at);
        } else if separators.contains(&&*tokens[at]) {
            parts.push(&tokens[start..at]);
            start = at + 1;
        }
        at += 1;
    }
    parts.push(&tokens[start..]);
    parts.retain(|part| !part.is_empty());
    parts
}

/// The two sides of `assert a == b`, or the arguments of `assertEqual(a, b)` and of `expect(a).toBe(b)`.
pub(super) fn operands(assertion: &[String]) -> Vec<&[String]> {
    let is_a_call = assertion.get(1).is_some_and(|second| matches!(second.as_str(), "." | "!"))
        || !matches!(&*assertion[0], "assert" | "if");
    if !is_a_call {
        return split(assertion, SEPARATORS);
    }
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(open) = (at..assertion.len()).find(|at| assertion[*at] == "(") {
        at = closing(assertion, open).max(open + 1);
        found.extend(split(&assertion[open + 1..at], SEPARATORS));
    }
    found
}
