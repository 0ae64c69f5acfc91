//! Scores a round, decides whether there is to be another, and lets the user choose when the rounds do not converge.

use breaker_change::Severity;
use breaker_judge::{OpinionOrDefect, OpinionStanding, RoundScore, ScoreTrend};
use itertools::Itertools;

use super::finders::describe_rounds;
use super::models::RoundModels;
use super::private_copy::PrivateCopy;
use super::proving::is_recurring;
use crate::exit::{Fatal, usage};
use crate::progress::PausedSpinner;
use crate::record::{ChoiceAfterStop, Record, Round, RoundEvent, RoundOptions, StopReason};
use crate::{progress, questions, terminal};

const ROUNDS_WITH_MEMORY: usize = 5;
const FRESH_ROUNDS: usize = 3;
const ROUNDS_TO_CONTINUE: usize = 3;

/// Why there is to be no fixing after the last of these rounds.
pub(crate) fn stop_after(rounds: &[Round], method: &RoundOptions, fail_on: Severity) -> Option<StopReason> {
    let last = rounds.last()?;
    let usual = if method.remembers() { ROUNDS_WITH_MEMORY } else { FRESH_ROUNDS };
    let cap = match rounds.iter().rposition(|round| round.continued_at.is_some()) {
        Some(position) => position + 1 + ROUNDS_TO_CONTINUE,
        None => method.rounds.map_or(usual, usize::from),
    };
    if !last.has_open_items(fail_on) {
        Some(StopReason::Approved)
    } else if last.score.as_ref()?.trend == Some(ScoreTrend::Tripped) && last.continued_at.is_none() {
        Some(StopReason::Tripped)
    } else {
        (rounds.len() >= cap).then_some(StopReason::Cap)
    }
}

pub(super) fn score_round(record: &Record) -> RoundScore {
    let defects = record
        .journal
        .rounds
        .current()
        .findings
        .iter()
        .filter(|finding| finding.is_defect() && finding.same_as.is_none());
    let defects = defects.filter_map(|finding| {
        Some(OpinionOrDefect {
            severity: finding.severity?,
            standing: OpinionStanding::Confirmed,
            is_recurring: is_recurring(record, finding),
        })
    });
    let opinions = record.journal.rounds.current().opinions().iter().map(|opinion| OpinionOrDefect {
        severity: opinion.text.severity,
        standing: opinion.standing,
        is_recurring: opinion.recurring,
    });
    let previous = record.journal.rounds.all.iter().rev().find_map(|round| round.score.as_ref());
    RoundScore::of(&defects.chain(opinions).collect_vec(), previous)
}

/// Holds the retro where one is due, and records the user's choice if they make one.
pub(super) async fn is_to_go_on(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    stop: StopReason,
    then: &mut Option<ChoiceAfterStop>,
) -> Result<bool, Fatal> {
    let choice = match stop {
        StopReason::Approved | StopReason::Quit => None,
        StopReason::Stalled => then.take(),
        StopReason::Tripped | StopReason::Cap => {
            retrospective(copy, record, models).await?;
            match then.take() {
                None if record.journal.rounds.current().choice.is_none() => ask_for_a_choice(record, stop).await,
                given => given,
            }
        }
    };
    let rounds = record.journal.rounds.all.len();
    if let Some(ChoiceAfterStop::Rollback(number)) = choice.filter(|choice| !is_possible(*choice, rounds)) {
        usage!("there is no round {number} to roll back to; the last is {rounds}");
    }
    if let (Some(ChoiceAfterStop::Continue), Some(ChoiceAfterStop::Rollback(number))) =
        (choice, record.journal.rounds.current().choice)
    {
        usage!("this run is rolled back to round {number}. Start a new one, or choose `accept` first to undo that");
    }
    choice.into_iter().try_for_each(|choice| record.add_round_event(models, RoundEvent::Chose { choice }))?;
    Ok(choice == Some(ChoiceAfterStop::Continue))
}

/// The user can choose without it, so a failure here is only a note.
async fn retrospective(copy: &PrivateCopy, record: &mut Record, models: &RoundModels) -> Result<(), Fatal> {
    if record.journal.rounds.current().retro.is_some() {
        return Ok(());
    }
    progress::step("asking why the rounds do not converge");
    let view = copy.view(&record.journal.rounds.current().files)?;
    let request = copy.review_prompt_builder(&view).around(None, None).retrospective(&describe_rounds(copy, record));
    match models.ask(&copy.settings.reviewers(), &request, &view).await {
        Ok(retro) => record.add_round_event(models, RoundEvent::RetrospectiveGiven(retro))?,
        Err(failure) => record.notes.push(format!("There is no retro: {}", failure.advice("--reviewer"))),
    }
    Ok(())
}

async fn ask_for_a_choice(record: &Record, stop: StopReason) -> Option<ChoiceAfterStop> {
    if !terminal::is_attended() {
        return None;
    }
    let _paused = PausedSpinner::new();
    let scores = record.journal.rounds.all.iter().filter_map(|round| Some(round.score.as_ref()?.score)).join(", ");
    let retro = record
        .journal
        .rounds
        .current()
        .retro
        .iter()
        .map(|retro| ("retro", format!("{}: {}", retro.cause, retro.reason)));
    terminal::table(&[("stop", stop.to_string()), ("scores", scores)].into_iter().chain(retro).collect_vec());
    loop {
        let answer = questions::ask("continue, accept, rollback:N, escalate, or nothing to decide later").await?;
        match answer.parse() {
            _ if answer.trim().is_empty() => return None,
            Ok(choice) if is_possible(choice, record.journal.rounds.all.len()) => return Some(choice),
            _ => {}
        }
    }
}

fn is_possible(choice: ChoiceAfterStop, rounds: usize) -> bool {
    !matches!(choice, ChoiceAfterStop::Rollback(number) if number > rounds)
}
