//! The declarations of JavaScript and TypeScript, whose grammars name them alike.

use tree_sitter::Node;

use super::{Grammar, Kind, Source, Symbol};

/// Written with `Reflect` so that it also passes a type checker, whatever types the project has.
const ENTER: &str =
    r#"const breakerLeave = Reflect.get(Reflect.get(globalThis, "process") ?? {}, "breakerMark")?.({id});"#;
const FUNCTION_VALUES: &[&str] = &["function_expression", "arrow_function", "generator_function"];

pub(super) struct JavaScript;

impl Grammar for JavaScript {
    fn declared(&self, node: Node, source: Source, within: &Symbol) -> Option<Symbol> {
        let (kind, path, value) = declaration(node, source, within)?;
        let mut parts =
            path.split('.').map(str::trim).filter(|part| !matches!(*part, "prototype" | "module" | "exports" | "this"));
        let name = parts.next_back().or(source.field(value, "name")).unwrap_or("default");
        let statement = statement_of(node);
        let is_exported = statement.kind() == "export_statement" || path.split('.').any(|part| part == "exports");
        let is_member = within.kind == Kind::Type || path.contains(".prototype.");
        let signature = source.heading(node, value.child_by_field_name("body"));
        Some(Symbol {
            owner: parts
                .next_back()
                .map(str::to_owned)
                .or((within.kind != Kind::TopLevel).then(|| within.name.clone())),
            docs: source.above(statement, &["comment"]).join("\n"),
            public: is_exported || is_member && !name.starts_with(['#', '_']) && !signature.starts_with("private "),
            marker: if kind == Kind::Function { marker(value, name) } else { Vec::new() },
            signature,
            ..Symbol::new(kind, name.trim_matches(['"', '\'']), node)
        })
    }

    fn is_aside(&self, node: Node, _: Source) -> bool {
        node.kind() == "comment"
    }
}

/// What `node` declares, the dotted path that it is declared under, and the node that holds its body.
fn declaration<'a, 'tree>(
    node: Node<'tree>,
    source: Source<'a>,
    within: &Symbol,
) -> Option<(Kind, &'a str, Node<'tree>)> {
    let named = |kind| Some((kind, source.field(node, "name")?, node));
    let (target, value) = match node.kind() {
        "function_declaration" | "generator_function_declaration" | "method_definition" => {
            return named(Kind::Function);
        }
        "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "type_alias_declaration" => {
            return named(Kind::Type);
        }
        // A handler that is passed to a router or a wrapper has no name, but is a function to enter all the same.
        kind if FUNCTION_VALUES.contains(&kind)
            && within.kind != Kind::Function
            && node.parent()?.kind() == "arguments" =>
        {
            return Some((Kind::Function, "(callback)", node));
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
        kind if FUNCTION_VALUES.contains(&kind) => Kind::Function,
        "class" => Kind::Type,
        _ if node.kind() == "variable_declarator"
            && within.kind == Kind::TopLevel
            && target?.kind() == "identifier" =>
        {
            Kind::Constant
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
    match body.kind() {
        // TypeScript wants a call of `super` to stay at the top level of a constructor.
        "statement_block" if name == "constructor" => vec![(start + 1, format!("{ENTER} breakerLeave?.();"))],
        "statement_block" => vec![(start + 1, format!("{ENTER} try {{")), (end - 1, format!("\n{LEAVE}"))],
        _ => vec![(start, format!("{{ {ENTER} try {{ return (")), (end, format!("); {LEAVE} }}"))],
    }
}
