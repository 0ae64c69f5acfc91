//! A claim that a change is broken, and the test that is meant to show it. This is the `--candidates` format.

use breaker_models::keywords;
use breaker_runners::Test;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Persona;

/// Far above what anyone writes for one change; each costs several runs in the sandbox.
const MAX_CANDIDATES: usize = 500;

keywords! {
    pub enum Severity { Low, Medium, High, Critical }
}

keywords! {
    pub enum Confidence { Low, Medium, High }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Candidates {
    #[serde(deserialize_with = "limited")]
    pub candidates: Vec<Candidate>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub persona: Option<Persona>,
    pub title: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub conditions: Option<String>,
    pub impact: Option<String>,
    pub fix: Option<String>,
    pub severity: Option<Severity>,
    pub confidence: Option<Confidence>,
    pub oracle: Option<Oracle>,
    pub test: Option<Test>,
}

/// Why the result that a test expects is the right one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", from = "WrittenOracle")]
pub enum Oracle {
    /// The code before the change gives it.
    Base,
    /// No caller expects a panic, a hang or exhaustion.
    Crash,
    /// A law gives it. `control` names a second test that shows the law on an ordinary input.
    Property { law: String, control: String },
    /// Somebody promised it, in these words.
    Quote { quote: String, source: String },
}

/// Structured output cannot vary an object's keys, so every key may be there, and null. An oracle that lacks a part
/// is not an error in the file: it just does not hold up.
#[derive(Deserialize)]
struct WrittenOracle {
    kind: OracleKind,
    law: Option<String>,
    control: Option<String>,
    quote: Option<String>,
    source: Option<String>,
}

keywords! {
    enum OracleKind { Base, Crash, Property, Quote }
}

impl From<WrittenOracle> for Oracle {
    fn from(WrittenOracle { kind, law, control, quote, source }: WrittenOracle) -> Self {
        match kind {
            OracleKind::Base => Self::Base,
            OracleKind::Crash => Self::Crash,
            OracleKind::Property => {
                Self::Property { law: law.unwrap_or_default(), control: control.unwrap_or_default() }
            }
            OracleKind::Quote => Self::Quote { quote: quote.unwrap_or_default(), source: source.unwrap_or_default() },
        }
    }
}

impl Candidate {
    /// A claim that names no persona is one about what callers were promised.
    pub fn persona(&self) -> Persona {
        self.persona.unwrap_or(Persona::Spec)
    }
}

fn limited<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Candidate>, D::Error> {
    let candidates = Vec::deserialize(deserializer)?;
    match candidates.len() {
        ..=MAX_CANDIDATES => Ok(candidates),
        count => {
            Err(serde::de::Error::custom(format!("{count} candidates are more than the limit of {MAX_CANDIDATES}")))
        }
    }
}
