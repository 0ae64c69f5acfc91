//! Puts the verified failures, once for each cause, before a Judge of another family than its test's authors.

use std::collections::HashMap;

use breaker_judge::{CauseVerdict, Evidence, JudgePrompt, VerifiedFailure, independent_judges};
use breaker_models::{ModelAnswer, ModelChain, ModelClient, ModelRequest, digest};
use breaker_personas::{ContextWindow, Reader};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use itertools::Itertools;

use super::change::ReviewedChange;
use super::classification::ClassifiedCandidate;
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::progress;
use crate::record::{Event, PROBES, Record};
use crate::terminal::counted;

/// Every request is saved, so that a run with no Judge loses nothing.
pub(super) async fn judge_failures(
    change: &ReviewedChange,
    record: &mut Record,
    client: &ModelClient,
    classified: &[ClassifiedCandidate],
) -> Result<(), Fatal> {
    let judges = ModelChain { models: record.settings().judge.clone(), last_resort: None };
    let context = ContextWindow { tokens: client.context_tokens(&judges).await };
    let (mut requests, mut problems, mut unseen) = (Vec::new(), Vec::new(), Vec::new());
    for cause in unjudged_by_cause(record, classified) {
        let (request, cut) = judge_request(change, record, &cause, classified, context);
        record.save(format!("judge/{}.request.md", cause[0].0.id), &request.prompt())?;
        let authors = cause.iter().flat_map(|(item, _)| record.journal.candidates[item.index].authors()).collect_vec();
        match independent_judges(&authors, &judges.models) {
            models if !models.is_empty() => {
                requests.push((cause, ModelChain { models, last_resort: None }, request));
                unseen.extend(cut);
            }
            _ if judges.models.is_empty() => {}
            _ => problems.push(format!(
                "no verdict on tests by {}: every Judge is of their family. Add another with --judge",
                authors.iter().unique().join(" and ")
            )),
        }
    }
    record.notes.extend(
        (!unseen.is_empty())
            .then(|| format!("Too large to show whole to the Judge: {}", unseen.iter().unique().join(", "))),
    );
    if !requests.is_empty() {
        let failures = requests.iter().map(|(cause, ..)| cause.len()).sum();
        progress::step(format!("asking the Judge about {}", counted(failures, "verified failure")));
    }
    let asked = requests.iter().map(|(cause, chain, request)| async move { (cause, client.ask(chain, request).await) });
    let mut answers: FuturesUnordered<_> = asked.collect();
    while let Some((cause, answer)) = answers.next().await {
        let ids = cause.iter().map(|(item, _)| item.id.as_str()).collect_vec();
        match answer {
            Ok(ModelAnswer { value, model, .. }) => cause.iter().try_for_each(|(item, _)| {
                let verdict = CauseVerdict::on(&value, &item.id, &ids);
                record.append(Event::Judged { candidate: item.index, verdict, model: model.clone() })
            })?,
            Err(failure) => problems.push(format!("no verdict: {}", failure.advice("--judge"))),
        }
    }
    record.add_resumable_gaps(GapKind::Model, problems);
    Ok(())
}

/// The verified failures that one request is about. There is at least one.
type Cause<'a> = Vec<(&'a ClassifiedCandidate, &'a VerifiedFailure)>;

/// Only the probes measure which hunk causes a failure. Any other has a request to itself.
fn unjudged_by_cause<'a>(record: &Record, classified: &'a [ClassifiedCandidate]) -> Vec<Cause<'a>> {
    let (mut causes, mut positions) = (Vec::<Cause>::new(), HashMap::new());
    for item in classified {
        let recorded = &record.journal.candidates[item.index];
        let (Evidence::Verified(failure), None) = (&item.evidence, &recorded.verdict) else { continue };
        let cause = recorded.candidate.cause.as_ref().filter(|_| recorded.author() == PROBES);
        let position = *positions.entry((cause.unwrap_or(&item.id), &item.declared)).or_insert(causes.len());
        causes.resize(causes.len().max(position + 1), Vec::new());
        causes[position].push((item, failure));
    }
    causes
}

/// Also gives what did not fit into it.
fn judge_request(
    change: &ReviewedChange,
    record: &Record,
    cause: &Cause,
    all: &[ClassifiedCandidate],
    context: ContextWindow,
) -> (ModelRequest, Vec<String>) {
    let ((item, failure), recorded) = (cause[0], &record.journal.candidates);
    let is_another = |other: &&ClassifiedCandidate| {
        matches!(other.evidence, Evidence::Verified(_)) && cause.iter().all(|(own, _)| own.index != other.index)
    };
    let others = all.iter().filter(is_another);
    let others = others.map(|other| (other.id.as_str(), recorded[other.index].candidate.title.as_str())).collect();
    let examples = cause[1..].iter().map(|(it, failure)| (it.id.as_str(), &recorded[it.index].candidate, *failure));
    let prompt_builder = change.prompt_builder();
    let units = cause.iter().flat_map(|(it, _)| it.units(prompt_builder)).unique_by(|unit| &unit.digest).collect_vec();
    let change_prompt = prompt_builder.around(&units, Reader::Judge, context);
    // A verdict on one wrong result must not be remembered for another.
    let values = cause.iter().map(|(it, _)| Some(it.failing_test(&record.journal).fingerprint()?.value)).collect_vec();
    let (candidate, cache_key) =
        (&recorded[item.index].candidate, &digest(&(prompt_builder.cache_key_with_intent(&units), values)));
    let prompt = JudgePrompt {
        id: &item.id,
        declared: item.declared.as_deref(),
        failure,
        candidate,
        change: &change_prompt.text,
        cut: &change_prompt.cut,
        extra_bytes: context.extra_bytes(),
        cache_key,
        others,
        examples: examples.collect(),
    };
    (prompt.request(), change_prompt.cut.clone())
}
