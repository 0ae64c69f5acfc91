//! `breaker generate`: shell completions, the man page and the JSON Schemas, for whoever installs or packages breaker.

use clap::CommandFactory;

use crate::cli::{Cli, GeneratedFile};
use crate::exit::{Exit, Fatal};
use crate::terminal;

pub(crate) fn run(product: GeneratedFile) -> Result<Exit, Fatal> {
    let mut text = Vec::new();
    match product {
        GeneratedFile::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "breaker", &mut text)
        }
        GeneratedFile::Man => {
            clap_mangen::Man::new(Cli::command()).render(&mut text).expect("memory can be written to")
        }
        GeneratedFile::ReportSchema => text.extend(include_bytes!("../report/report.schema.json")),
        GeneratedFile::ConfigSchema => text.extend(include_bytes!("../settings/config.schema.json")),
    }
    terminal::print(&String::from_utf8_lossy(&text)).map(|()| Exit::Success)
}
