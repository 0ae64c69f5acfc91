//! The type of a JavaScript, TypeScript or Python parameter: from its annotation, else its default, else its name.

use std::sync::LazyLock;

use breaker_change::syntax::SymbolKind;
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;

use crate::codebase::Codebase;
use crate::notation::{self, bracketed, split};
use crate::program::{Parameter, Passing};
use crate::value::{Integer, Type, Value};

const MAX_DEPTH: usize = 4;

/// A parameter or a field, as it is written.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Declared {
    pub name: String,
    pub annotation: String,
    pub default: Option<String>,
    pub keyword: bool,
}

impl Declared {
    /// From `name?: type = default`.
    pub(super) fn parse(text: &str) -> Self {
        let sides = split(text, '=', true);
        let declaration = sides.first().copied().unwrap_or_default();
        let name = split(declaration, ':', true).first().copied().unwrap_or_default();
        let annotation = declaration.strip_prefix(name).unwrap_or_default().trim_start_matches([':', ' ']).to_owned();
        let default = sides.get(1).map(ToString::to_string).or(name.ends_with('?').then(|| "?".to_owned()));
        let name = if name.starts_with('{') { name } else { name.rsplit(' ').next().unwrap_or(name) };
        Self { name: name.trim_end_matches('?').to_owned(), annotation, default, keyword: false }
    }

    pub(super) fn parameter(&self, codebase: &Codebase) -> Parameter {
        let default = self.default.as_deref().and_then(notation::literal).filter(|default| *default != Value::Null);
        let declared = Some(read(&self.annotation, codebase, 0)).filter(|ty| *ty != Type::Any);
        let by_default = default.as_ref().map(Value::kind).filter(|ty| *ty != Type::Record(Vec::new()));
        Parameter {
            name: self.name.clone(),
            is_declared: declared.is_some() || by_default.is_some(),
            ty: declared
                .or(by_default)
                .or_else(|| namesake_class(&self.name, codebase))
                .unwrap_or_else(|| guess(&self.name)),
            is_optional: self.default.is_some(),
            default,
            passing: if self.keyword { Passing::Keyword } else { Passing::Position },
        }
    }
}

fn read(annotation: &str, codebase: &Codebase, depth: usize) -> Type {
    let text = annotation.trim().trim_start_matches("readonly ").trim_start_matches(['|', ' ']);
    let inner = |text: &str| read(text, codebase, depth + 1);
    let members = split(text, '|', true);
    if depth > MAX_DEPTH || text.is_empty() {
        return Type::Any;
    } else if members.len() > 1 {
        return union(members.iter().map(|member| read(member, codebase, depth)));
    } else if text.contains("=>") && text.starts_with(['(', '<']) {
        return Type::Function;
    } else if let Some(item) = text.strip_suffix("[]") {
        return Type::List(inner(item).into());
    } else if let Some((content, _)) = bracketed(text) {
        return match &text[..1] {
            "{" => fields(content, codebase, depth),
            "[" => Type::Tuple(split(content, ',', true).into_iter().map(inner).collect()),
            _ => inner(content),
        };
    } else if let Some(value @ (Value::Text(_) | Value::Int(_) | Value::Bool(_))) = notation::literal(text) {
        return Type::Exactly(value);
    }
    let (path, rest) = text.split_at(text.find(['<', '[']).unwrap_or(text.len()));
    let arguments = bracketed(rest).map_or(Vec::new(), |(content, _)| split(content, ',', true));
    let first = || arguments.first().map_or(Type::Any, |first| inner(first));
    match path.rsplit('.').next().unwrap_or(path) {
        "string" | "str" | "AnyStr" | "PathLike" => Type::Text,
        "number" | "float" => Type::Float,
        "int" => Type::Int(Integer::DYNAMIC),
        "boolean" | "bool" => Type::Bool,
        "bytes" | "Uint8Array" => Type::Bytes,
        "None" | "NoneType" | "null" | "undefined" => Type::Null,
        "Function" | "Callable" => Type::Function,
        "Optional" | "Partial" | "Readonly" => first(),
        "Union" | "Literal" => union(arguments.iter().map(|member| inner(member))),
        "list" | "List" | "Array" | "ReadonlyArray" | "ArrayLike" | "Iterable" | "Sequence" | "Collection" => {
            Type::List(first().into())
        }
        "tuple" | "Tuple" if !arguments.contains(&"...") => {
            Type::Tuple(arguments.iter().map(|member| inner(member)).collect())
        }
        "dict" | "Dict" | "Mapping" | "Record" | "object" => Type::Record(Vec::new()),
        name => defined(name, codebase, depth),
    }
}

/// `null` is left out: it is seldom more than a way to omit the argument.
fn union(members: impl Iterator<Item = Type>) -> Type {
    let members = members.filter(|member| *member != Type::Null).collect_vec();
    let plain = members.iter().filter(|member| !matches!(member, Type::Any | Type::Object(_))).cloned().collect_vec();
    match plain.len() {
        0 => members.into_iter().next().unwrap_or(Type::Any),
        1 => plain[0].clone(),
        _ => Type::Union(plain),
    }
}

/// A class, an interface or an alias of the project's own.
fn defined(name: &str, codebase: &Codebase, depth: usize) -> Type {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)/\*.*?\*/|//[^\n]*").unwrap());
    let Some((module, symbol)) =
        codebase.named(name).find(|(_, symbol)| matches!(symbol.kind, SymbolKind::Type | SymbolKind::Constant))
    else {
        return Type::Any;
    };
    let source = module.source_of(symbol);
    let source = COMMENT.replace_all(&source, "");
    match (symbol.signature.split(' ').find(|word| matches!(*word, "class" | "interface" | "enum")), source.find('{')) {
        (Some("class"), _) => Type::Object(name.to_owned()),
        (Some("interface"), Some(body)) => read(&source[body..], codebase, depth + 1),
        (Some(_), _) => Type::Any,
        (None, _) => split(&source, '=', true)
            .get(1)
            .map_or(Type::Any, |alias| read(alias.trim_end_matches(';'), codebase, depth + 1)),
    }
}

fn fields(body: &str, codebase: &Codebase, depth: usize) -> Type {
    let members = split(body, '\n', true)
        .into_iter()
        .flat_map(|line| split(line, ';', true))
        .flat_map(|line| split(line, ',', true));
    let field = |member: &str| {
        let member = member.trim_start_matches("readonly ");
        let (name, rest) = member.split_at(
            member.find(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|length| *length > 0)?,
        );
        let rest = rest.trim_start_matches('?');
        Some((
            name.to_owned(),
            if rest.starts_with('(') { Type::Function } else { read(rest.strip_prefix(':')?, codebase, depth + 1) },
        ))
    };
    Type::Record(members.filter_map(field).collect())
}

/// A parameter called `cache` takes the project's `Cache`.
fn namesake_class(name: &str, codebase: &Codebase) -> Option<Type> {
    let mut classes = codebase
        .symbols()
        .map(|(_, symbol)| symbol)
        .filter(|symbol| symbol.kind == SymbolKind::Type && symbol.signature.contains("class "));
    classes.find(|class| class.name.eq_ignore_ascii_case(name)).map(|class| Type::Object(class.name.clone()))
}

/// What the name suggests, else anything.
pub(super) fn guess(name: &str) -> Type {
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
        Type::Int(Integer::DYNAMIC),
        Type::Text,
        Type::List(Type::Union(vec![Type::Float, Type::Float, Type::Text]).into()),
        Type::Bool,
    ];
    match HINTS.iter().zip(types).find(|(hint, _)| hint.is_match(name)) {
        Some((_, ty)) => ty,
        None => Type::Union(vec![Type::Any, Type::Any, Type::Any, Type::Function]),
    }
}
