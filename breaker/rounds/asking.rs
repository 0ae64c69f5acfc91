//! `breaker ask`: an independent answer, compared with the user's own only afterwards.

use breaker_models::BYTES_PER_TOKEN;
use breaker_personas::Citation;

use super::models::RoundModels;
use super::private_copy::{CopyView, PrivateCopy};
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::git::FileEdits;
use crate::progress;
use crate::record::{Record, RoundEvent};
use crate::terminal::some_of;

pub(super) async fn answer_question(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
) -> Result<(), Fatal> {
    let (view, chain) = (copy.view(&FileEdits::new())?, copy.settings.reviewers());
    let Some(question) = &copy.request.question else { return Ok(()) };
    models.client.round.set(Some(1));
    if record.journal.rounds.reply.is_none() {
        let mut room = copy.context.tokens * BYTES_PER_TOKEN / 2;
        let fits = |text: &str, room: &mut usize| room.checked_sub(text.len()).map(|left| *room = left).is_some();
        let (shown, unread): (Vec<_>, Vec<_>) =
            view.documents.iter().cloned().partition(|file| fits(&file.text, &mut room));
        if !unread.is_empty() {
            let names = some_of(unread.iter().map(|file| &file.name));
            record.add_gap(
                GapKind::Unfinished,
                format!("there is no room for {names}. Name fewer files, or raise --context"),
            );
            return Ok(());
        }
        progress::step("asking");
        match models.ask(&chain, &question.ask(&shown), &view).await {
            Ok(mut reply) => {
                reply.evidence.iter_mut().for_each(|citation| citation.status = status(citation, &view).to_owned());
                record.add_round_event(models, RoundEvent::Replied(reply))?;
            }
            Err(failure) => record.add_unanswered("no answer", &failure, "--reviewer"),
        }
    }
    let reply = record.journal.rounds.reply.as_ref().filter(|_| record.journal.rounds.comparison.is_none());
    if let Some(request) = reply.and_then(|reply| question.compare(reply)) {
        progress::step("comparing the answer with yours");
        match models.ask(&chain, &request, &view).await {
            Ok(comparison) => record.add_round_event(models, RoundEvent::Compared(comparison))?,
            Err(failure) => record.add_unanswered("no comparison", &failure, "--reviewer"),
        }
    }
    Ok(())
}

fn status(Citation { quote, source, .. }: &Citation, view: &CopyView) -> &'static str {
    match view.file_lookup.has_quote(quote, source) {
        true => "found",
        false if source.contains("://") || source.starts_with("www.") => "unchecked",
        false => "missing",
    }
}
