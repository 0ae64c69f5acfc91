//! Puts each verified failure before a Judge of another family than its test's authors.

use breaker_judge::{Evidence, JudgePrompt, independent_judges};
use breaker_models::{ModelAnswer, ModelChain, ModelRequest, digest};
use breaker_personas::ContextWindow;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use itertools::Itertools;

use super::{Assessment, Review};
use crate::exit::Stop;
use crate::gap::GapKind;
use crate::gate::Failing;
use crate::record::Event;
use crate::terminal::{Progress, counted};

impl Review {
    /// Every request is saved, so that a run with no Judge loses nothing.
    pub(super) async fn hold_hearings(&mut self, assessments: &[Assessment], progress: &Progress) -> Result<(), Stop> {
        let (model_client, judges) =
            (self.model_client.clone(), ModelChain { models: self.settings().judge.clone(), last_resort: None });
        let context = ContextWindow { tokens: model_client.context_tokens(&judges).await };
        let (mut hearings, mut problems, mut unseen) = (Vec::new(), Vec::new(), Vec::new());
        for assessment in assessments {
            let entry = &self.record.journal.entries[assessment.index];
            let Some((request, cut)) =
                entry.verdict.is_none().then(|| self.judge_request(assessment, assessments, context)).flatten()
            else {
                continue;
            };
            self.record.save(format!("judge/{}.request.md", assessment.id), &request.prompt())?;
            match independent_judges(&entry.authors(), &judges.models) {
                models if !models.is_empty() => {
                    hearings.push((assessment.index, ModelChain { models, last_resort: None }, request));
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
        if !hearings.is_empty() {
            progress.step(format!("asking the Judge about {}", counted(hearings.len(), "verified failure")));
        }
        let ask = async |(candidate, chain, request): &(usize, ModelChain, ModelRequest)| {
            (*candidate, model_client.ask(chain, request).await)
        };
        let mut answers: FuturesUnordered<_> = hearings.iter().map(ask).collect();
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
        assessment: &Assessment,
        all: &[Assessment],
        context: ContextWindow,
    ) -> Option<(ModelRequest, Vec<String>)> {
        let Evidence::Verified(failure) = &assessment.evidence else { return None };
        let entries = &self.record.journal.entries;
        let others = all
            .iter()
            .filter(|other| matches!(other.evidence, Evidence::Verified(_)) && other.index != assessment.index);
        let others = others.map(|other| (other.id.as_str(), entries[other.index].candidate.title.as_str())).collect();
        let prompt_builder = self.prompt_builder();
        let units = assessment.units(&prompt_builder);
        let (change_prompt, failing) = (&prompt_builder.around(&units, context), Failing::of(assessment, &self.record));
        // A verdict on one wrong result must not be remembered for another.
        let value = failing.symptom().map(|symptom| symptom.value);
        let (candidate, cache_key) =
            (failing.candidate, &digest(&(prompt_builder.cache_key_with_intent(&units), value)));
        Some((
            JudgePrompt {
                id: &assessment.id,
                declared: assessment.declared.as_deref(),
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
