//! What the interpreted languages share: their workers are sent source code, and describe what they meet.

use breaker_runners::{Diagnosis, Error, TestEnvironment};
use itertools::Itertools;
use serde_json::json;

use super::code::{expression, variable};
use super::language::{ProbedProject, WORKER_FILE};
use crate::engine::context::Conventions;
use crate::engine::program::{Operation, OperationKind, Parameter, Program, Step};
use crate::engine::value::{Type, Value};
use crate::worker::{RuntimeMember, StartError, Worker, Workers};

/// For a language to fill in. The names of errors are in one list, since projects borrow those of another language.
pub(crate) const fn conventions(literal: fn(&Value, &Type) -> String, nulls: &'static [&'static str]) -> Conventions {
    Conventions {
        literal,
        nulls,
        synonyms: &[],
        void_type: None,
        missing_field_type: None,
        awaitable_type: None,
        is_text_type: |ty| ["str", "String", "string"].iter().any(|name| ty.ends_with(name)),
        is_static: |_| false,
        #[rustfmt::skip]
        accidents: &[
            "IndexError", "KeyError", "NameError", "UnboundLocalError", "ZeroDivisionError", "RecursionError",
            "ReferenceError", "TypeError", "AttributeError", "OverflowError", "MemoryError", "RangeError",
            "StopIteration", "AssertionError",
        ],
        absences: &["TypeError", "AttributeError", "NameError"],
        certain_bugs: &["ReferenceError", "NameError", "UnboundLocalError"],
        is_likely_bug: |error, message| {
            matches!(error, "IndexError" | "ZeroDivisionError" | "RecursionError")
                || message.starts_with("Cannot read properties of undefined")
        },
        error_symptom: |error, message| {
            let words = message.trim_start_matches(['\'', '"']).split([':', '\'', '"', '(']).next().unwrap_or_default();
            format!("{error} {}", words[..words.floor_char_boundary(24)].replace(|it: char| it.is_ascii_digit(), ""))
        },
    }
}

/// Starts the test of this name and code on both sides. Gives what head exports, and what base does.
pub(crate) async fn start<'a>(
    probed: ProbedProject<'_>,
    (name, code): (&str, String),
    head: &'a mut TestEnvironment,
    base: Option<&'a mut TestEnvironment>,
) -> Result<([Vec<RuntimeMember>; 2], Workers<'a>), StartError> {
    let test = probed.test(WORKER_FILE, name, code)?;
    let place = async |environment: &'a mut TestEnvironment, whose| {
        let placed = environment.place_worker(probed.project, &test).await?;
        let placed = placed.map_err(|_| format!("their worker has no place among {whose} tests"));
        Ok::<_, Error>(placed.map(|test| Worker { environment, test }))
    };
    let mut workers = match (place(head, "the").await?, base) {
        (head @ Ok(_), Some(base)) => Workers::of(head, Some(place(base, "base's").await?)),
        (head, _) => Workers::of(head, None),
    }?;
    let (head, base) = workers.on_both(async |worker| worker.exports().await).await?;
    let Ok(head) = serde_json::from_str(&head) else {
        let cause = Diagnosis::of(workers.head.test.last_output()).cause;
        workers.stop()?;
        return Err(StartError::Obstacle(format!("their worker did not start ({cause})")));
    };
    Ok(([head, serde_json::from_str(&base.unwrap_or_default()).unwrap_or_default()], workers))
}

/// An interpreter is sent the very code that a test would hold.
pub(crate) fn request(conventions: &Conventions, operations: &[Operation], program: &Program, millis: u64) -> String {
    let step = |step: &Step| {
        let (code, needs) = (expression(conventions, operations, step), step.needs().map(variable).collect_vec());
        json!({"code": code, "is_statement": operations[step.operation].is_statement, "times": step.times, "needs": needs})
    };
    json!({"millis": millis, "steps": program.steps.iter().map(step).collect_vec()}).to_string()
}

/// One of our own operations on a value of any type.
pub(crate) fn helper(kind: OperationKind, template: &str) -> Operation {
    let parameters = template.contains("{0}").then(|| Parameter::required("value", Type::Any)).into_iter().collect();
    Operation { template: template.to_owned(), parameters, kind, ..Default::default() }
}

pub(crate) fn method(ty: &str, name: &str, template: String, parameters: Vec<Parameter>) -> Operation {
    let receiver = Parameter::required("self", Type::Object(ty.to_owned()));
    let owner = ty.split('{').next().filter(|owner| !matches!(*owner, "Object" | "Function"));
    Operation {
        title: owner.map_or(name.to_owned(), |owner| format!("{owner}.{name}")),
        // A closure is called without a name, and is known by its own.
        names: vec![owner.filter(|_| name == "__call__").unwrap_or(name).to_owned()],
        template,
        parameters: [vec![receiver], parameters].concat(),
        ..Default::default()
    }
}
