//! `review`, `fix` and `ask`: opinions, what is done about them, and independent answers.
//!
//! Whatever needs a sandbox is an ordinary review of the private copy. As there, every stage does only what the record
//! lacks, so resuming is the same as starting.

mod applying;
mod asking;
mod checking;
mod edits;
mod finders;
mod fixing;
mod items;
mod models;
mod opening;
mod private_copy;
mod proving;
mod stepping;
mod stopping;
mod voting;

use std::cell::RefCell;

use breaker_personas::ReviewMode;
use camino::Utf8Path;

use self::applying::{apply_fixes, save_patches};
use self::asking::answer_question;
pub(crate) use self::edits::role_of;
use self::finders::find_opinions;
use self::fixing::fix_round;
use self::models::RoundModels;
use self::opening::announce;
pub(crate) use self::opening::check_settings;
use self::private_copy::PrivateCopy;
pub(crate) use self::private_copy::original;
use self::proving::prove;
pub(crate) use self::stopping::stop_after;
use self::stopping::{is_to_go_on, score_round};
use self::voting::vote;
use crate::exit::{Fatal, usage};
use crate::git::{FileEdits, Repository};
use crate::progress::Spinner;
use crate::record::{ChoiceAfterStop, Event, Record, Round, RoundEvent, RoundsEnd};
use crate::report::Report;
use crate::secrets;
use crate::settings::Settings;
use crate::target::learn_secrets;

/// `then` is the user's choice for rounds that have stopped.
pub(crate) async fn run_rounds(
    mut record: Record,
    repository: Option<Repository>,
    settings: Settings,
    mut then: Option<ChoiceAfterStop>,
) -> Result<Report, Fatal> {
    let (header, record) = (record.header.clone(), &mut record);
    let request = header.rounds.clone().expect("only a record of rounds comes here");
    check_settings(&settings, &request, repository.as_ref(), &header.snapshot)?;
    repository.iter().try_for_each(|repository| learn_secrets(repository, &header.snapshot))?;
    if settings.apply && !record.made_here {
        usage!("this record is a copy, so it may not choose files to write; read its fix.patch, and apply that");
    }
    record.append(Event::Configured { settings: settings.clone().into() })?;
    record.notes = request.notes.clone();
    // The threshold may have been another when they were found.
    let fail_on = record.fail_on();
    let findings = record.journal.rounds.all.iter_mut().flat_map(|round| &mut round.findings);
    findings.for_each(|finding| finding.apply_threshold(fail_on));
    let (models, is_a_question) =
        (&RoundModels::new(&settings, repository.as_ref()).await?, request.mode == ReviewMode::Ask);
    let copy =
        &PrivateCopy { request, repository, header, settings, context: models.context, known_runs: RefCell::default() };
    announce(copy, record);
    let _spinner = Spinner::start();
    let end = match is_a_question {
        true => answer_question(copy, record, models).await.map(|()| RoundsEnd::Paused)?,
        false => review_and_fix(copy, record, models, &mut then).await?,
    };
    record.add_answers(models)?;
    if then.is_some() && record.gaps.is_empty() {
        usage!("--then goes with a run that has tripped, reached its cap or stalled, and this one has not");
    } else if !is_a_question {
        save_patches(copy, record)?;
        apply_fixes(copy, record, models, end)?;
    }
    let has_patch = !copy.patch(&FileEdits::new(), &record.journal.rounds.files()).is_empty();
    let report = secrets::masked(Report::of_rounds(record, &copy.request, end, has_patch));
    report.save_in(record).map(|()| report)
}

async fn review_and_fix(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    then: &mut Option<ChoiceAfterStop>,
) -> Result<RoundsEnd, Fatal> {
    if record.journal.rounds.all.last().is_none_or(|round| round.is_inherited) {
        record.add_round_event(models, RoundEvent::Opened(Box::default()))?;
    }
    loop {
        models.client.round.set(Some(record.journal.rounds.all.len()));
        if record.journal.rounds.current().score.is_none()
            && let Some(end) = review_round(copy, record, models).await?
        {
            return Ok(end);
        }
        let end = match stop_after(&record.journal.rounds.all, &copy.request.method, record.fail_on()) {
            Some(stop) => Some(RoundsEnd::Stopped(stop)),
            None if copy.request.method.fixes => fix_round(copy, record, models).await?,
            None => Some(RoundsEnd::Paused),
        };
        match end {
            Some(RoundsEnd::Stopped(stop)) if is_to_go_on(copy, record, models, stop, then).await? => {}
            Some(end) => return Ok(end),
            None => {
                models.client.end_round();
                let next = Round { files: record.journal.rounds.files(), ..Default::default() };
                record.add_round_event(models, RoundEvent::Opened(next.into()))?;
            }
        }
    }
}

/// `None` if the round is complete, and so has a score.
async fn review_round(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
) -> Result<Option<RoundsEnd>, Fatal> {
    // Its proofs are a run of their own, inside this one's record.
    let dir = record.dir.join(format!("rounds/{}/proofs", record.journal.rounds.all.len()));
    if dir.ancestors().take(3).any(Utf8Path::is_symlink) {
        usage!("{dir} is behind a link, which no run record holds");
    }
    let round = record.journal.rounds.current();
    let mut view = copy.view_with_record_in(&round.files, copy.request.method.prove.then_some(dir))?;
    if round.opinions.is_none()
        && let Some(end) = find_opinions(copy, record, models, &view).await?
    {
        return Ok(Some(end));
    }
    if record.journal.rounds.current().is_proved || prove(copy, record, models, &mut view).await? {
        vote(copy, record, models, &view).await?;
    }
    if !record.gaps.is_empty() || !record.journal.rounds.current().is_proved {
        return Ok(Some(RoundsEnd::Paused));
    }
    record.add_round_event(models, RoundEvent::Scored(score_round(record))).map(|()| None)
}
