//! A gap as the report gives it: with its id, and whether somebody has accepted it.

use camino::Utf8PathBuf;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Report;
use crate::findings::{Gap, GapKind};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct GapDetail {
    pub id: String,
    pub kind: GapKind,
    #[schemars(with = "Option<String>")]
    pub file: Option<Utf8PathBuf>,
    pub line: Option<u32>,
    pub cause: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    pub accepted: bool,
}

impl GapDetail {
    /// With its id at the end of its first line.
    pub(super) fn in_words(&self) -> String {
        let (first, log) = self.cause.split_at(self.cause.find('\n').unwrap_or(self.cause.len()));
        format!("{first} (gap {}){log}", self.id)
    }

    /// As opposed to trouble that is better mended.
    pub(super) fn is_for_a_person(&self) -> bool {
        matches!(self.kind, GapKind::Unchecked | GapKind::NeedsApproval | GapKind::Unclear)
    }
}

impl Report {
    /// The acceptances must be in the report already.
    pub(super) fn add_gaps(&mut self, gaps: impl IntoIterator<Item = Gap>) {
        for gap in gaps.into_iter().unique() {
            let id = gap.id(&self.head);
            let accepted = self.accepted.iter().any(|acceptance| acceptance.request.id == id);
            let Gap { kind, file, line, cause, log, .. } = gap;
            self.gaps.extend((!accepted).then(|| cause.clone()));
            self.gap_details.push(GapDetail { id, kind, file, line, cause, log, accepted });
        }
    }

    pub(super) fn open_gaps(&self) -> impl Iterator<Item = &GapDetail> {
        self.gap_details.iter().filter(|gap| !gap.accepted)
    }

    /// A report of format 1 may have only the words of its gaps.
    pub(super) fn with_gap_details(mut self) -> Self {
        if self.gap_details.is_empty() {
            let words = std::mem::take(&mut self.gaps);
            self.add_gaps(words.into_iter().map(|cause| Gap::new(GapKind::Other, cause)));
        }
        self
    }
}
