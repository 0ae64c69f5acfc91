//! Tells the differences that matter from the many that do not.

use std::mem::discriminant;
use std::sync::LazyLock;

use regex::Regex;

use super::codebase::Codebase;
use super::comparison::{Comparison, Mismatch, Why, compare};
use super::difference::{Difference, Kind};
use super::inputs::{MARKUP, SECRET};
use super::observation::{Content, Observation, WHOLE};
use super::program::{Operation, Program, Purpose, Step};
use super::value::{Callback, Value};
use super::worker::Trial;

/// Base must be this quick for a hang on head to mean something.
const MAX_BASE_MICROS: u64 = 40_000;
/// What the runtime raises when code goes wrong, as opposed to what code raises to refuse an input.
const ACCIDENTS: &[&str] = &[
    "panic",
    "IndexError",
    "KeyError",
    "NameError",
    "UnboundLocalError",
    "ZeroDivisionError",
    "RecursionError",
    "ReferenceError",
    "TypeError",
    "AttributeError",
    "OverflowError",
    "MemoryError",
    "RangeError",
    "StopIteration",
    "AssertionError",
];

pub(super) struct Oracle<'a> {
    pub operations: &'a [Operation],
    pub codebase: &'a Codebase,
    /// Renders a value as the workers would.
    pub literal: &'a dyn Fn(&Value) -> String,
}

impl Oracle<'_> {
    /// One for each step, up to the one at which the two sides part ways for good.
    pub(super) fn comparisons(&self, trial: &Trial) -> Vec<Comparison> {
        let (mut comparisons, mut is_on_new_ground) = (Vec::new(), false);
        for (step, (base, head)) in trial.program.steps.iter().zip(trial.base.steps.iter().zip(&trial.head.steps)) {
            if self.is_fed_nothing(step, &trial.base.steps) {
                break;
            }
            // Once a call has been made that base lacks, nothing after it can be compared.
            is_on_new_ground |= self.is_new(step, base, head);
            comparisons.push(match compare(base, head) {
                _ if is_on_new_ground => Comparison::NotCompared(Why::Absent),
                Comparison::Different(None) if *head == Observation::Hang && trial.base.micros > MAX_BASE_MICROS => {
                    Comparison::NotCompared(Why::Unfinished)
                }
                comparison => comparison,
            });
            if !is_on_new_ground && discriminant(base) != discriminant(head) && *head != Observation::Skipped {
                break;
            }
        }
        comparisons
    }

    /// The gravest difference among the trial's `comparisons`.
    pub(super) fn difference(&self, trial: &Trial, comparisons: &[Comparison]) -> Option<Difference> {
        let found = comparisons.iter().enumerate().filter_map(|(index, comparison)| {
            let (base, head) = (&trial.base.steps[index], &trial.head.steps[index]);
            let program = || trial.program.up_to(index);
            let (kind, mismatch) = match comparison {
                Comparison::Different(Some(mismatch)) => {
                    (self.changed_result(&program(), head, mismatch)?, Some(mismatch))
                }
                Comparison::Different(None) => (self.changed_outcome(&program(), base, head)?, None),
                _ if self.is_new(&trial.program.steps[index], base, head) => {
                    (self.new_code_kind(&program(), head)?, None)
                }
                _ => return None,
            };
            // What went wrong on both sides has no place in a test.
            let worked = |step: usize| {
                step == index
                    || [&trial.head, &trial.base]
                        .iter()
                        .any(|side| matches!(side.steps[step], Observation::Value { .. }))
            };
            let mut difference =
                Difference::new(kind, program().retaining(worked), [base.clone(), head.clone()], trial);
            if let (Some(part), Observation::Value { content: before, .. }, Observation::Value { content: after, .. }) =
                (mismatch, &mut difference.base, &mut difference.head)
            {
                (difference.view, *before, *after) = (part.view.clone(), part.base.clone(), part.head.clone());
            }
            Some(difference)
        });
        found.min_by_key(|difference| difference.kind)
    }

    fn is_new(&self, step: &Step, base: &Observation, head: &Observation) -> bool {
        self.lacks(step, base) || base != head && self.reads_a_missing_field(step, base)
    }

    fn new_code_kind(&self, program: &Program, head: &Observation) -> Option<Kind> {
        let Observation::Raised { error, message } = head else { return None };
        let is_documented = self.operations[program.steps.last()?.operation].may_raise;
        (!is_documented && is_plainly_a_bug(self.operations, program, error, message)).then_some(Kind::NewCodeCrashes)
    }

    fn changed_outcome(&self, program: &Program, base: &Observation, head: &Observation) -> Option<Kind> {
        use Observation::{Died, Hang, Raised, Refused, Stuck};
        let operation = &self.operations[program.subject(self.operations, program.steps.len() - 1)];
        match (base, head) {
            (_, Raised { .. })
                if operation.may_raise && operation.names.iter().any(|name| self.codebase.newly_warns(name)) =>
            {
                None
            }
            (Observation::Value { .. } | Refused, Hang | Stuck) => Some(Kind::Hangs),
            (Observation::Value { .. } | Refused, Died) => Some(Kind::Crashes),
            (Observation::Value { .. } | Refused, Raised { error, .. }) if ACCIDENTS.contains(&error.as_str()) => {
                Some(Kind::Crashes)
            }
            (Observation::Value { .. }, Raised { .. } | Refused) => Some(Kind::Rejects),
            (Refused, Observation::Value { .. }) => lets_through(program, operation, "").then_some(Kind::AcceptsMore),
            (Raised { error, .. }, Observation::Value { .. }) if !ACCIDENTS.contains(&error.as_str()) => {
                lets_through(program, operation, error).then_some(Kind::AcceptsMore)
            }
            _ => None,
        }
    }

    /// Whether base failed only because it does not have what the step calls.
    pub(super) fn lacks(&self, step: &Step, base: &Observation) -> bool {
        self.codebase.is_added(&self.operations[step.operation].names)
            && match base {
                Observation::Raised { error, .. } => {
                    matches!(error.as_str(), "TypeError" | "AttributeError" | "NameError")
                }
                other => matches!(other, Observation::Absent | Observation::Skipped),
            }
    }

    /// Whether an earlier call, which was counted on for a text or a number, gave nothing this time.
    fn is_fed_nothing(&self, step: &Step, seen: &[Observation]) -> bool {
        let is_nothing = |earlier: usize| seen[earlier].is_nothing() && seen[earlier].literal() != Some("()");
        self.operations[step.operation].parameters.iter().zip(&step.arguments).any(|(parameter, argument)| {
            !parameter.ty.admits(&Value::Null)
                && matches!(argument, Some(Value::Result(earlier)) if is_nothing(*earlier))
        })
    }

    /// JavaScript has no error for that.
    fn reads_a_missing_field(&self, step: &Step, base: &Observation) -> bool {
        let Operation { template, purpose, .. } = &self.operations[step.operation];
        *purpose == Purpose::Call
            && !template.contains('(')
            && matches!(base, Observation::Value { ty, .. } if ty == "undefined")
    }

    /// `result` is the whole of head's.
    fn changed_result(&self, program: &Program, result: &Observation, mismatch: &Mismatch) -> Option<Kind> {
        let operation = &self.operations[program.steps.last()?.operation];
        let [before, after] = [&mismatch.base, &mismatch.head].map(|content| content.text().unwrap_or_default());
        let is_whole = mismatch.view == WHOLE;
        let appears = |marker: &str| {
            mismatch.base.text().is_some()
                && program.mentions(marker)
                && after.contains(marker)
                && !before.contains(marker)
        };
        // A method that returned nothing and now returns its object allows a chain of calls, and breaks none.
        let now_chains = matches!(before, "undefined" | "None")
            && matches!(result, Observation::Value { ty, content: Content::Opaque | Content::Parts(..) } if operation.receiver() == Some(ty));
        match operation.purpose {
            _ if appears(SECRET) => Some(Kind::LeaksSecret),
            Purpose::Debug => None,
            Purpose::Planted => (after == "true").then_some(Kind::ChangesPrototype),
            _ if appears(MARKUP) => Some(Kind::StopsEscaping),
            _ if is_whole && now_chains || self.codebase.is_version_bump(before, after, program) => None,
            _ if !is_whole => Some(Kind::ReturnsOther),
            Purpose::Identity if looks_at_a_log(program) && after == "[]" => Some(Kind::StopsCalling),
            Purpose::Identity if looks_at_a_log(program) && before == "[]" => Some(Kind::StartsCalling),
            Purpose::Identity if self.origin(program).as_deref() == Some(before) => Some(Kind::AltersArgument),
            Purpose::Call if self.origin(program).as_deref() == Some(before) && !repeats_a_call(program) => {
                Some(Kind::BreaksRoundTrip)
            }
            _ => Some(Kind::ReturnsOther),
        }
    }

    /// If the last step is given an earlier step's result: the first plain argument of that step.
    pub(super) fn origin(&self, program: &Program) -> Option<String> {
        let first_plain = |step: &'_ Step| {
            let mut arguments = self.operations[step.operation].parameters.iter().zip(step.arguments.clone());
            arguments.find(|(parameter, _)| parameter.object().is_none())?.1
        };
        let earlier = program.steps.get(first_plain(program.steps.last()?)?.reference()?)?;
        Some((self.literal)(&first_plain(earlier).filter(|value| value.reference().is_none())?))
    }
}

pub(super) fn is_a_refusal(seen: &Observation) -> bool {
    *seen == Observation::Refused
        || matches!(seen, Observation::Raised { error, .. } if !ACCIDENTS.contains(&error.as_str()))
}

/// Whether the last step looks at the list that a callback wrote its calls to, and not at one that was handed over.
fn looks_at_a_log(program: &Program) -> bool {
    let is_logged_to = |list| program.values().any(|value| *value == Value::Callback(Callback::Logs(list)));
    program.steps.last().is_some_and(|last| last.needs().any(is_logged_to))
}

/// A function that leaves its own result alone is not undoing anything.
fn repeats_a_call(program: &Program) -> bool {
    program
        .steps
        .last()
        .is_some_and(|last| last.needs().any(|earlier| program.steps[earlier].operation == last.operation))
}

/// Accepting more is usually a feature. It is suspect in a validator, or for input that only an attacker sends.
fn lets_through(program: &Program, operation: &Operation, error: &str) -> bool {
    static GUARD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)valid|verif|check|auth|allow|permi|denied|forbid|signature|expired").unwrap()
    });
    let is_hostile =
        |value: &Value| matches!(value, Value::Text(text) if text.contains(['\0', '\r', '<']) || text.contains("../"));
    GUARD.is_match(&operation.title) || GUARD.is_match(error) || program.values().any(is_hostile)
}

/// New code has no base to say what is legal, so only a crash on small, well-typed input counts.
fn is_plainly_a_bug(operations: &[Operation], program: &Program, error: &str, message: &str) -> bool {
    let is_ordinary = |value: &Value| !matches!(value, Value::Int(..0 | 100..) | Value::Float(_) | Value::Carried(..));
    let is_accident = match error {
        "panic" => ["out of bounds", "out of range", "char boundary", "by zero", "subtract with overflow", "unwrap()"]
            .iter()
            .any(|words| message.contains(words)),
        "ReferenceError" | "NameError" | "UnboundLocalError" => return true,
        _ => {
            matches!(error, "IndexError" | "ZeroDivisionError" | "RecursionError")
                || message.starts_with("Cannot read properties of undefined")
        }
    };
    is_accident && program.values().all(is_ordinary) && is_well_typed(operations, program)
}

pub(super) fn is_well_typed(operations: &[Operation], program: &Program) -> bool {
    let mut given =
        program.steps.iter().flat_map(|step| operations[step.operation].parameters.iter().zip(&step.arguments));
    given.all(|(parameter, argument)| argument.is_none() || parameter.is_declared)
}
