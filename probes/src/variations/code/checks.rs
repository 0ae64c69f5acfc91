//! Finds what a test's assertions look at, and rewrites them.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use regex::regex;

use super::grammar::Grammar;
use super::splice::Splice;
use super::syntax::{Check, CheckForm, CheckPurpose, Subject, TestSyntax};
use crate::engine::observation::{WHOLE, through};
use crate::source::literals::split;
use crate::source::node::SyntaxNode;

/// These only build a value that is expected.
const CONVERSIONS: &str = "approx pytest to_string to_owned to_vec into from unwrap list dict set frozenset tuple bytes \
    bytearray float range int str string byte bool undefined dedent textwrap new default";
/// These only read what they are given.
const READERS: &str = "len str repr bool type hasattr getattr json decode strip keys values items count startswith endswith \
    string String to_string toString unwrap contains includes Header";

/// Those inside `scope`, in the order of the text.
pub(crate) fn checks_in<'a>(syntax: &dyn TestSyntax, scope: SyntaxNode<'a>) -> Vec<Check<'a>> {
    let (grammar, mut checks) = (syntax.grammar(), scope.descendants().filter_map(|it| syntax.check(it)).collect_vec());
    let assignments = scope.descendants().filter_map(|node| grammar.assignment(node));
    let assignments = assignments.filter(|(_, value)| grammar.has_a_call(*value)).collect_vec();
    let results = assignments.iter().flat_map(|(target, _)| grammar.names(*target)).collect_vec();
    // A whole reply is compared field by field, so that one with a time in it costs no other.
    let reply_behind = |body: SyntaxNode| {
        let mut earlier = assignments.iter().filter(|(_, value)| value.range().end < body.range().start);
        let (_, value) = earlier.rfind(|(target, _)| target.text() == body.text())?;
        let call = grammar.call(*value).filter(|call| call.name.ends_with("json") && call.arguments.is_empty())?;
        call.receiver.filter(|reply| results.contains(&reply.text()))
    };
    // A compiler may know that a variable has been moved away.
    let may_look_around = !grammar.is_compiled || grammar.shares_declarations;
    for check in checks.iter_mut().filter(|check| may_look_around && check.form == CheckForm::Values) {
        let readers = check.subjects.iter().map(|subject| subject.node).filter(|node| !has_effects(grammar, *node));
        let roots = readers.filter_map(|node| grammar.root(node)).filter(|root| results.contains(&root.text()));
        let roots = roots.flat_map(|root| reply_behind(root).into_iter().chain([root]));
        let is_new = |root: &SyntaxNode| check.subjects.iter().all(|subject| subject.node.text() != root.text());
        let roots = roots.filter(is_new).unique_by(|root| root.text()).collect_vec();
        check.subjects.extend(roots.into_iter().map(|root| Subject { is_surrounding: true, ..Subject::of(root) }));
    }
    checks
}

/// What conditions are about: their operands, without those that only say what is expected.
pub(crate) fn subjects_of<'a>(grammar: &Grammar, conditions: &[SyntaxNode<'a>]) -> Vec<Subject<'a>> {
    let (mut operands, mut pending) = (Vec::new(), conditions.iter().rev().copied().collect_vec());
    while let Some(node) = pending.pop() {
        match parts_of_condition(grammar, node) {
            Some(parts) => pending.extend(parts.into_iter().rev()),
            None => operands.push(node),
        }
    }
    let varying = operands.iter().copied().filter(|operand| !is_expected(grammar, *operand)).collect_vec();
    let built = operands.iter().copied().find(|operand| varying.is_empty() && grammar.has_a_call(*operand));
    varying.into_iter().chain(built).unique_by(|node| node.text()).map(Subject::of).collect()
}

fn parts_of_condition<'a>(grammar: &Grammar, node: SyntaxNode<'a>) -> Option<Vec<SyntaxNode<'a>>> {
    let operator = node.field("operator").map(SyntaxNode::text).unwrap_or_default();
    let is_logic = node.is("parenthesized_expression not_operator boolean_operator comparison_operator")
        || node.is("unary_expression") && node.text().starts_with('!')
        || node.is("binary_expression") && "== != === !== < > <= >= && || in instanceof".split(' ').contains(&operator);
    let comparer_pattern = regex!(r"(?i)^(\w*equals?|contains|diff|has(pre|suf)fix|isinstance|len)$");
    // What stands behind such a guard may not be there to look at.
    let is_a_guard = |left: &SyntaxNode| regex!(r"\b(nil|None|null|undefined)$|^len\(").is_match(left.text());
    if let Some(left) = node.field("left").filter(is_a_guard).filter(|_| ["&&", "||", "and", "or"].contains(&operator))
    {
        let guarded = grammar.names(node.field("right")?);
        if grammar.names(left).iter().any(|name| guarded.contains(name) && *name != "len") {
            return Some(vec![left]);
        }
    }
    match grammar.call(node) {
        // By itself, it has no type that a compiler could infer.
        Some(call) if ["Ok", "Err"].contains(&call.name) => Some(call.arguments),
        // With one argument it is a method of the first operand, which is the project's to get right.
        Some(call) if comparer_pattern.is_match(call.name) && (call.receiver.is_none() || call.arguments.len() > 1) => {
            (call.name != "len").then(|| call.arguments.into_iter().take(2).collect())
        }
        _ => is_logic.then(|| node.children().collect()),
    }
}

pub(crate) fn names_an_expectation(name: &str) -> bool {
    regex!(r"(?i)^[\w.]*(expect|want)[\w.]*$|^(\w+\.)?(exp|out|output)$").is_match(name) && !name.ends_with(".output")
}

fn is_expected(grammar: &Grammar, operand: SyntaxNode) -> bool {
    let is_fixed = |name: &str| {
        let is_a_type = name.starts_with(char::is_uppercase) && !grammar.capitalises_functions;
        is_a_type || CONVERSIONS.split_whitespace().contains(&name) || regex!("(?i)expect|want").is_match(name)
    };
    let members = operand.descendants().filter_map(|node| Some(grammar.member(node)?.1.text()));
    regex!(r"(?i)^[\w.]*(expect|want)[\w.]*$").is_match(operand.text())
        || operand.is(grammar.functions)
        || grammar.names(operand).into_iter().chain(members).all(is_fixed)
}

/// Whether it may matter to later statements that it was evaluated.
pub(crate) fn has_effects(grammar: &Grammar, node: SyntaxNode) -> bool {
    let is_a_reader = |name| READERS.split_whitespace().contains(&name) || regex!(r"^(is|has|as)_").is_match(name);
    let is_of_headers = |receiver: SyntaxNode| receiver.text().to_lowercase().contains("header");
    let mut calls = node.descendants().filter_map(|inner| grammar.call(inner));
    calls.any(|call| !is_a_reader(call.name) && !call.receiver.is_some_and(is_of_headers))
}

/// The view applied to an expression, which is put in brackets if it needs them.
pub(crate) fn viewed(view: &str, code: &str) -> String {
    let is_enclosed = view == WHOLE || view.contains(&format!("({WHOLE})"));
    let has_operator = split(code, ' ').len() > 1 && !code.contains('\n') || code.starts_with(['-', '!', '*', '&']);
    through(view, &if has_operator && !is_enclosed { format!("({code})") } else { code.to_owned() })
}

impl Check<'_> {
    /// The code of the subjects that the purpose needs. That of an expectation is the part which is compared.
    pub(crate) fn subjects_for(&self, purpose: &CheckPurpose, code: &dyn Fn(SyntaxNode) -> String) -> Vec<String> {
        let subject = |at: usize| viewed(&self.subjects[at].view, &code(self.subjects[at].node));
        match purpose {
            CheckPurpose::Record(_) | CheckPurpose::Refuse => (0..self.subjects.len()).map(subject).collect(),
            CheckPurpose::Evaluate(positions) => positions.iter().copied().map(subject).collect(),
            CheckPurpose::Omit => Vec::new(),
            CheckPurpose::Assert(expectation) => vec![viewed(&expectation.view, &subject(expectation.subject))],
        }
    }
}

enum Replacement<'a> {
    Code(String),
    Check(&'a Check<'a>, CheckPurpose),
}

/// The text, with each of these checks rewritten for its purpose. Checks and splices may lie inside one another.
pub(crate) fn rewritten<'a>(
    syntax: &dyn TestSyntax,
    text: &str,
    checks: impl IntoIterator<Item = (&'a Check<'a>, CheckPurpose)>,
    splices: Vec<Splice>,
) -> String {
    let checks = checks.into_iter().map(|(check, purpose)| (check.node.range(), Replacement::Check(check, purpose)));
    let all = splices.into_iter().map(|Splice { range, code }| (range, Replacement::Code(code))).chain(checks);
    let all = all.sorted_by_key(|(range, _)| (range.start, !range.is_empty(), Reverse(range.end))).collect_vec();
    rewritten_part(syntax, text, 0..text.len(), &all)
}

fn rewritten_part(
    syntax: &dyn TestSyntax,
    text: &str,
    part: Range<usize>,
    all: &[(Range<usize>, Replacement)],
) -> String {
    let (mut result, mut at) = (String::new(), part.start);
    for (index, (range, replacement)) in all.iter().enumerate().take_while(|(_, (range, _))| range.start <= part.end) {
        if range.start < at || range.end > part.end {
            continue;
        }
        result += &text[at..range.start];
        let inner = |node: SyntaxNode| rewritten_part(syntax, text, node.range(), &all[index + 1..]);
        match replacement {
            Replacement::Code(code) => result += code,
            Replacement::Check(check, purpose) => result += &syntax.write_check(check, purpose, &inner),
        }
        at = range.end;
    }
    result + &text[at..part.end]
}
