//! Writes random programs: sets objects up, calls what is near the change, and looks at what came of it.

use std::collections::BTreeMap;

use fastrand::Rng;
use itertools::Itertools;

use super::choose_by_weight;
use super::corpus::{Corpus, ObjectSetup};
use super::mutation::{mutated, with_last_call_repeated};
use super::values::ValueGenerator;
use crate::engine::context::SearchContext;
use crate::engine::program::{Operation, OperationKind, Parameter, Passing, Program, Step};
use crate::engine::value::{Callback, Type, Value};

const MAX_STEPS: usize = 16;
const MAX_HANGS: usize = 2;
/// How many of the ways to look at an object follow an edited program.
const MAX_LOOKS: usize = 6;

/// The programs of one round: `count`, less the repeats and those that came to nothing.
pub(crate) fn random_programs(context: &SearchContext, corpus: &Corpus, rng: &mut Rng, count: usize) -> Vec<Program> {
    let operations = &context.operations;
    let weights = (0..operations.len()).map(|operation| weight(context, corpus, operation)).collect_vec();
    let usable = weights.iter().positions(|weight| *weight > 0.0).collect_vec();
    let methods = usable.iter().filter_map(|method| Some((operations[*method].receiver()?, *method))).into_group_map();
    let (methods, values) = (methods.into_iter().collect(), ValueGenerator::new(rng, &context.change.seeds));
    let mut generator = ProgramGenerator { context, corpus, values, weights, methods };
    let sorts = corpus.programs.values().collect_vec();
    let hangs = |program: &Program| program.steps.iter().any(|step| corpus.stats[step.operation].hangs >= MAX_HANGS);
    let programs = (0..count).filter_map(|_| {
        let values = &mut generator.values;
        (values.is_tiny, values.related) = (values.chance(33), Vec::new());
        let mut program = match values.rng.choice(&sorts).and_then(|alike| values.rng.choice(*alike)) {
            _ if let Some(short) = corpus.shortest.choose(values.rng).filter(|it| values.chance(35) && !hangs(it)) => {
                generator.neighbour(short)
            }
            Some(program) if values.chance(40) => mutated(operations, program.clone(), values),
            _ => generator.choose(&usable).and_then(|focus| generator.program(focus))?,
        };
        // An option that the change adds has no old behaviour to keep.
        for argument in program.steps.iter_mut().flat_map(|step| &mut step.arguments).flatten() {
            argument.each_mut(&mut |value| {
                if let Value::Dict(fields) = value {
                    fields.retain(|(key, _)| !context.change.new_keys.contains(key));
                }
            });
        }
        (program.steps.len() <= 2 * MAX_STEPS).then_some(program)
    });
    programs.unique_by(|program| format!("{program:?}")).collect()
}

fn weight(context: &SearchContext, corpus: &Corpus, index: usize) -> f64 {
    let (operation, stats) = (&context.operations[index], &corpus.stats[index]);
    let can_be_supplied = |parameter: &Parameter| {
        parameter.is_optional || parameter.object().is_none_or(|ty| corpus.setups.contains_key(ty))
    };
    let can_be_called = operation.is_the_projects() && operation.parameters.iter().all(can_be_supplied);
    if !can_be_called || stats.hangs >= MAX_HANGS || context.is_left_to_others(index) {
        return 0.0;
    }
    let nearness = context.distance(index).map_or(0.03, |distance| 1.0 / (1 + distance) as f64);
    let tries = stats.tries as f64 + 1.0;
    let hopeless = if stats.successes == 0 { (100.0 / tries).min(1.0) } else { 1.0 };
    let choice = if operation.parameters.iter().all(|parameter| parameter.object().is_some()) { 0.4 } else { 1.0 };
    (nearness + 3.0 * stats.reward / tries) * hopeless * choice
}

struct ProgramGenerator<'a> {
    context: &'a SearchContext<'a>,
    corpus: &'a Corpus,
    values: ValueGenerator<'a>,
    weights: Vec<f64>,
    /// The operations that can be used, by the type of their receiver.
    methods: BTreeMap<&'a str, Vec<usize>>,
}

/// A program being written, and the types that its steps are expected to return.
#[derive(Default)]
struct DraftProgram<'a> {
    program: Program,
    objects: Vec<(&'a str, usize)>,
    /// Steps to look at again at the end: lists that were handed over, and promises.
    watched: Vec<usize>,
}

impl<'a> ProgramGenerator<'a> {
    fn choose(&mut self, operations: &[usize]) -> Option<usize> {
        choose_by_weight(self.values.rng, operations.iter().copied(), |operation| self.weights[*operation])
    }

    fn of_kind(&self, kind: OperationKind) -> Option<usize> {
        self.context.operations.iter().position(|operation| operation.kind == kind)
    }

    /// Sets an object up, calls `focus`, and looks at what came of it.
    fn program(&mut self, focus: usize) -> Option<Program> {
        let (mut draft, operation) = (DraftProgram::default(), &self.context.operations[focus]);
        if let Some(ty) = operation.receiver() {
            self.object(&mut draft, ty, &[])?;
            let count = [0, 0, 1, 2, 3, 5][self.values.rng.usize(..6)];
            self.call_methods(&mut draft, ty, count, |method| method.parameters[0].passing != Passing::Moved);
        }
        let result = self.call(&mut draft, focus, None)?;
        let returns = self.corpus.stats[focus].returns.as_deref().unwrap_or_default();
        if operation.kind == OperationKind::Call && !self.methods.contains_key(returns) && self.values.chance(35) {
            let usable = self.weights.iter().positions(|weight| *weight > 0.0);
            let takers = usable.filter(|taker| self.taking(*taker, returns).is_some()).collect_vec();
            self.choose(&takers)
                .and_then(|taker| self.call(&mut draft, taker, Some((self.taking(taker, returns)?, result))));
        }
        for ty in draft.objects.iter().rev().map(|(ty, _)| *ty).unique().take(2).collect_vec() {
            let count = self.values.rng.usize(..3);
            self.call_methods(&mut draft, ty, count, |_| true);
            self.call_methods(&mut draft, ty, 2, Operation::observes);
        }
        Some(self.finish(draft, result))
    }

    /// A small edit of a program that reaches a changed line, and then a look at the objects that it left.
    fn neighbour(&mut self, known: &Program) -> Program {
        let operations = &self.context.operations;
        let mut program = match self.values.rng.u32(..100) {
            ..15 => with_last_call_repeated(operations, known, &mut self.values),
            15..30 => self.with_another_call(known),
            _ => known.clone(),
        };
        if program == *known || self.values.chance(30) {
            program = mutated(operations, program, &mut self.values);
        }
        let (last, mut draft) = (program.steps.len() - 1, self.resumed(program));
        for (ty, _) in draft.objects.iter().rev().take(2).copied().unique_by(|(ty, _)| *ty).collect_vec() {
            let mut looks = self.methods.get(ty).cloned().unwrap_or_default();
            looks.retain(|method| operations[*method].observes());
            self.values.rng.shuffle(&mut looks);
            looks.into_iter().take(MAX_LOOKS).for_each(|look| _ = self.call(&mut draft, look, None));
        }
        self.finish(draft, last)
    }

    /// Before the last step, it calls a method that may alter one of the objects.
    fn with_another_call(&mut self, known: &Program) -> Program {
        let Some((last, before)) = known.steps.split_last() else { return known.clone() };
        let mut draft = self.resumed(Program { steps: before.to_vec() });
        // An object that was lent to make another may not be altered while that one is in use.
        let was_lent = |step| {
            [Passing::Shared, Passing::Exclusive].iter().any(|it| known.passes(&self.context.operations, step, *it))
        };
        draft.objects.retain(|(_, step)| last.needs().contains(step) || !was_lent(*step));
        if let Some(&(ty, _)) = self.values.rng.choice(&draft.objects) {
            let alters = |it: &Operation| !matches!(it.parameters[0].passing, Passing::Shared | Passing::Moved);
            self.call_methods(&mut draft, ty, 1, alters);
        }
        draft.program.push(last.clone());
        draft.program
    }

    fn resumed(&self, program: Program) -> DraftProgram<'a> {
        let mut draft = DraftProgram { program, ..Default::default() };
        (0..draft.program.steps.len()).for_each(|step| self.expect_result(&mut draft, step));
        let (program, operations) = (&draft.program, &self.context.operations);
        draft.objects.retain(|(_, step)| !program.passes(operations, *step, Passing::Moved));
        let waits = program.steps.iter().filter(|step| operations[step.operation].kind == OperationKind::Await);
        draft.watched.retain(|step| !waits.clone().flat_map(Step::needs).contains(step));
        draft
    }

    /// Notes what a step is likely to give, for later steps to use or to look at.
    fn expect_result(&self, draft: &mut DraftProgram<'a>, step: usize) {
        let operation = draft.program.steps[step].operation;
        match self.corpus.stats[operation].returns.as_deref() {
            _ if self.context.operations[operation].kind == OperationKind::Identity => draft.watched.push(step),
            Some(ty) if self.context.conventions.awaitable_type == Some(ty) => draft.watched.push(step),
            Some(ty) if self.corpus.setups.contains_key(ty) => draft.objects.push((ty, step)),
            _ => {}
        }
    }

    /// The parameter of `operation` that a plain result of this type could be passed as.
    fn taking(&self, operation: usize, returns: &str) -> Option<usize> {
        let mut parameters = self.context.operations[operation].parameters.iter();
        let (position, first) = parameters.find_position(|parameter| parameter.object().is_none())?;
        let takes_text = (self.context.conventions.is_text_type)(returns) && first.ty.admits(&Value::text("text"));
        (takes_text || !returns.is_empty() && first.ty == Type::Any).then_some(position)
    }

    fn call_methods(&mut self, draft: &mut DraftProgram<'a>, ty: &str, count: usize, suits: fn(&Operation) -> bool) {
        let mut methods = self.methods.get(ty).cloned().unwrap_or_default();
        methods.retain(|method| suits(&self.context.operations[*method]));
        let mut previous = None;
        for _ in 0..count.min(MAX_STEPS.saturating_sub(draft.program.steps.len())) {
            previous = match previous {
                Some(method) if self.values.chance(35) => Some(method),
                _ if self.values.chance(50) => self.values.rng.choice(&methods).copied(),
                _ => self.choose(&methods),
            };
            previous.and_then(|method| self.call(draft, method, None));
        }
    }

    /// Adds the steps that look at what the calls left behind.
    fn finish(&self, DraftProgram { mut program, watched, .. }: DraftProgram, result: usize) -> Program {
        let step = |kind, earlier: Option<usize>| Some(Step::new(self.of_kind(kind)?, earlier.map(Value::Result)));
        if program.values().any(|value| matches!(value, Value::Callback(_))) {
            program.steps.extend(step(OperationKind::Pause, None));
        }
        for earlier in watched {
            let is_named = self.context.operations[program.steps[earlier].operation].kind == OperationKind::Identity;
            let kind = if is_named { OperationKind::Identity } else { OperationKind::Await };
            program.steps.extend(step(kind, Some(earlier)));
        }
        let plants = |value: &Value| matches!(value, Value::Dict(all) if all.iter().any(|(key, _)| key == "__proto__"));
        if program.values().any(plants) {
            program.steps.extend(step(OperationKind::Planted, Some(result)));
        }
        program
    }

    /// `fed` gives one parameter an earlier result.
    fn call(&mut self, draft: &mut DraftProgram<'a>, operation: usize, fed: Option<(usize, usize)>) -> Option<usize> {
        let parameters = &self.context.operations[operation].parameters;
        let mut known = self.known_arguments(operation);
        let share = [0, 20, 50][self.values.rng.usize(..3)].min(400 / parameters.len().max(1) as u32);
        let (mut arguments, mut taken) = (Vec::new(), Vec::new());
        for (position, parameter @ Parameter { ty, name, is_optional, .. }) in parameters.iter().enumerate() {
            let known = known.get_mut(position).and_then(Option::take).filter(|value| ty.admits(value));
            let argument = match (parameter.object(), known) {
                _ if let Some((_, result)) = fed.filter(|(fed, _)| *fed == position) => Some(Value::Result(result)),
                (_, None) if *is_optional && !self.values.chance(share) => None,
                (Some(ty), _) => self.object(draft, ty, &taken).inspect(|step| taken.push(*step)).map(Value::Result),
                (None, Some(known)) if self.values.chance(35) => Some(self.values.changed(&known, ty, name)),
                (None, known) => known.or_else(|| Some(self.values.argument(parameter))),
            };
            match &argument {
                None if !is_optional => return None,
                Some(Value::Text(text)) => self.values.related.push(text.clone()),
                _ => {}
            }
            arguments.push(argument.map(|value| self.watched(draft, value, ty)));
        }
        for (_, moved) in parameters.iter().zip(&arguments).filter(|(wanted, _)| wanted.passing == Passing::Moved) {
            draft.objects.retain(|(_, step)| *moved != Some(Value::Result(*step)));
        }
        let step = draft.program.push(Step { operation, arguments, times: 1 });
        self.expect_result(draft, step);
        Some(step)
    }

    /// Arguments to start from: a call from the project's docs or tests, or one that has worked, or none.
    fn known_arguments(&mut self, index: usize) -> Vec<Option<Value>> {
        let (operation, values) = (&self.context.operations[index], &mut self.values);
        match values.rng.choice(self.context.change.seeds.calls_of(operation)) {
            Some(call) if values.chance(if values.is_tiny { 15 } else { 45 }) => {
                let skipped = usize::from(operation.receiver().is_some() && operation.template.starts_with("{0}"));
                let argument = |(position, parameter): (usize, &Parameter)| {
                    let by_name =
                        call.keywords.iter().find(|(name, _)| *name == parameter.name).map(|(_, value)| value);
                    by_name.or_else(|| call.positional.get(position.checked_sub(skipped)?)?.as_ref()).cloned()
                };
                operation.parameters.iter().enumerate().map(argument).collect()
            }
            _ if values.chance(35) => values.rng.choice(&self.corpus.stats[index].worked).cloned().unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    /// Gives lists a name, so that they can be looked at after the call, and has some callbacks keep a log.
    fn watched(&mut self, draft: &mut DraftProgram, mut value: Value, ty: &Type) -> Value {
        let Some(identity) = self.of_kind(OperationKind::Identity) else { return value };
        let mut name = |value: Value| {
            let step = draft.program.push(Step::new(identity, [value]));
            draft.watched.push(step);
            step
        };
        value.each_mut(&mut |inner| match inner {
            Value::Callback(Callback::Returns(list)) if matches!(**list, Value::List(_)) => {
                **list = Value::Result(name((**list).clone()))
            }
            Value::Callback(callback) if self.values.chance(30) => {
                *callback = Callback::Logs(name(Value::List(vec![])))
            }
            _ => {}
        });
        let is_container = matches!(value, Value::List(_) | Value::Dict(_))
            && matches!(ty.narrowed(&value), Type::Any | Type::List(_) | Type::Dict(_));
        if is_container && self.values.chance(50) { Value::Result(name(value)) } else { value }
    }

    /// An object of this type that is not `taken`. A second one is often a near twin of the first.
    fn object(&mut self, draft: &mut DraftProgram<'a>, ty: &'a str, taken: &[usize]) -> Option<usize> {
        let operations = &self.context.operations;
        let present = draft.objects.iter().filter(|(known, _)| *known == ty).map(|(_, step)| *step).collect_vec();
        if let Some(step) = present.iter().rev().find(|step| !taken.contains(step)) {
            return Some(*step);
        }
        let ObjectSetup { program, step } = match present.last() {
            Some(&step) if draft.program.steps.len() < MAX_STEPS && self.values.chance(60) => {
                ObjectSetup { program: mutated(operations, draft.program.clone(), &mut self.values), step }
            }
            _ => self.values.rng.choice(self.corpus.setups.get(ty)?)?.clone(),
        };
        self.values.relate_to(&program);
        let offset = draft.program.append(&program);
        let named = program.steps.iter().positions(|step| operations[step.operation].kind == OperationKind::Identity);
        draft.watched.extend(named.map(|index| index + offset));
        draft.objects.push((ty, step + offset));
        Some(step + offset)
    }
}
