//! A node of a syntax tree, in any language.

use std::ops::Range;

use itertools::Itertools;

/// With the text that the tree is of.
#[derive(Clone, Copy)]
pub(crate) struct SyntaxNode<'a>(pub tree_sitter::Node<'a>, pub &'a str);

impl PartialEq for SyntaxNode<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<'a> SyntaxNode<'a> {
    pub(crate) fn kind(self) -> &'a str {
        self.0.kind()
    }

    /// `kinds` are separated by spaces.
    pub(crate) fn is(self, kinds: &str) -> bool {
        kinds.split(' ').contains(&self.kind())
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.0.byte_range()
    }

    /// Also of itself.
    pub(crate) fn contains(self, other: Self) -> bool {
        self.range().start <= other.range().start && other.range().end <= self.range().end
    }

    pub(crate) fn text(self) -> &'a str {
        self.1.get(self.0.byte_range()).unwrap_or_default()
    }

    pub(crate) fn field(self, name: &str) -> Option<Self> {
        Some(Self(self.0.child_by_field_name(name)?, self.1))
    }

    /// Without punctuation, keywords and comments.
    pub(crate) fn children(self) -> impl DoubleEndedIterator<Item = Self> {
        let all = self.0.named_children(&mut self.0.walk()).collect_vec();
        all.into_iter().filter(|child| !child.is_extra()).map(move |child| Self(child, self.1))
    }

    pub(crate) fn first(self) -> Option<Self> {
        self.children().next()
    }

    pub(crate) fn last(self) -> Option<Self> {
        self.children().next_back()
    }

    pub(crate) fn parent(self) -> Option<Self> {
        Some(Self(self.0.parent()?, self.1))
    }

    /// The nearest first.
    pub(crate) fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// Itself and all that is in it, in the order of the text.
    pub(crate) fn descendants(self) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.children().rev())))
    }

    /// Where it starts, with the nodes of these kinds that stand just before it.
    pub(crate) fn start_with(self, kinds: &str) -> usize {
        let before = std::iter::successors(self.0.prev_sibling(), tree_sitter::Node::prev_sibling);
        before.take_while(|node| Self(*node, self.1).is(kinds)).last().unwrap_or(self.0).start_byte()
    }

    /// What stands before it on its line, if that is only space.
    pub(crate) fn indent(self) -> Option<&'a str> {
        self.1[..self.0.start_byte()].rsplit('\n').next().filter(|before| before.trim().is_empty())
    }

    pub(crate) fn child(self, kind: &str) -> Option<Self> {
        self.children().find(|child| child.kind() == kind)
    }

    /// The children of a field, which may be missing.
    pub(crate) fn list(self, field: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.field(field).into_iter().flat_map(Self::children)
    }

    /// The operands of a chain of one operator, such as `a | b | c`, given the kind of its nodes.
    pub(crate) fn operands(self, kind: &str) -> Vec<Self> {
        let (mut operands, mut pending) = (Vec::new(), vec![self]);
        while let Some(node) = pending.pop() {
            if node.kind() == kind { pending.extend(node.children()) } else { operands.push(node) }
        }
        operands.reverse();
        operands
    }
}
