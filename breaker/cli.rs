//! The command line.

use std::time::Duration;

use breaker_models::{Chain, Model, keywords};
use breaker_personas::{Persona, Severity};
use breaker_runners::{SandboxChoice, TestCommand};
use camino::Utf8PathBuf;
use clap::{Args, Parser, Subcommand};
use serde::{Deserialize, Serialize};

use crate::exit::{Stop, usage};
use crate::report::Format;

const DEFAULT_TIMEOUT_SECONDS: u64 = 30;
const DEFAULT_PROBE_SECONDS: u64 = 10;
const DEFAULT_MODEL_TIMEOUT_SECONDS: u64 = 600;

/// Tries to break a change, and reports only what it can prove
#[derive(Debug, Parser)]
#[command(name = "breaker", version, args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[command(after_help = include_str!("help.txt"))]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub review: ReviewArguments,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Continue a run from its record, on the same snapshot, without redoing finished work
    Resume(Box<ResumeArguments>),
    /// Make a small repository with a regression, and review it
    Demo(DemoArguments),
}

#[derive(Debug, Default, Args)]
pub(crate) struct ReviewArguments {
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
    /// Verify counterexamples that were written elsewhere
    #[arg(long, value_name = "FILE")]
    pub candidates: Option<Utf8PathBuf>,
    /// Where the run record goes [default: under the git directory]
    #[arg(long, value_name = "DIR")]
    pub out: Option<Utf8PathBuf>,
    /// The report on standard output: text, markdown or json
    #[arg(long, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Debug, Args)]
pub(crate) struct ResumeArguments {
    /// The run record's folder, as the run printed it
    pub run: Utf8PathBuf,
    /// Verify these counterexamples too
    #[arg(long, value_name = "FILE")]
    pub candidates: Option<Utf8PathBuf>,
    /// The report on standard output: text, markdown or json
    #[arg(long, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Debug, Args)]
pub(crate) struct DemoArguments {
    /// auto, docker or local
    #[arg(long, value_name = "KIND")]
    pub sandbox: Option<SandboxKind>,
}

keywords! {
    pub(crate) enum SandboxKind { Auto, Docker, Local }
}

/// The options that a run remembers, and that `resume` may change.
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
    /// Run only some of security, performance and spec
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub persona: Vec<Persona>,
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
    /// The lowest severity of a true defect that blocks: low, medium, high or critical [default: medium]
    #[arg(long, value_name = "SEVERITY")]
    pub fail_on: Option<Severity>,
}

fn seconds() -> impl clap::builder::TypedValueParser<Value = u64> {
    clap::value_parser!(u64).range(1..=24 * 60 * 60)
}

impl Settings {
    /// These settings, with `earlier` filling in what they leave open.
    pub(crate) fn over(self, earlier: Self) -> Self {
        fn list<T>(later: Vec<T>, earlier: Vec<T>) -> Vec<T> {
            if later.is_empty() { earlier } else { later }
        }
        Self {
            test: self.test.or(earlier.test),
            focus: self.focus.or(earlier.focus),
            write_only: self.write_only || earlier.write_only,
            breaker: list(self.breaker, earlier.breaker),
            judge: list(self.judge, earlier.judge),
            model_timeout: self.model_timeout.or(earlier.model_timeout),
            persona: list(self.persona, earlier.persona),
            no_probes: self.no_probes || earlier.no_probes && self.probe_time.is_none(),
            probe_time: self.probe_time.or(earlier.probe_time),
            image: self.image.or(earlier.image.filter(|_| self.sandbox != Some(SandboxKind::Local))),
            sandbox: self.sandbox.or(earlier.sandbox),
            timeout: self.timeout.or(earlier.timeout),
            fail_on: self.fail_on.or(earlier.fail_on),
        }
    }

    pub(crate) fn check(&self) -> Result<(), Stop> {
        if let Some((author, judge)) = breaker_judge::same_family(&self.breaker, &self.judge) {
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

    pub(crate) fn chain<'a>(&self, models: &'a [Model]) -> Chain<'a> {
        Chain { models, time_limit: Duration::from_secs(self.model_timeout.unwrap_or(DEFAULT_MODEL_TIMEOUT_SECONDS)) }
    }
}
