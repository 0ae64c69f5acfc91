//! How an argument of each Rust type gets from a probe to a function.

use super::types::RustType;
use crate::engine::program::{Parameter, Passing};
use crate::engine::value::{IntegerType, Type, Value};

macro_rules! integers {
    ($($name:ident)*) => { &[$(IntegerType { name: stringify!($name), min: $name::MIN as i128, max: $name::MAX as i128 }),*] };
}
const INTEGERS: &[IntegerType] = integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 i128 isize);

pub(crate) struct RustArgument {
    pub parameter: Parameter,
    /// The type that the worker reads it as.
    pub read_as: String,
    /// Makes the real argument from `{}`.
    pub conversion: String,
}

impl RustArgument {
    /// Any type that is not recognised is taken for an object that some other call makes. The compiler then says which.
    pub(crate) fn new(name: &str, ty: &RustType) -> Self {
        let plain = |ty, read_as: &str, conversion: &str| Self {
            parameter: Parameter::required(name, ty),
            read_as: read_as.to_owned(),
            conversion: conversion.to_owned(),
        };
        let text = |conversion| plain(Type::Text, "&'static str", conversion);
        let bytes = |conversion| plain(Type::Bytes, "&'static [u8]", conversion);
        let number = |integer: IntegerType, conversion: &str| plain(Type::Int(integer), integer.name, conversion);
        match (&*ty.to_string(), ty.parts()) {
            _ if let Some((ty, read_as)) = data(ty) => plain(ty, &read_as, "{}"),
            ("String", _) => text("String::from({})"),
            ("&String", _) => text("&String::from({})"),
            ("Cow<str>", _) => text("{}.into()"),
            ("&Path", _) => text("::std::path::Path::new({})"),
            ("PathBuf", _) => text("::std::path::PathBuf::from({})"),
            ("Vec<u8>", _) => bytes("{}.to_vec()"),
            ("&mut [u8]", _) => bytes("{}.to_vec().leak()"),
            ("Vec<String>", _) => {
                let conversion = "{}.into_iter().map(String::from).collect::<Vec<_>>()";
                plain(Type::List(Type::Text.into()), "Vec<&'static str>", conversion)
            }
            ("Duration", _) if let Some(millis) = integer("u64") => {
                number(millis, "::std::time::Duration::from_millis({})")
            }
            (_, ("Option", _)) => plain(Type::Exactly(Value::Bool(false)), "bool", "None"),
            (ty, _)
                if let Some(integer) = ty.strip_prefix("NonZero").and_then(|width| integer(&width.to_lowercase())) =>
            {
                number(IntegerType { min: 1, ..integer }, &format!("::std::num::{ty}::new({{}}).unwrap()"))
            }
            (_, ("&" | "&mut ", [slice])) if slice.name == "[]" => {
                Self { conversion: "vec![{}; 4].leak()".to_owned(), ..Self::object(name, Passing::Moved, "_") }
            }
            (_, ("&mut ", _)) => Self::object(name, Passing::Exclusive, "_"),
            (_, ("&", _)) => Self::object(name, Passing::Shared, "_"),
            _ => Self::object(name, Passing::Moved, "_"),
        }
    }

    fn object(name: &str, passing: Passing, path: &str) -> Self {
        let parameter = Parameter { passing, ..Parameter::required(name, Type::Object(String::new())) };
        Self { parameter, read_as: format!("{}<{path}>", holder(passing).unwrap_or_default()), conversion: "{}".into() }
    }

    /// `path` is `ty` as a test spells it. A trait that is implemented for `str` or `&[u8]` has data for a receiver.
    pub(crate) fn receiver(passing: Passing, ty: &RustType, path: &str) -> Self {
        let is_data = |ty: &RustType| data(ty).is_some() || matches!(&*ty.to_string(), "String" | "Vec<u8>");
        let passing = if passing == Passing::Moved && ty.name.starts_with('&') { Passing::Shared } else { passing };
        match [ty.clone(), ty.clone().borrowed()].into_iter().find(is_data) {
            Some(ty) => Self::new("self", &ty),
            None => Self::object("self", passing, path.trim_start_matches('&')),
        }
    }
}

/// The worker's type for an object that is passed in this way.
pub(crate) fn holder(passing: Passing) -> Option<&'static str> {
    match passing {
        Passing::Shared => Some("Ref"),
        Passing::Exclusive => Some("Mut"),
        Passing::Moved => Some("Own"),
        Passing::Position | Passing::Keyword => None,
    }
}

/// A type that the worker can read from a request, and how it spells that type.
fn data(ty: &RustType) -> Option<(Type, String)> {
    let text = ty.to_string();
    let same = |ty| Some((ty, text.replace('&', "&'static ")));
    match (&*text, ty.parts()) {
        ("bool", _) => same(Type::Bool),
        ("char", _) => same(Type::Char),
        ("f32" | "f64", _) => same(Type::Float),
        ("&str", _) => same(Type::Text),
        ("&[u8]", _) => same(Type::Bytes),
        ("Vec<u8>", _) => None,
        (_, (name, [])) => same(Type::Int(integer(name)?)),
        (_, ("&", [inner])) => {
            let owned = RustType::new(if inner.name == "[]" { "Vec" } else { &inner.name }, inner.arguments.clone());
            data(&owned).map(|(ty, read_as)| (Type::Borrowed(ty.into()), format!("&'static {read_as}")))
        }
        (_, (name, arguments)) => {
            let (types, read_as): (Vec<_>, Vec<_>) = arguments.iter().map(data).collect::<Option<_>>()?;
            let ty = match (name, &types[..]) {
                ("()", [_, _]) => Type::Tuple(types),
                ("Option", [inner]) => Type::Optional(inner.clone().into()),
                ("Vec", [item]) => Type::List(item.clone().into()),
                ("Range" | "RangeInclusive", [of]) => Type::Range { of: of.clone().into(), inclusive: name != "Range" },
                _ => return None,
            };
            Some((ty, RustType::new(name, read_as.iter().map(|part| RustType::named(part))).to_string()))
        }
    }
}

fn integer(name: &str) -> Option<IntegerType> {
    let widest = IntegerType { name: "u128", min: 0, max: i128::MAX };
    INTEGERS.iter().copied().chain([widest]).find(|integer| integer.name == name)
}
