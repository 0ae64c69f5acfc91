//! Takes each command from its arguments to its exit code.

mod backtest;
mod brief;
mod clean;
mod demo;
mod doctor;
mod export;
mod generate;
mod init;
mod inputs;
mod merge;
mod post;
mod replay;
mod resume;
mod review;
mod rounds;
mod stop_hook;

use self::review::start_review;
pub(crate) use self::stop_hook::excuse_stop_hook;
use crate::cli::{Cli, Command};
use crate::exit::{Exit, Fatal};
use crate::record::Record;
use crate::report::Report;

pub(crate) async fn run(cli: Cli) -> Result<Exit, Fatal> {
    match cli.command {
        None if cli.review.dry_run => review::dry_run(&cli.review).await,
        None => start_review(".".into(), &cli.review).await?.deliver(cli.review.output.format).await,
        Some(Command::Resume(arguments)) => match Record::open(&arguments.run.dir()?)? {
            record if record.header.rounds.is_some() => {
                rounds::resume(record, &arguments).await?.print(arguments.format)
            }
            record => resume::run(record, &arguments).await?.deliver(arguments.format).await,
        },
        Some(Command::Review(arguments)) => rounds::review(&arguments).await?.print(arguments.output.format),
        Some(Command::Fix(arguments)) => rounds::fix(&arguments).await?.print(arguments.review.output.format),
        Some(Command::Ask(arguments)) => rounds::ask(&arguments).await?.print(arguments.output.format),
        Some(Command::Backtest(arguments)) => backtest::run(&arguments).await,
        Some(Command::Brief(arguments)) => brief::run(*arguments).await,
        Some(Command::StopHook(arguments)) => stop_hook::run(*arguments).await,
        Some(Command::Merge(arguments)) => merge::run(&arguments).await?.deliver(arguments.output.format).await,
        Some(Command::Post(arguments)) => post::run(&arguments).await,
        Some(Command::Replay(arguments)) => replay::run(&arguments).await,
        Some(Command::Export(arguments)) => export::run(&arguments),
        Some(Command::Show(arguments)) => {
            Report::saved_in(&arguments.run.dir()?)?.print(arguments.format).map(|_| Exit::Success)
        }
        Some(Command::Init(arguments)) => init::run(&arguments).await,
        Some(Command::Doctor(arguments)) => doctor::run(&arguments).await,
        Some(Command::Clean(arguments)) => clean::run(&arguments),
        Some(Command::Generate(product)) => generate::run(product),
        Some(Command::Demo(arguments)) => demo::run(&arguments).await,
    }
}
