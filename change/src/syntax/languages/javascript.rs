//! The declarations and statements of JavaScript and TypeScript, whose grammars name them alike.

use breaker_runners::{Language, Tree};
use camino::Utf8Path;
use serde_json::{Map, Value};
use tree_sitter::Node;

use crate::syntax::rules::LanguageRules;
use crate::syntax::statement::{Marker, NodeRole};
use crate::syntax::symbol::{Symbol, SymbolKind};
use crate::syntax::test_words::TestInProject;
use crate::syntax::tree::{SourceText, after_colon, children, is_field};
use crate::words::is_among;

/// Written with `Reflect` so that it also passes a type checker, whatever types the project has.
const ENTER: &str =
    r#"const breakerLeave = Reflect.get(Reflect.get(globalThis, "process") ?? {}, "breakerMark")?.({id}, globalThis);"#;
const PASSING: &str = r#"Reflect.get(Reflect.get(globalThis, "process") ?? {}, "breakerMark")?.({id}, globalThis)?.()"#;
const TYPES: &str = "interface_declaration type_alias_declaration ambient_declaration function_signature \
    method_signature abstract_method_signature index_signature implements_clause type_parameters \
    type_arguments";
const FUNCTION_VALUES: &[&str] = &["function_expression", "arrow_function", "generator_function"];
/// The keys of `package.json` that hold a runner's settings.
const RUNNER_KEYS: &[&str] = &["jest", "mocha", "ava", "tap"];

pub(super) struct JavaScript;

impl LanguageRules for JavaScript {
    fn grammar(&self, language: Language) -> Option<tree_sitter::Language> {
        match language {
            Language::JavaScript => Some(tree_sitter_javascript::LANGUAGE.into()),
            Language::TypeScript => Some(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
            Language::Tsx => Some(tree_sitter_typescript::LANGUAGE_TSX.into()),
            _ => None,
        }
    }

    fn declared(&self, node: Node, source: SourceText, within: &Symbol) -> Option<Symbol> {
        let (kind, path, value) = declaration(node, source, within)?;
        let mut parts =
            path.split('.').map(str::trim).filter(|part| !matches!(*part, "prototype" | "module" | "exports" | "this"));
        let name = parts.next_back().or(source.field(value, "name")).unwrap_or("default");
        let statement = statement_of(node);
        let is_exported = statement.kind() == "export_statement" || path.split('.').any(|part| part == "exports");
        let is_member = within.kind == SymbolKind::Type || path.contains(".prototype.");
        let signature = source.heading(node, value.child_by_field_name("body"));
        Some(Symbol {
            owner: parts
                .next_back()
                .map(str::to_owned)
                .or((within.kind != SymbolKind::TopLevel).then(|| within.name.clone())),
            docs: source.above(statement, &["comment"]).join("\n"),
            public: is_exported || is_member && !name.starts_with(['#', '_']) && !signature.starts_with("private "),
            marker: if kind == SymbolKind::Function { marker(value, name) } else { Vec::new() },
            signature,
            ..Symbol::new(kind, name.trim_matches(['"', '\'']), node)
        })
    }

    fn role<'tree>(&self, node: Node<'tree>, above: &[Node<'tree>], _: SourceText) -> NodeRole<'tree> {
        let parent = above[above.len() - 1];
        let at = |anchor: Node, byte: usize| Marker::new(anchor, [(byte, format!("{PASSING};"))]);
        let is_statement = node.kind().ends_with("_statement") || node.kind().ends_with("_declaration");
        let marker = match (node.kind(), parent.kind()) {
            ("comment" | "hash_bang_line" | "empty_statement", _) => return NodeRole::Inert,
            _ if is_for_the_type_checker(node, parent) => return NodeRole::Inert,
            _ if !node.is_named() => None,
            (_, "program") => children(parent)
                .find(|first| !matches!(first.kind(), "comment" | "hash_bang_line") && !is_directive(*first))
                .map(|first| at(first, first.start_byte())),
            (_, "class_body") => return NodeRole::Member,
            _ if is_directive(node) => None,
            ("switch_case" | "switch_default", _) => after_colon(node).map(|byte| at(node, byte)),
            ("catch_clause", _) => node.child_by_field_name("body").map(|body| at(node, body.start_byte() + 1)),
            (_, "statement_block" | "switch_case" | "switch_default") if is_statement => {
                Some(at(node, node.start_byte()))
            }
            // A branch or a loop's body that has no braces.
            (_, around) if is_statement && around != "labeled_statement" => {
                let is_body =
                    around == "else_clause" || ["body", "consequence"].iter().any(|name| is_field(node, parent, name));
                is_body.then(|| Marker::around(node, format!("{{ {PASSING}; "), " }"))
            }
            (_, "ternary_expression") if node.start_position().row > parent.start_position().row => {
                Some(Marker::around(node, format!("({PASSING}, "), ")"))
            }
            _ => None,
        };
        marker.map_or(NodeRole::Plain, |marker| marker.starting(node))
    }

    /// By the name of one of the repository's packages.
    fn leads_to_project(&self, test: &TestInProject) -> bool {
        let mut names = test.files_named("package.json").filter_map(|file| manifest(test.head, file)?.remove("name"));
        let is_named = |name: &str| test.words.strings.iter().any(|text| Utf8Path::new(text).starts_with(name));
        names.any(|name| name.as_str().is_some_and(is_named))
    }

    fn with_runner_settings(&self, path: &Utf8Path, wanted: &Tree, other: &Tree) -> Option<Vec<u8>> {
        let (wanted, mut merged) = (manifest(wanted, path)?, manifest(other, path)?);
        let differing: Vec<_> = RUNNER_KEYS.iter().filter(|key| wanted.get(**key) != merged.get(**key)).collect();
        for key in &differing {
            merged.remove(**key);
            merged.extend(wanted.get(**key).map(|value| (key.to_string(), value.clone())));
        }
        (!differing.is_empty()).then(|| serde_json::to_vec_pretty(&merged).ok())?
    }
}

fn manifest(tree: &Tree, path: &Utf8Path) -> Option<Map<String, Value>> {
    serde_json::from_str(&path.ends_with("package.json").then(|| tree.text(path))??).ok()
}

/// Such as `"use strict"`, which counts only at the very start.
fn is_directive(node: Node) -> bool {
    node.kind() == "expression_statement" && node.child(0).is_some_and(|only| only.kind() == "string")
}

/// The annotations of what is decorated can be read at run time.
fn is_for_the_type_checker(node: Node, parent: Node) -> bool {
    match (node.kind(), parent.kind()) {
        ("import_statement" | "export_statement", _) => {
            children(node).any(|child| child.kind() == "type" || is_among(TYPES, child.kind()))
        }
        (_, "as_expression" | "satisfies_expression" | "non_null_expression") => parent.child(0) != Some(node),
        ("?", "optional_parameter" | "public_field_definition") => true,
        (kind, _) if kind.ends_with("_annotation") => parent.child_by_field_name("decorator").is_none(),
        (kind, _) => is_among(TYPES, kind),
    }
}

/// What `node` declares, the dotted path that it is declared under, and the node that holds its body.
fn declaration<'a, 'tree>(
    node: Node<'tree>,
    source: SourceText<'a>,
    within: &Symbol,
) -> Option<(SymbolKind, &'a str, Node<'tree>)> {
    let named = |kind| Some((kind, source.field(node, "name")?, node));
    let (target, value) = match node.kind() {
        "function_declaration" | "generator_function_declaration" | "method_definition" => {
            return named(SymbolKind::Function);
        }
        "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "type_alias_declaration" => {
            return named(SymbolKind::Type);
        }
        // A handler that is passed to a router or a wrapper has no name, but is a function to enter all the same.
        kind if FUNCTION_VALUES.contains(&kind)
            && within.kind != SymbolKind::Function
            && node.parent()?.kind() == "arguments" =>
        {
            return Some((SymbolKind::Function, "(callback)", node));
        }
        "variable_declarator" | "public_field_definition" => (Some("name"), "value"),
        "field_definition" => (Some("property"), "value"),
        "pair" => (Some("key"), "value"),
        "assignment_expression" => (Some("left"), "right"),
        "export_statement" => (None, "value"),
        _ => return None,
    };
    let (target, value) = (target.and_then(|field| node.child_by_field_name(field)), node.child_by_field_name(value)?);
    let kind = match value.kind() {
        kind if FUNCTION_VALUES.contains(&kind) => SymbolKind::Function,
        "class" => SymbolKind::Type,
        _ if node.kind() == "variable_declarator"
            && within.kind == SymbolKind::TopLevel
            && target?.kind() == "identifier" =>
        {
            SymbolKind::Constant
        }
        _ => return None,
    };
    Some((kind, target.map_or("", |target| source.text(target)), value))
}

/// The whole statement, which is what a comment stands above.
fn statement_of(node: Node<'_>) -> Node<'_> {
    const WRAPPERS: &[&str] =
        &["export_statement", "lexical_declaration", "variable_declaration", "expression_statement"];
    std::iter::successors(Some(node), |node| node.parent().filter(|parent| WRAPPERS.contains(&parent.kind())))
        .last()
        .unwrap_or(node)
}

fn marker(function: Node, name: &str) -> Vec<(usize, String)> {
    const LEAVE: &str = "} finally { breakerLeave?.(); }";
    let Some(body) = function.child_by_field_name("body") else { return Vec::new() };
    let (start, end) = (body.start_byte(), body.end_byte());
    let statements = children(body).filter(|child| child.is_named() && child.kind() != "comment");
    let inside = statements.take_while(|first| is_directive(*first)).last().map_or(start + 1, |last| last.end_byte());
    match body.kind() {
        // TypeScript wants a call of `super` to stay at the top level of a constructor.
        "statement_block" if name == "constructor" => vec![(inside, format!(";{ENTER} breakerLeave?.();"))],
        "statement_block" => vec![(inside, format!(";{ENTER} try {{")), (end - 1, format!("\n{LEAVE}"))],
        _ => vec![(start, format!("{{ {ENTER} try {{ return (")), (end, format!("); {LEAVE} }}"))],
    }
}
