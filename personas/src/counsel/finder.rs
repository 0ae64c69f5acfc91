//! The reviewer: it finds opinions, checks them again after a fix, and looks back when the rounds do not converge.

use breaker_change::{Persona, Severity};
use breaker_models::keywords;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Material, Task, script};

/// Each costs three votes.
const MAX_OPINIONS: usize = 200;

keywords! {
    pub enum Finder { General, Quality, Security, Simplicity, Docs, Outside }
}

keywords! {
    pub enum Cause { NewFaults, WeakFixes, DesignDispute, ContextGap }
}

keywords! {
    pub enum Rating { Reasonable, Partly, Unreasonable }
}

/// One finder's answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Remarks {
    #[serde(default)]
    pub summary: String,
    #[serde(deserialize_with = "breaker_change::limited::<_, _, MAX_OPINIONS>")]
    pub opinions: Vec<Remark>,
}

/// An opinion as its finder worded it: a candidate with no test.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub title: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub end_line: Option<u32>,
    pub severity: Severity,
    pub conditions: Option<String>,
    pub cause: Option<String>,
    pub impact: Option<String>,
    pub fix: Option<String>,
    /// The persona that could prove it.
    pub testable: Option<Persona>,
}

#[derive(Debug, Deserialize)]
pub struct Recheck {
    pub holds: bool,
    #[serde(default)]
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Retro {
    pub cause: Cause,
    pub rating: Rating,
    #[serde(default)]
    pub ids: Vec<String>,
    pub reason: String,
}

impl Finder {
    pub const PANEL: [Self; 4] = [Self::Quality, Self::Security, Self::Simplicity, Self::Docs];
}

impl Material {
    /// For a reviewer that remembers, `past` is the earlier rounds, and the edits since the last.
    pub fn find(&self, finder: Finder, past: Option<&(String, String)>) -> Task<Remarks> {
        let (history, edits) = past.cloned().unzip();
        let facts = json!({"mode": self.mode, "finder": finder, "history": history, "edits": edits});
        Task::new(&format!("finder:{finder}"), &self.text, script!("finder"), facts)
    }

    pub fn recheck(&self, item: &str, edits: &str) -> Task<Recheck> {
        Task::new("recheck", &self.text, script!("recheck"), json!({"item": item, "edits": edits}))
    }

    pub fn look_back(&self, history: &str) -> Task<Retro> {
        Task::new("retro", &self.text, script!("retro"), json!({"history": history}))
    }
}
