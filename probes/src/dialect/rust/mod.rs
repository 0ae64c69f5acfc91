//! Probes in Rust. One worker is compiled for each side, and programs reach it as data.

mod api;
mod build;
mod lints;
mod standard_traits;
mod types;

use async_trait::async_trait;
use breaker_runners::{Error, TestEnvironment};
use itertools::Itertools;

use self::api::Api;
use super::{
    Case, Check, DEADLINE_SECONDS, Dialect, SIZE_MARK, Setting, Started, imports_of, indented, statements, variable,
};
use crate::growth::{MAX_COST_RATIO, SCALE};
use crate::observation::{Content, Observation};
use crate::program::{Operation, Parameter, Passing, Program, Step};
use crate::value::{Type, Value, as_repetition};
use crate::worker::{Worker, Workers};

pub(super) struct Rust<'a> {
    setting: Setting<'a>,
    /// Empty if the package is only a binary.
    library: String,
}

/// An operation that compiled: its number, and the type of object that each parameter needs.
type Compiled = (usize, Vec<String>);

impl<'a> Rust<'a> {
    pub(super) fn new(setting: Setting<'a>) -> Self {
        let dir = setting.project.dir();
        Self { setting, library: setting.project.import_name(setting.tree, dir, dir).unwrap_or_default() }
    }

    fn body(&self, operations: &[Operation], case @ Case { check, .. }: &Case) -> Vec<String> {
        let (program, size) = case.sized();
        let unwrapped = |step: &Step, code: &str| {
            if operations[step.operation].refusal.is_some() { format!("{code}.unwrap()") } else { code.to_owned() }
        };
        let bind = |name: Option<usize>, step: &Step, code: String| match name {
            Some(name) => format!(
                "let {}{} = {};",
                if program.passes(operations, name, Passing::Exclusive) { "mut " } else { "" },
                variable(name),
                unwrapped(step, &code)
            ),
            None => format!("{};", unwrapped(step, &code)),
        };
        let (mut lines, last) = statements(self, operations, &program, bind);
        let step = &program.steps[lines.len()];
        let (result, refusal) = (unwrapped(step, &last), operations[step.operation].refusal);
        lines.push(match (check, refusal) {
            (Check::Equals(expected) | Check::StrictlyEquals(expected), _)
                if let Observation::Value { ty, content: Content::Plain(literal) } = expected =>
            {
                equality(&result, ty, literal)
            }
            (Check::Shows(_, text), _) => format!("assert_eq!({}, {text:?});", case.checked(&result)),
            (Check::IsNot(literal), _) => format!("assert_ne!(format!(\"{{:?}}\", {result}), {literal:?});"),
            (Check::Lacks(marker), _) => format!("assert!(!format!(\"{{:?}}\", {result}).contains({marker:?}));"),
            (Check::Refuses, Some(refusal)) => format!("assert!({last}.{refusal}());"),
            (Check::Succeeds, Some(refusal)) => {
                format!("assert!({last}.{}());", if refusal == "is_err" { "is_ok" } else { "is_some" })
            }
            _ if step.times > 1 => format!("for i in 0..n {{\n    let _ = {last};\n}}"),
            _ => format!("let _ = {last};"),
        });
        let lines = lines.iter().map(|line| tidy(line)).collect_vec();
        let work = indented(&lines, "    ");
        match check {
            Check::Finishes => vec![format!(
                "let (done, finished) = std::sync::mpsc::channel();\nstd::thread::spawn(move || {{\n{work}    done.send(()).unwrap();\n}});\n\
                 finished.recv_timeout(std::time::Duration::from_secs({DEADLINE_SECONDS})).expect(\"it did not return\");"
            )],
            Check::GrowsGently => vec![format!(
                "let once = |n: usize| {{\n    let start = std::time::Instant::now();\n{}    start.elapsed()\n}};\n\
                 let cost = |n| once(n).min(once(n)).min(once(n));\n\
                 assert!(cost({size}) < {MAX_COST_RATIO} * cost({}), \"{SCALE} times the input took far more than {SCALE} times as long\");",
                work.replace(&SIZE_MARK.to_string(), "n"),
                size / SCALE
            )],
            _ => lines,
        }
    }
}

fn equality(result: &str, ty: &str, literal: &str) -> String {
    match ty {
        "bool" if literal == "true" => format!("assert!({result});"),
        "bool" if result.contains(" == ") => format!("assert!(!({result}));"),
        "bool" => format!("assert!(!{result});"),
        _ if matches!(ty, "&str" | "alloc::string::String" | "char")
            || !ty.contains(['&', ':']) && literal.parse::<f64>().is_ok_and(f64::is_finite) =>
        {
            format!("assert_eq!({result}, {literal});")
        }
        _ => format!("assert_eq!(format!(\"{{:?}}\", {result}), {literal:?});"),
    }
}

/// Takes out the borrows that method calls and operators make by themselves.
fn tidy(code: &str) -> String {
    static BORROW: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| regex::Regex::new(r"\*&mut (v[0-9]+)|&(?:mut )?(v[0-9]+\.)").unwrap());
    BORROW.replace_all(code, "$1$2").into_owned()
}

#[async_trait(?Send)]
impl Dialect for Rust<'_> {
    async fn start<'a>(
        &'a self,
        head: &'a mut TestEnvironment,
        base: Option<&'a mut TestEnvironment>,
    ) -> Result<Started<'a>, Error> {
        if self.library.is_empty() {
            return Ok(Err("the package has no library, and so nothing public to call".to_owned()));
        }
        let guesses = self.worthwhile(&Api { codebase: self.setting.codebase, paths: self.public_paths(head).await? });
        let build = async |environment: &'a mut TestEnvironment| {
            Ok::<_, Error>(
                self.build_worker(environment, &guesses).await?.map(|worker_test| Worker { environment, worker_test }),
            )
        };
        let on_base = async {
            match base {
                Some(environment) => Ok(build(environment).await?.map(Some)),
                None => Ok(Ok(None)),
            }
        };
        let mut workers = match tokio::try_join!(build(head), on_base)? {
            (Ok(head), Ok(base)) => Workers { head, base, dialect: self, changed_folders: Vec::new() },
            (head, base) => {
                let error = head.as_ref().err().or(base.as_ref().err()).cloned().unwrap_or_default();
                head.into_iter().chain(base.into_iter().flatten()).try_for_each(Worker::stop)?;
                return Ok(Err(format!("their worker does not compile ({error})")));
            }
        };
        let survey = workers.head.survey().await?;
        let compiled: Vec<Compiled> = serde_json::from_str(&survey).unwrap_or_default();
        let mut operations = guesses.into_iter().map(|guess| guess.operation).collect_vec();
        for (number, operation) in operations.iter_mut().enumerate() {
            match compiled.iter().find(|(known, ..)| *known == number) {
                Some((_, needs)) => operation
                    .parameters
                    .iter_mut()
                    .zip(needs)
                    .filter(|(_, ty)| !ty.is_empty())
                    .for_each(|(parameter, ty)| parameter.ty = Type::Object(ty.clone())),
                None => operation.parameters = vec![Parameter::unobtainable()],
            }
        }
        Ok(Ok((operations, workers)))
    }

    /// The builds are what takes the time, and a program costs next to nothing.
    fn programs_per_round(&self) -> usize {
        3000
    }

    fn literal(&self, value: &Value, ty: &Type) -> String {
        let list = |items: &[Value]| {
            items.iter().enumerate().map(|(index, item)| self.literal(item, ty.part(index))).collect_vec()
        };
        match (ty, value) {
            (Type::Optional(_), Value::Null) => "None".to_owned(),
            (Type::Optional(inner), _) => format!("Some({})", self.literal(value, inner)),
            (Type::Borrowed(inner), _) if matches!(**inner, Type::Range { .. }) => {
                format!("&({})", self.literal(value, inner))
            }
            (Type::Borrowed(inner), _) => format!("&{}", self.literal(value, inner)),
            (Type::Bytes, Value::Text(text)) if as_repetition(text).is_none() => {
                format!("(&b\"{}\"[..])", text.as_bytes().escape_ascii())
            }
            (Type::Bytes, _) => format!("{}.as_bytes()", self.literal(value, &Type::Text)),
            (Type::Char, Value::Text(text)) => format!("{:?}", text.chars().next().unwrap_or_default()),
            (Type::Text, Value::Result(step)) => format!("(&*{})", variable(*step)),
            (_, Value::Result(step)) => variable(*step),
            (_, Value::Text(text)) => as_repetition(text).map_or_else(
                || format!("{text:?}"),
                |(piece, times)| self.literal(&Value::Repeated(Value::text(piece).into(), times), ty),
            ),
            // Leaked, because a result may borrow from it.
            (_, Value::Repeated(piece, times)) if matches!(**piece, Value::Text(_)) => {
                format!("(&*{}.repeat({times}).leak())", self.literal(piece, ty))
            }
            (_, Value::Repeated(items, times)) => format!("{}.repeat({times})", self.literal(items, ty)),
            (Type::Float, Value::Int(number)) => format!("{:?}", *number as f64),
            // The suffix settles a type parameter. Those are never tried as `usize`.
            (Type::Int(integer), Value::Int(number)) if integer.name != "usize" => format!("{number}{}", integer.name),
            (Type::Int(integer), Value::Counter { stride, offset }) => {
                format!("({stride} * i + {offset}) as {}", integer.name)
            }
            (Type::Range { inclusive, .. }, Value::List(ends)) => {
                list(ends).join(if *inclusive { "..=" } else { ".." })
            }
            (Type::Tuple(_), Value::List(items)) => format!("({})", list(items).join(", ")),
            (_, Value::List(items)) => format!("vec![{}]", list(items).join(", ")),
            (_, Value::Bool(truth)) => truth.to_string(),
            (_, Value::Int(number)) => number.to_string(),
            (_, Value::Float(number)) => format!("{number:?}"),
            _ => "Default::default()".to_owned(),
        }
    }

    fn argument(&self, parameter: &Parameter, value: &Value) -> String {
        let borrow = match parameter.passing {
            Passing::Shared => "&",
            Passing::Exclusive => "&mut ",
            _ => "",
        };
        format!("{borrow}{}", self.literal(value, &parameter.ty))
    }

    fn request(&self, operations: &[Operation], program: &Program, millis: u64) -> String {
        let step = |step: &Step| {
            let arguments = operations[step.operation]
                .parameters
                .iter()
                .zip(&step.arguments)
                .filter_map(|(parameter, value)| Some(words(value.as_ref()?, &parameter.ty)));
            format!("{} {} {}", step.operation, step.times, arguments.collect_vec().join(" "))
        };
        format!("{millis} {}", program.steps.iter().map(step).join(";"))
    }

    fn test_file(&self, operations: &[Operation], cases: &[Case]) -> String {
        let manifest = self.setting.tree.text(self.setting.project.dir().join("Cargo.toml")).unwrap_or_default();
        let is_first_edition = !manifest.lines().any(|line| line.starts_with("edition") && !line.contains("2015"));
        let imports = is_first_edition
            .then(|| format!("extern crate {};", self.library))
            .into_iter()
            .chain(imports_of(operations, cases))
            .join("\n");
        let tests = cases.iter().map(|case| {
            format!("#[test]\nfn {}() {{\n{}}}\n", case.name, indented(&self.body(operations, case), "    "))
        });
        lints::header(self.setting.tree, self.setting.project.dir())
            .into_iter()
            .chain(Some(imports + "\n").filter(|imports| imports.len() > 1))
            .chain(tests)
            .join("\n")
            .replace("::std::", "std::")
    }
}

/// A value as `Argument::read` in the worker takes it.
fn words(value: &Value, ty: &Type) -> String {
    let list = |items: &[Value]| items.iter().enumerate().map(|(index, item)| words(item, ty.part(index))).join(" ");
    match (ty, value) {
        (Type::Optional(_), Value::Null) => "false".to_owned(),
        (Type::Optional(inner), _) => format!("true {}", words(value, inner)),
        (Type::Borrowed(inner), _) => words(value, inner),
        (_, Value::Result(step)) => format!("${step}"),
        (_, Value::Text(text)) => format!("1*{}", hex::encode(text)),
        (_, Value::Repeated(piece, times)) => match &**piece {
            Value::List(items) => format!("{} {}", items.len() * times, vec![list(items); *times].join(" ")),
            piece => format!("{times}{}", &words(piece, ty)[1..]),
        },
        (Type::List(_), Value::List(items)) => format!("{} {}", items.len(), list(items)),
        (_, Value::List(items)) => list(items),
        (_, Value::Counter { stride, offset }) => format!("{stride}*i+{offset}"),
        (_, Value::Int(number)) => number.to_string(),
        (_, Value::Float(number)) => number.to_string(),
        (_, value) => (*value == Value::Bool(true)).to_string(),
    }
}
