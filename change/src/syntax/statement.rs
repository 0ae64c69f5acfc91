//! A statement, and the marker that shows it to have run.

use std::ops::RangeInclusive;

use tree_sitter::Node;

/// One statement, without those that are nested in it.
#[derive(Debug)]
pub(crate) struct Statement<'a> {
    /// Without comments, layout and annotations.
    pub tokens: Vec<&'a str>,
    /// The lines that those tokens stand on.
    pub lines: Vec<u32>,
    /// With what is nested in it.
    pub span: RangeInclusive<u32>,
    /// How many statements are around it.
    pub depth: usize,
    /// How many of the clauses of the statement around it, such as `else`, come before it.
    pub branch: usize,
    pub run_check: RunCheck,
    pub is_import: bool,
}

/// What shows that a statement ran.
#[derive(Debug, Clone)]
pub(crate) enum RunCheck {
    Marker(Marker),
    /// Nothing runs a declaration of a compiled language, but code that uses its name may.
    Declaration(Option<String>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Marker {
    /// The line and the column of what it stands for.
    pub position: (usize, usize),
    /// One insertion, or two that go around something, at these bytes. `{id}` stands for its number.
    pub code: Vec<(usize, String)>,
    /// An insertion that it needs, and that other markers share.
    pub shared: Option<(usize, &'static str)>,
}

/// What a node is to the statement around it.
pub(crate) enum NodeRole<'tree> {
    /// It has no effect at run time.
    Inert,
    /// It starts a statement, which spans this node.
    Statement(Node<'tree>, RunCheck),
    /// A statement that runs whenever the one around it does, such as a member of a class.
    Member,
    Plain,
}

impl Marker {
    pub(super) fn new(node: Node, code: impl IntoIterator<Item = (usize, String)>) -> Self {
        let start = node.start_position();
        Self { position: (start.row + 1, start.column + 1), code: code.into_iter().collect(), shared: None }
    }

    pub(super) fn around(node: Node, before: String, after: &str) -> Self {
        Self::new(node, [(node.start_byte(), before), (node.end_byte(), after.to_owned())])
    }

    pub(super) fn starting(self, node: Node<'_>) -> NodeRole<'_> {
        NodeRole::Statement(node, RunCheck::Marker(self))
    }
}
