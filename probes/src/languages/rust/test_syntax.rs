//! How Rust's tests are read and rewritten.

use breaker_change::syntax::syntax_tree;
use breaker_runners::{Language, Test, Tree};
use camino::Utf8PathBuf;
use itertools::Itertools;
use regex::{Captures, regex};

use super::code::{CONVENTIONS, equality};
use crate::engine::context::Conventions;
use crate::source::node::SyntaxNode;
use crate::variations::code::checks::subjects_of;
use crate::variations::code::grammar::Grammar;
use crate::variations::code::splice::{Splice, spliced};
use crate::variations::code::syntax::{
    Check, CheckForm, CheckPurpose, DeclaredTest, Loop, ParsedCode, Subject, TestSyntax, VARIANT_WORD,
};

/// What a program did, from the command of assert_cmd that starts it. The wording of its errors promises nothing.
const OUTCOME: &str =
    "{0}.output().map(|it| (it.status.code(), String::from_utf8_lossy(&it.stdout).into_owned())).ok()";

const GRAMMAR: Grammar = Grammar {
    strings: "string_literal raw_string_literal",
    numbers: "integer_literal float_literal",
    calls: "call_expression",
    members: "field_expression",
    lists: "array_expression tuple_expression",
    has_fixed_length: |list| list.is("tuple_expression") || list.field("length").is_some(),
    records: "field_initializer_list",
    pairs: "field_initializer",
    assignments: "let_declaration assignment_expression const_item static_item",
    wrappers: "parenthesized_expression reference_expression try_expression await_expression struct_expression",
    blocks: "block source_file declaration_list",
    loops: "for_expression while_expression loop_expression",
    functions: "function_item closure_expression",
    groups: "mod_item",
    preamble: "line_comment attribute_item",
    uneditable: "macro_invocation attribute_item use_declaration array_type",
    builtins: "Some None Ok Err String Vec Box Default std i32 i64 u8 u32 u64 usize",
    truths: ["true", "false"],
    long_quotes: ["r#\"", "\"#"],
    nothing: "()",
    allows_empty_blocks: true,
    null: None,
    iterator: None,
    has_keyword_arguments: false,
    capitalises_functions: false,
    shares_declarations: false,
    is_compiled: true,
};

pub(crate) struct RustTests {
    pub dir: Utf8PathBuf,
}

impl TestSyntax for RustTests {
    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    /// A macro's arguments have no tree. So an assertion is parsed as a call and `vec![]` as an array, at the same bytes.
    fn parse(&self, language: Language, text: String) -> Option<ParsedCode> {
        let plain = |found: &Captures| found.get(1).map_or("[    ".to_owned(), |name| format!("{}_(", name.as_str()));
        let as_calls = regex!(r"(?-u:\b)(?:(assert(?:_eq|_ne)?)!\(|vec!\[)").replace_all(&text, plain);
        Some(ParsedCode { tree: syntax_tree(language, &as_calls)?, text })
    }

    fn test<'a>(&self, node: SyntaxNode<'a>) -> Option<DeclaredTest<'a>> {
        let start = node.is("function_item").then(|| node.start_with(GRAMMAR.preamble))?;
        let attributes = &node.1[start..node.range().start];
        let test = DeclaredTest::new(node, node.field("name")?, node)?;
        let can_be_varied = !attributes.contains("should_panic") && node.list("parameters").next().is_none();
        regex!(r"#\[(\w+::)?test\b").is_match(attributes).then_some(DeclaredTest { start, can_be_varied, ..test })
    }

    fn check<'a>(&self, node: SyntaxNode<'a>) -> Option<Check<'a>> {
        let call = GRAMMAR.call(node)?;
        let subjects = match (call.name, &call.arguments[..]) {
            ("assert!", [condition, ..]) => subjects_of(&GRAMMAR, &[*condition]),
            ("assert_eq!" | "assert_ne!", [left, right, ..]) => subjects_of(&GRAMMAR, &[*left, *right]),
            ("success" | "failure" | "code" | "stdout" | "stderr", _) if GRAMMAR.statement(node) != node => {
                let links = std::iter::successors(Some(call), |link| GRAMMAR.call(link.receiver?));
                vec![Subject::through(links.into_iter().find(|link| link.name == "assert")?.receiver?, OUTCOME)]
            }
            _ => return None,
        };
        Some(Check::new(node, CheckForm::Values, subjects))
    }

    fn looped<'a>(&self, node: SyntaxNode<'a>) -> Option<Loop<'a>> {
        let over = node.is("for_expression").then(|| node.field("value"))??;
        Some(Loop { pattern: node.field("pattern"), over, body: node.field("body")? })
    }

    /// A `use` may bring in a trait, which no code names.
    fn declared_names<'a>(&self, statement: SyntaxNode<'a>) -> Vec<&'a str> {
        let name = statement.field("name").filter(|_| statement.is("function_item const_item static_item"));
        name.map(SyntaxNode::text).into_iter().collect()
    }

    fn write_check(&self, check: &Check, purpose: &CheckPurpose, code: &dyn Fn(SyntaxNode) -> String) -> String {
        let subjects = check.subjects_for(purpose, code);
        match purpose {
            CheckPurpose::Record(number) => {
                let mut texts =
                    subjects.iter().map(|subject| format!("breaker_recorder::Subject(&({subject})).text()"));
                format!("breaker_recorder::see({number}, &[{}])", texts.join(", "))
            }
            CheckPurpose::Assert(it) if it.is_equal => {
                let subject = if subjects[0].starts_with(['*', '&']) || subjects[0].contains(" as ") {
                    format!("({})", subjects[0])
                } else {
                    subjects[0].clone()
                };
                equality(&subject, &it.ty, &it.literal).trim_end_matches(';').to_owned()
            }
            CheckPurpose::Assert(it) => format!("assert_ne!(format!(\"{{:?}}\", {}), {:?})", subjects[0], it.literal),
            _ if subjects.is_empty() => GRAMMAR.nothing.to_owned(),
            _ => {
                let evaluated = subjects.iter().map(|subject| format!("let _ = {subject}")).join("; ");
                if GRAMMAR.statement(check.node) == check.node { format!("{{ {evaluated}; }}") } else { evaluated }
            }
        }
    }

    fn write_variant(&self, test: &DeclaredTest, number: usize, _: &str) -> String {
        // A test that uses `?` ends early without a panic.
        let success = test.body.last().filter(|last| last.text() == "Ok(())");
        let start = format!(" let mut _variant = breaker_recorder::start({number}, {});", success.is_some());
        let splices = [
            Splice::replacing(test.name, format!("{VARIANT_WORD}{number:05}")),
            Splice::inserting(test.body.range().start + 1, start),
        ];
        let finish = success.map(|last| Splice::inserting(last.range().start, "_variant.is_unfinished = false; "));
        spliced(test.node.1, splices.into_iter().chain(finish))
    }

    fn write_batch(&self, text: &str, _: &[usize]) -> (Option<&'static str>, String) {
        let text = regex!(r"(?m)^\s*(pub )?mod \w+ \{").replace_all(text, "$0 use super::breaker_recorder;");
        let text = regex!(r"(?m)^#!\[(deny|forbid)\(.*").replace_all(&text, "");
        let recorder = include_str!("harness/recorder.rs");
        let code = format!("#![allow(warnings, unused)]\n{text}\nmod breaker_recorder {{\n{recorder}}}\n");
        (Some("breaker_driver"), code)
    }

    /// The copy keeps imports that only the other tests used, and must build in a project that denies warnings.
    fn finish(&self, text: String) -> String {
        format!("#![allow(unused)]\n{text}")
    }

    /// A file that is a module of another is copied to be another module of that one.
    fn place_of_copy(&self, tree: &Tree, original: &Test, stem: &str) -> (Utf8PathBuf, Option<Utf8PathBuf>) {
        let path = original.path.with_file_name(format!("{stem}.rs"));
        let folder = original.path.parent().unwrap_or(&self.dir);
        let parents = ["mod.rs", "lib.rs", "main.rs"]
            .map(|name| folder.join(name))
            .into_iter()
            .chain([folder.with_extension("rs")]);
        let parent = parents.filter(|_| folder != self.dir.join("tests")).find(|parent| tree.is_file(parent));
        (path, original.attach.as_ref().map(|attach| attach.to_path_buf()).or(parent))
    }
}
