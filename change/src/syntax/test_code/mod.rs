//! What a test does and what it asserts, so that two versions of it can be compared.
//!
//! It reads tokens, since a Rust macro's arguments have no tree. Wherever it is in doubt, two tests differ.

mod tokens;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;

use self::tokens::{Tokens, closing, contains, opens, operands, split, without_arguments};
use super::rules::LanguageTraits;
use super::statement::Statement;
use super::{rules_for, statements};
use crate::words::is_among;

/// These build an expected value, and are not what a test is about.
const BUILDERS: &str = "approx to_string to_owned into from date datetime time timedelta dict list set frozenset tuple \
    bytes float range";
const CONSTANTS: &[&str] = &["true", "false", "True", "False", "None", "null", "undefined", "nil"];

/// What tape, tap and AVA hand to a test, under its usual names.
const CONTEXT: &str = r"^(?:await )?(?:[a-z]?\d?t\d?|tap|test|sub(?:[tT]est)?|child(?:Test)?)";

static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    let method = concat!(
        r"is\w*|ok|not\w*|doesNot\w+|\w*[eE]quals?|\w*[sS]ame|true|false|truthy|falsy|has\w*|match\w*|like|regex|type",
        r"|throws\w*|rejects|resolve\w+|error|ifErr\w*|snapshot|fail"
    );
    let general = r"(?i:\bassert|\bexpect [(.]|\bshould|\brequire \. |\braises\b|^if |^t \. (?:is|ok|\w*equal|throws))";
    Regex::new(&format!(r#"{general}|{CONTEXT} (?:\. |\[ " )(?:{method}) (?:" \] )?\("#)).unwrap()
});
/// Each lets more results through than an equality does.
static LOOSE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"!=|\|\||[<>]|\b(?:in|or|ok)\b|\bnot|Not|_ne\b|In\b|(?i:greater|less|defined|truthy|contain|match|include|instance)",
        r"|\. (?:like|has\w*|regex|type|same|\w*[lL]oose\w*) \("
    ))
    .unwrap()
});
/// Each can keep an assertion that is still there from counting.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:return|try|catch|except|continue|break|suppress|xfail|failing|todo|ignore)\b|(?i:skip)").unwrap()
});
/// The ways in which tests say that an input is turned down: an error, a status in the 400s, a program that fails, a no, or nothing.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?i)raises|throw|reject|should_panic|_err\b|\berr \(|\berr (?:== nil|: true)|wanterr : true|\. error\w* \(",
        r"|\b4(?:0[1-9]|1[035]|2[2389])\b|(?:status|code).*\b400\b|\b400\b.*(?:status|code)|none\b|null\b|undefined\b|\bnil\b",
        r"|forbidden|unauthori|denied|false|falsy|notok|^assert not |^assert ! \( !|(?:exit_?|return)code\b\W*(?:!=|(?:==|,) [1-9])"
    ))
    .unwrap()
});

#[derive(Debug, PartialEq)]
pub struct TestCode {
    statements: Vec<Tokens>,
    asserts_with_if: bool,
    capitalises_functions: bool,
}

impl TestCode {
    /// The test that a runner calls `name`. If its code cannot be told from the rest, this is the whole file.
    pub fn of(path: &Utf8Path, source: &str, name: Option<&str>) -> Self {
        Self::among(path, &statements(path, source), name)
    }

    /// The first of `names` in that file to assert the result of this test's call. The file is parsed only once, since
    /// there may be hundreds.
    pub fn first_with_its_call<'a>(&self, path: &Utf8Path, source: &str, names: &[&'a str]) -> Option<&'a str> {
        let all = statements(path, source);
        let has_the_call = |name| self.has_its_call_in(&Self::among(path, &all, name));
        if has_the_call(None) { names.iter().copied().find(|name| has_the_call(Some(name))) } else { None }
    }

    fn among(path: &Utf8Path, all: &[Statement], name: Option<&str>) -> Self {
        let own_name = |statement: &Statement| name.and_then(|name| position_of_name(&statement.tokens, name));
        let spans = all.iter().filter(|statement| own_name(statement).is_some()).map(|test| &test.span).collect_vec();
        let is_part = |statement: &&Statement| {
            let is_inside = spans.is_empty() || spans.iter().any(|span| span.contains(statement.span.start()));
            // A Go test's complaint words its expectation once more.
            let is_complaint = matches!(statement.tokens[..], ["t", ".", call, ..] if call.starts_with("Error") || call.starts_with("Fatal"));
            is_inside && !statement.is_import && !is_complaint
        };
        let tokens = |statement: &Statement| {
            let mut tokens = statement.tokens.iter().map(|token| token.to_string()).collect_vec();
            own_name(statement).map(|position| tokens.remove(position));
            tokens
        };
        let LanguageTraits { asserts_with_if, capitalises_functions, .. } = rules_for(path).traits();
        Self { statements: all.iter().filter(is_part).map(tokens).collect(), asserts_with_if, capitalises_functions }
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.statements.iter().flatten().any(|token| token.split(['.', '/']).contains(&word))
    }

    /// Whether `newer` makes every call of this test, asserts as much of each, and turns down all that this does.
    pub fn is_updated_by(&self, newer: &Self) -> bool {
        let (mut dropped, mut added) = (Vec::new(), newer.statements.iter().collect_vec());
        for old in &self.statements {
            match added.iter().position(|new| *new == old) {
                Some(position) => drop(added.remove(position)),
                None => dropped.push(old),
            }
        }
        let refuses_more = newer.count(&REFUSAL) > self.count(&REFUSAL);
        let has_a_successor = |old: &&Tokens| {
            let succeeds = |new: &&Tokens| match (matches(&ASSERTION, old), matches(&REFUSAL, old)) {
                (_, true) if !matches(&REFUSAL, new) => false,
                (true, _) => self.looks_at_the_same(old, new) && (refuses_more || is_as_strict(old, new)),
                (false, _) => names_an_expectation(old, new) || has_the_same_rows(old, new) || plans_no_less(old, new),
            };
            added.iter().position(succeeds).map(|position| added.remove(position)).is_some()
        };
        dropped.iter().all(has_a_successor) && self.asserts_no_more_than(newer)
    }

    pub fn asserts_no_more_than(&self, newer: &Self) -> bool {
        let conditions =
            |code: &Self| code.statements.iter().filter(|tokens| !code.asserts_with_if && tokens[0] == "if").count();
        [&ASSERTION, &REFUSAL].iter().all(|pattern| self.count(pattern) <= newer.count(pattern))
            && newer.count(&ESCAPE) <= self.count(&ESCAPE)
            && conditions(newer) <= conditions(self)
    }

    /// For what a failed test printed.
    pub fn speaks_of_a_refusal(message: &str) -> bool {
        REFUSAL.is_match(message)
    }

    /// Whether `newer` is this test with other arguments for `functions`, and no other edit.
    pub fn differs_only_in_calls_of(&self, newer: &Self, functions: &[&str]) -> bool {
        let bare =
            |code: &Self| code.statements.iter().map(|tokens| without_arguments(tokens, functions)).collect_vec();
        self != newer && bare(self) == bare(newer)
    }

    /// What it asserts and what could keep that from counting, with `names` all alike and no arguments for `functions`.
    pub fn assertions_without(&self, names: &BTreeSet<String>, functions: &[&str]) -> Self {
        let kept = self
            .statements
            .iter()
            .filter(|tokens| [&ASSERTION, &ESCAPE, &REFUSAL].iter().any(|it| matches(it, tokens)));
        let unnamed = |tokens: Tokens| {
            let is_a_name = |at: usize| !CONSTANTS.contains(&&*tokens[at]) && (at == 0 || tokens[at - 1] != "\"");
            let word = |at: usize| if names.contains(&tokens[at]) && is_a_name(at) { "named" } else { &tokens[at] };
            (0..tokens.len()).map(|at| word(at).to_owned()).collect()
        };
        let statements = kept.map(|tokens| unnamed(without_arguments(tokens, functions)));
        Self { statements: statements.collect(), ..*self }
    }

    pub fn is_part_of(&self, newer: &Self) -> bool {
        self.statements.iter().all(|old| newer.statements.contains(old)) && self.asserts_no_more_than(newer)
    }

    /// Whether `newer` asserts the result of the one call that this test looks at, which expects no refusal.
    fn has_its_call_in(&self, newer: &Self) -> bool {
        let Ok(assertion) = self.statements.iter().filter(|tokens| matches(&ASSERTION, tokens)).exactly_one() else {
            return false;
        };
        let Some(subject) = self.subjects(assertion).into_iter().exactly_one().ok() else { return false };
        let Some(open) = subject.iter().position(|token| token == "(").filter(|open| *open > 0) else { return false };
        // A variable may hold something else there.
        let is_assigned = |word: &String| {
            self.statements.iter().any(|tokens| {
                tokens.windows(2).any(|pair| pair[0] == *word && pair[1] == "=")
                    && !matches(&ASSERTION, tokens)
                    && !tokens.iter().any(|token| token == "require" || token == "import")
            })
        };
        let call = &subject[open - 1..];
        !matches(&REFUSAL, assertion)
            && !subject.iter().any(is_assigned)
            && newer.statements.iter().any(|new| matches(&ASSERTION, new) && contains(new, call))
    }

    fn count(&self, pattern: &Regex) -> usize {
        self.statements.iter().map(|tokens| pattern.find_iter(&tokens.join(" ")).count()).sum()
    }

    fn looks_at_the_same(&self, old: &Tokens, new: &Tokens) -> bool {
        let subjects = self.subjects(old);
        !subjects.is_empty() && subjects.iter().all(|subject| contains(new, subject))
    }

    /// The operands that make a call, other than to build an expected value; or else the first that is no constant.
    fn subjects<'a>(&self, assertion: &'a Tokens) -> Vec<&'a [String]> {
        let is_function = |name: &str| {
            name.starts_with(|letter: char| {
                letter.is_lowercase() || letter == '_' || self.capitalises_functions && letter.is_uppercase()
            })
        };
        let calls = |operand: &&[String]| {
            operand.windows(2).any(|pair| pair[1] == "(" && is_function(&pair[0]) && !is_among(BUILDERS, &pair[0]))
        };
        let varies = |operand: &&[String]| {
            operand
                .first()
                .is_some_and(|first| first.starts_with(char::is_alphabetic) && !CONSTANTS.contains(&first.as_str()))
        };
        let operands = operands(assertion);
        match operands.iter().copied().filter(calls).collect_vec() {
            none if none.is_empty() => operands.into_iter().find(varies).into_iter().collect(),
            calling => calling,
        }
    }
}

/// The lines of the test that a runner calls `name`, or all if they cannot be told from the rest.
pub fn source_of_test(path: &Utf8Path, source: &str, name: &str) -> String {
    let all = statements(path, source);
    let Some(test) = all.iter().find(|statement| position_of_name(&statement.tokens, name).is_some()) else {
        return source.to_owned();
    };
    (1..).zip(source.lines()).filter(|(number, _)| test.span.contains(number)).map(|(_, line)| line).join("\n")
}

/// Where the statement, if it declares a test, gives the name that the runner's `name` ends with or holds as a part.
fn position_of_name(tokens: &[&str], name: &str) -> Option<usize> {
    let is_titled = matches!(
        tokens.strip_prefix(&["await"]).unwrap_or(tokens),
        ["it" | "test" | "tape", ..] | [_, ".", "test", "(", "\"" | "`", ..]
    );
    (1..tokens.len()).find(|at| match tokens[at - 1] {
        "def" | "fn" | "func" => name.split([':', '.', '/']).contains(&tokens[*at]),
        "\"" | "`" => is_titled && name.ends_with(tokens[*at]) && tokens.get(at + 1) == Some(&tokens[at - 1]),
        _ => false,
    })
}

fn matches(pattern: &Regex, tokens: &[String]) -> bool {
    pattern.is_match(&tokens.join(" "))
}

fn is_as_strict(old: &[String], new: &[String]) -> bool {
    let looseness = |tokens: &[String]| LOOSE.find_iter(&tokens.join(" ").replace("=>", "")).count();
    matches(&ASSERTION, new) && operands(new).len() >= operands(old).len() && looseness(new) <= looseness(old)
}

/// As `t.plan(2)` and `t.plan(3)` do, which say how many assertions are to come.
fn plans_no_less(old: &[String], new: &[String]) -> bool {
    let planned = |tokens: &[String]| match tokens {
        [_, _, method, _, count, _] if method == "plan" => count.parse::<u32>().ok(),
        _ => None,
    };
    planned(old).is_some_and(|old| planned(new) >= Some(old))
}

/// As `want := 2` and `want := 3` do.
fn names_an_expectation(old: &[String], new: &[String]) -> bool {
    let target =
        |tokens: &[String]| Some(tokens[..tokens.iter().position(|token| token == "=" || token == ":=")?].join(" "));
    target(old).is_some_and(|name| {
        ["want", "expect"].iter().any(|word| name.to_lowercase().contains(word)) && Some(name) == target(new)
    })
}

/// Whether both hold a table of cases, and each row is still there but for its last value, which is the result.
fn has_the_same_rows(old: &[String], new: &[String]) -> bool {
    fn table(tokens: &[String]) -> (Vec<&String>, Vec<Vec<&[String]>>) {
        let (mut rest, mut rows, mut at, mut lists) = (Vec::new(), Vec::new(), 0, 0);
        while at < tokens.len() {
            if lists > 0 && opens(&tokens[at]) && matches!(&*tokens[at - 1], "," | "[" | "{") {
                let end = closing(tokens, at).max(at + 1);
                rows.push(split(&tokens[at + 1..end], &[","]));
                at = end;
            } else if tokens[at] != "," {
                lists += i32::from(matches!(&*tokens[at], "[" | "{")) - i32::from(matches!(&*tokens[at], "]" | "}"));
                rest.push(&tokens[at]);
            }
            at += 1;
        }
        (rest, rows)
    }
    let ((old_rest, old_rows), (new_rest, new_rows)) = (table(old), table(new));
    let is_kept = |row: &Vec<&[String]>| {
        let Some((result, inputs @ [_, ..])) = row.split_last() else { return new_rows.contains(row) };
        // In a table, either truth value may be the one that stands for a refusal.
        let is_a_flag = result.iter().any(|token| token.eq_ignore_ascii_case("true")) || matches(&REFUSAL, result);
        new_rows.iter().any(|new| new == row || !is_a_flag && new.len() == row.len() && new.starts_with(inputs))
    };
    !old_rows.is_empty() && old_rest == new_rest && old_rows.iter().all(is_kept)
}

#[cfg(test)]
mod tests;
