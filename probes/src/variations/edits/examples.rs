//! What other tests give in the same places: values, options, further calls and steps.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use breaker_change::identifiers;
use itertools::Itertools;
use regex::regex;

use super::fixtures::fixtures_of;
use super::hints::ChangeHints;
use super::reading_back::reads_a_text;
use super::sites::{Site, inputs_of};
use crate::source::node::SyntaxNode;
use crate::variations::code::checks::checks_in;
use crate::variations::code::grammar::Grammar;
use crate::variations::code::syntax::DeclaredTest;
use crate::variations::code::test_file::TestFile;

const MAX_EXAMPLE_BYTES: usize = 600;
const MAX_EXAMPLES_PER_PLACE: usize = 150;

/// A piece of some test.
#[derive(PartialEq)]
pub(super) struct Example {
    pub code: String,
    /// The kind of its node. For a call, those of its arguments.
    pub kind: String,
    /// The variables and functions that it needs.
    pub names: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    /// By slot.
    Value(String),
    /// A keyword of a call or a field of a record, by its holder's slot.
    Pair(String),
    /// A method that is called on the result of a call of this name, with its dot and its arguments.
    Link(String),
    /// A statement that does something to this object.
    Step(String),
    /// The name of a method that is called on this object.
    Method(String),
    /// The name of a fixture, by its family.
    Fixture(String),
    /// A function that reads a text, as it is called.
    Reader,
}

#[derive(Default)]
pub(crate) struct Examples {
    by_place: BTreeMap<Place, Vec<Example>>,
    /// How many arguments the calls of each name have by position.
    arities: BTreeMap<String, BTreeSet<usize>>,
    /// The words that each file has outside its tests, by the address of its text.
    shared_words: HashMap<usize, BTreeSet<String>>,
}

impl Examples {
    pub(crate) fn add_file(&mut self, file: &TestFile, hints: &ChangeHints) {
        let (tests, text) = (file.tests(), &file.parsed.text);
        let starts = tests.iter().map(|test| test.start).chain([text.len()]);
        let between = [0].into_iter().chain(tests.iter().map(|test| test.node.range().end)).zip(starts);
        let words = between.flat_map(|(start, end)| identifiers(&text[start..end])).map(str::to_owned);
        self.shared_words.insert(text.as_ptr().addr(), words.collect());
        tests.iter().for_each(|test| self.add_test(file, test, hints));
    }

    /// A seed has the row of a table where its test had only a name.
    pub(crate) fn add_seed(&mut self, file: &TestFile, code: &str, hints: &ChangeHints) {
        let parsed = file.parse(code.to_owned());
        parsed.iter().filter_map(|parsed| file.test_in(parsed)).for_each(|test| self.add_test(file, &test, hints));
    }

    fn add_test(&mut self, file: &TestFile, test: &DeclaredTest, hints: &ChangeHints) {
        let (grammar, checks) = (file.syntax.grammar(), checks_in(file.syntax, test.body));
        // Elsewhere such a name would be the language's own, and mean something else.
        let targets = test.body.descendants().filter_map(|node| Some(grammar.assignment(node)?.0));
        let own = targets.chain(test.function.field("parameters")).flat_map(|node| grammar.names(node));
        let hiding = own.filter(|name| *name != "self" && grammar.builtins.split(' ').contains(name)).collect_vec();
        let mut add = |place, node: SyntaxNode, code: &str, kind: String| {
            let known: &mut Vec<Example> = self.by_place.entry(place).or_default();
            // These are legal only in some functions, and a syntax error would cost a whole file of variants.
            let is_bound_to_its_place = || regex!(r"\b(await|yield|nonlocal|return)\b|:=|^(\*|\.\.\.)").is_match(code);
            let is_wanted = known.len() < MAX_EXAMPLES_PER_PLACE
                && code.len() <= MAX_EXAMPLE_BYTES
                && known.iter().all(|old| old.code != code)
                && !checks.iter().any(|check| node.contains(check.node))
                && !hints.gives_a_one_sided_option(&format!("({code}"));
            if is_wanted && !is_bound_to_its_place() {
                let names = free_names(grammar, node);
                let is_hidden = names.iter().any(|name| hiding.contains(&name.as_str()));
                known.extend((!is_hidden).then(|| Example { code: code.to_owned(), kind, names }));
            }
        };
        for (name, family) in fixtures_of(grammar, test) {
            add(Place::Fixture(family.to_owned()), name, name.text(), String::new());
        }
        for Site { node, slot, is_table } in inputs_of(file, test, &checks) {
            if let Some(slot) = slot.filter(|_| !is_table) {
                let place = if node.is(grammar.pairs) { Place::Pair(slot) } else { Place::Value(slot) };
                add(place, node, node.text(), node.kind().to_owned());
            }
            if let Some(object) = object_of_step(grammar, node) {
                add(Place::Step(object.to_owned()), node, node.text(), String::new());
            }
            let Some(call) = grammar.call(node) else { continue };
            if reads_a_text(&call) {
                add(Place::Reader, call.callee, call.callee.text(), String::new());
            }
            let positional = call.arguments.iter().filter(|argument| !argument.is(grammar.pairs));
            self.arities.entry(call.name.to_lowercase()).or_default().insert(positional.count());
            let Some(receiver) = call.receiver else { continue };
            match grammar.call(receiver) {
                Some(inner) => {
                    let link = format!(".{}{}", call.name, call.list.text());
                    add(Place::Link(inner.name.to_owned()), call.list, &link, String::new());
                    add(
                        Place::Method(inner.name.to_owned()),
                        call.callee.last().unwrap_or(node),
                        call.name,
                        kinds_of(&call.arguments),
                    );
                }
                None => add(
                    Place::Method(receiver.text().to_owned()),
                    call.callee.last().unwrap_or(node),
                    call.name,
                    kinds_of(&call.arguments),
                ),
            }
        }
    }

    pub(super) fn at(&self, place: &Place) -> &[Example] {
        self.by_place.get(place).map_or(&[], Vec::as_slice)
    }

    pub(super) fn has_arity(&self, name: &str, count: usize) -> bool {
        self.arities.get(name).is_some_and(|counts| counts.contains(&count))
    }

    pub(super) fn shared_words(&self, file: &TestFile) -> &BTreeSet<String> {
        &self.shared_words[&file.parsed.text.as_ptr().addr()]
    }
}

pub(super) fn kinds_of(arguments: &[SyntaxNode]) -> String {
    arguments.iter().map(|argument| argument.kind()).join(" ")
}

/// What a statement calls a method of, or sets or deletes a part of.
pub(super) fn object_of_step<'a>(grammar: &Grammar, statement: SyntaxNode<'a>) -> Option<&'a str> {
    let inner = if statement.is("expression_statement delete_statement") { statement.first()? } else { statement };
    let target = grammar.assignment(inner).map(|(target, _)| grammar.unwrapped(target));
    let object = match (grammar.call(inner), target) {
        _ if !statement.kind().ends_with("_statement") => None,
        (Some(call), _) => std::iter::successors(call.receiver, |node| grammar.call(*node)?.receiver).last(),
        (_, Some(target)) => target.first().filter(|_| !target.is("pattern_list tuple_pattern array_pattern")),
        _ => inner.first().filter(|_| statement.is("delete_statement")),
    };
    Some(object?.text()).filter(|object| !regex!(r"(?i)^(self|this|t|st|console)$|assert|expect").is_match(object))
}

/// Without the parameters of its own functions. The name of a method needs nothing.
fn free_names(grammar: &Grammar, node: SyntaxNode) -> Vec<String> {
    let lists = node.descendants().filter_map(|inner| inner.field("parameters").or(inner.field("parameter")));
    let own = lists.flat_map(|list| grammar.names(list)).collect_vec();
    let is_a_member = node.parent().and_then(|parent| grammar.member(parent)).is_some_and(|(_, name)| name == node);
    grammar
        .names(node)
        .into_iter()
        .filter(|name| !is_a_member && !own.contains(name))
        .unique()
        .map(str::to_owned)
        .collect()
}
