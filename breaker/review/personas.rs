//! Has the personas write their counterexamples, and saves every test as a file.

use std::cell::Cell;
use std::collections::HashMap;

use breaker_change::{ChangeUnit, Persona, is_private};
use breaker_models::{ModelAnswer, ModelClient};
use breaker_personas::{ContextWindow, FileLookup, KnownCandidates};
use camino::Utf8Path;
use itertools::Itertools;
use serde_json::json;

use super::change::ReviewedChange;
use super::persona_requests::{PersonaAnswer, PersonaRequests};
use super::runs::run_candidates;
use super::sandboxes::Sandboxes;
use crate::exit::Fatal;
use crate::findings::{Gap, GapKind};
use crate::record::{CandidateSource, Event, Record};
use crate::secrets;
use crate::terminal::some_of;

pub(super) async fn ask_personas(
    change: &ReviewedChange,
    record: &mut Record,
    sandboxes: &mut Sandboxes<'_>,
    client: &ModelClient,
) -> Result<(), Fatal> {
    let settings = record.settings().clone();
    let requests = PersonaRequests {
        prompt_builder: change.prompt_builder(),
        model_client: client,
        file_lookup: FileLookup::of(change),
        context: ContextWindow { tokens: client.context_tokens(&settings.authors()).await },
        chain: settings.authors(),
        focus: settings.focus.clone(),
        known_candidates: known_candidates(record),
        cache_key: Default::default(),
        projects: change.projects.iter().map(|project| (project.clone(), record.journal.has_probed(project))).collect(),
    };
    let uncovered = |persona| {
        let units = requests.prompt_builder.units_in_shard();
        (persona, units.filter(|unit| !record.journal.has_covered(persona, &unit.digest)).collect())
    };
    let (open, is_answered) = (settings.personas().map(uncovered).collect_vec(), Cell::new(false));
    let asking = async {
        let answers = requests.ask_all(&open).await;
        is_answered.set(true);
        answers
    };
    // Answers that are remembered or handed off come at once, and may leave nothing to build for.
    let meanwhile = async {
        if is_answered.get() {
            return Ok(());
        }
        sandboxes.prepare(record).await?;
        run_candidates(change, record, sandboxes).await
    };
    let (answers, built) = tokio::join!(biased; asking, meanwhile);
    built?;
    note_omissions(change, record, &requests, &answers);
    record_answers(record, answers, requests.prompt_builder.units_in_shard().count())?;
    record.add_usage(client)
}

/// Where no model is named. `has_other_sources` says that the probes or the project's own tests run.
pub(super) fn note_unasked_personas(change: &ReviewedChange, record: &mut Record, has_other_sources: bool) {
    let journal = &record.journal;
    let is_unfinished =
        |persona| change.prompt_builder().units_in_shard().any(|unit| !journal.has_covered(persona, &unit.digest));
    if journal.has_named_authors && record.settings().personas().any(is_unfinished) {
        record.add_gap(GapKind::Model, "the personas had not finished. Name a model for them with --breaker");
    } else if journal.sources.is_empty() && !has_other_sources {
        let cause = "nobody was asked to write tests. Name a model with --breaker, or give tests with --candidates";
        record.add_gap(GapKind::Unfinished, cause);
    }
}

pub(super) fn known_candidates(record: &Record) -> KnownCandidates {
    let from_probes =
        record.journal.candidates.iter().filter(|recorded| matches!(recorded.source, CandidateSource::Probes { .. }));
    KnownCandidates {
        differences: from_probes.map(|recorded| recorded.candidate.clone()).collect(),
        leads: record.journal.probe_summaries().flat_map(|summary| summary.leads.clone()).collect(),
        earlier: record.header.earlier.iter().map(|old| old.candidate.clone()).collect(),
    }
}

/// Personas that fail for one reason get one message.
fn record_answers(record: &mut Record, answers: Vec<PersonaAnswer>, all_units: usize) -> Result<(), Fatal> {
    let mut unanswered = Vec::<(String, (Persona, Vec<ChangeUnit>))>::new();
    for PersonaAnswer { persona, units, answer, .. } in answers {
        match answer {
            Ok(ModelAnswer { value, model, is_last_resort }) => {
                let units = units.into_iter().map(|unit| unit.digest).collect();
                let source = CandidateSource::Model { persona, model, units, last_resort: is_last_resort };
                record.append(Event::Proposed { source, candidates: value })?;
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
        record.add_gap(
            GapKind::Model,
            format!("no tests from {personas}{about}: {advice}, then run `{}`", record.resume_command()),
        );
    }
    Ok(())
}

fn note_omissions(
    change: &ReviewedChange,
    record: &mut Record,
    PersonaRequests { prompt_builder, file_lookup, context, .. }: &PersonaRequests,
    answers: &[PersonaAnswer],
) {
    let (parts, too_large) = prompt_builder.split(prompt_builder.units_in_shard(), *context);
    let withheld = prompt_builder.withheld.iter().cloned().chain(file_lookup.withheld.take()).unique();
    let (private, withheld): (Vec<_>, Vec<_>) = withheld.map(String::from).partition(|path| is_private(path.as_ref()));
    let cut = answers.iter().flat_map(|answer| answer.cut.clone()).unique();
    for (names, why) in [
        (withheld, "Withheld from the models, as possible secrets"),
        (private, "Withheld from the models until you `git add` them, since they are not source"),
        (too_large.iter().map(|unit| unit.name.clone()).collect(), "Too large to show to the models"),
        (cut.collect(), "Too large to show whole beside the code"),
    ] {
        record.notes.extend((!names.is_empty()).then(|| format!("{why}: {}", names.join(", "))));
    }
    let essential = prompt_builder.unseen_essentials(&parts, &too_large);
    let unseen = prompt_builder.withheld.iter().filter(|path| change.scope.critical.contains(*path));
    record.gaps.extend(unseen.map(|path| {
        let why = if is_private(path) { "untracked. Add it to git" } else { "looks like a secret. Rename it" };
        let cause = format!("no model saw {path}, which is critical and {why}, or ignore it in breaker.toml");
        Gap::new(GapKind::Model, cause).at(path, None)
    }));
    if !essential.is_empty() {
        let names = some_of(essential);
        record.add_gap(
            GapKind::Model,
            format!("no model saw {names}, for lack of room. Raise --context if the models hold more"),
        );
    }
}

/// Under `tests/`, at the paths that they would have in the repository.
pub(super) fn save_tests(record: &Record) -> Result<(), Fatal> {
    let candidates =
        record.journal.candidates.iter().map(|recorded| secrets::masked(recorded.candidate.clone())).collect_vec();
    let mut claimed = HashMap::new();
    for (number, test) in
        (1..).zip(&candidates).filter_map(|(number, candidate)| Some((number, candidate.test.as_ref()?)))
    {
        let is_taken = *claimed.entry(test.path.as_str()).or_insert(&test.code) != &test.code;
        let save = |folder: String| record.save(Utf8Path::new(&folder).join(&*test.path), &test.code);
        // One test's path may also be another's folder.
        if is_taken || save("tests".to_owned()).is_err() {
            save(format!("tests/candidate-{number}"))?;
        }
    }
    record.save("candidates.json", &format!("{:#}\n", json!({"candidates": candidates}))).map(drop)
}
