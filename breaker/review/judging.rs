//! Puts each verified failure before a Judge of another family than its test's authors.

use breaker_judge::{Evidence, JudgePrompt, independent_judges};
use breaker_models::{ModelAnswer, ModelChain, ModelRequest, digest};
use breaker_personas::ContextWindow;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use itertools::Itertools;

use super::Review;
use super::classification::ClassifiedCandidate;
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::progress;
use crate::record::Event;
use crate::terminal::counted;

impl Review {
    /// Every request is saved, so that a run with no Judge loses nothing.
    pub(super) async fn judge_failures(&mut self, classified: &[ClassifiedCandidate]) -> Result<(), Fatal> {
        let (model_client, judges) =
            (self.model_client.clone(), ModelChain { models: self.settings().judge.clone(), last_resort: None });
        let context = ContextWindow { tokens: model_client.context_tokens(&judges).await };
        let (mut requests, mut problems, mut unseen) = (Vec::new(), Vec::new(), Vec::new());
        for item in classified {
            let entry = &self.record.journal.candidates[item.index];
            let Some((request, cut)) =
                entry.verdict.is_none().then(|| self.judge_request(item, classified, context)).flatten()
            else {
                continue;
            };
            self.record.save(format!("judge/{}.request.md", item.id), &request.prompt())?;
            match independent_judges(&entry.authors(), &judges.models) {
                models if !models.is_empty() => {
                    requests.push((item.index, ModelChain { models, last_resort: None }, request));
                    unseen.extend(cut);
                }
                _ if judges.models.is_empty() => {}
                _ => problems.push(format!(
                    "no verdict on tests by {}: every Judge is of their family. Add another with --judge",
                    entry.authors().iter().unique().join(" and ")
                )),
            }
        }
        self.notes.extend(
            (!unseen.is_empty())
                .then(|| format!("Too large to show whole to the Judge: {}", unseen.iter().unique().join(", "))),
        );
        if !requests.is_empty() {
            progress::step(format!("asking the Judge about {}", counted(requests.len(), "verified failure")));
        }
        let ask = async |(candidate, chain, request): &(usize, ModelChain, ModelRequest)| {
            (*candidate, model_client.ask(chain, request).await)
        };
        let mut answers: FuturesUnordered<_> = requests.iter().map(ask).collect();
        while let Some((candidate, answer)) = answers.next().await {
            match answer {
                Ok(ModelAnswer { value, model, .. }) => {
                    self.record.append(Event::Judged { candidate, verdict: value, model })?
                }
                Err(failure) => problems.push(format!("no verdict: {}", failure.advice("--judge"))),
            }
        }
        self.note_resumable(GapKind::Model, problems);
        Ok(())
    }

    /// Also gives what did not fit into it.
    fn judge_request(
        &self,
        item: &ClassifiedCandidate,
        all: &[ClassifiedCandidate],
        context: ContextWindow,
    ) -> Option<(ModelRequest, Vec<String>)> {
        let Evidence::Verified(failure) = &item.evidence else { return None };
        let entries = &self.record.journal.candidates;
        let others =
            all.iter().filter(|other| matches!(other.evidence, Evidence::Verified(_)) && other.index != item.index);
        let others = others.map(|other| (other.id.as_str(), entries[other.index].candidate.title.as_str())).collect();
        let prompt_builder = self.prompt_builder();
        let units = item.units(&prompt_builder);
        let (change_prompt, failing) =
            (&prompt_builder.around(&units, context), item.failing_test(&self.record.journal));
        // A verdict on one wrong result must not be remembered for another.
        let value = failing.fingerprint().map(|fingerprint| fingerprint.value);
        let (candidate, cache_key) =
            (failing.candidate, &digest(&(prompt_builder.cache_key_with_intent(&units), value)));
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
}
