//! The options that a run remembers, and that `resume` may change.

use std::ops::RangeInclusive;
use std::time::Duration;

use breaker_change::{Persona, Severity, not_among};
use breaker_judge::independent_judges;
use breaker_models::{ClientSettings, Effort, JsonCache, Model, ModelBudget, ModelChain, ModelClient, RequestOptions};
use breaker_runners::{SandboxChoice, TestCommand};
use clap::Args;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use tokio::time::Instant;

use crate::exit::{Stop, usage};
use crate::loans::Loans;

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

#[derive(Debug, Clone, Default, Args, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    /// The test command; overrides detection
    #[arg(long, value_name = "CMD", env = "BREAKER_TEST", hide_env_values = true)]
    pub test: Option<TestCommand>,
    /// A concern for every persona
    #[arg(short = 'p', long, value_name = "TEXT")]
    pub focus: Option<String>,
    /// Write the tests into the run record, and execute nothing
    #[arg(long)]
    pub write_only: bool,
    /// The model that writes tests; repeat for a fallback chain
    #[arg(long, value_name = "MODEL", env = "BREAKER_BREAKER", hide_env_values = true, help_heading = "Models")]
    pub breaker: Vec<Model>,
    /// The model that judges verified failures, of another family; repeat for a fallback chain
    #[arg(long, value_name = "MODEL", env = "BREAKER_JUDGE", hide_env_values = true, help_heading = "Models")]
    pub judge: Vec<Model>,
    /// The limit for one request to a model [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds(), help_heading = "Models")]
    pub model_timeout: Option<u64>,
    /// A weaker model that writes tests when the whole chain has failed, unless for lack of quota
    #[arg(long, value_name = "MODEL", env = "BREAKER_LAST_RESORT", hide_env_values = true, help_heading = "Models")]
    pub last_resort: Option<Model>,
    /// How many tokens the models hold; a bigger change is split [default: 120000; for Ollama, up to 32768]
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u64).range(CONTEXT_TOKENS), help_heading = "Models")]
    pub context: Option<u64>,
    /// How hard the models think: none, low, medium, high or xhigh [default: high for review, fix and ask; else their own]
    #[arg(long, value_name = "LEVEL", help_heading = "Models")]
    pub effort: Option<Effort>,
    /// The language of the models' prose
    #[arg(long, value_name = "NAME", help_heading = "Models")]
    pub language: Option<String>,
    /// Ask again what the models have answered before
    #[arg(long, help_heading = "Models")]
    #[serde(skip)]
    pub no_cache: bool,
    /// Leave out the models and budgets in your own config
    #[arg(long, help_heading = "Models")]
    pub no_user_config: bool,
    /// The most tokens to spend [default: 3000000]
    #[arg(long, value_name = "COUNT", help_heading = "Budgets")]
    pub budget_tokens: Option<u64>,
    /// The most requests to make [default: 200]
    #[arg(long, value_name = "COUNT", help_heading = "Budgets")]
    pub budget_requests: Option<u64>,
    /// The most time for models and tests together [default: no limit]
    #[arg(long, value_name = "SECONDS", value_parser = seconds(), help_heading = "Budgets")]
    pub budget_seconds: Option<u64>,
    /// Run only some of security, performance and spec
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = |word: &str| word.trim().parse::<Persona>())]
    pub persona: Vec<Persona>,
    /// Leave out the project's own tests
    #[arg(long)]
    pub no_own_tests: bool,
    /// Leave out the built-in probes
    #[arg(long)]
    pub no_probes: bool,
    /// Roughly how long the probes search in each project [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds(), conflicts_with = "no_probes")]
    pub probe_time: Option<u64>,
    /// auto, docker or local [default: auto, which is Docker if an engine answers]
    #[arg(long, value_name = "KIND", env = "BREAKER_SANDBOX", hide_env_values = true, help_heading = "Sandbox")]
    pub sandbox: Option<SandboxKind>,
    /// A Docker image with the project's toolchain [default: this machine's toolchain, read-only]
    #[arg(long, value_name = "NAME", help_heading = "Sandbox")]
    pub image: Option<String>,
    /// The limit for one run of one test [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds(), help_heading = "Sandbox")]
    pub timeout: Option<u64>,
    #[command(flatten)]
    #[serde(flatten)]
    pub loans: Loans,
    /// The lowest severity of a true defect that blocks: low, medium, high or critical [default: medium]
    #[arg(long, value_name = "SEVERITY")]
    pub fail_on: Option<Severity>,
    // These are options of `review`, `fix` and `ask` alone.
    #[arg(skip)]
    pub reviewer: Vec<Model>,
    #[arg(skip)]
    pub outside: Option<Model>,
    #[arg(skip)]
    pub sceptic: Vec<Model>,
    #[arg(skip)]
    pub fixer: Vec<Model>,
    #[arg(skip)]
    pub apply: bool,
}

pub(crate) fn seconds() -> impl clap::builder::TypedValueParser<Value = u64> {
    clap::value_parser!(u64).range(SECONDS)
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
            loans: self.loans.or(earlier.loans),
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

    /// Those that say what was reviewed and how. What is left out would choose a model, spend the user's money, lend
    /// their files or pick an image.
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

    pub(crate) fn models(&self) -> impl Iterator<Item = &Model> {
        let chains = [&self.breaker, &self.judge, &self.reviewer, &self.sceptic, &self.fixer];
        chains.into_iter().flatten().chain(&self.last_resort).chain(&self.outside)
    }

    /// `authors` are the models that have written tests already.
    pub(crate) fn check(&self, authors: &[Model]) -> Result<(), Stop> {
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

    pub(crate) fn sandbox_choice(&self) -> SandboxChoice {
        match self.sandbox {
            None | Some(SandboxKind::Auto) => SandboxChoice::Auto,
            Some(SandboxKind::Docker) => SandboxChoice::Docker,
            Some(SandboxKind::Local) => SandboxChoice::Local,
        }
    }

    pub(crate) fn test_time_limit(&self) -> Duration {
        Duration::from_secs(self.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS))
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

    /// The budgets start now.
    pub(crate) fn model_client(&self, cache: Option<JsonCache>) -> ModelClient {
        ModelClient::new(ClientSettings {
            time_limit: Duration::from_secs(self.model_timeout.unwrap_or(DEFAULT_MODEL_TIMEOUT_SECONDS)),
            budget: ModelBudget {
                tokens: self.budget_tokens.unwrap_or(DEFAULT_BUDGET_TOKENS),
                requests: self.budget_requests.unwrap_or(DEFAULT_BUDGET_REQUESTS),
                deadline: self.budget_seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds)),
            },
            context_tokens: self.context.map(|tokens| tokens as usize),
            cache,
            options: RequestOptions { effort: self.effort, language: self.language.clone() },
        })
    }
}
