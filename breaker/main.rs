//! The `breaker` command: reviews a change by trying to break it, and reports only what it can prove.

mod backtest;
mod cache;
mod cli;
mod commands;
mod exit;
mod findings;
mod gate;
mod git;
mod github;
mod patch;
mod progress;
mod questions;
mod record;
mod report;
mod review;
mod rounds;
mod scratch;
mod secrets;
mod settings;
mod target;
mod terminal;
mod timings;

use std::process::ExitCode;

use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use self::cli::Cli;
use self::exit::{Exit, Fatal};

fn main() -> ExitCode {
    breaker_runners::serve_if_helper();
    let work = || match Cli::try_parse() {
        Ok(cli) => run_until_signalled(cli),
        Err(error) if error.use_stderr() && std::env::args_os().nth(1).is_some_and(|word| word == "stop-hook") => {
            commands::excuse_stop_hook(&error)
        }
        Err(error) => error.exit(),
    };
    // A panic's usual status must not be mistaken for a verdict.
    let ended = std::panic::catch_unwind(work);
    let exit = match ended {
        Ok(Ok(exit)) => exit,
        Ok(Err(error)) => {
            terminal::error(&error);
            error.exit()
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
async fn run_until_signalled(cli: Cli) -> Result<Exit, Fatal> {
    let listen = |kind| signal(kind).map_err(|error| Fatal::cannot("listen for signals", error));
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let work = async {
        let result = commands::run(cli).await;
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
