//! The assertions of JavaScript's tests: `expect`, `assert`, a test's own `t`, `should`, and supertest's chains.

use itertools::Itertools;
use regex::regex;

use crate::source::node::SyntaxNode;
use crate::variations::code::checks::{subjects_of, viewed};
use crate::variations::code::grammar::{Call, Grammar};
use crate::variations::code::syntax::{Check, CheckForm, CheckPurpose, Expectation, Subject};

pub(super) const GRAMMAR: Grammar = Grammar {
    strings: "string template_string",
    numbers: "number",
    calls: "call_expression new_expression",
    members: "member_expression",
    lists: "array",
    has_fixed_length: |_| false,
    records: "object",
    pairs: "pair",
    assignments: "variable_declarator assignment_expression",
    wrappers: "parenthesized_expression await_expression non_null_expression",
    blocks: "statement_block program",
    loops: "for_statement for_in_statement while_statement do_statement",
    functions: "arrow_function function_expression function_declaration",
    groups: "expression_statement for_in_statement",
    preamble: "comment",
    uneditable: "type_annotation type_arguments type_alias_declaration interface_declaration throw_statement",
    builtins: "this undefined NaN Infinity Object Array String Number Boolean Symbol BigInt Date RegExp Map Set Error \
        TypeError Promise JSON Math Buffer URL Uint8Array",
    truths: ["true", "false"],
    long_quotes: ["`", "`"],
    nothing: "void 0",
    allows_empty_blocks: true,
    null: Some("null"),
    iterator: Some("Array.from({0}).values()"),
    has_keyword_arguments: false,
    capitalises_functions: false,
    shares_declarations: false,
    is_compiled: false,
};

pub(super) fn read_check(node: SyntaxNode<'_>) -> Option<Check<'_>> {
    let text = node.is("call_expression member_expression").then(|| node.text())?;
    let check = match GRAMMAR.call(node) {
        Some(call) if call.name == "expect" && call.receiver.is_some_and(|it| GRAMMAR.has_a_call(it)) => {
            of_a_reply(&call)
        }
        _ if text.starts_with("expect") => of_expect(node),
        Some(call) if regex!(r"^(\w+\.)?assert\b|^(s?t|s?\dt|t\d|s\dt|subtest|child)[.\[]").is_match(text) => {
            of_assert(&call)
        }
        _ if text.contains(".should") => of_should(node),
        _ => None,
    }?;
    let is_planned = node.1.contains(".plan(") && !text.starts_with("expect");
    Some(Check { must_remain: check.must_remain || is_planned, ..check })
}

/// The node and each that it continues, the outermost first. `None` if another continues it.
fn whole_chain(node: SyntaxNode<'_>) -> Option<Vec<SyntaxNode<'_>>> {
    let is_a_link = |link: &SyntaxNode| link.is("call_expression member_expression");
    let is_continued = node.parent().is_some_and(|outer| is_a_link(&outer) && outer.first() == Some(node));
    (!is_continued).then(|| std::iter::successors(Some(node), |link| link.first().filter(is_a_link)).collect())
}

fn attempt<'a>(node: SyntaxNode<'a>, form: CheckForm, subject: SyntaxNode<'a>) -> Check<'a> {
    let view = match (form, subject.is(GRAMMAR.functions)) {
        (CheckForm::Promise, true) => "Promise.resolve().then({0})",
        (CheckForm::Promise, false) => "Promise.resolve({0})",
        _ => "{0}",
    };
    Check::new(node, form, vec![Subject::through(subject, view)])
}

fn of_expect(node: SyntaxNode<'_>) -> Option<Check<'_>> {
    let start = GRAMMAR.call(*whole_chain(node)?.iter().rfind(|link| link.is("call_expression"))?)?;
    if matches!(start.callee.text(), "expect.assertions" | "expect.hasAssertions") {
        return Some(Check::new(node, CheckForm::Values, Vec::new()));
    }
    let subject = *start.arguments.first().filter(|_| matches!(start.callee.text(), "expect" | "expect.soft"))?;
    let matcher = node.1[start.node.range().end..node.range().end].split('(').next().unwrap_or_default();
    Some(match matcher {
        _ if regex!("rejects|resolves|rejected|eventually").is_match(matcher) => {
            attempt(node, CheckForm::Promise, subject)
        }
        _ if regex!("[tT]hrow").is_match(matcher) => attempt(node, CheckForm::Attempt, subject),
        _ if regex!("to(Be|HaveBeen)\\w*Called").is_match(matcher) => {
            Check::new(node, CheckForm::Values, vec![Subject::through(subject, "{0}.mock.calls")])
        }
        _ => Check::new(node, CheckForm::Values, subjects_of(&GRAMMAR, &[subject])),
    })
}

fn of_assert<'a>(call: &Call<'a>) -> Option<Check<'a>> {
    // `throws` is a reserved word in old engines, so some tests put it in brackets.
    let name = call.callee.text().rsplit(['.', '[']).next()?.trim_matches(['\'', '"', ']']);
    let compared = regex!(r"(?i)equals?$|same$|^is$|^not$|^isnot|match|^like$|^has|include|regex|^type$");
    let operands = match name {
        _ if whole_chain(call.node).is_none() || GRAMMAR.has_a_call(call.callee) => return None,
        "rejects" | "doesNotReject" | "throwsAsync" | "notThrowsAsync" | "resolves" => {
            return Some(attempt(call.node, CheckForm::Promise, *call.arguments.first()?));
        }
        "throws" | "doesNotThrow" | "notThrows" => {
            return Some(attempt(call.node, CheckForm::Attempt, *call.arguments.first()?));
        }
        // No assertion is used as a value, so this `t` or `child` is one of the test's own objects.
        _ if call
            .node
            .parent()
            .is_some_and(|outer| regex!("^arguments$|ary_expression$|declarator$").is_match(outer.kind())) =>
        {
            return None;
        }
        _ if compared.is_match(name) => 2,
        _ if regex!(r"^(assert|ok|notOk|true|false|truthy|falsy|error|ifErr\w*|is[A-Z]\w+|snapshot)$")
            .is_match(name) =>
        {
            1
        }
        _ => return None,
    };
    let subjects = subjects_of(&GRAMMAR, &call.arguments[..operands.min(call.arguments.len())]);
    Some(Check::new(call.node, CheckForm::Values, subjects))
}

fn of_should(node: SyntaxNode<'_>) -> Option<Check<'_>> {
    let links = whole_chain(node)?.into_iter().filter_map(|link| GRAMMAR.member(link));
    let (subject, _) = links.rev().find(|(_, name)| name.text() == "should")?;
    Some(match node.1[subject.range().end..node.range().end].contains("throw") {
        true => attempt(node, CheckForm::Attempt, subject),
        false => Check::new(node, CheckForm::Values, subjects_of(&GRAMMAR, &[subject])),
    })
}

/// A run of calls of `expect` is one check. The last may be given what to call when the reply has come.
fn of_a_reply<'a>(call: &Call<'a>) -> Option<Check<'a>> {
    let is_expect = |node: SyntaxNode<'a>| GRAMMAR.call(node).filter(|it| it.name == "expect" && it.receiver.is_some());
    if call.node.parent().and_then(|outer| GRAMMAR.member(outer)).is_some_and(|(_, name)| name.text() == "expect") {
        return None;
    }
    let request = std::iter::successors(call.receiver, |link| is_expect(*link)?.receiver).last()?;
    let is_a_callback =
        |it: &&SyntaxNode| it.is(GRAMMAR.functions) || regex!("^(done|cb|callback|next|fn)$").is_match(it.text());
    let kept = call.arguments.iter().skip(1).last().filter(is_a_callback).copied().into_iter().collect();
    Some(Check {
        always_run: kept,
        must_remain: true,
        ..Check::new(call.node, CheckForm::Reply, vec![Subject::of(request)])
    })
}

pub(super) fn write_check(
    runner: &str,
    check: &Check,
    purpose: &CheckPurpose,
    code: &dyn Fn(SyntaxNode) -> String,
) -> String {
    let text = check.node.text();
    let style = match regex!(r"^(\w+)[.\[](\w*)").captures(text).map(|start| start.extract::<2>().1) {
        _ if text.starts_with("expect") && matches!(runner, "jest" | "vitest" | "bun") => Style::Expect,
        Some([context, _]) if matches!(runner, "tape" | "tap" | "ava") && check.form != CheckForm::Reply => {
            Style::Context(context, runner)
        }
        _ => Style::Assert,
    };
    let first = || viewed(&check.subjects[0].view, &code(check.subjects[0].node));
    let of_result =
        |it: &Expectation, name: &str| format!("({name}) => {{ {}; }}", style.assertion(&viewed(&it.view, name), it));
    let subjects = check.subjects_for(purpose, code);
    let written = match (check.form, purpose) {
        (CheckForm::Reply, CheckPurpose::Record(number)) => {
            format!("{}.expect((res) => breakerRecorder.see({number}, res))", first())
        }
        (CheckForm::Reply, CheckPurpose::Assert(expectation)) => {
            format!("{}.expect({})", first(), of_result(expectation, "res"))
        }
        (CheckForm::Reply, _) => first(),
        (CheckForm::Attempt, CheckPurpose::Record(number)) => format!("breakerRecorder.attempt({number}, {})", first()),
        (CheckForm::Promise, CheckPurpose::Record(number)) => format!("breakerRecorder.settle({number}, {})", first()),
        (_, CheckPurpose::Record(number)) => {
            format!("breakerRecorder.see({})", [number.to_string()].iter().chain(&subjects).join(", "))
        }
        (CheckForm::Promise, CheckPurpose::Assert(expectation)) => {
            format!("{}.then({})", first(), of_result(expectation, "value"))
        }
        (_, CheckPurpose::Assert(expectation)) => style.assertion(&subjects[0], expectation),
        (CheckForm::Promise, CheckPurpose::Refuse) => style.and_pass(format!("nodeAssert.rejects({})", first())),
        (_, CheckPurpose::Refuse) => style.and_pass(format!("nodeAssert.throws({})", first())),
        (CheckForm::Attempt, CheckPurpose::Evaluate(_)) => {
            style.and_pass(format!("nodeAssert.doesNotThrow({})", first()))
        }
        (_, CheckPurpose::Evaluate(_) | CheckPurpose::Omit) => style.and_pass(match &subjects[..] {
            [one] if one.starts_with(char::is_alphabetic) && !one.starts_with("function") => one.clone(),
            _ => format!("void [{}]", subjects.join(", ")),
        }),
    };
    written + &check.always_run.first().map_or(String::new(), |callback| format!(".end({})", code(*callback)))
}

#[derive(Clone, Copy)]
enum Style<'a> {
    Expect,
    /// The name of the test's argument, and its runner.
    Context(&'a str, &'a str),
    Assert,
}

impl Style<'_> {
    fn assertion(self, subject: &str, Expectation { literal, is_equal, .. }: &Expectation) -> String {
        let either = |equal: &'static str, other: &'static str| if *is_equal { equal } else { other };
        match self {
            Self::Expect => format!("expect({subject}){}.toStrictEqual({literal})", either("", ".not")),
            Self::Context(context, "tap") => {
                format!("{context}.{}({subject}, {literal})", either("strictSame", "strictNotSame"))
            }
            Self::Context(context, _) => {
                format!("{context}.{}({subject}, {literal})", either("deepEqual", "notDeepEqual"))
            }
            Self::Assert => {
                format!("nodeAssert.{}({subject}, {literal})", either("deepStrictEqual", "notDeepStrictEqual"))
            }
        }
    }

    /// These runners count a test's assertions, and may fail one that makes too few.
    fn and_pass(self, code: String) -> String {
        match self {
            Self::Context(context, _) if code == "void []" => format!("{context}.pass()"),
            Self::Context(context, _) if code.starts_with("Promise") || code.contains(".rejects(") => {
                format!("{code}.then(() => {context}.pass())")
            }
            Self::Context(context, _) => format!("{code}, {context}.pass()"),
            _ => code,
        }
    }
}
