//! `breaker generate`: shell completions, the man page and the JSON Schemas, for whoever installs or packages breaker.

use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;

use crate::cli::Cli;
use crate::exit::{Exit, Stop};
use crate::terminal;

#[derive(Debug, Clone, Copy, Subcommand)]
pub(crate) enum Product {
    /// Completions for a shell
    Completions { shell: Shell },
    /// The man page
    Man,
    /// The JSON Schema of `--format json`
    ReportSchema,
    /// The JSON Schema of breaker.toml
    ConfigSchema,
}

pub(crate) fn run(product: Product) -> Result<Exit, Stop> {
    let mut text = Vec::new();
    match product {
        Product::Completions { shell } => clap_complete::generate(shell, &mut Cli::command(), "breaker", &mut text),
        Product::Man => clap_mangen::Man::new(Cli::command()).render(&mut text).expect("memory can be written to"),
        Product::ReportSchema => text.extend(include_bytes!("report/report.schema.json")),
        Product::ConfigSchema => text.extend(include_bytes!("config.schema.json")),
    }
    terminal::print(&String::from_utf8_lossy(&text)).map(|()| Exit::Success)
}
