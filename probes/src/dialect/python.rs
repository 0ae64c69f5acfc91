//! Probes in Python. The worker reads signatures from the running code, so decorators and inheritance need no care.

use async_trait::async_trait;
use breaker_runners::{Error, TestEnvironment, uses_pytest_django};
use itertools::Itertools;
use serde_json::json;

use super::annotation::Declared;
use super::{
    Case, Check, DEADLINE_SECONDS, Dialect, Member, SIZE_MARK, Setting, Started, helper, imports_of, indented, method,
    statements, variable,
};
use crate::base_inputs::Signature;
use crate::codebase::warns;
use crate::growth::{MAX_COST_RATIO, SCALE};
use crate::inputs::is_secret;
use crate::program::{Operation, Parameter, Purpose};
use crate::value::{Callback, Carrier, Type, Value, as_repetition};

/// The special methods that callers reach through syntax.
const OPERATORS: &[(&str, &str)] = &[
    ("__getitem__", "{0}[{1}]"),
    ("__setitem__", "{0}[{1}] = {2}"),
    ("__delitem__", "del {0}[{1}]"),
    ("__contains__", "{1} in {0}"),
    ("__len__", "len({0})"),
    ("__iter__", "[item for item, _ in zip({0}, range(50))]"),
    ("__call__", "{0}({*})"),
    ("__add__", "{0} + {1}"),
    ("__repr__", "repr({0})"),
];

pub(super) struct Python<'a> {
    setting: Setting<'a>,
    /// Each changed module's package, then the changed modules that are public.
    modules: Vec<String>,
    has_pytest_django: bool,
}

impl<'a> Python<'a> {
    pub(super) fn new(setting: Setting<'a>) -> Self {
        let changed = setting.codebase.modules.iter().filter(|module| module.is_changed);
        let names = changed
            .filter_map(|module| setting.project.import_name(setting.tree, &module.path, &module.path))
            .collect_vec();
        let packages = names.iter().filter_map(|name| name.split('.').next());
        let public = names.iter().map(String::as_str).filter(|name| !name.contains("._"));
        let has_pytest_django = uses_pytest_django(setting.tree, setting.project.dir());
        Self { setting, modules: packages.chain(public).unique().map(str::to_owned).collect(), has_pytest_django }
    }

    /// Those that it has on both sides.
    fn parameters(&self, member: &Member, on_base: &[Member]) -> Vec<Parameter> {
        let (codebase, parameters) = (self.setting.codebase, self.parameters_on_head(member));
        let Some(old) = member.among(on_base) else { return parameters };
        let has_stars = |count| old.parameters.iter().any(|declared| declared.name.matches('*').count() == count);
        let named = old.parameters.iter().filter(|declared| !declared.name.starts_with('*'));
        let signature = Signature {
            parameters: named.map(|declared| declared.parameter(codebase)).collect(),
            takes_more_by_position: has_stars(1),
            takes_more_by_keyword: has_stars(2),
        };
        codebase.base_inputs.shared(parameters, &signature)
    }

    fn parameters_on_head(&self, member: &Member) -> Vec<Parameter> {
        let codebase = self.setting.codebase;
        let mut declared =
            member.parameters.iter().filter(|parameter| !parameter.name.starts_with('*')).cloned().collect_vec();
        if member.parameters.iter().any(|parameter| parameter.name.starts_with("**")) {
            // What `**kwargs` takes is seen in the project's own calls, and a secret may be passed on to anything.
            let calls = codebase
                .harvest
                .calls
                .get(&member.name)
                .into_iter()
                .flatten()
                .flat_map(|call| &call.keywords)
                .map(|(name, _)| name.as_str());
            let secrets = codebase
                .symbols()
                .flat_map(|(_, symbol)| &symbol.mentions)
                .map(String::as_str)
                .filter(|name| is_secret(name))
                .min_by_key(|name| name.len());
            let extra = secrets
                .into_iter()
                .chain(calls)
                .unique()
                .filter(|name| declared.iter().all(|known| known.name != *name))
                .take(8);
            declared.extend(
                extra
                    .map(|name| Declared {
                        name: name.to_owned(),
                        default: Some("?".to_owned()),
                        keyword: true,
                        ..Default::default()
                    })
                    .collect_vec(),
            );
        }
        declared.iter().map(|declared| declared.parameter(codebase)).collect()
    }

    /// `tests` are written for pytest.
    fn as_the_runner_wants(&self, tests: String) -> String {
        // Code that only reads the database on one side would fail there if the test had none.
        let module = match self.setting.project.runner_name() {
            "unittest" => "unittest",
            "django" => "django.test",
            _ if self.has_pytest_django => return format!("pytestmark = pytest.mark.django_db\n\n\n{tests}"),
            _ => return tests,
        };
        let method = |line: &str| match line.strip_suffix("():").filter(|_| line.starts_with("def test_")) {
            Some(heading) => format!("    {heading}(self):"),
            None => format!(
                "    {}",
                line.replace("with pytest.raises(", "with self.assertRaises(")
                    .replace(": pytest.fail(", ": self.fail(")
            ),
        };
        format!("import {module}\n\n\nclass Test({module}.TestCase):\n{}\n", tests.lines().map(method).join("\n"))
    }

    fn documents_an_error(&self, name: &str) -> bool {
        self.setting.codebase.symbols().any(|(_, symbol)| symbol.name == name && warns(&symbol.docs))
    }

    fn body(&self, operations: &[Operation], case @ Case { check, .. }: &Case) -> Vec<String> {
        let (program, size) = case.sized();
        let bind = |name: Option<usize>, _: &_, code: String| {
            name.map_or(String::new(), |step| format!("{} = ", variable(step))) + &code
        };
        let (mut lines, last) = statements(self, operations, &program, bind);
        let last = case.checked(&last);
        let operand = if last.contains(" in ") { format!("({last})") } else { last.clone() };
        let is_singleton = |literal: &str| matches!(literal, "True" | "False" | "None");
        match check {
            Check::StrictlyEquals(expected) if let Some(number) = expected.literal().filter(|literal| literal.parse::<f64>().is_ok()) => {
                lines.push(format!("assert repr({last}) == {}", quoted(number)));
            }
            Check::Equals(expected) | Check::StrictlyEquals(expected) => {
                let literal = expected.literal().unwrap_or_default();
                lines.push(format!("assert {operand} {} {literal}", if is_singleton(literal) { "is" } else { "==" }));
            }
            Check::IsNot(literal) => {
                lines.push(format!("assert {operand} {} {literal}", if is_singleton(literal) { "is not" } else { "!=" }));
            }
            Check::Shows(_, text) => lines.push(format!("assert {operand} == {}", quoted(text))),
            Check::Lacks(marker) => lines.push(format!("assert {marker:?} not in str({last})")),
            Check::IsNotEmpty => lines.push(format!("assert {last}, \"the callback was never called\"")),
            Check::Refuses => lines.push(format!("with pytest.raises(Exception):\n    {last}")),
            Check::Finishes => lines.push(format!(
                "signal.signal(signal.SIGALRM, lambda *_: pytest.fail(\"it did not return\"))\nsignal.alarm({DEADLINE_SECONDS})\n\
                 try:\n    {last}\nfinally:\n    signal.alarm(0)"
            )),
            Check::GrowsGently => {
                lines.push(if program.steps.last().is_some_and(|step| step.times > 1) { format!("for i in range(n):\n    {last}") } else { last });
                let work = indented(&lines, "    ").replace(&SIZE_MARK.to_string(), "n");
                lines = vec![format!(
                    "def work(n):\n{work}\ndef cost(n):\n    return min(timeit.repeat(lambda: work(n), timer=time.process_time, number=1, repeat=3))\n\n\
                     assert cost({size}) < {MAX_COST_RATIO} * cost({})",
                    size / SCALE
                )];
            }
            _ => lines.push(last),
        }
        lines
    }
}

#[async_trait(?Send)]
impl Dialect for Python<'_> {
    async fn start<'a>(
        &'a self,
        head: &'a mut TestEnvironment,
        base: Option<&'a mut TestEnvironment>,
    ) -> Result<Started<'a>, Error> {
        let code = format!(
            "{}\n\n{}{}",
            include_str!("../../harness/probe_worker.py"),
            if self.has_pytest_django { "import pytest\n\n" } else { "" },
            self.as_the_runner_wants(format!("def test_probe():\n    serve({})\n", json!(self.modules)))
        );
        let started =
            self.setting.start_interpreter(self, &self.setting.worker_test("test_probe", code)?, head, base).await?;
        let export = |member: &Member, on_base: &[Member]| Operation {
            title: member.owner.iter().chain([&member.name]).join("."),
            names: [&member.name, &member.own].into_iter().chain(&member.owner).cloned().collect(),
            template: run_to_its_end(format!("{}({{*}})", member.path), member, on_base),
            parameters: self.parameters(member, on_base),
            imports: self
                .modules
                .iter()
                .filter(|module| member.path.starts_with(&format!("{module}.")))
                .max_by_key(|module| module.len())
                .map(|module| format!("import {module}"))
                .into_iter()
                .collect(),
            may_raise: self.documents_an_error(&member.own),
            ..Default::default()
        };
        Ok(started.map(|(exports, workers)| {
            let helpers = [helper(Purpose::Identity, "{0}"), helper(Purpose::Await, "asyncio.run({0})")];
            (exports.head.iter().map(|member| export(member, &exports.base)).chain(helpers).collect(), workers)
        }))
    }

    fn methods(&self, ty: &str, members: &[Member], on_base: &[Member]) -> Vec<Operation> {
        let operation = |member: &Member| {
            let name = &member.name;
            let template = match OPERATORS.iter().find(|(special, _)| special == name) {
                Some((_, template)) => template.to_string(),
                None if name.starts_with('_') => return None,
                None if member.kind == "field" => format!("{{0}}.{name}"),
                None => format!("{{0}}.{name}({{*}})"),
            };
            let template = run_to_its_end(template, member, on_base);
            let mut parameters = self.parameters(member, on_base);
            parameters.retain(|parameter| template.contains("{*}") || !parameter.is_optional);
            Some(Operation {
                is_statement: template.contains(" = ") || template.starts_with("del "),
                purpose: if name == "__repr__" { Purpose::Debug } else { Purpose::Call },
                may_raise: self.documents_an_error(name),
                ..method(ty, name, template, parameters)
            })
        };
        members.iter().filter_map(operation).collect()
    }

    fn literal(&self, value: &Value, ty: &Type) -> String {
        let ty = ty.narrowed(value);
        let any = |value: &Value| self.literal(value, &Type::Any);
        match value {
            Value::Null => "None".to_owned(),
            Value::Bool(truth) => if *truth { "True" } else { "False" }.to_owned(),
            Value::Int(number) => number.to_string(),
            Value::Float(number) => format!("{number:?}"),
            Value::Text(text) if *ty == Type::Bytes => format!("({}).encode()", any(&Value::text(text))),
            Value::Text(text) => as_repetition(text)
                .map_or_else(|| quoted(text), |(piece, times)| format!("{} * {times}", quoted(piece))),
            Value::List(items) => {
                let items =
                    items.iter().enumerate().map(|(index, item)| self.literal(item, ty.part(index))).collect_vec();
                if matches!(ty, Type::Tuple(_)) {
                    format!("({})", items.iter().map(|item| format!("{item},")).join(" "))
                } else {
                    format!("[{}]", items.join(", "))
                }
            }
            Value::Record(fields) => format!(
                "{{{}}}",
                fields.iter().map(|(key, value)| format!("{}: {}", quoted(key), any(value))).sorted().join(", ")
            ),
            Value::Result(step) => variable(*step),
            Value::Callback(Callback::Returns(value)) => format!("lambda *args: {}", any(value)),
            Value::Callback(Callback::Picks(position)) => format!("lambda *args: args[min({position}, len(args) - 1)]"),
            Value::Callback(Callback::Logs(step)) => format!("lambda *args: {}.append(args)", variable(*step)),
            Value::Callback(Callback::Completes) => "lambda *args: None".to_owned(),
            Value::Carried(Carrier::Error, text) => format!("Exception({})", quoted(text)),
            Value::Carried(Carrier::Set, text) => format!("{{{}}}", quoted(text)),
            Value::Carried(Carrier::Map, text) => format!("{{{}: 1}}", quoted(text)),
            Value::Repeated(value, times) => format!("{} * {times}", self.literal(value, ty)),
            Value::Counter { stride, offset } => format!("{stride} * i + {offset}"),
        }
    }

    fn test_name(&self, claim: &str) -> String {
        format!("test_{claim}")
    }

    fn test_file(&self, operations: &[Operation], cases: &[Case]) -> String {
        let tests = cases
            .iter()
            .map(|case| format!("def {}():\n{}", case.name, indented(&self.body(operations, case), "    ")))
            .join("\n\n");
        let tests = self.as_the_runner_wants(tests);
        let standard = ["asyncio", "signal", "time", "timeit", "pytest"]
            .into_iter()
            .filter(|module| [" ", "=", "("].iter().any(|before| tests.contains(&format!("{before}{module}."))));
        let imports = standard.map(|module| format!("import {module}")).chain(imports_of(operations, cases)).join("\n");
        format!("{imports}\n\n\n{}", tests.replace("\n    \n", "\n\n"))
    }
}

/// A function that is async on one side only is called as it is, since that is the difference that a caller meets.
fn run_to_its_end(call: String, member: &Member, on_base: &[Member]) -> String {
    let is_async = member.kind == "async" && member.among(on_base).is_none_or(|old| old.kind == "async");
    if is_async { format!("asyncio.run({call})") } else { call }
}

/// As `repr` writes it, so that it can be compared with what the worker reports.
fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escaped = text.chars().map(|letter| match letter {
        '\n' | '\r' | '\t' | '\\' => letter.escape_default().to_string(),
        _ if letter == quote => format!("\\{letter}"),
        _ if letter.is_control() => format!("\\x{:02x}", letter as u32),
        '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202f}' | '\u{feff}' => format!("\\u{:04x}", letter as u32),
        _ => letter.to_string(),
    });
    format!("{quote}{}{quote}", escaped.collect::<String>())
}
