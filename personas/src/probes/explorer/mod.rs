//! Writes programs: sets objects up, calls what is near the change, and looks at what came of it.

mod learning;
mod sweep;

use std::collections::BTreeMap;

use itertools::Itertools;

use super::codebase::Codebase;
use super::inputs::Inputs;
use super::program::{Operation, Parameter, Passing, Program, Purpose, Step};
use super::value::{Callback, Type, Value};

const MAX_STEPS: usize = 16;
const MAX_HANGS: usize = 2;

/// A program that works, and the step whose result is an object of some type.
type Recipe = (Program, usize);

#[derive(Default, Clone)]
struct Record {
    tries: usize,
    successes: usize,
    hangs: usize,
    /// How much it has shown of the changed code, with more for functions that little else reaches.
    reward: f64,
    returns: Option<String>,
    /// Argument lists that worked.
    worked: Vec<Vec<Option<Value>>>,
}

pub(super) struct Explorer<'a> {
    pub operations: Vec<Operation>,
    pub inputs: Inputs<'a>,
    codebase: &'a Codebase,
    records: Vec<Record>,
    recipes: BTreeMap<String, Vec<Recipe>>,
    /// Programs that worked, by the changed functions that they entered and the kind of result that they ended with.
    corpus: BTreeMap<(Vec<usize>, String), Vec<Program>>,
    /// How many programs entered each changed function.
    pub entries: BTreeMap<usize, usize>,
    /// Fixed for a round: each operation's weight, and each type's methods.
    weights: Vec<f64>,
    methods: BTreeMap<String, Vec<usize>>,
}

/// A program being written, and the types that its steps are expected to return.
#[derive(Default, Clone)]
struct Draft {
    program: Program,
    objects: Vec<(String, usize)>,
    /// Steps to look at again at the end: lists that were handed over, and promises.
    watched: Vec<usize>,
}

impl<'a> Explorer<'a> {
    pub(super) fn new(operations: Vec<Operation>, codebase: &'a Codebase, seed: u64) -> Self {
        Self {
            operations,
            inputs: Inputs::new(fastrand::Rng::with_seed(seed), &codebase.harvest),
            codebase,
            records: Vec::new(),
            recipes: BTreeMap::new(),
            corpus: BTreeMap::new(),
            entries: BTreeMap::new(),
            weights: Vec::new(),
            methods: BTreeMap::new(),
        }
    }

    pub(super) fn round(&mut self, count: usize) -> Vec<Program> {
        self.records.resize(self.operations.len(), Record::default());
        self.weights = (0..self.operations.len()).map(|operation| self.weight(operation)).collect();
        let usable = (0..self.operations.len()).filter(|operation| self.weights[*operation] > 0.0).collect_vec();
        self.methods.clear();
        for operation in &usable {
            self.operations[*operation]
                .receiver()
                .into_iter()
                .for_each(|ty| self.methods.entry(ty.to_owned()).or_default().push(*operation));
        }
        let corpus = self.corpus.values().cloned().collect_vec();
        let programs = (0..count).filter_map(|_| {
            (self.inputs.is_tiny, self.inputs.related) = (self.inputs.chance(33), Vec::new());
            match self.inputs.pick(&corpus).and_then(|alike| self.inputs.pick(alike)) {
                Some(program) if self.inputs.chance(45) => Some(self.varied(program.clone())),
                _ => self.choose(&usable).and_then(|focus| self.fresh(focus)),
            }
        });
        programs
            .filter(|program| program.steps.len() <= 2 * MAX_STEPS)
            .unique_by(|program| format!("{program:?}"))
            .collect()
    }

    /// The fewest calls from an operation to changed code.
    pub(super) fn distance(&self, operation: usize) -> Option<usize> {
        self.codebase.distance(&self.operations[operation].names)
    }

    fn weight(&self, index: usize) -> f64 {
        let (operation, record) = (&self.operations[index], &self.records[index]);
        let can_be_supplied = |parameter: &Parameter| {
            parameter.is_optional || parameter.object().is_none_or(|ty| self.recipes.contains_key(ty))
        };
        if !matches!(operation.purpose, Purpose::Call | Purpose::Debug)
            || record.hangs >= MAX_HANGS
            || self.codebase.is_left_to_others(&operation.names)
            || !operation.parameters.iter().all(can_be_supplied)
        {
            return 0.0;
        }
        let nearness = self.distance(index).map_or(0.03, |distance| 1.0 / (1 + distance) as f64);
        let tries = record.tries as f64 + 1.0;
        let hopeless = if record.successes == 0 { (100.0 / tries).min(1.0) } else { 1.0 };
        let choice = if operation.parameters.iter().all(|parameter| parameter.object().is_some()) { 0.4 } else { 1.0 };
        (nearness + 3.0 * record.reward / tries) * hopeless * choice
    }

    fn choose(&mut self, operations: &[usize]) -> Option<usize> {
        let mut remaining =
            self.inputs.rng.f64() * operations.iter().map(|operation| self.weights[*operation]).sum::<f64>();
        operations.iter().copied().find(|operation| {
            remaining -= self.weights[*operation];
            remaining <= 0.0
        })
    }

    fn special(&self, purpose: Purpose) -> Option<usize> {
        self.operations.iter().position(|operation| operation.purpose == purpose)
    }

    /// Sets an object up, calls `focus`, and looks at what came of it.
    fn fresh(&mut self, focus: usize) -> Option<Program> {
        let mut draft = Draft::default();
        if let Some(ty) = self.operations[focus].receiver().map(str::to_owned) {
            self.object(&mut draft, &ty, &[])?;
            let count = [0, 0, 1, 2, 3, 5][self.inputs.rng.usize(..6)];
            self.exercise(&mut draft, &ty, count, |operation| operation.parameters[0].passing != Passing::Moved);
        }
        let result = self.call(&mut draft, focus, None)?;
        let returns = self.records[focus].returns.clone().unwrap_or_default();
        if self.operations[focus].purpose == Purpose::Call
            && !self.methods.contains_key(&returns)
            && self.inputs.chance(35)
        {
            let takers = (0..self.weights.len())
                .filter(|taker| self.weights[*taker] > 0.0 && self.taking(*taker, &returns).is_some())
                .collect_vec();
            self.choose(&takers)
                .and_then(|taker| self.call(&mut draft, taker, Some((self.taking(taker, &returns)?, result))));
        }
        for ty in draft.objects.iter().rev().map(|(ty, _)| ty.clone()).unique().take(2).collect_vec() {
            let count = self.inputs.rng.usize(..3);
            self.exercise(&mut draft, &ty, count, |_| true);
            self.exercise(&mut draft, &ty, 2, Operation::observes);
        }
        Some(self.finish(draft, result))
    }

    /// The parameter of `operation` that a plain result of this type could be passed as.
    fn taking(&self, operation: usize, returns: &str) -> Option<usize> {
        let (position, first) =
            self.operations[operation].parameters.iter().find_position(|parameter| parameter.object().is_none())?;
        (is_text(returns) && first.ty.admits(&Value::text("text")) || !returns.is_empty() && first.ty == Type::Any)
            .then_some(position)
    }

    fn exercise(&mut self, draft: &mut Draft, ty: &str, count: usize, is_suitable: impl Fn(&Operation) -> bool) {
        let methods = self
            .methods
            .get(ty)
            .into_iter()
            .flatten()
            .copied()
            .filter(|method| is_suitable(&self.operations[*method]))
            .collect_vec();
        let mut previous = None;
        for _ in 0..count.min(MAX_STEPS.saturating_sub(draft.program.steps.len())) {
            previous = match previous {
                Some(method) if self.inputs.chance(35) => Some(method),
                _ if self.inputs.chance(50) => self.inputs.pick(&methods).copied(),
                _ => self.choose(&methods),
            };
            previous.and_then(|method| self.call(draft, method, None));
        }
    }

    fn finish(&mut self, mut draft: Draft, result: usize) -> Program {
        if draft.program.values().any(|value| matches!(value, Value::Callback(_))) {
            self.special(Purpose::Pause).map(|pause| draft.program.push(Step::new(pause, [])));
        }
        for step in draft.watched {
            let is_promise = self.operations[draft.program.steps[step].operation].purpose != Purpose::Identity;
            self.special(if is_promise { Purpose::Await } else { Purpose::Identity })
                .map(|look| draft.program.push(Step::new(look, [Value::Result(step)])));
        }
        if draft
            .program
            .values()
            .any(|value| matches!(value, Value::Record(fields) if fields.iter().any(|(key, _)| key == "__proto__")))
        {
            self.special(Purpose::Planted)
                .map(|planted| draft.program.push(Step::new(planted, [Value::Result(result)])));
        }
        draft.program
    }

    /// `fed` gives one parameter an earlier result.
    fn call(&mut self, draft: &mut Draft, operation: usize, fed: Option<(usize, usize)>) -> Option<usize> {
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
            Some(ty) if ty == "Promise" => draft.watched.push(step),
            Some(ty) if self.recipes.contains_key(&ty) => draft.objects.push((ty, step)),
            _ => {}
        }
        Some(step)
    }

    /// Arguments to start from: a call from the project's docs or tests, or one that has worked, or none.
    fn model_arguments(&mut self, index: usize) -> Vec<Option<Value>> {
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

    fn invent(&mut self, parameter: &Parameter) -> Value {
        match &parameter.default {
            Some(default @ (Value::Text(_) | Value::Int(_))) if self.inputs.chance(60) => {
                self.inputs.changed(default, &parameter.ty, &parameter.name)
            }
            _ => self.inputs.value(&parameter.ty, &parameter.name, 0),
        }
    }

    /// Gives lists a name, so that they can be looked at after the call, and has some callbacks keep a log.
    fn tracked(&mut self, draft: &mut Draft, mut value: Value, ty: &Type) -> Value {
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
    fn object(&mut self, draft: &mut Draft, ty: &str, taken: &[usize]) -> Option<usize> {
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
    fn varied(&mut self, mut program: Program) -> Program {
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

fn is_text(ty: &str) -> bool {
    ["str", "String", "string", "str>"].iter().any(|name| ty.ends_with(name))
}

fn texts(program: &Program) -> Vec<String> {
    program.values().filter_map(|value| if let Value::Text(text) = value { Some(text.clone()) } else { None }).collect()
}
