//! Python's declarations and statements.

use tree_sitter::Node;

use super::{Grammar, Marker, Part, Source, Symbol, SymbolKind, children};

const MARKER: &str = r#"_breaker_mark = __import__("breaker_mark").Mark({id})"#;
const PASSING: &str = r#"__import__("breaker_mark").Mark({id})"#;
/// Any other decorator may read the annotations of what it decorates.
const PLAIN_DECORATORS: &[&str] = &["@property", "@staticmethod", "@classmethod", "@abstractmethod", "@override"];

pub(super) struct Python;

impl Grammar for Python {
    fn declared(&self, node: Node, source: Source, within: &Symbol) -> Option<Symbol> {
        let definition = match node.kind() {
            // Decorators are part of what they decorate.
            "decorated_definition" => node.child_by_field_name("definition")?,
            "function_definition" | "class_definition" if node.parent()?.kind() != "decorated_definition" => node,
            "assignment"
                if within.kind == SymbolKind::TopLevel && node.child_by_field_name("left")?.kind() == "identifier" =>
            {
                node
            }
            _ => return None,
        };
        let (kind, name) = match definition.kind() {
            "function_definition" => (SymbolKind::Function, source.field(definition, "name")?),
            "class_definition" => (SymbolKind::Type, source.field(definition, "name")?),
            _ => (SymbolKind::Constant, source.field(definition, "left")?),
        };
        let body = definition.child_by_field_name("body");
        let is_hidden = name.starts_with('_') && !name.ends_with("__");
        Some(Symbol {
            owner: (within.kind != SymbolKind::TopLevel).then(|| within.name.clone()),
            signature: source.heading(node, body),
            docs: body
                .and_then(first_statement)
                .filter(|first| is_docstring(*first))
                .map_or("", |docs| source.text(docs))
                .to_owned(),
            public: !is_hidden
                && (within.kind == SymbolKind::TopLevel || within.kind == SymbolKind::Type && within.public),
            marker: body
                .filter(|_| kind == SymbolKind::Function)
                .and_then(|body| marker(body, source))
                .into_iter()
                .collect(),
            ..Symbol::new(kind, name, node)
        })
    }

    fn is_aside(&self, node: Node, _: Source) -> bool {
        node.kind() == "comment" || is_docstring(node)
    }

    fn part<'tree>(&self, node: Node<'tree>, above: &[Node<'tree>], source: Source) -> Part<'tree> {
        let (parent, grandparent) = (above[above.len() - 1], above[above.len().saturating_sub(2)]);
        let before_evaluating = |value: Node| Marker::around(value, format!("([{PASSING}] and ("), "))");
        let marker = match (node.kind(), parent.kind()) {
            _ if self.is_aside(node, source) || is_for_the_type_checker(node, above, source) => return Part::Inert,
            ("pass_statement" | "line_continuation", _) => return Part::Inert,
            ("expression_statement", _) if source.text(node) == "..." => return Part::Inert,
            _ if !node.is_named() => None,
            (_, "module") => children(parent)
                .find(|first| !self.is_aside(*first, source) && first.kind() != "future_import_statement")
                .map(|first| before(first, source)),
            ("except_clause" | "case_clause", _) => {
                children(node).last().and_then(first_statement).map(|first| before(first, source))
            }
            (_, "block") if grandparent.kind() == "class_definition" => return Part::Member,
            (_, "block") => Some(before(node, source)),
            ("elif_clause", _) => node.child_by_field_name("condition").map(before_evaluating),
            // What follows `else` on a line of its own.
            (_, "conditional_expression") if node.next_sibling().is_none() => {
                (node.start_position().row > parent.start_position().row).then(|| before_evaluating(node))
            }
            _ => None,
        };
        marker.map_or(Part::Plain, |marker| marker.starting(node))
    }
}

fn before(statement: Node, source: Source) -> Marker {
    let is_compound =
        statement.kind() == "decorated_definition" || children(statement).any(|child| child.kind() == "block");
    let indent = source.0[..statement.start_byte()].rsplit('\n').next().unwrap_or_default();
    let separator = if is_compound { format!("\n{indent}") } else { "; ".to_owned() };
    Marker::new(statement, [(statement.start_byte(), format!("{PASSING}{separator}"))])
}

/// A class's annotations are its fields, and one that makes a call, as `Depends(...)` does, is read at run time.
fn is_for_the_type_checker(node: Node, above: &[Node], source: Source) -> bool {
    let parent = above[above.len() - 1].kind();
    let is_read = || {
        let mut outwards = above.iter().rev().skip_while(|around| !around.kind().ends_with("_definition"));
        match (outwards.next().map(Node::kind), outwards.next()) {
            (Some("class_definition"), _) => true,
            (_, Some(decorated)) if parent != "assignment" => children(*decorated)
                .any(|child| child.kind() == "decorator" && !PLAIN_DECORATORS.contains(&source.text(child).trim_end())),
            _ => false,
        }
    };
    match node.kind() {
        "->" => true,
        ":" => parent.starts_with("typed_") || parent == "assignment",
        "type"
            if node.is_named()
                && parent != "type_alias_statement"
                && !above.iter().any(|around| around.kind() == "type") =>
        {
            !source.text(node).contains('(') && !is_read()
        }
        "if_statement" => {
            source
                .field(node, "condition")
                .is_some_and(|condition| condition.rsplit('.').next() == Some("TYPE_CHECKING"))
                && node.child_by_field_name("alternative").is_none()
        }
        "future_import_statement" => true,
        _ => false,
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
    if children(body).all(|child| Python.is_aside(child, source) || source.text(child) == "...") {
        return None;
    }
    // One more variable would show there.
    let marker =
        if ["locals()", "vars()"].iter().any(|call| source.text(body).contains(call)) { PASSING } else { MARKER };
    if is_docstring(first) {
        return Some((first.end_byte(), format!("; {marker}")));
    }
    let before = source.0[..first.start_byte()].rsplit('\n').next()?;
    let separator = if before.trim().is_empty() { format!("\n{before}") } else { "; ".to_owned() };
    Some((first.start_byte(), format!("{marker}{separator}")))
}
