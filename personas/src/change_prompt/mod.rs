//! Everything that a model is told about a change, or about a part of one, cut to fit its context.

mod cache_key;
mod room;
mod sections;
mod sources;
mod testing;

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use breaker_change::{
    Change, ChangeUnit, ChangedFile, FileRole, NearbyCode, ProjectDocs, in_parallel, is_private, looks_secret,
};
use breaker_models::render;
use breaker_runners::{Project, excerpt};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde_json::{Value, json};

use self::cache_key::CacheKeyParts;
use self::sections::PromptSections;
pub use self::testing::TestGuide;
use crate::context::{ContextWindow, packed, take_room};

const MAX_OTHER_NAMES: usize = 40;
/// A request about one test or one failure is given more of the diff than its own part only up to this size.
const MAX_DIFF_BYTES_AROUND: usize = 8000;

/// Who a prompt is for, which decides what it holds besides the diff.
#[derive(Clone, Copy)]
pub enum Reader<'a> {
    /// Says how to test some units in a project.
    Persona(&'a dyn Fn(&Project, &[&ChangeUnit]) -> TestGuide),
    Judge,
    Reviewer,
}

pub struct ChangePromptBuilder {
    pub(crate) change: Rc<Change>,
    projects: Vec<Project>,
    pub nearby_code: NearbyCode,
    project_docs: ProjectDocs,
    key_parts: CacheKeyParts,
    /// The critical ones first, then the riskiest.
    pub units: Vec<ChangeUnit>,
    /// Changed files that look like secrets, or are private.
    pub withheld: Vec<Utf8PathBuf>,
}

pub struct ChangePrompt {
    pub text: String,
    pub context: ContextWindow,
    /// What did not fit whole.
    pub cut: Vec<String>,
    /// The files and other documents that it holds parts of.
    pub sources: Vec<String>,
}

impl ChangePromptBuilder {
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
        let (nearby_code, (key_parts, units, project_docs)) = in_parallel(
            || NearbyCode::of(whole, projects),
            || {
                let is_wanted = |file: &ChangedFile| Some(file.role()) == foremost && !file.paths().any(is_secret);
                let units = whole.units(is_wanted, critical);
                (CacheKeyParts::of(whole, &units), units, ProjectDocs::of(whole))
            },
        );
        Self { change, projects: projects.to_vec(), nearby_code, project_docs, key_parts, units, withheld }
    }

    /// The units in this shard.
    pub fn units_in_shard(&self) -> impl Iterator<Item = &ChangeUnit> {
        let position = |unit: &ChangeUnit| unit.symbol.unwrap_or(self.change.symbols.len() + unit.file);
        self.units.iter().filter(move |unit| (self.change.is_in_shard)(position(unit)))
    }

    /// Splits the units, in their order, into parts that fit. Also returns those that fit into none.
    pub fn split<'a>(
        &self,
        units: impl Iterator<Item = &'a ChangeUnit>,
        context: ContextWindow,
    ) -> (Vec<Vec<&'a ChangeUnit>>, Vec<&'a ChangeUnit>) {
        let (fitting, too_large): (Vec<_>, Vec<_>) = units.partition(|unit| unit.bytes <= context.diff_bytes());
        (packed(fitting, context.diff_bytes(), |unit| unit.bytes), too_large)
    }

    /// What `split` has left out, without which a model's work on the rest is no review.
    pub fn unseen_essentials(&self, parts: &[Vec<&ChangeUnit>], too_large: &[&ChangeUnit]) -> Vec<String> {
        let saw_code = parts.iter().flatten().any(|unit| unit.symbol.is_some());
        let is_essential =
            |unit: &&&ChangeUnit| unit.is_critical || parts.is_empty() || !saw_code && unit.symbol.is_some();
        too_large.iter().filter(is_essential).map(|unit| unit.name.clone()).collect()
    }

    /// `first`, and as much more of the change as the reader has use for. The very first is cut to fit, and never left out.
    pub fn around(&self, first: &[&ChangeUnit], reader: Reader, context: ContextWindow) -> ChangePrompt {
        if first.first().is_some_and(|unit| unit.bytes > context.diff_bytes()) {
            return self.showing(&first[..1], reader, context);
        }
        let takes_all = first.is_empty() || matches!(reader, Reader::Reviewer);
        let mut room = MAX_DIFF_BYTES_AROUND.saturating_sub(first.iter().map(|unit| unit.bytes).sum());
        let others = self.units.iter().filter(|unit| first.iter().all(|known| known.digest != unit.digest));
        let units = first.iter().copied().chain(others.filter(|unit| takes_all || take_room(&mut room, unit.bytes)));
        self.showing(self.split(units, context).0.first().map_or(&[], Vec::as_slice), reader, context)
    }

    /// The order of `units` makes no difference, so that requests about the same ones start alike.
    pub fn showing(&self, units: &[&ChangeUnit], reader: Reader, context: ContextWindow) -> ChangePrompt {
        let wanted: HashSet<_> = units.iter().map(|unit| &unit.digest).collect();
        let (shown, others): (Vec<_>, Vec<_>) = self.units.iter().partition(|unit| wanted.contains(&unit.digest));
        let too_large = shown.iter().find(|unit| unit.bytes > context.diff_bytes());
        let diff = excerpt(&self.change.diff_of(&shown), too_large.map_or(usize::MAX, |_| context.diff_bytes()));
        let mut sections = PromptSections::new(self, &shown, reader, context.change_bytes().saturating_sub(diff.len()));
        sections.cut.extend(too_large.map(|unit| unit.name.clone()));
        // In the order in which they get room.
        let facts = json!({
            "diff": diff,
            "withheld": self.withheld,
            "others": others.iter().map(|unit| &unit.name).take(MAX_OTHER_NAMES).collect_vec(),
            "intent": sections.intent(),
            "projects": sections.projects(),
            "prose_diff": sections.diff(FileRole::Prose),
            "test_diff": sections.diff(FileRole::Test),
            "docs": sections.project_docs(),
            "symbols": sections.symbols(),
            "manuals": sections.manuals(),
            "sources": sections.sources(),
            "cut": sections.cut,
        });
        let edited = self.change.files.iter().map(|file| file.path.to_string()).filter(|path| {
            ["diff", "test_diff", "prose_diff"]
                .iter()
                .any(|key| facts[key].as_str().is_some_and(|it| it.contains(path)))
        });
        let sources = edited.chain(sources_in(&facts)).unique().collect();
        let text = render(include_str!("../../prompts/change.md"), facts);
        ChangePrompt { text, context, cut: sections.cut, sources }
    }

    /// The unit that a place on head lies in, else another of its file.
    pub fn unit_at(&self, file: &str, line: Option<u32>) -> Option<&ChangeUnit> {
        let in_file = self.units.iter().filter(|unit| unit.path == Utf8Path::new(file.trim_start_matches("./")));
        let lines = |unit: &ChangeUnit| Some(&self.change.symbol_of(unit)?.symbol.lines);
        let holds = |unit: &&ChangeUnit| lines(unit).zip(line).is_some_and(|(lines, line)| lines.contains(&line));
        in_file.clone().filter(holds).max_by_key(|unit| unit.line).or_else(|| in_file.min_by_key(|unit| unit.symbol))
    }

    /// The units of the symbols at these positions in the change.
    pub fn units_of(&self, symbols: &[usize]) -> Vec<&ChangeUnit> {
        self.units.iter().filter(|unit| unit.symbol.is_some_and(|symbol| symbols.contains(&symbol))).collect()
    }
}

/// Whatever a section quotes has a `source`.
fn sources_in(facts: &Value) -> Vec<String> {
    match facts {
        Value::Array(items) => items.iter().flat_map(sources_in).collect(),
        Value::Object(fields) => {
            let own = fields.get("source").and_then(Value::as_str).map(str::to_owned);
            own.into_iter().chain(fields.values().flat_map(sources_in)).collect()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests;
