//! How the tests of JavaScript's runners are read and rewritten.

use breaker_runners::{Test, Tree, named_like};
use camino::Utf8PathBuf;
use itertools::Itertools;
use regex::regex;
use serde_json::json;

use super::checks::{GRAMMAR, read_check, write_check};
use super::code::CONVENTIONS;
use crate::engine::context::Conventions;
use crate::source::node::SyntaxNode;
use crate::variations::code::grammar::Grammar;
use crate::variations::code::splice::{Splice, spliced};
use crate::variations::code::syntax::{Check, CheckPurpose, DeclaredTest, Loop, TestSyntax, VARIANT_WORD};

pub(crate) struct JavaScriptTests {
    pub runner: &'static str,
}

impl TestSyntax for JavaScriptTests {
    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn test<'a>(&self, node: SyntaxNode<'a>) -> Option<DeclaredTest<'a>> {
        let call = GRAMMAR.call(GRAMMAR.unwrapped(node.is("expression_statement").then(|| node.first())??))?;
        let callee = GRAMMAR.call(call.callee).map_or(call.callee, |with_options| with_options.callee).text();
        let modifiers = regex!(r"^(?:it|test|specify|tape|\w+\.test)((?:\.\w+)*)$").captures(callee)?.get(1)?.as_str();
        let is_a_hook = regex!(r"^\.(before|after|describe|macro|extend)").is_match(modifiers);
        let function = call.arguments.iter().skip(1).find(|argument| argument.is(GRAMMAR.functions));
        let test = DeclaredTest::new(node, *call.arguments.first()?, *function.filter(|_| !is_a_hook)?)?;
        Some(DeclaredTest {
            can_be_varied: ["", ".each", ".serial"].contains(&modifiers),
            has_a_computed_title: !test.name.is(GRAMMAR.strings) || test.title().contains(['%', '$']),
            ..test
        })
    }

    fn check<'a>(&self, node: SyntaxNode<'a>) -> Option<Check<'a>> {
        read_check(node)
    }

    fn looped<'a>(&self, node: SyntaxNode<'a>) -> Option<Loop<'a>> {
        if node.is("for_in_statement") {
            return Some(Loop { pattern: node.field("left"), over: node.field("right")?, body: node.field("body")? });
        }
        let call = GRAMMAR.call(node).filter(|call| call.name == "forEach")?;
        let function = call.arguments.first()?;
        Some(Loop {
            pattern: parameters(*function).first().copied(),
            over: call.receiver?,
            body: function.field("body")?,
        })
    }

    fn rows<'a>(
        &self,
        test: &DeclaredTest<'a>,
        table: &dyn Fn(SyntaxNode<'a>) -> Option<SyntaxNode<'a>>,
    ) -> Vec<String> {
        let rows = || {
            let each = GRAMMAR.call(GRAMMAR.call(test.node.first()?)?.callee).filter(|call| call.name == "each")?;
            let (list, names) = (table(*each.arguments.first()?)?, parameters(test.function));
            let first = test.body.first().filter(|_| test.body.is(GRAMMAR.blocks))?;
            let common = [
                Splice::replacing(each.node, each.receiver?.text()),
                Splice::replacing(
                    test.name,
                    json!(regex!(r"%\w|\$\w+").replace_all(test.title(), "a case")).to_string(),
                ),
                Splice::replacing(test.function.field("parameters").or(test.function.field("parameter"))?, "()"),
            ];
            let with_row = |row: SyntaxNode| {
                let cells = if row.is("array") { row.children().collect() } else { vec![row] };
                let lines =
                    names.iter().zip(cells).map(|(name, cell)| format!("const {} = {};", name.text(), cell.text()));
                let lines = lines.map(|line| Splice::before(first, &line)).collect::<Option<Vec<_>>>()?;
                Some(spliced(test.node.1, lines.into_iter().chain(common.clone())))
            };
            Some(list.children().filter_map(with_row).collect())
        };
        rows().unwrap_or_default()
    }

    fn declared_names<'a>(&self, statement: SyntaxNode<'a>) -> Vec<&'a str> {
        let names = |node: SyntaxNode<'a>| {
            node.descendants().filter(|it| it.kind().contains("identifier")).map(SyntaxNode::text)
        };
        match statement.kind() {
            "function_declaration" | "class_declaration" => {
                statement.field("name").into_iter().flat_map(names).collect()
            }
            "import_statement" => statement.child("import_clause").into_iter().flat_map(names).collect(),
            "lexical_declaration" | "variable_declaration" => {
                statement.children().filter_map(|it| it.field("name")).flat_map(names).collect()
            }
            _ => Vec::new(),
        }
    }

    fn write_check(&self, check: &Check, purpose: &CheckPurpose, code: &dyn Fn(SyntaxNode) -> String) -> String {
        write_check(self.runner, check, purpose, code)
    }

    fn write_variant(&self, test: &DeclaredTest, number: usize, _: &str) -> String {
        let parameters = parameters(test.function);
        let has_context = !matches!(self.runner, "mocha" | "jest" | "bun");
        let has_rows = test.node.text()[..test.name.range().start - test.node.range().start].contains(".each");
        let is_done =
            |(position, it): (usize, &SyntaxNode)| it.text() == "done" || position == 0 && !has_context && !has_rows;
        let mut ending = json!({
            "waits": has_context && regex!(r"\b(s?t|s\dt|assert)\.(end|plan)\b").is_match(test.body.text()),
            "mustEnd": matches!(self.runner, "tape" | "tap"),
        });
        parameters
            .iter()
            .enumerate()
            .position(is_done)
            .into_iter()
            .for_each(|position| ending["done"] = json!(position));
        let splices = [
            Splice::replacing(test.name, format!("\"{VARIANT_WORD}{number}\"")),
            Splice::inserting(test.function.range().start, format!("breakerRecorder.variant({number}, {ending}, ")),
            Splice::inserting(test.function.range().end, ")"),
        ];
        spliced(test.node.1, splices).trim_end_matches(';').to_owned() + ";"
    }

    /// A function is hoisted above every use, and leaves a directive or a runner's comment at the top where it is.
    fn write_batch(&self, text: &str, _: &[usize]) -> (Option<&'static str>, String) {
        let text = text.replace("breakerRecorder.", "breakerRecorder().");
        let at = text.find("*/").filter(|_| text.starts_with("/*")).map_or(0, |end| end + 2);
        let text = spliced(&text, [Splice::inserting(at, "// @ts-nocheck\n")]);
        (
            None,
            format!("{text}\nfunction breakerRecorder() {{ return process.breakerLoad(\"breaker_recorder.cjs\"); }}\n"),
        )
    }

    fn renamed(&self, test: &DeclaredTest, claim: &str) -> (String, String) {
        let title = regex!(r"[^\w ,.:'-]+").replace_all(test.title(), " ");
        let name = format!("{}, and {}", title.split_whitespace().join(" "), claim.replace('_', " "));
        (name.clone(), json!(name).to_string())
    }

    fn finish(&self, text: String) -> String {
        if !text.contains("nodeAssert.") {
            return text;
        } else if regex!(r#"\bassert( = require\(| from )["'](node:)?assert(/strict)?["']"#).is_match(&text) {
            return text.replace("nodeAssert.", "assert.");
        }
        let name = if regex!(r"\bassert\b").is_match(&text) { "nodeAssert" } else { "assert" };
        let (at, line) = match regex!(r"(?m)^import ").find(&text) {
            Some(import) => (import.start(), format!("import {name} from \"node:assert\";\n")),
            None => (
                regex!(r"(?m)^\w").find(&text).map_or(0, |code| code.start()),
                format!("const {name} = require(\"node:assert\");\n"),
            ),
        };
        spliced(&text, [Splice::inserting(at, line)]).replace("nodeAssert.", &format!("{name}."))
    }

    fn place_of_copy(&self, _: &Tree, original: &Test, stem: &str) -> (Utf8PathBuf, Option<Utf8PathBuf>) {
        (named_like(&original.path, stem), None)
    }
}

fn parameters(function: SyntaxNode<'_>) -> Vec<SyntaxNode<'_>> {
    function.field("parameter").into_iter().chain(function.list("parameters")).collect()
}
