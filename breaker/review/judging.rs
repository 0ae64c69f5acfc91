//! Puts each verified failure before a Judge of another family than its test's authors.

use breaker_judge::{Evidence, JudgePrompt, independent_judges};
use breaker_models::{ModelAnswer, ModelChain, ModelClient, ModelRequest, digest};
use breaker_personas::ContextWindow;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use itertools::Itertools;

use super::change::ReviewedChange;
use super::classification::ClassifiedCandidate;
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::progress;
use crate::record::{Event, Record};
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
    for item in classified {
        let recorded = &record.journal.candidates[item.index];
        let Some((request, cut)) =
            recorded.verdict.is_none().then(|| judge_request(change, record, item, classified, context)).flatten()
        else {
            continue;
        };
        record.save(format!("judge/{}.request.md", item.id), &request.prompt())?;
        match independent_judges(&recorded.authors(), &judges.models) {
            models if !models.is_empty() => {
                requests.push((item.index, ModelChain { models, last_resort: None }, request));
                unseen.extend(cut);
            }
            _ if judges.models.is_empty() => {}
            _ => problems.push(format!(
                "no verdict on tests by {}: every Judge is of their family. Add another with --judge",
                recorded.authors().iter().unique().join(" and ")
            )),
        }
    }
    record.notes.extend(
        (!unseen.is_empty())
            .then(|| format!("Too large to show whole to the Judge: {}", unseen.iter().unique().join(", "))),
    );
    if !requests.is_empty() {
        progress::step(format!("asking the Judge about {}", counted(requests.len(), "verified failure")));
    }
    let ask = async |(candidate, chain, request): &(usize, ModelChain, ModelRequest)| {
        (*candidate, client.ask(chain, request).await)
    };
    let mut answers: FuturesUnordered<_> = requests.iter().map(ask).collect();
    while let Some((candidate, answer)) = answers.next().await {
        match answer {
            Ok(ModelAnswer { value, model, .. }) => {
                record.append(Event::Judged { candidate, verdict: value, model })?
            }
            Err(failure) => problems.push(format!("no verdict: {}", failure.advice("--judge"))),
        }
    }
    record.add_resumable_gaps(GapKind::Model, problems);
    Ok(())
}

/// Also gives what did not fit into it.
fn judge_request(
    change: &ReviewedChange,
    record: &Record,
    item: &ClassifiedCandidate,
    all: &[ClassifiedCandidate],
    context: ContextWindow,
) -> Option<(ModelRequest, Vec<String>)> {
    let Evidence::Verified(failure) = &item.evidence else { return None };
    let recorded = &record.journal.candidates;
    let others =
        all.iter().filter(|other| matches!(other.evidence, Evidence::Verified(_)) && other.index != item.index);
    let others = others.map(|other| (other.id.as_str(), recorded[other.index].candidate.title.as_str())).collect();
    let prompt_builder = change.prompt_builder();
    let units = item.units(prompt_builder);
    let (change_prompt, failing) = (&prompt_builder.around(&units, context), item.failing_test(&record.journal));
    // A verdict on one wrong result must not be remembered for another.
    let value = failing.fingerprint().map(|fingerprint| fingerprint.value);
    let (candidate, cache_key) = (failing.candidate, &digest(&(prompt_builder.cache_key_with_intent(&units), value)));
    Some((
        JudgePrompt {
            id: &item.id,
            declared: item.declared.as_deref(),
            failure,
            candidate,
            change: &change_prompt.text,
            cut: &change_prompt.cut,
            extra_bytes: context.extra_bytes(),
            cache_key,
            others,
        }
        .request(),
        change_prompt.cut.clone(),
    ))
}
