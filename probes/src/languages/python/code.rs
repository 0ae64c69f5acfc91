//! How Python spells values, results and assertions.

use itertools::Itertools;

use crate::engine::assertion::Assertion;
use crate::engine::context::Conventions;
use crate::engine::growth::MAX_COST_RATIO;
use crate::engine::value::{Callback, Type, Value, Wrapper, as_repetition};
use crate::languages::common::code::{DEADLINE_SECONDS, TestCase, indented, variable};
use crate::languages::common::interpreter;

pub(crate) const CONVENTIONS: Conventions = Conventions {
    synonyms: &[("True", "1"), ("False", "0"), ("frozenset", "set")],
    void_type: Some("NoneType"),
    awaitable_type: Some("coroutine"),
    ..interpreter::conventions(literal, &["None"])
};

/// For pytest.
pub(crate) fn test_body(case: &TestCase) -> Vec<String> {
    let bind = |_, name: Option<String>, code: String| name.map_or(String::new(), |name| name + " = ") + &code;
    let (mut lines, last) = case.statements(&CONVENTIONS, bind);
    let last = case.checked(&last);
    let operand = if last.contains(" in ") { format!("({last})") } else { last.clone() };
    let is_singleton = |literal: &str| matches!(literal, "True" | "False" | "None");
    lines.push(match case.assertion {
        Assertion::Equals { literal, is_strict: true, .. } if literal.parse::<f64>().is_ok() => {
            format!("assert repr({last}) == {}", quoted(literal))
        }
        Assertion::Equals { literal, .. } if is_singleton(literal) => format!("assert {operand} is {literal}"),
        Assertion::Equals { literal, .. } => format!("assert {operand} == {literal}"),
        Assertion::IsNot(literal) if is_singleton(literal) => format!("assert {operand} is not {literal}"),
        Assertion::IsNot(literal) => format!("assert {operand} != {literal}"),
        Assertion::Shows(_, text) => format!("assert {operand} == {}", quoted(text)),
        Assertion::Lacks(marker) => format!("assert {marker:?} not in str({last})"),
        Assertion::IsNotEmpty => format!("assert {last}, \"the callback was never called\""),
        Assertion::Refuses => format!("with pytest.raises(Exception):\n    {last}"),
        Assertion::Finishes => format!(
            "signal.signal(signal.SIGALRM, lambda *_: pytest.fail(\"it did not return\"))\nsignal.alarm({DEADLINE_SECONDS})\n\
             try:\n    {last}\nfinally:\n    signal.alarm(0)"
        ),
        _ if case.repeats_its_last_step() => format!("for i in range(n):\n    {last}"),
        Assertion::Survives | Assertion::Succeeds | Assertion::GrowsGently => last,
    });
    let Assertion::GrowsGently = case.assertion else { return lines };
    let (work, (small, large)) = (indented(&lines, "    "), case.sizes());
    vec![format!(
        "def work(n):\n{work}\ndef cost(n):\n    return min(timeit.repeat(lambda: work(n), timer=time.process_time, number=1, repeat=3))\n\n\
         assert cost({large}) < {MAX_COST_RATIO} * cost({small})"
    )]
}

fn literal(value: &Value, ty: &Type) -> String {
    let ty = ty.narrowed(value);
    let any = |value: &Value| literal(value, &Type::Any);
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(truth) => if *truth { "True" } else { "False" }.to_owned(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => format!("{number:?}"),
        Value::Text(text) if *ty == Type::Bytes => format!("({}).encode()", any(&Value::text(text))),
        Value::Text(text) => {
            as_repetition(text).map_or_else(|| quoted(text), |(piece, times)| format!("{} * {times}", quoted(piece)))
        }
        Value::List(items) => {
            let mut items = items.iter().enumerate().map(|(index, item)| literal(item, ty.part(index)));
            match ty {
                Type::Tuple(_) => format!("({})", items.map(|item| item + ",").join(" ")),
                _ => format!("[{}]", items.join(", ")),
            }
        }
        Value::Dict(fields) => {
            let fields = fields.iter().map(|(key, value)| format!("{}: {}", quoted(key), any(value)));
            format!("{{{}}}", fields.sorted().join(", "))
        }
        Value::Result(step) => variable(*step),
        Value::Callback(Callback::Returns(value)) => format!("lambda *args: {}", any(value)),
        Value::Callback(Callback::Picks(position)) => format!("lambda *args: args[min({position}, len(args) - 1)]"),
        Value::Callback(Callback::Logs(step)) => format!("lambda *args: {}.append(args)", variable(*step)),
        Value::Callback(Callback::Completes) => "lambda *args: None".to_owned(),
        Value::Wrapped(Wrapper::Error, text) => format!("Exception({})", quoted(text)),
        Value::Wrapped(Wrapper::Set, text) => format!("{{{}}}", quoted(text)),
        Value::Wrapped(Wrapper::Map, text) => format!("{{{}: 1}}", quoted(text)),
        Value::Repeated(value, times) => format!("{} * {times}", literal(value, ty)),
        Value::Counter { stride, offset } => format!("{stride} * i + {offset}"),
    }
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
