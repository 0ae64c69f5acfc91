//! Learns from each round which calls work, what they make, and which reach the change.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Explorer, Record};
use crate::inputs::Inputs;
use crate::observation::Observation;
use crate::program::{Passing, Program, Purpose, Step};
use crate::value::Value;
use crate::worker::Trial;

const MAX_RECIPE_STEPS: usize = 7;
/// Of each kind of thing that is remembered. Later finds replace earlier ones at random.
const MAX_KEPT: usize = 40;

impl Explorer<'_> {
    /// Programs that worked and entered changed code, a few of each sort.
    pub(crate) fn specimens(&self) -> Vec<&Program> {
        let sorts = self
            .corpus
            .iter()
            .filter(|((entered, _), _)| !entered.is_empty())
            .map(|(_, programs)| programs)
            .collect_vec();
        (0..MAX_KEPT).flat_map(|index| sorts.iter().filter_map(move |programs| programs.get(index))).collect()
    }

    /// A call works if it returns on head, and on base too unless it is new.
    pub(crate) fn learn(&mut self, Trial { program, base, head }: &Trial) {
        self.records.resize(self.operations.len(), Record::default());
        let entered = head.entered.iter().copied().sorted().dedup().collect_vec();
        entered.iter().for_each(|function| *self.entries.entry(*function).or_default() += 1);
        let reward = entered.iter().map(|function| (self.entries[function] as f64).powf(-0.25)).fold(0.0, f64::max);
        let mut working = BTreeSet::new();
        for (index, (step, seen)) in program.steps.iter().zip(&head.steps).enumerate() {
            let is_new = self.codebase.is_added(&self.operations[step.operation].names);
            let record = &mut self.records[step.operation];
            record.tries += 1;
            record.hangs += usize::from(seen.ends_the_worker());
            let Observation::Value { ty, .. } = seen else { continue };
            if is_new || matches!(base.steps.get(index), Some(Observation::Value { .. })) {
                working.insert(index);
                record.successes += 1;
                record.reward += reward;
                record.returns = Some(ty.clone())
                    .filter(|ty| !matches!(ty.as_str(), "undefined" | "NoneType"))
                    .or(record.returns.take());
                let is_portable = |value: &Value| Step::new(0, [value.clone()]).needs().next().is_none();
                keep(
                    &mut self.inputs,
                    &mut record.worked,
                    step.arguments.iter().map(|argument| argument.clone().filter(is_portable)).collect(),
                );
            }
        }
        let Some(last) = working.last().copied().filter(|_| head.micros < 20_000) else { return };
        self.learn_recipes(program, &head.steps, &working);
        let is_a_word =
            |literal: &&str| literal.len() <= 5 && literal.parse::<f64>().is_err() && !literal.contains(['"', '\'']);
        let ending = head.steps[last].literal().filter(is_a_word).unwrap_or_default();
        if !entered.is_empty() {
            let sort = (entered, format!("{}{ending}", program.steps[last].operation));
            keep(
                &mut self.inputs,
                self.corpus.entry(sort).or_default(),
                program.retaining(|index| working.contains(&index)),
            );
        }
    }

    fn learn_recipes(&mut self, program: &Program, seen: &[Observation], working: &BTreeSet<usize>) {
        let is_moved = |index| program.passes(&self.operations, index, Passing::Moved);
        for (index, observation) in seen.iter().enumerate().filter(|(index, _)| working.contains(index)) {
            let Observation::Value { ty, .. } = observation else { continue };
            let is_wanted = || {
                self.operations
                    .iter()
                    .any(|operation| operation.parameters.iter().any(|parameter| parameter.object() == Some(ty)))
            };
            let is_our_own = self.operations[program.steps[index].operation].purpose == Purpose::Identity;
            let is_built_in =
                observation.literal().is_some() && !ty.contains("::") && !ty.starts_with(char::is_uppercase);
            if is_our_own || is_built_in || !self.recipes.contains_key(ty) && !is_wanted() {
                continue;
            }
            // Half of the recipes keep the calls that were made on the object afterwards, so that state builds up.
            let with_history = !is_moved(index) && self.inputs.chance(50);
            let alters = |later: usize| {
                let step = &program.steps[later];
                let operation = &self.operations[step.operation];
                step.arguments.first() == Some(&Some(Value::Result(index)))
                    && operation.purpose == Purpose::Call
                    && operation.parameters[0].passing != Passing::Shared
            };
            let made = program.up_to(index).retaining(|step| working.contains(&step));
            let recipe =
                program.retaining(|step| working.contains(&step) && (step <= index || with_history && alters(step)));
            if made.steps.last().is_some_and(|last| last.operation == program.steps[index].operation)
                && recipe.steps.len() <= MAX_RECIPE_STEPS
            {
                let recipes = self.recipes.entry(ty.clone()).or_default();
                // Each way of making the object keeps a place, however often another is used.
                let rivals = recipes
                    .iter()
                    .positions(|(known, step)| known.steps[*step].operation == program.steps[index].operation)
                    .collect_vec();
                match self.inputs.pick(&rivals).filter(|_| rivals.len() >= MAX_KEPT / 2) {
                    Some(rival) if recipe.size() <= 2 * recipes[*rival].0.size() => {
                        recipes[*rival] = (recipe, made.steps.len() - 1)
                    }
                    Some(_) => {}
                    None => recipes.push((recipe, made.steps.len() - 1)),
                }
            }
        }
    }
}

fn keep<T>(inputs: &mut Inputs, kept: &mut Vec<T>, item: T) {
    if kept.len() < MAX_KEPT {
        kept.push(item);
    } else {
        kept[inputs.rng.usize(..MAX_KEPT)] = item;
    }
}
