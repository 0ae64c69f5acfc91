//! A probe: a short sequence of calls, as data.

use super::value::{Callback, Type, Value};

/// One thing that a caller can do with the project: call a function, construct, read a field, apply an operator.
#[derive(Debug, Clone, Default)]
pub(crate) struct Operation {
    /// As the report names it.
    pub title: String,
    /// The names under which the source knows it, for finding its way to the change.
    pub names: Vec<String>,
    /// Source code, with `{0}`, `{1}` and so on for single arguments and `{*}` for all that follow them.
    pub template: String,
    /// A method's receiver comes first.
    pub parameters: Vec<Parameter>,
    pub kind: OperationKind,
    pub is_statement: bool,
    /// Lines that a test needs in order to use it.
    pub imports: Vec<String>,
    /// If it refuses an input by its result, the method that tells so, such as `is_err`.
    pub refusal: Option<&'static str>,
    /// Its docs own up to a panic or an exception.
    pub may_raise: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum OperationKind {
    #[default]
    Call,
    /// Debug output or an error's wording, which promise nothing except to keep secrets.
    Debug,
    /// Gives a name to a value, or looks at it again. It is ours, not the project's.
    Identity,
    /// Waits for a promise or a coroutine.
    Await,
    /// Lets deferred callbacks run.
    Pause,
    /// Reads the property that a hostile `__proto__` key plants.
    Planted,
}

#[derive(Debug, Clone)]
pub(crate) struct Parameter {
    pub name: String,
    pub ty: Type,
    /// False if the type is only a guess from the name or from the default.
    pub is_declared: bool,
    pub is_optional: bool,
    pub default: Option<Value>,
    pub passing: Passing,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Passing {
    Position,
    Keyword,
    /// The ways to pass an object, in a language that tracks who owns it.
    Shared,
    Exclusive,
    Moved,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Step {
    /// A position in the list of operations.
    pub operation: usize,
    /// One for each parameter; `None` leaves it out.
    pub arguments: Vec<Option<Value>>,
    pub times: usize,
}

impl Parameter {
    pub(crate) fn required(name: &str, ty: Type) -> Self {
        Self {
            name: name.to_owned(),
            ty,
            is_declared: true,
            is_optional: false,
            default: None,
            passing: Passing::Position,
        }
    }

    /// Keeps an operation from being called, since it needs an object that nothing makes.
    pub(crate) fn unobtainable() -> Self {
        Self::required("", Type::Object(String::new()))
    }

    pub(crate) fn object(&self) -> Option<&str> {
        match &self.ty {
            Type::Object(name) => Some(name),
            _ => None,
        }
    }
}

impl Operation {
    pub(crate) fn receiver(&self) -> Option<&str> {
        self.parameters.first()?.object()
    }

    /// Whether it is the project's, and not one of those that only hold or read a value for a probe.
    pub(crate) fn is_the_projects(&self) -> bool {
        matches!(self.kind, OperationKind::Call | OperationKind::Debug)
    }

    /// Whether it only looks at its receiver, as far as its signature tells.
    pub(crate) fn observes(&self) -> bool {
        let takes_nothing = self.parameters.iter().skip(1).all(|parameter| parameter.is_optional);
        takes_nothing
            && self
                .parameters
                .first()
                .is_some_and(|receiver| !matches!(receiver.passing, Passing::Exclusive | Passing::Moved))
    }
}

impl Step {
    pub(crate) fn new(operation: usize, arguments: impl IntoIterator<Item = Value>) -> Self {
        Self { operation, arguments: arguments.into_iter().map(Some).collect(), times: 1 }
    }

    pub(crate) fn values(&self) -> Vec<&Value> {
        let mut values = Vec::new();
        self.arguments.iter().flatten().for_each(|argument| argument.each(&mut |value| values.push(value)));
        values
    }

    /// The earlier steps whose results it uses.
    pub(crate) fn needs(&self) -> impl Iterator<Item = usize> {
        self.values().into_iter().filter_map(Value::reference)
    }

    pub(crate) fn renumber(&mut self, new_position: impl Fn(usize) -> usize) {
        for argument in self.arguments.iter_mut().flatten() {
            argument.each_mut(&mut |value| {
                if let Value::Result(step) | Value::Callback(Callback::Logs(step)) = value {
                    *step = new_position(*step);
                }
            });
        }
    }
}

impl Program {
    /// Returns the step's position.
    pub(crate) fn push(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// Returns the position of `other`'s first step.
    pub(crate) fn append(&mut self, other: &Self) -> usize {
        let offset = self.steps.len();
        self.steps.extend(other.steps.iter().cloned());
        self.steps[offset..].iter_mut().for_each(|step| step.renumber(|position| position + offset));
        offset
    }

    pub(crate) fn up_to(&self, last: usize) -> Self {
        Self { steps: self.steps.iter().take(last + 1).cloned().collect() }
    }

    /// Without the unwanted steps, and without those that use their results.
    pub(crate) fn retaining(&self, wanted: impl Fn(usize) -> bool) -> Self {
        let (mut kept, mut positions) = (Self::default(), Vec::<Option<usize>>::new());
        for (index, step) in self.steps.iter().enumerate() {
            let stays = wanted(index) && step.needs().all(|needed| positions[needed].is_some());
            positions.push(stays.then(|| {
                let mut step = step.clone();
                step.renumber(|position| positions[position].unwrap_or_default());
                kept.push(step)
            }));
        }
        kept
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        self.steps.iter().flat_map(Step::values)
    }

    /// The operation whose result a step shows: its own, or that of the call which it awaits.
    pub(crate) fn subject(&self, operations: &[Operation], index: usize) -> usize {
        let step = &self.steps[index];
        let awaited = step.needs().next().filter(|_| operations[step.operation].kind == OperationKind::Await);
        awaited.map_or(step.operation, |call| self.steps[call].operation)
    }

    /// Each argument of each step, with its parameter.
    pub(crate) fn arguments<'a>(
        &'a self,
        operations: &'a [Operation],
    ) -> impl Iterator<Item = (&'a Parameter, &'a Option<Value>)> {
        self.steps.iter().flat_map(|step| operations[step.operation].parameters.iter().zip(&step.arguments))
    }

    /// Whether each argument is for a parameter whose type is more than a guess.
    pub(crate) fn is_well_typed(&self, operations: &[Operation]) -> bool {
        self.arguments(operations).all(|(parameter, argument)| argument.is_none() || parameter.is_declared)
    }

    /// Whether a later step uses the result of this one.
    pub(crate) fn uses(&self, step: usize) -> bool {
        self.steps.iter().flat_map(Step::needs).any(|needed| needed == step)
    }

    /// Whether some step is passed the result of this one in that way.
    pub(crate) fn passes(&self, operations: &[Operation], step: usize, passing: Passing) -> bool {
        self.arguments(operations)
            .any(|(parameter, argument)| parameter.passing == passing && *argument == Some(Value::Result(step)))
    }

    pub(crate) fn mentions(&self, marker: &str) -> bool {
        self.values().any(|value| matches!(value, Value::Text(text) | Value::Wrapped(_, text) if text.contains(marker)))
    }

    /// 0 if its texts are a few words in all, 1 for a few lines, and one more each time that they are four times as long.
    pub(crate) fn size_class(&self) -> u32 {
        let bytes = self.values().map(|value| if let Value::Text(text) = value { text.len() } else { 0 });
        (bytes.sum::<usize>() / 16).checked_ilog(4).unwrap_or(0)
    }

    /// Roughly how hard it is to read.
    pub(crate) fn size(&self) -> usize {
        let size = |value: &Value| match value {
            Value::Text(text) => 2 + text.len() + usize::from(text.is_empty()) * 2,
            Value::Int(number) => 1 + number.to_string().len(),
            _ => 4,
        };
        self.steps.len() * 20 + self.values().map(size).sum::<usize>()
    }
}
