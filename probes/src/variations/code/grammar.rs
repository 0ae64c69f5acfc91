//! The parts of a syntax tree that every language has, under the names that one grammar gives them.

use crate::source::node::SyntaxNode;

/// Each list of kinds or words is separated by spaces.
pub(crate) struct Grammar {
    pub strings: &'static str,
    pub numbers: &'static str,
    pub calls: &'static str,
    /// An object first, and the name of its member last.
    pub members: &'static str,
    pub lists: &'static str,
    /// Whether a list has a length that its type fixes.
    pub has_fixed_length: fn(SyntaxNode) -> bool,
    /// They hold pairs.
    pub records: &'static str,
    /// A key first, and its value last.
    pub pairs: &'static str,
    pub assignments: &'static str,
    /// They stand for their last child.
    pub wrappers: &'static str,
    /// They hold statements, or the items of a file.
    pub blocks: &'static str,
    pub loops: &'static str,
    pub functions: &'static str,
    /// They hold tests, and do nothing else.
    pub groups: &'static str,
    /// They belong to the statement that follows them.
    pub preamble: &'static str,
    /// Nothing inside them is an input.
    pub uneditable: &'static str,
    /// The names that need no import.
    pub builtins: &'static str,
    pub truths: [&'static str; 2],
    /// What opens and closes a string of several lines.
    pub long_quotes: [&'static str; 2],
    /// Takes the place of a statement that cannot just be left out.
    pub nothing: &'static str,
    pub allows_empty_blocks: bool,
    /// Set where only the signature tells whether an argument may be null.
    pub null: Option<&'static str>,
    /// Makes an iterator of `{0}`.
    pub iterator: Option<&'static str>,
    pub has_keyword_arguments: bool,
    pub capitalises_functions: bool,
    /// Whether a new file beside a test's sees that file's declarations, and must not repeat them.
    pub shares_declarations: bool,
    pub is_compiled: bool,
}

pub(crate) struct Call<'a> {
    pub node: SyntaxNode<'a>,
    pub callee: SyntaxNode<'a>,
    /// A method's name, or else all of the callee.
    pub name: &'a str,
    pub receiver: Option<SyntaxNode<'a>>,
    /// With its brackets.
    pub list: SyntaxNode<'a>,
    pub arguments: Vec<SyntaxNode<'a>>,
}

impl Grammar {
    pub(crate) fn call<'a>(&self, node: SyntaxNode<'a>) -> Option<Call<'a>> {
        let list = node.is(self.calls).then(|| node.field("arguments"))??;
        let callee = node.first()?;
        let (receiver, name) = self.member(callee).map_or((None, callee), |(object, name)| (Some(object), name));
        let arguments = if list.is("arguments argument_list") { list.children().collect() } else { vec![list] };
        Some(Call { node, callee, name: name.text(), receiver, list, arguments })
    }

    pub(crate) fn member<'a>(&self, node: SyntaxNode<'a>) -> Option<(SyntaxNode<'a>, SyntaxNode<'a>)> {
        node.is(self.members).then(|| node.first().zip(node.last()))?
    }

    /// The key is without its quotes.
    pub(crate) fn pair<'a>(&self, node: SyntaxNode<'a>) -> Option<(&'a str, SyntaxNode<'a>)> {
        node.is(self.pairs).then(|| Some((node.first()?.text().trim_matches(['"', '\'']), node.last()?)))?
    }

    /// What is assigned to, and the value.
    pub(crate) fn assignment<'a>(&self, node: SyntaxNode<'a>) -> Option<(SyntaxNode<'a>, SyntaxNode<'a>)> {
        let any = |fields: &[&str]| fields.iter().find_map(|field| node.field(field));
        node.is(self.assignments).then(|| any(&["left", "name", "pattern"]).zip(any(&["right", "value"])))?
    }

    pub(crate) fn unwrapped<'a>(&self, mut node: SyntaxNode<'a>) -> SyntaxNode<'a> {
        while let Some(inner) = self.wrapped(node) {
            node = inner;
        }
        node
    }

    /// A list of several expressions stands for none of them.
    pub(crate) fn wrapped<'a>(&self, node: SyntaxNode<'a>) -> Option<SyntaxNode<'a>> {
        let is_several = node.is("expression_list") && node.0.named_child_count() > 1;
        (node.is(self.wrappers) && !is_several).then(|| node.last())?
    }

    /// The variable at the start of a chain of members, indexes and calls.
    pub(crate) fn root<'a>(&self, node: SyntaxNode<'a>) -> Option<SyntaxNode<'a>> {
        std::iter::successors(Some(node), |node| self.unwrapped(*node).first()).find(|node| node.is("identifier"))
    }

    pub(crate) fn has_a_call(&self, node: SyntaxNode) -> bool {
        node.descendants().any(|inner| inner.is(self.calls))
    }

    /// The variables and functions that it names. Members and keys are not among them.
    pub(crate) fn names<'a>(&self, node: SyntaxNode<'a>) -> Vec<&'a str> {
        self.name_nodes(node).into_iter().map(SyntaxNode::text).collect()
    }

    pub(crate) fn name_nodes<'a>(&self, node: SyntaxNode<'a>) -> Vec<SyntaxNode<'a>> {
        let (mut names, mut pending) = (Vec::new(), vec![node]);
        while let Some(node) = pending.pop() {
            match self.pair(node).map(|(_, value)| value).or(self.member(node).map(|(object, _)| object)) {
                Some(inner) => pending.push(inner),
                None if node.is("identifier shorthand_property_identifier this") => names.push(node),
                None => pending.extend(node.children().rev()),
            }
        }
        names
    }

    /// The statement that consists of this expression, or else the node itself.
    pub(crate) fn statement<'a>(&self, node: SyntaxNode<'a>) -> SyntaxNode<'a> {
        let mut holders = node.ancestors().skip_while(|outer| outer.is("await await_expression"));
        holders.next().filter(|outer| outer.is("expression_statement")).unwrap_or(node)
    }
}
