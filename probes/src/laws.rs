//! Round trips in new code, where there is no base to compare with.

use std::collections::BTreeMap;

use super::comparison::{Comparison, compare};
use super::difference::{Difference, Kind};
use super::observation::{Content, Observation};
use super::oracle::{Oracle, is_well_typed};
use super::program::Program;
use super::worker::Trial;

/// What the names of a function and its inverse tend to differ by.
const INVERSES: &[(&str, &str)] = &[
    ("encode", "decode"),
    ("escape", "unescape"),
    ("quote", "unquote"),
    ("serialize", "deserialize"),
    ("format", "parse"),
    ("stringify", "parse"),
    ("dump", "load"),
    ("pack", "unpack"),
    ("compress", "decompress"),
    ("encrypt", "decrypt"),
    ("to", "from"),
];
/// A law is believed once it has held this often, and for most inputs.
const MIN_WITNESSES: usize = 5;

#[derive(Default)]
pub(super) struct Laws {
    pairs: BTreeMap<(usize, usize), Tally>,
}

#[derive(Default)]
struct Tally {
    held: Vec<(Program, Observation)>,
    broken: Vec<Difference>,
}

impl Laws {
    pub(super) fn observe(&mut self, oracle: &Oracle, trial: &Trial) {
        let Some((base, head)) = trial.base.steps.get(1).zip(trial.head.steps.get(1)) else { return };
        let program = trial.program.up_to(1);
        let [there, back] = [0, 1].map(|step| program.steps[step].operation);
        let (Some(origin), Observation::Value { ty, content: Content::Plain(_) }) = (oracle.origin(&program), head)
        else {
            return;
        };
        let has_options = program.steps.iter().any(|step| step.arguments.iter().flatten().count() > 1);
        if has_options
            || !oracle.lacks(&program.steps[1], base)
            || !is_well_typed(oracle.operations, &program)
            || !undoes(&oracle.operations[there].title, &oracle.operations[back].title)
        {
            return;
        }
        let tally = self.pairs.entry((there, back)).or_default();
        let expected = Observation::plain(ty, origin);
        if compare(&expected, head) == Comparison::Same {
            tally.held.push((program, expected));
        } else {
            tally.broken.push(Difference::new(Kind::NewCodeBreaksRoundTrip, program, [expected, head.clone()], trial));
        }
    }

    pub(super) fn broken(self) -> impl Iterator<Item = Difference> {
        self.pairs.into_values().filter(|tally| tally.held.len() >= MIN_WITNESSES.max(tally.broken.len())).filter_map(
            |tally| {
                let smallest = tally.broken.into_iter().min_by_key(|difference| difference.program.size())?;
                Some(Difference {
                    control: tally.held.into_iter().min_by_key(|(program, _)| program.size()),
                    ..smallest
                })
            },
        )
    }
}

pub(super) fn undoes(there: &str, back: &str) -> bool {
    let (there, back) = (there.to_lowercase(), back.to_lowercase());
    INVERSES.iter().any(|(forward, backward)| there.contains(forward) && there.replacen(forward, backward, 1) == back)
}
