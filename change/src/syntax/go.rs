//! Go's declarations and statements.

use camino::{Utf8Path, Utf8PathBuf};
use tree_sitter::Node;

use super::{Grammar, Marker, Part, Source, Symbol, SymbolKind, Witness, after_colon, children};

const MARKER: &str = " defer breakerMark({id})();";
const PASSING: &str = " breakerMark({id})(); ";

pub(super) struct Go;

impl Grammar for Go {
    fn declared(&self, node: Node, source: Source, within: &Symbol) -> Option<Symbol> {
        let kind = match node.kind() {
            "function_declaration" | "method_declaration" => SymbolKind::Function,
            "type_spec" | "type_alias" if within.kind == SymbolKind::TopLevel => SymbolKind::Type,
            "const_spec" | "var_spec" if within.kind == SymbolKind::TopLevel => SymbolKind::Constant,
            _ => return None,
        };
        let (name, body) = (source.field(node, "name")?, node.child_by_field_name("body"));
        // A declaration of one type has its comment above the keyword.
        let documented = node
            .parent()
            .filter(|parent| kind != SymbolKind::Function && parent.named_child_count() == 1)
            .unwrap_or(node);
        Some(Symbol {
            owner: node
                .child_by_field_name("receiver")
                .and_then(|receiver| type_name(receiver, source))
                .map(str::to_owned),
            signature: source.heading(node, body),
            docs: source.above(documented, &["comment"]).join("\n"),
            public: name.starts_with(char::is_uppercase),
            marker: body.map(|body| (body.start_byte() + 1, MARKER.to_owned())).into_iter().collect(),
            ..Symbol::new(kind, name, node)
        })
    }

    fn is_aside(&self, node: Node, _: Source) -> bool {
        node.kind() == "comment"
    }

    fn part<'tree>(&self, node: Node<'tree>, above: &[Node<'tree>], source: Source) -> Part<'tree> {
        let parent = above[above.len() - 1];
        let at = |byte: usize| Marker::new(node, [(byte, PASSING.to_owned())]);
        let declared = |name: Option<&str>| Part::Statement(node, Witness::Declaration(name.map(str::to_owned)));
        let marker = match (node.kind(), parent.kind()) {
            ("comment", "source_file") if source.text(node).starts_with("//go:") => return declared(None),
            ("comment" | "empty_statement", _) => return Part::Inert,
            _ if !node.is_named() => None,
            ("function_declaration" | "method_declaration", _) if let Some(body) = node.child_by_field_name("body") => {
                Some(at(body.start_byte() + 1))
            }
            (_, "source_file") => return declared(None),
            ("const_spec" | "var_spec" | "type_spec", _) if above.len() <= 3 => {
                return declared(source.field(node, "name"));
            }
            ("expression_case" | "type_case" | "communication_case" | "default_case", _) => after_colon(node).map(at),
            (_, "statement_list") => Some(at(node.start_byte())),
            ("if_statement", "if_statement") => Some(Marker::around(node, format!("{{{PASSING}"), " }")),
            _ => None,
        };
        marker.map_or(Part::Plain, |marker| marker.starting(node))
    }
}

/// `Rope` for `(rope *Rope[T])`.
fn type_name<'a>(node: Node, source: Source<'a>) -> Option<&'a str> {
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        if node.kind() == "type_identifier" {
            return Some(source.text(node));
        }
        pending.extend(children(node).collect::<Vec<_>>().into_iter().rev());
    }
    None
}

/// A marker cannot import anything where it stands, so its package gets a file that does.
pub(crate) fn marker_file(marked: &Utf8Path, code: &str) -> Option<(Utf8PathBuf, String)> {
    let clause = code.lines().find(|line| line.starts_with("package "))?;
    Some((
        marked.with_file_name("breaker_mark.go"),
        include_str!("../../harness/mark.go").replacen("package harness", clause, 1),
    ))
}
