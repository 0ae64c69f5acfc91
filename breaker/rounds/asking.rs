//! `breaker ask`: an independent answer, compared with the user's own only afterwards.

use breaker_models::BYTES_PER_TOKEN;
use breaker_personas::Citation;

use super::Consultation;
use super::private_copy::CopyView;
use crate::exit::Fatal;
use crate::git::FileEdits;
use crate::progress;
use crate::record::RoundEvent;
use crate::terminal::some_of;

impl Consultation {
    pub(super) async fn answer(&mut self) -> Result<(), Fatal> {
        let (request, view, chain) = (self.request.clone(), self.view(&FileEdits::new())?, self.settings().reviewers());
        let Some(question) = &request.question else { return Ok(()) };
        self.model_client.round.set(Some(1));
        if self.rounds_journal().reply.is_none() {
            let mut room = self.context.tokens * BYTES_PER_TOKEN / 2;
            let fits = |text: &str, room: &mut usize| room.checked_sub(text.len()).map(|left| *room = left).is_some();
            let (shown, unread): (Vec<_>, Vec<_>) =
                view.documents.iter().cloned().partition(|file| fits(&file.text, &mut room));
            if !unread.is_empty() {
                let names = some_of(unread.iter().map(|file| &file.name));
                self.gaps.push(format!("there is no room for {names}. Name fewer files, or raise --context"));
                return Ok(());
            }
            progress::step("asking");
            match self.consult(&chain, &question.ask(&shown), &view.file_lookup).await {
                Ok(mut reply) => {
                    reply.evidence.iter_mut().for_each(|citation| citation.status = status(citation, &view).to_owned());
                    self.minute(RoundEvent::Replied(reply))?;
                }
                Err(failure) => self.note_unanswered("no answer", &failure, "--reviewer"),
            }
        }
        let reply = self.rounds_journal().reply.as_ref().filter(|_| self.rounds_journal().comparison.is_none());
        if let Some(request) = reply.and_then(|reply| question.compare(reply)) {
            progress::step("comparing the answer with yours");
            match self.consult(&chain, &request, &view.file_lookup).await {
                Ok(comparison) => self.minute(RoundEvent::Compared(comparison))?,
                Err(failure) => self.note_unanswered("no comparison", &failure, "--reviewer"),
            }
        }
        Ok(())
    }
}

fn status(Citation { quote, source, .. }: &Citation, view: &CopyView) -> &'static str {
    match view.file_lookup.has_quote(quote, source) {
        true => "found",
        false if source.contains("://") || source.starts_with("www.") => "unchecked",
        false => "missing",
    }
}
