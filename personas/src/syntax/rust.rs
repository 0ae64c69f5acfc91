//! Rust's declarations.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use tree_sitter::Node;

use super::{Grammar, Kind, Source, Symbol, children};

const MARKER: &str = r#" #[allow(warnings, unused, unreachable_pub, unused_qualifications, unused_extern_crates, missing_debug_implementations, missing_docs)] let _breaker_mark = { mod mark { include!("/breaker/harness/mark.rs"); } mark::enter({id}) };"#;
const PREAMBLE: &[&str] = &["attribute_item", "line_comment", "block_comment"];

pub(super) struct Rust;

impl Grammar for Rust {
    fn declared(&self, node: Node, source: Source, within: &Symbol) -> Option<Symbol> {
        let kind = kind_of(node, within)?;
        let preamble = source.above(node, PREAMBLE);
        let attributes: Vec<_> = preamble.iter().filter(|line| line.starts_with("#[")).collect();
        let is_test = attributes.iter().any(|attribute| marks_a_test(attribute));
        // A module is a symbol only so that what is inside it counts as test code.
        if node.kind() == "mod_item" && !is_test {
            return None;
        }
        let name = match kind {
            Kind::Impl => type_name(node.child_by_field_name("type")?, source),
            _ => source.field(node, "name")?,
        };
        let body = node.child_by_field_name("body").or(node.child_by_field_name("value"));
        let is_pub = children(node).any(|child| child.kind() == "visibility_modifier" && source.text(child) == "pub");
        let in_trait =
            within.implements.is_some() && within.kind == Kind::Impl || within.kind == Kind::Type && within.public;
        let docs: Vec<_> =
            preamble.iter().copied().filter(|line| line.starts_with("///") || line.starts_with("/**")).collect();
        Some(Symbol {
            owner: (within.kind != Kind::TopLevel && kind != Kind::Impl).then(|| within.name.clone()),
            implements: source.field(node, "trait").map(str::to_owned).or(within.implements.clone()),
            signature: source.heading(node, body),
            docs: docs.join("\n"),
            public: is_pub || in_trait || attributes.iter().any(|attribute| attribute.starts_with("#[macro_export")),
            is_test,
            fingerprint: BuildHasherDefault::<DefaultHasher>::default().hash_one(&attributes),
            marker: marker(node, source).into_iter().collect(),
            ..Symbol::new(kind, name, node)
        })
    }

    fn is_aside(&self, node: Node, _: Source) -> bool {
        let top = |parent: Node| matches!(parent.kind(), "source_file" | "declaration_list");
        let introduces_item = || {
            let mut following = std::iter::successors(Some(node), Node::next_sibling);
            following
                .find(|next| !PREAMBLE.contains(&next.kind()))
                .is_some_and(|next| next.child_by_field_name("body").is_some())
        };
        match node.kind() {
            "line_comment" | "block_comment" => true,
            "attribute_item" => node.parent().is_some_and(top) && introduces_item(),
            _ => false,
        }
    }
}

fn kind_of(node: Node, within: &Symbol) -> Option<Kind> {
    Some(match node.kind() {
        "function_item" | "function_signature_item" => Kind::Function,
        "struct_item" | "enum_item" | "union_item" | "trait_item" | "mod_item" => Kind::Type,
        "type_item" if within.kind == Kind::TopLevel => Kind::Type,
        "impl_item" => Kind::Impl,
        "const_item" | "static_item" if within.kind != Kind::Function => Kind::Constant,
        "macro_definition" if within.kind != Kind::Function => Kind::Macro,
        _ => return None,
    })
}

fn marks_a_test(attribute: &str) -> bool {
    let attribute = attribute.replace(' ', "");
    ["#[test]", "#[bench]", "#[cfg(test)]", "#[cfg(all(test,"].iter().any(|start| attribute.starts_with(start))
        || attribute.contains("::test")
}

/// `Rope` for `&'a crate::Rope<T>`.
fn type_name<'a>(mut node: Node, source: Source<'a>) -> &'a str {
    while let Some(inner) = node.child_by_field_name("type").or(node.child_by_field_name("name")) {
        node = inner;
    }
    source.text(node)
}

/// A `const fn` cannot write to a file, so it cannot be marked.
fn marker(node: Node, source: Source) -> Option<(usize, String)> {
    let is_const =
        children(node).any(|child| child.kind() == "function_modifiers" && source.text(child).contains("const"));
    let body = node.child_by_field_name("body").filter(|_| node.kind() == "function_item" && !is_const)?;
    let opening = children(body).filter(|child| matches!(child.kind(), "{" | "inner_attribute_item")).last()?;
    Some((opening.end_byte(), MARKER.to_owned()))
}
