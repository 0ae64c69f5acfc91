//! The command line.

use breaker_models::Model;
use breaker_runners::{RepoPath, TestCommand};
use camino::Utf8PathBuf;
use clap::{Args, Parser, Subcommand};

use crate::loans::Loans;
use crate::report::Format;
use crate::settings::{SandboxKind, Settings};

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
    /// Choose a Breaker and a Judge, try them, and save them in your own config
    Init(InitArguments),
    /// Check git, the sandbox, each project and the named models, and say how to mend what fails
    Doctor(Box<DoctorArguments>),
    /// Show the cache of dependencies, and free it
    Clean(CleanArguments),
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

#[derive(Debug, Args)]
pub(crate) struct InitArguments {
    /// The model that writes tests [default: proposed from what this machine has]
    #[arg(long, value_name = "MODEL")]
    pub breaker: Option<Model>,
    /// The model that judges, of another family [default: the same]
    #[arg(long, value_name = "MODEL")]
    pub judge: Option<Model>,
    /// Try both models and save them without asking
    #[arg(long)]
    pub yes: bool,
}

#[derive(Debug, Clone, Args)]
pub(crate) struct DoctorArguments {
    /// Check only the projects in this folder, given from the repository's root
    pub path: Option<RepoPath>,
    /// The test command; overrides detection
    #[arg(long, value_name = "CMD", env = "BREAKER_TEST", hide_env_values = true)]
    pub test: Option<TestCommand>,
    /// A model that writes tests [default: from your own config]
    #[arg(long, value_name = "MODEL", env = "BREAKER_BREAKER", hide_env_values = true)]
    pub breaker: Vec<Model>,
    /// A model that judges [default: from your own config]
    #[arg(long, value_name = "MODEL", env = "BREAKER_JUDGE", hide_env_values = true)]
    pub judge: Vec<Model>,
    /// auto, docker or local
    #[arg(long, value_name = "KIND", env = "BREAKER_SANDBOX", hide_env_values = true, help_heading = "Sandbox")]
    pub sandbox: Option<SandboxKind>,
    /// A Docker image with the project's toolchain
    #[arg(long, value_name = "NAME", help_heading = "Sandbox")]
    pub image: Option<String>,
    #[command(flatten)]
    pub loans: Loans,
}

#[derive(Debug, Args)]
pub(crate) struct CleanArguments {
    /// Only show it
    #[arg(long)]
    pub dry_run: bool,
}
