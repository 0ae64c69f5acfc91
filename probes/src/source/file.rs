//! One file of source, and the syntax of its symbols.

use std::cell::OnceCell;
use std::ops::Range;

use breaker_change::syntax::{self, Symbol};
use breaker_runners::Language;
use camino::Utf8PathBuf;
use itertools::Itertools;

use super::node::SyntaxNode;

pub(crate) struct SourceFile {
    pub path: Utf8PathBuf,
    pub text: String,
    pub symbols: Vec<Symbol>,
    pub is_changed: bool,
    tree: OnceCell<Option<tree_sitter::Tree>>,
}

impl SourceFile {
    pub(crate) fn new(path: Utf8PathBuf, text: String, is_changed: bool) -> Option<Self> {
        let symbols = syntax::symbols(Language::of(&path)?, &text);
        Some(Self { path, text, symbols, is_changed, tree: OnceCell::new() })
    }

    pub(crate) fn source_of(&self, symbol: &Symbol) -> String {
        self.text.lines().skip(*symbol.lines.start() as usize - 1).take(symbol.lines.clone().count()).join("\n")
    }

    pub(crate) fn node_of(&self, symbol: &Symbol) -> Option<SyntaxNode<'_>> {
        self.node_at(symbol.bytes.clone())
    }

    /// The smallest that holds these bytes.
    pub(crate) fn node_at(&self, bytes: Range<usize>) -> Option<SyntaxNode<'_>> {
        // Read as TypeScript, a parameter has one form, and Flow's annotations are no errors.
        let language =
            Language::of(&self.path).map(|own| if own == Language::JavaScript { Language::Tsx } else { own });
        let tree = self.tree.get_or_init(|| syntax::syntax_tree(language?, &self.text)).as_ref()?;
        Some(SyntaxNode(tree.root_node().descendant_for_byte_range(bytes.start, bytes.end)?, &self.text))
    }
}
