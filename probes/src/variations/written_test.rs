//! Writes a variant's difference up as the project's own test, renamed, with its edits and the assertion that shows it.

use std::collections::HashMap;

use breaker_change::identifiers;
use itertools::Itertools;
use regex::regex;

use super::code::checks::{checks_in, has_effects, rewritten, viewed};
use super::code::choice::ChosenTest;
use super::code::splice::{Splice, removing, spliced, statements_after};
use super::code::syntax::{Check, CheckForm, CheckPurpose};
use super::code::test_file::{FIRST_HELPER_CHECK, TestFile};
use super::input::{call_behind, last_call, with_literals};
use super::search::comparison::{Demand, VariantDifference};
use super::search::variant::{VariantRun, VariantRuns};
use crate::engine::observation::{Observation, WHOLE};
use crate::source::node::SyntaxNode;

const MAX_INPUT_BYTES: usize = 400;

pub(crate) struct WrittenTest {
    /// As its runner knows it.
    pub name: String,
    /// The whole file.
    pub code: String,
    /// The call or the request.
    pub input: Option<String>,
    /// The expression that differs.
    pub subject: Option<String>,
}

pub(crate) struct TestWriter<'a> {
    pub file: &'a TestFile<'a>,
    pub test: &'a ChosenTest,
    pub difference: &'a VariantDifference,
    pub runs: &'a VariantRuns,
}

impl TestWriter<'_> {
    /// `code` is the variant's, and `claim` is added to its name.
    pub(crate) fn write(&self, code: &str, claim: &str) -> Option<WrittenTest> {
        if self.difference.demand == Demand::Unwritable {
            return None;
        }
        let (syntax, parsed) = (self.file.syntax, self.file.parse(code.to_owned())?);
        let (grammar, test) = (syntax.grammar(), self.file.test_in(&parsed)?);
        let (checks, helper_checks) = (checks_in(syntax, test.body), self.file.helper_checks());
        let own = self.difference.check.and_then(|number| checks.get(number));
        let target = own.or_else(|| helper_checks.get(self.difference.check?.checked_sub(FIRST_HELPER_CHECK)?));

        let purposes = (0..).zip(&checks).filter_map(|(number, check)| Some((check, self.purpose(number, check)?)));
        let (idle, purposes): (Vec<_>, Vec<_>) = purposes.partition(|(check, purpose)| is_idle(check, purpose));
        let later = own.map(|check| statements_after(grammar, test.body, check.node)).unwrap_or_default();
        let mut splices = removing(grammar, &idle.iter().map(|(check, _)| check.node).chain(later).collect_vec());
        let (name, written_name) = syntax.renamed(&test, claim);
        splices.push(Splice::replacing(test.name, written_name));
        let written = self.without_unused_values(rewritten(syntax, code, purposes, splices))?;
        let codes = HashMap::from([(self.test.start, vec![written])]);
        let has_run =
            |number| [&self.runs.base, &self.runs.head].iter().any(|run| looks_at(run, number).next().is_some());
        let whole =
            self.file.with_tests(&codes, |number, check| self.purpose(number, check).filter(|_| has_run(number)));

        let (subject, view) = match &self.difference.demand {
            Demand::Value(expectation) => {
                (target.and_then(|it| it.subjects.get(expectation.subject)), &*expectation.view)
            }
            _ => (target.and_then(|check| check.subjects.first()), WHOLE),
        };
        let looked_at =
            subject.map(|subject| subject.node).or(target.and_then(|check| check.always_run.first().copied()));
        let shown = |text: &str| breaker_runners::excerpt(&text.lines().map(str::trim).join(" "), MAX_INPUT_BYTES);
        let looked_at = looked_at.filter(|_| own.is_some());
        // Where head raised, the statement that failed is the better guess, and the report falls back on that.
        let has_raised = matches!(self.runs.head.end, Some(Observation::Raised { .. }));
        let may_guess = !(has_raised && self.difference.demand == Demand::Completion && looked_at.is_some());
        let input = looked_at.and_then(|node| call_behind(grammar, test.body, node));
        let input = input.or_else(|| last_call(grammar, test.body, looked_at).filter(|_| may_guess));
        Some(WrittenTest {
            name: self.test.outer_title.clone().unwrap_or(name),
            code: syntax.finish(whole),
            input: input.map(|call| shown(&with_literals(grammar, test.body, call))),
            subject: subject.filter(|_| matches!(self.difference.demand, Demand::Value(_))).map(|subject| {
                let whole =
                    if target.is_some_and(|it| it.form == CheckForm::Reply) { "response" } else { subject.node.text() };
                shown(&viewed(view, &viewed(&subject.view, whole)))
            }),
        })
    }

    /// Such as what the original assertions expected.
    fn without_unused_values(&self, code: String) -> Option<String> {
        let (grammar, parsed) = (self.file.syntax.grammar(), self.file.parse(code)?);
        let (body, counts) = (self.file.test_in(&parsed)?.body, identifiers(&parsed.text).counts());
        let is_unused = |statement: &SyntaxNode| {
            let own = [*statement].into_iter().chain(statement.children().exactly_one().ok());
            let mut targets = own.filter_map(|node| Some(grammar.assignment(node)?.0.text()));
            targets.any(|name| counts.get(name) == Some(&1)) && !grammar.has_a_call(*statement)
        };
        let statements = body.descendants().filter(|node| node.is(grammar.blocks)).flat_map(SyntaxNode::children);
        Some(spliced(&parsed.text, removing(grammar, &statements.filter(is_unused).collect_vec())))
    }

    /// `None` leaves it as it is.
    fn purpose(&self, number: usize, check: &Check) -> Option<CheckPurpose> {
        let grammar = self.file.syntax.grammar();
        let evaluating = |is_wanted: &dyn Fn(SyntaxNode) -> bool| {
            CheckPurpose::Evaluate(
                check.subjects.iter().positions(|it| !it.is_surrounding && is_wanted(it.node)).collect(),
            )
        };
        let seen = || [&self.runs.base, &self.runs.head].into_iter().flat_map(|run| looks_at(run, number));
        let is_raised = |it: &Observation| matches!(it, Observation::Raised { .. });
        let is_a_guard =
            regex!(r"(?i)^if (.*; )?\w*err\w* != nil \{|\.(NoError|ifError)\(").is_match(check.node.text());
        Some(match &self.difference.demand {
            _ if self.difference.check != Some(number) => match check.form {
                CheckForm::Values if is_a_guard && seen().all(|it| self.file.syntax.conventions().is_null(it)) => {
                    return None;
                }
                CheckForm::Values | CheckForm::CallCount => evaluating(&|node| has_effects(grammar, node)),
                _ if seen().any(is_raised) => CheckPurpose::Omit,
                _ => evaluating(&|_| true),
            },
            Demand::Value(expectation) => CheckPurpose::Assert(expectation.clone()),
            Demand::Refusal => CheckPurpose::Refuse,
            // Head ended before it, and on base it would raise the error that the project's test expects.
            Demand::Completion if looks_at(&self.runs.head, number).next().is_none() && seen().any(is_raised) => {
                CheckPurpose::Omit
            }
            Demand::Completion | Demand::Unwritable => {
                evaluating(&|node| !node.is("identifier") || check.form != CheckForm::Values)
            }
        })
    }
}

fn looks_at(run: &VariantRun, check: usize) -> impl Iterator<Item = &Observation> {
    run.looks.iter().filter(move |look| look.0 == check).flat_map(|look| &look.1)
}

fn is_idle(check: &Check, purpose: &CheckPurpose) -> bool {
    let evaluates_nothing = matches!(purpose, CheckPurpose::Evaluate(subjects) if subjects.is_empty());
    !check.must_remain && (evaluates_nothing && check.always_run.is_empty() || matches!(purpose, CheckPurpose::Omit))
}
