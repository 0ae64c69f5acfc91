//! What an answer about some units rests on, as a hash. The answer is remembered for as long as that stays the same.

use std::collections::{HashMap, HashSet};

use breaker_change::{Change, ChangeUnit, FileRole, Intent, UnitNames, identifiers};
use breaker_models::digest;
use itertools::Itertools;
use regex::Regex;

use super::ChangePromptBuilder;

/// Worked out once for the whole change, since it is asked about unit by unit.
pub(super) struct CacheKeyParts {
    /// By a changed symbol's name, the hash of the units that declare it, and of those that mention it.
    declaring: HashMap<String, String>,
    mentioning: HashMap<String, String>,
    /// The hash of what the author says that bears on every unit.
    intent: String,
    /// The words of each commit's message.
    words: Vec<HashSet<String>>,
}

impl CacheKeyParts {
    pub(super) fn of(change: &Change, units: &[ChangeUnit]) -> Self {
        let symbols = units.iter().filter_map(|unit| Some((&change.symbol_of(unit)?.symbol, &unit.digest)));
        let by_name = |pairs: &mut dyn Iterator<Item = (&String, &String)>| -> HashMap<String, String> {
            let groups = pairs.into_group_map().into_iter();
            groups.map(|(name, digests)| (name.clone(), digest(&digests.iter().sorted().collect_vec()))).collect()
        };
        let declaring = by_name(&mut symbols.clone().map(|(symbol, digest)| (&symbol.name, digest)));
        let mentions = symbols.flat_map(|(symbol, digest)| symbol.mentions.iter().map(move |name| (name, digest)));
        let mentioning = by_name(&mut mentions.filter(|(name, _)| declaring.contains_key(*name)));

        let Intent { why, specs, pull_request, issues, commits } = &change.intent;
        let of_intent =
            Regex::new(r"(?i)purpose|inten[dt]|deliberate|by design|breaking|no longer|illegal|expected").unwrap();
        let telling = commits.iter().filter(|message| of_intent.is_match(message)).collect_vec();
        let words = commits.iter().map(|message| identifiers(message).map_into().collect()).collect();
        Self { declaring, mentioning, intent: digest(&(why, specs, pull_request, issues, telling)), words }
    }
}

impl ChangePromptBuilder {
    /// Differs when these units do, or the changed code that they call or are called by, or what the author says of
    /// them. Every push adds a commit, so only a message that mentions them or speaks of intent counts.
    pub fn cache_key(&self, units: &[&ChangeUnit]) -> String {
        let CacheKeyParts { declaring, mentioning, intent, words } = &self.key_parts;
        let mentions = UnitNames::of(&self.change, units);
        let commits = self.change.intent.commits.iter().zip(words);
        let commits = commits.filter(|(message, words)| mentions.are_among(words, message)).map(|(message, _)| message);
        let symbols = units.iter().filter_map(|unit| Some(&self.change.symbol_of(unit)?.symbol));
        let called = symbols.clone().flat_map(|symbol| &symbol.mentions).filter_map(|name| declaring.get(name));
        let neighbours = called.chain(symbols.filter_map(|symbol| mentioning.get(&symbol.name))).sorted().dedup();
        let own = units.iter().map(|unit| &unit.digest).sorted().collect_vec();
        digest(&(own, neighbours.collect_vec(), intent, commits.collect_vec()))
    }

    /// Like `cache_key`, with all else that can show a behaviour to be intended.
    pub fn cache_key_with_intent(&self, units: &[&ChangeUnit]) -> String {
        let around = self.change.files.iter().filter(|file| file.role() != FileRole::Product).map(|file| &file.patch);
        let project_docs = self.project_docs.about(&UnitNames::of(&self.change, units)).collect_vec();
        digest(&(self.cache_key(units), around.collect_vec(), project_docs))
    }
}
