//! Has the personas write their counterexamples, and saves every test as a file.

use std::collections::HashMap;

use breaker_models::{Answer, Unanswered};
use breaker_personas::{Briefing, Candidate, Candidates, Persona};
use camino::Utf8Path;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use itertools::Itertools;
use serde_json::json;

use super::Review;
use crate::exit::Stop;
use crate::record::{Event, Source};
use crate::terminal::{Progress, counted};

impl Review {
    pub(super) async fn gather_proposals(&mut self, progress: &Progress) -> Result<(), Stop> {
        let settings = self.settings().clone();
        if !settings.breaker.is_empty() {
            let briefing = Briefing::of(
                &self.change,
                &self.projects,
                &self.scope.critical.iter().map(|path| path.as_path()).collect_vec(),
            );
            self.note_omissions(&briefing);
            let personas =
                settings.personas().filter(|persona| self.record.journal.author_of(*persona).is_none()).collect_vec();
            if !personas.is_empty() {
                progress.step(format!("asking the personas: {}", personas.iter().join(", ")));
            }
            let chain = settings.chain(&settings.breaker);
            let ask = async |persona: Persona| {
                (persona, chain.ask(&persona.request(&briefing, settings.focus.as_deref())).await)
            };
            let mut answers: FuturesUnordered<_> = personas.into_iter().map(ask).collect();
            let mut unanswered = Vec::new();
            while let Some((persona, answer)) = answers.next().await {
                match answer {
                    Ok(answer) => self.accept(persona, answer, progress)?,
                    Err(failure) => unanswered.push((persona, failure)),
                }
            }
            self.note_unanswered(unanswered);
        } else if self.record.journal.sources.is_empty() && (settings.no_probes || settings.write_only) {
            self.gaps.push(
                "nobody was asked to write tests. Name a model with --breaker, or give tests with --candidates"
                    .to_owned(),
            );
        }
        self.save_tests()
    }

    fn accept(
        &mut self,
        persona: Persona,
        Answer { value, model }: Answer<Candidates>,
        progress: &Progress,
    ) -> Result<(), Stop> {
        progress.step(format!("the {persona} persona proposed {}", counted(value.candidates.len(), "counterexample")));
        let candidates =
            value.candidates.into_iter().map(|candidate| Candidate { persona: Some(persona), ..candidate }).collect();
        self.record.append(Event::Proposed { source: Source::Model { persona, model }, candidates })
    }

    fn note_omissions(&mut self, briefing: &Briefing) {
        for (files, why) in [
            (&briefing.withheld, "Withheld from the models, as possible secrets"),
            (&briefing.left_out, "Too large to show to the models"),
        ] {
            if !files.is_empty() {
                self.notes.push(format!("{why}: {}", files.iter().join(", ")));
            }
        }
    }

    /// Three personas that fail for one reason get one message.
    fn note_unanswered(&mut self, mut unanswered: Vec<(Persona, Unanswered)>) {
        unanswered.sort_by_key(|(persona, _)| *persona);
        let problem = |failure: &Unanswered| match failure.waiting_for().and_then(Utf8Path::parent) {
            Some(dir) => format!("the requests in {dir} are waiting for answers. Put one beside each"),
            None => format!("{failure}. Mend that or name another model with --breaker"),
        };
        for (problem, group) in &unanswered.iter().chunk_by(|(_, failure)| problem(failure)) {
            let personas = group.map(|(persona, _)| persona).join(", ");
            self.gaps.push(format!("no tests from {personas}: {problem}, then run `{}`", self.record.resume_command()));
        }
    }

    /// Under `tests/`, at the paths that they would have in the repository.
    pub(super) fn save_tests(&self) -> Result<(), Stop> {
        let candidates = self.record.journal.entries.iter().map(|entry| &entry.candidate).collect_vec();
        let mut claimed = HashMap::new();
        for (number, test) in
            (1..).zip(&candidates).filter_map(|(number, candidate)| Some((number, candidate.test.as_ref()?)))
        {
            let is_taken = *claimed.entry(test.path.as_str()).or_insert(&test.code) != &test.code;
            let folder = if is_taken { format!("tests/candidate-{number}") } else { "tests".to_owned() };
            self.record.save(Utf8Path::new(&folder).join(&*test.path), &test.code)?;
        }
        self.record.save("candidates.json", &format!("{:#}\n", json!({"candidates": candidates}))).map(drop)
    }
}
