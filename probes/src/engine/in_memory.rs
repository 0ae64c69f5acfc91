//! An executor for tests, whose two sides are functions in this process.

use std::convert::Infallible;
use std::task::{Context, Poll, Waker};

use fastrand::Rng;
use itertools::Itertools;

use super::context::Conventions;
use super::executor::{Executor, RunPair, SideRun};
use super::observation::{Content, Observation};
use super::program::{Operation, OperationKind, Parameter, Program, Step};
use super::value::{Callback, PLANTED, Type, Value};

pub(crate) const CONVENTIONS: Conventions = Conventions {
    literal: |value, _| literal(value),
    nulls: &["null"],
    synonyms: &[],
    void_type: Some("null"),
    missing_field_type: None,
    awaitable_type: None,
    is_text_type: |ty| ty == "text",
    is_static: |_| false,
    accidents: &["OutOfBounds", "Timeout"],
    absences: &[],
    certain_bugs: &[],
    is_likely_bug: |error, _| error == "OutOfBounds",
    error_symptom: |error, _| error.to_owned(),
};
/// The one type of object. Nothing can be read from one except through its methods.
pub(crate) const OBJECT: &str = "Shop";

pub(crate) type Outcome = Result<Value, Observation>;
pub(crate) type Function = (Operation, fn(&mut Call) -> Outcome);

/// What a function is given. What it does to an argument that has a name is done to the original.
pub(crate) struct Call<'a> {
    pub is_head: bool,
    pub arguments: Vec<Value>,
    pub rng: &'a mut Rng,
    /// The same throughout a batch, as the seed of a hash is throughout a process.
    pub process: u64,
    pub micros: &'a mut u64,
    pub has_called_back: bool,
}

pub(crate) struct InMemory {
    functions: Vec<Function>,
    rng: Rng,
    /// Each run seems to take up to this much longer, as on a busy machine.
    pub most_delay_micros: u64,
    /// Every program that head was given.
    pub asked: Vec<Program>,
}

pub(crate) fn function(name: &str, parameters: &[(&str, Type)], body: fn(&mut Call) -> Outcome) -> Function {
    let parameters = parameters.iter().map(|(name, ty)| Parameter::required(name, ty.clone())).collect();
    let (title, template) = (name.to_owned(), format!("{name}({{*}})"));
    (Operation { names: vec![title.clone()], title, template, parameters, ..Default::default() }, body)
}

pub(crate) fn of_kind(kind: OperationKind, (operation, body): Function) -> Function {
    (Operation { kind, ..operation }, body)
}

pub(crate) fn raise(error: &str) -> Outcome {
    Err(Observation::Raised { error: error.to_owned(), message: String::new() })
}

/// Nothing here waits.
pub(crate) fn at_once<T>(work: impl Future<Output = Result<T, Infallible>>) -> T {
    let Poll::Ready(Ok(result)) = std::pin::pin!(work).poll(&mut Context::from_waker(Waker::noop())) else {
        panic!("it waited")
    };
    result
}

fn literal(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(truth) => truth.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Text(text) => format!("{text:?}"),
        Value::List(items) => format!("[{}]", items.iter().map(literal).join(", ")),
        other => format!("{other:?}"),
    }
}

impl Call<'_> {
    pub(crate) fn text(&self) -> &str {
        if let Value::Text(text) = &self.arguments[0] { text } else { "" }
    }

    pub(crate) fn number(&self) -> i128 {
        if let Some(Value::Int(number)) = self.arguments.last() { *number } else { 0 }
    }
}

impl InMemory {
    pub(crate) fn new(mut functions: Vec<Function>, seed: u64) -> Self {
        let value = [("value", Type::Any)];
        functions.push(of_kind(OperationKind::Identity, function("", &value, |call| Ok(call.arguments[0].clone()))));
        functions.push(of_kind(
            OperationKind::Planted,
            function("", &value, |call| {
                Ok(Value::Bool(matches!(&call.arguments[0], Value::Dict(all) if all.iter().any(|it| it.0 == PLANTED))))
            }),
        ));
        Self { functions, rng: Rng::with_seed(seed), most_delay_micros: 0, asked: Vec::new() }
    }

    pub(crate) fn operations(&self) -> Vec<Operation> {
        self.functions.iter().map(|(operation, _)| operation.clone()).collect()
    }

    /// Each function passes the marker that has its number.
    pub(crate) fn run_side(&mut self, is_head: bool, programs: &[Program]) -> Vec<SideRun> {
        let process = self.rng.u64(..);
        let run = |program: &Program| {
            let mut run = SideRun { micros: self.rng.u64(..=self.most_delay_micros), ..Default::default() };
            let mut results = Vec::new();
            for step in &program.steps {
                let outcome = self.run_step(step, (is_head, process), &mut results, &mut run.micros);
                let operation = &self.functions[step.operation].0;
                if operation.is_the_projects() && !run.entered.contains(&step.operation) {
                    run.entered.push(step.operation);
                }
                run.entered_counts.push(run.entered.len());
                run.steps.push(match &outcome {
                    Ok(_) if operation.title == OBJECT => {
                        Observation::Value { ty: OBJECT.into(), content: Content::Opaque }
                    }
                    Ok(Value::Null) => Observation::plain("null", literal(&Value::Null)),
                    Ok(value @ Value::Text(_)) => Observation::plain("text", literal(value)),
                    Ok(value) => Observation::plain("data", literal(value)),
                    Err(seen) => seen.clone(),
                });
                if outcome.as_ref().is_err_and(Observation::ends_the_worker) {
                    break;
                }
                results.push(outcome.ok());
            }
            run
        };
        programs.iter().map(run).collect()
    }

    fn run_step(
        &mut self,
        step: &Step,
        (is_head, process): (bool, u64),
        results: &mut [Option<Value>],
        micros: &mut u64,
    ) -> Outcome {
        let held = |argument: &Value| match argument {
            Value::Result(earlier) => results[*earlier].clone(),
            Value::Repeated(piece, times) if let Value::Text(text) = &**piece => Some(Value::Text(text.repeat(*times))),
            other => Some(other.clone()),
        };
        let arguments = step.arguments.iter().flatten().map(held).collect::<Option<_>>().ok_or(Observation::Skipped)?;
        let mut call = Call { is_head, arguments, rng: &mut self.rng, process, micros, has_called_back: false };
        let outcome = self.functions[step.operation].1(&mut call);
        for (given, after) in step.arguments.iter().flatten().zip(call.arguments) {
            match given {
                Value::Result(earlier) => results[*earlier] = Some(after),
                // Mutation can fill a log beforehand, and a call must not then count as another kind of difference.
                Value::Callback(Callback::Logs(log))
                    if call.has_called_back && results[*log] == Some(Value::List(Vec::new())) =>
                {
                    results[*log] = Some(Value::List(vec![Value::Null]))
                }
                _ => {}
            }
        }
        outcome
    }
}

impl Executor for InMemory {
    type Error = Infallible;

    async fn run(&mut self, _: &[Operation], programs: Vec<Program>, _: u64) -> Result<Vec<RunPair>, Infallible> {
        self.asked.extend(programs.clone());
        let [base, head] = [false, true].map(|is_head| self.run_side(is_head, &programs));
        Ok(itertools::izip!(programs, base, head)
            .map(|(program, base, head)| RunPair { program, base, head })
            .collect())
    }

    async fn remake_base(&mut self) -> Result<(), Infallible> {
        Ok(())
    }

    async fn repeat_base(&mut self, _: &[Operation], programs: &[Program], _: u64) -> Result<Vec<SideRun>, Infallible> {
        Ok(self.run_side(false, programs))
    }

    fn new_operations(&mut self) -> Vec<Operation> {
        Vec::new()
    }
}
