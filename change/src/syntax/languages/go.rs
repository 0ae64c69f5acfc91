//! Go's declarations, statements and build tags.

use breaker_runners::{Language, Tree};
use camino::{Utf8Path, Utf8PathBuf};
use tree_sitter::Node;

use crate::syntax::rules::{BuildCondition, LanguageRules, LanguageTraits};
use crate::syntax::statement::{Marker, NodeRole, RunCheck};
use crate::syntax::symbol::{Symbol, SymbolKind};
use crate::syntax::test_words::TestInProject;
use crate::syntax::tree::{SourceText, after_colon, children};
use crate::words::is_among;

const MARKER: &str = " defer breakerMark({id})();";
const PASSING: &str = " breakerMark({id})(); ";
/// The machine and the compiler set these, and `ignore` and `tools` mark files that are never built.
const NOT_SWITCHES: &str = "ignore tools generate cgo gc gccgo race msan asan unix aix android darwin dragonfly freebsd \
    hurd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows zos 386 amd64 arm arm64 loong64 mips mipsle \
    mips64 mips64le ppc64 ppc64le riscv64 s390x wasm appengine tinygo";

pub(super) struct Go;

impl LanguageRules for Go {
    fn grammar(&self, language: Language) -> Option<tree_sitter::Language> {
        (language == Language::Go).then(|| tree_sitter_go::LANGUAGE.into())
    }

    fn declared(&self, node: Node, source: SourceText, within: &Symbol) -> Option<Symbol> {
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
        let receiver = node.child_by_field_name("receiver");
        Some(Symbol {
            owner: receiver.and_then(|receiver| type_name(receiver, source)).map(str::to_owned),
            signature: source.heading(node, body),
            docs: source.above(documented, &["comment"]).join("\n"),
            public: name.starts_with(char::is_uppercase),
            marker: body.map(|body| (body.start_byte() + 1, MARKER.to_owned())).into_iter().collect(),
            ..Symbol::new(kind, name, node)
        })
    }

    fn role<'tree>(&self, node: Node<'tree>, above: &[Node<'tree>], source: SourceText) -> NodeRole<'tree> {
        let parent = above[above.len() - 1];
        let at = |byte: usize| Marker::new(node, [(byte, PASSING.to_owned())]);
        let declared = |name: Option<&str>| NodeRole::Statement(node, RunCheck::Declaration(name.map(str::to_owned)));
        let marker = match (node.kind(), parent.kind()) {
            ("comment", "source_file") if source.text(node).starts_with("//go:") => return declared(None),
            ("comment" | "empty_statement", _) => return NodeRole::Inert,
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
        marker.map_or(NodeRole::Plain, |marker| marker.starting(node))
    }

    fn traits(&self) -> LanguageTraits {
        LanguageTraits {
            is_compiled: true,
            keeps_test_switches_off: true,
            asserts_with_if: true,
            capitalises_functions: true,
            ..LanguageTraits::usual()
        }
    }

    /// A test is part of the package that it tests.
    fn leads_to_project(&self, test: &TestInProject) -> bool {
        let is_reached = |file: &Utf8PathBuf| file.parent() == test.path.parent() || test.words.name_stem_of(file);
        test.project.language() == Language::Go && test.product_files().any(is_reached)
    }

    /// A marker cannot import anything where it stands, so its package gets a file that does.
    fn marker_file(&self, tree: &Tree, marked: &Utf8Path) -> Option<(Utf8PathBuf, String)> {
        let code = tree.text(marked)?;
        let clause = code.lines().find(|line| line.starts_with("package "))?;
        let harness = include_str!("../../../harness/mark.go").replacen("package harness", clause, 1);
        Some((marked.with_file_name("breaker_mark.go"), harness))
    }

    fn build_conditions(&self, source: &str) -> Vec<BuildCondition> {
        build_line(source).into_iter().collect()
    }
}

/// `Rope` for `(rope *Rope[T])`.
fn type_name<'a>(node: Node, source: SourceText<'a>) -> Option<&'a str> {
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        if node.kind() == "type_identifier" {
            return Some(source.text(node));
        }
        pending.extend(children(node).collect::<Vec<_>>().into_iter().rev());
    }
    None
}

fn build_line(source: &str) -> Option<BuildCondition> {
    let mut lines = (1..).zip(source.lines().take_while(|line| !line.starts_with("package ")));
    let (line, expression) = lines.find_map(|(number, line)| Some((number, line.strip_prefix("//go:build ")?)))?;
    let tags = |text: &str, is_negated: bool| {
        let words = text.split([' ', '(', ')', '&', '|']).filter(|word| word.starts_with('!') == is_negated);
        let is_switch = |tag: &&str| {
            !tag.is_empty()
                && tag.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
                && !is_among(NOT_SWITCHES, tag)
        };
        words.map(|word| word.trim_start_matches('!')).filter(is_switch).map(str::to_owned).collect()
    };
    let first = expression.split("||").next()?.split("!(").next()?;
    Some(BuildCondition {
        needs: tags(first, false),
        forbids: tags(expression, true),
        line,
        covers: 1..=source.lines().count() as u32,
        module: None,
        only_adds: !source.contains("func init()"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_line_gives_what_it_needs_and_what_it_forbids() {
        let go = build_line("// Notice.\n//go:build go1.21 && linux && (a || b) && !d\n\npackage p").unwrap();
        assert_eq!((go.needs, go.forbids), (vec!["a".to_owned()], vec!["d".to_owned()]));
    }
}
