//! Probes in JavaScript and TypeScript. The worker says what exists, and the source says what it takes.

mod checks;
pub(super) mod code;
mod imports;
mod signatures;
pub(super) mod style;
mod test_syntax;

use async_trait::async_trait;
use breaker_change::syntax::Symbol;
use breaker_runners::TestEnvironment;
use itertools::Itertools;
use serde_json::json;

use self::code::{CONVENTIONS, test_body};
use self::imports::ModuleImports;
use self::signatures::{declaration, parameters};
use self::style::RunnerStyle;
pub(crate) use self::test_syntax::JavaScriptTests;
use super::common::code::{TestCase, imports_of, indented};
use super::common::interpreter::{self, helper, method};
use super::common::language::{ProbeLanguage, ProbedProject};
use super::common::parameters::type_by_name;
use crate::engine::context::Conventions;
use crate::engine::program::{Operation, OperationKind, Parameter, Program};
use crate::engine::value::{PLANTED, Type};
use crate::source::facts::warns;
use crate::worker::{RuntimeMember, StartError, Workers};

pub(crate) struct JavaScriptProbes<'a> {
    probed: ProbedProject<'a>,
    imports: ModuleImports,
    style: RunnerStyle,
}

impl<'a> JavaScriptProbes<'a> {
    pub(crate) fn new(probed: ProbedProject<'a>) -> Self {
        Self { probed, imports: ModuleImports::of(probed), style: RunnerStyle::of(probed.project.runner_name()) }
    }

    fn worker_code(&self) -> String {
        let builtins =
            [("fs", "fs"), ("worker_threads", "worker_threads"), ("modules", "module"), ("timers", "timers/promises")];
        let prelude = builtins.map(|(alias, name)| self.imports.line(alias, &format!("node:{name}"), false)).join("\n");
        let serve = format!(
            "serve({{ fs, worker_threads, modules, timers }}, (path) => {}(path), {})",
            if self.imports.is_common_js { "require" } else { "import" },
            json!(self.imports.entries),
        );
        let (worker, test) = (include_str!("harness/probe_worker.mjs"), self.style.endless_test("probe", &serve));
        format!("// @ts-nocheck\n{}\n{prelude}\n{worker}\n{test}", self.style.import.unwrap_or_default())
    }

    fn export(&self, member: &RuntimeMember, on_base: &[RuntimeMember]) -> Operation {
        let RuntimeMember { path, name, own, kind, .. } = member;
        let declared = declaration(member, "", self.probed.source).map(|(_, symbol)| symbol);
        let declared_name = declared.filter(|_| kind != "class").map(|symbol| &symbol.name);
        Operation {
            title: if path.contains('.') || own.is_empty() { name } else { own }.clone(),
            names: [name, own].into_iter().chain(declared_name).cloned().collect(),
            template: format!("{}{path}({{*}})", if kind == "class" { "new " } else { "" }),
            parameters: parameters(member, "", on_base, self.probed.source),
            imports: Vec::from_iter(self.imports.line_for(path)),
            may_raise: declared.is_some_and(|symbol| warns(&symbol.docs)),
            ..Default::default()
        }
    }
}

#[async_trait(?Send)]
impl ProbeLanguage for JavaScriptProbes<'_> {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    async fn start<'a>(
        &self,
        head: &'a mut TestEnvironment,
        base: Option<&'a mut TestEnvironment>,
    ) -> Result<(Vec<Operation>, Workers<'a>), StartError> {
        let ([exports, on_base], workers) =
            interpreter::start(self.probed, ("probe", self.worker_code()), head, base).await?;
        let helpers = [
            helper(OperationKind::Identity, "{0}"),
            helper(OperationKind::Await, "await {0}"),
            helper(OperationKind::Pause, "await new Promise((resolve) => setImmediate(resolve))"),
            helper(OperationKind::Planted, &format!("{{0}}?.{PLANTED}")),
        ];
        Ok((exports.iter().map(|member| self.export(member, &on_base)).chain(helpers).collect(), workers))
    }

    fn methods(&self, ty: &str, members: &[RuntimeMember], on_base: &[RuntimeMember]) -> Vec<Operation> {
        let source = self.probed.source;
        let operations = |member: &RuntimeMember| {
            let declared = declaration(member, ty, source);
            let name = if member.name.is_empty() { &member.own } else { &member.name };
            let access = if member.name.is_empty() { "{0}".to_owned() } else { format!("{{0}}.{name}") };
            let assign = |value| {
                let parameter = Parameter { is_declared: false, ..Parameter::required(name, value) };
                method(ty, name, format!("{access} = {{1}}"), vec![parameter])
            };
            // TypeScript's privacy leaves no trace at run time.
            let is_private = |it: &Symbol| ["private ", "protected "].iter().any(|word| it.signature.starts_with(word));
            // A function that has another's name is a placeholder, for the caller to replace with a hook.
            let is_a_hook = |it: &Symbol| !member.name.is_empty() && it.name != *name && it.mentions.len() <= 1;
            match member.kind.as_str() {
                _ if declared.or_else(|| source.removed(&member.name)).is_some_and(|(_, it)| is_private(it)) => vec![],
                "iterable" => vec![method(ty, "iterator", "Array.from({0}).slice(0, 50)".to_owned(), Vec::new())],
                "field" => vec![method(ty, name, access, Vec::new())],
                "accessor" => vec![assign(type_by_name(name)), method(ty, name, access, Vec::new())],
                _ if declared.is_some_and(|(_, symbol)| is_a_hook(symbol)) => vec![assign(Type::Function)],
                _ => vec![method(ty, name, format!("{access}({{*}})"), parameters(member, ty, on_base, source))],
            }
        };
        members.iter().flat_map(operations).collect()
    }

    fn request(&self, operations: &[Operation], program: &Program, millis: u64) -> String {
        interpreter::request(&CONVENTIONS, operations, program, millis)
    }

    fn test_name(&self, claim: &str) -> String {
        claim.replace('_', " ")
    }

    fn test_file(&self, cases: &[TestCase]) -> String {
        let tests = cases.iter().map(|case| self.style.test(&case.name, &indented(&test_body(case), "  "))).join("\n");
        let builtins = ["assert", "vm"].into_iter().filter(|name| tests.contains(&format!(" {name}.")));
        let builtins = builtins.map(|name| self.imports.line(name, &format!("node:{name}"), true));
        let imports = builtins.chain(self.style.import.map(str::to_owned)).chain(imports_of(cases)).join("\n");
        format!("{imports}\n\n{tests}")
    }
}
