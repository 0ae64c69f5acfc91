//! How Go's tests are read and rewritten.

use breaker_runners::{Language, Test, Tree, named_like};
use camino::Utf8PathBuf;
use itertools::Itertools;
use regex::regex;

use super::unused::{unused_imports, unused_variables};
use crate::engine::context::Conventions;
use crate::engine::value::Value;
use crate::source::node::SyntaxNode;
use crate::variations::code::checks::subjects_of;
use crate::variations::code::grammar::{Call, Grammar};
use crate::variations::code::splice::{Splice, spliced};
use crate::variations::code::syntax::{Check, CheckForm, CheckPurpose, DeclaredTest, Loop, TestSyntax, VARIANT_WORD};

const CONVENTIONS: Conventions = Conventions {
    literal: |value, _| if let Value::Text(text) = value { serde_json::json!(text).to_string() } else { String::new() },
    nulls: &["nil"],
    synonyms: &[],
    void_type: None,
    missing_field_type: None,
    awaitable_type: None,
    is_text_type: |ty| ty == "string",
    is_static: |_| false,
    accidents: &["panic"],
    absences: &[],
    certain_bugs: &[],
    is_likely_bug: |_, message| message.starts_with("runtime error"),
    error_symptom: |_, message| message.to_owned(),
};

const GRAMMAR: Grammar = Grammar {
    strings: "interpreted_string_literal raw_string_literal",
    numbers: "int_literal float_literal",
    calls: "call_expression",
    members: "selector_expression",
    lists: "literal_value",
    has_fixed_length: |list| {
        !list.parent().and_then(|literal| literal.field("type")).is_some_and(|ty| ty.is("slice_type"))
    },
    records: "literal_value",
    pairs: "keyed_element",
    assignments: "short_var_declaration assignment_statement var_spec",
    wrappers: "parenthesized_expression literal_element composite_literal expression_list",
    blocks: "statement_list source_file import_spec_list",
    loops: "for_statement",
    functions: "func_literal function_declaration",
    groups: "",
    preamble: "comment",
    uneditable: "type_declaration",
    builtins: "t nil len make append string byte int int64 float64 _",
    truths: ["true", "false"],
    long_quotes: ["`", "`"],
    nothing: "{}",
    allows_empty_blocks: true,
    null: None,
    iterator: None,
    has_keyword_arguments: false,
    capitalises_functions: true,
    shares_declarations: true,
    is_compiled: true,
};

pub(crate) struct GoTests;

impl TestSyntax for GoTests {
    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn test<'a>(&self, node: SyntaxNode<'a>) -> Option<DeclaredTest<'a>> {
        let name = node.is("function_declaration").then(|| node.field("name"))??;
        let is_a_test = name.text().starts_with("Test") && node.field("parameters")?.text().ends_with("*testing.T)");
        DeclaredTest::new(node, name, node).filter(|_| is_a_test)
    }

    /// A complaint under a condition, or a call of testify.
    fn check<'a>(&self, node: SyntaxNode<'a>) -> Option<Check<'a>> {
        if node.is("expression_statement") {
            let call = GRAMMAR
                .call(node.first()?)
                .filter(|call| call.receiver.is_some_and(|it| matches!(it.text(), "assert" | "require")))?;
            let count =
                if regex!(r"(?i)equal|contains|same|greater|less|regexp|match|subset|JSONEq").is_match(call.name) {
                    2
                } else {
                    1
                };
            let operands = call.arguments.iter().copied().skip(1).take(count).collect_vec();
            return (!call.name.contains("Panics"))
                .then(|| Check::new(node, CheckForm::Values, subjects_of(&GRAMMAR, &operands)));
        }
        let (condition, start) =
            (node.is("if_statement").then(|| node.field("condition"))??, node.field("initializer"));
        complaint(node)?;
        // The text of a diff is not the same from one build to the next.
        let diff = start
            .and_then(|start| GRAMMAR.assignment(start)?.1.first())
            .filter(|it| GRAMMAR.call(*it).is_some_and(|call| call.name == "Diff"));
        let kept = start.into_iter().chain(node.field("alternative")).collect_vec();
        Some(Check {
            always_run: kept,
            ..Check::new(node, CheckForm::Values, subjects_of(&GRAMMAR, &[diff.unwrap_or(condition)]))
        })
    }

    fn looped<'a>(&self, node: SyntaxNode<'a>) -> Option<Loop<'a>> {
        let over = node.is("for_statement").then(|| node.child("range_clause"))??.field("right")?;
        Some(Loop { pattern: None, over, body: node.field("body")? })
    }

    fn declared_names<'a>(&self, _: SyntaxNode<'a>) -> Vec<&'a str> {
        Vec::new()
    }

    fn write_check(&self, check: &Check, purpose: &CheckPurpose, code: &dyn Fn(SyntaxNode) -> String) -> String {
        let (node, subjects) = (check.node, check.subjects_for(purpose, code));
        let indent = node.indent().unwrap_or_default();
        let (start, otherwise) = (node.field("initializer").map(code), node.field("alternative").map(code));
        if let CheckPurpose::Record(number) = purpose {
            let see = format!("breakerSee({})", [number.to_string()].iter().chain(&subjects).join(", "));
            let (Some(condition), Some(complaint)) = (node.field("condition"), node.field("consequence")) else {
                return format!("if {see} {{ {} }}", node.text());
            };
            let (start, otherwise) = (
                start.map_or(String::new(), |it| it + "; "),
                otherwise.map_or(String::new(), |it| format!(" else {it}")),
            );
            return format!("if {start}{see} && ({}) {}{otherwise}", condition.text(), complaint.text());
        }
        let own = match purpose {
            CheckPurpose::Assert(it) => {
                let call = complaint(node)
                    .and_then(|call| call.receiver)
                    .or_else(|| GRAMMAR.call(node.first()?)?.arguments.first().copied());
                let (sign, words) = if it.is_equal { ("!=", "want") } else { ("==", "want other than") };
                let (t, literal) = (call.map_or("t", SyntaxNode::text), &it.literal);
                vec![format!(
                    "if got := {}; got {sign} {literal} {{\n{indent}\t{t}.Errorf(\"got %#v, {words} %#v\", got, {literal})\n{indent}}}",
                    subjects[0]
                )]
            }
            _ => subjects.iter().map(|subject| format!("_ = {subject}")).collect(),
        };
        let statements = start.iter().chain(&own).chain(&otherwise).join(&format!("\n{indent}"));
        // A block keeps the variables of its heading to itself, and may follow `else`.
        if start.is_some() || node.indent().is_none() {
            format!("{{\n{indent}\t{statements}\n{indent}}}")
        } else {
            statements
        }
    }

    fn write_variant(&self, test: &DeclaredTest, number: usize, _: &str) -> String {
        let name = Splice::replacing(test.name, format!("{VARIANT_WORD}{number}"));
        let code = spliced(test.node.1, unused_variables(&GRAMMAR, test.body).into_iter().chain([name]));
        let code = regex!(r"\(\w+ \*testing\.T\) \{").replace_all(&code, "$0 defer breakerRecover();");
        regex!(r"(?m)^\s*\w+\.Parallel\(\)$").replace_all(&code, "").into_owned()
    }

    fn write_batch(&self, text: &str, numbers: &[usize]) -> (Option<&'static str>, String) {
        let text = self
            .parse(Language::Go, text.to_owned())
            .map_or(text.to_owned(), |it| spliced(text, unused_imports(&GRAMMAR, it.root())));
        let (imports, tests) =
            text.split_at(regex!(r"(?m)^func ").find(&text).map_or(text.len(), |first| first.start()));
        let recorder = include_str!("harness/recorder.go").split_once("package harness\n").unwrap_or_default().1;
        let list = numbers.iter().map(|number| format!("{number}: {VARIANT_WORD}{number},\n")).join("");
        let driver = format!(
            "func TestBreakerVariants(t *recorderTesting.T) {{ breakerRun(t, map[int]func(*recorderTesting.T){{\n{list}}}) }}\n"
        );
        (Some("TestBreakerVariants"), [imports, recorder, tests, &driver].concat())
    }

    fn renamed(&self, test: &DeclaredTest, claim: &str) -> (String, String) {
        let words = claim.split('_').map(|word| word[..1].to_uppercase() + &word[1..]);
        let name = format!("{}{}", test.title(), words.format(""));
        (name.clone(), name)
    }

    fn finish(&self, mut text: String) -> String {
        if text.contains("fmt.Sprint") && !text.contains("\"fmt\"") {
            text = regex!(r"(?m)^import ").replace(&text, "import \"fmt\"\n$0").into_owned();
        }
        for unused in [unused_variables, unused_imports] {
            let Some(parsed) = self.parse(Language::Go, text.clone()) else { break };
            text = spliced(&text, unused(&GRAMMAR, parsed.root()));
        }
        text
    }

    fn place_of_copy(&self, _: &Tree, original: &Test, stem: &str) -> (Utf8PathBuf, Option<Utf8PathBuf>) {
        (named_like(&original.path, stem), None)
    }
}

/// The call by which an `if` statement fails its test.
fn complaint(statement: SyntaxNode<'_>) -> Option<Call<'_>> {
    let statements = statement.field("consequence")?.child("statement_list")?.children();
    let mut calls = statements.filter_map(|inner| GRAMMAR.call(inner.first()?));
    calls.find(|call| {
        regex!("^(Errorf?|Fatalf?|Fail|FailNow)$").is_match(call.name)
            && call.receiver.is_some_and(|it| regex!("^(t|tb|tt|st)$").is_match(it.text()))
    })
}
