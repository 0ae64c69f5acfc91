//! Python's declarations and statements.

use breaker_runners::{Language, Tree, is_test_path};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use tree_sitter::Node;

use crate::syntax;
use crate::syntax::rules::LanguageRules;
use crate::syntax::statement::{Marker, NodeRole};
use crate::syntax::symbol::{Symbol, SymbolKind};
use crate::syntax::test_words::TestInProject;
use crate::syntax::tree::{SourceText, children};

const MARKER: &str = r#"_breaker_mark = __import__("breaker_mark").Mark({id})"#;
const PASSING: &str = r#"__import__("breaker_mark").Mark({id})"#;
/// Any other decorator may read the annotations of what it decorates.
const PLAIN_DECORATORS: &[&str] = &["@property", "@staticmethod", "@classmethod", "@abstractmethod", "@override"];

pub(super) struct Python;

impl LanguageRules for Python {
    fn grammar(&self, language: Language) -> Option<tree_sitter::Language> {
        (language == Language::Python).then(|| tree_sitter_python::LANGUAGE.into())
    }

    fn declared(&self, node: Node, source: SourceText, within: &Symbol) -> Option<Symbol> {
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
        let docs = body.and_then(first_statement).filter(|first| is_docstring(*first));
        let marker = body.filter(|_| kind == SymbolKind::Function).and_then(|body| marker(body, source));
        Some(Symbol {
            owner: (within.kind != SymbolKind::TopLevel).then(|| within.name.clone()),
            signature: source.heading(node, body),
            docs: docs.map_or("", |docs| source.text(docs)).to_owned(),
            public: !is_hidden
                && (within.kind == SymbolKind::TopLevel || within.kind == SymbolKind::Type && within.public),
            marker: marker.into_iter().collect(),
            ..Symbol::new(kind, name, node)
        })
    }

    fn is_outside_the_code(&self, node: Node, _: SourceText) -> bool {
        node.kind() == "comment" || is_docstring(node)
    }

    fn role<'tree>(&self, node: Node<'tree>, above: &[Node<'tree>], source: SourceText) -> NodeRole<'tree> {
        let (parent, grandparent) = (above[above.len() - 1], above[above.len().saturating_sub(2)]);
        let before_evaluating = |value: Node| Marker::around(value, format!("([{PASSING}] and ("), "))");
        let marker = match (node.kind(), parent.kind()) {
            _ if self.is_outside_the_code(node, source) || is_for_the_type_checker(node, above, source) => {
                return NodeRole::Inert;
            }
            ("pass_statement" | "line_continuation", _) => return NodeRole::Inert,
            ("expression_statement", _) if source.text(node) == "..." => return NodeRole::Inert,
            _ if !node.is_named() => None,
            (_, "module") => children(parent)
                .find(|first| !self.is_outside_the_code(*first, source) && first.kind() != "future_import_statement")
                .map(|first| before(first, source)),
            ("except_clause" | "case_clause", _) => {
                children(node).last().and_then(first_statement).map(|first| before(first, source))
            }
            (_, "block") if grandparent.kind() == "class_definition" => return NodeRole::Member,
            (_, "block") => Some(before(node, source)),
            ("elif_clause", _) => node.child_by_field_name("condition").map(before_evaluating),
            // What follows `else` on a line of its own.
            (_, "conditional_expression") if node.next_sibling().is_none() => {
                (node.start_position().row > parent.start_position().row).then(|| before_evaluating(node))
            }
            _ => None,
        };
        marker.map_or(NodeRole::Plain, |marker| marker.starting(node))
    }

    /// By a fixture, or by importing a module, itself or through the tests' helpers.
    fn leads_to_project(&self, test: &TestInProject) -> bool {
        let has_a_used_fixture = |file: &Utf8PathBuf| {
            let fixtures = syntax::symbols(Language::Python, &test.head.text(file).unwrap_or_default());
            fixtures.iter().any(|symbol| symbol.kind == SymbolKind::Function && test.words.say(&symbol.name))
        };
        let is_module = |file: &&Utf8PathBuf| {
            Language::of(file) == Some(Language::Python) && !is_test_path(file) && !file.ends_with("conftest.py")
        };
        let imports_a_module = || {
            let words = test.words_with_helpers(Language::Python);
            test.files.iter().filter(is_module).any(|file| test.is_imported_by(&words, file))
        };
        test.files_named("conftest.py").any(has_a_used_fixture)
            || test.project.language() == Language::Python && imports_a_module()
    }

    /// Once a project is installed, only the runner reads these files.
    fn with_runner_settings(&self, path: &Utf8Path, wanted: &Tree, other: &Tree) -> Option<Vec<u8>> {
        let is_pytests = |table: &&str| table.lines().next().is_some_and(|name| name.contains("pytest"));
        let settings =
            |tree: &Tree| format!("\n{}", tree.text(path).unwrap_or_default()).split("\n[").filter(is_pytests).join("");
        let differs =
            matches!(path.file_name()?, "pyproject.toml" | "setup.cfg") && settings(wanted) != settings(other);
        differs.then(|| wanted.bytes(path).unwrap_or_default())
    }
}

fn before(statement: Node, source: SourceText) -> Marker {
    let is_compound =
        statement.kind() == "decorated_definition" || children(statement).any(|child| child.kind() == "block");
    let indent = source.0[..statement.start_byte()].rsplit('\n').next().unwrap_or_default();
    let separator = if is_compound { format!("\n{indent}") } else { "; ".to_owned() };
    Marker::new(statement, [(statement.start_byte(), format!("{PASSING}{separator}"))])
}

/// A class's annotations are its fields, and one that makes a call, as `Depends(...)` does, is read at run time.
fn is_for_the_type_checker(node: Node, above: &[Node], source: SourceText) -> bool {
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

fn marker(body: Node, source: SourceText) -> Option<(usize, String)> {
    let first = first_statement(body)?;
    // A stub, such as an overload, is never entered.
    if children(body).all(|child| Python.is_outside_the_code(child, source) || source.text(child) == "...") {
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
