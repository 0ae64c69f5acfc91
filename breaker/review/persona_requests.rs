//! What the personas are still to be asked, and the asking. It does not borrow the record, so tests run meanwhile.

use std::cell::RefCell;
use std::collections::HashMap;

use breaker_change::{Candidate, ChangeUnit, Persona, TestEdit};
use breaker_models::{
    BYTES_PER_TOKEN, ChainFailure, JsonCache, Model, ModelAnswer, ModelChain, ModelClient, ModelRequest, digest,
};
use breaker_personas::{
    ChangePrompt, ChangePromptBuilder, ContextWindow, FileLookup, PersonaPrompt, PersonaTests, Reader, RoundFacts,
    persona_version,
};
use breaker_probes::edited_test;
use breaker_runners::{Project, Test};
use futures_util::future::join_all;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::change::ReviewedChange;
use super::test_guides::TestGuides;
use crate::progress;
use crate::record::Record;
use crate::terminal::counted;

const PARTS_AT_ONCE: usize = 2;
/// A guess, with the model's thinking.
const TOKENS_PER_ANSWER: usize = 4000;

pub(super) struct PersonaRequests<'a> {
    change: &'a ReviewedChange,
    prompt_builder: &'a ChangePromptBuilder,
    model_client: &'a ModelClient,
    guides: TestGuides<'a>,
    pub file_lookup: FileLookup,
    pub chain: ModelChain,
    pub context: ContextWindow,
    focus: Option<String>,
    /// What was verified on an earlier commit.
    earlier: Vec<Candidate>,
    /// By a unit's digest, since every persona and model asks for the same.
    cache_key: RefCell<HashMap<String, String>>,
}

/// One that is still to be made. The parts of the change are numbered from the riskiest.
pub(super) struct PlannedRequest<'a> {
    part: usize,
    pub persona: Persona,
    pub units: Vec<&'a ChangeUnit>,
}

/// One persona's answer about some units.
pub(super) struct PersonaAnswer {
    pub persona: Persona,
    pub units: Vec<ChangeUnit>,
    pub answer: Result<ModelAnswer<Proposal>, ChainFailure>,
    /// What it was not shown whole.
    pub cut: Vec<String>,
}

pub(super) struct Proposal {
    pub candidates: Vec<Candidate>,
    /// For the variations to try.
    pub values: Vec<String>,
}

/// What a model proposed about one unit, when that started at `line`.
#[derive(Serialize, Deserialize)]
struct CachedCandidates {
    line: u32,
    candidates: Vec<Candidate>,
    values: Vec<String>,
}

impl<'a> PersonaRequests<'a> {
    pub(super) async fn new(change: &'a ReviewedChange, record: &Record, model_client: &'a ModelClient) -> Self {
        let settings = record.settings();
        Self {
            change,
            prompt_builder: change.prompt_builder(),
            model_client,
            guides: TestGuides::new(change, &record.journal),
            file_lookup: FileLookup::of(change),
            context: ContextWindow { tokens: model_client.context_tokens(&settings.authors()).await },
            chain: settings.authors(),
            focus: settings.focus.clone(),
            earlier: record.header.earlier.iter().map(|old| old.candidate.clone()).collect(),
            cache_key: Default::default(),
        }
    }

    /// The answers that are remembered, and the requests for the rest, in the order in which to make them.
    pub(super) fn plan(
        &self,
        open: &[(Persona, Vec<&'a ChangeUnit>)],
    ) -> (Vec<PersonaAnswer>, Vec<PlannedRequest<'a>>) {
        let (mut answers, mut requests) = (Vec::new(), Vec::new());
        for (persona, units) in open {
            // A last resort's work is not recalled, so that a better model gets another chance.
            let askers = self.chain.models.iter().filter_map(|model| Some((model, self.asker(*persona, model)?)));
            let askers =
                askers.filter(|_| self.model_client.settings.cache.as_ref().is_some_and(JsonCache::may_have_entries));
            let askers = askers.collect_vec();
            let (recalled, unknown): (Vec<_>, Vec<_>) =
                units.iter().map(|unit| self.recall(*persona, &askers, unit).ok_or(*unit)).partition_result();
            if !recalled.is_empty() {
                self.model_client.note_remembered(&persona.role());
            }
            answers.extend(recalled);
            let parts = self.prompt_builder.split(unknown.into_iter(), self.context).0;
            requests.extend((0..).zip(parts).map(|(part, units)| PlannedRequest { part, persona: *persona, units }));
        }
        requests.sort_by_key(|request| (request.part, request.persona));
        (answers, requests)
    }

    pub(super) async fn ask_all(&self, open: &[(Persona, Vec<&'a ChangeUnit>)]) -> Vec<PersonaAnswer> {
        let (mut answers, requests) = self.plan(open);
        if let Some((first, last)) = requests.first().zip(requests.last()) {
            let parts =
                if last.part > 0 { format!(", about {} parts of the change", last.part + 1) } else { String::new() };
            progress::step(format!(
                "asking the personas: {}{parts}",
                requests.iter().map(|it| it.persona).unique().join(", ")
            ));
            // A part's prompt is made only when its turn comes, so the first stands for all.
            let bytes = self.first_request(first.persona, &first.units).0.prompt().len();
            progress::step(price(requests.len(), requests.len() * bytes));
        }
        // An earlier part has first call on the budget.
        for (_, round) in &requests.into_iter().chunk_by(|request| request.part / PARTS_AT_ONCE) {
            answers.extend(join_all(round.map(|request| self.ask_first(request.persona, request.units))).await);
            self.model_client.end_round();
        }
        answers
    }

    /// Also names the files that it holds parts of.
    pub(super) fn first_request(&self, persona: Persona, units: &[&ChangeUnit]) -> (ModelRequest, Vec<String>) {
        let change_prompt = self.showing(units);
        (self.prompt(&change_prompt).first_request(persona), change_prompt.sources)
    }

    async fn ask_first(&self, persona: Persona, part: Vec<&ChangeUnit>) -> PersonaAnswer {
        let change_prompt = self.showing(&part);
        let answer = self.ask(persona, self.prompt(&change_prompt).first_request(persona)).await;
        answer.iter().for_each(|answer| self.remember(persona, &part, answer));
        PersonaAnswer { persona, units: part.into_iter().cloned().collect(), answer, cut: change_prompt.cut }
    }

    pub(super) async fn ask_again(
        &self,
        persona: Persona,
        units: &[&ChangeUnit],
        facts: &RoundFacts,
    ) -> Result<ModelAnswer<Proposal>, ChainFailure> {
        self.ask(persona, self.around(units).further_request(persona, facts)).await
    }

    pub(super) async fn ask(
        &self,
        persona: Persona,
        request: ModelRequest,
    ) -> Result<ModelAnswer<Proposal>, ChainFailure> {
        let answer = self.file_lookup.ask(self.model_client, &self.chain, &request.into(), self.context).await?;
        Ok(answer.map(|PersonaTests { candidates, edits, values }| {
            progress::step(format!("the {persona} persona proposed {}", counted(candidates.len(), "counterexample")));
            let candidates = candidates.into_iter().zip(edits).map(|(candidate, edit)| Candidate {
                persona: Some(persona),
                test: candidate.test.or_else(|| self.edited(&edit?)),
                ..candidate
            });
            Proposal { candidates: candidates.collect(), values }
        }))
    }

    /// An edit that fits no test gives one that does not build, and so is sent back to be written whole.
    fn edited(&self, edit: &TestEdit) -> Option<Test> {
        let (project, stem) = (
            self.change.project_owning(&edit.file).or(self.change.projects.first().cloned())?,
            format!("edit_{}", &digest(&edit.new)[..6]),
        );
        edited_test(self.change, &project, edit, &stem).or_else(|| {
            let path = project.test_path(&self.change.head, &stem).as_str().parse().ok()?;
            let code = format!("This edit fits no test of {}:\n{}\n-->\n{}\n", edit.file.as_str(), edit.old, edit.new);
            Some(Test { name: edit.test.clone(), path, code, attach: None, own: None })
        })
    }

    /// For a request about these units above all.
    pub(super) fn around(&self, units: &[&ChangeUnit]) -> PersonaPrompt {
        let guide = |project: &Project, units: &[&ChangeUnit]| self.guides.guide(project, units);
        self.prompt(&self.prompt_builder.around(units, Reader::Persona(&guide), self.context))
    }

    fn showing(&self, units: &[&ChangeUnit]) -> ChangePrompt {
        let guide = |project: &Project, units: &[&ChangeUnit]| self.guides.guide(project, units);
        self.prompt_builder.showing(units, Reader::Persona(&guide), self.context)
    }

    fn prompt(&self, change_prompt: &ChangePrompt) -> PersonaPrompt {
        PersonaPrompt::new(change_prompt, &self.earlier, self.focus.as_deref())
    }

    /// A hash of who is asked, and how. `None` for a model whose answers are not remembered.
    fn asker(&self, persona: Persona, model: &Model) -> Option<String> {
        Some(digest(&(persona_version(persona), model.identity()?, &self.model_client.settings.options, &self.focus)))
    }

    fn key(&self, asker: &str, unit: &ChangeUnit) -> impl Serialize {
        let projects = self.change.projects.iter().filter(|it| unit.path.starts_with(it.dir())).map(Project::command);
        let mut known = self.cache_key.borrow_mut();
        let cache_key = known.entry(unit.digest.clone()).or_insert_with(|| self.prompt_builder.cache_key(&[unit]));
        (asker, projects.collect_vec(), cache_key.clone())
    }

    /// Unit by unit, so that the next push pays only for those that it changes.
    fn remember(&self, persona: Persona, part: &[&ChangeUnit], answer: &ModelAnswer<Proposal>) {
        let home = |candidate: &Candidate| {
            let named = self.prompt_builder.unit_at(candidate.file.as_deref().unwrap_or_default(), candidate.line);
            named.and_then(|named| part.iter().position(|unit| unit.digest == named.digest)).unwrap_or(0)
        };
        let mut by_unit = answer.value.candidates.iter().cloned().into_group_map_by(home);
        let Some((cache, asker)) = self.model_client.settings.cache.as_ref().zip(self.asker(persona, &answer.model))
        else {
            return;
        };
        for (position, unit) in part.iter().enumerate() {
            let candidates = by_unit.remove(&position).unwrap_or_default();
            let values = if position == 0 { answer.value.values.clone() } else { Vec::new() };
            cache.put(&self.key(&asker, unit), &CachedCandidates { line: unit.line, candidates, values });
        }
    }

    fn recall(&self, persona: Persona, askers: &[(&Model, String)], unit: &ChangeUnit) -> Option<PersonaAnswer> {
        let cache = self.model_client.settings.cache.as_ref()?;
        let (CachedCandidates { line: then, mut candidates, values }, model) =
            askers.iter().find_map(|(model, asker)| Some((cache.get(&self.key(asker, unit))?, *model)))?;
        for line in candidates.iter_mut().filter_map(|candidate| candidate.line.as_mut()) {
            *line = line.saturating_add(unit.line).saturating_sub(then);
        }
        let answer =
            Ok(ModelAnswer { value: Proposal { candidates, values }, model: model.clone(), is_last_resort: false });
        Some(PersonaAnswer { persona, units: vec![unit.clone()], answer, cut: Vec::new() })
    }
}

/// What the first round will roughly take. `bytes` are those of all its requests.
pub(super) fn price(requests: usize, bytes: usize) -> String {
    let thousands = (bytes / BYTES_PER_TOKEN + requests * TOKENS_PER_ANSWER).div_ceil(1000);
    format!(
        "the first round, of {}, takes about {thousands},000 tokens. Looks, repairs, further rounds and the Judge can double that",
        counted(requests, "request")
    )
}
