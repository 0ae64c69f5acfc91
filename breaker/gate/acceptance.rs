//! People's decisions that a finding, a gap, or a commit that could not be checked, does not block.
//!
//! They are read afresh for every report and never from a run record, which anyone could have written.

use std::str::FromStr;
use std::sync::LazyLock;

use itertools::Itertools;
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::sightings::Sightings;
use super::symptom::{Failing, Symptom, root_of};
use super::{Gate, kept};
use crate::exit::Stop;
use crate::git::Repository;
use crate::record::Header;

const MAX_REASON_CHARS: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Via {
    CommandLine,
    Comment,
}

/// What somebody asks to have accepted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Plea {
    /// A finding's, a gap's or a commit's.
    pub id: String,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Acceptance {
    #[serde(flatten)]
    pub plea: Plea,
    pub by: String,
    pub via: Via,
    /// Whether its id is that of the commit under review.
    pub covers_run: bool,
}

/// A plea by somebody who may make it.
pub(super) struct Grant {
    pub plea: Plea,
    pub by: String,
    pub via: Via,
    /// The failure that they saw. A gap or a commit has none.
    pub seen: Option<Vec<Symptom>>,
}

impl Plea {
    /// A commit's id must be whole, since a later commit can be made to start alike.
    fn new(id: &str, reason: &str) -> Result<Self, String> {
        static ID: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("^(?:[0-9a-f]{10}(?:-[0-9]+)?|[0-9a-f]{40}|[0-9a-f]{64})$").unwrap());
        let (id, reason) = (id.trim().trim_matches('`').to_ascii_lowercase(), reason.trim());
        if !ID.is_match(&id) {
            Err("the ID must be a finding's id, a gap's id or a full commit id, as the report gives it".to_owned())
        } else if reason.is_empty() || reason.chars().count() > MAX_REASON_CHARS {
            Err(format!("a REASON of up to {MAX_REASON_CHARS} characters must follow the ID"))
        } else {
            Ok(Self { id, reason: reason.to_owned() })
        }
    }

    /// Those on lines of their own. One that is quoted, set as code or hidden in HTML is only being talked about.
    pub(super) fn all_in(comment: &str) -> Vec<Result<Self, String>> {
        static COMMAND: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?im)^/breaker[ \t]+accept\b[ \t]*([^\s=:]*)[ \t=:]*(.*)").unwrap());
        let comment = comment.trim_start();
        let asides = Parser::new(comment).into_offset_iter().filter_map(|(event, range)| {
            matches!(event, Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) | Event::Code(_) | Event::InlineHtml(_))
                .then_some(range)
        });
        let asides = asides.collect_vec();
        let is_spoken =
            |found: &regex::Captures| !asides.iter().any(|aside| aside.contains(&found.get_match().start()));
        COMMAND.captures_iter(comment).filter(is_spoken).map(|found| Self::new(&found[1], &found[2])).collect()
    }
}

impl FromStr for Plea {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (id, reason) = text.split_once('=').unwrap_or((text, ""));
        Self::new(id, reason)
    }
}

impl Gate {
    /// The latest for each id that covers what fails now. `notes` gets whatever was asked for and not granted.
    pub(crate) async fn acceptances(
        &self,
        repository: &Repository,
        header: &Header,
        failures: &[Failing<'_>],
        notes: &mut Vec<String>,
    ) -> Result<Vec<Acceptance>, Stop> {
        let mut grants = kept::grants(repository, &header.snapshot, failures)?;
        if let Ok(pull) = &self.pull {
            match pull.grants(repository, header, failures, notes).await {
                Ok(commented) => grants.extend(commented),
                Err(refusal) => notes.push(format!("What was accepted on {pull} could not be read: {refusal}")),
            }
        }
        let mut sightings = Sightings::load(repository, None);
        sightings.add(failures);
        sightings.save(repository, None);

        let (holding, lapsed): (Vec<_>, Vec<_>) = grants.into_iter().partition(|grant| grant.covers(failures));
        let lapsed = lapsed.iter().filter(|old| holding.iter().all(|grant| grant.plea.id != old.plea.id));
        notes.extend(lapsed.map(|Grant { plea, by, .. }| {
            format!(
                "{} now fails with another result than the one that {by} accepted, so that acceptance does not count",
                plea.id
            )
        }));
        let queued_head = self.pull.as_ref().ok().and_then(|pull| pull.queued_head.as_ref());
        let acceptance = |Grant { plea, by, via, .. }| {
            let covers_run = plea.id == header.snapshot.head || Some(&plea.id) == queued_head;
            Acceptance { plea, by, via, covers_run }
        };
        let latest = holding.into_iter().rev().unique_by(|grant| grant.plea.id.clone()).collect_vec();
        Ok(latest.into_iter().rev().map(acceptance).collect())
    }
}

impl Grant {
    fn covers(&self, failures: &[Failing]) -> bool {
        let mut own = failures.iter().filter(|failing| root_of(failing.id) == root_of(&self.plea.id));
        self.seen.as_ref().is_none_or(|seen| own.all(|failing| failing.is_covered_by(seen)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_gives_the_command_counts() {
        let comment = " /Breaker accept `0123456789`: by design\r\n> /breaker accept aaaaaaaaaa quoted\r\n\
                       ```\r\n/breaker accept bbbbbbbbbb fenced\r\n```\r\nTry /breaker accept cccccccccc so\r\n\
                       ````\r\n```\r\n/breaker accept eeeeeeeeee nested\r\n````\r\n<!--\r\n/breaker accept ffffffffff hidden\r\n-->\r\n\
                       /breaker accept dddddddddd\r\n/breaker accept 0123456 a short commit id";
        let pleas = Plea::all_in(comment).into_iter().map(|plea| plea.ok().map(|plea| (plea.id, plea.reason)));
        assert_eq!(pleas.collect_vec(), [Some(("0123456789".into(), "by design".into())), None, None]);
    }
}
