//! Round trips in new code, where there is no base to compare with.

use std::collections::BTreeMap;

use super::classification::{base_lacks, origin};
use super::comparison::{Comparison, compare};
use super::context::SearchContext;
use super::difference::{Difference, DifferenceKind};
use super::executor::RunPair;
use super::observation::{Content, Observation};
use super::program::Program;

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
/// A round trip is believed to be meant once it has held this often, and for most inputs.
const MIN_HELD: usize = 5;

/// By the two operations, there and back.
#[derive(Default)]
pub(crate) struct RoundTrips(BTreeMap<[usize; 2], RoundTripResults>);

#[derive(Default)]
struct RoundTripResults {
    held: Vec<(Program, Observation)>,
    broken: Vec<Difference>,
}

impl RoundTrips {
    pub(crate) fn observe(&mut self, context: &SearchContext, pair: &RunPair) {
        let (Some(base), Some(head @ Observation::Value { ty, content: Content::Plain(_) })) =
            (pair.base.steps.get(1), pair.head.steps.get(1))
        else {
            return;
        };
        let program = pair.program.up_to(1);
        let [there, back] = [0, 1].map(|step| program.steps[step].operation);
        let is_a_round_trip = base_lacks(context, &program.steps[1], base)
            && program.steps.iter().all(|step| step.arguments.iter().flatten().count() <= 1)
            && program.is_well_typed(&context.operations)
            && undoes(&context.operations[there].title, &context.operations[back].title);
        let Some(input) = origin(context, &program).filter(|_| is_a_round_trip) else { return };
        let (results, expected) = (self.0.entry([there, back]).or_default(), Observation::plain(ty, input));
        if compare(context.conventions, &expected, head) == Comparison::Same {
            results.held.push((program, expected));
        } else {
            let kind = DifferenceKind::NewCodeBreaksRoundTrip;
            results.broken.push(Difference::new(kind, program, [expected, head.clone()], pair));
        }
    }

    pub(crate) fn broken(self) -> impl Iterator<Item = Difference> {
        let believed = self.0.into_values().filter(|results| results.held.len() >= MIN_HELD.max(results.broken.len()));
        believed.filter_map(|RoundTripResults { held, broken }| {
            let smallest = broken.into_iter().min_by_key(|difference| difference.program.size())?;
            Some(Difference { control: held.into_iter().min_by_key(|(program, _)| program.size()), ..smallest })
        })
    }
}

pub(crate) fn undoes(there: &str, back: &str) -> bool {
    let (there, back) = (there.to_lowercase(), back.to_lowercase());
    INVERSES.iter().any(|(forward, backward)| there.contains(forward) && there.replacen(forward, backward, 1) == back)
}
