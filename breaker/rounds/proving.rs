//! Lets execution overrule opinion: runs earlier counterexamples again and, with `--prove`, has new ones written.

use breaker_judge::{EvidenceReason, EvidenceStatus, OpinionStanding, same_failure};
use breaker_runners::Run;
use itertools::Itertools;

use super::checking::run_tests_on;
use super::models::RoundModels;
use super::private_copy::{CopyView, PrivateCopy};
use crate::exit::Fatal;
use crate::findings::{Finding, Gap, GapKind};
use crate::record::{Record, RoundEvent};
use crate::review::{TestedOpinions, TreeReview, test_opinions};

/// Returns false while a test is still to be written, since a vote on its opinion may prove needless.
pub(super) async fn prove(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    view: &mut CopyView,
) -> Result<bool, Fatal> {
    let mut findings = defects_that_still_fail(copy, record, models).await?;
    let (mut opinions, mut is_waiting) = (record.journal.rounds.current().opinions().to_vec(), false);
    let is_shown = |id: &String, findings: &[Finding]| findings.iter().any(|finding| finding.from.as_ref() == Some(id));
    if let Some((TreeReview { change, record: proofs }, repository)) =
        view.review.as_mut().zip(copy.repository.as_ref()).filter(|_| copy.request.method.prove)
    {
        let testable =
            opinions.iter().filter(|opinion| opinion.text.testable.is_some() && !is_shown(&opinion.id, &findings));
        let proof = test_opinions(
            change,
            proofs,
            &models.client,
            repository,
            &testable.collect_vec(),
            &record.resume_command(),
        )
        .await?;
        let TestedOpinions { findings: new, gaps, notes, models: answered, sandbox, is_pending } = proof;
        answered.into_iter().for_each(|(role, model, last_resort)| models.note_answer(role, model, last_resort));
        sandbox
            .into_iter()
            .try_for_each(|sandbox| record.add_round_event(models, RoundEvent::SandboxUsed { sandbox }))?;
        findings.extend(new);
        record.gaps.extend(gaps.into_iter().map(|cause| Gap::new(GapKind::Unfinished, cause)));
        record.notes.extend(notes);
        is_waiting = is_pending;
    }
    for opinion in &mut opinions {
        let own = findings.iter().filter(|finding| finding.from.as_ref() == Some(&opinion.id));
        opinion.standing = match own.map(|finding| (finding.status, finding.reason)).min() {
            Some((EvidenceStatus::Verified, _)) => OpinionStanding::Promoted,
            Some((EvidenceStatus::Discarded, reason)) if reason != EvidenceReason::Invalid => OpinionStanding::Dropped,
            _ => opinion.standing,
        };
    }
    let is_complete = record.gaps.is_empty() && !findings.iter().any(Finding::awaits_judge);
    record.add_round_event(models, RoundEvent::OpinionsChanged { opinions })?;
    record.add_round_event(models, RoundEvent::Proved { findings, is_complete })?;
    Ok(!is_waiting)
}

/// Those of every earlier round, so that a defect which comes back is seen to.
async fn defects_that_still_fail(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
) -> Result<Vec<Finding>, Fatal> {
    let earlier = record.journal.rounds.all.iter().rev().skip(1).flat_map(|round| &round.findings);
    let defects = earlier.filter(|finding| finding.is_defect()).unique_by(|finding| &finding.id).cloned().collect_vec();
    if defects.is_empty() {
        return Ok(defects);
    }
    let tests = defects.iter().filter_map(|finding| finding.test.clone()).collect_vec();
    let runs = run_tests_on(copy, record, models, &record.journal.rounds.current().files.clone(), &tests, &[]).await?;
    let mut failing = Vec::<Finding>::new();
    for finding in defects {
        match finding.test.as_ref().and_then(|test| runs.run_of(test)) {
            Some(run) if run.passed() => continue,
            Some(Run { outcome: breaker_runners::Outcome::Failed(_), .. }) => {}
            run => {
                let why = run.map_or(runs.troubles.join("\n"), |run| format!("it {}", run.outcome.describe()));
                record
                    .add_gap(GapKind::Unfinished, format!("the test of {} could not be run again: {why}", finding.id));
                continue;
            }
        }
        // The finding that stood for its cause may be fixed.
        failing.push(Finding { same_as: None, ..finding });
    }
    Ok(failing)
}

/// Whether the same test failed before, or it proves an opinion that was given before.
pub(super) fn is_recurring(record: &Record, finding: &Finding) -> bool {
    let mut earlier = record.journal.rounds.all.iter().rev().skip(1).flat_map(|round| &round.findings);
    earlier.any(|old| old.status == EvidenceStatus::Verified && same_failure(&old.id, &finding.id))
        || record
            .journal
            .rounds
            .current()
            .opinions()
            .iter()
            .any(|opinion| opinion.recurring && finding.from.as_ref() == Some(&opinion.id))
}
