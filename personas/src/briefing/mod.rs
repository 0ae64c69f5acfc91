//! Everything that a model is told about a change, or about a part of one, cut to fit its context.

mod grounds;
mod sections;

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use breaker_change::{
    Change, ChangedFile, Role, Surroundings, Topic, Writings, is_private, looks_secret, side_by_side,
};
use breaker_models::{BYTES_PER_TOKEN, render};
use breaker_runners::{Project, excerpt};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde_json::json;

use self::grounds::Grounds;
use self::sections::Sections;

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
    grounds: Grounds,
    /// The critical ones first, then the riskiest.
    pub topics: Vec<Topic>,
    /// Changed files that look like secrets, or are private.
    pub withheld: Vec<Utf8PathBuf>,
}

pub struct Briefing {
    pub text: String,
    pub context: Context,
    /// What did not fit whole.
    pub cut: Vec<String>,
}

impl Briefer {
    pub fn new(change: Rc<Change>, projects: &[Project], critical: &BTreeSet<Utf8PathBuf>) -> Self {
        // A hunk can hold part of a key without its header.
        let paths = change.files.iter().flat_map(|file| file.paths()).map(Utf8Path::to_owned).collect_vec();
        let versions = [&change.head, &change.base].into_iter().flat_map(|tree| tree.texts(paths.clone()));
        let secret: HashSet<_> =
            versions.filter(|(path, text)| looks_secret(path, text)).map(|(path, _)| path).collect();
        let is_secret = |path: &Utf8Path| secret.contains(path) || looks_secret(path, "");
        let withheld = change.files.iter().filter(|file| file.paths().any(is_secret));
        let withheld = withheld.map(|file| file.path.clone()).collect();

        let foremost = change.files.iter().filter(|file| !is_private(&file.path)).map(ChangedFile::role).min();
        let whole = &*change;
        let (surroundings, (grounds, topics, writings)) = side_by_side(
            || Surroundings::of(whole, projects),
            || {
                let is_wanted = |file: &ChangedFile| Some(file.role()) == foremost && !file.paths().any(is_secret);
                let topics = whole.topics(is_wanted, critical);
                (Grounds::of(whole, &topics), topics, Writings::of(whole))
            },
        );
        Self { change, projects: projects.to_vec(), surroundings, writings, grounds, topics, withheld }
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
        (packed(fitting, context.diff_bytes(), |topic| topic.bytes), too_large)
    }

    /// What `parts` has left out, without which a model's work on the rest is no review.
    pub fn unseen_essentials(&self, parts: &[Vec<&Topic>], too_large: &[&Topic]) -> Vec<String> {
        let saw_code = parts.iter().flatten().any(|topic| topic.symbol.is_some());
        let is_essential =
            |topic: &&&Topic| topic.is_critical || parts.is_empty() || !saw_code && topic.symbol.is_some();
        too_large.iter().filter(is_essential).map(|topic| topic.name.clone()).collect()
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
        let wanted: HashSet<_> = topics.iter().map(|topic| &topic.digest).collect();
        let (shown, others): (Vec<_>, Vec<_>) = self.topics.iter().partition(|topic| wanted.contains(&topic.digest));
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
}

/// The items, in their order, in as few runs as keep each within `most`.
pub(crate) fn packed<T>(items: impl IntoIterator<Item = T>, most: usize, size: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let (mut runs, mut room) = (Vec::<Vec<T>>::new(), 0);
    for item in items {
        if runs.is_empty() || size(&item) > room {
            runs.push(Vec::new());
            room = most;
        }
        room = room.saturating_sub(size(&item));
        runs.last_mut().expect("there is one by now").push(item);
    }
    runs
}

#[cfg(test)]
mod tests;
