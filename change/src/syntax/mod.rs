//! The functions and types of one source file, whatever its language.

mod conditions;
mod go;
mod javascript;
mod python;
mod rust;
mod statements;
mod test_code;
mod walk;

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use breaker_runners::Language;
use camino::Utf8Path;
use itertools::Itertools;
use tree_sitter::Node;

pub(crate) use self::conditions::{Condition, conditions};
pub(crate) use self::go::marker_file as go_marker_file;
pub(crate) use self::rust::{InlineTests, inline_tests};
use self::statements::Part;
pub(crate) use self::statements::{Marker, Statement, Witness};
pub use self::test_code::{TestCode, source_of_test};

/// Larger files are generated or bundled, and are treated as having no grammar.
const MAX_SOURCE_BYTES: usize = 2 << 20;
/// The keywords in a list of exports.
const LIST_WORDS: &[&str] =
    &["pub", "use", "mod", "crate", "self", "export", "exports", "module", "from", "import", "as"];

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
    fn new(kind: SymbolKind, name: &str, node: Node) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            owner: None,
            implements: None,
            lines: node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1,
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

    pub fn qualified_name(&self, language: Language) -> String {
        let separator = if language == Language::Rust { "::" } else { "." };
        self.owner.as_ref().map_or_else(|| self.name.clone(), |owner| format!("{owner}{separator}{}", self.name))
    }
}

pub fn has_grammar(path: &Utf8Path) -> bool {
    Language::of(path).and_then(grammar).is_some()
}

fn grammar(language: Language) -> Option<(&'static dyn Grammar, tree_sitter::Language)> {
    let (grammar, parser): (&dyn Grammar, _) = match language {
        Language::Rust => (&rust::Rust, tree_sitter_rust::LANGUAGE),
        Language::TypeScript => (&javascript::JavaScript, tree_sitter_typescript::LANGUAGE_TYPESCRIPT),
        Language::Tsx => (&javascript::JavaScript, tree_sitter_typescript::LANGUAGE_TSX),
        Language::JavaScript => (&javascript::JavaScript, tree_sitter_javascript::LANGUAGE),
        Language::Python => (&python::Python, tree_sitter_python::LANGUAGE),
        Language::Go => (&go::Go, tree_sitter_go::LANGUAGE),
        _ => return None,
    };
    Some((grammar, parser.into()))
}

fn parse(language: Language, source: &str) -> Option<(&'static dyn Grammar, tree_sitter::Tree)> {
    let (grammar, parser) = grammar(language).filter(|_| source.len() <= MAX_SOURCE_BYTES)?;
    let mut reader = tree_sitter::Parser::new();
    reader.set_language(&parser).expect("the grammars are built for this version of tree-sitter");
    Some((grammar, reader.parse(source, None)?))
}

pub fn syntax_tree(language: Language, source: &str) -> Option<tree_sitter::Tree> {
    parse(language, source).map(|(_, tree)| tree)
}

/// Every symbol of a file in source order, starting with the top level.
pub fn symbols(language: Language, source: &str) -> Vec<Symbol> {
    parse(language, source)
        .map_or_else(Vec::new, |(grammar, tree)| walk::symbols(grammar, tree.root_node(), Source(source)))
}

/// `None` if the file cannot be parsed.
pub(crate) fn statements(language: Language, source: &str) -> Option<Vec<Statement<'_>>> {
    parse(language, source).map(|(grammar, tree)| statements::of(grammar, tree.root_node(), Source(source)))
}

/// The names that other files can use: what it declares as public, and what it passes on.
pub(crate) fn exports(path: &Utf8Path, source: &str) -> BTreeSet<String> {
    let Some(language) = Language::of(path) else { return BTreeSet::new() };
    let public = symbols(language, source).into_iter().filter(|symbol| symbol.public && !symbol.is_test);
    let passes_on = |statement: &Statement| {
        let tokens = &statement.tokens[..];
        let is_a_list = matches!(tokens, ["pub", "use" | "mod", ..] | ["export", "{" | "*", ..] | ["__all__", ..]);
        statement.depth == 0
            && (is_a_list
                || statement.is_import && path.ends_with("__init__.py")
                || tokens.iter().take(3).contains(&"exports") && !tokens.contains(&"function"))
    };
    let lists = statements(language, source).into_iter().flatten().filter(passes_on);
    let listed = lists
        .flat_map(|list| list.tokens)
        .filter(|token| token.starts_with(char::is_alphabetic) && !LIST_WORDS.contains(token));
    public.map(|symbol| symbol.qualified_name(language)).chain(listed.map(str::to_owned)).collect()
}

/// Whether two versions of a file are known to differ only in comments and layout.
pub fn is_same_code(path: &Utf8Path, one: &str, other: &str) -> bool {
    let Some(language) = Language::of(path) else { return false };
    let [one, other] = [one, other].map(|text| {
        symbols(language, text)
            .into_iter()
            .map(|symbol| (symbol.name, symbol.signature, symbol.fingerprint))
            .collect::<Vec<_>>()
    });
    !one.is_empty() && one == other
}

/// Whether a test that stands among the code of `old` is different in `new`, or gone.
pub fn alters_inline_tests(path: &Utf8Path, old: &str, new: &str) -> bool {
    let Some(language) = Language::of(path) else { return false };
    let [old, new] = [old, new].map(|text| {
        let tests =
            symbols(language, text).into_iter().filter(|symbol| symbol.is_test && symbol.kind == SymbolKind::Function);
        tests.map(|test| (test.name, test.fingerprint)).collect::<BTreeSet<_>>()
    });
    !old.is_subset(&new)
}

trait Grammar {
    /// The symbol that `node` declares. `within` is the innermost symbol around it.
    fn declared(&self, node: Node, source: Source, within: &Symbol) -> Option<Symbol>;

    /// Whether the node is documentation, or is accounted for by the declaration that follows it.
    fn is_aside(&self, node: Node, source: Source) -> bool;

    /// `above` are the nodes around it, from the root down. There is at least one.
    fn part<'tree>(&self, node: Node<'tree>, above: &[Node<'tree>], source: Source) -> Part<'tree>;
}

#[derive(Clone, Copy)]
struct Source<'a>(&'a str);

impl<'a> Source<'a> {
    fn text(self, node: Node) -> &'a str {
        self.0.get(node.byte_range()).unwrap_or_default()
    }

    fn field(self, node: Node, name: &str) -> Option<&'a str> {
        node.child_by_field_name(name).map(|child| self.text(child))
    }

    /// From the start of `node` up to `body`, on one line.
    fn heading(self, node: Node, body: Option<Node>) -> String {
        let heading = match body {
            Some(body) => self.0.get(node.start_byte()..body.start_byte()).unwrap_or_default(),
            None => self.text(node).lines().next().unwrap_or_default(),
        };
        let heading = heading.split_whitespace().collect::<Vec<_>>().join(" ");
        heading[..heading.floor_char_boundary(400)].to_owned()
    }

    /// The siblings of the given kinds that stand directly above `node`, top first.
    fn above(self, node: Node, kinds: &[&str]) -> Vec<&'a str> {
        let siblings = std::iter::successors(node.prev_sibling(), Node::prev_sibling);
        let mut above: Vec<_> = siblings
            .take_while(|sibling| kinds.contains(&sibling.kind()))
            .map(|sibling| self.text(sibling).trim_end())
            .collect();
        above.reverse();
        above
    }
}

fn children(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    (0..node.child_count()).filter_map(move |index| node.child(index))
}

fn is_field(node: Node, parent: Node, name: &str) -> bool {
    parent.child_by_field_name(name) == Some(node)
}

/// The end of the `:` of a `case`.
fn after_colon(case: Node) -> Option<usize> {
    children(case).find(|child| child.kind() == ":").map(|colon| colon.end_byte())
}

#[cfg(test)]
mod tests;
