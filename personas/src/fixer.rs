//! The fixer, and the explanation that a person gets before deciding on a fix.

use breaker_change::not_among;
use breaker_models::LookupRequest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};

use crate::review_prompt::ReviewPrompt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
pub enum FixAction {
    Fixed,
    Skipped,
}

/// What was at fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
pub enum FaultLayer {
    Code,
    Test,
    Spec,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct FixerAnswer {
    pub action: FixAction,
    #[serde(default)]
    pub layer: Option<FaultLayer>,
    #[serde(default)]
    pub note: String,
    #[serde(default)]
    pub edits: Vec<FileEdit>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct FileEdit {
    pub file: String,
    /// `None` creates the file.
    old: Option<String>,
    new: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct FixExplanation {
    pub background: String,
    #[serde(default)]
    pub timeline: Vec<String>,
    pub expected: String,
    pub actual: String,
    pub direction: String,
}

impl ReviewPrompt {
    /// `attempts` say why earlier ones were not kept.
    pub fn fix(&self, item: &str, attempts: &[String], guidance: Option<&str>) -> LookupRequest<FixerAnswer> {
        let facts = json!({"item": item, "attempts": attempts, "guidance": guidance});
        LookupRequest::new("fixer", &self.text, include_str!("../prompts/fixer.md"), facts)
    }

    pub fn explain(&self, item: &str) -> LookupRequest<FixExplanation> {
        LookupRequest::new("explain", &self.text, include_str!("../prompts/explain.md"), json!({"item": item}))
    }
}

impl FileEdit {
    /// The file's text afterwards, or why the edit does not fit. A model is shown text with plain line ends and no
    /// byte-order mark, and the file keeps its own.
    pub fn applied_to(&self, text: Option<&str>) -> Result<String, String> {
        let (old, text) = match (&self.old, text) {
            (None, None) => return Ok(self.new.clone()),
            (None, Some(_)) => return Err(format!("{} exists already", self.file)),
            (Some(_), None) => return Err(format!("there is no file {}", self.file)),
            (Some(old), Some(text)) => (old, text),
        };
        let lines: Vec<_> = old.replace("\r\n", "\n").split('\n').map(regex::escape).collect();
        let pattern = regex::Regex::new(&lines.join(r"\r?\n")).map_err(|_| "`old` is too long".to_owned())?;
        // Matches can overlap. One that starts with CRLF would be found again from its second byte.
        let after = |found: &regex::Match| {
            let next = found.start() + 1 + usize::from(found.as_str().starts_with("\r\n"));
            pattern.find_at(text, text.ceil_char_boundary(next))
        };
        let found = match pattern.find(text).filter(|_| !old.is_empty()) {
            Some(found) if after(&found).is_none() => found,
            Some(_) => return Err(format!("`old` matches {} more than once", self.file)),
            None => return Err(format!("`old` does not match {}", self.file)),
        };
        let is_crlf = text.matches("\r\n").count() * 2 > text.matches('\n').count();
        let new = self.new.replace("\r\n", "\n").replace('\n', if is_crlf { "\r\n" } else { "\n" });
        Ok([&text[..found.start()], &new, &text[found.end()..]].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_matches_exactly_once_and_keeps_how_the_file_was_saved() {
        for (text, old, expected) in [
            ("\u{feff}a\r\nb\r\nc\r\n", "a\nb", Ok("\u{feff}x\r\ny\r\nc\r\n")),
            ("a\r\nb", "\nb", Ok("ax\r\ny")),
            ("a\r\nb\r\nb", "\nb", Err("`old` matches f more than once")),
            ("a.b", "a.", Ok("x\nyb")),
            ("aaa", "aa", Err("`old` matches f more than once")),
            ("a", "", Err("`old` does not match f")),
        ] {
            let edit = FileEdit { file: "f".into(), old: Some(old.into()), new: "x\ny".into() };
            assert_eq!(edit.applied_to(Some(text)).as_deref().map_err(String::as_str), expected, "{old:?}");
        }
    }
}
