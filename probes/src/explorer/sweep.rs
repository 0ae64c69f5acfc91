//! The programs that are too telling to be left to chance. They come last, when it is known which calls work.

use itertools::Itertools;

use super::{Explorer, is_text};
use crate::inputs::{HOSTILE_TEXTS, ODD_TEXTS, SECRET, is_secret};
use crate::laws::undoes;
use crate::program::{Program, Purpose, Step};
use crate::value::Value;

const MAX_FUNCTIONS: usize = 30;

impl Explorer<'_> {
    pub(crate) fn sweep(&self) -> Vec<Program> {
        let reaching = self.records.iter().positions(|record| record.reward > 0.0);
        let (looks, calls): (Vec<_>, Vec<_>) =
            reaching.partition(|operation| self.operations[*operation].purpose == Purpose::Debug);
        let nearest = calls.into_iter().sorted_by_key(|call| self.distance(*call).unwrap_or(usize::MAX));
        let with_texts = nearest.filter_map(|call| self.with_every_odd_text(call)).take(MAX_FUNCTIONS).flatten();
        with_texts.chain(looks.into_iter().flat_map(|look| self.with_a_secret(look))).collect()
    }

    /// Each alone and between letters, and then the function's inverse, if it has one.
    fn with_every_odd_text(&self, function: usize) -> Option<Vec<Program>> {
        let operation = &self.operations[function];
        let takes_text = |arguments: &&Vec<Option<Value>>| {
            let is_complete = operation
                .parameters
                .iter()
                .zip(*arguments)
                .all(|(wanted, given)| wanted.is_optional || given.is_some());
            is_complete && matches!(arguments.first(), Some(Some(Value::Text(_))))
        };
        let arguments = self.records[function]
            .worked
            .iter()
            .filter(takes_text)
            .min_by_key(|arguments| arguments.iter().flatten().count())?;
        let inverse = self.operations.iter().position(|other| {
            undoes(&operation.title, &other.title)
                && other.parameters.first().is_some_and(|first| first.ty.admits(&Value::text("text")))
                && other.parameters[1..].iter().all(|parameter| parameter.is_optional)
                && self.records[function].returns.as_deref().is_some_and(is_text)
        });
        let texts = ODD_TEXTS
            .iter()
            .chain(HOSTILE_TEXTS)
            .flat_map(|text| [Value::text(*text), Value::text(format!("a{text}b"))])
            .filter(|text| operation.parameters[0].ty.admits(text));
        let program = |text| {
            let mut program = Program::default();
            let there = program.push(Step {
                operation: function,
                arguments: [&[Some(text)], &arguments[1..]].concat(),
                times: 1,
            });
            if let Some(back) = inverse {
                let mut step = Step::new(back, [Value::Result(there)]);
                step.arguments.resize(self.operations[back].parameters.len(), None);
                program.push(step);
            }
            program
        };
        Some(texts.map(program).collect())
    }

    /// Each way of making the object that takes a secret, and then the look at it.
    fn with_a_secret(&self, look: usize) -> Vec<Program> {
        let recipes = self.operations[look].receiver().and_then(|ty| self.recipes.get(ty)).into_iter().flatten();
        let simplest = recipes
            .sorted_by_key(|(recipe, _)| recipe.size())
            .unique_by(|(recipe, made)| recipe.steps[*made].operation);
        let with_secret = simplest.filter_map(|(recipe, made)| {
            let mut program = recipe.up_to(*made);
            let step = &mut program.steps[*made];
            let position = (self.operations[step.operation].parameters.iter())
                .position(|parameter| is_secret(&parameter.name) && parameter.ty.admits(&Value::text(SECRET)))?;
            *step.arguments.get_mut(position)? = Some(Value::text(SECRET));
            program.push(Step::new(look, [Value::Result(*made)]));
            Some(program)
        });
        with_secret.collect()
    }
}
