//! Keeps calls to what base took. A parameter or an option that the change adds has no old behaviour to keep.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use breaker_change::syntax::{self, Symbol, SymbolKind};
use breaker_change::{Change, ChangeKind};
use breaker_runners::Language;
use camino::Utf8PathBuf;
use regex::Regex;

use super::codebase::Module;
use super::program::{Parameter, Passing, Program};
use super::value::{Type, Value};

pub(super) struct BaseInputs {
    /// By the file, the owner and the name of each function whose signature changed.
    old_signatures: BTreeMap<(Utf8PathBuf, Option<String>, String), String>,
    /// The keys that the changed code reads on head, and never names on base.
    new_keys: BTreeSet<String>,
    /// The same, for the words in its signatures.
    new_parameters: BTreeSet<String>,
}

/// The parameters that a function has on base.
pub(super) struct Signature {
    pub parameters: Vec<Parameter>,
    pub takes_more_by_position: bool,
    pub takes_more_by_keyword: bool,
}

impl BaseInputs {
    pub(super) fn read(change: &Change, modules: &[Module]) -> Self {
        let old_signatures = change.symbols.iter().filter_map(|changed| {
            let Symbol { owner, name, .. } = &changed.symbol;
            Some(((changed.file.clone(), owner.clone(), name.clone()), changed.old_signature.clone()?))
        });
        let changed = change.symbols.iter().filter(|changed| changed.symbol.kind != SymbolKind::TopLevel);
        let on_head =
            changed.clone().filter(|changed| changed.change_kind != ChangeKind::Removed).filter_map(|changed| {
                let module = modules.iter().find(|module| module.path == changed.file)?;
                Some(keys_read(&changed.symbol, &module.source_of(&changed.symbol)))
            });
        let mut old_words = BTreeSet::new();
        let names: BTreeSet<_> = changed.map(|changed| &changed.symbol.name).collect();
        for path in change.files.iter().map(|file| file.old_path.as_ref().unwrap_or(&file.path)) {
            let Some(language) = Language::of(path).filter(|language| *language != Language::Rust) else { continue };
            let on_base = syntax::symbols(language, &change.base.text(path).unwrap_or_default());
            for symbol in on_base.iter().filter(|symbol| names.contains(&symbol.name)) {
                old_words.extend(symbol.mentions.iter().chain(&symbol.strings).cloned());
            }
        }
        // A `__proto__` key is an attacker's, and not an option.
        let is_new = |word: &String| word != "__proto__" && !old_words.contains(word);
        let in_signatures = change.symbols.iter().flat_map(|changed| words(&changed.symbol.signature));
        Self {
            old_signatures: old_signatures.collect(),
            new_keys: on_head.flatten().filter(is_new).collect(),
            new_parameters: in_signatures.filter(is_new).collect(),
        }
    }

    pub(super) fn old_signature(&self, module: &Module, symbol: &Symbol) -> Option<&String> {
        self.old_signatures.get(&(module.path.clone(), symbol.owner.clone(), symbol.name.clone()))
    }

    pub(super) fn without_new_keys(&self, mut program: Program) -> Program {
        for argument in program.steps.iter_mut().flat_map(|step| &mut step.arguments).flatten() {
            argument.each_mut(&mut |value| {
                if let Value::Record(fields) = value {
                    fields.retain(|(key, _)| !self.new_keys.contains(key));
                }
            });
        }
        program
    }

    /// Head's parameters, as far as base has them. If head requires another, then no call suits both sides.
    pub(super) fn shared(&self, head: Vec<Parameter>, base: &Signature) -> Vec<Parameter> {
        let mut shared = Vec::new();
        for (position, mut parameter) in head.into_iter().enumerate() {
            let (old, is_taken_anyway) = if parameter.passing == Passing::Keyword {
                let old = base.parameters.iter().find(|old| old.name == parameter.name);
                let is_old = !self.new_keys.contains(&parameter.name) && !self.new_parameters.contains(&parameter.name);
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
}

fn is_widened(old: &Type, new: &Type) -> bool {
    match (old, new) {
        (Type::Union(members), Type::Union(all)) => members.iter().all(|member| all.contains(member)),
        (_, Type::Union(all)) => all.contains(old),
        _ => false,
    }
}

/// The words that a function takes from an object or a dictionary, in its signature or in its code.
fn keys_read(symbol: &Symbol, source: &str) -> Vec<String> {
    static READ: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\.(?:get|pop)\(\s*["']\w+|\.\w+|\[["']\w+|["']\w+["'] in |\{[^{}]*\}\s*=[^=>]"#).unwrap()
    });
    let destructured = symbol.signature.split('{').skip(1).filter_map(|rest| rest.split('}').next());
    READ.find_iter(source).map(|place| place.as_str()).chain(destructured).flat_map(words).collect()
}

fn words(code: &str) -> impl Iterator<Item = String> {
    let parts = code.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    parts.filter(|word| !word.is_empty()).map(str::to_owned)
}
