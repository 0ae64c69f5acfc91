//! A person's decision that a finding, a gap, or a commit that could not be checked, does not block.

use std::str::FromStr;

use itertools::Itertools;
use pulldown_cmark::{Event, Parser, Tag};
use regex::regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

const MAX_REASON_CHARS: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum AcceptedVia {
    CommandLine,
    Comment,
}

/// What somebody asks to have accepted.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct AcceptRequest {
    /// A finding's, a gap's or a commit's.
    pub id: String,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Acceptance {
    #[serde(flatten)]
    pub request: AcceptRequest,
    pub by: String,
    pub via: AcceptedVia,
    /// Whether its id is that of the commit under review.
    pub covers_run: bool,
}

impl AcceptRequest {
    /// A commit's id must be whole, since a later commit can be made to start alike.
    fn new(id: &str, reason: &str) -> Result<Self, String> {
        let id_pattern = regex!("^(?:[0-9a-f]{10}(?:-[0-9]+)?|[0-9a-f]{40}|[0-9a-f]{64})$");
        let (id, reason) = (id.trim().trim_matches('`').to_ascii_lowercase(), reason.trim());
        if !id_pattern.is_match(&id) {
            Err("the ID must be a finding's id, a gap's id or a full commit id, as the report gives it".to_owned())
        } else if reason.is_empty() || reason.chars().count() > MAX_REASON_CHARS {
            Err(format!("a REASON of up to {MAX_REASON_CHARS} characters must follow the ID"))
        } else {
            Ok(Self { id, reason: reason.to_owned() })
        }
    }

    /// Those on lines of their own. One that is quoted, set as code or hidden in HTML is only being talked about.
    pub(crate) fn all_in(comment: &str) -> Vec<Result<Self, String>> {
        let command_pattern = regex!(r"(?im)^/breaker[ \t]+accept\b[ \t]*([^\s=:]*)[ \t=:]*(.*)");
        let comment = comment.trim_start();
        let asides = Parser::new(comment).into_offset_iter().filter_map(|(event, range)| {
            matches!(event, Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) | Event::Code(_) | Event::InlineHtml(_))
                .then_some(range)
        });
        let asides = asides.collect_vec();
        let is_spoken =
            |found: &regex::Captures| !asides.iter().any(|aside| aside.contains(&found.get_match().start()));
        command_pattern.captures_iter(comment).filter(is_spoken).map(|found| Self::new(&found[1], &found[2])).collect()
    }
}

impl FromStr for AcceptRequest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (id, reason) = text.split_once('=').unwrap_or((text, ""));
        Self::new(id, reason)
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
        let requests = AcceptRequest::all_in(comment)
            .into_iter()
            .map(|request| request.ok().map(|request| (request.id, request.reason)));
        assert_eq!(requests.collect_vec(), [Some(("0123456789".into(), "by design".into())), None, None]);
    }
}
