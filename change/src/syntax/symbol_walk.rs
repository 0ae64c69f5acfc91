//! One pass over a syntax tree that gives every token to the innermost symbol around it.

use std::hash::{DefaultHasher, Hash, Hasher};

use tree_sitter::Node;

use super::rules::LanguageRules;
use super::symbol::{Symbol, SymbolKind};
use super::tree::SourceText;

/// Tokens that a formatter adds, drops or swaps.
const LAYOUT: &[&str] = &[",", ";", "\"", "'", "string_end"];
/// Where a `;` is none of those: it tells `[0; 3]` from `[0, 3]`.
const REPETITIONS: &[&str] = &["array_expression", "token_tree"];
/// What is nested deeper is a part of the symbol around it, since looking upwards costs as much as the depth.
const MAX_SYMBOL_DEPTH: usize = 500;

struct OpenSymbol {
    index: usize,
    depth: usize,
    hasher: DefaultHasher,
}

/// Walks with a cursor, not by recursion, because a change can nest as deeply as it likes.
pub(super) fn symbols(rules: &dyn LanguageRules, root: Node, source: SourceText) -> Vec<Symbol> {
    let mut symbols = vec![Symbol::new(SymbolKind::TopLevel, "(top level)", root)];
    let mut open = vec![OpenSymbol { index: 0, depth: 0, hasher: DefaultHasher::new() }];
    let (mut cursor, mut above) = (root.walk(), Vec::new());
    loop {
        let (node, depth) = (cursor.node(), above.len());
        let kind = node.kind();
        let may_declare = node.is_named() && depth <= MAX_SYMBOL_DEPTH;
        if !(may_declare && rules.is_outside_the_code(node, source)) {
            let within = &symbols[open.last().map_or(0, |innermost| innermost.index)];
            if let Some(mut symbol) = may_declare.then(|| rules.declared(node, source, within)).flatten() {
                symbol.is_test |= within.is_test;
                open.push(OpenSymbol { index: symbols.len(), depth, hasher: DefaultHasher::new() });
                symbols.push(symbol);
            }
            let innermost = open.last_mut().expect("the top level closes last");
            if kind != "string_content" && cursor.goto_first_child() {
                // Without its comma, a tuple of one differs in nothing else.
                kind.hash(&mut innermost.hasher);
                above.push(kind);
                continue;
            }
            let is_telling = kind == ";" && above.last().is_some_and(|parent| REPETITIONS.contains(parent));
            if is_telling || !LAYOUT.contains(&kind) {
                note_token(node, source, depth - innermost.depth, &mut innermost.hasher, &mut symbols[innermost.index]);
            }
        }
        loop {
            while let Some(OpenSymbol { index, mut hasher, .. }) =
                open.pop_if(|innermost| innermost.depth == above.len())
            {
                symbols[index].fingerprint.hash(&mut hasher);
                symbols[index].fingerprint = hasher.finish();
            }
            if cursor.goto_next_sibling() {
                break;
            }
            if !cursor.goto_parent() {
                return symbols;
            }
            above.pop();
        }
    }
}

/// Depth is part of the fingerprint, since in Python moving a line out of a block changes no token.
fn note_token(token: Node, source: SourceText, depth: usize, hasher: &mut DefaultHasher, symbol: &mut Symbol) {
    let text = source.text(token);
    match token.kind() {
        "string_start" => return text.trim_end_matches(['"', '\'']).hash(hasher),
        "string_content" | "string_fragment" | "interpreted_string_literal_content" => {
            symbol.strings.push(text.to_owned())
        }
        kind if kind.ends_with("identifier")
            || kind.ends_with("identifier_pattern")
            || matches!(kind, "super" | "crate") =>
        {
            symbol.mentions.insert(text.to_owned());
        }
        _ => {}
    }
    // Without its own name, a symbol can be recognised after it has been renamed.
    (if text == symbol.name { "" } else { text }, depth).hash(hasher);
}
