//! What breaker must be told about a language in order to read it.

use std::ops::{Range, RangeInclusive};

use breaker_runners::{Language, Tree};
use camino::{Utf8Path, Utf8PathBuf};
use tree_sitter::Node;

use super::statement::NodeRole;
use super::symbol::Symbol;
use super::test_words::TestInProject;
use super::tree::SourceText;

/// The methods with a body are for what only some languages have.
pub(crate) trait LanguageRules {
    /// `None` for a language that these rules are not for.
    fn grammar(&self, language: Language) -> Option<tree_sitter::Language>;

    /// The symbol that `node` declares. `within` is the innermost symbol around it.
    fn declared(&self, node: Node, source: SourceText, within: &Symbol) -> Option<Symbol>;

    /// Whether the node is documentation, or is accounted for by the declaration that follows it.
    fn is_outside_the_code(&self, node: Node, _: SourceText) -> bool {
        node.kind() == "comment"
    }

    /// `above` are the nodes around it, from the root down. There is at least one.
    fn role<'tree>(&self, node: Node<'tree>, above: &[Node<'tree>], source: SourceText) -> NodeRole<'tree>;

    fn traits(&self) -> LanguageTraits {
        LanguageTraits::usual()
    }

    /// Whether the test reaches the project's code in a way that is this language's own. It is asked of every project.
    fn leads_to_project(&self, _: &TestInProject) -> bool {
        false
    }

    /// A file that the markers in this one need.
    fn marker_file(&self, _: &Tree, _: &Utf8Path) -> Option<(Utf8PathBuf, String)> {
        None
    }

    fn build_conditions(&self, _source: &str) -> Vec<BuildCondition> {
        Vec::new()
    }

    /// The switches that other files make this one depend on.
    fn switches_above(&self, _: &Tree, _: &Utf8Path) -> Vec<String> {
        Vec::new()
    }

    /// Whether a manifest above the file declares the switch.
    fn declares_switch(&self, _: &Tree, _: &Utf8Path, _switch: &str) -> bool {
        false
    }

    fn inline_tests(&self, _source: &str) -> Vec<InlineTests> {
        Vec::new()
    }

    /// If the test stands among the code of a file with this path and text: a test file of its own.
    fn extract_test(&self, _: &Utf8Path, _source: &str, _name: &str) -> Option<ExtractedTest> {
        None
    }

    /// If this is a manifest whose settings for the test runner differ in the two trees: a version with those wanted.
    fn with_runner_settings(&self, _: &Utf8Path, _wanted: &Tree, _other: &Tree) -> Option<Vec<u8>> {
        None
    }
}

#[derive(Default)]
pub(crate) struct LanguageTraits {
    /// What stands between an owner's name and its member's.
    pub separator: &'static str,
    pub is_compiled: bool,
    pub has_inline_tests: bool,
    /// A file is loaded only if another declares it, and one that is declared must be there.
    pub declares_its_files: bool,
    /// Tests stand behind switches when they need what the sandbox lacks.
    pub keeps_test_switches_off: bool,
    pub asserts_with_if: bool,
    pub capitalises_functions: bool,
}

impl LanguageTraits {
    pub(super) fn usual() -> Self {
        Self { separator: ".", ..Self::default() }
    }
}

/// Code that is compiled only if a switch, such as a Cargo feature or a Go build tag, is on.
#[derive(Debug, PartialEq)]
pub(crate) struct BuildCondition {
    /// The switches that make it true. Of alternatives, it has the first.
    pub needs: Vec<String>,
    /// Those that make it false.
    pub forbids: Vec<String>,
    /// Where it is written.
    pub line: u32,
    pub covers: RangeInclusive<u32>,
    /// The module, if it covers the declaration of one.
    pub module: Option<String>,
    /// Whether it covers whole declarations, and so can only add to what is there without it.
    pub only_adds: bool,
}

/// An item at the top level of a file that is compiled only for tests, with its attributes.
pub(crate) struct InlineTests {
    pub bytes: Range<usize>,
    pub lines: RangeInclusive<u32>,
    /// What to insert before it so that it is not compiled.
    pub switch_off: &'static str,
    /// If it is a module with a body: its name, and the bytes between its braces.
    pub module: Option<(String, Range<usize>)>,
}

pub(crate) struct ExtractedTest {
    pub name: String,
    pub path: Utf8PathBuf,
    pub code: String,
    /// The module that it was in.
    pub module: Option<String>,
}
