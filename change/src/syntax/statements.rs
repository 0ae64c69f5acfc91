//! Splits a file into statements, each with the tokens that have an effect at run time and a way to see that it ran.

use std::ops::RangeInclusive;

use tree_sitter::Node;

use super::{Grammar, Source};

/// What is nested deeper is a part of the statement around it.
const MAX_DEPTH: usize = 500;
const CLOSING: &[&str] = &[")", "]", "}", ">"];
/// A line that has nothing else is no line of code.
const PUNCTUATION: &[&str] = &["(", ")", "[", "]", "{", "}", ",", ";", ":"];
/// Where brackets around a whole expression cannot change its meaning.
const WHOLE_VALUES: &[&str] = &["assignment", "variable_declarator", "let_declaration", "argument_list", "arguments"];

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
    pub witness: Witness,
    pub is_import: bool,
}

/// What shows that a statement ran.
#[derive(Debug, Clone)]
pub(crate) enum Witness {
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
pub(super) enum Part<'tree> {
    /// It has no effect at run time.
    Inert,
    /// It starts a statement, which spans this node.
    Statement(Node<'tree>, Witness),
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

    pub(super) fn starting(self, node: Node<'_>) -> Part<'_> {
        Part::Statement(node, Witness::Marker(self))
    }
}

/// In source order. It walks with a cursor, because a change can nest as deeply as it likes.
pub(super) fn of<'a>(grammar: &dyn Grammar, root: Node, source: Source<'a>) -> Vec<Statement<'a>> {
    let (mut statements, mut open) = (Vec::<Statement>::new(), Vec::<(usize, usize)>::new());
    let (mut cursor, mut above) = (root.walk(), Vec::<Node>::new());
    loop {
        let node = cursor.node();
        let part = if (1..MAX_DEPTH).contains(&above.len()) { grammar.part(node, &above, source) } else { Part::Plain };
        let is_inert = matches!(part, Part::Inert);
        let started = match (part, open.last()) {
            (Part::Statement(whole, witness), _) => Some((whole, witness)),
            (Part::Member, Some((around, _))) => Some((node, statements[*around].witness.clone())),
            _ => None,
        };
        if let Some((whole, witness)) = started {
            let is_import = ["import", "use_declaration"].iter().any(|start| node.kind().starts_with(start));
            let (span, depth) = (rows(whole), open.len());
            let around = open.last().map_or(&[][..], |(around, _)| &statements[*around].tokens);
            let branch = around.iter().filter(|token| matches!(**token, "else" | "finally")).count();
            open.push((statements.len(), above.len()));
            statements.push(Statement {
                tokens: Vec::new(),
                lines: Vec::new(),
                span,
                depth,
                branch,
                witness,
                is_import,
            });
        }
        if !is_inert && node.kind() != "string_content" && cursor.goto_first_child() {
            above.push(node);
            continue;
        }
        if let Some((innermost, _)) = open.last().filter(|_| !is_inert && !is_layout(node, &above)) {
            statements[*innermost].add(node, source);
        }
        loop {
            open.pop_if(|(_, depth)| *depth == above.len());
            if cursor.goto_next_sibling() {
                break;
            } else if !cursor.goto_parent() {
                statements.retain(|statement| !statement.tokens.is_empty());
                return statements;
            }
            above.pop();
        }
    }
}

impl<'a> Statement<'a> {
    fn add(&mut self, token: Node, source: Source<'a>) {
        // Either kind of quote makes the same string.
        let text = match (token.kind(), source.text(token)) {
            ("string_start", text) if text.starts_with(char::is_alphabetic) => text.trim_end_matches(['"', '\'']),
            ("string_start" | "string_end" | "'", _) => "\"",
            (_, text) => text,
        };
        self.tokens.push(text);
        if !PUNCTUATION.contains(&token.kind()) {
            let known = self.lines.last().copied().unwrap_or(0);
            self.lines.extend(rows(token).filter(|line| *line > known));
        }
    }
}

fn rows(node: Node) -> RangeInclusive<u32> {
    node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1
}

/// Whether a formatter may add or drop the token.
fn is_layout(token: Node, above: &[Node]) -> bool {
    let mut kinds = above.iter().rev().map(Node::kind);
    let (parent, grandparent) = (kinds.next().unwrap_or_default(), kinds.next().unwrap_or_default());
    match token.kind() {
        "\n" | "line_continuation" => true,
        ";" => !matches!(parent, "array_expression" | "token_tree" | "if_statement" | "for_clause"),
        // Without its comma, a tuple of one differs in nothing else.
        "," if (parent.starts_with("tuple")
            || matches!(parent, "expression_list" | "pattern_list" | "expression_statement"))
            && above.last().is_some_and(|tuple| tuple.named_child_count() == 1) =>
        {
            false
        }
        "," => parent != "subscript" && token.next_sibling().is_none_or(|next| CLOSING.contains(&next.kind())),
        "(" | ")" if parent == "parenthesized_expression" => {
            grandparent.ends_with("_statement") || WHOLE_VALUES.contains(&grandparent)
        }
        "(" | ")" => parent == "import_from_statement",
        _ => false,
    }
}
