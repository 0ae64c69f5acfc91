//! How JavaScript spells values, results and assertions.

use itertools::Itertools;
use serde_json::json;

use crate::engine::assertion::Assertion;
use crate::engine::context::Conventions;
use crate::engine::growth::{MAX_COST_RATIO, SCALE};
use crate::engine::value::{Callback, Type, Value, Wrapper, as_repetition};
use crate::languages::common::code::{DEADLINE_SECONDS, TestCase, indented, variable};
use crate::languages::common::interpreter;

/// Longer than the worker waits for a promise, and shorter than any runner waits for a test.
const MAX_WAIT_MILLIS: u32 = 1500;

pub(crate) const CONVENTIONS: Conventions = Conventions {
    void_type: Some("undefined"),
    missing_field_type: Some("undefined"),
    awaitable_type: Some("Promise"),
    ..interpreter::conventions(literal, &["undefined", "null"])
};

pub(crate) fn test_body(case: &TestCase) -> Vec<String> {
    let bind =
        |_, name: Option<String>, code| name.map_or(format!("{code};"), |name| format!("const {name} = {code};"));
    let (mut lines, last) = case.statements(&CONVENTIONS, bind);
    let last = case.checked(&last);
    lines.push(match case.assertion {
        Assertion::Equals { literal, .. } => format!("assert.deepStrictEqual({last}, {literal});"),
        Assertion::IsNot(literal) => format!("assert.notDeepStrictEqual({last}, {literal});"),
        Assertion::Shows(_, text) => format!("assert.strictEqual({last}, {});", json!(text)),
        Assertion::Lacks(marker) => format!("assert.ok(!JSON.stringify({last}).includes({marker:?}));"),
        Assertion::IsNotEmpty => format!("assert.ok({last}.length > 0, \"the callback was never called\");"),
        Assertion::Refuses => format!("await assert.rejects(async () => {last});"),
        Assertion::Finishes if let Some(promise) = last.strip_prefix("await ") => format!(
            "const late = new Promise((resolve) => setTimeout(resolve, {MAX_WAIT_MILLIS}, \"it did not settle\"));\n\
             assert.notStrictEqual(await Promise.race([{promise}, late]), \"it did not settle\");"
        ),
        Assertion::Finishes => format!(
            "const call = () => {last};\nvm.runInNewContext(\"call()\", {{ call }}, {{ timeout: {} }});",
            DEADLINE_SECONDS * 1000
        ),
        _ if case.repeats_its_last_step() => format!("for (let i = 0; i < n; i++) {last};"),
        Assertion::Survives | Assertion::Succeeds | Assertion::GrowsGently => format!("{last};"),
    });
    let Assertion::GrowsGently = case.assertion else { return lines };
    let (work, (small, large)) = (indented(&lines, "  "), case.sizes());
    vec![format!(
        "const once = async (n) => {{\n  const start = process.cpuUsage();\n{work}  const {{ user, system }} = process.cpuUsage(start);\n  return (user + system) / 1000;\n}};\n\
         const cost = async (n) => Math.min(await once(n), await once(n), await once(n));\n\
         const [small, large] = [await cost({small}), await cost({large})];\n\
         assert.ok(large < {MAX_COST_RATIO} * small + 5, \"{SCALE} times the input took far more than {SCALE} times as long\");"
    )]
}

fn literal(value: &Value, ty: &Type) -> String {
    let ty = ty.narrowed(value);
    let any = |value: &Value| literal(value, &Type::Any);
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(truth) => truth.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Text(text) if *ty == Type::Bytes => format!("new TextEncoder().encode({})", any(&Value::text(text))),
        Value::Text(text) => as_repetition(text)
            .map_or_else(|| json!(text).to_string(), |(piece, times)| format!("{}.repeat({times})", json!(piece))),
        Value::List(items) => {
            format!("[{}]", items.iter().enumerate().map(|(index, item)| literal(item, ty.part(index))).join(", "))
        }
        Value::Dict(fields) => {
            // Only a computed key makes `__proto__` an own property, as it is in parsed JSON.
            let key = |key: &str| if key == "__proto__" { format!("[{}]", json!(key)) } else { json!(key).to_string() };
            let fields = fields.iter().map(|(name, value)| format!("{}: {}", key(name), any(value)));
            format!("{{{}}}", fields.sorted().join(", "))
        }
        Value::Result(step) => variable(*step),
        Value::Callback(Callback::Returns(value)) => format!("() => ({})", any(value)),
        Value::Callback(Callback::Picks(0)) => "(first) => first".to_owned(),
        Value::Callback(Callback::Picks(position)) => format!("(...args) => args[{position}] ?? args[0]"),
        Value::Callback(Callback::Logs(step)) => format!("(...args) => void {}.push(args)", variable(*step)),
        Value::Callback(Callback::Completes) => {
            "(...args) => args.findLast((arg) => arg instanceof Function)?.()".to_owned()
        }
        Value::Wrapped(Wrapper::Map, text) => format!("new Map([[1, {}]])", json!(text)),
        Value::Wrapped(Wrapper::Set, text) => format!("new Set([{}])", json!(text)),
        Value::Wrapped(Wrapper::Error, text) => format!("new Error({})", json!(text)),
        Value::Repeated(value, times) if matches!(**value, Value::Text(_)) => {
            format!("{}.repeat({times})", any(value))
        }
        Value::Repeated(value, times) => format!("Array({times}).fill({}).flat()", any(value)),
        Value::Counter { stride, offset } => format!("{stride} * i + {offset}"),
    }
}
