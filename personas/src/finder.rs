//! The reviewer: it finds opinions, checks them again after a fix, and looks back when the rounds do not converge.

use breaker_change::{Finder, OpinionText, not_among};
use breaker_models::LookupRequest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};

use crate::review_prompt::ReviewPrompt;

/// Each costs three votes.
const MAX_OPINIONS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
pub enum StallCause {
    NewFaults,
    WeakFixes,
    DesignDispute,
    ContextGap,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
pub enum OpenItemsRating {
    Reasonable,
    Partly,
    Unreasonable,
}

/// One finder's answer.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FinderAnswer {
    #[serde(default)]
    pub summary: String,
    #[serde(deserialize_with = "breaker_change::at_most::<_, _, MAX_OPINIONS>")]
    pub opinions: Vec<OpinionText>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct RecheckAnswer {
    pub holds: bool,
    #[serde(default)]
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Retrospective {
    pub cause: StallCause,
    pub rating: OpenItemsRating,
    #[serde(default)]
    pub ids: Vec<String>,
    pub reason: String,
}

impl ReviewPrompt {
    /// For a reviewer that remembers, `past` is the earlier rounds, and the edits since the last.
    pub fn find(&self, finder: Finder, past: Option<&(String, String)>) -> LookupRequest<FinderAnswer> {
        let (history, edits) = past.cloned().unzip();
        let facts = json!({"mode": self.mode, "finder": finder, "history": history, "edits": edits});
        LookupRequest::new(&format!("finder:{finder}"), &self.text, include_str!("../prompts/finder.md"), facts)
    }

    pub fn recheck(&self, item: &str, edits: &str) -> LookupRequest<RecheckAnswer> {
        let facts = json!({"item": item, "edits": edits});
        LookupRequest::new("recheck", &self.text, include_str!("../prompts/recheck.md"), facts)
    }

    pub fn retrospective(&self, history: &str) -> LookupRequest<Retrospective> {
        LookupRequest::new("retro", &self.text, include_str!("../prompts/retro.md"), json!({"history": history}))
    }
}
