//! Has the personas write their counterexamples, and saves every test as a file.

use std::cell::Cell;
use std::collections::HashMap;

use breaker_change::{ChangeUnit, Persona, is_private};
use breaker_models::{ModelAnswer, ModelClient};
use breaker_runners::Project;
use camino::Utf8Path;
use itertools::Itertools;
use serde_json::json;

use super::change::ReviewedChange;
use super::persona_requests::{PersonaAnswer, PersonaRequests, Proposal};
use super::probing::run_probes;
use super::runs::run_candidates;
use super::sandboxes::Sandboxes;
use super::set_up::PreparedSides;
use crate::exit::Fatal;
use crate::findings::{Gap, GapKind};
use crate::record::{CandidateSource, Event, Record};
use crate::terminal::some_of;
use crate::{secrets, timings};

/// Nothing is asked about a project in which no test could then be run.
pub(super) async fn ask_personas(
    change: &ReviewedChange,
    record: &mut Record,
    sandboxes: &mut Sandboxes<'_>,
    client: &ModelClient,
    with_probes: bool,
) -> Result<(), Fatal> {
    if has_unanswered_units(change, record) {
        check_the_set_up(change, record, sandboxes).await?;
    }
    let (open, requests) = (open_units(change, record), PersonaRequests::new(change, record, client).await);
    let is_answered = Cell::new(false);
    let asking = async {
        let answers = requests.ask_all(&open).await;
        is_answered.set(true);
        answers
    };
    // Answers that are remembered or handed off come at once, and are better in the record before anything else is done.
    let meanwhile = async {
        if is_answered.get() {
            return Ok(());
        } else if with_probes {
            run_probes(change, record, sandboxes).await?;
        }
        timings::begin("runs");
        run_candidates(change, record, sandboxes).await.map(|()| timings::begin("personas"))
    };
    let (answers, tested) = tokio::join!(biased; asking, meanwhile);
    tested?;
    note_omissions(change, record, &requests, &answers);
    record_answers(record, answers, change.prompt_builder().units_in_shard().count())?;
    record.add_usage(client)
}

/// Sets the projects up, and takes down what each has installed. One that does not work gets a gap.
pub(super) async fn check_the_set_up(
    change: &ReviewedChange,
    record: &mut Record,
    sandboxes: &mut Sandboxes<'_>,
) -> Result<(), Fatal> {
    let unknown = change.projects.iter().filter(|it| !record.journal.installed.contains_key(&it.to_string()));
    let unknown = unknown.cloned().collect_vec();
    let take_down = async |record: &mut Record, sides: &mut PreparedSides| {
        for project in &unknown {
            if can_run_tests(change, record, project) {
                let text = sides.head.installed(project).await?;
                record.append(Event::Installed { project: project.to_string(), text })?;
            }
        }
        Ok(())
    };
    sandboxes.with_sides(record, &unknown, take_down).await?;
    let broken = change.projects.iter().filter(|it| !can_run_tests(change, record, it)).map(|it| format!("`{it}`"));
    let (broken, resume) = (broken.collect_vec(), record.resume_command());
    if !broken.is_empty() {
        let cause = format!(
            "no model was asked for tests of {}, since they could not be run. Once the set-up works, `{resume}` goes on. \
             `{resume} --write-only` has them written all the same",
            some_of(broken)
        );
        record.add_gap(GapKind::SetUp, cause);
    }
    Ok(())
}

/// Where nothing is to be run, nothing stands in the way.
fn can_run_tests(change: &ReviewedChange, record: &Record, project: &Project) -> bool {
    let canaries = record.journal.project_canaries(project);
    record.settings().write_only
        || canaries.head_is_sound() && (canaries.base_is_sound() || !change.is_on_base(project))
}

/// For each persona, the units that it has not answered about, and whose tests could be run.
pub(super) fn open_units<'a>(change: &'a ReviewedChange, record: &Record) -> Vec<(Persona, Vec<&'a ChangeUnit>)> {
    let works = |project: &Project| can_run_tests(change, record, project);
    let is_testable = |unit: &&ChangeUnit| match change.project_owning(&unit.path) {
        Some(project) => works(&project),
        None => change.projects.is_empty() || change.projects.iter().any(works),
    };
    let units = change.prompt_builder().units_in_shard().filter(is_testable).collect_vec();
    let open =
        |persona| units.iter().copied().filter(|unit| !record.journal.has_covered(persona, &unit.digest)).collect();
    record.settings().personas().map(|persona| (persona, open(persona))).collect()
}

fn has_unanswered_units(change: &ReviewedChange, record: &Record) -> bool {
    let units = || change.prompt_builder().units_in_shard();
    record.settings().personas().any(|persona| units().any(|unit| !record.journal.has_covered(persona, &unit.digest)))
}

/// Where no model is named. `has_other_sources` says that the probes or the project's own tests run.
pub(super) fn note_unasked_personas(change: &ReviewedChange, record: &mut Record, has_other_sources: bool) {
    if record.journal.has_named_authors && has_unanswered_units(change, record) {
        record.add_gap(GapKind::Model, "the personas had not finished. Name a model for them with --breaker");
    } else if record.journal.sources.is_empty() && !has_other_sources {
        let cause = "no model was asked to write tests. Name a model with --breaker, or give tests with --candidates";
        record.add_gap(GapKind::Unfinished, cause);
    }
}

/// Personas that fail for one reason get one message.
fn record_answers(record: &mut Record, answers: Vec<PersonaAnswer>, all_units: usize) -> Result<(), Fatal> {
    let mut unanswered = Vec::<(String, (Persona, Vec<ChangeUnit>))>::new();
    for PersonaAnswer { persona, units, answer, .. } in answers {
        match answer {
            Ok(ModelAnswer { value, model, is_last_resort }) => {
                let units = units.into_iter().map(|unit| unit.digest).collect();
                let Proposal { candidates, values } = value;
                let source = CandidateSource::Model {
                    persona,
                    model,
                    units,
                    last_resort: is_last_resort,
                    values,
                    unchecked: None,
                };
                record.append(Event::Proposed { source, candidates })?;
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
    PersonaRequests { file_lookup, context, .. }: &PersonaRequests,
    answers: &[PersonaAnswer],
) {
    let prompt_builder = change.prompt_builder();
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
