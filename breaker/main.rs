//! The `breaker` command: reviews a change by trying to break it, and reports only what it can prove.

mod cache;
mod cli;
mod config;
mod consultation;
mod demo;
mod doctor;
mod driver;
mod exit;
mod export;
mod finding;
mod gap;
mod gate;
mod generate;
mod git;
mod github;
mod init;
mod lineage;
mod loans;
mod patch;
mod record;
mod report;
mod review;
mod scratch;
mod secrets;
mod settings;
mod shard;
mod target;
mod terminal;
mod user_config;

use std::process::ExitCode;

use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use crate::cli::{Cli, Command};
use crate::exit::{Exit, Stop};
use crate::record::Record;
use crate::report::Report;

fn main() -> ExitCode {
    breaker_runners::serve_if_helper();
    let cli = Cli::parse();
    // A panic's usual status must not be mistaken for a verdict.
    let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run_until_signalled(cli)));
    let exit = match ended {
        Ok(Ok(exit)) => exit,
        Ok(Err(stop)) => {
            terminal::error(&stop);
            stop.exit()
        }
        Err(_) => {
            terminal::error(&"this is a fault in breaker, not in the change. Please report it with the message above");
            Exit::Fault
        }
    };
    ExitCode::from(exit as u8)
}

/// A signal drops the work in progress, and dropping it ends its processes and removes its copies.
#[tokio::main(flavor = "current_thread")]
async fn run_until_signalled(cli: Cli) -> Result<Exit, Stop> {
    let listen = |kind| signal(kind).map_err(|error| Stop::cannot("listen for signals", error));
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let work = async {
        let result = run(cli).await;
        if result.is_err() {
            // Ctrl-C also kills a running git, and that error can arrive before the signal does.
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        result
    };
    tokio::select! {
        biased;
        _ = interrupt.recv() => Ok(Exit::Interrupted),
        _ = terminate.recv() => Ok(Exit::Terminated),
        result = work => result,
    }
}

async fn run(cli: Cli) -> Result<Exit, Stop> {
    match cli.command {
        None => driver::start(".".into(), &cli.review).await?.deliver(cli.review.output.format).await,
        Some(Command::Resume(arguments)) => match Record::open(&arguments.run.dir()?)? {
            record if record.header.brief.is_some() => {
                consultation::resume(record, &arguments).await?.print(arguments.format)
            }
            record => driver::resume(record, &arguments).await?.deliver(arguments.format).await,
        },
        Some(Command::Review(arguments)) => consultation::review(&arguments).await?.print(arguments.output.format),
        Some(Command::Fix(arguments)) => consultation::fix(&arguments).await?.print(arguments.review.output.format),
        Some(Command::Ask(arguments)) => consultation::ask(&arguments).await?.print(arguments.output.format),
        Some(Command::Merge(arguments)) => driver::merge(&arguments).await?.deliver(arguments.output.format).await,
        Some(Command::Post(arguments)) => driver::post(&arguments).await,
        Some(Command::Replay(arguments)) => driver::replay(&arguments).await,
        Some(Command::Export(arguments)) => export::run(&arguments),
        Some(Command::Show(arguments)) => {
            Report::saved_in(&arguments.run.dir()?)?.print(arguments.format).map(|_| Exit::Success)
        }
        Some(Command::Init(arguments)) => init::run(&arguments).await,
        Some(Command::Doctor(arguments)) => doctor::run(&arguments).await,
        Some(Command::Clean(arguments)) => cache::clean(&arguments),
        Some(Command::Generate(product)) => generate::run(product),
        Some(Command::Demo(arguments)) => demo::run(&arguments).await,
    }
}
