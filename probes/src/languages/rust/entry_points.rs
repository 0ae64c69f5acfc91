//! Guesses, from the source, every call that a user of the crate could write. The compiler weeds out the wrong ones.

use std::collections::BTreeMap;

use breaker_change::syntax::{Symbol, SymbolKind};
use itertools::Itertools;

use super::arguments::RustArgument;
use super::call::{PublicItems, PublicPaths, RustCall, member_path};
use super::standard_traits::standard_calls;
use super::types::{RustType, TypeParameters, type_parameters};
use crate::engine::program::Passing;
use crate::source::facts::{warns, words};
use crate::source::node::SyntaxNode;
use crate::source::project::{ProjectSource, SymbolInFile};

/// Compile time grows with each, so those furthest from the change are left out.
const MAX_CALLS: usize = 320;

/// The calls that are nearest to the change, and those that make what they need.
pub(crate) fn entry_points<'a>(source: &'a ProjectSource, paths: PublicPaths<'a>) -> Vec<RustCall> {
    let calls = all_calls(&PublicItems { source, paths });
    let distance = |call: &RustCall| source.facts.distance(&call.operation.names);
    let needs = calls.iter().flat_map(|call| call.types.iter().filter_map(move |ty| Some((ty, distance(call)?))));
    let needed = needs.into_grouping_map().min();
    // Within a rank, each name has a turn before any has a second.
    let mut turns = BTreeMap::<&str, usize>::new();
    let ranked = calls.iter().map(|call| {
        let detour = if call.operation.receiver().is_none() { 1 } else { 3 };
        let as_supplier = call.types.iter().filter_map(|ty| Some(needed.get(ty)? + detour));
        let turn = *turns.entry(&call.operation.names[0]).and_modify(|turn| *turn += 1).or_default();
        (as_supplier.chain(distance(call)).min().map_or(usize::MAX, |rank| rank + turn / 6), call)
    });
    ranked.sorted_by_key(|(rank, _)| *rank).take(MAX_CALLS).map(|(_, call)| call.clone()).collect()
}

fn all_calls(items: &PublicItems) -> Vec<RustCall> {
    let calls = items.source.symbols().flat_map(|declared @ (file, symbol)| {
        let path = items.paths.get(&(file.path.as_str(), symbol.name.as_str())).filter(|_| symbol.owner.is_none());
        let choices = TypeParameters::choices().into_iter();
        match (symbol.kind, path) {
            (SymbolKind::Impl, _) => choices.filter_map(|choice| of_impl(items, declared, choice)).concat(),
            (SymbolKind::Type, _) if symbol.public => of_type(items, declared).unwrap_or_default(),
            (SymbolKind::Function | SymbolKind::Constant, Some(path)) => {
                choices.filter_map(|choice| of_item(items, declared, path, &RustType::default(), choice)).collect()
            }
            _ => Vec::new(),
        }
    });
    calls.unique_by(|call| (call.operation.template.clone(), call.read_as.clone())).collect()
}

fn of_impl(items: &PublicItems, (file, block): SymbolInFile, choice: TypeParameters) -> Option<Vec<RustCall>> {
    let node = file.node_of(block)?;
    let (mut generics, written) = (choice.with(node), RustType::read(node.field("type")?));
    // An alias names the very choice of parameters that the author meant callers to use.
    let alias = alias_of(items, &written.name).filter(|_| generics.is_first_choice() && !written.arguments.is_empty());
    let mut ty = generics.instantiate(written.clone());
    if let Some((alias, target)) = alias {
        let settled = written.arguments.into_iter().map(|parameter| parameter.name).zip(target.arguments);
        (generics.values, ty) = (settled.filter(|(name, _)| generics.bounds.contains_key(name)).collect(), alias);
    } else if let Some(declared) = items.source.named(&ty.name).find(|(_, symbol)| symbol.kind == SymbolKind::Type) {
        ty.arguments.truncate(required_parameters(declared.0.node_of(declared.1)?));
    }
    let path = items.qualified(&ty)?;
    let implemented = node.field("trait").map(|name| generics.instantiate(RustType::read(name)));
    let trait_path = implemented.as_ref().and_then(|it| items.path_of(&it.name));
    let members = match implemented {
        Some(standard) if trait_path.is_none() => return Some(standard_calls(items, &standard, &ty, &path)),
        // A trait's provided methods can be called on every implementor.
        Some(own) => {
            let in_trait = |it: &Symbol| it.owner.as_ref() == Some(&own.name) && it.implements.is_none();
            items.source.symbols().filter(|(_, symbol)| in_trait(symbol)).collect_vec()
        }
        None => {
            let inside = file.symbols.iter().filter(|symbol| block.bytes.contains(&symbol.bytes.start));
            inside.filter(|it| it.public && it.owner.as_ref() == Some(&block.name)).map(|it| (file, it)).collect()
        }
    };
    generics.values.insert("Self".to_owned(), ty.clone());
    let calls = members.into_iter().filter_map(|member| {
        let mut call = of_item(items, member, &member_path(&path, &member.1.name), &ty, generics.clone())?;
        call.operation.imports.extend(trait_path.map(|path| format!("use {path};")));
        Some(call)
    });
    Some(calls.collect())
}

/// A public alias that fixes the parameters of the type of this name, and what it stands for.
fn alias_of(items: &PublicItems, name: &str) -> Option<(RustType, RustType)> {
    let mut types = items.source.symbols().filter(|(_, it)| it.kind == SymbolKind::Type && it.mentions.contains(name));
    types.find_map(|(file, alias)| {
        let node = file.node_of(alias).filter(|node| alias.public && node.field("type_parameters").is_none())?;
        let target = RustType::read(node.field("type").filter(|target| target.kind() == "generic_type")?);
        (target.name == name).then(|| (RustType::named(&alias.name), target))
    })
}

/// How many type parameters come before those that have a default, such as a hasher.
fn required_parameters(declaration: SyntaxNode) -> usize {
    type_parameters(declaration).take_while(|it| it.field("default_type").or(it.field("value")).is_none()).count()
}

/// A function or a constant. `owner` has no name if it stands alone.
fn of_item(
    items: &PublicItems,
    (file, symbol): SymbolInFile,
    path: &str,
    owner: &RustType,
    outer: TypeParameters,
) -> Option<RustCall> {
    if symbol.kind == SymbolKind::Constant {
        return Some(items.call(owner, &symbol.name, &symbol.signature, path, Vec::new()));
    }
    let node = file.node_of(symbol)?;
    let (list, generics) = (node.field("parameters")?, outer.with(node));
    let modifiers = node.child("function_modifiers").map_or("", SyntaxNode::text);
    let is_generic = !generics.bounds.is_empty() || list.text().contains("impl ");
    if modifiers.contains("unsafe") || modifiers.contains("async") || !is_generic && !generics.is_first_choice() {
        return None;
    }
    let mut arguments = Vec::new();
    for parameter in list.children().filter(|child| matches!(child.kind(), "self_parameter" | "parameter")) {
        let name = parameter.field("pattern").map_or("self", SyntaxNode::text);
        let passing = match (parameter.text().starts_with('&'), parameter.child("mutable_specifier")) {
            (true, Some(_)) => Passing::Exclusive,
            (true, None) => Passing::Shared,
            (false, _) => Passing::Moved,
        };
        arguments.push(match name {
            "self" => RustArgument::receiver(passing, owner, &items.qualified(owner)?),
            _ => RustArgument::new(name, &generics.instantiate(RustType::read(parameter.field("type")?))),
        });
    }
    let is_a_method = arguments.first().is_some_and(|first| first.parameter.name == "self");
    let callee = if is_a_method { format!("{{0}}.{}", symbol.name) } else { path.to_owned() };
    let places = (usize::from(is_a_method)..arguments.len()).map(|index| format!("{{{index}}}")).join(", ");
    let returns = node.field("return_type").map(RustType::read).unwrap_or_default();
    let is_iterator = returns.to_string().contains("Iterator")
        || items.source.named(&returns.name).any(|(_, block)| block.implements.as_deref() == Some("Iterator"));
    let code = format!("{callee}({places}){}", if is_iterator { ".take(50).collect::<Vec<_>>()" } else { "" });
    let mut call = items.call(owner, &symbol.name, &format!("{} {owner}", symbol.signature), &code, arguments);
    call.operation.refusal = match returns.parts() {
        (name, _) if name.ends_with("Result") => Some("is_err"),
        ("Option", [inner]) if inner.name == "Self" || items.path_of(&inner.name).is_some() => Some("is_none"),
        _ => None,
    };
    call.operation.may_raise = warns(&symbol.docs);
    Some(call)
}

/// What needs no `impl` block: derived traits, variants without fields, and public fields.
fn of_type(items: &PublicItems, (file, symbol): SymbolInFile) -> Option<Vec<RustCall>> {
    let node = file.node_of(symbol)?;
    let [TypeParameters { fallback, .. }, _] = TypeParameters::choices();
    let plain = RustType::new(&symbol.name, vec![fallback; required_parameters(node)]);
    let ty = alias_of(items, &symbol.name).map_or(plain, |(alias, _)| alias);
    let path = items.qualified(&ty)?;
    let above = std::iter::successors(node.0.prev_sibling(), tree_sitter::Node::prev_sibling);
    let attributes = above.filter(|above| !above.is_extra()).take_while(|above| above.kind() == "attribute_item");
    let derived = attributes.flat_map(|attribute| words(SyntaxNode(attribute, &file.text).text()));
    let derived = derived.filter(|name| matches!(&**name, "Clone" | "Default" | "PartialEq" | "Debug"));
    let members = node.list("body").filter_map(|member| {
        let name = member.field("name")?.text();
        let (code, arguments) = match member.kind() {
            "enum_variant" if member.field("body").is_none() => (member_path(&path, name), vec![]),
            "field_declaration" if member.child("visibility_modifier")?.text() == "pub" => {
                (format!("{{0}}.{name}.clone()"), vec![RustArgument::receiver(Passing::Shared, &ty, &path)])
            }
            _ => return None,
        };
        Some(items.call(&ty, name, &ty.to_string(), &code, arguments))
    });
    Some(derived.flat_map(|name| standard_calls(items, &RustType::named(&name), &ty, &path)).chain(members).collect())
}

#[cfg(test)]
mod tests {
    use breaker_runners::Language;

    use super::*;

    /// Each call, the types that the worker reads for it, and how it refuses.
    fn calls(code: &str) -> Vec<String> {
        let (change, _scratch) = breaker_change::testing::change(&[], &[("src/lib.rs", code)]);
        let source = &ProjectSource::read(&change, "".into(), Language::Rust);
        let public = source.symbols().filter(|(_, symbol)| symbol.public && symbol.owner.is_none());
        let paths = public.map(|(file, it)| ((file.path.as_str(), &*it.name), format!("k::{}", it.name))).collect();
        let describe = |RustCall { operation, read_as, .. }: RustCall| {
            [operation.template].into_iter().chain(read_as).chain(operation.refusal.map(str::to_owned)).join(" | ")
        };
        all_calls(&PublicItems { source, paths }).into_iter().map(describe).collect()
    }

    #[test]
    fn arguments_follow_from_types_and_bounds() {
        let code = "pub fn a<'x>(text: Cow<'x, str>, // why, and (how\n at: &'x [(u8, char)]) -> io::Result<()> {}
            pub fn b<I, S>(parts: I, path: impl AsRef<Path> + Send) where I: IntoIterator<Item = S>, S: AsRef<[u8]> {}
            pub fn c<T: ?Sized>(item: &T, width: std::num::NonZeroU8) -> impl Iterator<Item = u8> {}
            pub unsafe fn d() {} pub async fn e() {} fn f() {}";
        let c = "k::c({0}, ::std::num::NonZeroU8::new({1}).unwrap()).take(50).collect::<Vec<_>>()";
        let expected = [
            "k::a({0}.into(), {1}) | &'static str | &'static Vec<(u8, char)> | is_err",
            "k::b({0}, {1}) | Vec<&'static [u8]> | &'static str",
            &format!("{c} | &'static u32 | u8"),
            &format!("{c} | &'static str | u8"),
        ];
        assert_eq!(calls(code), expected);
    }

    #[test]
    fn a_type_is_tried_as_its_alias_and_without_its_defaults() {
        let code = "pub struct Map<K, S = Hasher>(K, S); pub type Names = Map<char>;
            impl<K, S> Map<K, S> { pub fn take(&mut self, key: K) -> Option<Self> {} fn hidden(self) {} }";
        let expected = [
            "{0}.take({1}) | Mut<k::Names> | char | is_none",
            "{0}.take({1}) | Mut<k::Map<&str>> | &'static str | is_none",
        ];
        assert_eq!(calls(code), expected);
    }

    #[test]
    fn traits_variants_and_fields_can_be_called() {
        let code = "#[derive(Default)]\npub struct Cart { pub total: u8, pub(crate) tax: u8 }
            pub enum Size { Small, Other(u8), Large = 2 }
            impl std::ops::AddAssign<Size> for Cart {}
            pub trait Shout { fn shout(&self); } impl Shout for str {}";
        let expected = [
            "k::Cart::default()",
            "{0}.total.clone() | Ref<k::Cart>",
            "k::Size::Small",
            "k::Size::Large",
            "*{0} += {1} | Mut<k::Cart> | Own<k::Size>",
            "{0}.shout() | &'static str",
        ];
        assert_eq!(calls(code), expected);
    }
}
