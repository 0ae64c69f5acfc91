//! One file or folder for each language that breaker can parse. A new one is added to `LANGUAGES`.

mod go;
mod javascript;
mod python;
mod rust;

use breaker_runners::Language;
use camino::Utf8Path;
use tree_sitter::Node;

use super::rules::LanguageRules;
use super::statement::NodeRole;
use super::symbol::Symbol;
use super::tree::SourceText;

pub(crate) const LANGUAGES: &[&dyn LanguageRules] = &[&rust::Rust, &javascript::JavaScript, &python::Python, &go::Go];

pub(super) fn rules_of(language: Language) -> &'static dyn LanguageRules {
    LANGUAGES.iter().copied().find(|rules| rules.grammar(language).is_some()).unwrap_or(&NoGrammar)
}

pub(crate) fn rules_for(path: &Utf8Path) -> &'static dyn LanguageRules {
    Language::of(path).map_or(&NoGrammar, rules_of)
}

struct NoGrammar;

impl LanguageRules for NoGrammar {
    fn grammar(&self, _: Language) -> Option<tree_sitter::Language> {
        None
    }

    fn declared(&self, _: Node, _: SourceText, _: &Symbol) -> Option<Symbol> {
        None
    }

    fn role<'tree>(&self, _: Node<'tree>, _: &[Node<'tree>], _: SourceText) -> NodeRole<'tree> {
        NodeRole::Plain
    }
}
