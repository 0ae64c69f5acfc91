//! The programs that are too telling to be left to chance. They come last, when it is known which calls work.

use itertools::Itertools;

use super::corpus::Corpus;
use super::values::{HOSTILE_TEXTS, ODD_TEXTS, WRAPPERS, is_secret};
use crate::engine::context::SearchContext;
use crate::engine::program::{Operation, OperationKind, Parameter, Program, Step};
use crate::engine::round_trips::undoes;
use crate::engine::value::{MARKUP, SECRET, Value};

const MAX_FUNCTIONS: usize = 30;

pub(crate) fn fixed_programs(context: &SearchContext, corpus: &Corpus) -> Vec<Program> {
    let reaching = corpus.stats.iter().positions(|stats| stats.reward > 0.0);
    let (printers, calls): (Vec<_>, Vec<_>) =
        reaching.partition(|operation| context.operations[*operation].kind == OperationKind::Debug);
    let nearest = calls.into_iter().sorted_by_key(|call| context.distance(*call).unwrap_or(usize::MAX));
    let with_texts = nearest.filter_map(|call| with_every_odd_text(context, corpus, call)).take(MAX_FUNCTIONS);
    let with_secrets = printers.into_iter().map(|printer| with_a_secret(&context.operations, corpus, printer));
    with_texts.chain(with_secrets).flatten().collect()
}

/// Each alone and between letters, and then the function's inverse, if it has one.
fn with_every_odd_text(context: &SearchContext, corpus: &Corpus, function: usize) -> Option<Vec<Program>> {
    let (operation, stats) = (&context.operations[function], &corpus.stats[function]);
    let with_text = stats.worked.iter().filter(|arguments| {
        matches!(arguments.first(), Some(Some(Value::Text(_))))
            && operation.parameters.iter().zip(*arguments).all(|(wanted, given)| wanted.is_optional || given.is_some())
    });
    let arguments = with_text.min_by_key(|arguments| arguments.iter().flatten().count())?;
    let inverse = context.operations.iter().find_position(|other| {
        undoes(&operation.title, &other.title)
            && other.parameters.first().is_some_and(|first| first.ty.admits(&Value::text("text")))
            && other.parameters[1..].iter().all(|parameter| parameter.is_optional)
            && stats.returns.as_deref().is_some_and(context.conventions.is_text_type)
    });
    let back = inverse.map(|(position, inverse)| {
        let mut step = Step::new(position, [Value::Result(0)]);
        step.arguments.resize(inverse.parameters.len(), None);
        step
    });
    let texts = ODD_TEXTS.iter().chain(HOSTILE_TEXTS).flat_map(|text| [text.to_string(), format!("a{text}b")]);
    // A function that takes anything may escape a text, and forget one that comes inside another value.
    let texts = texts.map(Value::Text).chain(WRAPPERS.map(|wrapper| Value::Wrapped(wrapper, MARKUP.to_owned())));
    let programs = texts.filter(|text| operation.parameters[0].ty.admits(text)).map(|text| {
        let there = Step { operation: function, arguments: [&[Some(text)], &arguments[1..]].concat(), times: 1 };
        Program { steps: [there].into_iter().chain(back.clone()).collect() }
    });
    Some(programs.collect())
}

/// Each way of making the object that takes a secret, and then the call that prints it.
fn with_a_secret(operations: &[Operation], corpus: &Corpus, printer: usize) -> Vec<Program> {
    let setups = operations[printer].receiver().and_then(|ty| corpus.setups.get(ty)).into_iter().flatten();
    let simplest = setups.sorted_by_key(|setup| setup.program.size()).unique_by(|setup| setup.operation());
    let takes_it = |parameter: &Parameter| is_secret(&parameter.name) && parameter.ty.admits(&Value::text(SECRET));
    let with_secret = simplest.filter_map(|setup| {
        let position = operations[setup.operation()].parameters.iter().position(takes_it)?;
        let mut program = setup.program.up_to(setup.step);
        *program.steps[setup.step].arguments.get_mut(position)? = Some(Value::text(SECRET));
        program.push(Step::new(printer, [Value::Result(setup.step)]));
        Some(program)
    });
    with_secret.collect()
}
