//! Has the personas write their counterexamples, and saves every test as a file.

use std::cell::Cell;
use std::collections::HashMap;

use breaker_change::{ChangeUnit, Persona, is_private};
use breaker_models::ModelAnswer;
use breaker_personas::{ContextWindow, FileLookup, KnownCandidates};
use camino::Utf8Path;
use itertools::Itertools;
use serde_json::json;

use super::Review;
use super::persona_requests::{PersonaAnswer, PersonaRequests};
use super::sandboxes::Sandboxes;
use crate::exit::Fatal;
use crate::findings::{Gap, GapKind};
use crate::record::{CandidateSource, Event};
use crate::secrets;
use crate::terminal::some_of;

impl Review {
    pub(super) async fn gather_proposals(&mut self, sandboxes: &mut Sandboxes) -> Result<(), Fatal> {
        let settings = self.settings().clone();
        if settings.breaker.is_empty() {
            let journal = &self.record.journal;
            let is_unfinished = |persona| {
                self.prompt_builder().units_in_shard().any(|unit| !journal.has_covered(persona, &unit.digest))
            };
            if journal.has_named_authors && settings.personas().any(is_unfinished) {
                self.gaps.push(Gap::new(
                    GapKind::Model,
                    "the personas had not finished. Name a model for them with --breaker",
                ));
            } else if journal.sources.is_empty() && (settings.no_probes && settings.no_own_tests || settings.write_only)
            {
                let gap =
                    "nobody was asked to write tests. Name a model with --breaker, or give tests with --candidates";
                self.gaps.push(Gap::new(GapKind::Unfinished, gap));
            }
            return Ok(());
        }
        let requests = PersonaRequests {
            prompt_builder: self.prompt_builder(),
            model_client: self.model_client.clone(),
            file_lookup: FileLookup::of(&self.change),
            context: ContextWindow { tokens: self.model_client.context_tokens(&settings.authors()).await },
            chain: settings.authors(),
            focus: settings.focus.clone(),
            known_candidates: self.known_candidates(),
            cache_key: Default::default(),
            setting: self
                .projects
                .iter()
                .map(|project| (project.clone(), self.record.journal.has_probed(project)))
                .collect(),
        };
        let uncovered = |persona| {
            let units = requests.prompt_builder.units_in_shard();
            (persona, units.filter(|unit| !self.record.journal.has_covered(persona, &unit.digest)).collect())
        };
        let (open, is_answered) = (settings.personas().map(uncovered).collect_vec(), Cell::new(false));
        let asking = async {
            let answers = requests.carry_out(&open).await;
            is_answered.set(true);
            answers
        };
        // Answers that are remembered or handed off come at once, and may leave nothing to build for.
        let meanwhile = async { if is_answered.get() { Ok(()) } else { self.build_ahead(sandboxes).await } };
        let (answers, built) = tokio::join!(biased; asking, meanwhile);
        built?;
        self.note_omissions(&requests, &answers);
        self.accept(answers, requests.prompt_builder.units_in_shard().count())
    }

    pub(super) fn known_candidates(&self) -> KnownCandidates {
        let from_probes = self
            .record
            .journal
            .candidates
            .iter()
            .filter(|entry| matches!(entry.source, CandidateSource::Probes { .. }));
        KnownCandidates {
            differences: from_probes.map(|entry| entry.candidate.clone()).collect(),
            earlier: self.record.header.earlier.iter().map(|old| old.candidate.clone()).collect(),
        }
    }

    /// Personas that fail for one reason get one message.
    fn accept(&mut self, answers: Vec<PersonaAnswer>, all_units: usize) -> Result<(), Fatal> {
        let mut unanswered = Vec::<(String, (Persona, Vec<ChangeUnit>))>::new();
        for PersonaAnswer { persona, units, answer, .. } in answers {
            match answer {
                Ok(ModelAnswer { value, model, is_last_resort }) => {
                    let units = units.into_iter().map(|unit| unit.digest).collect();
                    let source = CandidateSource::Model { persona, model, topics: units, last_resort: is_last_resort };
                    self.record.append(Event::Proposed { source, candidates: value })?;
                }
                Err(failure) => unanswered.push((failure.advice("--breaker"), (persona, units))),
            }
        }
        for (advice, group) in unanswered.into_iter().into_group_map().into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            let personas = group.iter().map(|(persona, _)| persona).sorted().dedup().join(", ");
            let units = group.iter().flat_map(|(_, units)| units).unique_by(|unit| &unit.digest).collect_vec();
            let about = if units.len() < all_units {
                format!(" about {}", some_of(units.iter().map(|unit| &unit.name)))
            } else {
                String::new()
            };
            self.gaps.push(Gap::new(
                GapKind::Model,
                format!("no tests from {personas}{about}: {advice}, then run `{}`", self.record.resume_command()),
            ));
        }
        Ok(())
    }

    fn note_omissions(
        &mut self,
        PersonaRequests { prompt_builder, file_lookup, context, .. }: &PersonaRequests,
        answers: &[PersonaAnswer],
    ) {
        let (parts, too_large) = prompt_builder.split(prompt_builder.units_in_shard(), *context);
        let withheld = prompt_builder.withheld.iter().cloned().chain(file_lookup.withheld.take()).unique();
        let (private, withheld): (Vec<_>, Vec<_>) =
            withheld.map(String::from).partition(|path| is_private(path.as_ref()));
        let cut = answers.iter().flat_map(|delivery| delivery.cut.clone()).unique();
        for (names, why) in [
            (withheld, "Withheld from the models, as possible secrets"),
            (private, "Withheld from the models until you `git add` them, since they are not source"),
            (too_large.iter().map(|unit| unit.name.clone()).collect(), "Too large to show to the models"),
            (cut.collect(), "Too large to show whole beside the code"),
        ] {
            self.notes.extend((!names.is_empty()).then(|| format!("{why}: {}", names.join(", "))));
        }
        let essential = prompt_builder.unseen_essentials(&parts, &too_large);
        let unseen = prompt_builder.withheld.iter().filter(|path| self.scope.critical.contains(*path));
        self.gaps.extend(unseen.map(|path| {
            let why = if is_private(path) { "untracked. Add it to git" } else { "looks like a secret. Rename it" };
            let cause = format!("no model saw {path}, which is critical and {why}, or ignore it in breaker.toml");
            Gap::new(GapKind::Model, cause).at(path, None)
        }));
        if !essential.is_empty() {
            let names = some_of(essential);
            self.gaps.push(Gap::new(
                GapKind::Model,
                format!("no model saw {names}, for lack of room. Raise --context if the models hold more"),
            ));
        }
    }

    /// Under `tests/`, at the paths that they would have in the repository.
    pub(super) fn save_tests(&self) -> Result<(), Fatal> {
        let candidates =
            self.record.journal.candidates.iter().map(|entry| secrets::masked(entry.candidate.clone())).collect_vec();
        let mut claimed = HashMap::new();
        for (number, test) in
            (1..).zip(&candidates).filter_map(|(number, candidate)| Some((number, candidate.test.as_ref()?)))
        {
            let is_taken = *claimed.entry(test.path.as_str()).or_insert(&test.code) != &test.code;
            let save = |folder: String| self.record.save(Utf8Path::new(&folder).join(&*test.path), &test.code);
            // One test's path may also be another's folder.
            if is_taken || save("tests".to_owned()).is_err() {
                save(format!("tests/candidate-{number}"))?;
            }
        }
        self.record.save("candidates.json", &format!("{:#}\n", json!({"candidates": candidates}))).map(drop)
    }
}
