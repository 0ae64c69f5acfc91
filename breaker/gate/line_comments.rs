//! Keeps one comment on the line of each finding that blocks, and says there what later runs made of it.

use std::time::Duration;

use super::LinkedPullRequest;
use crate::github::{Comment, GitHubError};
use crate::report::{LineComment, Report};
use crate::terminal;

/// A comment's first line starts with it, and goes on with its finding's id.
const MARKER: &str = "<!-- breaker-finding ";
/// GitHub asks for this between writes.
const PAUSE: Duration = Duration::from_secs(1);

/// One of ours. Its standing is one line, and the rest says what was found.
struct PostedComment<'a> {
    comment: &'a Comment,
    id: &'a str,
    standing: &'a str,
    finding: &'a str,
}

impl<'a> PostedComment<'a> {
    fn read(comment: &'a Comment) -> Option<Self> {
        let (id, rest) = comment.body.as_deref()?.strip_prefix(MARKER)?.split_once(" -->")?;
        let (standing, finding) = rest.trim_start().split_once('\n')?;
        Some(Self { comment, id, standing: standing.trim_end(), finding: finding.trim_start() })
    }
}

fn body(id: &str, standing: &str, finding: &str) -> String {
    format!("{MARKER}{id} -->\n{standing}\n\n{finding}")
}

impl LinkedPullRequest {
    pub(super) async fn comment_on_lines(&self, report: &Report, head: &str) -> Result<(), GitHubError> {
        let (ours, wanted) = (self.github.our_line_comments(self.number, MARKER).await?, report.line_comments());
        let posted: Vec<_> = ours.iter().filter_map(PostedComment::read).collect();
        for old in &posted {
            let now = wanted.iter().find(|new| new.id == old.id).map_or(old.finding, |new| &new.text);
            let standing = report.standing_of(old.id);
            // The commit that fixed it stays named, however many follow.
            let is_settled = Report::says_fixed(old.standing) && report.has_nothing_against(old.id);
            let new = body(old.id, &standing, now);
            if !is_settled && Some(&new) != old.comment.body.as_ref() {
                tokio::time::sleep(PAUSE).await;
                self.github.edit_line_comment(old.comment.id, &new).await?;
            }
        }
        // GitHub folds a comment away once its line has been edited.
        let is_shown = |new: &LineComment| posted.iter().any(|old| old.id == new.id && old.comment.line.is_some());
        for LineComment { id, file, line, text } in wanted.iter().filter(|new| !is_shown(new)) {
            tokio::time::sleep(PAUSE).await;
            let body = body(id, &report.standing_of(id), text);
            match self.github.add_line_comment(self.number, head, (file, *line), &body).await {
                // GitHub takes none outside the diff.
                Err(GitHubError::Rejected(why)) => {
                    terminal::status(&format!(
                        "{id} is only in the summary, since {file}:{line} takes no comment ({why})"
                    ));
                }
                added => added?,
            }
        }
        Ok(())
    }
}
