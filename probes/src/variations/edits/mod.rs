//! The edits that make variants of a seed.
//!
//! An edit keeps an input legal: it gives a value of the same kind, one that another test gives in that place, or one
//! that the function's signature allows. What base then refuses is dropped.

mod calls;
pub(crate) mod examples;
mod fixtures;
pub(crate) mod hints;
mod reading_back;
mod requests;
mod sites;
mod steps;
mod texts;
mod values;

use std::collections::HashSet;

use breaker_change::identifiers;
use breaker_runners::excerpt;
use fastrand::Rng;
use itertools::Itertools;

use self::examples::{Example, Examples};
use self::hints::ChangeHints;
pub(crate) use self::steps::is_about_access;
use self::texts::Quoted;
use super::code::checks::checks_in;
use super::code::grammar::Grammar;
use super::code::splice::{Splice, spliced};
use super::code::test_file::TestFile;

/// The rank of an edit that names something of the changed lines. Each further rank is tried half as often.
const NEAR: u32 = 0;
const USUAL: u32 = 2;
/// For an input that few callers give.
const ODD: u32 = 3;
const MAX_QUOTED_BYTES: usize = 80;

#[derive(Debug, Clone)]
pub(crate) struct Edit {
    /// The one that says what the edit is.
    pub splice: Splice,
    /// Those that go with it, as for each use of a name.
    pub elsewhere: Vec<Splice>,
    pub rank: u32,
}

/// What the edits of any seed draw on.
pub(crate) struct EditSources<'a> {
    pub hints: &'a ChangeHints,
    pub examples: Examples,
}

/// Gathers the edits of one seed.
struct Editor<'a> {
    grammar: &'static Grammar,
    hints: &'a ChangeHints,
    examples: &'a Examples,
    /// The words that code in the seed can use.
    known_words: HashSet<&'a str>,
    /// Those in the seed's texts that have several.
    words_in_texts: Vec<String>,
    rng: &'a mut Rng,
    /// The edits of one group are alike.
    groups: Vec<Vec<Edit>>,
}

impl EditSources<'_> {
    /// In the order in which to try them: the first of each group come before the later ones of any.
    pub(crate) fn edits_of(&self, file: &TestFile, code: &str, rng: &mut Rng) -> Vec<Edit> {
        let Some(parsed) = file.parse(code.to_owned()) else { return Vec::new() };
        let Some(test) = file.test_in(&parsed) else { return Vec::new() };
        let (grammar, checks) = (file.syntax.grammar(), checks_in(file.syntax, test.body));
        let shared = self.examples.shared_words(file).iter().map(String::as_str);
        let known_words = identifiers(code).chain(shared).chain(grammar.builtins.split(' ')).collect();
        let sites = sites::inputs_of(file, &test, &checks);
        let strings = sites.iter().filter(|site| site.node.is(grammar.strings));
        let words_in_texts = texts::words_of(strings.filter_map(|site| Quoted::read(grammar, site.node.text())));
        let (hints, examples) = (self.hints, &self.examples);
        let mut editor = Editor { grammar, hints, examples, known_words, words_in_texts, rng, groups: Vec::new() };
        if !self.hints.suspected.is_empty() {
            return sites.iter().flat_map(|site| editor.with_suspected_values(site.node)).collect();
        }
        for site in sites {
            editor.edit_value(&site);
            grammar.call(site.node).into_iter().for_each(|call| editor.edit_call(&call));
        }
        editor.edit_steps(test.body, &checks);
        editor.edit_fixtures(&test);

        let mut keyed = Vec::new();
        for mut group in editor.groups {
            group.retain(|edit| code[edit.splice.range.clone()] != edit.splice.code);
            rng.shuffle(&mut group);
            group.sort_by_key(|edit| edit.rank);
            // A slow test may get only a few turns, and those go to the nearest edits.
            let mut key =
                |turn: u32, rank: u32| (f64::from(turn) + rng.f64()) * f64::from(1 << rank) + f64::from(rank.min(1));
            keyed.extend((0..).zip(group).map(|(turn, edit)| (key(turn, edit.rank), edit)));
        }
        let edits = keyed.into_iter().sorted_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, edit)| edit);
        edits.unique_by(|Edit { splice, .. }| (splice.range.clone(), splice.code.clone())).collect()
    }
}

impl<'a> Editor<'a> {
    fn add(&mut self, edits: impl IntoIterator<Item = (u32, Splice)>) {
        self.groups.push(edits.into_iter().map(|(rank, splice)| Edit::new(rank, splice)).collect());
    }

    /// Those that could stand in this seed, each with its rank.
    fn usable(&self, examples: &'a [Example]) -> Vec<(u32, &'a Example)> {
        let is_usable = |example: &&Example| example.names.iter().all(|name| self.known_words.contains(name.as_str()));
        examples.iter().filter(is_usable).map(|example| (self.hints.rank_of(&example.code), example)).collect()
    }
}

impl Edit {
    pub(crate) fn new(rank: u32, splice: Splice) -> Self {
        Self { splice, elsewhere: Vec::new(), rank }
    }

    pub(crate) fn made_to(&self, code: &str) -> String {
        spliced(code, self.elsewhere.iter().chain([&self.splice]).cloned())
    }

    /// To follow "with" or stand alone in a list. `code` is what it is made to.
    pub(crate) fn in_words(&self, code: &str) -> String {
        let quoted = |code: &str| {
            let code = code.trim_matches([' ', '\n', '\t', ',', ';']).lines().map(str::trim).join(" ");
            format!("`{}`", excerpt(&code, MAX_QUOTED_BYTES).split_whitespace().join(" "))
        };
        let (old, new) = (&code[self.splice.range.clone()], &self.splice.code);
        match (old.is_empty(), new.is_empty()) {
            (true, _) => format!("with {} added", quoted(new)),
            (_, true) => format!("without {}", quoted(old)),
            _ => format!("with {} in place of {}", quoted(new), quoted(old)),
        }
    }
}
