//! Shows a persona a test of its own that does not work as a test, and takes the mended one.
//!
//! A test that ran is never sent back, whatever it showed: asking until something fails would only breed wrong tests.

use breaker_judge::{CandidateRuns, EvidenceReason};
use breaker_models::{ModelAnswer, ModelClient, ModelRequest};
use breaker_personas::{BrokenTestRun, MAX_REPAIRS, repaired_test};
use breaker_runners::{Outcome, Run};
use futures_util::future::join_all;
use itertools::Itertools;

use super::change::ReviewedChange;
use super::classification::{ClassifiedCandidate, classify_all};
use super::persona_requests::PersonaRequests;
use super::runs::run_candidates;
use super::sandboxes::Sandboxes;
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::progress;
use crate::record::{CandidateSource, Event, Record};
use crate::terminal::counted;

/// Each test that comes back is run, and may be sent back again.
pub(super) async fn repair_tests(
    change: &ReviewedChange,
    record: &mut Record,
    sandboxes: &mut Sandboxes<'_>,
    client: &ModelClient,
) -> Result<(), Fatal> {
    let mut unanswered = Vec::new();
    while repair(change, record, client, &mut unanswered).await? {
        run_candidates(change, record, sandboxes).await?;
    }
    Ok(())
}

/// Returns whether any test came back. `unanswered` collects the candidates that are not to be asked about again.
async fn repair(
    change: &ReviewedChange,
    record: &mut Record,
    client: &ModelClient,
    unanswered: &mut Vec<usize>,
) -> Result<bool, Fatal> {
    let chain = record.settings().authors();
    if chain.models.is_empty() {
        return Ok(false);
    }
    let prompts = PersonaRequests::new(change, record, client).await;
    let classified = classify_all(change, record).into_iter().filter(|item| !unanswered.contains(&item.index));
    let requests = classified
        .filter_map(|item| Some((item.index, repair_request(change, record, &item, &prompts)?)))
        .collect_vec();
    if requests.is_empty() {
        return Ok(false);
    }
    progress::step(format!("asking for {} to be repaired", counted(requests.len(), "test")));
    let answers = join_all(requests.iter().map(|(_, request)| client.ask(&chain, request))).await;
    client.end_round();
    let (mut problems, mut came_back) = (Vec::new(), false);
    for (&(candidate, _), answer) in requests.iter().zip(answers) {
        match answer {
            Ok(ModelAnswer { value, model, is_last_resort }) => {
                let test = repaired_test(&record.journal.candidates[candidate].candidate, value);
                came_back |= test.is_some();
                record.append(Event::Repaired { candidate, test, model, last_resort: is_last_resort })?;
            }
            Err(failure) => {
                unanswered.push(candidate);
                problems.push(format!("a test was not repaired: {}", failure.advice("--breaker")));
            }
        }
    }
    record.add_resumable_gaps(GapKind::Model, problems);
    Ok(came_back)
}

fn repair_request(
    change: &ReviewedChange,
    record: &Record,
    item: &ClassifiedCandidate,
    prompts: &PersonaRequests,
) -> Option<ModelRequest> {
    let recorded = &record.journal.candidates[item.index];
    let may_repair = matches!(recorded.source, CandidateSource::Model { .. } | CandidateSource::Opinion { .. })
        && !recorded.is_withdrawn
        && recorded.repairers.len() < MAX_REPAIRS;
    let broken_run = broken_run(item.evidence.reason(), &recorded.runs).filter(|_| may_repair)?;
    let prompt_builder = change.prompt_builder();
    let units = item.units(prompt_builder);
    Some(prompts.around(&units).repair_request(
        &recorded.candidate,
        &broken_run,
        recorded.repairers.len() + 1,
        &prompt_builder.cache_key(&units),
    ))
}

fn broken_run(reason: EvidenceReason, runs: &CandidateRuns) -> Option<BrokenTestRun<'_>> {
    let is_a_mistake_in_the_test = |run: &Run| match &run.outcome {
        Outcome::Failed(failure) => failure.is_a_mistake_in_the_test(),
        outcome => !matches!(outcome, Outcome::Passed { .. }),
    };
    let on_head = BrokenTestRun { side: "head", run: runs.head.first()? };
    match reason {
        EvidenceReason::Invalid => Some(on_head),
        EvidenceReason::PreExisting | EvidenceReason::NoOracle | EvidenceReason::NoBaseline
            if is_a_mistake_in_the_test(on_head.run) =>
        {
            Some(on_head)
        }
        EvidenceReason::NoBaseline => runs
            .base
            .runs()
            .first()
            .filter(|run| is_a_mistake_in_the_test(run))
            .map(|run| BrokenTestRun { side: "base", run }),
        _ => None,
    }
}
