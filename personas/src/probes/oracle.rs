//! Tells the differences that matter from the many that do not.

use std::sync::LazyLock;

use regex::Regex;

use super::codebase::Codebase;
use super::difference::{Difference, Kind};
use super::inputs::{MARKUP, SECRET};
use super::program::{Operation, Program, Purpose, Step};
use super::value::{Callback, Value};
use super::worker::{Observation, Trial};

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
    /// The gravest difference, up to the step at which the two sides part ways for good.
    pub(super) fn difference(&self, trial: &Trial) -> Option<Difference> {
        let (mut found, mut is_on_new_ground) = (Vec::new(), false);
        for (index, (base, head)) in
            trial.base.steps.iter().zip(&trial.head.steps).enumerate().take(trial.program.steps.len())
        {
            let step = &trial.program.steps[index];
            if self.is_fed_nothing(step, &trial.base.steps) {
                break;
            }
            let is_new = self.lacks(step, base) || base != head && self.reads_a_missing_field(step, base);
            is_on_new_ground |= is_new;
            if base == head && !is_new {
                continue;
            }
            let program = trial.program.up_to(index);
            // Once a call has been made that base lacks, nothing after it can be compared.
            let kind = if is_on_new_ground {
                self.new_code_kind(&program, head).filter(|_| is_new)
            } else {
                self.kind(&program, base, head)
            };
            if let Some(kind) = kind.filter(|kind| *kind != Kind::Hangs || trial.base.micros <= MAX_BASE_MICROS) {
                // What went wrong on both sides has no place in a test.
                let worked = |step: usize| {
                    step == index
                        || [&trial.head, &trial.base]
                            .iter()
                            .any(|side| matches!(side.steps[step], Observation::Value { .. }))
                };
                let (program, entered) = (program.retaining(worked), trial.head.entered.clone());
                found.push(Difference {
                    kind,
                    program,
                    base: base.clone(),
                    head: head.clone(),
                    entered,
                    control: None,
                });
            }
            if !is_on_new_ground
                && std::mem::discriminant(base) != std::mem::discriminant(head)
                && *head != Observation::Skipped
            {
                break;
            }
        }
        found.into_iter().min_by_key(|difference| difference.kind)
    }

    fn new_code_kind(&self, program: &Program, head: &Observation) -> Option<Kind> {
        let Observation::Raised { error, message } = head else { return None };
        let is_documented = self.operations[program.steps.last()?.operation].may_raise;
        (!is_documented && is_plainly_a_bug(self.operations, program, error, message)).then_some(Kind::NewCodeCrashes)
    }

    fn kind(&self, program: &Program, base: &Observation, head: &Observation) -> Option<Kind> {
        use Observation::{Died, Hang, Raised, Refused};
        let operation = &self.operations[program.steps.last()?.operation];
        match (base, head) {
            (Observation::Value { literal: before, .. }, Observation::Value { literal: after, .. }) => {
                self.changed_result(program, operation, before.as_deref()?, after.as_deref())
            }
            (_, Raised { .. })
                if operation.may_raise && operation.names.iter().any(|name| self.codebase.newly_warns(name)) =>
            {
                None
            }
            (Observation::Value { .. } | Refused, Hang) => Some(Kind::Hangs),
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
        let is_nothing = |earlier: usize| matches!(&seen[earlier], Observation::Value { literal: Some(literal), .. } if matches!(literal.as_str(), "undefined" | "null" | "None"));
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

    fn changed_result(
        &self,
        program: &Program,
        operation: &Operation,
        before: &str,
        after: Option<&str>,
    ) -> Option<Kind> {
        // A result that is no longer plain data may only have gained a private field.
        let after = after?;
        let appears = |marker: &str| program.mentions(marker) && after.contains(marker) && !before.contains(marker);
        match operation.purpose {
            _ if before == after => None,
            _ if appears(SECRET) => Some(Kind::LeaksSecret),
            Purpose::Debug => None,
            Purpose::Planted => (after == "true").then_some(Kind::ChangesPrototype),
            _ if appears(MARKUP) => Some(Kind::StopsEscaping),
            _ if is_incidental(before, after, program) => None,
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

/// Addresses, the project's own version, and the last digits of a float.
fn is_incidental(before: &str, after: &str, program: &Program) -> bool {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"0x[0-9a-f]{8,}|<function .*?>").unwrap());
    static VERSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[0-9]+\.[0-9]+\.[0-9]+").unwrap());
    let is_given_digits = program
        .values()
        .any(|value| matches!(value, Value::Text(text) if text.contains(|letter: char| letter.is_ascii_digit())));
    let is_rounding = before.contains('.')
        && before
            .parse::<f64>()
            .ok()
            .zip(after.parse::<f64>().ok())
            .is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-12);
    is_rounding
        || ADDRESS.is_match(before)
        || !is_given_digits && VERSION.replace_all(before, "") == VERSION.replace_all(after, "")
}
