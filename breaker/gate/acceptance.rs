//! People's decisions that a finding, or a commit that could not be checked, does not block.
//!
//! They are read afresh for every report and never from a run record, which anyone could have written.

use std::collections::HashMap;
use std::io::{ErrorKind, Write};
use std::str::FromStr;
use std::sync::LazyLock;

use breaker_models::keywords;
use itertools::Itertools;
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Gate, Pull};
use crate::exit::{Stop, usage};
use crate::git::Repository;
use crate::github::{Comment, Refusal};
use crate::record::refuse_if_newer;
use crate::target::Snapshot;
use crate::terminal::some_of;

const FILE_NAME: &str = "accepted.jsonl";
const FORMAT: u32 = 1;
const MAX_REASON_CHARS: usize = 500;

keywords! {
    pub(crate) enum Via { CommandLine, Comment }
}

/// What somebody asks to have accepted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Plea {
    /// A finding's, or a commit's.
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

/// One line of the file that keeps what `--accept` was given.
#[derive(Serialize, Deserialize)]
struct Kept {
    format: u32,
    line_of_work: String,
    #[serde(flatten)]
    plea: Plea,
    by: String,
}

impl Plea {
    /// A commit's id must be whole, since a later commit can be made to start alike.
    fn new(id: &str, reason: &str) -> Result<Self, String> {
        static ID: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("^(?:[0-9a-f]{10}(?:-[0-9]+)?|[0-9a-f]{40}|[0-9a-f]{64})$").unwrap());
        let (id, reason) = (id.trim().trim_matches('`').to_ascii_lowercase(), reason.trim());
        if !ID.is_match(&id) {
            Err("the ID must be a finding's id or a full commit id, as the report gives it".to_owned())
        } else if reason.is_empty() || reason.chars().count() > MAX_REASON_CHARS {
            Err(format!("a REASON of up to {MAX_REASON_CHARS} characters must follow the ID"))
        } else {
            Ok(Self { id, reason: reason.to_owned() })
        }
    }

    /// Those on lines of their own. One that is quoted, set as code or hidden in HTML is only being talked about.
    fn all_in(comment: &str) -> Vec<Result<Self, String>> {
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

    /// Keeps them for every later review of this line of work.
    pub(crate) fn keep_all(pleas: &[Self], repository: &Repository, snapshot: &Snapshot) -> Result<(), Stop> {
        let path = repository.private.join(FILE_NAME);
        let keep = |plea: &Self| {
            let (line_of_work, by) = (snapshot.line_of_work.clone(), repository.user_name());
            let line = serde_json::to_string(&Kept { format: FORMAT, line_of_work, plea: plea.clone(), by })?;
            // An editor may have left the last line without its end.
            let is_open = std::fs::read(&path).is_ok_and(|kept| kept.last().is_some_and(|last| *last != b'\n'));
            std::fs::create_dir_all(&repository.private)?;
            let mut file = std::fs::File::options().create(true).append(true).open(&path)?;
            file.write_all(format!("{}{line}\n", if is_open { "\n" } else { "" }).as_bytes())
        };
        pleas.iter().try_for_each(keep).map_err(|error| Stop::cannot(format!("write {path}"), error))?;
        kept(repository).map(drop)
    }
}

impl FromStr for Plea {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (id, reason) = text.split_once('=').unwrap_or((text, ""));
        Self::new(id, reason)
    }
}

fn kept(repository: &Repository) -> Result<Vec<Kept>, Stop> {
    let path = repository.private.join(FILE_NAME);
    let text = match std::fs::read(&path) {
        Ok(bytes) => breaker_runners::decode(&bytes),
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        Err(error) => return Err(Stop::cannot(format!("read {path}"), error)),
    };
    text.lines().try_for_each(|line| refuse_if_newer(line, FORMAT, &path))?;
    match serde_json::Deserializer::from_str(&text).into_iter().collect() {
        Ok(kept) => Ok(kept),
        Err(error) => usage!("{path} is not valid ({error}); mend or remove that line"),
    }
}

impl Gate {
    /// The latest for each id. `notes` gets whatever was asked for and not granted.
    pub(crate) async fn acceptances(
        &self,
        repository: &Repository,
        snapshot: &Snapshot,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Acceptance>, Stop> {
        let own = kept(repository)?.into_iter().filter(|kept| kept.line_of_work == snapshot.line_of_work);
        let mut granted = own.map(|kept| (kept.plea, kept.by, Via::CommandLine)).collect_vec();
        if let Ok(pull) = &self.pull {
            match pull.granted_pleas(notes).await {
                Ok(pleas) => granted.extend(pleas.into_iter().map(|(plea, by)| (plea, by, Via::Comment))),
                Err(refusal) => notes.push(format!("What was accepted on {pull} could not be read: {refusal}")),
            }
        }
        let queued_head = self.pull.as_ref().ok().and_then(|pull| pull.queued_head.as_ref());
        let acceptance = |(plea, by, via): (Plea, String, Via)| {
            let covers_run = plea.id == snapshot.head || Some(&plea.id) == queued_head;
            Acceptance { plea, by, via, covers_run }
        };
        let latest = granted.into_iter().rev().unique_by(|(plea, ..)| plea.id.clone()).collect_vec();
        Ok(latest.into_iter().rev().map(acceptance).collect())
    }
}

impl Pull {
    async fn granted_pleas(&self, notes: &mut Vec<String>) -> Result<Vec<(Plea, String)>, Refusal> {
        let comments = self.github.comments(self.number).await?;
        let (mut granted, mut writers, mut strangers) = (Vec::new(), HashMap::new(), Vec::new());
        for (comment, author) in comments.iter().filter_map(|comment: &Comment| Some((comment, comment.author()?))) {
            for plea in Plea::all_in(comment.body.as_deref().unwrap_or_default()) {
                if !writers.contains_key(author) {
                    writers.insert(author, self.github.may_write(author).await);
                }
                // What goes wrong with one person's must not void another's.
                match (&writers[author], plea) {
                    (Ok(true), Ok(plea)) => granted.push((plea, author.to_owned())),
                    (Ok(true), Err(why)) => {
                        notes.push(format!("A `/breaker accept` by {author} does not count: {why}"))
                    }
                    (Ok(false), _) => strangers.push(author),
                    (Err(refusal), _) => notes.push(format!(
                        "A `/breaker accept` does not count until its author's permission can be read: {refusal}"
                    )),
                }
            }
        }
        let strangers = some_of(strangers.into_iter().unique());
        notes.extend(
            (!strangers.is_empty())
                .then(|| format!("`/breaker accept` takes write permission, so does not count from {strangers}")),
        );
        Ok(granted)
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
