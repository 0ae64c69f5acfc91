//! Asks the models of `review`, `fix` and `ask`, and keeps the record told of who answered and what it cost.

use std::cell::RefCell;

use breaker_models::{ChainFailure, Effort, LookupRequest, Model, ModelChain, ModelClient};
use breaker_personas::ContextWindow;
use serde::de::DeserializeOwned;

use super::private_copy::CopyView;
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::git::Repository;
use crate::record::{Event, Record, RoundEvent, answer_cache};
use crate::settings::Settings;

pub(super) struct RoundModels {
    pub client: ModelClient,
    /// The smallest among all that are named.
    pub context: ContextWindow,
    /// Who has answered since the record was last told.
    answered: RefCell<Vec<RoundEvent>>,
}

impl RoundModels {
    pub(super) async fn new(settings: &Settings, repository: Option<&Repository>) -> Result<Self, Fatal> {
        let cache = answer_cache(repository, settings.no_cache)?;
        let client =
            Settings { effort: settings.effort.or(Some(Effort::High)), ..settings.clone() }.model_client(Some(cache));
        let everyone = ModelChain { models: settings.models().cloned().collect(), last_resort: None };
        let context = ContextWindow { tokens: client.context_tokens(&everyone).await };
        Ok(Self { client, context, answered: RefCell::default() })
    }

    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        chain: &ModelChain,
        request: &LookupRequest<T>,
        view: &CopyView,
    ) -> Result<T, ChainFailure> {
        let answer = view.file_lookup.ask(&self.client, chain, request, self.context).await?;
        self.note_answer(&request.request.role, answer.model, answer.is_last_resort);
        Ok(answer.value)
    }

    pub(super) fn note_answer(&self, role: &str, model: Model, last_resort: bool) {
        self.answered.borrow_mut().push(RoundEvent::ModelAnswered { role: role.to_owned(), model, last_resort });
    }
}

impl Record {
    /// What it cost is recorded with it, in case this is the last thing that is.
    pub(super) fn add_round_event(&mut self, models: &RoundModels, event: RoundEvent) -> Result<(), Fatal> {
        self.add_answers(models)?;
        self.append(Event::Round(event))
    }

    pub(super) fn add_answers(&mut self, models: &RoundModels) -> Result<(), Fatal> {
        models.answered.take().into_iter().try_for_each(|answered| self.append(Event::Round(answered)))?;
        self.add_usage(&models.client)
    }

    /// `option` names the models that failed.
    pub(super) fn add_unanswered(&mut self, what: &str, failure: &ChainFailure, option: &str) {
        self.add_resumable_gaps(GapKind::Unfinished, [format!("{what}: {}", failure.advice(option))]);
    }
}
