//! Lets execution overrule opinion: runs earlier counterexamples again and, with `--prove`, has new ones written.

use breaker_judge::{EvidenceReason, EvidenceStatus, OpinionStanding, same_failure};
use breaker_runners::Run;
use itertools::Itertools;

use super::Consultation;
use super::private_copy::CopyView;
use crate::exit::Fatal;
use crate::findings::Finding;
use crate::record::RoundEvent;
use crate::review::TestedOpinions;

impl Consultation {
    /// Returns false while a test is still to be written, since a vote on its opinion may prove needless.
    pub(super) async fn prove(&mut self, view: &mut CopyView) -> Result<bool, Fatal> {
        let mut findings = self.defects_that_still_fail().await?;
        let (mut opinions, mut is_waiting) = (self.round().opinions().to_vec(), false);
        let is_shown =
            |id: &String, findings: &[Finding]| findings.iter().any(|finding| finding.from.as_ref() == Some(id));
        if let Some(review) = view.review.as_mut().filter(|_| self.request.method.prove) {
            let testable =
                opinions.iter().filter(|opinion| opinion.text.testable.is_some() && !is_shown(&opinion.id, &findings));
            let proof = review.prove(&testable.collect_vec(), &self.record.resume_command()).await?;
            let TestedOpinions { findings: new, gaps, notes, models, sandbox, is_pending } = proof;
            models.into_iter().for_each(|(role, model, last_resort)| self.hear(role, model, last_resort));
            sandbox.into_iter().try_for_each(|sandbox| self.minute(RoundEvent::SandboxUsed { sandbox }))?;
            findings.extend(new);
            self.gaps.extend(gaps);
            self.notes.extend(notes);
            is_waiting = is_pending;
        }
        for opinion in &mut opinions {
            let own = findings.iter().filter(|finding| finding.from.as_ref() == Some(&opinion.id));
            opinion.standing = match own.map(|finding| (finding.status, finding.reason)).min() {
                Some((EvidenceStatus::Verified, _)) => OpinionStanding::Promoted,
                Some((EvidenceStatus::Discarded, reason)) if reason != EvidenceReason::Invalid => {
                    OpinionStanding::Dropped
                }
                _ => opinion.standing,
            };
        }
        let is_complete = self.gaps.is_empty() && !findings.iter().any(Finding::awaits_judge);
        self.minute(RoundEvent::OpinionsChanged { opinions })?;
        self.minute(RoundEvent::Proved { findings, is_complete })?;
        Ok(!is_waiting)
    }

    /// Those of every earlier round, so that a defect which comes back is seen to.
    async fn defects_that_still_fail(&mut self) -> Result<Vec<Finding>, Fatal> {
        let earlier = self.rounds_journal().rounds.iter().rev().skip(1).flat_map(|round| &round.findings);
        let defects =
            earlier.filter(|finding| finding.is_defect()).unique_by(|finding| &finding.id).cloned().collect_vec();
        if defects.is_empty() {
            return Ok(defects);
        }
        let tests = defects.iter().filter_map(|finding| finding.test.clone()).collect_vec();
        let runs = self.examine(&self.round().files.clone(), &tests, &[]).await?;
        let mut failing = Vec::<Finding>::new();
        for finding in defects {
            match finding.test.as_ref().and_then(|test| runs.run_of(test)) {
                Some(run) if run.passed() => continue,
                Some(Run { outcome: breaker_runners::Outcome::Failed(_), .. }) => {}
                run => {
                    let why = run.map_or(runs.troubles.join("\n"), |run| format!("it {}", run.outcome.describe()));
                    self.gaps.push(format!("the test of {} could not be run again: {why}", finding.id));
                    continue;
                }
            }
            // The finding that stood for its cause may be fixed.
            failing.push(Finding { same_as: None, ..finding });
        }
        Ok(failing)
    }

    /// Whether the same test failed before, or it proves an opinion that was given before.
    pub(super) fn is_recurring(&self, finding: &Finding) -> bool {
        let mut earlier = self.rounds_journal().rounds.iter().rev().skip(1).flat_map(|round| &round.findings);
        earlier.any(|old| old.status == EvidenceStatus::Verified && same_failure(&old.id, &finding.id))
            || self
                .round()
                .opinions()
                .iter()
                .any(|opinion| opinion.recurring && finding.from.as_ref() == Some(&opinion.id))
    }
}
