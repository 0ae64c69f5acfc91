//! Writes programs: sets objects up, calls what is near the change, and looks at what came of it.

mod arguments;
mod learning;
mod sweep;

use std::collections::BTreeMap;

use itertools::Itertools;

use super::codebase::Codebase;
use super::inputs::Inputs;
use super::program::{Operation, Parameter, Passing, Program, Purpose, Step};
use super::value::{Type, Value};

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
    /// Programs that worked, by the markers that they passed and the kind of result that they ended with.
    corpus: BTreeMap<(Vec<usize>, String), Vec<Program>>,
    /// How many programs passed each marker.
    entries: BTreeMap<usize, usize>,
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
        let (codebase, corpus) = (self.codebase, self.corpus.values().cloned().collect_vec());
        let programs = (0..count).filter_map(|_| {
            (self.inputs.is_tiny, self.inputs.related) = (self.inputs.chance(33), Vec::new());
            match self.inputs.pick(&corpus).and_then(|alike| self.inputs.pick(alike)) {
                Some(program) if self.inputs.chance(45) => Some(self.varied(program.clone())),
                _ => self.choose(&usable).and_then(|focus| self.fresh(focus)),
            }
        });
        programs
            .filter(|program| program.steps.len() <= 2 * MAX_STEPS)
            .map(|program| codebase.base_inputs.without_new_keys(program))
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
}

fn is_text(ty: &str) -> bool {
    ["str", "String", "string", "str>"].iter().any(|name| ty.ends_with(name))
}
