//! The symbols and statements of a source file, whatever its language.

mod languages;
pub(crate) mod rules;
pub(crate) mod statement;
mod statement_walk;
mod symbol;
mod symbol_walk;
mod test_code;
pub(crate) mod test_words;
mod tree;

use std::collections::BTreeSet;

use breaker_runners::Language;
use camino::Utf8Path;
use itertools::Itertools;

pub(crate) use self::languages::{LANGUAGES, rules_for};
use self::statement::Statement;
pub use self::symbol::{Symbol, SymbolKind};
pub use self::test_code::{TestCode, source_of_test};
use self::tree::SourceText;

/// The keywords in a list of exports.
const LIST_WORDS: &[&str] =
    &["pub", "use", "mod", "crate", "self", "export", "exports", "module", "from", "import", "as"];

impl Symbol {
    pub fn qualified_name(&self, language: Language) -> String {
        self.owner.iter().chain([&self.name]).join(languages::rules_of(language).traits().separator)
    }
}

/// `Other` if it is not known.
pub(crate) fn language_of(path: &Utf8Path) -> Language {
    Language::of(path).unwrap_or(Language::Other)
}

pub fn has_grammar(path: &Utf8Path) -> bool {
    rules_for(path).grammar(language_of(path)).is_some()
}

pub fn syntax_tree(language: Language, source: &str) -> Option<tree_sitter::Tree> {
    tree::parse(&languages::rules_of(language).grammar(language)?, source)
}

/// Every symbol of a file in source order, starting with the top level. None if the file cannot be parsed.
pub fn symbols(language: Language, source: &str) -> Vec<Symbol> {
    let Some(tree) = syntax_tree(language, source) else { return Vec::new() };
    symbol_walk::symbols(languages::rules_of(language), tree.root_node(), SourceText(source))
}

/// None if the file cannot be parsed.
pub(crate) fn statements<'a>(path: &Utf8Path, source: &'a str) -> Vec<Statement<'a>> {
    let Some(tree) = syntax_tree(language_of(path), source) else { return Vec::new() };
    statement_walk::statements(rules_for(path), tree.root_node(), SourceText(source))
}

/// The names that other files can use: what it declares as public, and what it passes on.
pub(crate) fn exports(path: &Utf8Path, source: &str) -> BTreeSet<String> {
    let language = language_of(path);
    let public = symbols(language, source).into_iter().filter(|symbol| symbol.public && !symbol.is_test);
    let passes_on = |statement: &Statement| {
        let tokens = &statement.tokens[..];
        let is_a_list = matches!(tokens, ["pub", "use" | "mod", ..] | ["export", "{" | "*", ..] | ["__all__", ..]);
        statement.depth == 0
            && (is_a_list
                || statement.is_import && path.ends_with("__init__.py")
                || tokens.iter().take(3).contains(&"exports") && !tokens.contains(&"function"))
    };
    let lists = statements(path, source).into_iter().filter(passes_on);
    let listed = lists
        .flat_map(|list| list.tokens)
        .filter(|token| token.starts_with(char::is_alphabetic) && !LIST_WORDS.contains(token));
    public.map(|symbol| symbol.qualified_name(language)).chain(listed.map(str::to_owned)).collect()
}

/// Whether two versions of a file are known to differ only in comments and layout.
pub fn is_same_code(path: &Utf8Path, one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|text| {
        let symbols = symbols(language_of(path), text).into_iter();
        symbols.map(|symbol| (symbol.name, symbol.signature, symbol.fingerprint)).collect_vec()
    });
    !one.is_empty() && one == other
}

/// Whether a test that stands among the code of `old` is different in `new`, or gone.
pub fn alters_inline_tests(path: &Utf8Path, old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|text| {
        let tests = symbols(language_of(path), text).into_iter().filter(|symbol| symbol.is_test);
        let functions = tests.filter(|test| test.kind == SymbolKind::Function);
        functions.map(|test| (test.name, test.fingerprint)).collect::<BTreeSet<_>>()
    });
    !old.is_subset(&new)
}

#[cfg(test)]
mod tests;
