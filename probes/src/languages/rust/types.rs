//! The types in a Rust signature, and what to put for a type parameter.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

use crate::source::node::SyntaxNode;

/// Deeper types are kept as text.
const MAX_DEPTH: usize = 16;
/// How many type parameters may be defined through one another.
const MAX_SUBSTITUTIONS: usize = 3;

/// A type or a bound, without lifetimes and module paths, neither of which a caller has to write.
///
/// Those that have no name are called `&`, `&mut `, `[]`, `()`, `impl` and, for an associated type, `=`.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct RustType {
    pub name: String,
    pub arguments: Vec<RustType>,
}

impl RustType {
    pub(crate) fn new(name: &str, arguments: impl IntoIterator<Item = Self>) -> Self {
        Self { name: name.to_owned(), arguments: arguments.into_iter().collect() }
    }

    pub(crate) fn named(name: &str) -> Self {
        Self::new(name, [])
    }

    pub(crate) fn borrowed(self) -> Self {
        Self::new("&", [self])
    }

    pub(crate) fn text() -> Self {
        Self::named("str").borrowed()
    }

    pub(crate) fn read(node: SyntaxNode) -> Self {
        Self::read_at(node, 0)
    }

    fn read_at(node: SyntaxNode, depth: usize) -> Self {
        let (name, parts) = match node.kind() {
            _ if depth > MAX_DEPTH => (node.text(), Vec::new()),
            "generic_type" => (node.field("type").map_or("", SyntaxNode::text), node.list("type_arguments").collect()),
            "reference_type" if node.child("mutable_specifier").is_some() => {
                ("&mut ", Vec::from_iter(node.field("type")))
            }
            "reference_type" => ("&", Vec::from_iter(node.field("type"))),
            "array_type" => ("[]", node.children().collect()),
            "tuple_type" => ("()", node.children().collect()),
            "type_binding" => ("=", Vec::from_iter(node.field("type"))),
            "abstract_type" | "bounded_type" if node.text().starts_with("impl") => {
                let bounds =
                    node.operands("bounded_type").into_iter().map(|bound| bound.field("trait").unwrap_or(bound));
                ("impl", bounds.flat_map(|bound| bound.operands("bounded_type")).collect())
            }
            _ => (node.text(), Vec::new()),
        };
        let is_a_module =
            |part: &&str| part.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '_');
        let (modules, last) = name.rsplit_once("::").unwrap_or(("", name));
        let name = modules.split("::").skip_while(is_a_module).chain([last]).join("::");
        let parts = parts.into_iter().filter(|part| part.kind() != "lifetime");
        Self { name, arguments: parts.map(|part| Self::read_at(part, depth + 1)).collect() }
    }

    pub(crate) fn parts(&self) -> (&str, &[Self]) {
        (&self.name, &self.arguments)
    }

    /// What is behind any number of `&`.
    pub(crate) fn referent(&self) -> &Self {
        if let ("&", [inner]) = self.parts() { inner.referent() } else { self }
    }

    pub(crate) fn renamed(&self, rename: &impl Fn(&str) -> Option<String>) -> Self {
        let name = rename(&self.name).unwrap_or_else(|| self.name.clone());
        Self { name, arguments: self.arguments.iter().map(|argument| argument.renamed(rename)).collect() }
    }
}

impl fmt::Display for RustType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.parts() {
            (name, []) => write!(out, "{name}"),
            (sign @ ("&" | "&mut "), [inner]) => write!(out, "{sign}{inner}"),
            ("[]", parts) => write!(out, "[{}]", parts.iter().format("; ")),
            ("()", [only]) => write!(out, "({only},)"),
            ("()", parts) => write!(out, "({})", parts.iter().format(", ")),
            (name, arguments) => write!(out, "{name}<{}>", arguments.iter().format(", ")),
        }
    }
}

/// The type parameters of an item that are no lifetimes.
pub(crate) fn type_parameters(item: SyntaxNode<'_>) -> impl Iterator<Item = SyntaxNode<'_>> {
    item.list("type_parameters").filter(|parameter| matches!(parameter.kind(), "type_parameter" | "const_parameter"))
}

/// The type parameters of a function and of its `impl`.
#[derive(Clone)]
pub(crate) struct TypeParameters {
    /// A constant's type is its one bound.
    pub bounds: BTreeMap<String, Vec<RustType>>,
    /// Those that are settled.
    pub values: BTreeMap<String, RustType>,
    /// For those whose bounds suggest nothing.
    pub fallback: RustType,
}

impl TypeParameters {
    /// One with no parameters yet, for each type that a parameter is tried as.
    pub(crate) fn choices() -> [Self; 2] {
        let empty = |fallback| Self { bounds: BTreeMap::new(), values: BTreeMap::new(), fallback };
        [RustType::named("u32"), RustType::text()].map(empty)
    }

    pub(crate) fn is_first_choice(&self) -> bool {
        self.fallback != RustType::text()
    }

    /// Adds those of a function or of an `impl`.
    pub(crate) fn with(mut self, item: SyntaxNode) -> Self {
        let clauses = item.child("where_clause").into_iter().flat_map(SyntaxNode::children);
        for parameter in type_parameters(item).chain(clauses) {
            let name = parameter.field("name").or(parameter.field("left")).map_or("", SyntaxNode::text);
            let bounds = parameter.list("bounds").chain(parameter.field("type")).map(RustType::read);
            self.bounds.entry(name.to_owned()).or_default().extend(bounds);
        }
        self
    }

    /// The type with each parameter replaced: by its value, else by what its bounds suggest, else by the fallback.
    pub(crate) fn instantiate(&self, ty: RustType) -> RustType {
        (0..MAX_SUBSTITUTIONS).fold(ty, |ty, _| self.substitute(&ty))
    }

    fn substitute(&self, ty: &RustType) -> RustType {
        match ty.parts() {
            (name, []) if let Some(value) = self.values.get(name) => value.clone(),
            (name, []) if let Some(bounds) = self.bounds.get(name) => self.suggested(bounds),
            ("impl", bounds) => self.suggested(bounds),
            ("Vec", [item]) if item.name == "str" => RustType::new("Vec", [RustType::text()]),
            (name, arguments) => RustType::new(name, arguments.iter().map(|argument| self.substitute(argument))),
        }
    }

    fn suggested(&self, bounds: &[RustType]) -> RustType {
        let suggestion = bounds.iter().find_map(|bound| match bound.parts() {
            ("AsRef" | "Into" | "Borrow", [target]) => Some(match &*target.to_string() {
                "str" | "String" | "Path" | "PathBuf" | "OsStr" | "Cow<str>" => RustType::text(),
                "[u8]" | "Vec<u8>" => RustType::new("[]", [RustType::named("u8")]).borrowed(),
                _ => target.clone(),
            }),
            ("IntoIterator", [item]) if item.name == "=" => Some(RustType::new("Vec", item.arguments.clone())),
            ("IntoIterator", _) => Some(RustType::new("Vec", [self.fallback.clone()])),
            ("RangeBounds", [end]) => Some(RustType::new("Range", [end.clone()])),
            ("usize" | "u8" | "u16" | "u32" | "u64", _) => Some(RustType::named("2")),
            ("bool", _) => Some(RustType::named("true")),
            _ => None,
        });
        let ty = suggestion.as_ref().unwrap_or(&self.fallback);
        if bounds.iter().any(|bound| bound.name == "?Sized") { ty.referent() } else { ty }.clone()
    }
}
