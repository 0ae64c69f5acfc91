//! A finding as a comment on its line, and what a later report has to say of it.

use breaker_judge::{EvidenceStatus, same_failure};
use itertools::Itertools;

use super::cards::card;
use super::document::ReportBlock;
use super::{Report, markdown};
use crate::exit::ReviewResult;
use crate::findings::{EarlierState, Finding, root_of};

/// More would bury the diff. The summary has them all.
const MAX_COMMENTS: usize = 10;
const MAX_CHARACTERS: usize = 20_000;
/// The rest of a finding's facts are in the summary.
const SHOWN_FACTS: [&str; 4] = ["input", "base", "head", "judge"];
const FIXED: &str = "**Fixed.**";

pub(crate) struct LineComment {
    pub id: String,
    pub file: String,
    pub line: u32,
    /// In Markdown.
    pub text: String,
}

impl Report {
    /// One for each cause that blocks, and that has a place.
    pub(crate) fn line_comments(&self) -> Vec<LineComment> {
        let blocking = self.findings.iter().filter(|finding| finding.blocks).sorted_by_key(|it| it.same_as.is_some());
        let comment = |finding: &Finding| {
            let mut card = card(finding, self);
            if let ReportBlock::Card { facts, .. } = &mut card {
                facts.retain(|fact| SHOWN_FACTS.contains(&fact.label));
            }
            let text = markdown::within(&[card], MAX_CHARACTERS).0;
            Some(LineComment {
                id: root_of(&finding.id).to_owned(),
                file: finding.file.clone()?,
                line: finding.line?,
                text,
            })
        };
        let causes = blocking.unique_by(|finding| root_of(finding.same_as.as_ref().unwrap_or(&finding.id)));
        causes.filter_map(comment).take(MAX_COMMENTS).collect()
    }

    /// One line of Markdown on the finding that had this id. Only a test that passes shows a fix.
    pub(crate) fn standing_of(&self, id: &str) -> String {
        let (head, verified) = (format!("{:.8}", self.head), self.verified_as(id).collect_vec());
        let earlier = self.findings.iter().filter_map(|finding| finding.earlier.as_ref());
        let states = earlier.filter(|earlier| same_failure(&earlier.id, id)).map(|earlier| earlier.state).collect_vec();
        match verified.first() {
            _ if verified.iter().any(|finding| finding.blocks) => {
                format!(
                    "**This blocks the merge.** If it is wrong, comment `/breaker accept {id} REASON` on the pull request."
                )
            }
            Some(finding) if finding.accepted => "**Accepted.** Its test still fails.".to_owned(),
            Some(_) => {
                "**This no longer blocks.** Its test still fails, and the summary says how it was judged.".to_owned()
            }
            None if states.contains(&EarlierState::StillFailing) => {
                "**Still failing**, in another way. The summary has the finding.".to_owned()
            }
            None if states.iter().all_equal_value() == Ok(&EarlierState::Fixed) => {
                format!("{FIXED} Its test passes at {head}.")
            }
            None if states.is_empty() && self.gap_details.is_empty() && self.result != ReviewResult::Skipped => {
                format!("**No longer reported.** The review of {head} did not find it again.")
            }
            None => format!("**Not checked again.** The review of {head} could not tell whether it is fixed."),
        }
    }

    pub(crate) fn says_fixed(standing: &str) -> bool {
        standing.starts_with(FIXED)
    }

    pub(crate) fn has_nothing_against(&self, id: &str) -> bool {
        self.verified_as(id).next().is_none()
    }

    fn verified_as<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Finding> {
        self.findings.iter().filter(move |it| it.status == EvidenceStatus::Verified && same_failure(&it.id, id))
    }
}
