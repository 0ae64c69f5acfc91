//! Tells the differences that matter from the many that do not, and says of what kind each is.

use std::mem::discriminant;

use regex::regex;

use super::comparison::{Comparison, Mismatch, NotComparedCause, compare};
use super::context::SearchContext;
use super::difference::{Difference, DifferenceKind};
use super::executor::RunPair;
use super::observation::{Content, Observation, WHOLE};
use super::program::{Operation, OperationKind, Program, Step};
use super::value::{Callback, MARKUP, SECRET, Type, Value};

/// One for each step, up to the one at which the two sides part ways for good.
pub(crate) fn comparisons(context: &SearchContext, pair: &RunPair) -> Vec<Comparison> {
    let (mut comparisons, mut has_run_new_code) = (Vec::new(), false);
    for (step, (base, head)) in pair.program.steps.iter().zip(pair.base.steps.iter().zip(&pair.head.steps)) {
        if is_given_null(context, step, &pair.base.steps) {
            break;
        }
        // Once a call has been made that base lacks, nothing after it can be compared.
        has_run_new_code |= is_new(context, step, base, head);
        if has_run_new_code {
            comparisons.push(Comparison::NotCompared(NotComparedCause::Absent));
            continue;
        }
        comparisons.push(compare(context.conventions, base, head));
        if discriminant(base) != discriminant(head) && *head != Observation::Skipped {
            break;
        }
    }
    comparisons
}

/// The gravest difference among the pair's `comparisons`.
pub(crate) fn difference(context: &SearchContext, pair: &RunPair, comparisons: &[Comparison]) -> Option<Difference> {
    let found = comparisons.iter().enumerate().filter_map(|(index, comparison)| {
        let (base, head) = (&pair.base.steps[index], &pair.head.steps[index]);
        let program = || pair.program.up_to(index);
        let kind = match comparison {
            Comparison::Different(Some(mismatch)) => changed_result(context, &program(), [base, head], mismatch),
            Comparison::Different(None) => changed_outcome(context, &program(), base, head),
            _ if is_new(context, &pair.program.steps[index], base, head) => new_crash(context, &program(), head),
            _ => None,
        }?;
        // What went wrong on both sides has no place in a test.
        let worked =
            |step: usize| step == index || pair.head.steps[step].is_value() || pair.base.steps[step].is_value();
        let mut difference = Difference::new(kind, program().retaining(worked), [base.clone(), head.clone()], pair);
        if let Comparison::Different(Some(part)) = comparison
            && let Observation::Value { content: before, .. } = &mut difference.base
            && let Observation::Value { content: after, .. } = &mut difference.head
        {
            (difference.view, *before, *after) = (part.view.clone(), part.base.clone(), part.head.clone());
        }
        Some(difference)
    });
    found.min_by_key(|difference| difference.kind)
}

fn is_new(context: &SearchContext, step: &Step, base: &Observation, head: &Observation) -> bool {
    let Operation { template, kind, .. } = &context.operations[step.operation];
    let reads_a_missing_field = context.conventions.missing_field_type.is_some_and(|ty| base.has_type(ty))
        && *kind == OperationKind::Call
        && !template.contains('(');
    base_lacks(context, step, base) || reads_a_missing_field && base != head
}

/// Whether base failed only because it does not have what the step calls.
pub(crate) fn base_lacks(context: &SearchContext, step: &Step, base: &Observation) -> bool {
    (matches!(base, Observation::Absent | Observation::Skipped) || context.conventions.may_be_absence(base))
        && context.is_added(step.operation)
}

/// Whether an earlier call, which was counted on for a text or a number, gave null this time.
fn is_given_null(context: &SearchContext, step: &Step, seen: &[Observation]) -> bool {
    context.operations[step.operation].parameters.iter().zip(&step.arguments).any(|(parameter, argument)| {
        !parameter.ty.admits(&Value::Null)
            && matches!(argument, Some(Value::Result(earlier)) if context.conventions.is_null(&seen[*earlier]))
    })
}

/// New code has no base to say what is legal, so only a crash on small, well-typed input counts.
fn new_crash(context: &SearchContext, program: &Program, head: &Observation) -> Option<DifferenceKind> {
    let (SearchContext { operations, conventions, .. }, Observation::Raised { error, message }) = (context, head)
    else {
        return None;
    };
    let is_ordinary = |value: &Value| !matches!(value, Value::Int(..0 | 100..) | Value::Float(_) | Value::Wrapped(..));
    let is_legal = program.values().all(is_ordinary) && program.is_well_typed(operations);
    let is_a_bug =
        conventions.certain_bugs.contains(&&**error) || is_legal && (conventions.is_likely_bug)(error, message);
    (is_a_bug && !operations[program.steps.last()?.operation].may_raise).then_some(DifferenceKind::NewCodeCrashes)
}

fn changed_outcome(
    context: &SearchContext,
    program: &Program,
    base: &Observation,
    head: &Observation,
) -> Option<DifferenceKind> {
    use Observation::{Died, Hang, Raised, Refused, Stuck, Value};
    let operation = &context.operations[program.subject(&context.operations, program.steps.len() - 1)];
    let is_newly_documented = operation.names.iter().any(|name| context.change.newly_warning.contains(name));
    let is_a_refusal = |seen| context.conventions.is_a_refusal(seen);
    match (base, head) {
        (_, Raised { .. }) if operation.may_raise && is_newly_documented => None,
        (Value { .. } | Refused, Hang | Stuck) => Some(DifferenceKind::Hangs),
        (Value { .. }, _) if is_a_refusal(head) => Some(DifferenceKind::Rejects),
        (Value { .. } | Refused, Died | Raised { .. }) if !is_a_refusal(head) => Some(DifferenceKind::Crashes),
        (_, Value { .. }) if is_a_refusal(base) && was_guarded(program, operation, base) => {
            Some(DifferenceKind::AcceptsMore)
        }
        _ => None,
    }
}

/// `base` and `head` are the whole results.
fn changed_result(
    context: &SearchContext,
    program: &Program,
    [base, head]: [&Observation; 2],
    mismatch: &Mismatch,
) -> Option<DifferenceKind> {
    let operation = &context.operations[program.steps.last()?.operation];
    let [before, after] = [&mismatch.base, &mismatch.head].map(|content| content.text().unwrap_or_default());
    let appears = |marker: &str| {
        mismatch.base.text().is_some() && program.mentions(marker) && after.contains(marker) && !before.contains(marker)
    };
    // A method that returned nothing and now returns its object allows a chain of calls, and breaks none.
    let now_chains = context.conventions.void_type.is_some_and(|ty| base.has_type(ty))
        && operation.receiver().is_some_and(|ty| head.has_type(ty))
        && matches!(mismatch.head, Content::Opaque | Content::Parts(..));
    let is_version_bump = (context.change.versions.iter())
        .any(|(old, new)| before.contains(old) && !program.mentions(old) && before.replace(old, new) == after);
    let gave_its_input_back = || origin(context, program).as_deref() == Some(before);
    Some(match operation.kind {
        _ if appears(SECRET) => DifferenceKind::LeaksSecret,
        OperationKind::Planted if after == "true" => DifferenceKind::ChangesPrototype,
        OperationKind::Debug | OperationKind::Planted => return None,
        _ if appears(MARKUP) => DifferenceKind::StopsEscaping,
        _ if now_chains || is_version_bump => return None,
        _ if mismatch.view != WHOLE => DifferenceKind::ReturnsOther,
        OperationKind::Identity if looks_at_a_log(program) && after == "[]" => DifferenceKind::StopsCalling,
        OperationKind::Identity if looks_at_a_log(program) && before == "[]" => DifferenceKind::StartsCalling,
        OperationKind::Identity if gave_its_input_back() => DifferenceKind::AltersArgument,
        OperationKind::Call if gave_its_input_back() && !repeats_a_call(program) => DifferenceKind::BreaksRoundTrip,
        _ => DifferenceKind::ReturnsOther,
    })
}

/// If the last step is given an earlier step's result: the first plain argument of that step, as a literal.
pub(crate) fn origin(context: &SearchContext, program: &Program) -> Option<String> {
    let first_plain = |step: &'_ Step| {
        let mut arguments = context.operations[step.operation].parameters.iter().zip(step.arguments.clone());
        arguments.find(|(parameter, _)| parameter.object().is_none())?.1
    };
    let earlier = program.steps.get(first_plain(program.steps.last()?)?.reference()?)?;
    Some((context.conventions.literal)(&first_plain(earlier).filter(|value| value.reference().is_none())?, &Type::Any))
}

/// Whether the last step looks at the list that a callback wrote its calls to, and not at one that was handed over.
fn looks_at_a_log(program: &Program) -> bool {
    let is_logged_to = |list| program.values().any(|value| *value == Value::Callback(Callback::Logs(list)));
    program.steps.last().is_some_and(|last| last.needs().any(is_logged_to))
}

/// A function that leaves its own result alone is not undoing anything.
fn repeats_a_call(program: &Program) -> bool {
    let repeats = |last: &Step| last.needs().any(|earlier| program.steps[earlier].operation == last.operation);
    program.steps.last().is_some_and(repeats)
}

/// Accepting more is usually a feature. It is suspect in a validator, or for input that only an attacker sends.
fn was_guarded(program: &Program, operation: &Operation, refusal: &Observation) -> bool {
    let guard_pattern = regex!(r"(?i)valid|verif|check|auth|allow|permi|denied|forbid|signature|expired");
    let is_hostile =
        |value: &Value| matches!(value, Value::Text(text) if text.contains(['\0', '\r', '<']) || text.contains("../"));
    guard_pattern.is_match(&operation.title)
        || matches!(refusal, Observation::Raised { error, .. } if guard_pattern.is_match(error))
        || program.values().any(is_hostile)
}
