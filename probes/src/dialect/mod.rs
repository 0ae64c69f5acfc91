//! What the probes must know of each language: how to find what can be called, and how to write a call and a test.

mod annotation;
mod javascript;
mod python;
mod rust;

use async_trait::async_trait;
use breaker_runners::{Diagnosis, Error, Language, Project, Test, TestEnvironment, Tree};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use super::codebase::Codebase;
use super::growth;
use super::notation::split;
use super::observation::{Observation, WHOLE, through};
use super::program::{Operation, Parameter, Passing, Program, Purpose, Step};
use super::value::{Type, Value};
use super::worker::{Worker, Workers};

/// How long a written test waits for a call that should return at once.
const DEADLINE_SECONDS: u64 = 2;

#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub project: &'a Project,
    pub tree: &'a Tree,
    pub codebase: &'a Codebase,
}

/// `None` for a language that has no probes, or a runner whose tests breaker cannot write.
pub(super) fn of<'a>(setting: &Setting<'a>) -> Option<Box<dyn Dialect + 'a>> {
    Some(match setting.project.language() {
        _ if setting.project.runner_name() == "wrapper" => return None,
        Language::Rust => Box::new(rust::Rust::new(*setting)),
        Language::Python => Box::new(python::Python::new(*setting)),
        Language::JavaScript => Box::new(javascript::JavaScript::new(*setting)),
        _ => return None,
    })
}

/// The operations and the running workers, or why there are none.
type Started<'a> = Result<(Vec<Operation>, Workers<'a>), String>;

#[async_trait(?Send)]
pub(super) trait Dialect {
    async fn start<'a>(
        &'a self,
        head: &'a mut TestEnvironment,
        base: Option<&'a mut TestEnvironment>,
    ) -> Result<Started<'a>, Error>;

    /// What can be done with an object of a type that a worker has met. Rust knows it all beforehand.
    fn methods(&self, _ty: &str, _members: &[Member], _on_base: &[Member]) -> Vec<Operation> {
        Vec::new()
    }

    fn programs_per_round(&self) -> usize {
        1200
    }

    /// The value as source code.
    fn literal(&self, value: &Value, ty: &Type) -> String;

    /// The line that has a worker run the program. Interpreters are sent the very code that a test would hold.
    fn request(&self, operations: &[Operation], program: &Program, millis: u64) -> String {
        let step = |step: &Step| {
            let needs = step.needs().map(variable).collect_vec();
            json!({"code": self.expression(operations, step), "is_statement": operations[step.operation].is_statement, "times": step.times, "needs": needs})
        };
        json!({"millis": millis, "steps": program.steps.iter().map(step).collect_vec()}).to_string()
    }

    fn argument(&self, parameter: &Parameter, value: &Value) -> String {
        let keyword =
            if parameter.passing == Passing::Keyword { format!("{}=", parameter.name) } else { String::new() };
        keyword + &self.literal(value, &parameter.ty)
    }

    /// What stands for an omitted argument when a later one is given by position.
    fn gap(&self) -> &'static str {
        "None"
    }

    fn expression(&self, operations: &[Operation], step: &Step) -> String {
        let Operation { template, parameters, .. } = &operations[step.operation];
        let arguments = parameters.iter().zip(&step.arguments).map(|(parameter, value)| match value {
            Some(value) => Some(self.argument(parameter, value)),
            None => (parameter.passing != Passing::Keyword).then(|| self.gap().to_owned()),
        });
        let given = step.arguments.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let positional = step
            .arguments
            .iter()
            .zip(parameters)
            .rposition(|(value, parameter)| value.is_some() && parameter.passing != Passing::Keyword);
        let needed = arguments
            .take(given)
            .enumerate()
            .filter(|(index, _)| step.arguments[*index].is_some() || positional.is_some_and(|last| *index < last));
        fill(template, &needed.filter_map(|(_, text)| text).collect_vec())
    }

    fn test_name(&self, claim: &str) -> String {
        claim.to_owned()
    }

    fn test_file(&self, operations: &[Operation], cases: &[Case]) -> String;
}

/// One test: a program, and what must be true of its last step.
pub(super) struct Case<'a> {
    pub name: String,
    pub program: &'a Program,
    /// Reads the part that is checked from the last step's result.
    pub view: &'a str,
    pub check: Check<'a>,
}

impl Case<'_> {
    /// The expression that is checked, given that of the last step.
    fn checked(&self, last: &str) -> String {
        let view =
            if let Check::Shows(shown, _) = self.check { through(shown, self.view) } else { self.view.to_owned() };
        let is_enclosed = view == WHOLE || view.contains(&format!("({WHOLE})"));
        let has_operator = split(last, ' ', false).len() > 1 || last.starts_with(['-', '!']);
        through(&view, &if has_operator && !is_enclosed { format!("({last})") } else { last.to_owned() })
    }

    /// The program as its test has it, with `SIZE_MARK` where that test varies the size, and the size that it had.
    fn sized(&self) -> (Program, usize) {
        let is_scaled = matches!(self.check, Check::GrowsGently);
        let program = if is_scaled { growth::scaled(self.program, SIZE_MARK) } else { self.program.clone() };
        (program, growth::size_of(self.program))
    }
}

pub(super) enum Check<'a> {
    /// Of plain data.
    Equals(&'a Observation),
    /// Head's result is of another type, which `==` may not tell from base's.
    StrictlyEquals(&'a Observation),
    /// A view gives this text.
    Shows(&'a str, &'a str),
    /// For a result on base that cannot be spelled out: it is not this literal, which head gives.
    IsNot(&'a str),
    Lacks(&'static str),
    IsNotEmpty,
    /// It may refuse, but not crash.
    Survives,
    Succeeds,
    Refuses,
    Finishes,
    GrowsGently,
}

/// A function, a class or a member of an object, as an interpreter's worker describes it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Member {
    /// The expression that reaches it from the imports, for an export.
    path: String,
    name: String,
    /// The name that it was defined under.
    own: String,
    owner: Option<String>,
    kind: String,
    arity: usize,
    parameters: Vec<annotation::Declared>,
}

/// What the project exports on each side.
struct Exports {
    head: Vec<Member>,
    base: Vec<Member>,
}

impl Member {
    /// The member of base's that this one is, if any.
    fn among<'a>(&self, on_base: &'a [Self]) -> Option<&'a Self> {
        let namesakes = on_base.iter().filter(|old| (&old.name, &old.owner) == (&self.name, &self.owner));
        namesakes.min_by_key(|old| old.path != self.path)
    }
}

impl Setting<'_> {
    fn worker_test(&self, name: &str, code: String) -> Result<Test, Error> {
        let path = self
            .project
            .test_path(self.tree, "breaker_probes")
            .into_string()
            .try_into()
            .map_err(std::io::Error::other)?;
        Ok(Test { name: name.to_owned(), path, code: self.project.in_test_style(code), attach: None, own: None })
    }

    /// Starts an interpreter's worker on both sides, and has each say what the project exports.
    async fn start_interpreter<'a>(
        &self,
        dialect: &'a dyn Dialect,
        test: &Test,
        head: &'a mut TestEnvironment,
        base: Option<&'a mut TestEnvironment>,
    ) -> Result<Result<(Exports, Workers<'a>), String>, Error> {
        let place = async |environment: &'a mut TestEnvironment| {
            Ok::<_, Error>(
                environment
                    .place_worker(self.project, test)
                    .await?
                    .ok()
                    .map(|worker_test| Worker { environment, worker_test }),
            )
        };
        let Some(head) = place(head).await? else {
            return Ok(Err("their worker has no place among the tests".to_owned()));
        };
        let base = match base {
            Some(base) => match place(base).await? {
                None => return head.stop().map(|()| Err("their worker has no place among base's tests".to_owned())),
                placed => placed,
            },
            None => None,
        };
        let mut workers = Workers { head, base, dialect, changed_folders: Vec::new() };
        let on_base = async {
            match &mut workers.base {
                Some(base) => base.survey().await,
                None => Ok(String::new()),
            }
        };
        let (head, base) = tokio::try_join!(workers.head.survey(), on_base)?;
        match serde_json::from_str(&head) {
            Ok(head) => Ok(Ok((Exports { head, base: serde_json::from_str(&base).unwrap_or_default() }, workers))),
            Err(_) => {
                let cause = Diagnosis::of(workers.head.worker_test.last_output()).cause;
                workers.stop().map(|()| Err(format!("their worker did not start ({cause})")))
            }
        }
    }
}

fn variable(step: usize) -> String {
    format!("v{step}")
}

/// Puts arguments into a template, in one pass, since an argument may itself hold braces.
fn fill(template: &str, arguments: &[String]) -> String {
    static PLACE: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| regex::Regex::new(r"\{([0-9]+|\*)\}").unwrap());
    let named = PLACE
        .captures_iter(template)
        .filter_map(|place| place[1].parse::<usize>().ok())
        .max()
        .map_or(0, |last| last + 1);
    let argument = |place: &regex::Captures| match place[1].parse::<usize>() {
        Ok(index) => arguments.get(index).cloned().unwrap_or_default(),
        Err(_) => arguments.iter().skip(named).join(", "),
    };
    PLACE.replace_all(template, argument).into_owned()
}

/// One of our own operations on a value of any type.
fn helper(purpose: Purpose, template: &str) -> Operation {
    let parameters = template.contains("{0}").then(|| Parameter::required("value", Type::Any)).into_iter().collect();
    Operation { template: template.to_owned(), parameters, purpose, ..Default::default() }
}

fn method(ty: &str, name: &str, template: String, parameters: Vec<Parameter>) -> Operation {
    let receiver = Parameter::required("self", Type::Object(ty.to_owned()));
    let owner = ty.split('{').next().filter(|owner| !matches!(*owner, "Object" | "Function"));
    let title = owner.map_or(name.to_owned(), |owner| format!("{owner}.{name}"));
    Operation {
        title,
        // A closure is called without a name, and is known by its own.
        names: vec![owner.filter(|_| name == "__call__").unwrap_or(name).to_owned()],
        template,
        parameters: [vec![receiver], parameters].concat(),
        ..Default::default()
    }
}

/// The lines of a test before its last step, and the last step's expression.
///
/// `bind` writes the statement for a step: given its position if a later step uses it, and its expression.
fn statements(
    dialect: &dyn Dialect,
    operations: &[Operation],
    program: &Program,
    bind: impl Fn(Option<usize>, &Step, String) -> String,
) -> (Vec<String>, String) {
    let (last, earlier) = program.steps.split_last().expect("a program has a step");
    let lines = earlier
        .iter()
        .enumerate()
        .map(|(index, step)| bind(program.uses(index).then_some(index), step, dialect.expression(operations, step)));
    (lines.collect(), dialect.expression(operations, last))
}

fn imports_of(operations: &[Operation], cases: &[Case]) -> Vec<String> {
    let steps = cases.iter().flat_map(|case| &case.program.steps);
    steps.flat_map(|step| operations[step.operation].imports.clone()).sorted().dedup().collect()
}

fn indented(lines: &[String], indent: &str) -> String {
    lines.iter().flat_map(|line| line.lines()).map(|line| format!("{indent}{line}\n")).collect()
}

/// Stands for the size in a growth test, until the test's variable is put in its place.
const SIZE_MARK: usize = 987_654_321;
