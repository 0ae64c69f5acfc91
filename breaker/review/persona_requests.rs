//! What the personas are still to be asked, and the asking. It does not borrow the record, so tests run meanwhile.

use std::cell::RefCell;
use std::collections::HashMap;

use breaker_change::{Candidate, ChangeUnit, Persona};
use breaker_models::{ChainFailure, JsonCache, Model, ModelAnswer, ModelChain, ModelClient, digest};
use breaker_personas::{
    ChangePromptBuilder, ContextWindow, FileLookup, KnownCandidates, PersonaPrompt, persona_version,
};
use breaker_runners::Project;
use futures_util::future::join_all;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::progress;
use crate::terminal::counted;

const PARTS_AT_ONCE: usize = 2;

pub(super) struct PersonaRequests<'a> {
    pub prompt_builder: &'a ChangePromptBuilder,
    pub model_client: &'a ModelClient,
    pub file_lookup: FileLookup,
    pub chain: ModelChain,
    pub context: ContextWindow,
    pub focus: Option<String>,
    pub known_candidates: KnownCandidates,
    /// Each project, and whether it was probed for leads.
    pub projects: Vec<(Project, bool)>,
    /// By a unit's digest, since every persona and model asks for the same.
    pub cache_key: RefCell<HashMap<String, String>>,
}

/// One persona's answer about some units.
pub(super) struct PersonaAnswer {
    pub persona: Persona,
    pub units: Vec<ChangeUnit>,
    pub answer: Result<ModelAnswer<Vec<Candidate>>, ChainFailure>,
    /// What it was not shown whole.
    pub cut: Vec<String>,
}

/// What a model proposed about one unit, when that started at `line`.
#[derive(Serialize, Deserialize)]
struct CachedCandidates {
    line: u32,
    candidates: Vec<Candidate>,
}

impl PersonaRequests<'_> {
    /// What is remembered is not asked again. The rest is asked part by part, the riskiest first.
    pub(super) async fn ask_all(&self, open: &[(Persona, Vec<&ChangeUnit>)]) -> Vec<PersonaAnswer> {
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
            requests.extend(parts.into_iter().enumerate().map(|(number, part)| (number, *persona, part)));
        }
        requests.sort_by_key(|(number, persona, _)| (*number, *persona));
        if let Some((last, ..)) = requests.last() {
            let parts = if *last > 0 { format!(", about {} parts of the change", last + 1) } else { String::new() };
            progress::step(format!(
                "asking the personas: {}{parts}",
                requests.iter().map(|(_, persona, _)| persona).unique().join(", ")
            ));
        }
        // A part's prompt is made only when its turn comes, and an earlier part has first call on the budget.
        for (_, round) in &requests.into_iter().chunk_by(|(number, ..)| number / PARTS_AT_ONCE) {
            answers.extend(join_all(round.map(|(_, persona, part)| self.ask(persona, part))).await);
            self.model_client.end_round();
        }
        answers
    }

    async fn ask(&self, persona: Persona, part: Vec<&ChangeUnit>) -> PersonaAnswer {
        let change_prompt = self.prompt_builder.showing(&part, self.context);
        let persona_prompt = PersonaPrompt::new(&change_prompt, &self.known_candidates, self.focus.as_deref());
        let mut answer = persona_prompt.ask((persona, None), self.model_client, &self.chain, &self.file_lookup).await;
        if let Ok(answer) = &mut answer {
            progress::step(format!("the {persona} persona proposed {}", counted(answer.value.len(), "counterexample")));
            answer.value.iter_mut().for_each(|candidate| candidate.persona = Some(persona));
            self.remember(persona, &part, answer);
        }
        PersonaAnswer { persona, units: part.into_iter().cloned().collect(), answer, cut: change_prompt.cut }
    }

    /// A hash of who is asked, and how. `None` for a model whose answers are not remembered.
    fn asker(&self, persona: Persona, model: &Model) -> Option<String> {
        Some(digest(&(persona_version(persona), model.identity()?, &self.model_client.settings.options, &self.focus)))
    }

    fn key(&self, asker: &str, unit: &ChangeUnit) -> impl Serialize {
        let projects = self.projects.iter().filter(|(project, _)| unit.path.starts_with(project.dir()));
        let projects = projects.map(|(project, was_probed)| (project.command(), was_probed));
        let mut known = self.cache_key.borrow_mut();
        let cache_key = known.entry(unit.digest.clone()).or_insert_with(|| self.prompt_builder.cache_key(&[unit]));
        (asker, projects.collect_vec(), cache_key.clone())
    }

    /// Unit by unit, so that the next push pays only for those that it changes.
    fn remember(&self, persona: Persona, part: &[&ChangeUnit], answer: &ModelAnswer<Vec<Candidate>>) {
        let home = |candidate: &Candidate| {
            let named = self.prompt_builder.unit_at(candidate.file.as_deref().unwrap_or_default(), candidate.line);
            named.and_then(|named| part.iter().position(|unit| unit.digest == named.digest)).unwrap_or(0)
        };
        let mut by_unit = answer.value.iter().cloned().into_group_map_by(home);
        let Some((cache, asker)) = self.model_client.settings.cache.as_ref().zip(self.asker(persona, &answer.model))
        else {
            return;
        };
        for (position, unit) in part.iter().enumerate() {
            let candidates = by_unit.remove(&position).unwrap_or_default();
            cache.put(&self.key(&asker, unit), &CachedCandidates { line: unit.line, candidates });
        }
    }

    fn recall(&self, persona: Persona, askers: &[(&Model, String)], unit: &ChangeUnit) -> Option<PersonaAnswer> {
        let cache = self.model_client.settings.cache.as_ref()?;
        let (CachedCandidates { line: then, mut candidates }, model) =
            askers.iter().find_map(|(model, asker)| Some((cache.get(&self.key(asker, unit))?, *model)))?;
        for line in candidates.iter_mut().filter_map(|candidate| candidate.line.as_mut()) {
            *line = line.saturating_add(unit.line).saturating_sub(then);
        }
        let answer = Ok(ModelAnswer { value: candidates, model: model.clone(), is_last_resort: false });
        Some(PersonaAnswer { persona, units: vec![unit.clone()], answer, cut: Vec::new() })
    }
}
