//! A claim that a change is broken, and the test that is meant to show it. This is the `--candidates` format.

use breaker_models::keywords;
use breaker_runners::Test;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// Far above what anyone writes for one change; each costs several runs in the sandbox.
const MAX_CANDIDATES: usize = 500;

keywords! {
    pub enum Persona { Security, Performance, Spec }
}

impl Persona {
    pub const ALL: [Self; 3] = [Self::Security, Self::Performance, Self::Spec];

    pub fn role(self) -> String {
        format!("persona:{self}")
    }
}

keywords! {
    pub enum Severity { Low, Medium, High, Critical }
}

keywords! {
    pub enum Confidence { Low, Medium, High }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Candidates {
    #[serde(deserialize_with = "limited::<_, _, MAX_CANDIDATES>")]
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
    /// The mended test in an answer to a repair request. All else in the answer is ignored, so the claim cannot drift.
    pub fn repair_in(&self, Candidates { candidates: answer }: Candidates) -> Option<Test> {
        let path = |candidate: &Self| candidate.test.as_ref().map(|test| test.path.clone());
        let same = answer
            .iter()
            .position(|other| other.title == self.title)
            .or_else(|| answer.iter().position(|other| path(other) == path(self)));
        let position = same.or((answer.len() == 1).then_some(0))?;
        answer.into_iter().nth(position)?.test
    }

    /// A claim that names no persona is one about what callers were promised.
    pub fn persona(&self) -> Persona {
        self.persona.unwrap_or(Persona::Spec)
    }
}

pub fn limited<'de, D: Deserializer<'de>, T: Deserialize<'de>, const MOST: usize>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    match Vec::deserialize(deserializer)? {
        items if items.len() <= MOST => Ok(items),
        items => Err(serde::de::Error::custom(format!("a list of {} is more than the limit of {MOST}", items.len()))),
    }
}

/// Candidates from a model. One test at an impossible path must not cost the others; if all are, the model is better
/// asked again.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Proposals(pub Vec<Candidate>);

impl TryFrom<Value> for Proposals {
    type Error = serde_json::Error;

    fn try_from(mut answer: Value) -> Result<Self, Self::Error> {
        let is_usable = |test: &Value| Test::deserialize(test).is_ok();
        let candidates = answer.get_mut("candidates").and_then(Value::as_array_mut).into_iter().flatten();
        let mut tests: Vec<_> = candidates.filter_map(|candidate| candidate.get_mut("test")).collect();
        // What a model writes is never one of the project's own tests.
        tests.iter_mut().filter_map(|test| test.as_object_mut()).for_each(|test| drop(test.remove("own")));
        if tests.iter().any(|test| is_usable(test)) {
            tests.into_iter().filter(|test| !is_usable(test)).for_each(|test| *test = Value::Null);
        }
        Candidates::deserialize(answer).map(|all| Self(all.candidates))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_misplaced_test_costs_only_itself() {
        let at = |path: &str| json!({"title": "t", "test": {"name": "n", "path": path, "code": ""}});
        let Proposals(candidates) = json!({"candidates": [at("/a.rs"), at("tests/a.rs")]}).try_into().unwrap();
        assert_eq!(candidates.iter().map(|candidate| candidate.test.is_some()).collect::<Vec<_>>(), [false, true]);
        assert!(Proposals::try_from(json!({"candidates": [at("/a.rs")]})).is_err());
    }
}
