//! How Rust spells values, results and assertions, and how its worker is sent a program.

use itertools::Itertools;
use regex::regex;

use crate::engine::assertion::Assertion;
use crate::engine::context::Conventions;
use crate::engine::growth::{MAX_COST_RATIO, SCALE};
use crate::engine::program::{Operation, Passing, Program, Step};
use crate::engine::value::{Type, Value, as_repetition};
use crate::languages::common::code::{DEADLINE_SECONDS, TestCase, indented, variable};

pub(crate) const CONVENTIONS: Conventions = Conventions {
    literal,
    nulls: &["None"],
    synonyms: &[],
    void_type: None,
    missing_field_type: None,
    awaitable_type: None,
    is_text_type: |ty| ["str", "String", "string", "str>"].iter().any(|name| ty.ends_with(name)),
    is_static: |ty| ty.contains("::"),
    accidents: &["panic"],
    absences: &[],
    certain_bugs: &[],
    is_likely_bug: |_, message| {
        let signs = ["out of bounds", "out of range", "char boundary", "by zero", "subtract with overflow", "unwrap()"];
        signs.iter().any(|words| message.contains(words))
    },
    // A panic's message starts with its place.
    error_symptom: |_, message| message.lines().next().unwrap_or_default().to_owned(),
};

pub(crate) fn test_body(case @ TestCase { operations, program, assertion, .. }: &TestCase) -> Vec<String> {
    let refusal = |step: usize| operations[program.steps[step].operation].refusal;
    let unwrapped =
        |step, code: &str| if refusal(step).is_some() { format!("{code}.unwrap()") } else { code.to_owned() };
    let bind = |step, name: Option<String>, code: String| {
        let mutable = if program.passes(operations, step, Passing::Exclusive) { "mut " } else { "" };
        name.map_or(String::new(), |name| format!("let {mutable}{name} = ")) + &unwrapped(step, &code) + ";"
    };
    let (mut lines, last) = case.statements(&CONVENTIONS, bind);
    let result = unwrapped(lines.len(), &last);
    lines.push(match (assertion, refusal(lines.len())) {
        (Assertion::Equals { ty, literal, .. }, _) => equality(&result, ty, literal),
        (Assertion::Shows(_, text), _) => format!("assert_eq!({}, {text:?});", case.checked(&result)),
        (Assertion::IsNot(literal), _) => format!("assert_ne!(format!(\"{{:?}}\", {result}), {literal:?});"),
        (Assertion::Lacks(marker), _) => format!("assert!(!format!(\"{{:?}}\", {result}).contains({marker:?}));"),
        (Assertion::Refuses, Some(refusal)) => format!("assert!({last}.{refusal}());"),
        (Assertion::Succeeds, Some("is_err")) => format!("assert!({last}.is_ok());"),
        (Assertion::Succeeds, Some(_)) => format!("assert!({last}.is_some());"),
        _ if case.repeats_its_last_step() => format!("for i in 0..n {{\n    let _ = {last};\n}}"),
        _ => format!("let _ = {last};"),
    });
    let lines = lines.iter().map(|line| without_needless_borrows(line)).collect_vec();
    let (work, (small, large)) = (indented(&lines, "    "), case.sizes());
    match assertion {
        Assertion::Finishes => vec![format!(
            "let (done, finished) = std::sync::mpsc::channel();\nstd::thread::spawn(move || {{\n{work}    done.send(()).unwrap();\n}});\n\
             finished.recv_timeout(std::time::Duration::from_secs({DEADLINE_SECONDS})).expect(\"it did not return\");"
        )],
        Assertion::GrowsGently => vec![format!(
            "let once = |n: usize| {{\n    let start = std::time::Instant::now();\n{work}    start.elapsed()\n}};\n\
             let cost = |n| once(n).min(once(n)).min(once(n));\n\
             assert!(cost({large}) < {MAX_COST_RATIO} * cost({small}), \"{SCALE} times the input took far more than {SCALE} times as long\");"
        )],
        _ => lines,
    }
}

pub(super) fn equality(result: &str, ty: &str, literal: &str) -> String {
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

/// Method calls and operators borrow by themselves.
fn without_needless_borrows(code: &str) -> String {
    regex!(r"\*&mut (v[0-9]+)|&(?:mut )?(v[0-9]+\.)").replace_all(code, "$1$2").into_owned()
}

fn literal(value: &Value, ty: &Type) -> String {
    let list =
        |items: &[Value]| items.iter().enumerate().map(|(index, item)| literal(item, ty.part(index))).collect_vec();
    match (ty, value) {
        (Type::Optional(_), Value::Null) => "None".to_owned(),
        (Type::Optional(inner), _) => format!("Some({})", literal(value, inner)),
        (Type::Borrowed(inner), _) if matches!(**inner, Type::Range { .. }) => {
            format!("&({})", literal(value, inner))
        }
        (Type::Borrowed(inner), _) => format!("&{}", literal(value, inner)),
        (Type::Bytes, Value::Text(text)) if as_repetition(text).is_none() => {
            format!("(&b\"{}\"[..])", text.as_bytes().escape_ascii())
        }
        (Type::Bytes, _) => format!("{}.as_bytes()", literal(value, &Type::Text)),
        (Type::Char, Value::Text(text)) => format!("{:?}", text.chars().next().unwrap_or_default()),
        (Type::Text, Value::Result(step)) => format!("(&*{})", variable(*step)),
        (_, Value::Result(step)) => variable(*step),
        (_, Value::Text(text)) => as_repetition(text).map_or_else(
            || format!("{text:?}"),
            |(piece, times)| literal(&Value::Repeated(Value::text(piece).into(), times), ty),
        ),
        // Leaked, because a result may borrow from it.
        (_, Value::Repeated(piece, times)) if matches!(**piece, Value::Text(_)) => {
            format!("(&*{}.repeat({times}).leak())", literal(piece, ty))
        }
        (_, Value::Repeated(items, times)) => format!("{}.repeat({times})", literal(items, ty)),
        (Type::Float, Value::Int(number)) => format!("{:?}", *number as f64),
        // The suffix settles a type parameter. Those are never tried as `usize`.
        (Type::Int(integer), Value::Int(number)) if integer.name != "usize" => format!("{number}{}", integer.name),
        (Type::Int(integer), Value::Counter { stride, offset }) => {
            format!("({stride} * i + {offset}) as {}", integer.name)
        }
        (Type::Range { inclusive, .. }, Value::List(ends)) => list(ends).join(if *inclusive { "..=" } else { ".." }),
        (Type::Tuple(_), Value::List(items)) => format!("({})", list(items).join(", ")),
        (_, Value::List(items)) => format!("vec![{}]", list(items).join(", ")),
        (_, Value::Bool(truth)) => truth.to_string(),
        (_, Value::Int(number)) => number.to_string(),
        (_, Value::Float(number)) => format!("{number:?}"),
        _ => "Default::default()".to_owned(),
    }
}

pub(crate) fn request(operations: &[Operation], program: &Program, millis: u64) -> String {
    let step = |step: &Step| {
        let given = operations[step.operation].parameters.iter().zip(&step.arguments);
        let mut arguments = given.filter_map(|(parameter, value)| Some(words(value.as_ref()?, &parameter.ty)));
        format!("{} {} {}", step.operation, step.times, arguments.join(" "))
    };
    format!("{millis} {}", program.steps.iter().map(step).join(";"))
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
