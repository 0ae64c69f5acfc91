//! Tells a persona what the tests so far did and which changed lines none ran, and lets it try again.

use breaker_change::{ChangedLine, Persona, Side};
use breaker_judge::EvidenceStatus;
use breaker_models::ModelClient;
use breaker_personas::RoundFacts;
use itertools::Itertools;

use super::change::ReviewedChange;
use super::classification::{ClassifiedCandidate, classify_all, reached_markers};
use super::persona_requests::PersonaRequests;
use super::probing::try_suspected_values;
use super::repairs::repair_tests;
use super::runs::run_candidates;
use super::sandboxes::Sandboxes;
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::progress;
use crate::record::{CandidateSource, Event, PROBES, Record};
use crate::terminal::{counted, one_line};

const MAX_ROUNDS: usize = 3;
const MAX_LINES_SHOWN: usize = 60;

/// For as long as each round checks more lines than the one before.
///
/// A round that gets no answer leaves only a note. The first was the review, and lines that stay unchecked have their own gap.
pub(super) async fn ask_again(
    change: &ReviewedChange,
    record: &mut Record,
    sandboxes: &mut Sandboxes<'_>,
    client: &ModelClient,
) -> Result<(), Fatal> {
    let has_answers = record.journal.sources.iter().any(|source| matches!(source, CandidateSource::Model { .. }));
    let is_owed_one = |record: &Record| record.gaps.iter().any(|gap| gap.kind == GapKind::Model);
    while has_answers && !record.settings().breaker.is_empty() && !is_owed_one(record) && sandboxes.is_usable() {
        let classified = classify_all(change, record);
        let unchecked = unchecked_lines(change, record, &classified);
        let Some(persona) = next_persona(record, unchecked.len()) else { break };
        let builder = change.prompt_builder();
        let units = unchecked.iter().filter_map(|line| builder.unit_at(line.file.as_str(), Some(line.number)));
        let units = units.unique_by(|unit| &unit.digest).collect_vec();
        progress::step(format!(
            "asking the {persona} persona again, with {} unchecked",
            counted(unchecked.len(), "line")
        ));
        let requests = PersonaRequests::new(change, record, client).await;
        let answer = requests.ask_again(persona, &units, &facts(record, &classified, &unchecked)).await;
        record.add_usage(client)?;
        let answer = match answer {
            Ok(answer) => answer,
            Err(failure) => {
                let (advice, resume) = (failure.advice("--breaker"), record.resume_command());
                record.add_notes([format!("a further round of tests was not written: {advice}, then run `{resume}`")]);
                break;
            }
        };
        let source = CandidateSource::Model {
            persona,
            model: answer.model,
            units: Vec::new(),
            last_resort: answer.is_last_resort,
            values: answer.value.values,
            unchecked: Some(unchecked.len()),
        };
        let mut candidates = answer.value.candidates;
        candidates.retain(|new| record.journal.candidates.iter().all(|old| old.candidate.title != new.title));
        record.append(Event::Proposed { source, candidates })?;
        try_suspected_values(change, record, sandboxes).await?;
        run_candidates(change, record, sandboxes).await?;
        repair_tests(change, record, sandboxes, client).await?;
    }
    Ok(())
}

/// What a persona would be told for a further round, for an agent that writes the tests in its place.
pub(crate) async fn brief_for_an_agent(
    change: &ReviewedChange,
    record: &Record,
    client: &ModelClient,
    gaps: &[String],
) -> String {
    let classified = classify_all(change, record);
    let facts = facts(record, &classified, &unchecked_lines(change, record, &classified));
    let failed = classified.iter().filter(|item| item.evidence.status() == EvidenceStatus::Verified);
    let differences = failed.map(|item| record.journal.candidates[item.index].candidate.clone()).collect();
    let prompt =
        PersonaRequests::new(change, record, client).await.around(&change.prompt_builder().units.iter().collect_vec());
    prompt.for_an_agent(&RoundFacts { differences, ..facts }, gaps, &record.resume_command())
}

/// Those of this shard, in projects where a test can run. The critical ones come first.
fn unchecked_lines<'a>(
    change: &'a ReviewedChange,
    record: &Record,
    classified: &[ClassifiedCandidate],
) -> Vec<&'a ChangedLine> {
    let reached = reached_markers(change, record, classified);
    let files = change.prompt_builder().units_in_shard().map(|unit| &unit.path).unique();
    let is_testable =
        |file| change.project_owning(file).is_some_and(|it| record.journal.project_canaries(&it).head_is_sound());
    let files = files.filter(|file| is_testable(file)).collect_vec();
    let lines =
        change.changed_lines().iter().filter(|line| !line.has_run(&reached, true) && files.contains(&&line.file));
    let in_shard = lines.filter(|line| line.function.is_none_or(|function| (change.is_in_shard)(function)));
    in_shard.sorted_by_key(|line| !change.scope.critical.contains(&line.file)).collect()
}

/// One persona is enough to reach lines. A lead is for the security persona, which is then asked first.
fn next_persona(record: &Record, unchecked: usize) -> Option<Persona> {
    let rounds = record.journal.sources.iter().filter_map(|source| match source {
        CandidateSource::Model { unchecked, .. } => *unchecked,
        _ => None,
    });
    let (rounds, personas) = (rounds.collect_vec(), record.settings().personas().collect_vec());
    let has_leads = record.journal.probe_summaries().any(|summary| !summary.leads.is_empty());
    if rounds.is_empty() && has_leads && personas.contains(&Persona::Security) {
        return Some(Persona::Security);
    }
    let has_gained = rounds.last().is_none_or(|before| unchecked < *before);
    personas.into_iter().max().filter(|_| unchecked > 0 && has_gained && rounds.len() < MAX_ROUNDS)
}

fn facts(record: &Record, classified: &[ClassifiedCandidate], unchecked: &[&ChangedLine]) -> RoundFacts {
    let all = classified.iter().map(|item| (item, &record.journal.candidates[item.index]));
    let (of_probes, others): (Vec<_>, Vec<_>) = all.partition(|(_, recorded)| recorded.author() == PROBES);
    let of_models = others.into_iter().filter(|(_, recorded)| matches!(recorded.source, CandidateSource::Model { .. }));
    let outcome = |item: &ClassifiedCandidate| match item.evidence.reason().to_string().as_str() {
        "refuted" => "passed".to_owned(),
        reason => format!("{}, as {reason}", item.evidence.status()),
    };
    let shown = |line: &&ChangedLine| {
        format!(
            "{}:{} {} {}",
            line.file,
            line.number,
            if line.side == Side::Head { '+' } else { '-' },
            line.text.trim()
        )
    };
    RoundFacts {
        tests: of_models.map(|(item, it)| format!("{}: {}", one_line(&it.candidate.title), outcome(item))).collect(),
        differences: of_probes.into_iter().map(|(_, recorded)| recorded.candidate.clone()).collect(),
        leads: record.journal.probe_summaries().flat_map(|summary| summary.leads.clone()).collect(),
        unchecked: unchecked.iter().take(MAX_LINES_SHOWN).map(shown).collect(),
    }
}
