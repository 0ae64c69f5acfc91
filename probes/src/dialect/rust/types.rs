//! Reads the types in a Rust signature: what to pass for each, and what to put for a type parameter.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use crate::notation::{bracketed, split};
use crate::program::Passing;
use crate::value::{Integer, Type};

macro_rules! integers {
    ($($name:ident)*) => { &[$(Integer { name: stringify!($name), min: $name::MIN as i128, max: $name::MAX as i128 }),*] };
}
const INTEGERS: &[Integer] = integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 i128 isize);

/// How one argument gets from a probe to a function.
pub(super) struct Lowered {
    pub ty: Type,
    pub passing: Passing,
    /// The type that the worker reads it as.
    pub holder: String,
    /// Makes the real argument from `{}`.
    pub conversion: String,
}

/// Any type that is not recognised is taken for an object that some other call makes. The compiler then says which.
pub(super) fn lower(text: &str) -> Lowered {
    let plain = |(ty, holder), conversion: &str| Lowered {
        ty,
        passing: Passing::Position,
        holder,
        conversion: conversion.to_owned(),
    };
    let object = |passing, holder: &str, conversion: &str| Lowered {
        ty: Type::Object(String::new()),
        passing,
        holder: holder.to_owned(),
        conversion: conversion.to_owned(),
    };
    let data = |text: &str| data(text).expect("this type is data");
    if let Some(known) = self::data(text) {
        return plain(known, "{}");
    }
    let (name, arguments) = applied(text);
    match (name, &arguments[..]) {
        ("String", []) => plain(data("&str"), "String::from({})"),
        ("&String", []) => plain(data("&str"), "&String::from({})"),
        ("Cow", [.., "str"]) => plain(data("&str"), "{}.into()"),
        ("Vec", ["u8"]) => plain(data("&[u8]"), "{}.to_vec()"),
        ("Vec", ["String"]) => plain(data("Vec<&str>"), "{}.into_iter().map(String::from).collect::<Vec<_>>()"),
        ("&Path", []) => plain(data("&str"), "::std::path::Path::new({})"),
        ("PathBuf", []) => plain(data("&str"), "::std::path::PathBuf::from({})"),
        ("Duration", []) => plain(data("u64"), "::std::time::Duration::from_millis({})"),
        ("Option", _) => plain((Type::Exactly(crate::value::Value::Bool(false)), "bool".to_owned()), "None"),
        _ if let Some(integer) = name.strip_prefix("NonZero").and_then(|width| integer(&width.to_lowercase())) => {
            plain(
                (Type::Int(Integer { min: 1, ..integer }), integer.name.to_owned()),
                &format!("::std::num::{name}::new({{}}).unwrap()"),
            )
        }
        _ if text == "&mut [u8]" => plain(data("&[u8]"), "{}.to_vec().leak()"),
        _ if text.starts_with("&mut [") || text.starts_with("&[") => {
            object(Passing::Moved, "Own<_>", "vec![{}; 4].leak()")
        }
        _ if text.starts_with("&mut ") => object(Passing::Exclusive, "Mut<_>", "{}"),
        _ if text.starts_with('&') => object(Passing::Shared, "Ref<_>", "{}"),
        _ => object(Passing::Moved, "Own<_>", "{}"),
    }
}

/// A type that the worker can read from a request, and how it spells that type.
pub(super) fn data(text: &str) -> Option<(Type, String)> {
    let same = |ty| Some((ty, text.replace('&', "&'static ")));
    match text {
        "bool" => return same(Type::Bool),
        "char" => return same(Type::Char),
        "f32" | "f64" => return same(Type::Float),
        "&str" => return same(Type::Text),
        "&[u8]" => return same(Type::Bytes),
        "Vec<u8>" => return None,
        _ if let Some(integer) = integer(text) => return same(Type::Int(integer)),
        _ => {}
    }
    if let Some(referent) = text.strip_prefix('&') {
        let as_vector =
            referent.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).map(|item| format!("Vec<{item}>"));
        let (ty, holder) = data(as_vector.as_deref().unwrap_or(referent))?;
        return Some((Type::Borrowed(ty.into()), format!("&'static {holder}")));
    }
    let (name, arguments) =
        if text.starts_with('(') { ("", split(bracketed(text)?.0, ',', true)) } else { applied(text) };
    let (types, holders): (Vec<_>, Vec<_>) =
        arguments.iter().map(|argument| data(argument)).collect::<Option<Vec<_>>>()?.into_iter().unzip();
    let holders = holders.join(", ");
    let ty = match (name, &types[..]) {
        ("", [_, _]) => return Some((Type::Tuple(types), format!("({holders})"))),
        ("Option", [inner]) => Type::Optional(inner.clone().into()),
        ("Vec", [item]) => Type::List(item.clone().into()),
        ("Range" | "RangeInclusive", [of]) => Type::Range { of: of.clone().into(), inclusive: name != "Range" },
        _ => return None,
    };
    Some((ty, format!("{name}<{holders}>")))
}

fn integer(name: &str) -> Option<Integer> {
    let widest = Integer { name: "u128", min: 0, max: i128::MAX };
    INTEGERS.iter().copied().chain([widest]).find(|integer| integer.name == name)
}

/// `Vec` and `["u8"]` for `Vec<u8>`.
pub(super) fn applied(text: &str) -> (&str, Vec<&str>) {
    let (name, rest) = text.split_at(text.find('<').unwrap_or(text.len()));
    (name, bracketed(rest).map_or(Vec::new(), |(arguments, _)| split(arguments, ',', true)))
}

/// Without lifetimes and module paths, neither of which a caller has to write.
pub(super) fn bare(text: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"<'\w+(?:, ?'\w+)*>|'\w+(?: ?: ?'\w+)?(?:, ?| |\b)|\b(?:[a-z_][a-z0-9_]*::)+").unwrap()
    });
    NOISE.replace_all(text, "").into_owned()
}

/// The type parameters of a function and of its `impl`, each with its bounds, or with `=` and its value.
#[derive(Clone, Default)]
pub(super) struct Generics(BTreeMap<String, String>);

impl Generics {
    /// `list` is what stands between the angle brackets, or after `where`.
    pub(super) fn declare(&mut self, list: &str) {
        for entry in split(list, ',', true) {
            let (name, bounds) = entry.split_once(':').unwrap_or((entry, ""));
            *self.0.entry(name.trim().trim_start_matches("const ").to_owned()).or_default() += bounds;
        }
    }

    pub(super) fn bind(&mut self, parameter: &str, ty: &str) {
        self.0.entry(parameter.to_owned()).and_modify(|bounds| *bounds = format!("={ty}"));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The type with each parameter replaced: by what its bounds suggest, else by `fallback`.
    pub(super) fn instantiate(&self, text: &str, fallback: &str) -> String {
        static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bimpl .*|\b[A-Z]\w*").unwrap());
        let once = |text: &str| {
            let replace = |name: &Captures| match (name[0].strip_prefix("impl "), self.0.get(&name[0])) {
                (Some(bounds), _) => suggested(bounds, fallback),
                (_, Some(bounds)) => suggested(bounds, fallback),
                _ => name[0].to_owned(),
            };
            NAME.replace_all(text, replace).into_owned()
        };
        once(&once(&once(text))).replace("Vec<str>", "Vec<&str>")
    }
}

fn suggested(bounds: &str, fallback: &str) -> String {
    if let Some(bound) = bounds.strip_prefix('=') {
        return bound.to_owned();
    }
    let suggestion = split(bounds, '+', true).into_iter().find_map(|bound| match applied(bound) {
        ("AsRef" | "Into" | "Borrow", arguments) => Some(match *arguments.iter().exactly_one().ok()? {
            "str" | "String" | "Path" | "PathBuf" | "OsStr" | "Cow<str>" => "&str".to_owned(),
            "[u8]" | "Vec<u8>" => "&[u8]".to_owned(),
            other => other.to_owned(),
        }),
        ("IntoIterator", arguments) => Some(format!(
            "Vec<{}>",
            arguments.first().and_then(|item| item.split_once('=')).map_or(fallback, |(_, item)| item.trim())
        )),
        ("RangeBounds", arguments) => Some(format!("Range<{}>", arguments.first()?)),
        ("usize" | "u8" | "u16" | "u32" | "u64", _) => Some("2".to_owned()),
        ("bool", _) => Some("true".to_owned()),
        _ => None,
    });
    let is_unsized = bounds.contains("?Sized");
    match suggestion {
        Some(suggestion) if is_unsized => suggestion.trim_start_matches('&').to_owned(),
        Some(suggestion) => suggestion,
        None if fallback == "&str" && is_unsized => "str".to_owned(),
        None => fallback.to_owned(),
    }
}
