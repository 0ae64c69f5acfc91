//! Python's declarations.

use tree_sitter::Node;

use super::{Grammar, Kind, Source, Symbol, children};

const MARKER: &str = r#"_breaker_mark = __import__("breaker_mark").Mark({id})"#;

pub(super) struct Python;

impl Grammar for Python {
    fn declared(&self, node: Node, source: Source, within: &Symbol) -> Option<Symbol> {
        let definition = match node.kind() {
            // Decorators are part of what they decorate.
            "decorated_definition" => node.child_by_field_name("definition")?,
            "function_definition" | "class_definition" if node.parent()?.kind() != "decorated_definition" => node,
            "assignment"
                if within.kind == Kind::TopLevel && node.child_by_field_name("left")?.kind() == "identifier" =>
            {
                node
            }
            _ => return None,
        };
        let (kind, name) = match definition.kind() {
            "function_definition" => (Kind::Function, source.field(definition, "name")?),
            "class_definition" => (Kind::Type, source.field(definition, "name")?),
            _ => (Kind::Constant, source.field(definition, "left")?),
        };
        let body = definition.child_by_field_name("body");
        let is_hidden = name.starts_with('_') && !name.ends_with("__");
        Some(Symbol {
            owner: (within.kind != Kind::TopLevel).then(|| within.name.clone()),
            signature: source.heading(node, body),
            docs: body
                .and_then(first_statement)
                .filter(|first| is_docstring(*first))
                .map_or("", |docs| source.text(docs))
                .to_owned(),
            public: !is_hidden && (within.kind == Kind::TopLevel || within.kind == Kind::Type && within.public),
            marker: body.filter(|_| kind == Kind::Function).and_then(|body| marker(body, source)).into_iter().collect(),
            ..Symbol::new(kind, name, node)
        })
    }

    fn is_aside(&self, node: Node, _: Source) -> bool {
        node.kind() == "comment" || is_docstring(node)
    }
}

fn first_statement(block: Node<'_>) -> Option<Node<'_>> {
    children(block).find(|child| child.kind() != "comment")
}

fn is_docstring(node: Node) -> bool {
    node.kind() == "expression_statement"
        && node.child(0).is_some_and(|only| only.kind() == "string")
        && node.child_count() == 1
}

fn marker(body: Node, source: Source) -> Option<(usize, String)> {
    let first = first_statement(body)?;
    // A stub, such as an overload, is never entered.
    if source.text(body) == "..." {
        return None;
    }
    if is_docstring(first) {
        return Some((first.end_byte(), format!("; {MARKER}")));
    }
    let before = source.0[..first.start_byte()].rsplit('\n').next()?;
    let separator = if before.trim().is_empty() { format!("\n{before}") } else { "; ".to_owned() };
    Some((first.start_byte(), format!("{MARKER}{separator}")))
}
