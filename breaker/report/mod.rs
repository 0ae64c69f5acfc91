//! The report. Its JSON form is this structure as it stands, and every other form is made from it.

mod alerts;
mod annotations;
mod cards;
mod checked;
mod code_quality;
mod coverage;
mod document;
mod gaps;
mod junit;
mod line_comments;
mod markdown;
mod public;
mod result;
mod rounds;
mod rounds_sections;
mod sarif;
mod sections;
mod text;
mod usage;

use breaker_change::{Persona, Severity, not_among};
use breaker_judge::same_failure;
use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};

use self::checked::CheckedLines;
use self::coverage::ExercisedCode;
use self::gaps::GapDetail;
pub(crate) use self::line_comments::LineComment;
use self::rounds::RoundsReport;
use self::usage::{ModelForRole, UsageTotals};
use crate::exit::{Exit, Fatal, ReviewResult, usage};
use crate::findings::{Acceptance, Finding, GapKind};
use crate::record::{ChoiceAfterStop, Record, damaged, refuse_if_newer, resume_command};
use crate::settings::Shard;
use crate::terminal;

/// It rises only if a script that reads an older report would misunderstand a newer one.
const FORMAT: u32 = 1;
const FILE_NAME: &str = "report.json";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
pub(crate) enum ReportFormat {
    #[default]
    Text,
    Markdown,
    Json,
    Sarif,
    Annotations,
    Junit,
    CodeQuality,
}

/// A report of breaker's. Later releases may add keys and keywords, and rename none.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Report {
    format: u32,
    pub result: ReviewResult,
    /// The result, in a few words.
    summary: String,
    sandbox: Option<String>,
    #[schemars(with = "String")]
    run: Utf8PathBuf,
    target: String,
    base: String,
    head: String,
    fail_on: Severity,
    pull_request: Option<u64>,
    #[schemars(with = "Option<String>")]
    shard: Option<Shard>,
    pub findings: Vec<Finding>,
    accepted: Vec<Acceptance>,
    /// The words of each gap that nobody has accepted.
    pub gaps: Vec<String>,
    #[serde(default)]
    gap_details: Vec<GapDetail>,
    notes: Vec<String>,
    /// `None` if the change was not reviewed, or its run did not count lines.
    #[serde(default)]
    checked: Option<CheckedLines>,
    /// `None` if they did not run.
    #[serde(default)]
    own_tests: Option<OwnTestTotals>,
    exercised: Vec<ExercisedCode>,
    personas: Vec<PersonaTotals>,
    /// `None` if they did not run.
    probes: Option<ProbeTotals>,
    models: Vec<ModelForRole>,
    pub usage: UsageTotals,
    /// Whether the last resort wrote tests.
    degraded: bool,
    /// From `review`, `fix` and `ask`.
    #[serde(flatten)]
    rounds: Option<RoundsReport>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct OwnTestTotals {
    passed: usize,
    /// Those that fail or flake on base.
    left_out: usize,
    /// Those that cannot reach the change, and ran only on base.
    unaffected: usize,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct ProbeTotals {
    inputs: usize,
    /// Differences beyond those that are among the findings.
    more: usize,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct PersonaTotals {
    persona: Persona,
    candidates: usize,
    verified: usize,
}

impl Report {
    pub(crate) fn render(&self, format: ReportFormat) -> String {
        match format {
            ReportFormat::Text => text::render(&sections::of(self)),
            ReportFormat::Markdown => markdown::render(&sections::of(self)),
            ReportFormat::Sarif => sarif::render(self),
            ReportFormat::Annotations => annotations::render(self),
            ReportFormat::Junit => junit::render(self),
            ReportFormat::CodeQuality => code_quality::render(self),
            ReportFormat::Json => serde_json::to_string_pretty(self).expect("a report serialises") + "\n",
        }
    }

    /// The summary, and how much of the change was checked.
    fn first_line(&self) -> String {
        match &self.checked {
            Some(checked) => format!("{}; {}", self.summary, checked.in_words()),
            None if self.rounds.is_none() => format!("{}; no changed line was counted", self.summary),
            None => self.summary.clone(),
        }
    }

    pub(crate) fn headline(&self) -> String {
        format!("{}: {}", self.result.to_string().to_uppercase(), self.first_line())
    }

    /// On standard output. Returns the exit code that goes with it.
    pub(crate) fn print(&self, format: ReportFormat) -> Result<Exit, Fatal> {
        terminal::print(&self.render(format)).map(|()| self.result.exit())
    }

    pub(crate) fn save_in(&self, record: &Record) -> Result<(), Fatal> {
        if self.rounds.as_ref().is_some_and(|rounds| rounds.choice == Some(ChoiceAfterStop::Escalate)) {
            let opening = "# A decision is needed\n\nRounds of review and repair stopped with these items open. Nothing was applied.";
            record.save("escalation.md", &format!("{opening}\n\n{}", self.render(ReportFormat::Markdown)))?;
        }
        record.save(FILE_NAME, &self.render(ReportFormat::Json))?;
        record.save("report.md", &self.render(ReportFormat::Markdown)).map(drop)
    }

    pub(crate) fn saved_in(dir: &Utf8Path) -> Result<Self, Fatal> {
        let Some(text) = Record::folder(dir)?.text(FILE_NAME) else {
            usage!("the run in {dir} has no report yet; `{}` continues it", resume_command(dir))
        };
        refuse_if_newer(&text, FORMAT, dir)?;
        let report = serde_json::from_str(&text).map_err(|error| damaged(dir, error))?;
        Ok(Self { run: dir.canonicalize_utf8().unwrap_or(dir.to_owned()), ..report }.with_gap_details())
    }

    /// Accepted ones too. A declared one accuses nobody.
    pub(crate) fn has_unjudged_failures(&self) -> bool {
        self.findings.iter().any(|finding| finding.awaits_judge() && (finding.declared.is_none() || finding.critical))
    }

    /// Whether something went unchecked, and no proven defect matters more.
    pub(crate) fn is_incomplete(&self) -> bool {
        matches!(self.result, ReviewResult::Inconclusive | ReviewResult::Accepted)
    }

    /// Whether a budget or a model left work undone, which resuming it may finish.
    pub(crate) fn was_cut_short(&self) -> bool {
        self.waits_for_a_model() || self.has_a_gap(GapKind::Unfinished) && self.stopping_findings().is_empty()
    }

    pub(crate) fn has_a_gap(&self, kind: GapKind) -> bool {
        self.open_gaps().any(|gap| gap.kind == kind)
    }

    pub(crate) fn waits_for_a_model(&self) -> bool {
        self.has_a_gap(GapKind::Model)
    }

    /// Or else no project could be set up.
    pub(crate) fn has_run_tests(&self) -> bool {
        self.own_tests.is_some() || self.probes.is_some() || !self.has_a_gap(GapKind::SetUp)
    }

    /// The words of the open gaps that no further test could close.
    pub(crate) fn troubles(&self) -> Vec<String> {
        self.open_gaps().filter(|gap| gap.kind != GapKind::Unchecked).map(|gap| gap.cause.clone()).collect()
    }

    /// Those that keep the change from being merged.
    pub(crate) fn stopping_findings(&self) -> Vec<&Finding> {
        self.findings.iter().filter(|finding| finding.blocks || finding.stops_until_judged()).collect()
    }

    /// How many changed lines were checked, and of how many.
    pub(crate) fn checked_lines(&self) -> (usize, usize) {
        self.checked.as_ref().map_or((0, 0), |checked| (checked.lines, checked.of))
    }

    fn acceptance_of(&self, finding: &Finding) -> Option<&Acceptance> {
        self.accepted.iter().find(|acceptance| same_failure(&acceptance.request.id, &finding.id))
    }
}
