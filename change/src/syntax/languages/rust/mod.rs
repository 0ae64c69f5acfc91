//! Rust's declarations and statements.

mod features;
mod inline_tests;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use breaker_runners::{Language, Tree};
use camino::Utf8Path;
use itertools::Itertools;
use tree_sitter::Node;

use crate::syntax::rules::{BuildCondition, ExtractedTest, InlineTests, LanguageRules, LanguageTraits};
use crate::syntax::statement::{Marker, NodeRole, RunCheck};
use crate::syntax::symbol::{Symbol, SymbolKind};
use crate::syntax::test_words::TestInProject;
use crate::syntax::tree::{self, SourceText, children};

const MARKER: &str = r#" #[allow(warnings, unused, unreachable_pub, unused_qualifications, unused_extern_crates, missing_debug_implementations, missing_docs)] let _breaker_mark = { mod mark { include!("/breaker/harness/mark.rs"); } mark::enter({id}) };"#;
/// One for each function serves all the markers in it.
const MARKERS_MODULE: &str = r#" #[allow(warnings, unused, unreachable_pub, unused_qualifications, unused_extern_crates, missing_debug_implementations, missing_docs)] mod breaker_lines { include!("/breaker/harness/mark.rs"); } "#;
const PASSING: &str = " breaker_lines::pass({id}); ";
/// Where nothing can be called at run time.
const CONSTANT: &[&str] = &["const_item", "static_item", "const_block", "array_type", "type_arguments", "enum_variant"];
const INERT_ATTRIBUTES: &[&str] =
    &["allow", "expect", "warn", "deny", "forbid", "doc", "must_use", "inline", "deprecated", "rustfmt"];
const PREAMBLE: &[&str] = &["attribute_item", "line_comment", "block_comment"];

pub(super) struct Rust;

impl LanguageRules for Rust {
    fn grammar(&self, language: Language) -> Option<tree_sitter::Language> {
        (language == Language::Rust).then(|| tree_sitter_rust::LANGUAGE.into())
    }

    fn declared(&self, node: Node, source: SourceText, within: &Symbol) -> Option<Symbol> {
        let kind = kind_of(node, within)?;
        let preamble = source.above(node, PREAMBLE);
        let attributes: Vec<_> = preamble.iter().filter(|line| line.starts_with("#[")).collect();
        let is_test = attributes.iter().any(|attribute| marks_a_test(attribute));
        // A module is a symbol only so that what is inside it counts as test code.
        if node.kind() == "mod_item" && !is_test {
            return None;
        }
        let name = match kind {
            SymbolKind::Impl => type_name(node.child_by_field_name("type")?, source),
            _ => source.field(node, "name")?,
        };
        let body = node.child_by_field_name("body").or(node.child_by_field_name("value"));
        let is_pub = children(node).any(|child| child.kind() == "visibility_modifier" && source.text(child) == "pub");
        let in_trait = within.implements.is_some() && within.kind == SymbolKind::Impl
            || within.kind == SymbolKind::Type && within.public;
        let docs: Vec<_> =
            preamble.iter().copied().filter(|line| line.starts_with("///") || line.starts_with("/**")).collect();
        Some(Symbol {
            owner: (within.kind != SymbolKind::TopLevel && kind != SymbolKind::Impl).then(|| within.name.clone()),
            implements: source.field(node, "trait").map(str::to_owned).or(within.implements.clone()),
            signature: source.heading(node, body),
            docs: docs.join("\n"),
            public: is_pub || in_trait || attributes.iter().any(|attribute| attribute.starts_with("#[macro_export")),
            is_test,
            fingerprint: BuildHasherDefault::<DefaultHasher>::default().hash_one(&attributes),
            marker: start_of_body(node, source).map(|start| (start, MARKER.to_owned())).into_iter().collect(),
            ..Symbol::new(kind, name, node)
        })
    }

    fn is_outside_the_code(&self, node: Node, _: SourceText) -> bool {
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

    fn role<'tree>(&self, node: Node<'tree>, above: &[Node<'tree>], source: SourceText) -> NodeRole<'tree> {
        let parent = above[above.len() - 1];
        let is_item = matches!(parent.kind(), "source_file" | "declaration_list");
        let mut attribute = source.text(node).split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        match node.kind() {
            "line_comment" | "block_comment" | "empty_statement" => NodeRole::Inert,
            "attribute_item" | "inner_attribute_item"
                if attribute.find(|word| !word.is_empty()).is_some_and(|name| INERT_ATTRIBUTES.contains(&name)) =>
            {
                NodeRole::Inert
            }
            // It is checked along with what it stands before.
            "attribute_item" if is_item || matches!(parent.kind(), "block" | "match_block") => {
                let mut following = std::iter::successors(Some(node), Node::next_sibling);
                let next = following.find(|next| !PREAMBLE.contains(&next.kind()));
                next.map_or(NodeRole::Plain, |next| self.role(next, above, source))
            }
            "function_item" if let Some(start) = start_of_body(node, source) => {
                Marker { shared: Some((start, MARKERS_MODULE)), ..Marker::new(node, [(start, PASSING.to_owned())]) }
                    .starting(node)
            }
            kind if is_item && node.is_named() => {
                let name = match kind {
                    "impl_item" => node.child_by_field_name("type").map(|name| type_name(name, source)),
                    "mod_item" | "extern_crate_declaration" => None,
                    _ => source.field(node, "name"),
                };
                NodeRole::Statement(node, RunCheck::Declaration(name.map(str::to_owned)))
            }
            _ => statement_marker(node, above, source).map_or(NodeRole::Plain, |marker| marker.starting(node)),
        }
    }

    fn traits(&self) -> LanguageTraits {
        let usual = LanguageTraits::usual();
        LanguageTraits { separator: "::", is_compiled: true, has_inline_tests: true, declares_its_files: true, ..usual }
    }

    fn leads_to_project(&self, test: &TestInProject) -> bool {
        test.is_attached && (test.words.say("super") || test.words.say("crate"))
            || test.project.language() == Language::Rust && test.imports(test.project.dir())
    }

    fn build_conditions(&self, source: &str) -> Vec<BuildCondition> {
        features::conditions(source)
    }

    fn switches_above(&self, tree: &Tree, file: &Utf8Path) -> Vec<String> {
        features::on_the_way_to(tree, file)
    }

    fn declares_switch(&self, tree: &Tree, file: &Utf8Path, switch: &str) -> bool {
        let mut manifests = tree.texts(file.ancestors().map(|folder| folder.join("Cargo.toml")));
        manifests.any(|(_, text)| text.lines().any(|line| line.split([' ', '=']).next() == Some(switch)))
    }

    fn inline_tests(&self, source: &str) -> Vec<InlineTests> {
        inline_tests::all(source)
    }

    fn extract_test(&self, file: &Utf8Path, source: &str, name: &str) -> Option<ExtractedTest> {
        inline_tests::extract(file, source, name)
    }
}

fn parse(source: &str) -> Option<tree_sitter::Tree> {
    tree::parse(&tree_sitter_rust::LANGUAGE.into(), source)
}

fn statement_marker(node: Node, above: &[Node], source: SourceText) -> Option<Marker> {
    let in_braces = |inner: Node| Marker::around(inner, format!("{{{PASSING}"), " }");
    let marker = match (node.kind(), above.last()?.kind()) {
        ("match_arm", _) => in_braces(node.child_by_field_name("value")?),
        ("if_expression", "else_clause") => in_braces(node),
        (kind, "block") if node.is_named() && !matches!(kind, "label" | "inner_attribute_item") => {
            // A statement that is not compiled must take its marker with it.
            let attributes = attributes_of(node);
            let conditions =
                attributes.iter().map(|attribute| source.text(*attribute)).filter(|text| text.starts_with("#[cfg("));
            let start = attributes.last().unwrap_or(&node).start_byte();
            Marker::new(node, [(start, format!("{}{PASSING}", conditions.format(" ")))])
        }
        _ => return None,
    };
    let around =
        above.iter().rev().find(|around| around.kind() == "function_item" || CONSTANT.contains(&around.kind()))?;
    Some(Marker { shared: Some((start_of_body(*around, source)?, MARKERS_MODULE)), ..marker })
}

/// The nearest first.
fn attributes_of(item: Node<'_>) -> Vec<Node<'_>> {
    let before = std::iter::successors(item.prev_sibling(), Node::prev_sibling);
    before.take_while(|node| PREAMBLE.contains(&node.kind())).filter(|node| node.kind() == "attribute_item").collect()
}

fn kind_of(node: Node, within: &Symbol) -> Option<SymbolKind> {
    Some(match node.kind() {
        "function_item" | "function_signature_item" => SymbolKind::Function,
        "struct_item" | "enum_item" | "union_item" | "trait_item" | "mod_item" => SymbolKind::Type,
        "type_item" if within.kind == SymbolKind::TopLevel => SymbolKind::Type,
        "impl_item" => SymbolKind::Impl,
        "const_item" | "static_item" if within.kind != SymbolKind::Function => SymbolKind::Constant,
        "macro_definition" if within.kind != SymbolKind::Function => SymbolKind::Macro,
        _ => return None,
    })
}

fn marks_a_test(attribute: &str) -> bool {
    let attribute = attribute.replace(' ', "");
    ["#[test]", "#[bench]", "#[cfg(test)]", "#[cfg(all(test,"].iter().any(|start| attribute.starts_with(start))
        || attribute.contains("::test")
}

/// `Rope` for `&'a crate::Rope<T>`.
fn type_name<'a>(mut node: Node, source: SourceText<'a>) -> &'a str {
    while let Some(inner) = node.child_by_field_name("type").or(node.child_by_field_name("name")) {
        node = inner;
    }
    source.text(node)
}

/// A `const fn` cannot write to a file, so it cannot be marked.
fn start_of_body(node: Node, source: SourceText) -> Option<usize> {
    let is_const =
        children(node).any(|child| child.kind() == "function_modifiers" && source.text(child).contains("const"));
    let body = node.child_by_field_name("body").filter(|_| node.kind() == "function_item" && !is_const)?;
    let opening = children(body).filter(|child| matches!(child.kind(), "{" | "inner_attribute_item")).last()?;
    Some(opening.end_byte())
}
