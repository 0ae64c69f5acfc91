//! Guesses, from the source, every call that a user of the crate could write. The compiler weeds out the wrong ones.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use breaker_change::syntax::{Symbol, SymbolKind};
use itertools::Itertools;
use regex::{Captures, Regex};

use super::types::{Generics, Lowered, applied, bare, data, lower};
use crate::codebase::{Codebase, Module, warns};
use crate::notation::{bracketed, split};
use crate::program::{Operation, Parameter, Passing};

/// What a type parameter is tried as when its bounds suggest nothing.
const FALLBACKS: [&str; 2] = ["u32", "&str"];

/// An operation, with the type that the worker reads each argument as.
#[derive(Clone)]
pub(super) struct Guess {
    pub operation: Operation,
    pub holders: Vec<String>,
    /// The names of the crate's types that its signature mentions.
    pub types: Vec<String>,
}

pub(super) struct Api<'a> {
    pub codebase: &'a Codebase,
    /// The public path of each item, by its file and name.
    pub paths: BTreeMap<(&'a str, &'a str), String>,
}

/// An `impl` block or a trait, for one choice of its type parameters.
#[derive(Clone, Default)]
struct Owner {
    /// Such as `Cache<u32, u32>`.
    ty: String,
    implements: Option<String>,
    generics: Generics,
}

impl<'a> Api<'a> {
    pub(super) fn guesses(&self) -> Vec<Guess> {
        let mut guesses = Vec::new();
        for (module, symbol) in self.codebase.symbols() {
            match symbol.kind {
                SymbolKind::Function if symbol.owner.is_none() => {
                    let path = self.paths.get(&(module.path.as_str(), symbol.name.as_str()));
                    guesses.extend(
                        path.into_iter()
                            .flat_map(|path| {
                                FALLBACKS.map(|fallback| self.call(symbol, path, &Owner::default(), fallback))
                            })
                            .flatten(),
                    );
                }
                SymbolKind::Impl => guesses
                    .extend(FALLBACKS.iter().flat_map(|fallback| self.of_impl(module, symbol, fallback)).flatten()),
                SymbolKind::Type if symbol.public => guesses.extend(self.of_type(module, symbol)),
                SymbolKind::Constant if symbol.public && symbol.owner.is_none() => {
                    let path = self.paths.get(&(module.path.as_str(), symbol.name.as_str()));
                    guesses.extend(path.map(|path| self.guess(&symbol.name, "", path, Vec::new(), &symbol.signature)));
                }
                _ => {}
            }
        }
        guesses.into_iter().unique_by(|guess| (guess.operation.template.clone(), guess.holders.clone())).collect()
    }

    fn path_of(&self, name: &str) -> Option<&String> {
        let items = self.codebase.named(name).map(|(module, symbol)| (module.path.as_str(), symbol.name.as_str()));
        items.filter_map(|item| self.paths.get_key_value(&item)).min().map(|(_, path)| path)
    }

    /// The type as a test must spell it. `None` if it is the crate's own and not public.
    pub(super) fn qualified(&self, ty: &str) -> Option<String> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b[A-Z]\w*").unwrap());
        let name = applied(ty.trim_start_matches('&')).0;
        let is_private = self.path_of(name).is_none()
            && self.codebase.named(name).any(|(_, symbol)| symbol.kind == SymbolKind::Type);
        (!is_private).then(|| {
            NAME.replace_all(ty, |name: &Captures| self.path_of(&name[0]).cloned().unwrap_or(name[0].to_owned()))
                .into_owned()
        })
    }

    fn of_impl(&self, module: &'a Module, block: &Symbol, fallback: &str) -> Option<Vec<Guess>> {
        let heading = bare(block.signature.split_once("impl")?.1);
        let mut owner = Owner::default();
        let (declared, rest) = if heading.starts_with('<') { bracketed(&heading)? } else { ("", heading.trim()) };
        let (rest, bounds) = rest.split_once(" where ").unwrap_or((rest, ""));
        [declared, bounds].into_iter().for_each(|list| owner.generics.declare(list));
        let (implements, ty) = rest.split_once(" for ").map_or((None, rest), |(name, ty)| (Some(name), ty));
        let (name, parameters) = applied(ty.trim());
        // An alias names the very choice of parameters that the author meant callers to use.
        let alias = self.alias_of(name).filter(|_| fallback == FALLBACKS[0] && !parameters.is_empty());
        for (parameter, argument) in parameters.iter().zip(alias.iter().flat_map(|(_, arguments)| arguments)) {
            owner.generics.bind(parameter, argument);
        }
        owner.implements = implements.map(|name| owner.generics.instantiate(name, fallback));
        owner.ty = alias.map_or_else(
            || self.without_defaults(&owner.generics.instantiate(ty.trim(), fallback)),
            |(alias, _)| alias.to_owned(),
        );
        let path = self.qualified(&owner.ty)?;

        let own_trait =
            owner.implements.as_deref().map(|name| applied(name).0).filter(|name| self.path_of(name).is_some());
        let functions = match (own_trait, &owner.implements) {
            // A trait's provided methods can be called on every implementor.
            (Some(name), _) => self
                .codebase
                .symbols()
                .map(|(_, symbol)| symbol)
                .filter(|symbol| symbol.owner.as_deref() == Some(name) && symbol.implements.is_none())
                .collect_vec(),
            (None, Some(standard)) => return Some(self.of_standard_trait(standard, &owner.ty, &path)),
            (None, None) => module
                .symbols
                .iter()
                .filter(|symbol| {
                    symbol.public
                        && symbol.owner.as_ref() == Some(&block.name)
                        && block.lines.contains(symbol.lines.start())
                })
                .collect_vec(),
        };
        let guesses = functions.into_iter().filter_map(|symbol| {
            let callee = format!("{}::{}", spelled(&path), symbol.name);
            let mut guess = if symbol.kind == SymbolKind::Constant {
                self.guess(&symbol.name, &owner.ty, &callee, Vec::new(), &symbol.signature)
            } else {
                self.call(symbol, &callee, &owner, fallback)?
            };
            guess
                .operation
                .imports
                .extend(own_trait.and_then(|name| self.path_of(name)).map(|path| format!("use {path};")));
            Some(guess)
        });
        Some(guesses.collect())
    }

    /// A public alias that fixes the type's parameters, and what it fixes them to.
    fn alias_of(&self, name: &str) -> Option<(&str, Vec<&str>)> {
        self.codebase.symbols().find_map(|(_, alias)| {
            let (target, arguments) = applied(alias.signature.strip_prefix(&format!("pub type {} = ", alias.name))?);
            (target.rsplit("::").next() == Some(name)).then_some((alias.name.as_str(), arguments))
        })
    }

    /// Leaves out the type arguments that have a default, such as a hasher.
    fn without_defaults(&self, ty: &str) -> String {
        let (name, arguments) = applied(ty);
        let declaration = self.codebase.named(name).find(|(_, symbol)| symbol.kind == SymbolKind::Type);
        let Some(declared) = declaration.map(|(_, symbol)| bare(&symbol.signature)) else { return ty.to_owned() };
        match &arguments[..applied(&declared)
            .1
            .iter()
            .take_while(|parameter| !parameter.contains('='))
            .count()
            .min(arguments.len())]
        {
            [] => name.to_owned(),
            required => format!("{name}<{}>", required.join(", ")),
        }
    }

    fn call(&self, function: &Symbol, callee: &str, owner: &Owner, fallback: &str) -> Option<Guess> {
        let signature = bare(&function.signature);
        let (modifiers, rest) = signature.split_once(&format!("fn {}", function.name))?;
        let (declared, rest) = if rest.starts_with('<') { bracketed(rest)? } else { ("", rest) };
        let (list, rest) = bracketed(rest).filter(|_| !modifiers.contains("unsafe") && !modifiers.contains("async"))?;
        let (returns, bounds) = rest.split_once("where ").unwrap_or((rest, ""));
        let mut generics = owner.generics.clone();
        [declared, bounds].into_iter().for_each(|list| generics.declare(list));
        if fallback != FALLBACKS[0] && generics.is_empty() && !list.contains("impl ") {
            return None;
        }
        let mut parameters = Vec::new();
        for parameter in split(list, ',', true) {
            let (name, ty) = parameter.split_once(':').unwrap_or((parameter, ""));
            let lowered = match name.trim_start_matches("mut ") {
                receiver if receiver.ends_with("self") => receiver_of(receiver, &owner.ty, &self.qualified(&owner.ty)?),
                _ => lower(&generics.instantiate(ty.trim(), fallback).replace("Self", &owner.ty)),
            };
            parameters.push((name.to_owned(), lowered));
        }
        let mut arguments = parameters
            .iter()
            .enumerate()
            .map(|(index, (_, lowered))| lowered.conversion.replace("{}", &format!("{{{index}}}")));
        let receiver = parameters.first().filter(|(name, _)| name.ends_with("self")).and_then(|_| arguments.next());
        let callee = receiver.map_or(callee.to_owned(), |receiver| format!("{receiver}.{}", function.name));
        let returns = returns.trim_start_matches("->").trim().trim_end_matches(';');
        let (returned, inner) = applied(returns);
        let is_iterator = returns.contains("Iterator")
            || self.codebase.named(returned).any(|(_, block)| block.implements.as_deref() == Some("Iterator"));
        let code = format!(
            "{callee}({}){}",
            arguments.join(", "),
            if is_iterator { ".take(50).collect::<Vec<_>>()" } else { "" }
        );
        let mut guess = self.guess(&function.name, &owner.ty, &code, parameters, &format!("{signature} {}", owner.ty));
        let holds_an_object =
            inner.first().is_some_and(|inner| *inner == "Self" || self.path_of(applied(inner).0).is_some());
        guess.operation.refusal = if returned.ends_with("Result") {
            Some("is_err")
        } else {
            (returned == "Option" && holds_an_object).then_some("is_none")
        };
        guess.operation.may_raise = warns(&function.docs);
        Some(guess)
    }

    /// What needs no `impl` block: derived traits, variants without fields, and public fields.
    fn of_type(&self, module: &Module, symbol: &Symbol) -> Vec<Guess> {
        static VARIANT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\s+([A-Z]\w*)(?: = [^,]+)?,").unwrap());
        static FIELD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\s+pub (\w+):").unwrap());
        let start = *symbol.lines.start() as usize - 1;
        let lines = module.text.lines().collect_vec();
        let (body, attributes) = (
            module.source_of(symbol),
            lines[..start].iter().rev().take_while(|line| line.trim_start().starts_with("#[")).join(" "),
        );
        let parameters = applied(&bare(&symbol.signature))
            .1
            .iter()
            .take_while(|parameter| !parameter.contains('='))
            .map(|_| FALLBACKS[0])
            .join(", ");
        let ty = if parameters.is_empty() { symbol.name.clone() } else { format!("{}<{parameters}>", symbol.name) };
        let ty = self.alias_of(&symbol.name).map_or(ty, |(alias, _)| alias.to_owned());
        let Some(path) = self.qualified(&ty) else { return Vec::new() };
        let derived = attributes
            .split(|letter: char| !letter.is_alphanumeric())
            .filter(|name| matches!(*name, "Clone" | "Default" | "PartialEq" | "Debug"));
        let variants = VARIANT.captures_iter(&body).map(|variant| {
            self.guess(&variant[1], &ty, &format!("{}::{}", spelled(&path), &variant[1]), Vec::new(), &ty)
        });
        let fields = FIELD.captures_iter(&body).map(|field| {
            self.guess(
                &field[1],
                &ty,
                &format!("{{0}}.{}.clone()", &field[1]),
                vec![("self".to_owned(), receiver_of("&self", &ty, &path))],
                &ty,
            )
        });
        derived.flat_map(|name| self.of_standard_trait(name, &ty, &path)).chain(variants).chain(fields).collect()
    }

    pub(super) fn guess(
        &self,
        name: &str,
        owner: &str,
        template: &str,
        parameters: Vec<(String, Lowered)>,
        signature: &str,
    ) -> Guess {
        let owner = applied(owner).0;
        let holders = parameters.iter().map(|(_, lowered)| lowered.holder.clone()).collect();
        let parameters = parameters
            .into_iter()
            .map(|(name, lowered)| Parameter { passing: lowered.passing, ..Parameter::required(&name, lowered.ty) })
            .collect();
        let title = if owner.is_empty() { name.to_owned() } else { format!("{owner}::{name}") };
        let words = signature.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let types = words
            .filter(|word| word.starts_with(char::is_uppercase) && self.path_of(word).is_some())
            .map(str::to_owned)
            .unique()
            .collect();
        Guess {
            operation: Operation {
                title,
                names: vec![name.to_owned()],
                template: template.to_owned(),
                parameters,
                ..Default::default()
            },
            holders,
            types,
        }
    }
}

/// A type in the position where a function is looked up on it.
pub(super) fn spelled(path: &str) -> String {
    if path.starts_with(['&', '[']) { format!("<{path}>") } else { path.replacen('<', "::<", 1) }
}

/// A trait that the crate implements for `str` or `&[u8]` has plain data for a receiver.
pub(super) fn receiver_of(receiver: &str, ty: &str, path: &str) -> Lowered {
    let as_data = [ty.to_owned(), format!("&{ty}")]
        .into_iter()
        .find(|ty| data(ty).is_some() || matches!(ty.as_str(), "String" | "Vec<u8>"));
    let (passing, holder) = match receiver {
        _ if let Some(ty) = as_data => return lower(&ty),
        "&mut self" => (Passing::Exclusive, "Mut"),
        _ if receiver == "&self" || ty.starts_with('&') => (Passing::Shared, "Ref"),
        _ => (Passing::Moved, "Own"),
    };
    Lowered { passing, holder: format!("{holder}<{}>", path.trim_start_matches('&')), ..lower("Object") }
}
