//! Finds the arguments for one call, and varies those of a program that works.

use itertools::Itertools;

use super::{Draft, Explorer, MAX_STEPS};
use crate::observation::is_awaitable;
use crate::program::{Parameter, Passing, Program, Purpose, Step};
use crate::value::{Callback, Type, Value};

impl Explorer<'_> {
    /// `fed` gives one parameter an earlier result.
    pub(super) fn call(&mut self, draft: &mut Draft, operation: usize, fed: Option<(usize, usize)>) -> Option<usize> {
        let parameters = self.operations[operation].parameters.clone();
        let mut model = self.model_arguments(operation);
        let share = [0, 20, 50][self.inputs.rng.usize(..3)].min(400 / parameters.len().max(1) as u32);
        let (mut arguments, mut taken) = (Vec::new(), Vec::new());
        for (position, parameter) in parameters.iter().enumerate() {
            let known = model.get_mut(position).and_then(Option::take).filter(|value| parameter.ty.admits(value));
            let argument = match (parameter.object(), known) {
                _ if let Some((_, result)) = fed.filter(|(fed, _)| *fed == position) => Some(Value::Result(result)),
                (_, None) if parameter.is_optional && !self.inputs.chance(share) => None,
                (Some(ty), _) => self.object(draft, ty, &taken).inspect(|step| taken.push(*step)).map(Value::Result),
                (None, Some(known)) => Some(if self.inputs.chance(35) {
                    self.inputs.changed(&known, &parameter.ty, &parameter.name)
                } else {
                    known
                }),
                (None, None) => Some(self.invent(parameter)),
            };
            if argument.is_none() && !parameter.is_optional {
                return None;
            }
            if let Some(Value::Text(text)) = &argument {
                self.inputs.related.push(text.clone());
            }
            arguments.push(argument.map(|value| self.tracked(draft, value, &parameter.ty)));
        }
        for (parameter, argument) in parameters.iter().zip(&arguments) {
            draft
                .objects
                .retain(|(_, step)| parameter.passing != Passing::Moved || *argument != Some(Value::Result(*step)));
        }
        let step = draft.program.push(Step { operation, arguments, times: 1 });
        match self.records[operation].returns.clone() {
            Some(ty) if is_awaitable(&ty) => draft.watched.push(step),
            Some(ty) if self.recipes.contains_key(&ty) => draft.objects.push((ty, step)),
            _ => {}
        }
        Some(step)
    }

    /// Arguments to start from: a call from the project's docs or tests, or one that has worked, or none.
    pub(super) fn model_arguments(&mut self, index: usize) -> Vec<Option<Value>> {
        let operation = &self.operations[index];
        let written = operation.names.iter().filter_map(|name| self.codebase.harvest.calls.get(name)).next();
        match written.and_then(|calls| self.inputs.pick(calls)) {
            Some(call) if self.inputs.chance(if self.inputs.is_tiny { 15 } else { 45 }) => {
                let skipped = usize::from(operation.receiver().is_some() && operation.template.starts_with("{0}"));
                let argument = |(position, parameter): (usize, &Parameter)| {
                    let by_name =
                        call.keywords.iter().find(|(name, _)| *name == parameter.name).map(|(_, value)| value.clone());
                    by_name.or_else(|| call.positional.get(position.checked_sub(skipped)?)?.clone())
                };
                operation.parameters.iter().enumerate().map(argument).collect()
            }
            _ if self.inputs.chance(35) => self.inputs.pick(&self.records[index].worked).cloned().unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    pub(super) fn invent(&mut self, parameter: &Parameter) -> Value {
        match &parameter.default {
            Some(default @ (Value::Text(_) | Value::Int(_))) if self.inputs.chance(60) => {
                self.inputs.changed(default, &parameter.ty, &parameter.name)
            }
            _ => self.inputs.value(&parameter.ty, &parameter.name, 0),
        }
    }

    /// Gives lists a name, so that they can be looked at after the call, and has some callbacks keep a log.
    pub(super) fn tracked(&mut self, draft: &mut Draft, mut value: Value, ty: &Type) -> Value {
        let Some(identity) = self.special(Purpose::Identity) else { return value };
        let mut name = |value: Value| {
            let step = draft.program.push(Step::new(identity, [value]));
            draft.watched.push(step);
            step
        };
        value.each_mut(&mut |inner| match inner {
            Value::Callback(Callback::Returns(list)) if matches!(**list, Value::List(_)) => {
                **list = Value::Result(name((**list).clone()))
            }
            Value::Callback(callback) if self.inputs.chance(30) => {
                *callback = Callback::Logs(name(Value::List(Vec::new())))
            }
            _ => {}
        });
        let is_container = matches!(value, Value::List(_) | Value::Record(_))
            && matches!(ty.narrowed(&value), Type::Any | Type::List(_) | Type::Record(_));
        if is_container && self.inputs.chance(50) { Value::Result(name(value)) } else { value }
    }

    /// An object of this type that is not `taken`. A second one is often a near twin of the first.
    pub(super) fn object(&mut self, draft: &mut Draft, ty: &str, taken: &[usize]) -> Option<usize> {
        let present = draft.objects.iter().filter(|(known, _)| known == ty).map(|(_, step)| *step).collect_vec();
        if let Some(step) = present.iter().rev().find(|step| !taken.contains(step)) {
            return Some(*step);
        }
        let (recipe, step) = match present.last() {
            Some(step) if draft.program.steps.len() < MAX_STEPS && self.inputs.chance(60) => {
                (self.varied(draft.program.clone()), *step)
            }
            _ => self.inputs.pick(self.recipes.get(ty)?)?.clone(),
        };
        self.inputs.related.extend(texts(&recipe));
        let offset = draft.program.append(&recipe);
        let named = (0..recipe.steps.len())
            .filter(|index| self.operations[recipe.steps[*index].operation].purpose == Purpose::Identity);
        draft.watched.extend(named.map(|index| index + offset));
        draft.objects.push((ty.to_owned(), step + offset));
        Some(step + offset)
    }

    /// The same calls, with one or two arguments changed.
    pub(super) fn varied(&mut self, mut program: Program) -> Program {
        self.inputs.related.extend(texts(&program));
        let places = program
            .steps
            .iter()
            .enumerate()
            .flat_map(|(step, call)| (0..call.arguments.len()).map(move |position| (step, position)));
        let is_free = |(step, position): &(usize, usize)| {
            let call = &program.steps[*step];
            self.operations[call.operation].parameters[*position].object().is_none()
                && !matches!(call.arguments[*position], Some(Value::Result(_)))
        };
        let (given, omitted): (Vec<_>, Vec<_>) =
            places.filter(is_free).partition(|(step, position)| program.steps[*step].arguments[*position].is_some());
        for _ in 0..self.inputs.rng.usize(1..3) {
            let places = if !omitted.is_empty() && self.inputs.chance(25) { &omitted } else { &given };
            let Some((step, position)) = self.inputs.pick(places).copied() else { continue };
            let parameter = self.operations[program.steps[step].operation].parameters[position].clone();
            let argument = &mut program.steps[step].arguments[position];
            *argument = Some(match argument {
                Some(value) if parameter.ty == Type::Any || self.inputs.chance(75) => {
                    self.inputs.changed(value, &parameter.ty, &parameter.name)
                }
                _ => self.invent(&parameter),
            });
        }
        program
    }
}

fn texts(program: &Program) -> Vec<String> {
    program.values().filter_map(|value| if let Value::Text(text) = value { Some(text.clone()) } else { None }).collect()
}
