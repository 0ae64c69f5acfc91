//! One file of source, and the syntax of its symbols.

use std::cell::OnceCell;

use breaker_change::syntax::{self, Symbol};
use breaker_runners::Language;
use camino::Utf8PathBuf;
use itertools::Itertools;

pub(crate) struct SourceFile {
    pub path: Utf8PathBuf,
    pub text: String,
    pub symbols: Vec<Symbol>,
    pub is_changed: bool,
    tree: OnceCell<Option<tree_sitter::Tree>>,
}

/// A node of a syntax tree, with the text that the tree is of.
#[derive(Clone, Copy)]
pub(crate) struct SyntaxNode<'a>(pub tree_sitter::Node<'a>, pub &'a str);

impl SourceFile {
    pub(crate) fn new(path: Utf8PathBuf, text: String, is_changed: bool) -> Option<Self> {
        let symbols = syntax::symbols(Language::of(&path)?, &text);
        Some(Self { path, text, symbols, is_changed, tree: OnceCell::new() })
    }

    pub(crate) fn source_of(&self, symbol: &Symbol) -> String {
        self.text.lines().skip(*symbol.lines.start() as usize - 1).take(symbol.lines.clone().count()).join("\n")
    }

    pub(crate) fn node_of(&self, symbol: &Symbol) -> Option<SyntaxNode<'_>> {
        // Read as TypeScript, a parameter has one form, and Flow's annotations are no errors.
        let language =
            Language::of(&self.path).map(|own| if own == Language::JavaScript { Language::Tsx } else { own });
        let tree = self.tree.get_or_init(|| syntax::syntax_tree(language?, &self.text)).as_ref()?;
        Some(SyntaxNode(tree.root_node().descendant_for_byte_range(symbol.bytes.start, symbol.bytes.end)?, &self.text))
    }
}

impl<'a> SyntaxNode<'a> {
    pub(crate) fn kind(self) -> &'a str {
        self.0.kind()
    }

    pub(crate) fn text(self) -> &'a str {
        self.1.get(self.0.byte_range()).unwrap_or_default()
    }

    pub(crate) fn field(self, name: &str) -> Option<Self> {
        Some(Self(self.0.child_by_field_name(name)?, self.1))
    }

    /// Without punctuation, keywords and comments.
    pub(crate) fn children(self) -> impl Iterator<Item = Self> {
        let all = (0..self.0.child_count()).filter_map(move |index| self.0.child(index));
        all.filter(|child| child.is_named() && !child.is_extra()).map(move |child| Self(child, self.1))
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
