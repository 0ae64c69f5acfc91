//! Probes in Python. The worker reads signatures from the running code, so decorators and inheritance need no care.

pub(super) mod code;
mod signatures;
mod test_syntax;

use async_trait::async_trait;
use breaker_runners::{TestEnvironment, uses_pytest_django};
use itertools::Itertools;
use serde_json::json;

use self::code::{CONVENTIONS, test_body};
use self::signatures::parameters;
pub(crate) use self::test_syntax::PythonTests;
use super::common::code::{TestCase, imports_of, indented};
use super::common::interpreter::{self, helper, method};
use super::common::language::{ProbeLanguage, ProbedProject};
use crate::engine::context::Conventions;
use crate::engine::program::{Operation, OperationKind, Program};
use crate::source::facts::warns;
use crate::worker::{RuntimeMember, StartError, Workers};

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

pub(crate) struct PythonProbes<'a> {
    probed: ProbedProject<'a>,
    /// Each changed module's package, then the changed modules that are public.
    modules: Vec<String>,
    has_pytest_django: bool,
}

impl<'a> PythonProbes<'a> {
    pub(crate) fn new(probed @ ProbedProject { project, tree, source }: ProbedProject<'a>) -> Self {
        let changed = source.files.iter().filter(|file| file.is_changed);
        let names = changed.filter_map(|file| project.import_name(tree, &file.path, &file.path)).collect_vec();
        let packages = names.iter().filter_map(|name| name.split('.').next());
        let public = names.iter().map(String::as_str).filter(|name| !name.contains("._"));
        let modules = packages.chain(public).unique().map(str::to_owned).collect();
        Self { probed, modules, has_pytest_django: uses_pytest_django(tree, project.dir()) }
    }

    /// `tests` are written for pytest.
    fn as_the_runner_wants(&self, tests: String) -> String {
        // Code that only reads the database on one side would fail there if the test had none.
        let module = match self.probed.project.runner_name() {
            "unittest" => "unittest",
            "django" => "django.test",
            _ if self.has_pytest_django => return format!("pytestmark = pytest.mark.django_db\n\n\n{tests}"),
            _ => return tests,
        };
        let tests =
            tests.replace("with pytest.raises(", "with self.assertRaises(").replace(": pytest.fail(", ": self.fail(");
        let method = |line: &str| match line.strip_suffix("():").filter(|_| line.starts_with("def test_")) {
            Some(heading) => format!("    {heading}(self):"),
            None => format!("    {line}"),
        };
        format!("import {module}\n\n\nclass Test({module}.TestCase):\n{}\n", tests.lines().map(method).join("\n"))
    }

    fn documents_an_error(&self, name: &str) -> bool {
        self.probed.source.named(name).any(|(_, symbol)| warns(&symbol.docs))
    }

    fn export(&self, member: &RuntimeMember, on_base: &[RuntimeMember]) -> Operation {
        let modules = self.modules.iter().filter(|module| member.path.starts_with(&format!("{module}.")));
        Operation {
            title: member.owner.iter().chain([&member.name]).join("."),
            names: [&member.name, &member.own].into_iter().chain(&member.owner).cloned().collect(),
            template: run_to_its_end(format!("{}({{*}})", member.path), member, on_base),
            parameters: parameters(member, on_base, self.probed.source),
            imports: Vec::from_iter(modules.max_by_key(|module| module.len()).map(|module| format!("import {module}"))),
            may_raise: self.documents_an_error(&member.own),
            ..Default::default()
        }
    }
}

#[async_trait(?Send)]
impl ProbeLanguage for PythonProbes<'_> {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    async fn start<'a>(
        &self,
        head: &'a mut TestEnvironment,
        base: Option<&'a mut TestEnvironment>,
    ) -> Result<(Vec<Operation>, Workers<'a>), StartError> {
        let code = format!(
            "{}\n\n{}{}",
            include_str!("harness/probe_worker.py"),
            if self.has_pytest_django { "import pytest\n\n" } else { "" },
            self.as_the_runner_wants(format!("def test_probe():\n    serve({})\n", json!(self.modules)))
        );
        let ([exports, on_base], workers) = interpreter::start(self.probed, ("test_probe", code), head, base).await?;
        let helpers = [helper(OperationKind::Identity, "{0}"), helper(OperationKind::Await, "asyncio.run({0})")];
        Ok((exports.iter().map(|member| self.export(member, &on_base)).chain(helpers).collect(), workers))
    }

    fn methods(&self, ty: &str, members: &[RuntimeMember], on_base: &[RuntimeMember]) -> Vec<Operation> {
        let operation = |member: &RuntimeMember| {
            let name = &member.name;
            let template = match OPERATORS.iter().find(|(special, _)| special == name) {
                Some((_, template)) => template.to_string(),
                None if name.starts_with('_') => return None,
                None if member.kind == "field" => format!("{{0}}.{name}"),
                None => format!("{{0}}.{name}({{*}})"),
            };
            let template = run_to_its_end(template, member, on_base);
            let mut parameters = parameters(member, on_base, self.probed.source);
            parameters.retain(|parameter| template.contains("{*}") || !parameter.is_optional);
            Some(Operation {
                is_statement: template.contains(" = ") || template.starts_with("del "),
                kind: if name == "__repr__" { OperationKind::Debug } else { OperationKind::Call },
                may_raise: self.documents_an_error(name),
                ..method(ty, name, template, parameters)
            })
        };
        members.iter().filter_map(operation).collect()
    }

    fn request(&self, operations: &[Operation], program: &Program, millis: u64) -> String {
        interpreter::request(&CONVENTIONS, operations, program, millis)
    }

    fn test_name(&self, claim: &str) -> String {
        format!("test_{claim}")
    }

    fn test_file(&self, cases: &[TestCase]) -> String {
        let test = |case: &TestCase| format!("def {}():\n{}", case.name, indented(&test_body(case), "    "));
        let tests = self.as_the_runner_wants(cases.iter().map(test).join("\n\n"));
        let is_used =
            |module: &&str| [" ", "=", "("].iter().any(|before| tests.contains(&format!("{before}{module}.")));
        let standard = ["asyncio", "signal", "time", "timeit", "pytest"].into_iter().filter(is_used);
        let imports = standard.map(|module| format!("import {module}")).chain(imports_of(cases)).join("\n");
        format!("{imports}\n\n\n{}", tests.replace("\n    \n", "\n\n"))
    }
}

/// A function that is async on one side only is called as it is, since that is the difference that a caller meets.
fn run_to_its_end(call: String, member: &RuntimeMember, on_base: &[RuntimeMember]) -> String {
    let is_async = member.kind == "async" && member.among(on_base).is_none_or(|old| old.kind == "async");
    if is_async { format!("asyncio.run({call})") } else { call }
}
