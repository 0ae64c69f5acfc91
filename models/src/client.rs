//! Puts a request to the models of a chain in turn: classifies each failure, then routes by its class.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::backend::AnswerText;
use crate::cache::JsonCache;
use crate::chain::{ChainFailure, ModelAnswer, ModelChain};
use crate::failure::ModelFailure;
use crate::keys::{SHORTEST_REAL_KEY, redacted};
use crate::model::Model;
use crate::parsing;
use crate::request::{BYTES_PER_TOKEN, ModelRequest, RequestOptions};
use crate::spending::{ModelBudget, ModelUsage, Spending};

const CONCURRENT_REQUESTS: usize = 6;
const TRANSIENT_RETRIES: u32 = 2;
/// A server that asks for a longer wait than this is as good as down.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(120);
const MAX_FAILED_ROUNDS: usize = 2;
const BE_BRIEF: &str = include_str!("../prompts/cut_off.md");

pub struct ClientSettings {
    /// For one request.
    pub time_limit: Duration,
    pub budget: ModelBudget,
    /// What the user says that the models' context holds.
    pub context_tokens: Option<usize>,
    pub cache: Option<JsonCache>,
    pub options: RequestOptions,
}

/// Every request of one run goes through it.
pub struct ModelClient {
    pub settings: ClientSettings,
    /// Where a run has rounds of review and repair, the one that it is in.
    pub round: Cell<Option<usize>>,
    slots: Semaphore,
    spending: RefCell<Spending>,
    history: RefCell<HashMap<Model, RoundHistory>>,
    passed_over: RefCell<Vec<String>>,
}

#[derive(Default)]
struct RoundHistory {
    failed_rounds: usize,
    /// Whether it has answered anything in this round, if it was asked.
    this_round: Option<bool>,
}

impl ModelClient {
    pub fn new(settings: ClientSettings) -> Self {
        Self {
            settings,
            round: Cell::default(),
            slots: Semaphore::new(CONCURRENT_REQUESTS),
            spending: RefCell::default(),
            history: RefCell::default(),
            passed_over: RefCell::default(),
        }
    }

    pub async fn ask<T: DeserializeOwned>(
        &self,
        chain: &ModelChain,
        request: &ModelRequest,
    ) -> Result<ModelAnswer<T>, ChainFailure> {
        let request = &request.with_options(&self.settings.options, self.round.get());
        // Before any request, or a rerun would try again the model that was passed over.
        if let Some((value, model)) = chain.models.iter().find_map(|model| Some((self.cached(model, request)?, model)))
        {
            return Ok(ModelAnswer { value, model: model.clone(), is_last_resort: false });
        }
        let _slot = self.slots.acquire().await;
        let mut failures = Vec::<(Model, ModelFailure)>::new();
        for (position, model) in chain.models.iter().chain(&chain.last_resort).enumerate() {
            let is_last_resort = position == chain.models.len();
            let mut spent = failures.iter().filter(|(_, failure)| matches!(failure, ModelFailure::Quota(_)));
            if spent.any(|(spent, _)| is_last_resort || spent.backend.account() == model.backend.account()) {
                continue;
            }
            match self.ask_one(model, request).await {
                Ok(value) => {
                    let setbacks = failures.iter().map(|(failed, failure)| format!("{failed} {failure}"));
                    self.passed_over.borrow_mut().extend(setbacks);
                    return Ok(ModelAnswer { value, model: model.clone(), is_last_resort });
                }
                Err(failure) => failures.push((model.clone(), failure)),
            }
            if failures.last().is_some_and(|(_, failure)| failure.is_pending()) {
                break;
            }
        }
        Err(ChainFailure(failures))
    }

    /// The smallest context in the chain, since any of its models may get a request.
    pub async fn context_tokens(&self, chain: &ModelChain) -> usize {
        let mut smallest = None;
        for model in chain.models.iter().chain(&chain.last_resort) {
            let tokens = self.context_of(model).await;
            smallest = Some(smallest.map_or(tokens, |known: usize| known.min(tokens)));
        }
        smallest.or(self.settings.context_tokens).unwrap_or(crate::backend::USUAL_CONTEXT_TOKENS)
    }

    /// A model that answered nothing in two rounds running is not asked again.
    pub fn end_round(&self) {
        for history in self.history.borrow_mut().values_mut() {
            if let Some(has_answered) = history.this_round.take() {
                history.failed_rounds = if has_answered { 0 } else { history.failed_rounds + 1 };
            }
        }
    }

    /// For an answer that the caller remembered by itself.
    pub fn note_remembered(&self, role: &str) {
        self.spending.borrow_mut().note(role, ModelUsage { remembered: 1, ..Default::default() });
    }

    /// By role, since this was last called.
    pub fn take_usage(&self) -> BTreeMap<String, ModelUsage> {
        std::mem::take(&mut self.spending.borrow_mut().unreported)
    }

    /// The failures that a later model of the chain made up for.
    pub fn take_passed_over(&self) -> Vec<String> {
        self.passed_over.take()
    }

    async fn context_of(&self, model: &Model) -> usize {
        match self.settings.context_tokens {
            Some(tokens) => tokens,
            None => model.backend.context_tokens().await,
        }
    }

    fn cached<T: DeserializeOwned>(&self, model: &Model, request: &ModelRequest) -> Option<T> {
        let text: String = self.settings.cache.as_ref()?.get(&(model.identity()?, &request.identity))?;
        parsing::parse(&text).ok().inspect(|_| self.note_remembered(&request.role))
    }

    async fn ask_one<T: DeserializeOwned>(&self, model: &Model, request: &ModelRequest) -> Result<T, ModelFailure> {
        if let Some(value) = self.cached(model, request) {
            return Ok(value);
        } else if self.history.borrow().get(model).is_some_and(|history| history.failed_rounds >= MAX_FAILED_ROUNDS) {
            return Err(ModelFailure::Retired);
        }
        let result = self.with_retries(model, request).await.map_err(ModelFailure::without_keys);
        if result.as_ref().err().is_none_or(ModelFailure::counts_against_the_model) {
            *self.history.borrow_mut().entry(model.clone()).or_default().this_round.get_or_insert(false) |=
                result.is_ok();
        }
        let (value, text) = result?;
        if let Some((cache, identity)) = self.settings.cache.as_ref().zip(model.identity()) {
            cache.put(&(identity, &request.identity), &text);
        }
        Ok(value)
    }

    async fn with_retries<T: DeserializeOwned>(
        &self,
        model: &Model,
        request: &ModelRequest,
    ) -> Result<(T, String), ModelFailure> {
        let (mut transient, mut unusable, mut request) = (0, 0, request.clone());
        loop {
            match self.attempt(model, &request).await.and_then(|text| Ok((parsing::parse(&text)?, text))) {
                Err(ModelFailure::Transient { retry_after, .. })
                    if transient < TRANSIENT_RETRIES && retry_after.is_none_or(|wait| wait <= MAX_RETRY_WAIT) =>
                {
                    let wait = retry_after.unwrap_or(Duration::from_secs(1 << transient));
                    tokio::time::sleep_until(self.within_budget(wait)).await;
                    transient += 1;
                }
                Err(ModelFailure::Unusable(_)) if unusable == 0 => unusable += 1,
                Err(ModelFailure::CutOff(_)) if unusable == 0 => {
                    request.rest += &format!("\n\n{BE_BRIEF}");
                    unusable += 1;
                }
                result => return result,
            }
        }
    }

    async fn attempt(&self, model: &Model, request: &ModelRequest) -> Result<String, ModelFailure> {
        let (context, estimate) = (self.context_of(model).await, request.estimated_tokens() as u64);
        self.spending.borrow_mut().reserve(&self.settings.budget, estimate)?;
        let (started, limit) = (Instant::now(), self.within_budget(self.settings.time_limit));
        let reply = match tokio::time::timeout_at(limit, model.backend.ask(request, context)).await {
            Ok(reply) => reply,
            Err(_) if Some(limit) == self.settings.budget.deadline => Err(ModelFailure::OverBudget("--budget-seconds")),
            Err(_) => Err(ModelFailure::Timeout(self.settings.time_limit)),
        };
        let tokens = match &reply {
            Ok(AnswerText { tokens: Some(counted), .. }) => *counted,
            Ok(AnswerText { text, .. }) => {
                let output_tokens = text.as_ref().map_or(0, |text| text.len().div_ceil(BYTES_PER_TOKEN)) as u64;
                ModelUsage { input_tokens: estimate, output_tokens, estimated: true, ..Default::default() }
            }
            Err(_) => ModelUsage::default(),
        };
        let requests = u64::from(!matches!(reply, Err(ModelFailure::Waiting(_))));
        let usage = ModelUsage { requests, seconds: started.elapsed().as_millis() as f64 / 1000.0, ..tokens };
        self.spending.borrow_mut().settle(&request.role, estimate, usage);
        Ok(redacted(&reply?.text?, SHORTEST_REAL_KEY))
    }

    fn within_budget(&self, wait: Duration) -> Instant {
        let end = Instant::now() + wait;
        self.settings.budget.deadline.map_or(end, |deadline| deadline.min(end))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::*;
    use crate::backend::Backend;

    struct Scripted(fn(&ModelRequest) -> Result<String, ModelFailure>);

    #[async_trait::async_trait]
    impl Backend for Scripted {
        async fn ask(&self, request: &ModelRequest, _: usize) -> Result<AnswerText, ModelFailure> {
            Ok(AnswerText { text: self.0(request), tokens: None })
        }
    }

    fn chain(script: Scripted) -> ModelChain {
        let mut model: Model = "cmd:scripted".parse().unwrap();
        model.backend = Arc::new(script);
        ModelChain { models: vec![model], last_resort: None }
    }

    fn client() -> ModelClient {
        ModelClient::new(ClientSettings {
            time_limit: Duration::from_secs(60),
            budget: ModelBudget { tokens: 100_000, requests: 100, deadline: None },
            context_tokens: None,
            cache: None,
            options: RequestOptions::default(),
        })
    }

    fn request(role: &str) -> ModelRequest {
        ModelRequest::new(role, "The change.", "The task.", json!({}))
    }

    #[tokio::test]
    async fn after_a_cut_off_the_model_is_asked_to_be_brief() {
        let chain = chain(Scripted(|request| {
            if request.rest.ends_with(BE_BRIEF) { Ok("{}".to_owned()) } else { Err(ModelFailure::cut_off()) }
        }));
        assert_eq!(client().ask::<Value>(&chain, &request("judge")).await.unwrap().value, json!({}));
    }

    #[tokio::test]
    async fn a_model_that_refuses_one_role_is_still_asked_for_another() {
        let chain = chain(Scripted(|request| match request.role.as_str() {
            "persona:security" => Err(ModelFailure::Refused("cyber".to_owned())),
            _ => Ok("{}".to_owned()),
        }));
        let client = client();
        for _ in 0..=MAX_FAILED_ROUNDS {
            let failure = client.ask::<Value>(&chain, &request("persona:security")).await.unwrap_err();
            assert_eq!(failure.to_string(), "cmd:scripted refused: cyber");
            client.end_round();
        }
        assert!(client.ask::<Value>(&chain, &request("persona:spec")).await.is_ok());
    }
}
