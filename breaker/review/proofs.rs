//! `--prove`: has a persona write a test for an opinion, which then goes the way of any other candidate.

use breaker_change::{Candidate, Persona};
use breaker_judge::Opinion;
use breaker_models::{Model, ModelAnswer, ModelClient};
use futures_util::future::join_all;
use itertools::Itertools;

use super::canaries::canary_gaps;
use super::change::ReviewedChange;
use super::classification::classify_all;
use super::findings::findings_of;
use super::judging::judge_failures;
use super::persona_requests::PersonaRequests;
use super::repairs::repair_tests;
use super::runs::run_candidates;
use super::sandboxes::Sandboxes;
use super::tree_tests::NO_RUNNER;
use crate::exit::Fatal;
use crate::findings::{Finding, Gap, GapKind};
use crate::git::Repository;
use crate::progress;
use crate::record::{CandidateSource, Event, Record};
use crate::terminal::counted;

pub(crate) struct TestedOpinions {
    pub findings: Vec<Finding>,
    pub gaps: Vec<String>,
    pub notes: Vec<String>,
    /// Each role, its model, and whether that was the last resort.
    pub models: Vec<(&'static str, Model, bool)>,
    pub sandbox: Option<String>,
    /// Whether a test is handed off and not yet written.
    pub is_pending: bool,
}

/// `resume` is the command that continues the run which this is a part of.
pub(crate) async fn test_opinions(
    change: &ReviewedChange,
    record: &mut Record,
    client: &ModelClient,
    repository: &Repository,
    opinions: &[&Opinion],
    resume: &str,
) -> Result<TestedOpinions, Fatal> {
    let is_pending = ask_for_proofs(change, record, client, opinions).await?;
    let tested = record.journal.candidates.iter().map(|recorded| change.project_of(&recorded.candidate)).collect_vec();
    record.gaps.extend(tested.contains(&None).then(|| Gap::new(GapKind::SetUp, NO_RUNNER)));
    if tested.iter().any(Option::is_some) {
        let mut sandboxes = Sandboxes::new(repository, change, record, client.settings.budget.deadline)?;
        sandboxes.connect(record).await;
        run_candidates(change, record, &mut sandboxes).await?;
        repair_tests(change, record, &mut sandboxes, client).await?;
        sandboxes.close().await?;
    }
    let classified = classify_all(change, record);
    change.check_the_snapshots()?;
    judge_failures(change, record, client, &classified).await?;
    let (findings, unclear) = findings_of(change, record, &classified, &[]);
    let (journal, own_resume) = (&record.journal, record.resume_command());
    let roles = journal.candidates.iter().flat_map(|recorded| {
        let authors = ["prove"].into_iter().chain(std::iter::repeat("repair")).zip(recorded.authors());
        authors.chain(recorded.verdict.iter().map(|(_, model)| ("judge", model.clone())))
    });
    let is_last_resort = |model: &Model| record.settings().last_resort.as_ref() == Some(model);
    Ok(TestedOpinions {
        gaps: [record.gaps.clone(), canary_gaps(change, journal, &change.projects), unclear]
            .concat()
            .iter()
            .map(|gap| gap.cause.replace(&own_resume, resume))
            .collect(),
        models: roles.map(|(role, model)| (role, model.clone(), is_last_resort(&model))).collect(),
        notes: record.notes.clone(),
        sandbox: journal.sandbox.clone(),
        findings,
        is_pending,
    })
}

/// Returns whether an answer is still to come.
async fn ask_for_proofs(
    change: &ReviewedChange,
    record: &mut Record,
    client: &ModelClient,
    opinions: &[&Opinion],
) -> Result<bool, Fatal> {
    let is_asked = |id: &String| {
        record
            .journal
            .sources
            .iter()
            .any(|source| matches!(source, CandidateSource::Opinion { id: asked, .. } if asked == id))
    };
    let open = opinions.iter().filter(|opinion| !is_asked(&opinion.id)).collect_vec();
    if !open.is_empty() {
        progress::step(format!("asking for tests of {}", counted(open.len(), "opinion")));
    }
    let requests = PersonaRequests::new(change, record, client).await;
    let ask = async |opinion: &&&Opinion| {
        let file = opinion.text.file.as_deref();
        let unit = file.and_then(|file| change.prompt_builder().unit_at(file, opinion.text.line));
        let persona = opinion.text.testable.unwrap_or(Persona::Spec);
        requests.ask(persona, requests.around(unit.as_slice()).proof_request(persona, &opinion.claim())).await
    };
    let (answers, mut is_pending) = (join_all(open.iter().map(ask)).await, false);
    for (Opinion { id, text, .. }, answer) in open.into_iter().zip(answers) {
        match answer {
            Ok(ModelAnswer { value, model, .. }) => {
                let first = value.candidates.into_iter().find(|candidate| candidate.test.is_some()).map(|candidate| {
                    Candidate {
                        persona: text.testable,
                        file: candidate.file.clone().or(text.file.clone()),
                        line: candidate.line.or(text.line),
                        ..candidate
                    }
                });
                let source = CandidateSource::Opinion { id: id.clone(), model };
                record.append(Event::Proposed { source, candidates: Vec::from_iter(first) })?;
            }
            Err(failure) => {
                is_pending |= failure.is_pending();
                record.add_resumable_gaps(
                    GapKind::Model,
                    [format!("an opinion got no test: {}", failure.advice("--breaker"))],
                );
            }
        }
    }
    Ok(is_pending)
}
