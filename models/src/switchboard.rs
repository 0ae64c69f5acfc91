//! Puts a request to the models of a chain in turn: classifies each failure, then routes by its class.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::backend::Reply;
use crate::ledger::Ledger;
use crate::secrets::{SHORTEST_REAL_KEY, redacted};
use crate::{BYTES_PER_TOKEN, Budget, Failure, Manner, Memory, Model, Request, Unanswered, Usage, answer};

const CONCURRENT_REQUESTS: usize = 6;
const TRANSIENT_RETRIES: u32 = 2;
/// A server that asks for a longer wait than this is as good as down.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(120);
const MAX_FAILED_ROUNDS: usize = 2;

#[derive(Debug, Clone, Default)]
pub struct Chain {
    pub models: Vec<Model>,
    /// Follows an exhausted chain, unless quota was the reason.
    pub last_resort: Option<Model>,
}

pub struct Terms {
    /// For one request.
    pub time_limit: Duration,
    pub budget: Budget,
    /// What the user says that the models' context holds.
    pub context_tokens: Option<usize>,
    pub memory: Option<Memory>,
    pub manner: Manner,
}

#[derive(Debug)]
pub struct Answer<T> {
    pub value: T,
    pub model: Model,
    pub is_last_resort: bool,
}

/// Every request of one run goes through it.
pub struct Switchboard {
    pub terms: Terms,
    /// Where a run has rounds of review and repair, the one that it is in.
    pub round: Cell<Option<usize>>,
    lines: Semaphore,
    ledger: RefCell<Ledger>,
    conduct: RefCell<HashMap<Model, Conduct>>,
    passed_over: RefCell<Vec<String>>,
}

#[derive(Default)]
struct Conduct {
    failed_rounds: usize,
    /// Whether it has answered anything in this round, if it was asked.
    this_round: Option<bool>,
}

impl Switchboard {
    pub fn new(terms: Terms) -> Self {
        let lines = Semaphore::new(CONCURRENT_REQUESTS);
        Self {
            terms,
            round: Cell::default(),
            lines,
            ledger: RefCell::default(),
            conduct: RefCell::default(),
            passed_over: RefCell::default(),
        }
    }

    pub async fn ask<T: DeserializeOwned>(&self, chain: &Chain, request: &Request) -> Result<Answer<T>, Unanswered> {
        let request = &request.put(&self.terms.manner, self.round.get());
        // Before any request, or a rerun would try again the model that was passed over.
        if let Some((value, model)) = chain.models.iter().find_map(|model| Some((self.recall(model, request)?, model)))
        {
            return Ok(Answer { value, model: model.clone(), is_last_resort: false });
        }
        let _line = self.lines.acquire().await;
        let mut failures = Vec::<(Model, Failure)>::new();
        for (position, model) in chain.models.iter().chain(&chain.last_resort).enumerate() {
            let is_last_resort = position == chain.models.len();
            let mut spent = failures.iter().filter(|(_, failure)| matches!(failure, Failure::Quota(_)));
            if spent.any(|(spent, _)| is_last_resort || spent.backend.account() == model.backend.account()) {
                continue;
            }
            match self.ask_one(model, request).await {
                Ok(value) => {
                    let setbacks = failures.iter().map(|(failed, failure)| format!("{failed} {failure}"));
                    self.passed_over.borrow_mut().extend(setbacks);
                    return Ok(Answer { value, model: model.clone(), is_last_resort });
                }
                Err(failure) => failures.push((model.clone(), failure)),
            }
            if failures.last().is_some_and(|(_, failure)| failure.is_pending()) {
                break;
            }
        }
        Err(Unanswered(failures))
    }

    /// The smallest context in the chain, since any of its models may get a request.
    pub async fn context_tokens(&self, chain: &Chain) -> usize {
        let mut smallest = None;
        for model in chain.models.iter().chain(&chain.last_resort) {
            let tokens = self.context_of(model).await;
            smallest = Some(smallest.map_or(tokens, |known: usize| known.min(tokens)));
        }
        smallest.or(self.terms.context_tokens).unwrap_or(crate::backend::USUAL_CONTEXT_TOKENS)
    }

    /// A model that answered nothing in two rounds running is not asked again.
    pub fn end_round(&self) {
        for conduct in self.conduct.borrow_mut().values_mut() {
            if let Some(has_answered) = conduct.this_round.take() {
                conduct.failed_rounds = if has_answered { 0 } else { conduct.failed_rounds + 1 };
            }
        }
    }

    /// For an answer that the caller remembered by itself.
    pub fn note_remembered(&self, role: &str) {
        self.ledger.borrow_mut().note(role, Usage { remembered: 1, ..Default::default() });
    }

    /// By role, since this was last called.
    pub fn take_usage(&self) -> BTreeMap<String, Usage> {
        std::mem::take(&mut self.ledger.borrow_mut().unreported)
    }

    /// The failures that a later model of the chain made up for.
    pub fn take_passed_over(&self) -> Vec<String> {
        self.passed_over.take()
    }

    async fn context_of(&self, model: &Model) -> usize {
        match self.terms.context_tokens {
            Some(tokens) => tokens,
            None => model.backend.context_tokens().await,
        }
    }

    fn recall<T: DeserializeOwned>(&self, model: &Model, request: &Request) -> Option<T> {
        let text: String = self.terms.memory.as_ref()?.recall(&(model.identity()?, &request.identity))?;
        answer::parse(&text).ok().inspect(|_| self.note_remembered(&request.role))
    }

    async fn ask_one<T: DeserializeOwned>(&self, model: &Model, request: &Request) -> Result<T, Failure> {
        if let Some(value) = self.recall(model, request) {
            return Ok(value);
        } else if self.conduct.borrow().get(model).is_some_and(|conduct| conduct.failed_rounds >= MAX_FAILED_ROUNDS) {
            return Err(Failure::Retired);
        }
        let result = self.with_retries(model, request).await.map_err(Failure::without_keys);
        if !matches!(result, Err(Failure::Quota(_) | Failure::Waiting(_) | Failure::OverBudget(_))) {
            *self.conduct.borrow_mut().entry(model.clone()).or_default().this_round.get_or_insert(false) |=
                result.is_ok();
        }
        let (value, text) = result?;
        if let Some((memory, identity)) = self.terms.memory.as_ref().zip(model.identity()) {
            memory.keep(&(identity, &request.identity), &text);
        }
        Ok(value)
    }

    async fn with_retries<T: DeserializeOwned>(
        &self,
        model: &Model,
        request: &Request,
    ) -> Result<(T, String), Failure> {
        let (mut transient, mut truncated) = (0, 0);
        loop {
            match self.attempt(model, request).await.and_then(|text| Ok((answer::parse(&text)?, text))) {
                Err(Failure::Transient { retry_after, .. })
                    if transient < TRANSIENT_RETRIES && retry_after.is_none_or(|wait| wait <= MAX_RETRY_WAIT) =>
                {
                    let wait = retry_after.unwrap_or(Duration::from_secs(1 << transient));
                    tokio::time::sleep_until(self.within_budget(wait)).await;
                    transient += 1;
                }
                Err(Failure::Truncated(_)) if truncated == 0 => truncated += 1,
                result => return result,
            }
        }
    }

    async fn attempt(&self, model: &Model, request: &Request) -> Result<String, Failure> {
        let (context, estimate) = (self.context_of(model).await, request.estimated_tokens() as u64);
        self.ledger.borrow_mut().reserve(&self.terms.budget, estimate)?;
        let (started, limit) = (Instant::now(), self.within_budget(self.terms.time_limit));
        let reply = match tokio::time::timeout_at(limit, model.backend.ask(request, context)).await {
            Ok(reply) => reply,
            Err(_) if Some(limit) == self.terms.budget.deadline => Err(Failure::OverBudget("--budget-seconds")),
            Err(_) => Err(Failure::Timeout(self.terms.time_limit)),
        };
        let tokens = match &reply {
            Ok(Reply { tokens: Some(counted), .. }) => *counted,
            Ok(Reply { text, .. }) => {
                let output_tokens = text.as_ref().map_or(0, |text| text.len().div_ceil(BYTES_PER_TOKEN)) as u64;
                Usage { input_tokens: estimate, output_tokens, estimated: true, ..Default::default() }
            }
            Err(_) => Usage::default(),
        };
        let requests = u64::from(!matches!(reply, Err(Failure::Waiting(_))));
        let usage = Usage { requests, seconds: started.elapsed().as_millis() as f64 / 1000.0, ..tokens };
        self.ledger.borrow_mut().settle(&request.role, estimate, usage);
        Ok(redacted(&reply?.text?, SHORTEST_REAL_KEY))
    }

    fn within_budget(&self, wait: Duration) -> Instant {
        let end = Instant::now() + wait;
        self.terms.budget.deadline.map_or(end, |deadline| deadline.min(end))
    }
}
