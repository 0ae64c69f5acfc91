//! Go's declarations.

use camino::{Utf8Path, Utf8PathBuf};
use tree_sitter::Node;

use super::{Grammar, Kind, Source, Symbol, children};

const MARKER: &str = " defer breakerMark({id})();";

pub(super) struct Go;

impl Grammar for Go {
    fn declared(&self, node: Node, source: Source, within: &Symbol) -> Option<Symbol> {
        let kind = match node.kind() {
            "function_declaration" | "method_declaration" => Kind::Function,
            "type_spec" | "type_alias" if within.kind == Kind::TopLevel => Kind::Type,
            "const_spec" | "var_spec" if within.kind == Kind::TopLevel => Kind::Constant,
            _ => return None,
        };
        let (name, body) = (source.field(node, "name")?, node.child_by_field_name("body"));
        // A declaration of one type has its comment above the keyword.
        let documented =
            node.parent().filter(|parent| kind != Kind::Function && parent.named_child_count() == 1).unwrap_or(node);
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
