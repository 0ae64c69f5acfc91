//! Writes the calls of a program, and the parts of a test that look alike in every language.

use itertools::Itertools;
use regex::{Captures, regex};

use crate::engine::assertion::Assertion;
use crate::engine::context::Conventions;
use crate::engine::growth::{SCALE, scaled, size_of};
use crate::engine::observation::{WHOLE, through};
use crate::engine::program::{Operation, Passing, Program, Step};
use crate::source::literals::split;

/// How long a written test waits for a call that should return at once.
pub(crate) const DEADLINE_SECONDS: u64 = 2;
/// Stands for the size in a growth test, until the test's variable is put in its place.
const SIZE_MARK: usize = 987_654_321;

/// One test: a program, and what must be true of its last step.
pub(crate) struct TestCase<'a> {
    pub name: String,
    pub operations: &'a [Operation],
    pub program: &'a Program,
    /// Reads the part that is checked from the last step's result.
    pub view: &'a str,
    pub assertion: Assertion<'a>,
}

impl TestCase<'_> {
    /// The lines before the last step, and the last step's expression. In a growth test, `n` is the size.
    ///
    /// `bind` writes the statement for a step, given its position, its variable if a later step uses that, and its code.
    pub(crate) fn statements(
        &self,
        conventions: &Conventions,
        bind: impl Fn(usize, Option<String>, String) -> String,
    ) -> (Vec<String>, String) {
        let is_scaled = matches!(self.assertion, Assertion::GrowsGently);
        let program = if is_scaled { scaled(self.program, SIZE_MARK) } else { self.program.clone() };
        let mut calls = program.steps.iter().map(|step| expression(conventions, self.operations, step)).collect_vec();
        calls.iter_mut().filter(|_| is_scaled).for_each(|code| *code = code.replace(&SIZE_MARK.to_string(), "n"));
        let last = calls.pop().unwrap_or_default();
        let lines = (0..).zip(calls).map(|(step, code)| bind(step, program.uses(step).then(|| variable(step)), code));
        (lines.collect(), last)
    }

    /// The expression that is checked, given that of the last step.
    pub(crate) fn checked(&self, last: &str) -> String {
        let view = through(if let Assertion::Shows(shown, _) = self.assertion { shown } else { WHOLE }, self.view);
        let is_enclosed = view == WHOLE || view.contains(&format!("({WHOLE})"));
        let has_operator = split(last, ' ').len() > 1 || last.starts_with(['-', '!']);
        through(&view, &if has_operator && !is_enclosed { format!("({last})") } else { last.to_owned() })
    }

    pub(crate) fn repeats_its_last_step(&self) -> bool {
        self.program.steps.last().is_some_and(|step| step.times > 1)
    }

    /// The small and the large size of a growth test.
    pub(crate) fn sizes(&self) -> (usize, usize) {
        (size_of(self.program) / SCALE, size_of(self.program))
    }
}

/// The first of the language's nulls stands for an omitted argument when a later one is given by position.
pub(crate) fn expression(conventions: &Conventions, operations: &[Operation], step: &Step) -> String {
    let Operation { template, parameters, .. } = &operations[step.operation];
    let given = || parameters.iter().zip(&step.arguments);
    let last = given().rposition(|(parameter, value)| value.is_some() && parameter.passing != Passing::Keyword);
    let arguments = given().enumerate().filter_map(|(position, (parameter, value))| {
        let Some(value) = value else {
            let is_a_gap = Some(position) < last && parameter.passing != Passing::Keyword;
            return is_a_gap.then(|| conventions.nulls[0].to_owned());
        };
        let literal = (conventions.literal)(value, &parameter.ty);
        Some(match parameter.passing {
            Passing::Keyword => format!("{}={literal}", parameter.name),
            Passing::Shared => format!("&{literal}"),
            Passing::Exclusive => format!("&mut {literal}"),
            Passing::Position | Passing::Moved => literal,
        })
    });
    fill(template, &arguments.collect_vec())
}

pub(crate) fn variable(step: usize) -> String {
    format!("v{step}")
}

/// Puts arguments into a template, in one pass, since an argument may itself hold braces.
pub(crate) fn fill(template: &str, arguments: &[String]) -> String {
    let place_pattern = regex!(r"\{([0-9]+|\*)\}");
    let numbers = place_pattern.captures_iter(template).filter_map(|place| place[1].parse::<usize>().ok());
    let named = numbers.max().map_or(0, |last| last + 1);
    let argument = |place: &Captures| match place[1].parse::<usize>() {
        Ok(index) => arguments.get(index).cloned().unwrap_or_default(),
        Err(_) => arguments.iter().skip(named).join(", "),
    };
    place_pattern.replace_all(template, argument).into_owned()
}

pub(crate) fn imports_of(cases: &[TestCase]) -> Vec<String> {
    let called = cases.iter().flat_map(|case| case.program.steps.iter().map(|step| &case.operations[step.operation]));
    called.flat_map(|operation| operation.imports.clone()).sorted().dedup().collect()
}

pub(crate) fn indented(lines: &[String], indent: &str) -> String {
    lines.iter().flat_map(|line| line.lines()).map(|line| format!("{indent}{line}\n")).collect()
}
