//! Finds the call or the request in a variant that a report gives as its input.

use itertools::Itertools;

use super::code::checks::has_effects;
use super::code::grammar::Grammar;
use super::code::splice::{Splice, spliced};
use crate::source::node::SyntaxNode;

/// The call that is looked at, or that which its variable comes from.
pub(super) fn call_behind<'a>(
    grammar: &Grammar,
    body: SyntaxNode<'a>,
    looked_at: SyntaxNode<'a>,
) -> Option<SyntaxNode<'a>> {
    let source = |node: &SyntaxNode<'a>| {
        let names = grammar.names(*node);
        let earlier = body.descendants().filter(|other| other.range().end <= node.range().start);
        let giving = earlier.filter_map(|other| grammar.assignment(other)).filter(|(target, value)| {
            grammar.has_a_call(*value) && grammar.names(*target).iter().any(|name| names.contains(name))
        });
        giving.last().map(|(_, value)| value)
    };
    std::iter::successors(Some(looked_at), source).find(|node| has_arguments(grammar, *node))
}

/// The last call that comes before what is looked at. With nothing looked at, the last that is a statement.
pub(super) fn last_call<'a>(
    grammar: &Grammar,
    body: SyntaxNode<'a>,
    looked_at: Option<SyntaxNode<'a>>,
) -> Option<SyntaxNode<'a>> {
    let is_wanted = |node: &SyntaxNode| match looked_at {
        Some(looked_at) => node.is(grammar.calls) && node.range().end <= looked_at.range().start,
        None => node.is("expression_statement"),
    };
    let calls = body.descendants().filter(is_wanted).filter(|node| has_arguments(grammar, *node));
    calls.max_by_key(|call| call.range().end).or(looked_at)
}

/// Its code, with each variable that holds a plain text or number spelled out, as those of a table's row do.
pub(super) fn with_literals(grammar: &Grammar, body: SyntaxNode, call: SyntaxNode) -> String {
    let start = call.range().start;
    let literal = |name: SyntaxNode| {
        let is_its_name = |node: &SyntaxNode| node.text() == name.text();
        let assignments = body.descendants().filter_map(|node| grammar.assignment(node));
        let (target, value) = assignments.filter(|(it, _)| is_its_name(it)).exactly_one().ok()?;
        // Anything else that names it may have changed it.
        let mut uses = grammar.name_nodes(body).into_iter().filter(is_its_name);
        let is_intact = !uses.any(|it| (target.range().end..start).contains(&it.range().start));
        let value = grammar.unwrapped(value);
        let is_plain = (value.is(grammar.strings) || value.is(grammar.numbers)) && grammar.names(value).is_empty();
        let range = name.range().start - start..name.range().end - start;
        (is_intact && is_plain).then(|| Splice { range, code: value.text().to_owned() })
    };
    let is_a_value = |name: &SyntaxNode| name.is("identifier") && *name != call;
    spliced(call.text(), grammar.name_nodes(call).into_iter().filter(is_a_value).filter_map(literal))
}

fn has_arguments(grammar: &Grammar, node: SyntaxNode) -> bool {
    node.descendants().filter_map(|inner| grammar.call(inner)).any(|call| !call.arguments.is_empty())
        && has_effects(grammar, node)
}
