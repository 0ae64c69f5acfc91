//! The settings of a run, which its record stores and `resume` may change. A field's name is a part of that format.

pub(crate) mod config;
mod sandbox_inputs;
mod shard;
pub(crate) mod user_config;

use std::ops::RangeInclusive;
use std::time::Duration;

use breaker_change::{Persona, Severity, not_among};
use breaker_judge::independent_judges;
use breaker_models::{ClientSettings, Effort, JsonCache, Model, ModelBudget, ModelChain, ModelClient, RequestOptions};
use breaker_runners::{EnvironmentSettings, Error, Sandbox, SandboxChoice, TestCommand};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use tokio::time::Instant;

pub(crate) use self::config::RepositoryConfig;
pub(crate) use self::sandbox_inputs::SandboxInputs;
pub(crate) use self::shard::Shard;
use crate::exit::{Fatal, usage};

const DEFAULT_TIMEOUT_SECONDS: u64 = 30;
const DEFAULT_PROBE_SECONDS: u64 = 10;
const DEFAULT_MODEL_TIMEOUT_SECONDS: u64 = 600;
const DEFAULT_BUDGET_TOKENS: u64 = 3_000_000;
const DEFAULT_BUDGET_REQUESTS: u64 = 200;
/// Our own instructions fill a smaller context.
pub(crate) const CONTEXT_TOKENS: RangeInclusive<u64> = 6000..=10_000_000;
pub(crate) const SECONDS: RangeInclusive<u64> = 1..=24 * 60 * 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
pub(crate) enum SandboxKind {
    Auto,
    Docker,
    Local,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    pub test: Option<TestCommand>,
    pub focus: Option<String>,
    pub write_only: bool,
    pub breaker: Vec<Model>,
    pub judge: Vec<Model>,
    pub model_timeout: Option<u64>,
    pub last_resort: Option<Model>,
    pub context: Option<u64>,
    pub effort: Option<Effort>,
    pub language: Option<String>,
    #[serde(skip)]
    pub no_cache: bool,
    pub no_user_config: bool,
    pub budget_tokens: Option<u64>,
    pub budget_requests: Option<u64>,
    pub budget_seconds: Option<u64>,
    pub persona: Vec<Persona>,
    pub no_own_tests: bool,
    pub no_probes: bool,
    pub probe_time: Option<u64>,
    pub sandbox: Option<SandboxKind>,
    pub image: Option<String>,
    pub timeout: Option<u64>,
    #[serde(flatten)]
    pub sandbox_inputs: SandboxInputs,
    pub fail_on: Option<Severity>,
    // These are options of `review`, `fix` and `ask` alone.
    pub reviewer: Vec<Model>,
    pub outside: Option<Model>,
    pub sceptic: Vec<Model>,
    pub fixer: Vec<Model>,
    pub apply: bool,
}

/// The later list, unless it is empty.
pub(crate) fn list<T>(later: Vec<T>, earlier: Vec<T>) -> Vec<T> {
    if later.is_empty() { earlier } else { later }
}

impl Settings {
    /// These settings, with `earlier` filling in what they leave open.
    pub(crate) fn over(self, earlier: Self) -> Self {
        Self {
            test: self.test.or(earlier.test),
            focus: self.focus.or(earlier.focus),
            write_only: self.write_only || earlier.write_only,
            breaker: list(self.breaker, earlier.breaker),
            judge: list(self.judge, earlier.judge),
            model_timeout: self.model_timeout.or(earlier.model_timeout),
            last_resort: self.last_resort.or(earlier.last_resort),
            context: self.context.or(earlier.context),
            no_cache: self.no_cache,
            no_user_config: self.no_user_config || earlier.no_user_config,
            budget_tokens: self.budget_tokens.or(earlier.budget_tokens),
            budget_requests: self.budget_requests.or(earlier.budget_requests),
            budget_seconds: self.budget_seconds.or(earlier.budget_seconds),
            persona: list(self.persona, earlier.persona),
            no_own_tests: self.no_own_tests || earlier.no_own_tests,
            no_probes: self.no_probes || earlier.no_probes && self.probe_time.is_none(),
            probe_time: self.probe_time.or(earlier.probe_time),
            image: self.image.or(earlier.image.filter(|_| self.sandbox != Some(SandboxKind::Local))),
            sandbox: self.sandbox.or(earlier.sandbox),
            timeout: self.timeout.or(earlier.timeout),
            sandbox_inputs: self.sandbox_inputs.or(earlier.sandbox_inputs),
            fail_on: self.fail_on.or(earlier.fail_on),
            effort: self.effort.or(earlier.effort),
            language: self.language.or(earlier.language),
            reviewer: list(self.reviewer, earlier.reviewer),
            outside: self.outside.or(earlier.outside),
            sceptic: list(self.sceptic, earlier.sceptic),
            fixer: list(self.fixer, earlier.fixer),
            apply: self.apply || earlier.apply,
        }
    }

    /// Those that say what was reviewed and how. What is left out would choose a model, spend the user's money, give the
    /// sandbox their files or pick an image.
    pub(crate) fn harmless(&self) -> Self {
        let Self { test, focus, write_only, persona, no_probes, probe_time, sandbox, timeout, fail_on, .. } =
            self.clone();
        Self {
            test,
            focus,
            write_only,
            persona,
            no_probes,
            probe_time,
            sandbox,
            timeout,
            fail_on,
            no_own_tests: self.no_own_tests,
            ..Self::default()
        }
    }

    pub(crate) fn without_models(&self) -> Self {
        Self { breaker: Vec::new(), judge: Vec::new(), last_resort: None, ..self.clone() }
    }

    pub(crate) fn models(&self) -> impl Iterator<Item = &Model> {
        let chains = [&self.breaker, &self.judge, &self.reviewer, &self.sceptic, &self.fixer];
        chains.into_iter().flatten().chain(&self.last_resort).chain(&self.outside)
    }

    /// `authors` are the models that have written tests already.
    pub(crate) fn check(&self, authors: &[Model]) -> Result<(), Fatal> {
        if self.last_resort.is_some() && self.breaker.is_empty() {
            usage!("--last-resort follows a chain of models; name the first with --breaker");
        }
        // A fallback may be of the first Judge's family, so long as another Judge can rule on its tests.
        let lacks_a_judge = |author: &&Model| independent_judges(std::slice::from_ref(*author), &self.judge).is_empty();
        if let Some(judge) = self.judge.first()
            && let Some(author) = (self.breaker.first().filter(|author| author.shares_family_with(judge)))
                .or_else(|| self.breaker.iter().chain(&self.last_resort).chain(authors).find(lacks_a_judge))
        {
            usage!(
                "{judge} cannot judge tests written by {author}: they are of the same family, and share blind spots. \
                 Give --judge a model from another maker"
            );
        }
        if self.image.is_some() && self.sandbox == Some(SandboxKind::Local) {
            usage!("--image needs Docker; leave it out, or leave out --sandbox local");
        }
        Ok(())
    }

    pub(crate) fn personas(&self) -> impl Iterator<Item = Persona> {
        Persona::ALL.into_iter().filter(|persona| self.persona.is_empty() || self.persona.contains(persona))
    }

    pub(crate) async fn connect_sandbox(&self) -> Result<Sandbox, Error> {
        let choice = match self.sandbox {
            None | Some(SandboxKind::Auto) => SandboxChoice::Auto,
            Some(SandboxKind::Docker) => SandboxChoice::Docker,
            Some(SandboxKind::Local) => SandboxChoice::Local,
        };
        Sandbox::connect(choice, self.image.as_deref()).await
    }

    /// Reads what the user gives to the sandbox, and learns its secrets.
    pub(crate) fn environment(&self, repository: &Utf8Path) -> Result<EnvironmentSettings, Fatal> {
        let time_limit = Duration::from_secs(self.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS));
        self.sandbox_inputs.environment_settings(repository, time_limit)
    }

    pub(crate) fn probe_time(&self) -> Duration {
        Duration::from_secs(self.probe_time.unwrap_or(DEFAULT_PROBE_SECONDS))
    }

    pub(crate) fn authors(&self) -> ModelChain {
        ModelChain { models: self.breaker.clone(), last_resort: self.last_resort.clone() }
    }

    pub(crate) fn reviewers(&self) -> ModelChain {
        self.first_named(&[&self.reviewer, &self.breaker])
    }

    pub(crate) fn sceptics(&self) -> ModelChain {
        self.first_named(&[&self.sceptic, &self.judge, &self.reviewer, &self.breaker])
    }

    pub(crate) fn fixers(&self) -> ModelChain {
        self.first_named(&[&self.fixer])
    }

    /// For the review that tests opinions and fixes.
    pub(crate) fn for_proofs(&self) -> Self {
        Self { breaker: self.first_named(&[&self.breaker, &self.reviewer]).models, ..self.clone() }
    }

    fn first_named(&self, chains: &[&[Model]]) -> ModelChain {
        let models = chains.iter().find(|models| !models.is_empty()).map_or(Vec::new(), |models| models.to_vec());
        ModelChain { models, ..self.authors() }
    }

    /// The time budget starts now.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.budget_seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds))
    }

    /// The budgets start now.
    pub(crate) fn model_budget(&self) -> ModelBudget {
        ModelBudget {
            tokens: self.budget_tokens.unwrap_or(DEFAULT_BUDGET_TOKENS),
            requests: self.budget_requests.unwrap_or(DEFAULT_BUDGET_REQUESTS),
            deadline: self.deadline(),
        }
    }

    /// The budgets start now.
    pub(crate) fn model_client(&self, cache: Option<JsonCache>) -> ModelClient {
        ModelClient::new(ClientSettings {
            time_limit: Duration::from_secs(self.model_timeout.unwrap_or(DEFAULT_MODEL_TIMEOUT_SECONDS)),
            budget: self.model_budget(),
            context_tokens: self.context.map(|tokens| tokens as usize),
            cache,
            options: RequestOptions { effort: self.effort, language: self.language.clone() },
        })
    }
}
