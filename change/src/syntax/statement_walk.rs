//! Splits a file into statements, each with the tokens that have an effect at run time and a way to see that it ran.

use tree_sitter::Node;

use super::rules::LanguageRules;
use super::statement::{NodeRole, Statement};
use super::tree::{SourceText, rows};

/// What is nested deeper is a part of the statement around it.
const MAX_DEPTH: usize = 500;
const CLOSING: &[&str] = &[")", "]", "}", ">"];
/// A line that has nothing else is no line of code.
const PUNCTUATION: &[&str] = &["(", ")", "[", "]", "{", "}", ",", ";", ":"];
/// Where brackets around a whole expression cannot change its meaning.
const WHOLE_VALUES: &[&str] = &["assignment", "variable_declarator", "let_declaration", "argument_list", "arguments"];

/// In source order. It walks with a cursor, because a change can nest as deeply as it likes.
pub(super) fn statements<'a>(rules: &dyn LanguageRules, root: Node, source: SourceText<'a>) -> Vec<Statement<'a>> {
    let (mut statements, mut open) = (Vec::<Statement>::new(), Vec::<(usize, usize)>::new());
    let (mut cursor, mut above) = (root.walk(), Vec::<Node>::new());
    loop {
        let node = cursor.node();
        let role =
            if (1..MAX_DEPTH).contains(&above.len()) { rules.role(node, &above, source) } else { NodeRole::Plain };
        let is_inert = matches!(role, NodeRole::Inert);
        let started = match (role, open.last()) {
            (NodeRole::Statement(whole, run_check), _) => Some((whole, run_check)),
            (NodeRole::Member, Some((around, _))) => Some((node, statements[*around].run_check.clone())),
            _ => None,
        };
        if let Some((whole, run_check)) = started {
            let is_import = ["import", "use_declaration"].iter().any(|start| node.kind().starts_with(start));
            let (span, depth) = (rows(whole), open.len());
            let around = open.last().map_or(&[][..], |(around, _)| &statements[*around].tokens);
            let branch = around.iter().filter(|token| matches!(**token, "else" | "finally")).count();
            open.push((statements.len(), above.len()));
            let (tokens, lines) = Default::default();
            statements.push(Statement { tokens, lines, span, depth, branch, run_check, is_import });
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
    fn add(&mut self, token: Node, source: SourceText<'a>) {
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
