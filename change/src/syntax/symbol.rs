//! A function, a type or another declaration of a source file.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use tree_sitter::Node;

use super::tree::rows;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum SymbolKind {
    Function,
    Type,
    /// A Rust `impl` block, apart from its functions.
    Impl,
    Constant,
    Macro,
    /// Whatever in the file belongs to no other symbol.
    TopLevel,
}

#[derive(Debug, Clone)]
pub struct Symbol {
    pub kind: SymbolKind,
    pub name: String,
    /// The type, or the function, that it is declared in.
    pub owner: Option<String>,
    /// The trait that a Rust function implements, with its arguments.
    pub implements: Option<String>,
    pub lines: RangeInclusive<u32>,
    /// Those of the node that declares it.
    pub bytes: Range<usize>,
    pub signature: String,
    pub docs: String,
    pub public: bool,
    /// Part of a test module within a product file.
    pub is_test: bool,
    /// Differs when its own code does: not its comments, its layout or the symbols inside it.
    pub fingerprint: u64,
    /// The identifiers in its own code.
    pub mentions: BTreeSet<String>,
    /// The string literals in its own code, without their quotes.
    pub strings: Vec<String>,
    /// What to insert, and at which bytes, to mark it. `{id}` stands for its number. Empty if it cannot be marked.
    pub marker: Vec<(usize, String)>,
}

impl Symbol {
    pub(super) fn new(kind: SymbolKind, name: &str, node: Node) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            owner: None,
            implements: None,
            lines: rows(node),
            bytes: node.byte_range(),
            signature: String::new(),
            docs: String::new(),
            public: false,
            is_test: false,
            fingerprint: 0,
            mentions: BTreeSet::new(),
            strings: Vec::new(),
            marker: Vec::new(),
        }
    }
}
