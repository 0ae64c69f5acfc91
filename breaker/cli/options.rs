//! The groups of options that several commands share, and the plain settings that each becomes.
//!
//! Run records store those settings and never these types, so an option can be renamed without harm to a saved run.

use breaker_change::{Persona, Severity};
use breaker_models::{Effort, Model};
use breaker_runners::{RepoPath, TestCommand};
use camino::Utf8PathBuf;
use clap::Args;

use crate::findings::AcceptRequest;
use crate::gate::{Posting, WhenToPost};
use crate::report::ReportFormat;
use crate::settings::{CONTEXT_TOKENS, SECONDS, SandboxInputs, SandboxKind, Settings};
use crate::target::TargetChoice;

pub(super) const FORMATS: &str = "The report on standard output: text, markdown, json, sarif, junit, annotations for GitHub, or code-quality for GitLab";
pub(super) const INLINE: &str = "When posting, also put each finding that blocks on the line that causes it";

#[derive(Debug, Clone, Default, Args)]
pub(crate) struct TargetArguments {
    /// A path, a pull request, a range or a branch [default: your work on this branch, committed or not]
    pub target: Option<String>,
    /// Compare with this, not with the default branch
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Review only uncommitted work
    #[arg(long, conflicts_with = "base")]
    pub uncommitted: bool,
    /// What the change is for
    #[arg(long, value_name = "TEXT")]
    pub why: Option<String>,
    /// A document that the change must meet; repeatable
    #[arg(long, value_name = "FILE")]
    pub spec: Vec<Utf8PathBuf>,
}

impl From<TargetArguments> for TargetChoice {
    fn from(given: TargetArguments) -> Self {
        Self {
            target: given.target,
            base: given.base,
            uncommitted: given.uncommitted,
            why: given.why,
            spec: given.spec,
        }
    }
}

#[derive(Debug, Default, Args)]
pub(crate) struct OutputArguments {
    /// Where the run record goes [default: under the git directory]
    #[arg(long, value_name = "DIR")]
    pub out: Option<Utf8PathBuf>,
    #[arg(long, default_value_t, help = FORMATS)]
    pub format: ReportFormat,
}

#[derive(Debug, Clone, Default, Args)]
pub(crate) struct SettingsArguments {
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
    pub sandbox_inputs: SandboxInputArguments,
    /// The lowest severity of a true defect that blocks: low, medium, high or critical [default: medium]
    #[arg(long, value_name = "SEVERITY")]
    pub fail_on: Option<Severity>,
}

impl From<SettingsArguments> for Settings {
    fn from(given: SettingsArguments) -> Self {
        Self {
            test: given.test,
            focus: given.focus,
            write_only: given.write_only,
            breaker: given.breaker,
            judge: given.judge,
            model_timeout: given.model_timeout,
            last_resort: given.last_resort,
            context: given.context,
            effort: given.effort,
            language: given.language,
            no_cache: given.no_cache,
            no_user_config: given.no_user_config,
            budget_tokens: given.budget_tokens,
            budget_requests: given.budget_requests,
            budget_seconds: given.budget_seconds,
            persona: given.persona,
            no_own_tests: given.no_own_tests,
            no_probes: given.no_probes,
            probe_time: given.probe_time,
            sandbox: given.sandbox,
            image: given.image,
            timeout: given.timeout,
            sandbox_inputs: given.sandbox_inputs.into(),
            fail_on: given.fail_on,
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone, Default, Args)]
pub(crate) struct SandboxInputArguments {
    /// A variable of yours that only the fetch of dependencies sees, such as a registry's token; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Sandbox")]
    fetch_env: Vec<String>,
    /// The same for a file in your home folder, such as ~/.npmrc; repeatable
    #[arg(long, value_name = "FILE", help_heading = "Sandbox")]
    fetch_file: Vec<Utf8PathBuf>,
    /// A file or folder that git ignores and the build needs, from the repository's root; repeatable
    #[arg(long, value_name = "PATH", help_heading = "Sandbox")]
    include: Vec<RepoPath>,
}

impl From<SandboxInputArguments> for SandboxInputs {
    fn from(given: SandboxInputArguments) -> Self {
        Self { fetch_env: given.fetch_env, fetch_file: given.fetch_file, include: given.include }
    }
}

pub(crate) fn seconds() -> impl clap::builder::TypedValueParser<Value = u64> {
    clap::value_parser!(u64).range(SECONDS)
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Gate")]
pub(crate) struct GateArguments {
    /// Your decision that this finding or gap does not block, or, for a full commit id, that this commit may go unchecked
    #[arg(long, value_name = "ID=REASON")]
    pub accept: Vec<AcceptRequest>,
    /// Post the report to the pull request without asking
    #[arg(long, overrides_with = "no_post")]
    pub post: bool,
    /// Never post, and do not ask
    #[arg(long)]
    pub no_post: bool,
    #[arg(long, help = INLINE)]
    pub inline: bool,
}

impl GateArguments {
    pub(crate) fn posting(&self) -> Posting {
        let when = match (self.post, self.no_post) {
            (true, _) => WhenToPost::Always,
            (_, true) => WhenToPost::Never,
            _ => WhenToPost::IfAgreed,
        };
        Posting { when, is_inline: self.inline }
    }
}

/// For the commands that run tests and review nothing.
#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Sandbox")]
pub(crate) struct SandboxArguments {
    /// The test command; overrides detection
    #[arg(long, value_name = "CMD", env = "BREAKER_TEST", hide_env_values = true)]
    test: Option<TestCommand>,
    /// auto, docker or local
    #[arg(long, value_name = "KIND", env = "BREAKER_SANDBOX", hide_env_values = true)]
    sandbox: Option<SandboxKind>,
    /// A Docker image with the project's toolchain
    #[arg(long, value_name = "NAME")]
    image: Option<String>,
    /// The limit for one run of one test [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds())]
    timeout: Option<u64>,
    #[command(flatten)]
    sandbox_inputs: SandboxInputArguments,
}

impl From<SandboxArguments> for Settings {
    fn from(SandboxArguments { test, sandbox, image, timeout, sandbox_inputs }: SandboxArguments) -> Self {
        Self { test, sandbox, image, timeout, sandbox_inputs: sandbox_inputs.into(), ..Self::default() }
    }
}
