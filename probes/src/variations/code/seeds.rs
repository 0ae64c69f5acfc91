//! Cuts a test down to seeds: one for each row of its table, and one for each of its independent checks.
//!
//! Any program is a fair test of whether two sides agree, so a cut can cost reach but never makes a false difference.

use itertools::Itertools;

use super::checks::checks_in;
use super::grammar::Grammar;
use super::splice::{Splice, removing, spliced, statements_after};
use super::syntax::{Check, CheckForm, DeclaredTest, Loop};
use super::test_file::TestFile;
use crate::source::node::SyntaxNode;

const MAX_SEEDS_PER_TEST: usize = 48;
/// Each variant repeats the whole code of its seed.
const MAX_SEED_BYTES: usize = 5000;
/// A test with no more checks that have inputs of their own is left whole.
const MAX_CHECKS_TOGETHER: usize = 2;

/// `helpers` are the names of the file's functions that hold checks.
pub(crate) fn seeds_of(file: &TestFile, helpers: &[&str], code: &str) -> Vec<String> {
    let cases = cases(file, code.to_owned(), MAX_SEEDS_PER_TEST, 0);
    let seeds = cases.into_iter().flat_map(|case| with_one_check_each(file, helpers, &case).into_iter().chain([case]));
    spread(seeds.filter(|seed| seed.len() <= MAX_SEED_BYTES).unique().collect(), MAX_SEEDS_PER_TEST, 0)
}

/// No more than `most` items, at even steps. `shift` moves them all along.
fn spread<T: Clone>(items: Vec<T>, most: usize, shift: usize) -> Vec<T> {
    if items.len() <= most {
        return items;
    }
    (0..most).map(|step| items[(step * items.len() / most + shift) % items.len()].clone()).collect()
}

/// The test with each of its tables cut to one row.
fn cases(file: &TestFile, code: String, most: usize, shift: usize) -> Vec<String> {
    let Some(parsed) = file.parse(code) else { return Vec::new() };
    let Some(test) = file.test_in(&parsed) else { return Vec::new() };
    let mut rows = file.syntax.rows(&test, &|expression| Some(table(file, &test, expression)?.1));
    if rows.is_empty() {
        rows = rows_of_a_loop(file, &test).unwrap_or_default();
    }
    if rows.is_empty() {
        return vec![parsed.text.clone()];
    }
    let rows = spread(rows, most, shift);
    let share = most / rows.len();
    rows.into_iter().enumerate().flat_map(|(number, row)| cases(file, row, share, number)).collect()
}

/// The value that an expression stands for, and the list in it.
pub(crate) fn table<'a>(
    file: &'a TestFile,
    test: &DeclaredTest<'a>,
    expression: SyntaxNode<'a>,
) -> Option<(SyntaxNode<'a>, SyntaxNode<'a>)> {
    let grammar = file.syntax.grammar();
    let named = iterated(grammar, expression);
    let value_in = |scope: SyntaxNode<'a>, is_visible: &dyn Fn(SyntaxNode) -> bool| {
        let mut assignments = scope.descendants().filter_map(|node| grammar.assignment(node));
        assignments.find(|(target, _)| target.text() == named.text() && is_visible(*target)).map(|(_, value)| value)
    };
    let shared = || value_in(file.parsed.root(), &|target| !file.is_in_a_test(target));
    let value = if named.is("identifier") { value_in(test.body, &|_| true).or_else(shared)? } else { expression };
    Some((value, iterated(grammar, value))).filter(|(_, list)| list.is(grammar.lists) && list.field("length").is_none())
}

/// Without the calls that only go through it.
fn iterated<'a>(grammar: &Grammar, expression: SyntaxNode<'a>) -> SyntaxNode<'a> {
    let expression = grammar.unwrapped(expression);
    let call = grammar.call(expression).filter(|call| ["iter", "into_iter", "enumerate"].contains(&call.name));
    let inner = call.and_then(|call| call.receiver.or(call.arguments.first().copied()));
    inner.map_or(expression, |inner| iterated(grammar, inner))
}

/// The loops of a test that check something for each item.
pub(crate) fn checking_loops<'a>(file: &TestFile, test: &DeclaredTest<'a>) -> Vec<Loop<'a>> {
    let loops = test.body.descendants().filter_map(|node| file.syntax.looped(node));
    loops.filter(|looped| looped.body.descendants().any(|node| file.syntax.check(node).is_some())).collect()
}

fn rows_of_a_loop<'a>(file: &'a TestFile, test: &DeclaredTest<'a>) -> Option<Vec<String>> {
    let (grammar, text) = (file.syntax.grammar(), test.node.1);
    let is_shared = |list: SyntaxNode| !std::ptr::eq(list.1, text);
    let (over, (value, list)) = checking_loops(file, test).into_iter().find_map(|Loop { over, .. }| {
        let found = table(file, test, over)?;
        (found.1.children().count() > 1 || is_shared(found.1)).then_some((over, found))
    })?;
    let with_only = |row: SyntaxNode| {
        let (open, close) = list.text().split_at(list.text().find(['[', '(', '{'])? + 1);
        let comma = if open == "(" { "," } else { "" };
        let code = format!("{open}{}{comma}{}", row.text(), close.chars().last()?);
        if !is_shared(list) {
            return Some(spliced(text, [Splice::replacing(list, code)]));
        }
        let (before, after) =
            (&list.1[value.range().start..list.range().start], &list.1[list.range().end..value.range().end]);
        // In code without semicolons, a bracket would carry on from the line before.
        let end_of_last = if over.indent().is_some() { ";" } else { "" };
        Some(spliced(
            text,
            [Splice::replacing(iterated(grammar, over), format!("{end_of_last}({before}{code}{after})"))],
        ))
    };
    list.children().map(with_only).collect()
}

/// Empty if the test has few checks with inputs of their own.
fn with_one_check_each(file: &TestFile, helpers: &[&str], code: &str) -> Vec<String> {
    let (grammar, Some(parsed)) = (file.syntax.grammar(), file.parse(code.to_owned())) else { return Vec::new() };
    let Some(test) = file.test_in(&parsed) else { return Vec::new() };
    let checks = checks_in(file.syntax, test.body);
    let checks = checks.iter().filter(|check| !check.must_remain && check.form != CheckForm::Reply);
    let has_inputs = |node: SyntaxNode| {
        let calls = node.descendants().filter_map(|inner| grammar.call(inner));
        calls
            .flat_map(|call| call.list.descendants())
            .any(|inner| inner.is(grammar.strings) || inner.is(grammar.numbers))
    };
    let calls = test.body.descendants().filter_map(|node| grammar.call(node));
    let helper_calls = calls.filter(|call| helpers.contains(&call.name) && grammar.statement(call.node) != call.node);
    let helper_calls = helper_calls.map(|call| call.node).collect_vec();
    let inputs = |check: &&Check| {
        check.subjects.iter().map(|subject| subject.node).chain(check.always_run.iter().copied()).any(has_inputs)
            || !check.inputs.is_empty()
    };
    let independent = checks.clone().filter(inputs).map(|check| check.node).chain(helper_calls.clone()).collect_vec();
    if independent.len() <= MAX_CHECKS_TOGETHER && helper_calls.len() <= 1 {
        return Vec::new();
    }
    let all = checks.map(|check| check.node).chain(helper_calls).collect_vec();
    let alone = |kept: SyntaxNode| {
        let others = all.iter().copied().filter(|other| !other.contains(kept) && !kept.contains(*other));
        let removed = others.chain(statements_after(grammar, test.body, kept)).collect_vec();
        spliced(code, removing(grammar, &removed))
    };
    spread(independent, MAX_SEEDS_PER_TEST, 0).into_iter().map(alone).collect()
}
