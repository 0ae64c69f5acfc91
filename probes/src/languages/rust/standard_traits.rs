//! The calls that a type gets from the standard traits, which callers reach through operators and macros.

use super::arguments::RustArgument;
use super::call::{PublicItems, RustCall, member_path};
use super::types::RustType;
use crate::engine::program::OperationKind;
use crate::engine::program::Passing::{Exclusive, Moved, Shared};
use crate::engine::value::{IntegerType, Type};

const OPERATORS: &[(&str, &str)] = &[
    ("Add", "+"),
    ("Sub", "-"),
    ("Mul", "*"),
    ("Div", "/"),
    ("Rem", "%"),
    ("BitAnd", "&"),
    ("BitOr", "|"),
    ("BitXor", "^"),
    ("Shl", "<<"),
    ("Shr", ">>"),
];

/// `path` is `ty` as a test spells it.
pub(crate) fn standard_calls(items: &PublicItems, implemented: &RustType, ty: &RustType, path: &str) -> Vec<RustCall> {
    let (name, arguments) = implemented.parts();
    let this = |passing| RustArgument::receiver(passing, ty, path);
    let other = |passing| match arguments.first().filter(|other| other.name != "Self" && *other != ty) {
        Some(other) if passing == Shared => typed(items, &other.clone().borrowed()),
        Some(other) => typed(items, other),
        None => this(passing),
    };
    let is_wording = name == "Debug" || name == "Display" && is_error(items, &ty.name);
    let call = |function: &str, code: &str, arguments| {
        let mut call = items.call(ty, function, &ty.to_string(), code, arguments);
        call.operation.refusal = (name == "FromStr").then_some("is_err");
        call.operation.kind = if is_wording { OperationKind::Debug } else { OperationKind::Call };
        call
    };
    let sign = OPERATORS.iter().find(|(known, _)| name.strip_suffix("Assign").unwrap_or(name) == *known).map(|it| it.1);
    let function = name.replace("Assign", "_assign").to_lowercase();
    let (function, code, arguments) = match (name, sign) {
        ("Clone", _) => ("clone", "{0}.clone()".into(), vec![this(Shared)]),
        ("Default", _) => ("default", member_path(path, "default()"), vec![]),
        ("PartialEq", _) => ("eq", "{0} == {1}".into(), vec![this(Shared), other(Shared)]),
        ("PartialOrd", _) => ("partial_cmp", "{0}.partial_cmp({1})".into(), vec![this(Shared), other(Shared)]),
        ("Display", _) => {
            let mut digits = RustArgument::new("precision", &RustType::named("usize"));
            digits.parameter.ty = Type::Int(IntegerType { name: "usize", min: 0, max: 6 });
            let rounded = call("fmt", "format!(\"{:.*}\", {1}, {0})", vec![this(Shared), digits]);
            return vec![call("fmt", "{0}.to_string()", vec![this(Shared)]), rounded];
        }
        ("Debug", _) => ("fmt", "format!(\"{:?}\", {0})".into(), vec![this(Shared)]),
        ("FromStr", _) => {
            ("from_str", format!("{{0}}.parse::<{path}>()"), vec![RustArgument::new("text", &RustType::text())])
        }
        ("From", _) => ("from", member_path(path, "from({0})"), vec![other(Moved)]),
        ("FromIterator", _) => {
            let list = RustArgument::new("items", &RustType::new("Vec", arguments.to_vec()));
            ("from_iter", format!("{{0}}.into_iter().collect::<{path}>()"), vec![list])
        }
        ("Neg", _) => ("neg", "-{0}".into(), vec![this(Moved)]),
        ("Not", _) => ("not", "!{0}".into(), vec![this(Moved)]),
        (_, Some(sign)) if name.ends_with("Assign") => {
            (&*function, format!("*{{0}} {sign}= {{1}}"), vec![this(Exclusive), other(Moved)])
        }
        (_, Some(sign)) => (&*function, format!("{{0}} {sign} {{1}}"), vec![this(Moved), other(Moved)]),
        _ => return Vec::new(),
    };
    vec![call(function, &code, arguments)]
}

fn is_error(items: &PublicItems, name: &str) -> bool {
    let mut traits = items.source.named(name).filter_map(|(_, block)| block.implements.as_ref());
    name.ends_with("Error") || traits.any(|name| name.ends_with("Error"))
}

/// It names an object's type, for calls where the compiler could not infer it.
fn typed(items: &PublicItems, ty: &RustType) -> RustArgument {
    let (argument, path) = (RustArgument::new("other", ty), items.qualified(ty.referent()).unwrap_or_default());
    RustArgument { read_as: argument.read_as.replace("<_>", &format!("<{path}>")), ..argument }
}
