//! What a JavaScript or TypeScript function takes, from its declaration in the source.

use breaker_change::syntax::{Symbol, SymbolKind};
use itertools::Itertools;
use regex::regex;

use crate::engine::program::Parameter;
use crate::engine::value::Type;
use crate::languages::common::parameters::{
    BaseSignature, MAX_TYPE_DEPTH, last_name, literal_type, on_both_sides, parameter, standard_type, type_by_name,
    union,
};
use crate::source::file::SourceFile;
use crate::source::node::SyntaxNode;
use crate::source::project::{ProjectSource, SymbolInFile};
use crate::worker::{DeclaredParameter, RuntimeMember};

/// The function in the source that a member most likely is.
pub(crate) fn declaration<'a>(
    member: &RuntimeMember,
    owner: &str,
    source: &'a ProjectSource,
) -> Option<SymbolInFile<'a>> {
    let is_it = |Symbol { name, owner, .. }: &Symbol| match member.kind.as_str() {
        "class" if name == "constructor" => owner.as_ref() == Some(&member.own),
        _ => *name == member.own || *name == member.name || name == "default" && member.path == "lib",
    };
    let functions = source.symbols().filter(|(_, symbol)| symbol.kind == SymbolKind::Function && is_it(symbol));
    functions
        .min_by_key(|(_, it)| (it.owner.as_deref().unwrap_or_default() != owner, it.name != member.own, !it.public))
}

/// Those that it has on both sides.
pub(crate) fn parameters(
    member: &RuntimeMember,
    owner: &str,
    on_base: &[RuntimeMember],
    source: &ProjectSource,
) -> Vec<Parameter> {
    let old = member.among(on_base);
    let unknown = |member: &RuntimeMember| {
        let count = member.arity.clamp(usize::from(member.own.is_empty()), 4);
        vec![parameter(&DeclaredParameter::default(), Type::Any, source); count]
    };
    let declared = declaration(member, owner, source).and_then(|it| Some((it, declared_by(it, it.0, source)?)));
    let Some(((file, symbol), mut parameters)) = declared else {
        return unknown(old.filter(|old| old.arity < member.arity).unwrap_or(member));
    };
    // Another function may have taken over the name that callers use.
    let replaced = old.filter(|old| old.own != member.own || source.facts.added.contains(&symbol.name));
    let former = match (source.with_old_signature((file, symbol)), replaced) {
        (None, None) => return parameters,
        (None, Some(old)) => source.removed(&old.own).or(source.named(&old.own).find(|it| !std::ptr::eq(it.1, symbol))),
        (former, _) => former,
    };
    let before = former.and_then(|former| declared_by(former, file, source)).or(old.map(unknown));
    let Some(before) = before else { return parameters };
    // Without types, nothing stops an existing caller from leaving a new argument out.
    let has_types = file.path.extension().is_some_and(|extension| extension.contains("ts"));
    for parameter in parameters.iter_mut().skip(before.len()) {
        parameter.is_optional |= !has_types || parameter.name.starts_with("...");
    }
    let takes_more_by_position = before.iter().any(|parameter| parameter.name.starts_with("..."));
    let signature = BaseSignature { parameters: before, takes_more_by_position, takes_more_by_keyword: false };
    on_both_sides(parameters, &signature, source)
}

/// The keys of an untyped object of options are those that `reader` takes from it.
fn declared_by((file, symbol): SymbolInFile, reader: &SourceFile, source: &ProjectSource) -> Option<Vec<Parameter>> {
    let node = file.node_of(symbol)?;
    // A variable's own type says more than the function that it is given.
    let mut functions = node.list("type").chain(node.field("value")).chain(node.field("right")).chain([node]);
    let list = functions.find_map(|function| function.field("parameters"))?;
    let mut parameters = list.children().filter_map(|node| read_parameter(node, reader, source)).collect_vec();
    // Untyped code seldom says which arguments may be left out.
    for parameter in parameters.iter_mut().skip(1).filter(|it| !it.is_declared && !list.text().contains(':')) {
        parameter.is_optional |= matches!(parameter.ty, Type::Dict(_) | Type::Union(_));
    }
    Some(parameters)
}

fn read_parameter(node: SyntaxNode, reader: &SourceFile, source: &ProjectSource) -> Option<Parameter> {
    let pattern = node.field("pattern").filter(|pattern| pattern.kind() != "this")?;
    let default = node.field("value").map(SyntaxNode::text).or((node.kind() == "optional_parameter").then_some("?"));
    let declared =
        DeclaredParameter { name: pattern.text().into(), default: default.map(Into::into), ..Default::default() };
    let mut parameter = parameter(&declared, annotated(node, source, 0).unwrap_or(Type::Any), source);
    if !parameter.is_declared && regex!(r"(?i)^\{|opt|config|settings").is_match(&declared.name) {
        let after_name = reader.text.split(&declared.name).skip(1);
        let read = after_name.filter_map(|rest| rest.trim_start_matches('?').strip_prefix('.'));
        let destructured = pattern.children().filter(|_| pattern.kind() == "object_pattern").map(SyntaxNode::text);
        let keys = read.chain(destructured).filter_map(|rest| rest.split(|it: char| !it.is_alphanumeric()).next());
        let keys = keys.filter(|key| !key.is_empty()).unique();
        parameter.ty = Type::Dict(keys.map(|key| (key.to_owned(), type_by_name(key))).collect());
    } else if let ("rest_pattern", Type::List(item)) = (pattern.kind(), &parameter.ty) {
        parameter.ty = (**item).clone();
    }
    Some(parameter)
}

/// The type that a parameter or a field is annotated with.
fn annotated(node: SyntaxNode, source: &ProjectSource, depth: usize) -> Option<Type> {
    Some(read(node.list("type").next()?, source, depth))
}

fn read(node: SyntaxNode, source: &ProjectSource, depth: usize) -> Type {
    let (inner, first) = (|node| read(node, source, depth + 1), node.children().next());
    let named = |path, arguments| standard_type(path, arguments).or_else(|| defined(last_name(path), source, depth));
    let field = |member: SyntaxNode| {
        let name = member.field("name").filter(|name| name.kind() == "property_identifier")?.text().to_owned();
        let is_a_method = member.kind() == "method_signature";
        Some((name, if is_a_method { Type::Function } else { annotated(member, source, depth + 1)? }))
    };
    let ty = match node.kind() {
        _ if depth > MAX_TYPE_DEPTH => None,
        "union_type" => Some(union(node.operands(node.kind()).into_iter().map(|it| read(it, source, depth)).collect())),
        "function_type" => Some(Type::Function),
        "array_type" => first.map(|item| Type::List(inner(item).into())),
        "tuple_type" => Some(Type::Tuple(node.children().map(inner).collect())),
        "object_type" | "interface_body" => Some(Type::Dict(node.children().filter_map(field).collect())),
        "parenthesized_type" => first.map(inner),
        "readonly_type" => first.map(|list| read(list, source, depth)),
        // A mere name may be a brand, which no literal has.
        "intersection_type" => {
            let spelled_out = first.filter(|it| !it.kind().ends_with("identifier") && it.kind() != "predefined_type");
            spelled_out.map(|first| read(first, source, depth))
        }
        "generic_type" => first.and_then(|name| named(name.text(), node.list("type_arguments").map(inner).collect())),
        _ => literal_type(node.text()).or_else(|| named(node.text(), Vec::new())),
    };
    ty.unwrap_or(Type::Any)
}

/// A class, an interface or an alias of the project's own.
fn defined(name: &str, source: &ProjectSource, depth: usize) -> Option<Type> {
    let (file, symbol) = source.named(name).find(|(_, symbol)| symbol.kind == SymbolKind::Type)?;
    let node = file.node_of(symbol)?;
    match node.kind() {
        "interface_declaration" => Some(read(node.field("body")?, source, depth + 1)),
        "type_alias_declaration" => Some(read(node.field("value")?, source, depth + 1)),
        "enum_declaration" => None,
        _ => Some(Type::Object(name.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use breaker_runners::Language;

    use super::*;
    use crate::engine::value::Value;

    /// The type of each parameter of `f` that both sides have, and whether it may be left out.
    fn of_f(path: &str, base: &str, head: &str) -> Vec<(Type, bool)> {
        let (change, _scratch) = breaker_change::testing::change(&[(path, base)], &[(path, head)]);
        let source = ProjectSource::read(&change, "".into(), Language::JavaScript);
        let f = [RuntimeMember { name: "f".to_owned(), own: "f".to_owned(), ..Default::default() }];
        parameters(&f[0], "", &f, &source).into_iter().map(|it| (it.ty, it.is_optional)).collect()
    }

    #[test]
    fn annotations_lead_through_aliases_and_interfaces() {
        let code = "interface Options {\n  // a, b\n  readonly mode?: Mode;\n  tell(line: string): void }\n\
                    type Mode =\n  | 'trim'\n  | 'keep';\nclass Cart {}\n\
                    export const f = <T extends () => void>(this: T, options: Partial<Options>, // why\n\
                    cart: Cart | null, pairs?: readonly [string, number][], ...rest: boolean[]) => {};";
        let mode = Type::Union(["trim", "keep"].map(|word| Type::Exactly(Value::text(word))).into());
        let expected = [
            (Type::Dict(vec![("mode".to_owned(), mode), ("tell".to_owned(), Type::Function)]), false),
            (Type::Object("Cart".to_owned()), false),
            (Type::List(Type::Tuple(vec![Type::Text, Type::Float]).into()), true),
            (Type::Bool, false),
        ];
        assert_eq!(of_f("a.ts", code, code), expected);
        let code = "export const f: (on: boolean) => void = (...all) => {};";
        assert_eq!(of_f("a.ts", code, code), [(Type::Bool, false)]);
    }

    #[test]
    fn without_types_defaults_names_and_uses_tell() {
        let code = "exports.f = function (path, fill = '-', opts, { loose }) { return opts?.verbose; };";
        let flag = |key: &str| (Type::Dict(vec![(key.to_owned(), Type::Bool)]), true);
        assert_eq!(of_f("a.js", code, code), [(Type::Text, false), (Type::Text, true), flag("verbose"), flag("loose")]);
    }

    #[test]
    fn base_is_given_nothing_that_it_did_not_take() {
        let base = "export function f(a: string) {}";
        assert_eq!(of_f("a.ts", base, "export function f(a: string | number, b = 1) {}"), [(Type::Text, false)]);
        let unobtainable = (Parameter::unobtainable().ty, false);
        assert_eq!(of_f("a.ts", base, "export function f(a: string, b: number) {}"), [unobtainable]);
    }
}
