//! The places in a test where a value is given, each with a name that like places in other tests share.

use std::collections::HashMap;

use itertools::Itertools;

use super::steps::is_about_access;
use crate::source::node::SyntaxNode;
use crate::variations::code::checks::names_an_expectation;
use crate::variations::code::grammar::Grammar;
use crate::variations::code::seeds::{checking_loops, table};
use crate::variations::code::syntax::{Check, DeclaredTest};
use crate::variations::code::test_file::TestFile;

/// The text in such a variable or field only describes a case.
const LABELS: &[&str] = &["desc", "description", "title", "msg", "comment"];
/// Their arguments are no inputs of the project's.
const PLUMBING: &[&str] = &[
    "require",
    "import",
    "patch",
    "subTest",
    "plan",
    "timeout",
    "Run",
    "expect",
    "print",
    "log",
    "sleep",
    "Sleep",
    "setTimeout",
    "skip",
];

#[derive(Clone)]
pub(super) struct Site<'a> {
    pub node: SyntaxNode<'a>,
    /// `parse(0)` or `parse(strict)` for an argument, `text=` for a variable or a key, and `[]` after these for an item.
    pub slot: Option<String>,
    /// Whether it is a table or one of its rows, whose length is no input.
    pub is_table: bool,
}

/// `columns` has a slot for each cell of a table, and `None` for the table and its rows. `inside` is asked for the
/// nodes to go on with, in place of all that a node holds.
fn sites<'a>(
    grammar: &Grammar,
    root: SyntaxNode<'a>,
    columns: &HashMap<usize, Option<String>>,
    inside: impl Fn(SyntaxNode<'a>) -> Option<Vec<SyntaxNode<'a>>>,
) -> Vec<Site<'a>> {
    let (mut sites, mut pending) = (Vec::new(), vec![(root, None::<String>)]);
    while let Some((node, slot)) = pending.pop() {
        let column = columns.get(&node.0.id());
        let slot = column.cloned().unwrap_or(slot);
        let name = slot.as_deref().and_then(|slot| slot.strip_suffix('=')).unwrap_or_default();
        if node.is(grammar.uneditable) || names_an_expectation(name) || LABELS.contains(&name) && column.is_some() {
            continue;
        } else if let Some(inputs) = inside(node) {
            pending.extend(inputs.into_iter().rev().map(|input| (input, None)));
            continue;
        }
        pending.extend(children(grammar, node, slot.as_deref()).into_iter().rev());
        if grammar.wrapped(node).is_none() {
            sites.push(Site { node, slot, is_table: column == Some(&None) });
        }
    }
    sites
}

fn children<'a>(grammar: &Grammar, node: SyntaxNode<'a>, slot: Option<&str>) -> Vec<(SyntaxNode<'a>, Option<String>)> {
    let all = |slot: Option<String>| node.children().map(|child| (child, slot.clone())).collect();
    if let Some(call) = grammar.call(node) {
        let name = call.name.to_lowercase();
        let argument = |(position, argument): (usize, SyntaxNode<'a>)| match grammar.pair(argument) {
            Some(_) => (argument, Some(format!("{name}()"))),
            None => (argument, Some(format!("{name}({position})"))),
        };
        let is_input = |argument: &(SyntaxNode, _)| !PLUMBING.contains(&call.name) || argument.0.is(grammar.functions);
        let arguments = call.arguments.iter().copied().enumerate().map(argument).filter(is_input);
        call.receiver.map(|receiver| (receiver, None)).into_iter().chain(arguments).collect()
    } else if let Some((key, value)) = grammar.pair(node) {
        let of_a_keyword = slot.and_then(|slot| slot.strip_suffix("()")).filter(|_| !names_an_expectation(key));
        // Any request can be sent with the credentials of any other.
        let of_a_keyword = of_a_keyword.map(|name| if is_about_access(key) { "request" } else { name });
        let own = of_a_keyword.map_or(format!("{key}="), |name| format!("{name}({key})"));
        node.first()
            .filter(|key| key.is(grammar.strings))
            .map(|key| (key, None))
            .into_iter()
            .chain([(value, Some(own))])
            .collect()
    } else if let Some((target, value)) = grammar.assignment(node) {
        vec![(target, None), (value, Some(format!("{}=", target.text())))]
    } else if let Some(inner) = grammar.wrapped(node) {
        // A literal of a named type takes the fields of any other of that type.
        let typed = node.field("type").or(node.field("name")).map(|ty| format!("{}{{}}", ty.text()));
        vec![(inner, typed.or(slot.map(str::to_owned)))]
    } else if node.is(grammar.lists) || node.is(grammar.records) {
        let child = |child: SyntaxNode<'a>| {
            (child, slot.map(|slot| format!("{slot}{}", if child.is(grammar.pairs) { "" } else { "[]" })))
        };
        node.children().map(child).collect()
    } else if node.is(grammar.strings)
        || node.is("expression_statement") && node.first().is_some_and(|it| it.is(grammar.strings))
    {
        Vec::new()
    } else {
        all(None)
    }
}

/// The inputs of a test: all but its expectations.
pub(super) fn inputs_of<'a>(file: &'a TestFile, test: &DeclaredTest<'a>, checks: &[Check<'a>]) -> Vec<Site<'a>> {
    let inside = |node: SyntaxNode<'a>| {
        let check = checks.iter().find(|check| check.node == node)?;
        let subjects = check.subjects.iter().filter(|subject| !subject.is_surrounding).map(|subject| subject.node);
        let inputs = check.always_run.iter().chain(&check.inputs).copied().chain(subjects).collect_vec();
        Some(
            inputs
                .iter()
                .copied()
                .filter(|input| !inputs.iter().any(|outer| outer != input && outer.contains(*input)))
                .dedup()
                .collect(),
        )
    };
    sites(file.syntax.grammar(), test.body, &columns(file, test), inside)
}

/// Those of a test's tables.
fn columns<'a>(file: &'a TestFile, test: &DeclaredTest<'a>) -> HashMap<usize, Option<String>> {
    let (grammar, mut columns) = (file.syntax.grammar(), HashMap::new());
    for looped in checking_loops(file, test) {
        let Some((value, list)) = table(file, test, looped.over) else { continue };
        let fields = value.descendants().take_while(|node| *node != list).filter(|node| node.is("field_identifier"));
        let mut names = fields.map(SyntaxNode::text).collect_vec();
        if names.is_empty() && !grammar.capitalises_functions {
            names = looped.pattern.iter().flat_map(|pattern| grammar.names(*pattern)).collect();
        }
        columns.insert(list.0.id(), None);
        for row in list.children().map(|row| grammar.unwrapped(grammar.pair(row).map_or(row, |(_, value)| value))) {
            let cells = row.children().collect_vec();
            if let [name] = names[..] {
                columns.insert(row.0.id(), Some(format!("{name}=")));
            } else if cells.iter().any(|cell| cell.is(grammar.pairs)) {
                let keyed = cells.iter().filter_map(|cell| grammar.pair(*cell));
                columns.extend(keyed.map(|(key, value)| (value.0.id(), Some(format!("{key}=")))));
            } else if row.is(grammar.lists) {
                columns.insert(row.0.id(), None);
                columns.extend(cells.iter().zip(&names).map(|(cell, name)| (cell.0.id(), Some(format!("{name}=")))));
            }
        }
    }
    columns
}
