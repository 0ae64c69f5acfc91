//! What a package's source says of its exports: which modules to import, and what each function takes.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use breaker_change::syntax::{Symbol, SymbolKind};
use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;

use super::JavaScript;
use crate::base_inputs::Signature;
use crate::codebase::Module;
use crate::dialect::annotation::{Declared, guess};
use crate::dialect::{Member, Setting};
use crate::notation::{bracketed, split};
use crate::program::Parameter;
use crate::value::Type;

const MAX_MODULES: usize = 8;

impl JavaScript<'_> {
    /// The function in the source that a member most likely is.
    pub(super) fn declaration(&self, member: &Member, owner: &str) -> Option<(&Module, &Symbol)> {
        let is_it = |symbol: &Symbol| match member.kind.as_str() {
            "class" if symbol.name == "constructor" => symbol.owner.as_ref() == Some(&member.own),
            _ => {
                symbol.name == member.own
                    || symbol.name == member.name
                    || symbol.name == "default" && member.path == "lib"
            }
        };
        let functions =
            self.setting.codebase.symbols().filter(|(_, symbol)| symbol.kind == SymbolKind::Function && is_it(symbol));
        functions.min_by_key(|(_, symbol)| {
            (symbol.owner.as_deref().unwrap_or_default() != owner, symbol.name != member.own, !symbol.public)
        })
    }

    /// Those that it has on both sides.
    pub(super) fn parameters(&self, member: &Member, owner: &str, on_base: &[Member]) -> Vec<Parameter> {
        let (codebase, old) = (self.setting.codebase, member.among(on_base));
        let unknown = |member: &Member| {
            (0..member.arity.clamp(usize::from(member.own.is_empty()), 4))
                .map(|_| Declared::default().parameter(codebase))
                .collect_vec()
        };
        let declared = self
            .declaration(member, owner)
            .and_then(|(module, symbol)| Some((module, symbol, self.parameters_in(&symbol.signature, module)?)));
        let Some((module, symbol, mut parameters)) = declared else {
            return unknown(old.filter(|old| old.arity < member.arity).unwrap_or(member));
        };
        let before = match codebase.base_inputs.old_signature(module, symbol) {
            Some(signature) => self.parameters_in(signature, module).or_else(|| old.map(unknown)),
            // Another function has taken over the name that callers use.
            None => old
                .filter(|old| old.own != member.own || codebase.is_added(std::slice::from_ref(&symbol.name)))
                .map(|old| {
                    let mut symbols = codebase.removed.iter().chain(codebase.named(&old.own).map(|(_, symbol)| symbol));
                    let former = symbols.find(|former| former.name == old.own && !std::ptr::eq(*former, symbol));
                    former
                        .and_then(|former| self.parameters_in(&former.signature, module))
                        .unwrap_or_else(|| unknown(old))
                }),
        };
        let Some(before) = before else { return parameters };
        // Without types, nothing stops an existing caller from leaving a new argument out.
        let has_types = module.path.extension().is_some_and(|extension| extension.contains("ts"));
        for parameter in parameters.iter_mut().skip(before.len()) {
            parameter.is_optional |= !has_types || parameter.name.starts_with("...");
        }
        let takes_more_by_position = before.iter().any(|parameter| parameter.name.starts_with("..."));
        let signature = Signature { parameters: before, takes_more_by_position, takes_more_by_keyword: false };
        codebase.base_inputs.shared(parameters, &signature)
    }

    fn parameters_in(&self, signature: &str, module: &Module) -> Option<Vec<Parameter>> {
        let (list, _) = bracketed(&signature[signature.find('(')?..])?;
        let declared =
            split(list, ',', true).into_iter().map(Declared::parse).filter(|declared| declared.name != "this");
        let is_typed = list.contains(':');
        let mut parameters = declared.map(|declared| self.parameter(&declared, module)).collect_vec();
        // Untyped code seldom says which arguments may be left out.
        parameters.iter_mut().skip(1).filter(|parameter| !is_typed && !parameter.is_declared).for_each(|parameter| {
            parameter.is_optional |= matches!(parameter.ty, Type::Record(_) | Type::Union(_));
        });
        Some(parameters)
    }

    fn parameter(&self, declared: &Declared, module: &Module) -> Parameter {
        static OPTIONS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)^\{|opt|config|settings").unwrap());
        let mut parameter = declared.parameter(self.setting.codebase);
        if !parameter.is_declared && OPTIONS.is_match(&declared.name) {
            let read = module
                .text
                .match_indices(&declared.name)
                .filter_map(|(at, name)| module.text[at + name.len()..].trim_start_matches('?').strip_prefix('.'));
            let destructured = bracketed(&declared.name).map_or(Vec::new(), |(keys, _)| split(keys, ',', false));
            let keys = read
                .chain(destructured)
                .filter_map(|rest| rest.split(|letter: char| !letter.is_alphanumeric()).next())
                .filter(|key| !key.is_empty());
            parameter.ty = Type::Record(keys.unique().map(|key| (key.to_owned(), guess(key))).collect());
        } else if let (true, Type::List(item)) = (declared.name.starts_with("..."), &parameter.ty) {
            parameter.ty = (**item).clone();
        }
        parameter
    }
}

/// The package's front door, and the changed modules that nothing else in it imports.
pub(super) fn entry_modules<'a>(setting: &Setting<'a>) -> Vec<&'a Module> {
    let modules = &setting.codebase.modules;
    let manifest: serde_json::Value = setting
        .tree
        .text(setting.project.dir().join("package.json"))
        .and_then(|text| serde_json::from_str(&text).ok())
        .unwrap_or_default();
    let declared = ["source", "main", "module", "exports"].iter().filter_map(|key| manifest[key].as_str());
    let doors = declared
        .chain(["src/index", "index", "lib/index", "source/index", "src/main"])
        .map(|door| setting.project.dir().join(door.trim_start_matches("./")).with_extension(""));
    let door = doors.filter_map(|door| modules.iter().find(|module| module.path.with_extension("") == door)).next();
    let imported: BTreeSet<&str> = modules
        .iter()
        .flat_map(|module| &module.symbols)
        .flat_map(|symbol| &symbol.strings)
        .filter(|text| text.starts_with('.'))
        .filter_map(|path| Utf8Path::new(path).file_stem())
        .collect();
    let is_root = |module: &&Module| {
        module.is_changed
            && (door.is_none()
                || module.path.file_stem().is_some_and(|stem| stem != "index" && !imported.contains(stem)))
    };
    let importable = door
        .into_iter()
        .chain(modules.iter().filter(is_root))
        .filter(|module| setting.project.import_name(setting.tree, &module.path, &module.path).is_some());
    importable.unique_by(|module| &module.path).take(MAX_MODULES).collect()
}
