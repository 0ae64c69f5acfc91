//! The report. Its JSON form is this structure as it stands, and every other form is made from it.

mod account;
mod advice;
mod advice_sections;
mod annotations;
mod cards;
mod checked;
mod coverage;
mod document;
mod gaps;
mod markdown;
mod public;
mod sarif;
mod sections;
mod text;
mod usage;

use breaker_change::{Persona, Severity, not_among};
use breaker_judge::same_failure;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};

use self::advice::Advice;
use self::checked::Checked;
use self::coverage::Exercise;
use self::gaps::GapDetail;
use self::usage::{Bill, Casting};
use crate::exit::{Conclusion, Exit, Stop, usage};
use crate::finding::Finding;
use crate::gate::Acceptance;
use crate::record::{self, Choice, Record};
use crate::shard::Shard;

/// It rises only if a script that reads an older report would misunderstand a newer one.
const FORMAT: u32 = 1;
const FILE_NAME: &str = "report.json";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
pub(crate) enum Format {
    #[default]
    Text,
    Markdown,
    Json,
    Sarif,
    Annotations,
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
    pull_request: Option<u64>,
    shard: Option<Shard>,
    pub findings: Vec<Finding>,
    accepted: Vec<Acceptance>,
    /// The words of each gap that nobody has accepted.
    gaps: Vec<String>,
    #[serde(default)]
    gap_details: Vec<GapDetail>,
    notes: Vec<String>,
    /// `None` if the change was not reviewed, or its run did not count lines.
    #[serde(default)]
    checked: Option<Checked>,
    /// `None` if they did not run.
    #[serde(default)]
    own_tests: Option<OwnTotals>,
    exercised: Vec<Exercise>,
    personas: Vec<Tally>,
    /// `None` if they did not run.
    probes: Option<ProbeTotals>,
    models: Vec<Casting>,
    usage: Bill,
    /// Whether the last resort wrote tests.
    degraded: bool,
    /// From `review`, `fix` and `ask`.
    #[serde(flatten)]
    advice: Option<Advice>,
}

#[derive(Debug, Serialize, Deserialize)]
struct OwnTotals {
    passed: usize,
    /// Those that fail or flake on base.
    left_out: usize,
    /// Those that cannot reach the change, and ran only on base.
    unaffected: usize,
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
            Format::Sarif => sarif::render(self),
            Format::Annotations => annotations::render(self),
            Format::Json => serde_json::to_string_pretty(self).expect("a report serialises") + "\n",
        }
    }

    /// The summary, and how much of the change was checked.
    fn first_line(&self) -> String {
        match &self.checked {
            Some(checked) => format!("{}; {}", self.summary, checked.in_words()),
            None if self.advice.is_none() => format!("{}; no changed line was counted", self.summary),
            None => self.summary.clone(),
        }
    }

    /// On standard output. Returns the exit code that goes with it.
    pub(crate) fn print(&self, format: Format) -> Result<Exit, Stop> {
        crate::terminal::print(&self.render(format)).map(|()| self.result.exit())
    }

    pub(crate) fn save_in(&self, record: &Record) -> Result<(), Stop> {
        if self.advice.as_ref().is_some_and(|advice| advice.choice == Some(Choice::Escalate)) {
            let opening = "# A decision is needed\n\nRounds of review and repair stopped with these items open. Nothing was applied.";
            record.save("escalation.md", &format!("{opening}\n\n{}", self.render(Format::Markdown)))?;
        }
        record.save(FILE_NAME, &self.render(Format::Json))?;
        record.save("report.md", &self.render(Format::Markdown)).map(drop)
    }

    pub(crate) fn saved_in(dir: &Utf8Path) -> Result<Self, Stop> {
        let Some(text) = Record::folder(dir)?.text(FILE_NAME) else {
            usage!("the run in {dir} has no report yet; `{}` continues it", record::resume_command(dir))
        };
        record::refuse_if_newer(&text, FORMAT, dir)?;
        let report = serde_json::from_str(&text).map_err(|error| record::damaged(dir, error))?;
        Ok(Self { run: dir.canonicalize_utf8().unwrap_or(dir.to_owned()), ..report }.with_gap_details())
    }

    /// Accepted ones too. A declared one accuses nobody.
    pub(crate) fn has_unjudged_failures(&self) -> bool {
        self.findings.iter().any(|finding| finding.awaits_judge() && (finding.declared.is_none() || finding.critical))
    }

    /// Whether something went unchecked, and no proven defect matters more.
    pub(crate) fn is_incomplete(&self) -> bool {
        matches!(self.result, Conclusion::Inconclusive | Conclusion::Accepted)
    }

    fn acceptance_of(&self, finding: &Finding) -> Option<&Acceptance> {
        self.accepted.iter().find(|acceptance| same_failure(&acceptance.plea.id, &finding.id))
    }
}
