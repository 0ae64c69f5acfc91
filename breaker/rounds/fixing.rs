//! Works through a round's open items, one at a time.

use breaker_personas::{FixAction, FixerAnswer};
use breaker_runners::{Run, excerpt};
use futures_util::future::join_all;

use super::applying::save_patches;
use super::checking::{EditCheck, check_edit, run_tests_on};
use super::edits::{apply_edits, with_its_test};
use super::items::{OpenItem, ask_fixer, counterexamples, queue, review_prompt_for};
use super::models::RoundModels;
use super::private_copy::{CopyView, PrivateCopy};
use super::stepping::{StepChoice, ask_what_to_do, show_items};
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::progress;
use crate::record::{FixAttempt, FixOutcome, Record, RoundEvent, RoundsEnd, StopReason};

/// `None` if the copy has changed, and is to be reviewed again.
pub(super) async fn fix_round(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
) -> Result<Option<RoundsEnd>, Fatal> {
    let mut asks = copy.request.method.step;
    if asks && !queue(record).is_empty() {
        show_items(record);
    }
    while !queue(record).is_empty() {
        let view = copy.view(&record.journal.rounds.files())?;
        if record.journal.rounds.current().needs_recheck {
            if recheck(copy, record, models, &view).await? { continue } else { return Ok(Some(RoundsEnd::Paused)) }
        }
        let given = record.journal.rounds.current().order.clone().and_then(|(id, guidance)| {
            Some(StepChoice::Fix { item: queue(record).into_iter().find(|item| item.id == id)?, guidance })
        });
        let choice = match given {
            Some(choice) => choice,
            None if asks => ask_what_to_do(copy, record, models, &view).await?,
            None => StepChoice::All,
        };
        asks &= !matches!(choice, StepChoice::All);
        let (item, guidance, ready) = match choice {
            StepChoice::Quit => return Ok(Some(RoundsEnd::Stopped(StopReason::Quit))),
            StepChoice::Skip(item) => {
                record.add_round_event(
                    models,
                    RoundEvent::FixAttempted(item.attempt(FixOutcome::Skipped, "you skipped it")),
                )?;
                continue;
            }
            StepChoice::All => (queue(record).remove(0), None, None),
            StepChoice::Fix { item, guidance } => (item, guidance, None),
            StepChoice::Ready(item, fix) => (item, None, Some(fix)),
        };
        if copy.request.method.step {
            // The user is not asked twice, though the fixer's answer may only come after `resume`.
            record.add_round_event(
                models,
                RoundEvent::FixRequested { id: item.id.clone(), guidance: guidance.clone() },
            )?;
        }
        let fix = if ready.is_some() {
            ready
        } else {
            ask_fixer(copy, record, models, &item, guidance.as_deref(), &view).await
        };
        let Some(fix) = fix else { return Ok(Some(RoundsEnd::Paused)) };
        let Some(attempt) = try_fix(copy, record, models, &item, &fix, &view).await? else {
            return Ok(Some(RoundsEnd::Paused));
        };
        progress::step(format!(
            "{} {}: {}",
            item.id,
            attempt.outcome,
            attempt.reason.lines().next().unwrap_or_default()
        ));
        record.add_round_event(models, RoundEvent::FixAttempted(attempt))?;
        save_patches(copy, record)?;
    }
    let has_edits = record.journal.rounds.current().attempts.iter().any(|attempt| !attempt.files.is_empty());
    Ok(if has_edits { None } else { Some(RoundsEnd::Stopped(StopReason::Stalled)) })
}

/// Notes the gap if the check is cut short.
async fn try_fix(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    item: &OpenItem,
    fix: &FixerAnswer,
    view: &CopyView,
) -> Result<Option<FixAttempt>, Fatal> {
    let with_layer = |attempt| Some(FixAttempt { layer: fix.layer, ..attempt });
    let edited = match apply_edits(copy, record, fix, view) {
        _ if fix.action == FixAction::Skipped => {
            return Ok(with_layer(item.attempt(FixOutcome::Skipped, &fix.note)));
        }
        Ok(edited) => edited,
        Err(why) => return Ok(with_layer(item.attempt(FixOutcome::Undone, why))),
    };
    let (files, tests) = with_its_test(copy, item, &edited, view);
    let (outcome, reason) = match check_edit(copy, record, models, item, fix.layer, &edited, &files).await? {
        EditCheck::Failed(why) => return Ok(with_layer(item.attempt(FixOutcome::Undone, why))),
        EditCheck::Interrupted(why) => {
            record.add_gap(
                GapKind::Unfinished,
                format!(
                    "the edit for {} is not checked yet. Run `{}` once this is mended: {why}",
                    item.id,
                    record.resume_command()
                ),
            );
            return Ok(None);
        }
        EditCheck::Impossible(why) => (FixOutcome::Untested, why),
        EditCheck::Passed => (FixOutcome::Fixed, fix.note.clone()),
    };
    Ok(with_layer(FixAttempt { files, tests, ..item.attempt(outcome, reason) }))
}

/// One fix often does away with other items. Returns whether every one was checked.
async fn recheck(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    view: &CopyView,
) -> Result<bool, Fatal> {
    let (files, chain) = (record.journal.rounds.files(), copy.settings.reviewers());
    let (defects, opinions): (Vec<_>, Vec<_>) = queue(record).into_iter().partition(|item| item.test.is_some());
    if !defects.is_empty() {
        let runs = run_tests_on(copy, record, models, &files, &counterexamples(record), &[]).await?;
        let passes = |item: &&OpenItem| item.test.as_ref().and_then(|test| runs.run_of(test)).is_some_and(Run::passed);
        for item in defects.iter().filter(passes) {
            record.add_round_event(
                models,
                RoundEvent::FixAttempted(item.attempt(FixOutcome::Resolved, "its test passes now")),
            )?;
        }
    }
    let edits = excerpt(&copy.patch(&record.journal.rounds.current().files, &files), copy.context.extra_bytes());
    let ask = async |item: &OpenItem| {
        models.ask(&chain, &review_prompt_for(copy, item, view).recheck(&item.claim, &edits), view).await
    };
    for (item, answer) in opinions.iter().zip(join_all(opinions.iter().map(ask)).await) {
        match answer {
            Ok(answer) if answer.holds => {}
            Ok(answer) => record
                .add_round_event(models, RoundEvent::FixAttempted(item.attempt(FixOutcome::Resolved, answer.reason)))?,
            Err(failure) if failure.is_pending() => {
                record.add_unanswered("an item was not checked again", &failure, "--reviewer")
            }
            Err(failure) => record.notes.push(format!("{} was not checked again after a fix: {failure}", item.id)),
        }
    }
    if record.gaps.is_empty() {
        record.add_round_event(models, RoundEvent::Rechecked).map(|()| true)
    } else {
        Ok(false)
    }
}
