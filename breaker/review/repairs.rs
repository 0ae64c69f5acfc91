//! Shows a persona a test of its own that does not work as a test, and takes the mended one.
//!
//! A test that ran is never sent back, whatever it showed: asking until something fails would only breed wrong tests.

use breaker_judge::{CandidateRuns, EvidenceReason};
use breaker_models::{ModelAnswer, ModelRequest};
use breaker_personas::{BrokenTestRun, ContextWindow, MAX_REPAIRS, PersonaPrompt, repaired_test};
use breaker_runners::{Outcome, Run};
use futures_util::future::join_all;
use itertools::Itertools;

use super::Review;
use super::classification::ClassifiedCandidate;
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::progress;
use crate::record::{CandidateSource, Event};
use crate::terminal::counted;

impl Review {
    /// Returns whether any test came back. `unanswered` collects the candidates that are not to be asked about again.
    pub(super) async fn repair(&mut self, unanswered: &mut Vec<usize>) -> Result<bool, Fatal> {
        let chain = self.settings().authors();
        if chain.models.is_empty() {
            return Ok(false);
        }
        let context = ContextWindow { tokens: self.model_client.context_tokens(&chain).await };
        let classified = self.assess().into_iter().filter(|item| !unanswered.contains(&item.index));
        let requests =
            classified.filter_map(|item| Some((item.index, self.repair_request(&item, context)?))).collect_vec();
        if requests.is_empty() {
            return Ok(false);
        }
        progress::step(format!("asking for {} to be repaired", counted(requests.len(), "test")));
        let answers = join_all(requests.iter().map(|(_, request)| self.model_client.ask(&chain, request))).await;
        self.model_client.end_round();
        let (mut problems, mut came_back) = (Vec::new(), false);
        for (&(candidate, _), answer) in requests.iter().zip(answers) {
            match answer {
                Ok(ModelAnswer { value, model, is_last_resort }) => {
                    let test = repaired_test(&self.record.journal.candidates[candidate].candidate, value);
                    came_back |= test.is_some();
                    self.record.append(Event::Repaired { candidate, test, model, last_resort: is_last_resort })?;
                }
                Err(failure) => {
                    unanswered.push(candidate);
                    problems.push(format!("a test was not repaired: {}", failure.advice("--breaker")));
                }
            }
        }
        self.note_resumable(GapKind::Model, problems);
        Ok(came_back)
    }

    fn repair_request(&self, item: &ClassifiedCandidate, context: ContextWindow) -> Option<ModelRequest> {
        let entry = &self.record.journal.candidates[item.index];
        let may_repair = matches!(entry.source, CandidateSource::Model { .. } | CandidateSource::Opinion { .. })
            && !entry.is_withdrawn
            && entry.repairers.len() < MAX_REPAIRS;
        let broken_run = broken_run(item.evidence.reason(), &entry.experiment).filter(|_| may_repair)?;
        let prompt_builder = self.prompt_builder();
        let units = item.units(&prompt_builder);
        let persona_prompt = PersonaPrompt::new(
            &prompt_builder.around(&units, context),
            &self.known_candidates(),
            self.settings().focus.as_deref(),
        );
        Some(persona_prompt.repair_request(
            &entry.candidate,
            &broken_run,
            entry.repairers.len() + 1,
            &prompt_builder.cache_key(&units),
        ))
    }
}

fn broken_run(reason: EvidenceReason, experiment: &CandidateRuns) -> Option<BrokenTestRun<'_>> {
    let is_a_mistake_in_the_test = |run: &Run| match &run.outcome {
        Outcome::Failed(failure) => failure.is_a_mistake_in_the_test(),
        outcome => !matches!(outcome, Outcome::Passed { .. }),
    };
    let on_head = BrokenTestRun { side: "head", run: experiment.head.first()? };
    match reason {
        EvidenceReason::Invalid => Some(on_head),
        EvidenceReason::PreExisting | EvidenceReason::NoOracle | EvidenceReason::NoBaseline
            if is_a_mistake_in_the_test(on_head.run) =>
        {
            Some(on_head)
        }
        EvidenceReason::NoBaseline => experiment
            .base
            .runs()
            .first()
            .filter(|run| is_a_mistake_in_the_test(run))
            .map(|run| BrokenTestRun { side: "base", run }),
        _ => None,
    }
}
