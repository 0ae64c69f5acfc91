//! What the personas are still to be asked, and the asking. It borrows nothing of the review, so tests run meanwhile.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use breaker_change::{Candidate, Persona, Topic};
use breaker_models::{Answer, Chain, Memory, Model, Switchboard, Unanswered, digest};
use breaker_personas::{Briefer, Context, Dossier, Leads, Library};
use breaker_runners::Project;
use futures_util::future::join_all;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::terminal::{Progress, counted};

const PARTS_AT_ONCE: usize = 2;

pub(super) struct Commission {
    pub briefer: Rc<Briefer>,
    pub switchboard: Rc<Switchboard>,
    pub library: Library,
    pub chain: Chain,
    pub context: Context,
    pub focus: Option<String>,
    pub leads: Leads,
    /// Each project, and whether it was probed for leads.
    pub setting: Vec<(Project, bool)>,
    /// By a topic's digest, since every persona and model asks for the same.
    pub grounds: RefCell<HashMap<String, String>>,
}

/// One persona's answer about some topics.
pub(super) struct Delivery {
    pub persona: Persona,
    pub topics: Vec<Topic>,
    pub answer: Result<Answer<Vec<Candidate>>, Unanswered>,
    /// What it was not shown whole.
    pub cut: Vec<String>,
}

/// What a model proposed about one topic, when that started at `line`.
#[derive(Serialize, Deserialize)]
struct Proposal {
    line: u32,
    candidates: Vec<Candidate>,
}

impl Commission {
    /// What is remembered is not asked again. The rest is asked part by part, the riskiest first.
    pub(super) async fn carry_out(&self, open: &[(Persona, Vec<&Topic>)], progress: &Progress) -> Vec<Delivery> {
        let (mut deliveries, mut assignments) = (Vec::new(), Vec::new());
        for (persona, topics) in open {
            // A last resort's work is not recalled, so that a better model gets another chance.
            let voices = self.chain.models.iter().filter_map(|model| Some((model, self.voice(*persona, model)?)));
            let voices = voices.filter(|_| self.switchboard.terms.memory.as_ref().is_some_and(Memory::may_recall));
            let voices = voices.collect_vec();
            let (recalled, unknown): (Vec<_>, Vec<_>) =
                topics.iter().map(|topic| self.recall(*persona, &voices, topic).ok_or(*topic)).partition_result();
            if !recalled.is_empty() {
                self.switchboard.note_remembered(&persona.role());
            }
            deliveries.extend(recalled);
            let parts = self.briefer.parts(unknown.into_iter(), self.context).0;
            assignments.extend(parts.into_iter().enumerate().map(|(number, part)| (number, *persona, part)));
        }
        assignments.sort_by_key(|(number, persona, _)| (*number, *persona));
        if let Some((last, ..)) = assignments.last() {
            let parts = if *last > 0 { format!(", about {} parts of the change", last + 1) } else { String::new() };
            progress.step(format!(
                "asking the personas: {}{parts}",
                assignments.iter().map(|(_, persona, _)| persona).unique().join(", ")
            ));
        }
        // A part's briefing is made only when its turn comes, and an earlier part has first call on the budget.
        for (_, round) in &assignments.into_iter().chunk_by(|(number, ..)| number / PARTS_AT_ONCE) {
            deliveries.extend(join_all(round.map(|(_, persona, part)| self.ask(persona, part, progress))).await);
            self.switchboard.end_round();
        }
        deliveries
    }

    async fn ask(&self, persona: Persona, part: Vec<&Topic>, progress: &Progress) -> Delivery {
        let briefing = self.briefer.on(&part, self.context);
        let dossier = Dossier::new(&briefing, &self.leads, self.focus.as_deref());
        let mut answer = dossier.investigate((persona, None), &self.switchboard, &self.chain, &self.library).await;
        if let Ok(answer) = &mut answer {
            progress.step(format!("the {persona} persona proposed {}", counted(answer.value.len(), "counterexample")));
            answer.value.iter_mut().for_each(|candidate| candidate.persona = Some(persona));
            self.remember(persona, &part, answer);
        }
        Delivery { persona, topics: part.into_iter().cloned().collect(), answer, cut: briefing.cut }
    }

    /// A hash of who is asked, and how. `None` for a model whose answers are not remembered.
    fn voice(&self, persona: Persona, model: &Model) -> Option<String> {
        Some(digest(&(
            breaker_personas::persona_version(persona),
            model.identity()?,
            &self.switchboard.terms.manner,
            &self.focus,
        )))
    }

    fn key(&self, voice: &str, topic: &Topic) -> impl Serialize {
        let setting = self.setting.iter().filter(|(project, _)| topic.path.starts_with(project.dir()));
        let setting = setting.map(|(project, was_probed)| (project.command(), was_probed));
        let mut known = self.grounds.borrow_mut();
        let grounds = known.entry(topic.digest.clone()).or_insert_with(|| self.briefer.grounds(&[topic]));
        (voice, setting.collect_vec(), grounds.clone())
    }

    /// Topic by topic, so that the next push pays only for those that it changes.
    fn remember(&self, persona: Persona, part: &[&Topic], answer: &Answer<Vec<Candidate>>) {
        let home = |candidate: &Candidate| {
            let named = self.briefer.topic_at(candidate.file.as_deref().unwrap_or_default(), candidate.line);
            named.and_then(|named| part.iter().position(|topic| topic.digest == named.digest)).unwrap_or(0)
        };
        let mut by_topic = answer.value.iter().cloned().into_group_map_by(home);
        let Some((memory, voice)) = self.switchboard.terms.memory.as_ref().zip(self.voice(persona, &answer.model))
        else {
            return;
        };
        for (position, topic) in part.iter().enumerate() {
            let candidates = by_topic.remove(&position).unwrap_or_default();
            memory.keep(&self.key(&voice, topic), &Proposal { line: topic.line, candidates });
        }
    }

    fn recall(&self, persona: Persona, voices: &[(&Model, String)], topic: &Topic) -> Option<Delivery> {
        let memory = self.switchboard.terms.memory.as_ref()?;
        let (Proposal { line: then, mut candidates }, model) =
            voices.iter().find_map(|(model, voice)| Some((memory.recall(&self.key(voice, topic))?, *model)))?;
        for line in candidates.iter_mut().filter_map(|candidate| candidate.line.as_mut()) {
            *line = line.saturating_add(topic.line).saturating_sub(then);
        }
        let answer = Ok(Answer { value: candidates, model: model.clone(), is_last_resort: false });
        Some(Delivery { persona, topics: vec![topic.clone()], answer, cut: Vec::new() })
    }
}
