//! Everything that a model is told about a change, or about a part of one, cut to fit its context.

mod sections;

use std::rc::Rc;
use std::sync::LazyLock;

use breaker_models::{BYTES_PER_TOKEN, digest, render};
use breaker_runners::{Project, excerpt};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;
use serde_json::json;

use self::sections::Sections;
use crate::change::{Mentions, Surroundings, Writings, looks_secret};
use crate::{Change, ChangedFile, Intent, Role, Topic};

/// What our own instructions take, beside the briefing.
const INSTRUCTION_BYTES: usize = 8000;
const MAX_OTHER_NAMES: usize = 40;

/// How a model's context is shared out. What is left is for its answer.
#[derive(Debug, Clone, Copy)]
pub struct Context {
    pub tokens: usize,
}

impl Context {
    fn briefing_bytes(self) -> usize {
        (self.tokens * BYTES_PER_TOKEN * 6 / 10).saturating_sub(INSTRUCTION_BYTES)
    }

    fn diff_bytes(self) -> usize {
        self.briefing_bytes() * 4 / 10
    }

    /// For all that is added later: files that were asked for, or a test and its output.
    pub fn extra_bytes(self) -> usize {
        self.tokens * BYTES_PER_TOKEN * 15 / 100
    }
}

pub struct Briefer {
    pub(crate) change: Rc<Change>,
    projects: Vec<Project>,
    surroundings: Surroundings,
    writings: Writings,
    /// The critical ones first, then the riskiest.
    pub topics: Vec<Topic>,
    /// Changed files that look like secrets.
    pub withheld: Vec<Utf8PathBuf>,
}

pub struct Briefing {
    pub text: String,
    pub context: Context,
    /// What did not fit whole.
    pub cut: Vec<String>,
}

impl Briefer {
    pub fn new(change: Rc<Change>, projects: &[Project], critical: &[Utf8PathBuf]) -> Self {
        let is_secret = |file: &&ChangedFile| {
            // A hunk can hold part of a key without its header.
            let mut versions = file.paths().cartesian_product([&change.head, &change.base]);
            versions.any(|(path, tree)| looks_secret(path, &tree.text(path).unwrap_or_default()))
        };
        let withheld = change.files.iter().filter(is_secret).map(|file| file.path.clone()).collect_vec();
        let foremost = change.files.iter().map(ChangedFile::role).min();
        let topics = change.topics(|file| Some(file.role()) == foremost && !withheld.contains(&file.path), critical);
        let (surroundings, writings) = (Surroundings::of(&change, projects), Writings::of(&change));
        Self { change, projects: projects.to_vec(), surroundings, writings, topics, withheld }
    }

    /// The topics in this machine's share.
    pub fn own_topics(&self) -> impl Iterator<Item = &Topic> {
        let position = |topic: &Topic| topic.symbol.unwrap_or(self.change.symbols.len() + topic.file);
        self.topics.iter().filter(move |topic| (self.change.share)(position(topic)))
    }

    /// Splits the topics, in their order, into parts that fit. Also returns those that fit into none.
    pub fn parts<'a>(
        &self,
        topics: impl Iterator<Item = &'a Topic>,
        context: Context,
    ) -> (Vec<Vec<&'a Topic>>, Vec<&'a Topic>) {
        let (fitting, too_large): (Vec<_>, Vec<_>) = topics.partition(|topic| topic.bytes <= context.diff_bytes());
        let (mut parts, mut room) = (Vec::<Vec<&Topic>>::new(), 0);
        for topic in fitting {
            match parts.last_mut() {
                Some(part) if topic.bytes <= room => part.push(topic),
                _ => {
                    parts.push(vec![topic]);
                    room = context.diff_bytes();
                }
            }
            room -= topic.bytes;
        }
        (parts, too_large)
    }

    /// As much of the change as fits, starting with `first`. The very first is cut to fit, and never left out.
    pub fn around(&self, first: &[&Topic], context: Context) -> Briefing {
        if first.first().is_some_and(|topic| topic.bytes > context.diff_bytes()) {
            return self.on(&first[..1], context);
        }
        let topics = first.iter().copied().chain(&self.topics).unique_by(|topic| &topic.digest);
        self.on(self.parts(topics, context).0.first().map_or(&[], Vec::as_slice), context)
    }

    /// The order of `topics` makes no difference, so that requests about the same ones start alike.
    pub fn on(&self, topics: &[&Topic], context: Context) -> Briefing {
        let (shown, others): (Vec<_>, Vec<_>) =
            self.topics.iter().partition(|topic| topics.iter().any(|wanted| wanted.digest == topic.digest));
        let too_large = shown.iter().find(|topic| topic.bytes > context.diff_bytes());
        let diff = excerpt(&self.change.diff_of(&shown), too_large.map_or(usize::MAX, |_| context.diff_bytes()));
        let mut sections = Sections::new(self, &shown, context.briefing_bytes().saturating_sub(diff.len()));
        sections.cut.extend(too_large.map(|topic| topic.name.clone()));
        // In the order in which they get room.
        let facts = json!({
            "diff": diff,
            "withheld": self.withheld,
            "others": others.iter().map(|topic| &topic.name).take(MAX_OTHER_NAMES).collect_vec(),
            "intent": sections.intent(),
            "projects": sections.projects(),
            "prose_diff": sections.diff(Role::Prose),
            "test_diff": sections.diff(Role::Test),
            "writings": sections.writings(),
            "symbols": sections.symbols(),
            "manuals": sections.manuals(),
            "sources": sections.sources(),
            "cut": sections.cut,
        });
        Briefing { text: render(include_str!("../../prompts/briefing.md"), facts), context, cut: sections.cut }
    }

    /// The topic that a place on head lies in, else another of its file.
    pub fn topic_at(&self, file: &str, line: Option<u32>) -> Option<&Topic> {
        let in_file = self.topics.iter().filter(|topic| topic.path == Utf8Path::new(file.trim_start_matches("./")));
        let holds = |topic: &&Topic| {
            topic
                .symbol
                .zip(line)
                .is_some_and(|(symbol, line)| self.change.symbols[symbol].symbol.lines.contains(&line))
        };
        in_file
            .clone()
            .filter(holds)
            .max_by_key(|topic| topic.line)
            .or_else(|| in_file.min_by_key(|topic| topic.symbol))
    }

    /// The topics of the symbols at these positions in the change.
    pub fn topics_of(&self, symbols: &[usize]) -> Vec<&Topic> {
        self.topics.iter().filter(|topic| topic.symbol.is_some_and(|symbol| symbols.contains(&symbol))).collect()
    }

    /// Differs when these topics do, or the changed code that they call or are called by, or what the author says of
    /// them. Every push adds a commit, so only a message that mentions them or speaks of intent counts.
    pub fn grounds(&self, topics: &[&Topic]) -> String {
        static OF_INTENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)purpose|inten[dt]|deliberate|by design|breaking|no longer|illegal|expected").unwrap()
        });
        let Intent { why, specs, pull_request, issues, commits } = &self.change.intent;
        let mentions = Mentions::of(&self.change, topics);
        let commits =
            commits.iter().filter(|message| mentions.are_in(message) || OF_INTENT.is_match(message)).collect_vec();
        let symbol = |topic: &Topic| topic.symbol.map(|symbol| &self.change.symbols[symbol].symbol);
        let own = topics.iter().filter_map(|topic| symbol(topic)).collect_vec();
        let neighbours = self.topics.iter().filter(|other| {
            symbol(other).is_some_and(|other| {
                own.iter().any(|own| own.mentions.contains(&other.name) || other.mentions.contains(&own.name))
            })
        });
        let digests =
            topics.iter().copied().chain(neighbours).map(|topic| &topic.digest).sorted().dedup().collect_vec();
        // Its own come apart from the rest, or two neighbours would be taken for each other.
        let first = topics.iter().map(|topic| &topic.digest).min();
        digest(&(first, digests, why, specs, pull_request, issues, commits))
    }

    /// Like `grounds`, with all else that can show a behaviour to be intended.
    pub fn grounds_of_intent(&self, topics: &[&Topic]) -> String {
        let around = self.change.files.iter().filter(|file| file.role() != Role::Product).map(|file| &file.patch);
        let writings = self.writings.about(&Mentions::of(&self.change, topics)).collect_vec();
        digest(&(self.grounds(topics), around.collect_vec(), writings))
    }
}

#[cfg(test)]
mod tests;
