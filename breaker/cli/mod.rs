//! The command line.

mod options;
mod rounds;

use breaker_change::Severity;
use breaker_models::Model;
use breaker_runners::RepoPath;
use camino::Utf8PathBuf;
use clap::{Args, Parser, Subcommand};
use clap_complete::Shell;

use self::options::{FORMATS, INLINE, OutputArguments, SandboxArguments};
pub(crate) use self::options::{GateArguments, SettingsArguments, TargetArguments};
pub(crate) use self::rounds::{AskArguments, FixArguments, OpinionArguments, ReviewerArguments};
use crate::exit::Fatal;
use crate::findings::AcceptRequest;
use crate::record::{ChoiceAfterStop, Record};
use crate::report::ReportFormat;
use crate::settings::{SandboxKind, Shard};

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
    /// Print a saved report, in any format
    Show(ShowArguments),
    /// Run one counterexample on your working tree; exits 0 once it passes
    Replay(Box<ReplayArguments>),
    /// Print a patch that adds a run's verified tests to the project
    Export(ExportArguments),
    /// Post a saved report to its pull request, executing no code
    Post(PostArguments),
    /// Make one report and exit code from the shards of a review
    Merge(MergeArguments),
    /// Review your latest merged changes, to see what a gate would have done with them
    Backtest(Box<BacktestArguments>),
    /// Print what a coding agent needs in order to write counterexamples itself
    Brief(Box<BriefArguments>),
    /// Review your work as a Stop hook of Claude Code's, which sends its event on standard input
    StopHook(Box<StopHookArguments>),
    /// Gather opinions on a change, a plan or whole files, and have sceptics vote on them
    Review(Box<OpinionArguments>),
    /// Review, fix and review again, in a private copy
    Fix(Box<FixArguments>),
    /// Get a model's independent answer to a question
    Ask(Box<AskArguments>),
    /// Choose a Breaker and a Judge, try them, and save them in your own config
    Init(InitArguments),
    /// Check git, the sandbox, each project and the named models, and say how to mend what fails
    Doctor(Box<DoctorArguments>),
    /// Show the cache of dependencies, and free it
    Clean(CleanArguments),
    /// Make a small repository with a regression, and review it
    Demo(DemoArguments),
    /// Print shell completions, the man page or a JSON Schema
    #[command(subcommand)]
    Generate(GeneratedFile),
}

#[derive(Debug, Default, Args)]
pub(crate) struct ReviewArguments {
    #[command(flatten)]
    pub change: TargetArguments,
    /// Verify counterexamples that were written elsewhere
    #[arg(long, value_name = "FILE")]
    pub candidates: Option<Utf8PathBuf>,
    /// Do the Kth of N shares of the work; `breaker merge` joins them
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// List what would be sent to the models, and to which, and send nothing
    #[arg(long, conflicts_with_all = ["format", "post", "inline", "accept", "timings"])]
    pub dry_run: bool,
    /// Show where the time went
    #[arg(long)]
    pub timings: bool,
    #[command(flatten)]
    pub output: OutputArguments,
    #[command(flatten)]
    pub settings: SettingsArguments,
    #[command(flatten)]
    pub gate: GateArguments,
}

#[derive(Debug, Args)]
pub(crate) struct BacktestArguments {
    /// The branch whose history is reviewed [default: the default branch]
    pub branch: Option<String>,
    /// How many of its latest changes
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub last: u16,
    /// Review only the Kth of N shares of them
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Where the run records go, and are looked for [default: under the git directory]
    #[arg(long, value_name = "DIR")]
    pub out: Option<Utf8PathBuf>,
    /// The form of the table
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: BacktestFormat,
    #[command(flatten)]
    pub settings: SettingsArguments,
}

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum BacktestFormat {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Args)]
pub(crate) struct BriefArguments {
    #[command(flatten)]
    pub change: TargetArguments,
    #[command(flatten)]
    pub settings: SettingsArguments,
}

#[derive(Debug, Args)]
pub(crate) struct StopHookArguments {
    /// Review only uncommitted work
    #[arg(long)]
    pub uncommitted: bool,
    #[command(flatten)]
    pub settings: SettingsArguments,
}

#[derive(Debug, Args)]
pub(crate) struct RunArgument {
    /// The run record's folder, as the run printed it, or `last`
    run: Utf8PathBuf,
}

#[derive(Debug, Args)]
pub(crate) struct ExportArguments {
    #[command(flatten)]
    pub run: RunArgument,
    /// Give instead the tests that passed, and that run changed lines which the project's own tests do not
    #[arg(long)]
    pub passing: bool,
}

impl RunArgument {
    pub(crate) fn dir(&self) -> Result<Utf8PathBuf, Fatal> {
        Record::find(&self.run)
    }
}

#[derive(Debug, Args)]
pub(crate) struct ResumeArguments {
    #[command(flatten)]
    pub run: RunArgument,
    /// Verify these counterexamples too
    #[arg(long, value_name = "FILE")]
    pub candidates: Option<Utf8PathBuf>,
    #[arg(long, default_value_t, help = FORMATS)]
    pub format: ReportFormat,
    #[command(flatten)]
    pub settings: SettingsArguments,
    #[command(flatten)]
    pub gate: GateArguments,
    #[command(flatten)]
    pub reviewers: ReviewerArguments,
    /// The model that edits
    #[arg(long, value_name = "MODEL", help_heading = "Review and fix")]
    pub fixer: Vec<Model>,
    /// After the rounds have stopped: continue, accept, rollback:N or escalate
    #[arg(long, value_name = "CHOICE", help_heading = "Review and fix")]
    pub then: Option<ChoiceAfterStop>,
    /// Write the fixes to your files
    #[arg(long, help_heading = "Review and fix")]
    pub apply: bool,
}

#[derive(Debug, Args)]
pub(crate) struct ShowArguments {
    #[command(flatten)]
    pub run: RunArgument,
    #[arg(long, default_value_t, help = FORMATS)]
    pub format: ReportFormat,
}

#[derive(Debug, Args)]
pub(crate) struct ReplayArguments {
    #[command(flatten)]
    pub run: RunArgument,
    /// The finding's id
    pub id: String,
    #[command(flatten)]
    pub sandbox: SandboxArguments,
}

#[derive(Debug, Args)]
pub(crate) struct PostArguments {
    #[command(flatten)]
    pub run: RunArgument,
    /// Have this model judge the saved failures first; repeat for a fallback chain
    #[arg(long, value_name = "MODEL", env = "BREAKER_JUDGE", hide_env_values = true)]
    pub judge: Vec<Model>,
    /// Refuse a run that is for any other [default: the one in the event of a GitHub Actions job]
    #[arg(long, value_name = "NUMBER")]
    pub pull_request: Option<u64>,
    #[arg(long, help = INLINE)]
    pub inline: bool,
    /// The lowest severity of a true defect that blocks
    #[arg(long, value_name = "SEVERITY")]
    pub fail_on: Option<Severity>,
    /// Your decision that this finding or gap does not block
    #[arg(long, value_name = "ID=REASON")]
    pub accept: Vec<AcceptRequest>,
    #[arg(long, default_value_t, help = FORMATS)]
    pub format: ReportFormat,
}

#[derive(Debug, Args)]
pub(crate) struct MergeArguments {
    /// The shards' run records
    #[arg(value_name = "RUN", required = true)]
    pub runs: Vec<Utf8PathBuf>,
    /// Have this model judge what the shards left unjudged; repeat for a fallback chain
    #[arg(long, value_name = "MODEL", env = "BREAKER_JUDGE", hide_env_values = true)]
    pub judge: Vec<Model>,
    /// The lowest severity of a true defect that blocks [default: as the shards had it]
    #[arg(long, value_name = "SEVERITY")]
    pub fail_on: Option<Severity>,
    #[command(flatten)]
    pub output: OutputArguments,
    #[command(flatten)]
    pub gate: GateArguments,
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
    /// A model that writes tests [default: from your own config]
    #[arg(long, value_name = "MODEL", env = "BREAKER_BREAKER", hide_env_values = true)]
    pub breaker: Vec<Model>,
    /// A model that judges [default: from your own config]
    #[arg(long, value_name = "MODEL", env = "BREAKER_JUDGE", hide_env_values = true)]
    pub judge: Vec<Model>,
    #[command(flatten)]
    pub sandbox: SandboxArguments,
}

#[derive(Debug, Args)]
pub(crate) struct CleanArguments {
    /// Only show it
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Debug, Clone, Copy, Subcommand)]
pub(crate) enum GeneratedFile {
    /// Completions for a shell
    Completions { shell: Shell },
    /// The man page
    Man,
    /// The JSON Schema of `--format json`
    ReportSchema,
    /// The JSON Schema of breaker.toml
    ConfigSchema,
}
