//! The parameters of an interpreted function: their types, and which of them base has too.

use std::sync::LazyLock;

use breaker_change::syntax::SymbolKind;
use itertools::Itertools;
use regex::Regex;

use crate::engine::program::{Parameter, Passing};
use crate::engine::value::{IntegerType, Type, Value};
use crate::source::literals::literal;
use crate::source::project::ProjectSource;
use crate::worker::DeclaredParameter;

/// Of types within types. It also ends an alias that names itself.
pub(crate) const MAX_TYPE_DEPTH: usize = 4;

/// The parameters that a function has on base.
pub(crate) struct BaseSignature {
    pub parameters: Vec<Parameter>,
    pub takes_more_by_position: bool,
    pub takes_more_by_keyword: bool,
}

/// Its type is the `annotated` one, else that of its default, else what its name suggests.
pub(crate) fn parameter(declared: &DeclaredParameter, annotated: Type, source: &ProjectSource) -> Parameter {
    let default = declared.default.as_deref().and_then(literal).filter(|default| *default != Value::Null);
    let by_default = default.as_ref().map(Value::ty).filter(|ty| *ty != Type::Dict(Vec::new()));
    let known = Some(annotated).filter(|ty| *ty != Type::Any).or(by_default);
    Parameter {
        name: declared.name.clone(),
        is_declared: known.is_some(),
        ty: known.or_else(|| namesake_class(&declared.name, source)).unwrap_or_else(|| type_by_name(&declared.name)),
        is_optional: declared.default.is_some(),
        default,
        passing: if declared.keyword { Passing::Keyword } else { Passing::Position },
    }
}

/// The standard type of this name. The languages share one list, since projects borrow the names of another's types.
pub(crate) fn standard_type(path: &str, arguments: Vec<Type>) -> Option<Type> {
    let first = arguments.first().cloned().unwrap_or(Type::Any);
    Some(match last_name(path) {
        "string" | "str" | "AnyStr" | "PathLike" => Type::Text,
        "number" | "float" => Type::Float,
        "int" => Type::Int(IntegerType::DYNAMIC),
        "boolean" | "bool" => Type::Bool,
        "bytes" | "Uint8Array" => Type::Bytes,
        "None" | "NoneType" | "null" | "undefined" => Type::Null,
        "Function" | "Callable" => Type::Function,
        "Optional" | "Partial" | "Readonly" => first,
        "Union" | "Literal" => union(arguments),
        "list" | "List" | "Array" | "ReadonlyArray" | "ArrayLike" | "Iterable" | "Sequence" | "Collection" => {
            Type::List(first.into())
        }
        "tuple" | "Tuple" => Type::Tuple(arguments),
        "dict" | "Dict" | "Mapping" | "Record" | "object" => Type::Dict(Vec::new()),
        _ => return None,
    })
}

pub(crate) fn last_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

/// The type that a literal stands for where a type is expected.
pub(crate) fn literal_type(text: &str) -> Option<Type> {
    literal(text).filter(|value| matches!(value, Value::Text(_) | Value::Int(_) | Value::Bool(_))).map(Type::Exactly)
}

/// `null` is left out: it is seldom more than a way to omit the argument.
pub(crate) fn union(mut members: Vec<Type>) -> Type {
    members.retain(|member| *member != Type::Null);
    let plain = members.iter().filter(|member| !matches!(member, Type::Any | Type::Object(_))).cloned().collect_vec();
    if plain.len() > 1 { Type::Union(plain) } else { plain.into_iter().chain(members).next().unwrap_or(Type::Any) }
}

/// A parameter called `cache` takes the project's `Cache`.
fn namesake_class(name: &str, source: &ProjectSource) -> Option<Type> {
    let mut types = source.symbols().map(|(_, symbol)| symbol).filter(|symbol| symbol.kind == SymbolKind::Type);
    let class = types.find(|ty| ty.name.eq_ignore_ascii_case(name) && ty.signature.contains("class "))?;
    Some(Type::Object(class.name.clone()))
}

/// What the name suggests, else anything.
pub(crate) fn type_by_name(name: &str) -> Type {
    static HINTS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            r"^(f|fn|cb|on[A-Z_].*)$|(?i:func|callback|handler|listener|predicate|compar|getter|done|reducer|mapper)",
            r"(?i)^(n|i|k|ms)$|size|count|index|length|limit|max|min|width|depth|num|offset|age$|timeout|precision|digits|port$",
            r"(?i)^s$|str|text|name|path|dir|url|pattern|html|version|prefix|suffix|format|word|line$|char|host",
            r"(?i)array|list|items|values|iterable|data$|lines",
            r"^(is|has|use|allow|with)[A-Z_]|(?i:strict|loose|enabled|verbose)",
        ]
        .map(|hint| Regex::new(hint).unwrap())
    });
    let types = [
        Type::Function,
        Type::Int(IntegerType::DYNAMIC),
        Type::Text,
        Type::List(Type::Union(vec![Type::Float, Type::Float, Type::Text]).into()),
        Type::Bool,
    ];
    match HINTS.iter().zip(types).find(|(hint, _)| hint.is_match(name)) {
        Some((_, ty)) => ty,
        None => Type::Union(vec![Type::Any, Type::Any, Type::Any, Type::Function]),
    }
}

/// Head's parameters, as far as base has them, since a new one has no old behaviour to keep. If head requires another,
/// then no call suits both sides.
pub(crate) fn on_both_sides(head: Vec<Parameter>, base: &BaseSignature, source: &ProjectSource) -> Vec<Parameter> {
    let mut shared = Vec::new();
    for (position, mut parameter) in head.into_iter().enumerate() {
        let (old, is_taken_anyway) = if parameter.passing == Passing::Keyword {
            let old = base.parameters.iter().find(|old| old.name == parameter.name);
            let is_old = !source.is_new_keyword(&parameter.name);
            (old, base.takes_more_by_keyword && is_old)
        } else {
            (base.parameters.get(position), base.takes_more_by_position)
        };
        match old {
            Some(old) => {
                parameter.is_optional &= old.is_optional;
                if old.is_declared && parameter.is_declared && is_widened(&old.ty, &parameter.ty) {
                    parameter.ty = old.ty.clone();
                }
            }
            None if is_taken_anyway => {}
            None if parameter.is_optional => continue,
            None => return vec![Parameter::unobtainable()],
        }
        shared.push(parameter);
    }
    shared
}

fn is_widened(old: &Type, new: &Type) -> bool {
    match (old, new) {
        (Type::Union(members), Type::Union(all)) => members.iter().all(|member| all.contains(member)),
        (_, Type::Union(all)) => all.contains(old),
        _ => false,
    }
}
