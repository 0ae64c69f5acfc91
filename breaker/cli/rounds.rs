//! The command lines of `review`, `fix` and `ask`.

use breaker_models::Model;
use camino::Utf8PathBuf;
use clap::{Arg, Args};

use super::options::{OutputArguments, SettingsArguments, TargetArguments};
use crate::record::{ReviewSubject, ReviewerMemory, RoundOptions};
use crate::settings::Settings;

#[derive(Debug, Clone, Default, Args)]
pub(crate) struct SubjectArguments {
    #[command(flatten)]
    pub change: TargetArguments,
    /// A plan to hold the change against, or to review by itself if there is no change; - reads standard input
    #[arg(long, value_name = "FILE")]
    pub plan: Option<Utf8PathBuf>,
    /// Review only the plan
    #[arg(long, requires = "plan", conflicts_with_all = ["target", "base", "uncommitted"])]
    pub no_code: bool,
    /// Review this whole file or folder, and no change; repeatable
    #[arg(long, value_name = "PATH", conflicts_with_all = ["plan", "target", "base", "uncommitted"])]
    pub file: Vec<Utf8PathBuf>,
}

impl From<SubjectArguments> for ReviewSubject {
    fn from(given: SubjectArguments) -> Self {
        Self {
            change: given.change.into(),
            plan: given.plan,
            no_code: given.no_code,
            file: given.file,
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone, Default, Args)]
pub(crate) struct RoundArguments {
    /// Four finders at once: quality, security, simplicity and docs
    #[arg(long)]
    pub panel: bool,
    /// Ask no sceptic
    #[arg(long)]
    pub no_vote: bool,
    /// Turn opinions into tests where that can be done, and let those decide
    #[arg(long)]
    pub prove: bool,
    /// resume: the reviewer remembers earlier rounds; fresh: it does not [default: resume]
    #[arg(long, value_name = "KIND")]
    pub memory: Option<ReviewerMemory>,
    /// The most rounds [default: 5, or 3 with --memory fresh]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u8).range(1..=50))]
    pub rounds: Option<u8>,
}

impl From<RoundArguments> for RoundOptions {
    fn from(given: RoundArguments) -> Self {
        Self {
            panel: given.panel,
            no_vote: given.no_vote,
            prove: given.prove,
            memory: given.memory,
            rounds: given.rounds,
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Models")]
pub(crate) struct ReviewerArguments {
    /// The model that gives opinions; repeat for a fallback chain [default: --breaker]
    #[arg(long, value_name = "MODEL")]
    pub reviewer: Vec<Model>,
    /// One more finder, which is skipped if it is unavailable
    #[arg(long, value_name = "MODEL")]
    pub outside: Option<Model>,
    /// The model that votes; repeat for a fallback chain [default: --judge, else --reviewer]
    #[arg(long, value_name = "MODEL")]
    pub sceptic: Vec<Model>,
}

#[derive(Debug, Args)]
#[command(mut_args = without_the_probes_options)]
pub(crate) struct OpinionArguments {
    #[command(flatten)]
    pub subject: SubjectArguments,
    #[command(flatten)]
    pub method: RoundArguments,
    /// Make this the next round of that run, after your own edits
    #[arg(long, value_name = "RUN")]
    pub after: Option<Utf8PathBuf>,
    #[command(flatten)]
    pub output: OutputArguments,
    #[command(flatten)]
    pub settings: SettingsArguments,
    #[command(flatten)]
    pub reviewers: ReviewerArguments,
}

#[derive(Debug, Args)]
pub(crate) struct FixArguments {
    /// The model that edits; repeat for a fallback chain
    #[arg(long, value_name = "MODEL", required = true)]
    pub fixer: Vec<Model>,
    /// Start from that run's open items, such as the true defects of a plain run
    #[arg(long, value_name = "RUN", conflicts_with_all = ["after", "target", "base", "uncommitted", "plan", "file", "why", "spec"])]
    pub from: Option<Utf8PathBuf>,
    /// Take one item at a time, and ask about each
    #[arg(long)]
    pub step: bool,
    /// Write the fixes to your files; otherwise they are only a patch in the run record
    #[arg(long)]
    pub apply: bool,
    #[command(flatten)]
    pub review: OpinionArguments,
}

#[derive(Debug, Args)]
#[command(mut_args = with_only_the_models_options)]
pub(crate) struct AskArguments {
    /// Your exact words
    pub question: String,
    /// Something that the answer must keep to; repeatable
    #[arg(long, value_name = "TEXT")]
    pub constraint: Vec<String>,
    /// A file or folder to show with the question; repeatable
    #[arg(long, value_name = "PATH")]
    pub file: Vec<Utf8PathBuf>,
    /// Your own answer, which is hidden until the model has given its own
    #[arg(long, value_name = "FILE")]
    pub against: Option<Utf8PathBuf>,
    /// The model that answers; repeat for a fallback chain [default: --breaker]
    #[arg(long, value_name = "MODEL")]
    pub reviewer: Vec<Model>,
    #[command(flatten)]
    pub output: OutputArguments,
    #[command(flatten)]
    pub settings: SettingsArguments,
}

impl ReviewerArguments {
    pub(crate) fn added_to(&self, settings: &SettingsArguments) -> Settings {
        let Self { reviewer, outside, sceptic } = self.clone();
        Settings { reviewer, outside, sceptic, ..settings.clone().into() }
    }
}

/// The commands share their options, and each one's help leaves out those that mean nothing to it.
fn without_the_probes_options(option: Arg) -> Arg {
    let is_idle = ["write_only", "persona", "no_probes", "probe_time"].contains(&option.get_id().as_str());
    option.hide(is_idle)
}

fn with_only_the_models_options(option: Arg) -> Arg {
    let is_idle = ["test", "focus", "judge", "fail_on"].contains(&option.get_id().as_str());
    if is_idle || option.get_help_heading() == Some("Sandbox") {
        option.hide(true)
    } else {
        without_the_probes_options(option)
    }
}
