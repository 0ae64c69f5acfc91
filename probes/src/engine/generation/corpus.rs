//! Remembers which calls work, what they make, and which reach the change.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use itertools::Itertools;

use super::shortest::ShortestPrograms;
use crate::engine::context::SearchContext;
use crate::engine::executor::RunPair;
use crate::engine::observation::Observation;
use crate::engine::program::{Operation, OperationKind, Passing, Program, Step};
use crate::engine::value::Value;

const MAX_SETUP_STEPS: usize = 7;
/// Of each kind of thing that is remembered. Later finds replace earlier ones at random.
const MAX_KEPT: usize = 40;

#[derive(Default)]
pub(crate) struct Corpus {
    /// One for each operation.
    pub stats: Vec<OperationStats>,
    /// By the type of the object.
    pub setups: BTreeMap<String, Vec<ObjectSetup>>,
    /// Programs that worked and entered changed code, by the markers that they passed and how they ended.
    pub programs: BTreeMap<(Vec<usize>, String), Vec<Program>>,
    pub shortest: ShortestPrograms,
    /// How many programs passed each marker.
    passes: BTreeMap<usize, usize>,
}

/// A program that works, and the step whose result is the object that it makes.
#[derive(Clone)]
pub(crate) struct ObjectSetup {
    pub program: Program,
    pub step: usize,
}

#[derive(Default, Clone)]
pub(crate) struct OperationStats {
    pub tries: usize,
    pub successes: usize,
    pub hangs: usize,
    /// How much it has shown of the changed code, with more for functions that little else reaches.
    pub reward: f64,
    pub returns: Option<String>,
    /// Argument lists that worked.
    pub worked: Vec<Vec<Option<Value>>>,
}

impl ObjectSetup {
    pub(crate) fn operation(&self) -> usize {
        self.program.steps[self.step].operation
    }
}

impl Corpus {
    pub(crate) fn make_room(&mut self, operations: &[Operation]) {
        self.stats.resize(operations.len(), OperationStats::default());
    }

    /// Its programs, with one of each sort before a second of any.
    pub(crate) fn samples(&self) -> Vec<&Program> {
        (0..MAX_KEPT).flat_map(|index| self.programs.values().filter_map(move |alike| alike.get(index))).collect()
    }

    /// A call works if it returns on head, and on base too unless it is new.
    pub(crate) fn learn(&mut self, context: &SearchContext, pair: &RunPair, rng: &mut Rng) {
        let RunPair { program, base, head } = pair;
        let entered = head.entered.iter().copied().sorted().dedup().collect_vec();
        entered.iter().for_each(|marker| *self.passes.entry(*marker).or_default() += 1);
        let reward = entered.iter().map(|marker| (self.passes[marker] as f64).powf(-0.25)).fold(0.0, f64::max);
        let mut working = BTreeSet::new();
        for (index, (step, seen)) in program.steps.iter().zip(&head.steps).enumerate() {
            let stats = &mut self.stats[step.operation];
            stats.tries += 1;
            stats.hangs += usize::from(seen.ends_the_worker());
            let Observation::Value { ty, .. } = seen else { continue };
            if context.is_added(step.operation) || base.steps.get(index).is_some_and(Observation::is_value) {
                working.insert(index);
                stats.successes += 1;
                stats.reward += reward;
                if context.conventions.void_type != Some(ty) {
                    stats.returns = Some(ty.clone());
                }
                let is_portable = |value: &Value| Step::new(0, [value.clone()]).needs().next().is_none();
                let arguments = step.arguments.iter().map(|argument| argument.clone().filter(is_portable));
                keep(&mut stats.worked, arguments.collect(), rng);
            }
        }
        // What is built on a program that hung is likely to hang too, and each hang costs a restart.
        if head.steps.iter().chain(&base.steps).any(Observation::ends_the_worker) {
            return;
        }
        self.shortest.learn(&context.operations, pair, &working, rng);
        let Some(&last) = working.last() else { return };
        working.iter().for_each(|index| self.learn_setup(context, pair, &working, *index, rng));
        let ending = head.steps[last].word();
        if !entered.is_empty() {
            let alike = self.programs.entry((entered, format!("{}{ending}", program.steps[last].operation)));
            keep(alike.or_default(), program.retaining(|index| working.contains(&index)), rng);
        }
    }

    /// Keeps the steps up to `index` as a way to make its result, if some operation takes that.
    fn learn_setup(
        &mut self,
        SearchContext { operations, conventions, .. }: &SearchContext,
        RunPair { program, head, .. }: &RunPair,
        working: &BTreeSet<usize>,
        index: usize,
        rng: &mut Rng,
    ) {
        let (maker, seen @ Observation::Value { ty, .. }) = (program.steps[index].operation, &head.steps[index]) else {
            return;
        };
        let mut parameters = operations.iter().flat_map(|operation| &operation.parameters);
        let is_built_in =
            seen.literal().is_some() && !(conventions.is_static)(ty) && !ty.starts_with(char::is_uppercase);
        if operations[maker].kind == OperationKind::Identity
            || is_built_in
            || !self.setups.contains_key(ty) && !parameters.any(|parameter| parameter.object() == Some(ty))
        {
            return;
        }
        // Half of the setups keep the calls that were made on the object afterwards, so that state builds up.
        let with_history = !program.passes(operations, index, Passing::Moved) && rng.u32(..100) < 50;
        let alters = |later: usize| {
            let operation = &operations[program.steps[later].operation];
            program.steps[later].arguments.first() == Some(&Some(Value::Result(index)))
                && operation.kind == OperationKind::Call
                && operation.parameters[0].passing != Passing::Shared
        };
        let made = program.up_to(index).retaining(|step| working.contains(&step));
        let whole =
            program.retaining(|step| working.contains(&step) && (step <= index || with_history && alters(step)));
        if made.steps.last().is_some_and(|last| last.operation == maker) && whole.steps.len() <= MAX_SETUP_STEPS {
            let setup = ObjectSetup { program: whole, step: made.steps.len() - 1 };
            let setups = self.setups.entry(ty.clone()).or_default();
            // Each way of making the object keeps a place, however often another is used. So does each size, or else
            // scraps that a lenient parser makes an empty object of would crowd out the project's real examples.
            let sort = |it: &ObjectSetup| (it.operation(), it.program.size_class());
            let rivals = setups.iter().positions(|known| sort(known) == sort(&setup)).collect_vec();
            let places = MAX_KEPT / if setup.program.size_class() == 0 { 2 } else { 8 };
            match rng.choice(&rivals).filter(|_| rivals.len() >= places) {
                Some(rival) if setup.program.size() <= 2 * setups[*rival].program.size() => setups[*rival] = setup,
                Some(_) => {}
                None => setups.push(setup),
            }
        }
    }
}

fn keep<T>(kept: &mut Vec<T>, item: T, rng: &mut Rng) {
    if kept.len() < MAX_KEPT {
        kept.push(item);
    } else {
        kept[rng.usize(..MAX_KEPT)] = item;
    }
}
