//! The report. Its JSON form is this structure as it stands, and every other form is made from it.

mod account;
mod coverage;
mod document;
mod finding;
mod markdown;
mod sections;
mod text;
mod usage;

use breaker_models::keywords;
use breaker_personas::{Persona, Severity};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub(crate) use self::account::canary_trouble;
use self::coverage::Exercise;
pub(crate) use self::finding::Finding;
use self::usage::{Bill, Casting};
use crate::exit::{Conclusion, Stop};
use crate::record::Record;

keywords! {
    #[derive(Default)]
    pub(crate) enum Format { #[default] Text, Markdown, Json }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    format: u32,
    pub result: Conclusion,
    /// The result, in a few words.
    summary: String,
    sandbox: Option<String>,
    run: Utf8PathBuf,
    target: String,
    base: String,
    head: String,
    fail_on: Severity,
    pub findings: Vec<Finding>,
    /// What was asked for and could not be checked.
    gaps: Vec<String>,
    notes: Vec<String>,
    exercised: Vec<Exercise>,
    personas: Vec<Tally>,
    /// `None` if they did not run.
    probes: Option<ProbeTotals>,
    models: Vec<Casting>,
    usage: Bill,
    /// Whether the last resort wrote tests.
    degraded: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct ProbeTotals {
    inputs: usize,
    /// Differences beyond those that are among the findings.
    more: usize,
}

#[derive(Debug, Serialize, Deserialize)]
struct Tally {
    persona: Persona,
    candidates: usize,
    verified: usize,
}

impl Report {
    pub(crate) fn render(&self, format: Format) -> String {
        match format {
            Format::Text => text::render(&sections::of(self)),
            Format::Markdown => markdown::render(&sections::of(self)),
            Format::Json => serde_json::to_string_pretty(self).expect("a report serialises") + "\n",
        }
    }

    pub(crate) fn saved_in(self, record: &Record) -> Result<Self, Stop> {
        record.save("report.json", &self.render(Format::Json))?;
        record.save("report.md", &self.render(Format::Markdown))?;
        Ok(self)
    }
}
