//! What the changed code says of the inputs that matter to it.

use std::collections::{BTreeMap, BTreeSet};

use breaker_change::syntax::SymbolKind;
use breaker_change::{Change, FileRole, Side, identifiers};
use itertools::Itertools;
use regex::regex;

use super::{NEAR, USUAL};
use crate::engine::context::SeedLiterals;
use crate::engine::value::Value;
use crate::source::literals::split;
use crate::source::project::{ProjectSource, SymbolInFile};
use crate::source::seeds::add_literals;
use crate::variations::code::routes::{Route, changed_routes};

/// A longer text in the code is a message, and not something that it looks for.
const MAX_TEXT_BYTES: usize = 32;
const MAX_LITERALS: usize = 16;
/// Words that any code has.
const COMMON_WORDS: &str = "self this true false True False None null nil undefined function return const let var def for \
    not and else elif new len str int string err error args kwargs result get set assert test mut pub";

#[derive(Default)]
pub(crate) struct ChangeHints {
    /// Those of the changed lines, and the names of the changed functions.
    pub line_words: BTreeSet<String>,
    pub(super) function_words: BTreeSet<String>,
    /// The words that the changed files have on head alone. Base would ignore an option of such a name.
    pub(super) new_words: BTreeSet<String>,
    /// The words of the changed lines that base's tests have, and head's no longer do.
    withdrawn_words: BTreeSet<String>,
    /// Each with its rank.
    pub(super) texts: Vec<(u32, String)>,
    /// Those of them that are words, and that the changed files nowhere have on base.
    pub new_texts: Vec<String>,
    /// Those of the new ones that the change's tests give too. They ask for a feature that base lacks.
    feature_texts: Vec<String>,
    pub(super) numbers: Vec<(u32, i128)>,
    /// What the personas suspect. If there are any, the only edits are those that put one in place of a literal.
    pub suspected: Vec<String>,
    pub routes: Vec<Route>,
    /// The parameters of the project's functions and classes as they are written, by names in lower case.
    pub(super) signatures: BTreeMap<String, Vec<String>>,
}

impl ChangeHints {
    pub(crate) fn read(change: &Change, source: &ProjectSource) -> Self {
        let lines = change.changed_lines().iter().map(|line| &line.text).join("\n");
        let names = change.symbols.iter().flat_map(|changed| changed.symbol.owner.iter().chain([&changed.symbol.name]));
        let functions = change.symbols.iter().filter(|changed| changed.symbol.kind == SymbolKind::Function);
        let mentions = functions.flat_map(|changed| &changed.symbol.mentions).join(" ");
        let product = change.files.iter().filter(|file| file.role() == FileRole::Product);
        let [old, new] = [Side::Base, Side::Head]
            .map(|side| product.clone().filter_map(|file| change.tree(side).text(file.path_on(side))).join("\n"));
        let mut in_lines = SeedLiterals::default();
        add_literals(&mut in_lines, &lines);
        // A pattern looks for the signs that it names.
        let patterns = regex!(r"[(=] ?/((?:[^/\\\n]|\\.)+)/").captures_iter(&lines).map(|found| found[1].to_owned());
        let signs =
            patterns.flat_map(|it| it.chars().filter(char::is_ascii_punctuation).map(String::from).collect_vec());
        in_lines.texts.extend(signs.filter(|sign| !"\\^$*+?|()".contains(sign)));

        let ranked = [(NEAR, &in_lines), (NEAR + 1, &source.facts.seeds.in_change)];
        let texts = ranked.iter().flat_map(|(rank, it)| it.texts.iter().map(|text| (*rank, text.clone())));
        let is_looked_for = |text: &str| {
            let is_an_import = regex!(r"^\.\.?/.*\.[cm]?[jt]s$").is_match(text);
            (1..=MAX_TEXT_BYTES).contains(&text.len()) && text.matches(' ').count() <= 1 && !is_an_import
        };
        let number = |value: &Value| if let Value::Int(number) = value { Some(*number) } else { None };
        let numbers = ranked.iter().flat_map(|(rank, it)| it.numbers.iter().filter_map(number).map(|it| (*rank, it)));
        let is_new = |text: &&String| regex!(r"^-*[a-zA-Z][\w-]+$").is_match(text) && !old.contains(*text);
        let new_texts = in_lines.texts.iter().filter(is_new).cloned().collect_vec();
        // Base would refuse a new option of a command line.
        let texts = texts.filter(|(_, text)| !(text.starts_with('-') && new_texts.contains(text)));
        Self {
            line_words: words(&format!("{lines} {}", names.format(" "))),
            function_words: words(&mentions),
            new_words: &words(&new) - &words(&old),
            texts: texts.filter(|it| is_looked_for(&it.1)).unique_by(|it| it.1.clone()).take(MAX_LITERALS).collect(),
            numbers: numbers.unique_by(|it| it.1).take(MAX_LITERALS).collect(),
            routes: changed_routes(change, source),
            signatures: signatures(source),
            new_texts,
            feature_texts: Vec::new(),
            suspected: Vec::new(),
            withdrawn_words: BTreeSet::new(),
        }
    }

    pub(super) fn rank_of(&self, code: &str) -> u32 {
        let rank = |word| match (self.line_words.contains(word), self.function_words.contains(word)) {
            (true, _) => NEAR,
            (_, true) => NEAR + 1,
            _ => USUAL,
        };
        identifiers(code).map(rank).min().unwrap_or(USUAL)
    }

    /// Whether the code gives an option or a word that only head knows, or an option that the change has taken out of
    /// the tests. What one side makes of it says nothing of what the other should.
    pub(crate) fn gives_a_one_sided_option(&self, code: &str) -> bool {
        regex!(r#"[{,(]\s*["']?(\w+)["']?\s*[:=]"#)
            .captures_iter(code)
            .any(|key| self.new_words.contains(&key[1]) || self.withdrawn_words.contains(&key[1]))
            || self.new_texts.iter().any(|text| text.starts_with('-') && code.contains(text))
            || self.feature_texts.iter().any(|text| is_quoted_in(code, text))
    }

    /// Is given the text of the same files of tests on each side.
    pub(crate) fn learn_from_tests(&mut self, [old, new]: [String; 2]) {
        let is_a_feature = |text: &&String| is_quoted_in(&new, text) && !is_quoted_in(&old, text);
        self.feature_texts = self.new_texts.iter().filter(is_a_feature).cloned().collect();
        self.texts.retain(|(_, text)| !self.feature_texts.contains(text));
        let (old, new) = (words(&old), words(&new));
        self.new_words = &self.new_words - &old;
        self.withdrawn_words = &(&old - &new) & &self.line_words;
    }
}

fn is_quoted_in(code: &str, text: &str) -> bool {
    ['"', '\''].iter().any(|quote| code.contains(&format!("{quote}{text}{quote}")))
}

fn words(code: &str) -> BTreeSet<String> {
    let is_telling = |word: &&str| word.len() > 2 && !COMMON_WORDS.split_whitespace().contains(word);
    identifiers(code).unique().filter(is_telling).map(str::to_owned).collect()
}

/// Of namesakes, the last counts, since overloads come before what they describe.
fn signatures(source: &ProjectSource) -> BTreeMap<String, Vec<String>> {
    let functions = source.symbols().filter(|(_, symbol)| symbol.kind == SymbolKind::Function);
    let signature = |(file, symbol): SymbolInFile| {
        let name = symbol.owner.as_ref().filter(|_| symbol.name == "__init__").unwrap_or(&symbol.name);
        let code = file.text.get(symbol.bytes.clone())?;
        let parameters = split(code.split_once(&format!("{}(", symbol.name))?.1, ',');
        let parameters = parameters.into_iter().filter(|parameter| !["self", "cls", "/", "*"].contains(parameter));
        // A function that goes through a parameter, and declares no type for it, takes whatever can be gone through.
        let iterating = regex!(r"(?:\bfor .+ in|\b(?:zip\w*|tuple|list|set|enumerate|sorted|iter)\()\s*(\w+)[:,)]");
        let iterated = iterating.captures_iter(code).map(|found| found.extract::<1>().1[0]).collect_vec();
        let typed = |it: &str| format!("{it}{}", if iterated.contains(&it) { ": Iterable" } else { "" });
        Some((name.to_lowercase(), parameters.map(typed).collect()))
    };
    functions.filter_map(signature).collect()
}
