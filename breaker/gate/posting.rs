//! Posts a report to its pull request, once the user has agreed and perhaps edited it.

use std::process::Command;

use super::{Gate, Pull};
use crate::exit::{Conclusion, Stop};
use crate::github::{MARKER, Refusal};
use crate::record::Record;
use crate::report::Report;
use crate::terminal;

/// GitHub refuses a longer body.
const MAX_CHARACTERS: usize = 65_536;
const MAX_EDITS: usize = 3;
const DRAFT: &str = "review.md";

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unposted {
    #[error("{0}")]
    NoVenue(String),
    #[error("verified failures are waiting for a Judge")]
    Unjudged,
    #[error("{0}")]
    Declined(String),
    #[error("{0}")]
    Outdated(String),
    #[error("{0}")]
    Failed(String),
}

impl From<Stop> for Unposted {
    fn from(stop: Stop) -> Self {
        Self::Failed(stop.to_string())
    }
}

impl From<Refusal> for Unposted {
    fn from(refusal: Refusal) -> Self {
        let remedy = match refusal {
            Refusal::Denied(_) | Refusal::Missing => "; it needs write permission for pull requests",
            _ => "",
        };
        Self::Failed(format!("{refusal}{remedy}"))
    }
}

#[derive(Clone, Copy)]
enum Choice {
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
            Err(Unposted::NoVenue(_)) if !self.arguments.post => {}
            Err(Unposted::Declined(why)) => terminal::status(&format!("not posted: {why}")),
            Err(why) => terminal::warning(&terminal::one_line(&format!("not posted: {why}"))),
        }
    }

    pub(crate) async fn post(&self, report: &Report, record: &Record) -> Result<(), Unposted> {
        let pull = self.venue(record).map_err(Unposted::NoVenue)?;
        if report.has_unjudged_failures() {
            return Err(Unposted::Unjudged);
        } else if report.result == Conclusion::Skipped && pull.github.our_review_text(pull.number).await?.is_none() {
            // It is only worth saying where an earlier review says something else.
            return Err(Unposted::Declined("the review was skipped".to_owned()));
        }
        let mut text = draft(report, record, &pull.sightings.take().for_review());
        if !self.arguments.post {
            text = agreed(text, pull, record)?;
        }
        let head = &record.header.snapshot.head;
        // A slow run must not overwrite the review of a later push.
        pull.check_head(head).await?;
        terminal::status(&format!("posted {}", pull.github.publish(pull.number, head, &text).await?));
        Ok(())
    }

    /// Whether `post` could succeed, before anything is spent on the report.
    pub(crate) async fn check(&self, record: &Record) -> Result<(), Unposted> {
        self.venue(record).map_err(Unposted::NoVenue)?.check_head(&record.header.snapshot.head).await
    }
}

impl Pull {
    async fn check_head(&self, reviewed: &str) -> Result<(), Unposted> {
        match self.github.pull_request(self.number).await?.head.sha {
            head if head == reviewed => Ok(()),
            head => Err(Unposted::Outdated(format!("the run reviewed {reviewed}, but {self} is at {head}"))),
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
fn agreed(mut text: String, pull: &Pull, record: &Record) -> Result<String, Unposted> {
    let offers = [("post", Choice::Post), ("edit", Choice::Edit), ("no", Choice::Decline)];
    let kept = |why: &str| Unposted::Declined(format!("{why}; your text is kept in {}", record.dir.join(DRAFT)));
    for edits in 0..=MAX_EDITS {
        match terminal::choose(&format!("Post this review to {pull}?"), &offers)?.unwrap_or(Choice::Decline) {
            Choice::Post if text.encode_utf16().count() > MAX_CHARACTERS => {
                return Err(kept(&format!("it is longer than GitHub's {MAX_CHARACTERS} characters")));
            }
            Choice::Post => return Ok(text),
            Choice::Decline if edits == 0 => return Err(Unposted::Declined("you said no".to_owned())),
            Choice::Decline => return Err(kept("you said no")),
            Choice::Edit if edits == MAX_EDITS => {}
            Choice::Edit => text = edited(&text, record)?.ok_or_else(|| kept("the editor failed, or left no text"))?,
        }
    }
    Err(kept(&format!("{MAX_EDITS} edits are the most")))
}

fn edited(text: &str, record: &Record) -> Result<Option<String>, Stop> {
    let path = record.save(DRAFT, text)?;
    let editor = ["EDITOR", "VISUAL"].into_iter().find_map(breaker_models::env_variable).unwrap_or("vi".to_owned());
    let status = Command::new("sh").args(["-c", &format!(r#"{editor} "$1""#), "sh", path.as_str()]).status();
    let text = record.text(DRAFT).filter(|_| status.is_ok_and(|status| status.success())).unwrap_or_default();
    // Without its marker, the next run would not find it.
    let text = if text.starts_with(MARKER) { text } else { format!("{MARKER}\n{text}") };
    Ok(Some(text).filter(|text| text.trim_end() != MARKER))
}
