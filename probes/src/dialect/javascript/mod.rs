//! Probes in JavaScript and TypeScript. The worker says what exists, and the source says what it takes.

mod exports;
mod style;

use async_trait::async_trait;
use breaker_change::syntax::Symbol;
use breaker_runners::{Error, TestEnvironment};
use itertools::Itertools;
use serde_json::json;

use self::exports::entry_modules;
use self::style::Style;
use super::annotation::guess;
use super::{
    Case, Check, DEADLINE_SECONDS, Dialect, Member, SIZE_MARK, Setting, Started, helper, imports_of, indented, method,
    statements, variable,
};
use crate::codebase::warns;
use crate::growth::{MAX_COST_RATIO, SCALE};
use crate::inputs::PLANTED;
use crate::program::{Operation, Parameter, Purpose};
use crate::value::{Callback, Carrier, Type, Value, as_repetition};

/// Longer than the worker waits for a promise, and shorter than any runner waits for a test.
const MAX_WAIT_MILLIS: u32 = 1500;

pub(super) struct JavaScript<'a> {
    setting: Setting<'a>,
    imports: Vec<Import>,
    /// Jest without a transform takes only `require`.
    is_common_js: bool,
    style: Style,
}

struct Import {
    alias: String,
    path: String,
    is_default: bool,
}

impl<'a> JavaScript<'a> {
    pub(super) fn new(setting: Setting<'a>) -> Self {
        let test_path = setting.project.test_path(setting.tree, "probe");
        let modules = entry_modules(&setting);
        let uses_import = modules.iter().any(|module| module.text.lines().any(|line| line.starts_with("export ")));
        let is_common_js =
            setting.project.tests_use_require() || setting.project.runner_name() == "jest" && !uses_import;
        let paths =
            modules.iter().filter_map(|module| setting.project.import_name(setting.tree, &module.path, &test_path));
        let imports = paths.enumerate().flat_map(|(index, path)| {
            let alias = if index == 0 { "lib".to_owned() } else { format!("lib{}", index + 1) };
            let has_default = !is_common_js
                && (!uses_import
                    || modules[index].text.contains("export default")
                    || modules[index].text.contains("as default"));
            let namespace = Import {
                alias: if has_default { format!("{alias}Exports") } else { alias.clone() },
                path: path.clone(),
                is_default: false,
            };
            has_default.then_some(Import { alias, path, is_default: true }).into_iter().chain([namespace])
        });
        Self { style: Style::of(setting.project.runner_name()), setting, imports: imports.collect(), is_common_js }
    }

    fn import_line(&self, alias: &str, path: &str, is_default: bool) -> String {
        match (self.is_common_js, is_default) {
            (true, _) => format!("const {alias} = require({path:?});"),
            (false, true) => format!("import {alias} from {path:?};"),
            (false, false) => format!("import * as {alias} from {path:?};"),
        }
    }

    fn body(&self, operations: &[Operation], case @ Case { check, .. }: &Case) -> Vec<String> {
        let (program, size) = case.sized();
        let bind = |name: Option<usize>, _: &_, code: String| {
            format!("{}{code};", name.map_or(String::new(), |step| format!("const {} = ", variable(step))))
        };
        let (mut lines, last) = statements(self, operations, &program, bind);
        let last = case.checked(&last);
        match check {
            Check::Equals(expected) | Check::StrictlyEquals(expected) => {
                lines.push(format!("assert.deepStrictEqual({last}, {});", expected.literal().unwrap_or_default()))
            }
            Check::IsNot(literal) => lines.push(format!("assert.notDeepStrictEqual({last}, {literal});")),
            Check::Shows(_, text) => lines.push(format!("assert.strictEqual({last}, {});", json!(text))),
            Check::Lacks(marker) => lines.push(format!("assert.ok(!JSON.stringify({last}).includes({marker:?}));")),
            Check::IsNotEmpty => {
                lines.push(format!("assert.ok({last}.length > 0, \"the callback was never called\");"))
            }
            Check::Refuses => lines.push(format!("await assert.rejects(async () => {last});")),
            Check::Finishes if let Some(promise) = last.strip_prefix("await ") => lines.push(format!(
                "const late = new Promise((resolve) => setTimeout(resolve, {MAX_WAIT_MILLIS}, \"it did not settle\"));\n\
                 assert.notStrictEqual(await Promise.race([{promise}, late]), \"it did not settle\");"
            )),
            Check::Finishes => {
                lines.push(format!("const call = () => {last};"));
                lines.push(format!(
                    "vm.runInNewContext(\"call()\", {{ call }}, {{ timeout: {} }});",
                    DEADLINE_SECONDS * 1000
                ));
            }
            Check::GrowsGently => {
                lines.push(format!(
                    "{}{last};",
                    if program.steps.last().is_some_and(|step| step.times > 1) {
                        "for (let i = 0; i < n; i++) "
                    } else {
                        ""
                    }
                ));
                let work = indented(&lines, "  ").replace(&SIZE_MARK.to_string(), "n");
                lines = vec![format!(
                    "const once = async (n) => {{\n  const start = process.cpuUsage();\n{work}  const {{ user, system }} = process.cpuUsage(start);\n  return (user + system) / 1000;\n}};\n\
                     const cost = async (n) => Math.min(await once(n), await once(n), await once(n));\n\
                     const [small, large] = [await cost({}), await cost({size})];\n\
                     assert.ok(large < {MAX_COST_RATIO} * small + 5, \"{SCALE} times the input took far more than {SCALE} times as long\");",
                    size / SCALE
                )];
            }
            _ => lines.push(format!("{last};")),
        }
        lines
    }
}

#[async_trait(?Send)]
impl Dialect for JavaScript<'_> {
    async fn start<'a>(
        &'a self,
        head: &'a mut TestEnvironment,
        base: Option<&'a mut TestEnvironment>,
    ) -> Result<Started<'a>, Error> {
        let imports = self.imports.iter().map(|import| json!({"alias": import.alias, "path": import.path, "binding": if import.is_default { "default" } else { "namespace" }}));
        let builtins =
            [("fs", "fs"), ("worker_threads", "worker_threads"), ("modules", "module"), ("timers", "timers/promises")];
        let prelude = builtins.map(|(alias, name)| self.import_line(alias, &format!("node:{name}"), false)).join("\n");
        let serve = format!(
            "serve({{ fs, worker_threads, modules, timers }}, (path) => {}(path), {})",
            if self.is_common_js { "require" } else { "import" },
            json!(imports.collect_vec()),
        );
        let code = format!(
            "// @ts-nocheck\n{}\n{prelude}\n{}\n{}",
            self.style.import.unwrap_or_default(),
            include_str!("../../../harness/probe_worker.mjs"),
            self.style.endless_test("probe", &serve),
        );
        let started =
            self.setting.start_interpreter(self, &self.setting.worker_test("probe", code)?, head, base).await?;
        let export = |member: &Member, on_base: &[Member]| {
            let import = self.imports.iter().find(|import| member.path.split('.').next() == Some(&import.alias));
            let declaration = self.declaration(member, "").map(|(_, symbol)| symbol);
            Operation {
                title: if member.path.contains('.') || member.own.is_empty() {
                    member.name.clone()
                } else {
                    member.own.clone()
                },
                names: [&member.name, &member.own]
                    .into_iter()
                    .chain(declaration.filter(|_| member.kind != "class").map(|symbol| &symbol.name))
                    .cloned()
                    .collect(),
                template: format!("{}{}({{*}})", if member.kind == "class" { "new " } else { "" }, member.path),
                parameters: self.parameters(member, "", on_base),
                imports: import
                    .map(|import| self.import_line(&import.alias, &import.path, import.is_default))
                    .into_iter()
                    .collect(),
                may_raise: declaration.is_some_and(|symbol| warns(&symbol.docs)),
                ..Default::default()
            }
        };
        let helpers = [
            helper(Purpose::Identity, "{0}"),
            helper(Purpose::Await, "await {0}"),
            helper(Purpose::Pause, "await new Promise((resolve) => setImmediate(resolve))"),
            helper(Purpose::Planted, &format!("{{0}}?.{PLANTED}")),
        ];
        Ok(started.map(|(exports, workers)| {
            (exports.head.iter().map(|member| export(member, &exports.base)).chain(helpers).collect(), workers)
        }))
    }

    fn methods(&self, ty: &str, members: &[Member], on_base: &[Member]) -> Vec<Operation> {
        let operations = |member: &Member| {
            let name = if member.name.is_empty() { &member.own } else { &member.name };
            let access = if member.name.is_empty() { "{0}".to_owned() } else { format!("{{0}}.{name}") };
            let assign = |value| {
                method(
                    ty,
                    name,
                    format!("{access} = {{1}}"),
                    vec![Parameter { is_declared: false, ..Parameter::required(name, value) }],
                )
            };
            match member.kind.as_str() {
                "iterable" => vec![method(ty, "iterator", "Array.from({0}).slice(0, 50)".to_owned(), Vec::new())],
                "field" => vec![method(ty, name, access, Vec::new())],
                "accessor" => vec![assign(guess(name)), method(ty, name, access, Vec::new())],
                // A function that has another's name is a placeholder, for the caller to replace with a hook.
                _ if !member.name.is_empty()
                    && self
                        .declaration(member, ty)
                        .is_some_and(|(_, symbol)| symbol.name != *name && symbol.mentions.len() <= 1) =>
                {
                    vec![assign(Type::Function)]
                }
                _ => vec![method(ty, name, format!("{access}({{*}})"), self.parameters(member, ty, on_base))],
            }
        };
        // TypeScript's privacy leaves no trace at run time.
        let is_offered = |member: &&Member| {
            let is_private =
                |symbol: &Symbol| ["private ", "protected "].iter().any(|word| symbol.signature.starts_with(word));
            let on_base = || self.setting.codebase.removed.iter().find(|symbol| symbol.name == member.name);
            !self.declaration(member, ty).map(|(_, symbol)| symbol).or_else(on_base).is_some_and(is_private)
        };
        members.iter().filter(is_offered).flat_map(operations).collect()
    }

    fn literal(&self, value: &Value, ty: &Type) -> String {
        let ty = ty.narrowed(value);
        let any = |value: &Value| self.literal(value, &Type::Any);
        match value {
            Value::Null => "null".to_owned(),
            Value::Bool(truth) => truth.to_string(),
            Value::Int(number) => number.to_string(),
            Value::Float(number) => number.to_string(),
            Value::Text(text) if *ty == Type::Bytes => format!("new TextEncoder().encode({})", any(&Value::text(text))),
            Value::Text(text) => as_repetition(text)
                .map_or_else(|| json!(text).to_string(), |(piece, times)| format!("{}.repeat({times})", json!(piece))),
            Value::List(items) => format!(
                "[{}]",
                items.iter().enumerate().map(|(index, item)| self.literal(item, ty.part(index))).join(", ")
            ),
            Value::Record(fields) => {
                // Only a computed key makes `__proto__` an own property, as it is in parsed JSON.
                let key = |key: &String| {
                    if key == "__proto__" { format!("[{}]", json!(key)) } else { json!(key).to_string() }
                };
                format!(
                    "{{{}}}",
                    fields.iter().map(|(name, value)| format!("{}: {}", key(name), any(value))).sorted().join(", ")
                )
            }
            Value::Result(step) => variable(*step),
            Value::Callback(Callback::Returns(value)) => format!("() => ({})", any(value)),
            Value::Callback(Callback::Picks(0)) => "(first) => first".to_owned(),
            Value::Callback(Callback::Picks(position)) => format!("(...args) => args[{position}] ?? args[0]"),
            Value::Callback(Callback::Logs(step)) => format!("(...args) => void {}.push(args)", variable(*step)),
            Value::Callback(Callback::Completes) => {
                "(...args) => args.findLast((arg) => arg instanceof Function)?.()".to_owned()
            }
            Value::Carried(Carrier::Map, text) => format!("new Map([[1, {}]])", json!(text)),
            Value::Carried(Carrier::Set, text) => format!("new Set([{}])", json!(text)),
            Value::Carried(Carrier::Error, text) => format!("new Error({})", json!(text)),
            Value::Repeated(value, times) if matches!(**value, Value::Text(_)) => {
                format!("{}.repeat({times})", any(value))
            }
            Value::Repeated(value, times) => format!("Array({times}).fill({}).flat()", any(value)),
            Value::Counter { stride, offset } => format!("{stride} * i + {offset}"),
        }
    }

    fn gap(&self) -> &'static str {
        "undefined"
    }

    fn test_name(&self, claim: &str) -> String {
        claim.replace('_', " ")
    }

    fn test_file(&self, operations: &[Operation], cases: &[Case]) -> String {
        let test = |case: &Case| self.style.test(&case.name, &indented(&self.body(operations, case), "  "));
        let tests = cases.iter().map(test).join("\n");
        let builtins = ["assert", "vm"]
            .into_iter()
            .filter(|name| tests.contains(&format!(" {name}.")))
            .map(|name| self.import_line(name, &format!("node:{name}"), true));
        format!(
            "{}\n\n{tests}",
            builtins.chain(self.style.import.map(str::to_owned)).chain(imports_of(operations, cases)).join("\n")
        )
    }
}
