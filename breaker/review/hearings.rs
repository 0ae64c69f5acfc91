//! Puts each verified failure before the Judge.

use breaker_judge::{Evidence, Hearing};
use breaker_models::{Answer, Request};
use breaker_personas::Briefing;
use camino::Utf8Path;
use futures_util::{StreamExt, stream};
use itertools::Itertools;

use super::{Assessment, Review};
use crate::exit::Stop;
use crate::record::Event;
use crate::terminal::{Progress, counted};

const CONCURRENT_REQUESTS: usize = 4;

impl Review {
    /// Every request is saved, so that a run with no Judge loses nothing.
    pub(super) async fn hold_hearings(&mut self, assessments: &[Assessment], progress: &Progress) -> Result<(), Stop> {
        let unjudged =
            assessments.iter().filter(|assessment| self.record.journal.entries[assessment.index].verdict.is_none());
        let requests = unjudged
            .filter_map(|assessment| Some((assessment, self.judge_request(assessment, assessments)?)))
            .collect_vec();
        for (assessment, request) in &requests {
            self.record.save(format!("judge/{}.request.md", assessment.id), &request.prompt)?;
        }
        let settings = self.settings().clone();
        if requests.is_empty() || settings.judge.is_empty() {
            return Ok(());
        }
        progress.step(format!("asking the Judge about {}", counted(requests.len(), "verified failure")));
        let chain = settings.chain(&settings.judge);
        let ask = async |(assessment, request): &(&Assessment, Request)| (assessment.index, chain.ask(request).await);
        let mut answers = stream::iter(&requests).map(ask).buffer_unordered(CONCURRENT_REQUESTS);
        let mut problems = Vec::new();
        while let Some((candidate, answer)) = answers.next().await {
            match answer {
                Ok(Answer { value, model }) => {
                    self.record.append(Event::Judged { candidate, verdict: value, model })?
                }
                Err(failure) => problems.push(match failure.waiting_for().and_then(Utf8Path::parent) {
                    Some(dir) => format!("the Judge's requests in {dir} are waiting for answers. Put one beside each"),
                    None => format!("no verdict: {failure}. Mend that or name another model with --judge"),
                }),
            }
        }
        let resume = self.record.resume_command();
        self.gaps.extend(problems.iter().sorted().dedup().map(|problem| format!("{problem}, then run `{resume}`")));
        Ok(())
    }

    fn judge_request(&self, assessment: &Assessment, all: &[Assessment]) -> Option<Request> {
        let Evidence::Verified(failure) = &assessment.evidence else { return None };
        let entries = &self.record.journal.entries;
        let others = all
            .iter()
            .filter(|other| matches!(other.evidence, Evidence::Verified(_)) && other.index != assessment.index);
        let others = others.map(|other| (other.id.as_str(), entries[other.index].candidate.title.as_str())).collect();
        let entry = &entries[assessment.index];
        let entered = self.entered_by(&entry.experiment).into_iter().map(|symbol| symbol.file.as_path());
        let involved = entered.chain(assessment.file.as_deref().map(Utf8Path::new)).collect_vec();
        let briefing = Briefing::of(&self.change, &self.projects, &involved);
        Some(
            Hearing { id: &assessment.id, failure, candidate: &entry.candidate, briefing: &briefing, others }.request(),
        )
    }
}
