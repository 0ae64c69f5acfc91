//! A claim with no test, and who makes one.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::candidate::{Persona, Severity};

/// What a reviewing model is told to look for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Finder {
    General,
    Quality,
    Security,
    Simplicity,
    Docs,
    Outside,
}

impl Finder {
    pub const PANEL: [Self; 4] = [Self::Quality, Self::Security, Self::Simplicity, Self::Docs];
}

/// An opinion as its finder worded it: a candidate with no test.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpinionText {
    pub title: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub end_line: Option<u32>,
    pub severity: Severity,
    #[serde(default)]
    pub conditions: Option<String>,
    #[serde(default)]
    pub cause: Option<String>,
    #[serde(default)]
    pub impact: Option<String>,
    #[serde(default)]
    pub fix: Option<String>,
    /// The persona that could prove it.
    pub testable: Option<Persona>,
}

impl OpinionText {
    pub fn lines(&self) -> Option<RangeInclusive<u32>> {
        let (start, end) = (self.line?, self.end_line.or(self.line)?);
        Some(start.min(end)..=start.max(end))
    }

    /// Without lines to go by, only the same words are the same opinion.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.file == other.file
            && match self.lines().zip(other.lines()).filter(|_| self.file.is_some()) {
                Some((one, other)) => one.start() <= other.end() && other.start() <= one.end(),
                None => self.title == other.title,
            }
    }
}
