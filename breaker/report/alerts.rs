//! What a report has to put before people in a tool that lists problems by file and line.
//!
//! Such a tool shows an empty list as a clean change, so each gap is an alert too.

use breaker_judge::{EvidenceStatus, VerdictCategory};

use super::Report;
use super::gaps::GapDetail;
use crate::findings::Finding;
use crate::settings::config;
use crate::terminal::one_line;

/// The rule of a gap. That of a finding is its persona.
pub(super) const GAP_RULE: &str = "not-checked";

pub(super) struct Alert<'a> {
    pub id: &'a str,
    pub rule: String,
    /// `error`, `warning` or `note`.
    pub level: &'static str,
    pub file: &'a str,
    pub line: u32,
    pub text: String,
    /// `None` for a gap.
    pub finding: Option<&'a Finding>,
}

impl Report {
    /// The verified failures that nobody has dismissed or accepted, and then the open gaps.
    pub(super) fn alerts(&self) -> Vec<Alert<'_>> {
        let open = self.findings.iter().filter(|it| it.status == EvidenceStatus::Verified && !is_dismissed(it));
        open.map(Alert::of_finding).chain(self.open_gaps().map(|gap| self.alert_of(gap))).collect()
    }

    /// A tool drops an alert that has no place.
    fn alert_of<'a>(&'a self, gap: &'a GapDetail) -> Alert<'a> {
        let file = gap.file.as_ref().or(self.exercised.first().map(|changed| &changed.file));
        Alert {
            id: &gap.id,
            rule: GAP_RULE.to_owned(),
            level: "warning",
            file: file.map_or(config::FILE_NAME, |file| file.as_str()),
            line: gap.line.unwrap_or(1).max(1),
            text: one_line(&format!("Could not check: {}", gap.in_words().lines().next().unwrap_or_default())),
            finding: None,
        }
    }
}

pub(super) fn is_dismissed(finding: &Finding) -> bool {
    finding.accepted || finding.category() == Some(VerdictCategory::Noise)
}

impl<'a> Alert<'a> {
    fn of_finding(finding: &'a Finding) -> Self {
        let file = finding.file.as_deref().or(finding.test.as_ref().map(|test| test.path.as_str()));
        Self {
            id: &finding.id,
            rule: finding.persona.to_string(),
            level: finding.level(),
            file: file.unwrap_or(config::FILE_NAME).trim_start_matches("./").trim_start_matches('/'),
            line: finding.line.unwrap_or(1).max(1),
            text: one_line(&finding.in_a_sentence()),
            finding: Some(finding),
        }
    }
}
