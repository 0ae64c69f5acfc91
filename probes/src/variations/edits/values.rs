//! Edits of one value: a flag, a number, a string, a list or a record.

use itertools::Itertools;
use regex::regex;

use super::examples::{Example, Place};
use super::hints::ChangeHints;
use super::sites::Site;
use super::texts::{self, Quoted};
use super::{Edit, Editor, NEAR, ODD, USUAL};
use crate::source::node::SyntaxNode;
use crate::variations::code::routes::request;
use crate::variations::code::splice::Splice;

/// How many items of one list are edited.
const MAX_ITEMS: usize = 8;
const MAX_VALUES_OF_A_KEY: u32 = 3;
const MAX_VALUES_OF_A_NEAR_KEY: u32 = 8;

impl Editor<'_> {
    pub(super) fn edit_value(&mut self, site @ Site { node, slot, is_table }: &Site) {
        let (grammar, node) = (self.grammar, *node);
        let rank = self.hints.rank_of(slot.as_deref().unwrap_or_default());
        let has_pairs = || node.children().any(|child| child.is(grammar.pairs));
        if let Some(position) = grammar.truths.iter().position(|truth| *truth == node.text()) {
            return self.add([(rank.min(NEAR + 1), Splice::replacing(node, grammar.truths[1 - position]))]);
        } else if *is_table || node.is(grammar.pairs) {
            return;
        } else if node.is(grammar.numbers) {
            self.edit_number(node);
        } else if node.is(grammar.strings) {
            self.edit_string(site);
        } else if node.is(grammar.records)
            && (has_pairs() || !node.is(grammar.lists) || (grammar.has_fixed_length)(node))
        {
            self.edit_pairs(node, slot.clone());
        } else if node.is(grammar.lists) && !(grammar.has_fixed_length)(node) {
            self.edit_list(node, slot.as_deref());
        }
        let Some(slot) = slot else { return };
        // Two variables of one name need not hold the same kind of thing, as two arguments in one place do.
        let others = self.usable(self.examples.at(&Place::Value(slot.clone()))).into_iter();
        let others = others.filter(|(_, other)| other.kind == node.kind() || slot.ends_with(')'));
        let rank = |own| if super::steps::is_about_access(slot) { NEAR } else { own };
        self.add(others.map(|(own, other)| (rank(own), Splice::replacing(node, &other.code))).collect_vec());
    }

    /// A text in place of a text, and a number in place of a number.
    pub(super) fn with_suspected_values(&self, node: SyntaxNode) -> Vec<Edit> {
        let quoted = Quoted::read(self.grammar, node.text()).filter(|_| node.is(self.grammar.strings));
        let code = |value: &String| match &quoted {
            Some(quoted) => quoted.with_text(self.grammar, value),
            None => (node.is(self.grammar.numbers) && value.parse::<i128>().is_ok()).then(|| value.clone()),
        };
        self.hints
            .suspected
            .iter()
            .filter_map(code)
            .map(|code| Edit::new(NEAR, Splice::replacing(node, code)))
            .collect()
    }

    fn edit_number(&mut self, node: SyntaxNode) {
        let Some(parts) = regex!(r"^([\d_]*\d)(\.\d*)?(_?[a-z]\d*|_?[iu]size)?$").captures(node.text()) else { return };
        let Ok(whole) = parts[1].replace('_', "").parse::<i128>() else { return };
        let (fraction, suffix) = (parts.get(2).map_or("", |_| ".0"), parts.get(3).map_or("", |it| it.as_str()));
        let mut numbers = numbers_near(whole, self.hints)
            .into_iter()
            .map(|(rank, it)| (rank, format!("{it}{fraction}")))
            .collect_vec();
        numbers.extend(parts.get(2).map(|_| (USUAL, format!("{whole}.5"))));
        // Only a compiler can tell whether a sign is allowed.
        let is_negated = node.1[..node.range().start].ends_with('-');
        numbers
            .extend((self.grammar.is_compiled && !is_negated).then(|| (USUAL, format!("-{}{fraction}", whole.max(1)))));
        self.add(numbers.into_iter().map(|(rank, code)| (rank, Splice::replacing(node, code + suffix))));
    }

    fn edit_string(&mut self, Site { node, slot, .. }: &Site) {
        let (grammar, Some(quoted)) = (self.grammar, Quoted::read(self.grammar, node.text())) else { return };
        let others = slot.iter().flat_map(|slot| self.examples.at(&Place::Value(slot.clone())));
        let others = others.filter(|other| other.kind == node.kind());
        let others = others.filter_map(|other| Some(Quoted::read(grammar, &other.code)?.text)).collect_vec();
        // A lone word is most often a name, which any other would do as well as.
        let is_a_word = quoted.text.chars().all(|letter| letter.is_alphabetic() || letter == '_');
        // Most edits of a request's address lead away from the route.
        let call = node.parent().and_then(SyntaxNode::parent).and_then(|call| request(grammar, call));
        let demotion = u32::from(is_a_word) + 2 * u32::from(call.is_some_and(|(_, path)| path == *node));
        // A lone word may be a key to what another text of the test holds.
        let keys = self.words_in_texts.iter().filter(|_| is_a_word).map(|word| (NEAR + 1, word.clone())).collect();
        for group in texts::edits(&quoted.text, &others, self.hints, self.rng).into_iter().chain([keys]) {
            let new = group.into_iter().filter(|(_, text)| *text != quoted.text);
            let written = new.filter_map(|(rank, text)| Some((rank + demotion, quoted.with_text(grammar, &text)?)));
            self.add(written.map(|(rank, code)| (rank, Splice::replacing(*node, code))));
        }
    }

    fn edit_list(&mut self, list: SyntaxNode, slot: Option<&str>) {
        let items = list.children().map(SyntaxNode::text).collect_vec();
        let with = |at: usize, count: usize, new: &[&str]| {
            with_items(list, &[&items[..at], new, &items[at + count..]].concat())
        };
        let mut edits = vec![
            with_items(list, &[]),
            with_items(list, &items.iter().rev().copied().collect_vec()),
            with(0, 0, &items),
        ];
        for at in self.rng.choose_multiple(0..items.len(), MAX_ITEMS) {
            edits.extend([
                with(at, 1, &[]),
                with(at, 0, &[items[at]]),
                with_items(list, &items[..at]),
                with_items(list, &items[at..=at]),
            ]);
        }
        self.add(edits.into_iter().map(|splice| (NEAR + 1, splice)));

        let others =
            slot.map(|slot| self.usable(self.examples.at(&Place::Value(format!("{slot}[]"))))).unwrap_or_default();
        let others = others.into_iter().map(|(rank, other)| (rank, other.code.clone()));
        // The options of a command line are those that the test or the changed code names.
        let is_a_command = list.children().all(|item| item.is(self.grammar.strings));
        let named =
            regex!(r#"["'](--?[a-zA-Z][\w-]*)"#).captures_iter(list.1).map(|option| (NEAR + 1, option[1].to_owned()));
        let options = named
            .chain(self.hints.texts.iter().cloned())
            .filter(|(_, text)| is_a_command && regex!(r"^-[\w-]+$").is_match(text));
        let added = others.chain(options.map(|(rank, option)| (rank, format!("\"{option}\""))));
        self.add(
            added
                .flat_map(|(rank, item)| [(rank, with(items.len(), 0, &[&item])), (rank + 1, with(0, 0, &[&item]))])
                .collect_vec(),
        );
    }

    /// Of a record or a list of arguments.
    pub(super) fn edit_pairs(&mut self, holder: SyntaxNode, slot: Option<String>) {
        let (grammar, items) = (self.grammar, holder.children().collect_vec());
        let pairs = items.iter().enumerate().filter_map(|(at, item)| Some((at, grammar.pair(*item)?.0))).collect_vec();
        let rank = |key: &str| if super::steps::is_about_access(key) { NEAR } else { self.hints.rank_of(key) };
        self.add(pairs.iter().map(|(at, key)| (rank(key), without_item(holder, *at))).collect_vec());
        if grammar.is_compiled && pairs.is_empty() && !items.is_empty() {
            return;
        }
        let others = slot.map(|slot| self.usable(self.examples.at(&Place::Pair(slot)))).unwrap_or_default();
        let by_key =
            others.into_iter().into_group_map_by(|(_, other)| key_of(&other.code)).into_iter().sorted_by_key(|it| it.0);
        let absent = by_key.filter(|(key, _)| pairs.iter().all(|(_, own)| own != key));
        // Each key has a turn before any has a second.
        let added = absent.flat_map(|(key, others)| {
            // Where the change names the key, any of its values may be the one that matters.
            let most = if self.hints.rank_of(key) <= NEAR + 1 { MAX_VALUES_OF_A_NEAR_KEY } else { MAX_VALUES_OF_A_KEY };
            let value = |other: &Example| other.code.replacen(key, "", 1);
            let others = others.into_iter().map(|(_, other)| other);
            let others = others.sorted_by_cached_key(|other| (self.hints.rank_of(&value(other)), other.code.len()));
            (0..most).zip(others).map(move |(turn, other)| (key, turn, other))
        });
        let added = added
            .map(|(key, turn, other)| (self.hints.rank_of(key) + turn.min(1), with_item_added(holder, &other.code)));
        let (near, far): (Vec<_>, Vec<_>) = added.partition(|(rank, _)| *rank <= NEAR + 1);
        near.into_iter().for_each(|edit| self.add([edit]));
        self.add(far.into_iter().map(|(rank, splice)| (rank - 1, splice)));
    }
}

fn key_of(pair: &str) -> &str {
    pair.split([':', '=']).next().unwrap_or_default().trim_matches([' ', '"', '\''])
}

/// Each with its rank. None is negative.
pub(super) fn numbers_near(number: i128, hints: &ChangeHints) -> Vec<(u32, i128)> {
    let own = [
        (NEAR + 1, 0),
        (NEAR + 1, 1),
        (NEAR + 1, number - 1),
        (NEAR + 1, number + 1),
        (USUAL, number * 2),
        (ODD, number * 10 + 9),
    ];
    let limits =
        hints.numbers.iter().flat_map(|(rank, limit)| [-1, 0, 1].map(|step| (*rank, limit.saturating_add(step))));
    limits.chain(own).filter(|(_, it)| *it >= 0 && *it != number).unique_by(|(_, it)| *it).collect()
}

fn with_items(list: SyntaxNode, items: &[&str]) -> Splice {
    let (open, close) = list.text().split_at(list.text().find(['[', '(', '{']).map_or(0, |at| at + 1));
    let comma = if open == "(" && items.len() == 1 { "," } else { "" };
    Splice::replacing(list, format!("{open}{}{comma}{}", items.join(", "), close.chars().last().unwrap_or_default()))
}

/// With the comma beside it.
pub(super) fn without_item(holder: SyntaxNode, at: usize) -> Splice {
    let items = holder.children().collect_vec();
    let range = match (at.checked_sub(1), items.get(at + 1)) {
        (_, Some(next)) => items[at].range().start..next.range().start,
        (Some(previous), _) => items[previous].range().end..items[at].range().end,
        _ => holder.range().start + 1..holder.range().end - 1,
    };
    Splice { range, code: String::new() }
}

/// At the end, but before what takes the rest of its fields from another record.
pub(super) fn with_item_added(holder: SyntaxNode, item: &str) -> Splice {
    match holder.last() {
        Some(rest) if rest.is("base_field_initializer") => Splice::inserting(rest.range().start, format!("{item}, ")),
        Some(last) => Splice::inserting(last.range().end, format!(", {item}")),
        None => Splice::inserting(holder.range().end - 1, item),
    }
}
