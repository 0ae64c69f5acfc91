//! Remembers short programs that reach each changed line. A fault is often one small edit away from one of them, and
//! an edit of a long program mostly falls on a call that does not matter.

use std::collections::{BTreeMap, BTreeSet};

use breaker_change::Side;
use fastrand::Rng;
use itertools::Itertools;

use super::choose_by_weight;
use crate::engine::executor::RunPair;
use crate::engine::program::{Operation, Passing, Program};

/// For each marker, how many sequences of calls are kept, and how many programs of each.
const MAX_SEQUENCES: usize = 16;
const MAX_ALIKE: usize = 4;
/// Larger programs are mostly one long text, which an edit hardly changes.
const MAX_SIZE: usize = 1000;

/// How many calls, which ones, how the last ended, and how large their arguments are. The shortest sorts first.
type Sequence = (usize, Vec<usize>, String, u32);

#[derive(Default)]
pub(crate) struct ShortestPrograms(BTreeMap<(Side, usize), ProgramsReachingMarker>);

#[derive(Default)]
struct ProgramsReachingMarker {
    seen: usize,
    by_sequence: BTreeMap<Sequence, Vec<Program>>,
}

impl ShortestPrograms {
    /// `working` are the steps that gave a result. The one that passes a marker may have refused its input.
    pub(crate) fn learn(&mut self, operations: &[Operation], pair: &RunPair, working: &BTreeSet<usize>, rng: &mut Rng) {
        for (index, seen) in pair.head.steps.iter().enumerate() {
            let sides = [(Side::Head, &pair.head), (Side::Base, &pair.base)].into_iter();
            let markers = sides.flat_map(|(side, run)| run.entered_in(index).iter().map(move |it| (side, *it)));
            let markers = markers.collect_vec();
            let Some(program) = markers.first().and_then(|_| leading_to(operations, &pair.program, working, index))
            else {
                continue;
            };
            let calls = program.steps.iter().map(|step| step.operation).collect_vec();
            let sequence = (calls.len(), calls, seen.word().to_owned(), program.size_class());
            for marker in markers {
                self.0.entry(marker).or_default().add(&sequence, &program, rng);
            }
        }
    }

    /// Favours the lines that few programs have reached.
    pub(crate) fn choose(&self, rng: &mut Rng) -> Option<&Program> {
        let reaching = choose_by_weight(rng, self.0.values(), |it| (it.seen as f64).sqrt().recip())?;
        let alike = rng.choice(reaching.by_sequence.values())?;
        rng.choice(alike)
    }
}

impl ProgramsReachingMarker {
    fn add(&mut self, sequence: &Sequence, program: &Program, rng: &mut Rng) {
        self.seen += 1;
        let alike = self.by_sequence.entry(sequence.clone()).or_default();
        if alike.len() < MAX_ALIKE {
            alike.push(program.clone());
        } else if let Some(rival) = rng.choice(alike).filter(|rival| program.size() <= rival.size() + 2) {
            *rival = program.clone();
        }
        if self.by_sequence.len() > MAX_SEQUENCES {
            self.by_sequence.pop_last();
        }
    }
}

/// The step at `last`, those that make its arguments, and those that may have altered them.
fn leading_to(operations: &[Operation], program: &Program, working: &BTreeSet<usize>, last: usize) -> Option<Program> {
    let mut needed: BTreeSet<_> = program.steps.get(last)?.needs().chain([last]).collect();
    for (index, step) in program.steps.iter().enumerate().take(last).rev() {
        let operation = &operations[step.operation];
        let alters = operation.receiver().is_some()
            && operation.parameters[0].passing != Passing::Shared
            && step.needs().next().is_some_and(|receiver| needed.contains(&receiver));
        if needed.contains(&index) || alters && working.contains(&index) {
            needed.extend(step.needs().chain([index]));
        }
    }
    let short = program.retaining(|step| needed.contains(&step));
    let has_a_call = short.steps.iter().any(|step| operations[step.operation].is_the_projects());
    (has_a_call && short.size() <= MAX_SIZE).then_some(short)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::executor::SideRun;
    use crate::engine::in_memory::function;
    use crate::engine::program::Step;
    use crate::engine::value::{Type, Value};

    #[test]
    fn a_removed_line_is_kept_with_only_the_calls_that_lead_to_it() {
        let this = [("self", Type::Object("Cart".to_owned()))];
        let mut operations =
            [&[][..], &this, &this, &this].map(|parameters| function("", parameters, |_| Ok(Value::Null)).0);
        let (new, add, count, pay) = (0, 1, 2, 3);
        operations[count].parameters[0].passing = Passing::Shared;
        let on = |operation, cart| Step::new(operation, [Value::Result(cart)]);
        let steps = vec![Step::new(new, []), Step::new(new, []), on(add, 0), on(add, 1), on(count, 1), on(pay, 1)];
        let side = |entered: &[usize]| -> SideRun {
            let (seen, counts) = (vec![json!({"is": "refused"}); 6], [0, 0, 0, 0, 0, entered.len()]);
            let reply = json!({"steps": seen, "entered": entered, "entered_counts": counts, "micros": 0});
            serde_json::from_value(reply).unwrap()
        };
        let (mut shortest, rng) = (ShortestPrograms::default(), &mut Rng::with_seed(0));
        let pair = RunPair { program: Program { steps }, base: side(&[7]), head: side(&[]) };
        shortest.learn(&operations, &pair, &(0..5).collect(), rng);
        assert_eq!(shortest.choose(rng).unwrap().steps, [Step::new(new, []), on(add, 0), on(pay, 0)]);
    }
}
