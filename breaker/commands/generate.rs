//! `breaker generate`: shell completions, the man page and the JSON Schemas, for whoever installs or packages breaker.

use clap::CommandFactory;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use crate::cli::{Cli, GeneratedFile};
use crate::exit::{Exit, Fatal};
use crate::report::Report;
use crate::settings::config::RepositoryConfig;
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
        GeneratedFile::ReportSchema => text = schema::<Report>(SchemaSettings::default().for_serialize()),
        GeneratedFile::ConfigSchema => text = schema::<RepositoryConfig>(SchemaSettings::default()),
    }
    terminal::print(&String::from_utf8_lossy(&text)).map(|()| Exit::Success)
}

fn schema<T: JsonSchema>(settings: SchemaSettings) -> Vec<u8> {
    format!("{:#}\n", settings.into_generator().into_root_schema_for::<T>().as_value()).into_bytes()
}
