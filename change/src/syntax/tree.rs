//! Parses a source file with tree-sitter, and reads its nodes.

use std::ops::RangeInclusive;

use tree_sitter::{Language, Node, Parser, Tree};

/// Larger files are generated or bundled, and are treated as having no grammar.
const MAX_SOURCE_BYTES: usize = 2 << 20;

pub(super) fn parse(grammar: &Language, source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).expect("the grammars are built for this version of tree-sitter");
    (source.len() <= MAX_SOURCE_BYTES).then(|| parser.parse(source, None))?
}

#[derive(Clone, Copy)]
pub(crate) struct SourceText<'a>(pub &'a str);

impl<'a> SourceText<'a> {
    pub(super) fn text(self, node: Node) -> &'a str {
        self.0.get(node.byte_range()).unwrap_or_default()
    }

    pub(super) fn field(self, node: Node, name: &str) -> Option<&'a str> {
        node.child_by_field_name(name).map(|child| self.text(child))
    }

    /// From the start of `node` up to `body`, on one line.
    pub(super) fn heading(self, node: Node, body: Option<Node>) -> String {
        let heading = match body {
            Some(body) => self.0.get(node.start_byte()..body.start_byte()).unwrap_or_default(),
            None => self.text(node).lines().next().unwrap_or_default(),
        };
        let heading = heading.split_whitespace().collect::<Vec<_>>().join(" ");
        heading[..heading.floor_char_boundary(400)].to_owned()
    }

    /// The siblings of the given kinds that stand directly above `node`, top first.
    pub(super) fn above(self, node: Node, kinds: &[&str]) -> Vec<&'a str> {
        let siblings = std::iter::successors(node.prev_sibling(), Node::prev_sibling);
        let above: Vec<_> = siblings.take_while(|sibling| kinds.contains(&sibling.kind())).collect();
        above.into_iter().rev().map(|sibling| self.text(sibling).trim_end()).collect()
    }
}

pub(super) fn children(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    (0..node.child_count()).filter_map(move |index| node.child(index))
}

pub(super) fn is_field(node: Node, parent: Node, name: &str) -> bool {
    parent.child_by_field_name(name) == Some(node)
}

/// The end of the `:` of a `case`.
pub(super) fn after_colon(case: Node) -> Option<usize> {
    children(case).find(|child| child.kind() == ":").map(|colon| colon.end_byte())
}

pub(super) fn rows(node: Node) -> RangeInclusive<u32> {
    node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1
}
