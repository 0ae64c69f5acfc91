//! What the variations must know of a language's tests.

use breaker_change::syntax::syntax_tree;
use breaker_runners::{Language, Test, Tree};
use camino::Utf8PathBuf;

use super::grammar::Grammar;
use crate::engine::context::Conventions;
use crate::engine::observation::WHOLE;
use crate::source::node::SyntaxNode;

/// Each variant's name holds this, and so does the name of its file.
pub(crate) const VARIANT_WORD: &str = "breaker_v";
/// Repeats a step that makes a row. Only Python's tests have a `CheckForm::CallCount`.
pub(crate) const MORE_ROWS: &str = "for row in range(6): ";

pub(crate) trait TestSyntax {
    fn grammar(&self) -> &'static Grammar;

    fn conventions(&self) -> &'static Conventions;

    fn parse(&self, language: Language, text: String) -> Option<ParsedCode> {
        Some(ParsedCode { tree: syntax_tree(language, &text)?, text })
    }

    /// `None` too for a test that cannot be varied, unless it must be taken out of a copy of its file.
    fn test<'a>(&self, node: SyntaxNode<'a>) -> Option<DeclaredTest<'a>>;

    fn check<'a>(&self, node: SyntaxNode<'a>) -> Option<Check<'a>>;

    fn looped<'a>(&self, node: SyntaxNode<'a>) -> Option<Loop<'a>>;

    /// For a test with a table of parameters: for each row, the test with that row among its statements.
    ///
    /// `table` gives the list that an expression stands for.
    fn rows<'a>(&self, _: &DeclaredTest<'a>, _table: &dyn Fn(SyntaxNode<'a>) -> Option<SyntaxNode<'a>>) -> Vec<String> {
        Vec::new()
    }

    /// The names that a statement at the top of a file declares, if it does nothing else.
    fn declared_names<'a>(&self, statement: SyntaxNode<'a>) -> Vec<&'a str>;

    /// The code that takes a check's place. `code` gives that of a node in it, with the checks in there rewritten.
    fn write_check(&self, check: &Check, purpose: &CheckPurpose, code: &dyn Fn(SyntaxNode) -> String) -> String;

    /// The whole text, with its test made the variant of this number. `indent` will stand before its first line.
    fn write_variant(&self, test: &DeclaredTest, number: usize, indent: &str) -> String;

    /// Adds the recorder to a file of variants. Gives the test that runs them, unless the runner is to run each.
    fn write_batch(&self, text: &str, numbers: &[usize]) -> (Option<&'static str>, String);

    /// A test's name with a claim added, as its runner and as its code give it.
    fn renamed(&self, test: &DeclaredTest, claim: &str) -> (String, String) {
        let name = format!("{}_{claim}", test.title());
        (name.clone(), name)
    }

    /// Gives a test that is handed over the imports that it needs, and whatever else its compiler asks for.
    fn finish(&self, text: String) -> String {
        text
    }

    /// Where a copy of `original` goes that is named for `stem`, and the file that it must be attached to.
    fn place_of_copy(&self, tree: &Tree, original: &Test, stem: &str) -> (Utf8PathBuf, Option<Utf8PathBuf>);
}

pub(crate) struct ParsedCode {
    pub text: String,
    pub tree: tree_sitter::Tree,
}

pub(crate) struct DeclaredTest<'a> {
    /// All of it, but for a preamble.
    pub node: SyntaxNode<'a>,
    pub start: usize,
    /// An identifier or a string.
    pub name: SyntaxNode<'a>,
    pub function: SyntaxNode<'a>,
    pub body: SyntaxNode<'a>,
    pub can_be_varied: bool,
    pub has_a_computed_title: bool,
}

/// One assertion.
pub(crate) struct Check<'a> {
    pub node: SyntaxNode<'a>,
    pub form: CheckForm,
    pub subjects: Vec<Subject<'a>>,
    /// The other code in it that runs whatever its purpose.
    pub always_run: Vec<SyntaxNode<'a>>,
    /// Code that a subject's view holds a copy of.
    pub inputs: Vec<SyntaxNode<'a>>,
    /// Whether the test would not end, or not build, if the check were just left out.
    pub must_remain: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CheckForm {
    /// It looks at values.
    Values,
    /// It runs code that may raise.
    Attempt,
    /// It waits for a promise that may be rejected.
    Promise,
    /// It is a link of a chain that sends a request, and looks at the reply.
    Reply,
    /// It is no assertion, but a statement that sends a request. It looks at how many queries and outgoing calls that makes.
    CallCount,
}

/// What a check looks at.
#[derive(Clone)]
pub(crate) struct Subject<'a> {
    pub node: SyntaxNode<'a>,
    /// Reads it from the node's value.
    pub view: String,
    /// Whether the check only looks into it.
    pub is_surrounding: bool,
}

pub(crate) enum CheckPurpose {
    /// It has this number in the recorder's reply.
    Record(usize),
    /// Only the subjects at these positions are to be evaluated.
    Evaluate(Vec<usize>),
    Assert(Expectation),
    /// The attempt must raise.
    Refuse,
    /// The attempt would raise, and is not made.
    Omit,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Expectation {
    pub subject: usize,
    pub view: String,
    pub ty: String,
    pub literal: String,
    /// Or else the literal is what it must not be.
    pub is_equal: bool,
}

/// A loop over the items of something.
pub(crate) struct Loop<'a> {
    pub pattern: Option<SyntaxNode<'a>>,
    pub over: SyntaxNode<'a>,
    pub body: SyntaxNode<'a>,
}

impl ParsedCode {
    pub(crate) fn root(&self) -> SyntaxNode<'_> {
        SyntaxNode(self.tree.root_node(), &self.text)
    }
}

impl<'a> DeclaredTest<'a> {
    pub(crate) fn new(node: SyntaxNode<'a>, name: SyntaxNode<'a>, function: SyntaxNode<'a>) -> Option<Self> {
        let body = function.field("body")?;
        Some(Self {
            node,
            start: node.range().start,
            name,
            function,
            body,
            can_be_varied: true,
            has_a_computed_title: false,
        })
    }

    pub(crate) fn title(&self) -> &'a str {
        self.name.text().trim_matches(['"', '\'', '`'])
    }
}

impl<'a> Check<'a> {
    pub(crate) fn new(node: SyntaxNode<'a>, form: CheckForm, subjects: Vec<Subject<'a>>) -> Self {
        Self { node, form, subjects, always_run: Vec::new(), inputs: Vec::new(), must_remain: false }
    }
}

impl<'a> Subject<'a> {
    pub(crate) fn of(node: SyntaxNode<'a>) -> Self {
        Self::through(node, WHOLE)
    }

    pub(crate) fn through(node: SyntaxNode<'a>, view: impl Into<String>) -> Self {
        Self { node, view: view.into(), is_surrounding: false }
    }
}
