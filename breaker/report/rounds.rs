//! What `review`, `fix` and `ask` add to a report, and the result that it comes to.

use breaker_judge::{Opinion, OpinionStanding, RoundScore};
use breaker_personas::{AnswerComparison, FaultLayer, QuestionAnswer, Retrospective, ReviewMode};
use camino::Utf8PathBuf;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Report;
use super::usage::{ModelForRole, UsageTotals};
use crate::exit::ReviewResult;
use crate::findings::{Gap, GapKind};
use crate::record::{
    ChoiceAfterStop, FinderSubmission, FixOutcome, Record, Round, RoundsEnd, RoundsRequest, StopReason,
};
use crate::terminal::counted;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct RoundsReport {
    pub mode: ReviewMode,
    /// What the finders said in the last round.
    pub answers: Vec<FinderSubmission>,
    pub panel: bool,
    pub opinions: Vec<Opinion>,
    pub rounds: Vec<RoundScore>,
    pub fixes: Vec<FixReport>,
    /// `None` if the copy is as it was.
    #[schemars(with = "Option<String>")]
    pub patch: Option<Utf8PathBuf>,
    pub applied: bool,
    pub stop: Option<StopReason>,
    pub retro: Option<Retrospective>,
    #[schemars(with = "Option<String>")]
    pub choice: Option<ChoiceAfterStop>,
    /// To `ask`.
    pub answer: Option<QuestionAnswer>,
    #[serde(flatten)]
    pub comparison: Option<AnswerComparison>,
}

/// What became of one item in one round.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct FixReport {
    pub round: usize,
    pub id: String,
    pub title: String,
    pub outcome: FixOutcome,
    pub layer: Option<FaultLayer>,
    pub reason: String,
    #[schemars(with = "Vec<String>")]
    pub files: Vec<Utf8PathBuf>,
    #[schemars(with = "Option<String>")]
    pub patch: Option<Utf8PathBuf>,
    pub rolled_back: bool,
}

impl Report {
    pub(crate) fn of_rounds(record: &Record, request: &RoundsRequest, end: RoundsEnd, has_patch: bool) -> Self {
        let journal = &record.journal.rounds;
        let mut report = Self::skipped(record, "there is nothing to review");
        let (no_round, rounds) = (Round::default(), RoundsReport::of(record, request, end, has_patch));
        let round = journal.standing_rounds().last().unwrap_or(&no_round);
        let untested = rounds.fixes.iter().filter(|fix| fix.outcome == FixOutcome::Untested && !fix.rolled_back);
        let untested = untested.map(|fix| format!("the edit for {} is untested: {}", fix.id, fix.reason));
        report.add_gaps(record.gaps.iter().cloned().chain(untested.map(|cause| Gap::new(GapKind::Unfinished, cause))));
        report.notes = round.notes.iter().chain(&record.notes).unique().cloned().collect();
        (report.findings, report.sandbox) = (round.findings.clone(), journal.sandbox.clone());
        let answered_by = journal.answered_by.iter().sorted_by_key(|(role, model)| (model.to_string(), role));
        report.models = answered_by.map(|(role, model)| ModelForRole::of(role, model)).unique().collect();
        (report.usage, report.degraded) = (UsageTotals::of(&record.journal), journal.is_degraded);
        if end != RoundsEnd::NothingToReview {
            (report.result, report.summary) = report.conclude_from(&rounds);
        }
        if report.degraded {
            report.summary += " (degraded: the last resort answered, and may find less)";
        }
        Self { rounds: Some(rounds), ..report }
    }

    /// An opinion alone never comes to more than `revise`.
    fn conclude_from(&self, rounds: &RoundsReport) -> (ReviewResult, String) {
        let open = rounds.opinions.iter().filter(|opinion| opinion.is_open(self.fail_on)).count();
        match self.conclude(false) {
            (ReviewResult::Inconclusive, _) => {
                (ReviewResult::Inconclusive, "not all that was asked for could be done".to_owned())
            }
            proven if proven.0 != ReviewResult::Pass => proven,
            _ if rounds.mode == ReviewMode::Ask => {
                (ReviewResult::Answered, "one model's view, and yours to weigh".to_owned())
            }
            _ if open > 0 => (ReviewResult::Revise, format!("{} open, and not proven", counted(open, "opinion"))),
            _ if rounds.patch.is_some() && !rounds.applied => {
                (ReviewResult::Proposed, "nothing is open once the patch is applied".to_owned())
            }
            _ => (ReviewResult::Approved, "nothing is open".to_owned()),
        }
    }
}

impl RoundsReport {
    fn of(record: &Record, request: &RoundsRequest, end: RoundsEnd, has_patch: bool) -> Self {
        let (dir, journal) = (&record.dir, &record.journal.rounds);
        let (shown, last, files) = (journal.standing_rounds().last(), journal.all.last(), journal.files());
        let choice = last.and_then(|round| round.choice);
        let own_rounds = (1..).zip(&journal.all).filter(|(_, round)| !round.is_inherited);
        let fixes = own_rounds.flat_map(|(number, round)| {
            round.attempts.iter().map(move |done| FixReport {
                round: number,
                rolled_back: matches!(choice, Some(ChoiceAfterStop::Rollback(to)) if number >= to),
                id: done.id.clone(),
                title: done.title.clone(),
                outcome: done.outcome,
                layer: done.layer,
                reason: done.reason.clone(),
                files: done.files.keys().cloned().collect(),
                patch: (!done.files.is_empty()).then(|| dir.join(done.patch_name(number, &round.attempts))),
            })
        });
        let opinions =
            shown.into_iter().flat_map(Round::opinions).filter(|opinion| opinion.standing != OpinionStanding::Promoted);
        Self {
            mode: request.mode,
            answers: shown.map(|round| round.submissions.clone()).unwrap_or_default(),
            panel: request.method.panel,
            opinions: opinions.cloned().sorted_by_key(Opinion::rank).collect(),
            rounds: journal.all.iter().filter_map(|round| round.score.clone()).collect(),
            fixes: fixes.collect(),
            patch: has_patch.then(|| dir.join("fix.patch")),
            applied: !files.is_empty() && journal.applied == files,
            stop: if let RoundsEnd::Stopped(stop) = end { Some(stop) } else { None },
            retro: last.and_then(|round| round.retro.clone()),
            choice,
            answer: journal.reply.clone(),
            comparison: journal.comparison.clone(),
        }
    }
}
