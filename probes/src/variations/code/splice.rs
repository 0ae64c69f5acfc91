//! Replaces stretches of source code.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;

use super::grammar::Grammar;
use crate::source::node::SyntaxNode;

#[derive(Debug, Clone)]
pub(crate) struct Splice {
    pub range: Range<usize>,
    pub code: String,
}

impl Splice {
    pub(crate) fn replacing(node: SyntaxNode, code: impl Into<String>) -> Self {
        Self { range: node.range(), code: code.into() }
    }

    pub(crate) fn inserting(at: usize, code: impl Into<String>) -> Self {
        Self { range: at..at, code: code.into() }
    }

    /// Puts a line before a statement. `None` if that does not start its own.
    pub(crate) fn before(statement: SyntaxNode, line: &str) -> Option<Self> {
        Some(Self::inserting(statement.range().start, format!("{line}\n{}", statement.indent()?)))
    }
}

/// A splice that starts inside another is left out.
pub(crate) fn spliced(text: &str, splices: impl IntoIterator<Item = Splice>) -> String {
    let (mut result, mut at) = (String::new(), 0);
    let order = |Splice { range, .. }: &Splice| (range.start, !range.is_empty(), Reverse(range.end));
    for Splice { range, code } in splices.into_iter().sorted_by_key(order) {
        if range.start >= at {
            result.extend([&text[at..range.start], &code]);
            at = range.end;
        }
    }
    result + &text[at..]
}

/// Takes these statements out, each with the space and the comments before it.
pub(crate) fn removing(grammar: &Grammar, nodes: &[SyntaxNode]) -> Vec<Splice> {
    let statements = nodes.iter().map(|node| (*node, grammar.statement(*node))).collect_vec();
    let is_removed = |node: SyntaxNode| statements.iter().any(|(_, statement)| *statement == node);
    let splice = |&(node, statement): &(SyntaxNode, SyntaxNode)| {
        let is_needed = |block: &SyntaxNode| {
            !grammar.allows_empty_blocks && block.first() == Some(statement) && block.children().all(is_removed)
        };
        match statement.parent().filter(|block| block.is(grammar.blocks) && !is_needed(block)) {
            Some(_) => {
                let start = statement.1[..statement.start_with(grammar.preamble)].trim_end().len();
                Splice { range: start..statement.range().end, code: String::new() }
            }
            None => Splice::replacing(node, grammar.nothing),
        }
    };
    statements.iter().map(splice).collect()
}

/// The statements of a test that can have no effect on `node`, since they come after it and outside any loop around it.
pub(crate) fn statements_after<'a>(
    grammar: &Grammar,
    body: SyntaxNode<'a>,
    node: SyntaxNode<'a>,
) -> Vec<SyntaxNode<'a>> {
    let around = node.ancestors().take_while(|outer| body.contains(*outer)).collect_vec();
    if around.iter().any(|outer| outer.is(grammar.functions)) || body.text().contains(".plan(") {
        return Vec::new();
    }
    let outside_loops = around.iter().rev().take_while(|outer| !outer.is(grammar.loops));
    let later = outside_loops.filter(|outer| outer.is(grammar.blocks)).flat_map(|block| block.children());
    // These end the test, or can be called before they are declared.
    let is_needed = |statement: &SyntaxNode| {
        statement.is("function_declaration function_item")
            || regex::regex!(r"\b(done|end|close|Close)\b|^Ok\(").is_match(statement.text())
    };
    later.filter(|statement| statement.range().start >= node.range().end && !is_needed(statement)).collect()
}
