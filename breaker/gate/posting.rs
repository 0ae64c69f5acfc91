//! Posts a report to its pull request, once the user has agreed and perhaps edited it.

use std::process::Command;

use super::{Gate, LinkedPullRequest, WhenToPost};
use crate::exit::{Fatal, ReviewResult};
use crate::github::{GitHubError, MARKER};
use crate::record::Record;
use crate::report::Report;
use crate::terminal::counted;
use crate::{questions, terminal};

/// GitHub refuses a longer body.
const MAX_CHARACTERS: usize = 65_536;
const MAX_EDITS: usize = 3;
const DRAFT: &str = "review.md";

#[derive(Debug, thiserror::Error)]
pub(crate) enum NotPosted {
    #[error("{0}")]
    NoPullRequest(String),
    #[error("verified failures are waiting for a Judge")]
    Unjudged,
    #[error("{0}")]
    Declined(String),
    #[error("{0}")]
    Outdated(String),
    #[error("{0}")]
    Failed(String),
}

impl From<Fatal> for NotPosted {
    fn from(error: Fatal) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<GitHubError> for NotPosted {
    fn from(error: GitHubError) -> Self {
        let remedy = match error {
            GitHubError::Denied(_) | GitHubError::Missing => "; it needs write permission for pull requests",
            _ => "",
        };
        Self::Failed(format!("{error}{remedy}"))
    }
}

#[derive(Clone, Copy)]
enum PostChoice {
    Post,
    Decline,
    Edit,
}

impl Gate {
    /// Whatever happens here is one line, and leaves the review's result alone.
    pub(crate) async fn offer(&self, report: &Report, record: &Record) {
        match self.post(report, record).await {
            Ok(()) => {}
            // The opening summary has said so.
            Err(NotPosted::NoPullRequest(_)) if self.posting.when != WhenToPost::Always => {}
            Err(NotPosted::Declined(why)) => terminal::status(&format!("not posted: {why}")),
            Err(why) => terminal::warning(&terminal::one_line(&format!("not posted: {why}"))),
        }
    }

    pub(crate) async fn post(&self, report: &Report, record: &Record) -> Result<(), NotPosted> {
        let pull = self.destination(record).map_err(NotPosted::NoPullRequest)?;
        if report.has_unjudged_failures() {
            return Err(NotPosted::Unjudged);
        } else if report.result == ReviewResult::Skipped && pull.github.our_review_text(pull.number).await?.is_none() {
            // It is only worth saying where an earlier review says something else.
            return Err(NotPosted::Declined("the review was skipped".to_owned()));
        }
        let mut text = draft(report, record, &pull.seen_failures.take().for_review());
        if self.posting.when != WhenToPost::Always {
            let comments = if self.posting.is_inline { report.line_comments().len() } else { 0 };
            let also = (comments > 0).then(|| format!(", and {} on its lines", counted(comments, "comment")));
            text = agreed(text, &format!("Post this review to {pull}{}?", also.unwrap_or_default()), record).await?;
        }
        let head = &record.header.snapshot.head;
        // A slow run must not overwrite the review of a later push.
        pull.check_head(head).await?;
        terminal::status(&format!("posted {}", pull.github.publish(pull.number, head, &text).await?));
        if self.posting.is_inline
            && let Err(error) = pull.comment_on_lines(report, head).await
        {
            terminal::warning(&format!("the review is posted, but its comments on lines are not up to date: {error}"));
        }
        Ok(())
    }

    /// Whether `post` could succeed, before anything is spent on the report.
    pub(crate) async fn check(&self, record: &Record) -> Result<(), NotPosted> {
        self.destination(record).map_err(NotPosted::NoPullRequest)?.check_head(&record.header.snapshot.head).await
    }
}

impl LinkedPullRequest {
    async fn check_head(&self, reviewed: &str) -> Result<(), NotPosted> {
        match self.github.pull_request(self.number).await?.head.sha {
            head if head == reviewed => Ok(()),
            head => Err(NotPosted::Outdated(format!("the run reviewed {reviewed}, but {self} is at {head}"))),
        }
    }
}

fn draft(report: &Report, record: &Record, hidden_line: &str) -> String {
    let kind = if report.is_incomplete() { "INCONCLUSIVE review" } else { "Review" };
    let (head, time) = (&record.header.snapshot.head, jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ"));
    let opening = format!("{MARKER} {kind} of commit {head}, at {time}\n{hidden_line}\n");
    let named: Vec<_> = record.journal.named.iter().chain(record.journal.settings.models()).cloned().collect();
    let (body, is_cut) = report.for_the_public(&named, MAX_CHARACTERS - opening.len());
    if is_cut {
        terminal::warning(&format!(
            "the report is cut to GitHub's {MAX_CHARACTERS} characters; the whole is in {}",
            record.dir.join("report.md")
        ));
    }
    opening + &body
}

/// The text as the user wants it posted.
async fn agreed(mut text: String, question: &str, record: &Record) -> Result<String, NotPosted> {
    let offers = [("post", PostChoice::Post), ("edit", PostChoice::Edit), ("no", PostChoice::Decline)];
    let kept = |why: &str| NotPosted::Declined(format!("{why}; your text is kept in {}", record.dir.join(DRAFT)));
    for edits in 0..=MAX_EDITS {
        match questions::choose(question, &offers).await.unwrap_or(PostChoice::Decline) {
            PostChoice::Post if text.encode_utf16().count() > MAX_CHARACTERS => {
                return Err(kept(&format!("it is longer than GitHub's {MAX_CHARACTERS} characters")));
            }
            PostChoice::Post => return Ok(text),
            PostChoice::Decline if edits == 0 => return Err(NotPosted::Declined("you said no".to_owned())),
            PostChoice::Decline => return Err(kept("you said no")),
            PostChoice::Edit if edits == MAX_EDITS => {}
            PostChoice::Edit => {
                text = edited(&text, record)?.ok_or_else(|| kept("the editor failed, or left no text"))?
            }
        }
    }
    Err(kept(&format!("{MAX_EDITS} edits are the most")))
}

fn edited(text: &str, record: &Record) -> Result<Option<String>, Fatal> {
    let path = record.save(DRAFT, text)?;
    let editor = ["EDITOR", "VISUAL"].into_iter().find_map(breaker_models::env_variable).unwrap_or("vi".to_owned());
    let status = Command::new("sh").args(["-c", &format!(r#"{editor} "$1""#), "sh", path.as_str()]).status();
    let text = record.text(DRAFT).filter(|_| status.is_ok_and(|status| status.success())).unwrap_or_default();
    // Without its marker, the next run would not find it.
    let text = if text.starts_with(MARKER) { text } else { format!("{MARKER}\n{text}") };
    Ok(Some(text).filter(|text| text.trim_end() != MARKER))
}
