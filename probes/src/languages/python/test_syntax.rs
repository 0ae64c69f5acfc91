//! How pytest's and unittest's tests are read and rewritten.

use breaker_runners::{Test, Tree, named_like};
use camino::Utf8PathBuf;
use itertools::Itertools;
use regex::regex;

use super::code::CONVENTIONS;
use crate::engine::context::Conventions;
use crate::source::node::SyntaxNode;
use crate::variations::code::checks::{has_effects, subjects_of};
use crate::variations::code::grammar::{Call, Grammar};
use crate::variations::code::splice::{Splice, spliced};
use crate::variations::code::syntax::{
    Check, CheckForm, CheckPurpose, DeclaredTest, Expectation, Loop, Subject, TestSyntax, VARIANT_WORD,
};

/// Like a marker, it needs no line at the top of the file.
const RECORDER: &str = "__import__(\"breaker_recorder\")";

const GRAMMAR: Grammar = Grammar {
    strings: "string",
    numbers: "integer float",
    calls: "call",
    members: "attribute",
    lists: "list tuple",
    has_fixed_length: |list| !list.text().starts_with(['[', '(']),
    records: "dictionary",
    pairs: "keyword_argument pair",
    assignments: "assignment",
    wrappers: "parenthesized_expression await",
    blocks: "block module",
    loops: "for_statement while_statement",
    functions: "function_definition lambda",
    groups: "class_definition decorated_definition",
    preamble: "comment",
    uneditable: "type import_statement import_from_statement raise_statement",
    builtins: "self int str float bool bytes list dict set frozenset tuple range len iter object type sorted reversed \
        map filter zip enumerate min max sum abs any all repr print Exception ValueError TypeError KeyError",
    truths: ["True", "False"],
    long_quotes: ["\"\"\"", "\"\"\""],
    nothing: "pass",
    allows_empty_blocks: false,
    null: Some("None"),
    iterator: Some("iter({0})"),
    has_keyword_arguments: true,
    capitalises_functions: false,
    shares_declarations: false,
    is_compiled: false,
};

pub(crate) struct PythonTests;

impl TestSyntax for PythonTests {
    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn test<'a>(&self, node: SyntaxNode<'a>) -> Option<DeclaredTest<'a>> {
        let function = if node.is("decorated_definition") { node.field("definition")? } else { node };
        let name = function.is("function_definition").then(|| function.field("name"))??;
        let is_a_fixture = || node.children().any(|part| part.is("decorator") && part.text().contains("fixture"));
        if !name.text().starts_with("test") || is_a_fixture() {
            return None;
        }
        let is_decorated = node == function && node.parent().is_some_and(|outer| outer.is("decorated_definition"));
        let is_inner = node.ancestors().any(|outer| outer.is("function_definition"));
        let test = DeclaredTest::new(node, name, function).filter(|_| !is_decorated && !is_inner)?;
        Some(DeclaredTest { can_be_varied: test.body.indent().is_some(), ..test })
    }

    fn check<'a>(&self, node: SyntaxNode<'a>) -> Option<Check<'a>> {
        match node.kind() {
            "assert_statement" => Some(Check::new(node, CheckForm::Values, subjects(&[node.first()?]))),
            "with_statement" => {
                raising_call(node)?;
                let kept = vec![node.field("body")?];
                Some(Check { always_run: kept, ..Check::new(node, CheckForm::Attempt, Vec::new()) })
            }
            "expression_statement" if is_a_request_for_a_page(node) => {
                let check = Check::new(node, CheckForm::CallCount, Vec::new());
                Some(Check { always_run: vec![node.first()?], must_remain: true, ..check })
            }
            "expression_statement" => method_check(node, &GRAMMAR.call(node.first()?)?),
            _ => None,
        }
        .map(without_errors)
    }

    fn looped<'a>(&self, node: SyntaxNode<'a>) -> Option<Loop<'a>> {
        let over = node.is("for_statement").then(|| node.field("right"))??;
        Some(Loop { pattern: node.field("left"), over, body: node.field("body")? })
    }

    /// An edit in a decorator would be evaluated on import, where one that raises costs the whole file.
    fn rows<'a>(
        &self,
        test: &DeclaredTest<'a>,
        table: &dyn Fn(SyntaxNode<'a>) -> Option<SyntaxNode<'a>>,
    ) -> Vec<String> {
        let rows = |decorator: SyntaxNode<'a>| {
            let call = GRAMMAR.call(decorator.first()?).filter(|call| call.name == "parametrize")?;
            let names =
                breaker_change::identifiers(call.arguments.first()?.text()).filter(|it| !it.is_empty()).collect_vec();
            let list = table(*call.arguments.get(1)?).filter(|_| !call.list.text().contains("indirect"))?;
            let parameters = test.function.field("parameters")?;
            let is_kept =
                |parameter: &SyntaxNode| GRAMMAR.names(*parameter).first().is_none_or(|it| !names.contains(it));
            let common = [
                Splice {
                    range: decorator.range().start..decorator.0.next_sibling()?.start_byte(),
                    code: String::new(),
                },
                Splice::replacing(
                    parameters,
                    format!("({})", parameters.children().filter(is_kept).map(SyntaxNode::text).join(", ")),
                ),
            ];
            let with_row = |row| {
                let lines = assignments(&names, row)?.into_iter().map(|line| Splice::before(test.body, &line));
                Some(spliced(test.node.1, lines.flatten().chain(common.clone())))
            };
            Some(list.children().filter_map(with_row).collect_vec())
        };
        test.node.children().filter(|part| part.is("decorator")).find_map(rows).unwrap_or_default()
    }

    fn declared_names<'a>(&self, statement: SyntaxNode<'a>) -> Vec<&'a str> {
        let definition = statement.field("definition").unwrap_or(statement);
        match definition.kind() {
            "function_definition" | "class_definition" => {
                definition.field("name").map(SyntaxNode::text).into_iter().collect()
            }
            "import_statement" | "import_from_statement" => {
                let items = statement.children().filter(|item| Some(*item) != statement.field("module_name"));
                items.map(|item| item.field("alias").or(item.first()).unwrap_or(item).text()).collect()
            }
            "expression_statement" => {
                let target = statement.first().and_then(|inner| GRAMMAR.assignment(inner)).map(|(target, _)| target);
                target.filter(|target| target.is("identifier")).map(SyntaxNode::text).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    fn write_check(&self, check: &Check, purpose: &CheckPurpose, code: &dyn Fn(SyntaxNode) -> String) -> String {
        let subjects = if check.form == CheckForm::CallCount { Vec::new() } else { check.subjects_for(purpose, code) };
        let line_break = check.node.indent().map_or("; ".to_owned(), |indent| format!("\n{indent}"));
        let inside = |opening: &str| match check.always_run.first() {
            Some(body) => {
                let before = &body.1[check.node.range().start..body.range().start];
                format!("with {opening}:{}{}", before.rfind('\n').map_or(" ", |at| &before[at..]), code(*body))
            }
            None => format!("with {opening}:{line_break}    {}", subjects[0]),
        };
        match purpose {
            _ if check.form == CheckForm::CallCount => {
                with_calls_counted(&code(check.always_run[0]), purpose).join(&line_break)
            }
            CheckPurpose::Record(number) if check.form == CheckForm::Attempt => {
                let alias = name_of_error(check.node).map_or(String::new(), |name| format!(" as {name}"));
                inside(&format!("{RECORDER}.attempt({number}){alias}"))
            }
            CheckPurpose::Record(number) => {
                format!("{RECORDER}.see({number}, {})", subjects.iter().map(|it| format!("({it})")).join(", "))
            }
            CheckPurpose::Refuse => {
                let call = raising_call(check.node).or_else(|| GRAMMAR.call(check.node.first()?));
                let opening = call.map(|call| {
                    format!(
                        "{}({})",
                        call.callee.text().trim_end_matches("Regex").trim_end_matches("Message"),
                        call.arguments[0].text()
                    )
                });
                inside(&opening.unwrap_or_default())
            }
            CheckPurpose::Evaluate(_) if let Some(body) = check.always_run.first() => {
                let (own, outer) = (body.indent().unwrap_or_default(), check.node.indent().unwrap_or_default());
                // A string of several lines would change with them.
                let has_long_text = body.text().contains("\"\"\"") || body.text().contains("'''");
                if has_long_text {
                    code(*body)
                } else {
                    code(*body).replace(&format!("\n{own}"), &format!("\n{outer}"))
                }
            }
            CheckPurpose::Evaluate(_) if subjects.is_empty() => "pass".to_owned(),
            CheckPurpose::Evaluate(_) => subjects.iter().map(|it| enclosed(it)).join(&line_break),
            CheckPurpose::Assert(expectation) => assertion(check, &subjects[0], expectation),
            CheckPurpose::Omit => "pass".to_owned(),
        }
    }

    fn write_variant(&self, test: &DeclaredTest, number: usize, indent: &str) -> String {
        let decorator = format!("@{RECORDER}.variant({number})\n{indent}");
        let name = Splice::replacing(test.name, format!("test_{VARIANT_WORD}{number}"));
        spliced(test.node.1, [Splice::inserting(test.function.range().start, decorator), name])
    }

    fn write_batch(&self, text: &str, _: &[usize]) -> (Option<&'static str>, String) {
        (None, text.to_owned())
    }

    fn place_of_copy(&self, _: &Tree, original: &Test, stem: &str) -> (Utf8PathBuf, Option<Utf8PathBuf>) {
        (named_like(&original.path, stem), None)
    }
}

/// Such as `response = client.get(url)`.
fn is_a_request_for_a_page(statement: SyntaxNode) -> bool {
    let call = statement.first().and_then(|inner| GRAMMAR.call(GRAMMAR.unwrapped(GRAMMAR.assignment(inner)?.1)));
    let is_of_a_client =
        |call: Call| call.name == "get" && call.receiver.is_some_and(|it| it.text().contains("client"));
    call.is_some_and(is_of_a_client) && statement.indent().is_some()
}

/// The lines that take the place of a statement. An expectation's type says what the recorder counted the calls of.
fn with_calls_counted(statement: &str, purpose: &CheckPurpose) -> Vec<String> {
    let (inner, lines) = (format!("    {statement}"), |lines: &[&str]| lines.iter().map(|it| it.to_string()).collect());
    match purpose {
        CheckPurpose::Record(number) => vec![format!("with {RECORDER}.counting({number}):"), inner],
        CheckPurpose::Assert(Expectation { ty, literal, .. }) => {
            let counting: &[&str] = match ty.split_once('.') {
                Some((module, _)) => &[
                    &format!("import {module}"),
                    "from unittest import mock",
                    &format!("calls, send = [], {ty}"),
                    &format!(
                        "with mock.patch(\"{ty}\", lambda *call, **more: calls.append(call) or send(*call, **more)):"
                    ),
                    &inner,
                ],
                None if ty == "Django" => &[
                    "from django.db import connection",
                    "from django.test.utils import CaptureQueriesContext",
                    "with CaptureQueriesContext(connection) as queries:",
                    &inner,
                ],
                None => &[
                    "from sqlalchemy import engine, event",
                    "queries = []",
                    "event.listen(engine.Engine, \"before_cursor_execute\", lambda *call: queries.append(call[2]))",
                    statement,
                ],
            };
            let counted = if ty.contains('.') { "calls" } else { "queries" };
            lines(&[counting, &[&format!("assert len({counted}) <= {literal}")]].concat())
        }
        _ => lines(&[statement]),
    }
}

/// The call of `raises` that is all that a `with` statement enters.
fn raising_call(statement: SyntaxNode<'_>) -> Option<Call<'_>> {
    let item = statement.child("with_clause")?.children().exactly_one().ok()?.first()?;
    let call = GRAMMAR.call(if item.is("as_pattern") { item.first()? } else { item })?;
    Some(call).filter(|call| regex!("^(raises$|assertRaises)").is_match(call.name) && !call.arguments.is_empty())
}

/// The variable of `with raises(...) as error`.
fn name_of_error(statement: SyntaxNode<'_>) -> Option<&str> {
    Some(raising_call(statement)?.node.parent()?.field("alias")?.text())
}

/// Whether a short text is in a long one is compared too, since the long one may be too long for that.
fn subjects<'a>(conditions: &[SyntaxNode<'a>]) -> Vec<Subject<'a>> {
    let membership = conditions.iter().filter(|it| {
        it.is("comparison_operator") && it.field("operators").is_some_and(|sign| sign.text().ends_with("in"))
    });
    let membership = membership.filter_map(|it| is_in(it.first()?, it.last()?, "{0}"));
    subjects_of(&GRAMMAR, conditions).into_iter().chain(membership).collect()
}

fn is_in<'a>(part: SyntaxNode<'a>, whole: SyntaxNode<'a>, view: &str) -> Option<Subject<'a>> {
    let is_plain = part.is("string") && !part.text().contains("{0}") && !has_effects(&GRAMMAR, whole);
    is_plain
        .then(|| Subject { is_surrounding: true, ..Subject::through(whole, format!("({} in {view})", part.text())) })
}

/// One of unittest's `assert` methods, or another that is named like them.
fn method_check<'a>(statement: SyntaxNode<'a>, call: &Call<'a>) -> Option<Check<'a>> {
    let positional = call
        .arguments
        .iter()
        .copied()
        .filter(|it| !it.is("keyword_argument list_splat dictionary_splat"))
        .collect_vec();
    let subjects = match (call.name, &positional[..]) {
        (name, _)
            if !name.starts_with("assert")
                || call.receiver.is_none()
                || name.contains("Warns")
                || name.contains("Queries") =>
        {
            return None;
        }
        (name, _) if regex!("called|awaited|_calls?$").is_match(name) => {
            vec![Subject::through(call.receiver?, "[(it.args, it.kwargs) for it in {0}.call_args_list]")]
        }
        (name, _) if name.starts_with("assertRaises") => {
            let (function, rest) = call.arguments.get(if name == "assertRaises" { 1 } else { 2 }..)?.split_first()?;
            let view = format!("{{0}}({})", rest.iter().map(|argument| argument.text()).join(", "));
            let check = Check::new(statement, CheckForm::Attempt, vec![Subject::through(*function, view)]);
            return statement.indent().map(|_| Check { inputs: rest.to_vec(), ..check });
        }
        ("assertContains" | "assertNotContains", [reply, part, ..]) => {
            [Subject::of(*reply)].into_iter().chain(is_in(*part, *reply, "{0}.content.decode()")).collect()
        }
        ("assertIn" | "assertNotIn", [part, whole, ..]) => {
            subjects(&positional[..2]).into_iter().chain(is_in(*part, *whole, "{0}")).collect()
        }
        _ => subjects(&positional[..positional.len().min(2)]),
    };
    // One that is given only constants does its work by itself, as a helper does.
    let is_standard = regex!("^assert(Not|Is|In|True|False|\\w*Equal)").is_match(call.name);
    (is_standard || !subjects.is_empty()).then(|| Check::new(statement, CheckForm::Values, subjects))
}

/// An error's wording promises nothing.
fn without_errors(mut check: Check<'_>) -> Check<'_> {
    let function = check.node.ancestors().find(|outer| outer.is("function_definition"));
    let function = function.filter(|it| check.form == CheckForm::Values && it.text().contains("aises"));
    let errors = function.iter().flat_map(|it| it.descendants()).filter_map(name_of_error).collect_vec();
    check.subjects.retain(|subject| !GRAMMAR.names(subject.node).iter().any(|name| errors.contains(name)));
    check
}

/// `None` for a row that is marked to be skipped or to fail.
fn assignments(names: &[&str], row: SyntaxNode) -> Option<Vec<String>> {
    let cells = match GRAMMAR.call(row).filter(|call| call.name == "param") {
        Some(call) if call.list.text().contains("marks") => return None,
        Some(call) => call.arguments.into_iter().filter(|argument| !argument.is("keyword_argument")).collect(),
        None if names.len() > 1 && row.is(GRAMMAR.lists) => row.children().collect(),
        None => vec![row],
    };
    Some(match cells.len() == names.len() {
        true => names.iter().zip(cells).map(|(name, cell)| format!("{name} = {}", enclosed(cell.text()))).collect(),
        false => vec![format!("{} = {}", names.join(", "), enclosed(row.text()))],
    })
}

/// An expression that stood in brackets may run over several lines.
fn enclosed(code: &str) -> String {
    let is_closed = regex!(r#"(?s)^[\w.]*(\(.*\)|\[.*\]|\{.*\}|""".*""")$"#).is_match(code)
        && !regex!(r"[)\]]\s*\n\s*[.+]").is_match(code);
    if code.contains('\n') && !is_closed { format!("({code})") } else { code.to_owned() }
}

/// In the style of the check that it takes the place of.
fn assertion(check: &Check, subject: &str, Expectation { literal, is_equal, .. }: &Expectation) -> String {
    let is_singleton = matches!(&**literal, "True" | "False" | "None");
    let (operator, method) = match (is_singleton, is_equal) {
        (true, true) => ("is", "Is"),
        (true, false) => ("is not", "IsNot"),
        (false, true) => ("==", "Equal"),
        (false, false) => ("!=", "NotEqual"),
    };
    match check.node.text().starts_with("self.assert") {
        true => format!("self.assert{method}({subject}, {literal})"),
        false if regex!(r"^(lambda|not) | (if|or|and) ").is_match(subject) => {
            format!("assert ({subject}) {operator} {literal}")
        }
        false => format!("assert {} {operator} {literal}", enclosed(subject)),
    }
}
