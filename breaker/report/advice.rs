//! What `review`, `fix` and `ask` add to a report, and the result that it comes to.

use breaker_judge::{Opinion, OpinionStanding, RoundScore};
use breaker_personas::{AnswerComparison, FaultLayer, QuestionAnswer, Retrospective, ReviewMode};
use camino::Utf8PathBuf;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Bill, Casting, Report};
use crate::consultation::{Consultation, Halt};
use crate::exit::Conclusion;
use crate::gap::{Gap, GapKind};
use crate::record::{Choice, Files, Outcome, Round, Submission};
use crate::terminal::counted;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Advice {
    pub mode: ReviewMode,
    /// What the finders said in the last round.
    pub answers: Vec<Submission>,
    pub panel: bool,
    pub opinions: Vec<Opinion>,
    pub rounds: Vec<RoundScore>,
    pub fixes: Vec<FixAccount>,
    /// `None` if the copy is as it was.
    pub patch: Option<Utf8PathBuf>,
    pub applied: bool,
    pub stop: Option<Halt>,
    pub retro: Option<Retrospective>,
    pub choice: Option<Choice>,
    /// To `ask`.
    pub answer: Option<QuestionAnswer>,
    #[serde(flatten)]
    pub comparison: Option<AnswerComparison>,
}

/// What became of one item in one round.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FixAccount {
    pub round: usize,
    pub id: String,
    pub title: String,
    pub outcome: Outcome,
    pub layer: Option<FaultLayer>,
    pub reason: String,
    pub files: Vec<Utf8PathBuf>,
    pub patch: Option<Utf8PathBuf>,
    pub rolled_back: bool,
}

impl Report {
    pub(crate) fn of_consultation(consultation: &Consultation) -> Self {
        let (record, minutes) = (&consultation.record, consultation.minutes());
        let mut report = Self::skipped(record, "there is nothing to review");
        let (no_round, advice) = (Round::default(), Advice::of(consultation));
        let round = minutes.standing_rounds().last().unwrap_or(&no_round);
        let untested = advice.fixes.iter().filter(|fix| fix.outcome == Outcome::Untested && !fix.rolled_back);
        let untested = untested.map(|fix| format!("the edit for {} is untested: {}", fix.id, fix.reason));
        let gaps = consultation.gaps.iter().cloned().chain(untested);
        report.add_gaps(gaps.map(|cause| Gap::new(GapKind::Unfinished, cause)));
        report.notes = round.notes.iter().chain(&consultation.notes).unique().cloned().collect();
        (report.findings, report.sandbox) = (round.findings.clone(), minutes.sandbox.clone());
        let heard = minutes.heard.iter().sorted_by_key(|(role, model)| (model.to_string(), role));
        report.models = heard.map(|(role, model)| Casting::of(role, model)).unique().collect();
        (report.usage, report.degraded) = (Bill::of(&record.journal), minutes.is_degraded);
        if !consultation.has_nothing_to_review {
            (report.result, report.summary) = report.conclude_from(&advice);
        }
        if report.degraded {
            report.summary += " (degraded: the last resort answered, and may find less)";
        }
        Self { advice: Some(advice), ..report }
    }

    /// An opinion alone never comes to more than `revise`.
    fn conclude_from(&self, advice: &Advice) -> (Conclusion, String) {
        let open = advice.opinions.iter().filter(|opinion| opinion.is_open(self.fail_on)).count();
        match self.conclude(false) {
            (Conclusion::Inconclusive, _) => {
                (Conclusion::Inconclusive, "not all that was asked for could be done".to_owned())
            }
            proven if proven.0 != Conclusion::Pass => proven,
            _ if advice.mode == ReviewMode::Ask => {
                (Conclusion::Answered, "one model's view, and yours to weigh".to_owned())
            }
            _ if open > 0 => (Conclusion::Revise, format!("{} open, and not proven", counted(open, "opinion"))),
            _ if advice.patch.is_some() && !advice.applied => {
                (Conclusion::Proposed, "nothing is open once the patch is applied".to_owned())
            }
            _ => (Conclusion::Approved, "nothing is open".to_owned()),
        }
    }
}

impl Advice {
    fn of(consultation: &Consultation) -> Self {
        let (dir, minutes) = (&consultation.record.dir, consultation.minutes());
        let (shown, last, files) = (minutes.standing_rounds().last(), minutes.rounds.last(), minutes.files());
        let choice = last.and_then(|round| round.choice);
        let own_rounds = (1..).zip(&minutes.rounds).filter(|(_, round)| !round.is_inherited);
        let fixes = own_rounds.flat_map(|(number, round)| {
            round.treatments.iter().map(move |done| FixAccount {
                round: number,
                rolled_back: matches!(choice, Some(Choice::Rollback(to)) if number >= to),
                id: done.id.clone(),
                title: done.title.clone(),
                outcome: done.outcome,
                layer: done.layer,
                reason: done.reason.clone(),
                files: done.files.keys().cloned().collect(),
                patch: (!done.files.is_empty()).then(|| dir.join(done.patch_name(number, &round.treatments))),
            })
        });
        let opinions =
            shown.into_iter().flat_map(Round::opinions).filter(|opinion| opinion.standing != OpinionStanding::Promoted);
        Self {
            mode: consultation.brief.mode,
            answers: shown.map(|round| round.submissions.clone()).unwrap_or_default(),
            panel: consultation.brief.method.panel,
            opinions: opinions.cloned().sorted_by_key(Opinion::rank).collect(),
            rounds: minutes.rounds.iter().filter_map(|round| round.score.clone()).collect(),
            fixes: fixes.collect(),
            patch: (!consultation.patch(&Files::new(), &files).is_empty()).then(|| dir.join("fix.patch")),
            applied: !files.is_empty() && minutes.applied == files,
            stop: consultation.halt,
            retro: last.and_then(|round| round.retro.clone()),
            choice,
            answer: minutes.reply.clone(),
            comparison: minutes.comparison.clone(),
        }
    }
}
