//! A claim that a change is broken, and the test that is meant to show it. This is the `--candidates` format.

use breaker_runners::{RepoPath, Test};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};

use super::reading::{at_most, not_among};

/// Far above what anyone writes for one change; each costs several runs in the sandbox.
const MAX_CANDIDATES: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
pub enum Persona {
    Security,
    Performance,
    Spec,
}

impl Persona {
    pub const ALL: [Self; 3] = [Self::Security, Self::Performance, Self::Spec];

    pub fn role(self) -> String {
        format!("persona:{self}")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
#[schemars(extend("enum" = ["critical", "high", "medium", "low"]))]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
#[schemars(extend("enum" = ["high", "medium", "low"]))]
pub enum Confidence {
    Low,
    Medium,
    High,
}

#[derive(Debug, Clone, Deserialize)]
pub struct CandidateList {
    #[serde(deserialize_with = "at_most::<_, _, MAX_CANDIDATES>")]
    pub candidates: Vec<Candidate>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    #[schemars(skip)]
    pub persona: Option<Persona>,
    pub title: String,
    #[serde(default)]
    pub file: Option<String>,
    #[serde(default)]
    pub line: Option<u32>,
    #[serde(default)]
    pub conditions: Option<String>,
    #[serde(default)]
    pub impact: Option<String>,
    #[serde(default)]
    pub fix: Option<String>,
    #[serde(default)]
    pub severity: Option<Severity>,
    #[serde(default)]
    // Only a run can make it high.
    #[schemars(extend("enum" = ["medium", "low"]))]
    pub confidence: Option<Confidence>,
    #[serde(default)]
    pub oracle: Option<Oracle>,
    #[schemars(with = "Option<WrittenTest>")]
    pub test: Option<Test>,
    /// The call or the request that shows it, where that is not the statement at which its test fails.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub input: Option<String>,
    /// The same for the differences that one hunk causes, and that do the same kind of harm.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub cause: Option<String>,
}

/// A small change to one of the project's own tests, which a persona may give in place of a whole test.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct TestEdit {
    #[schemars(with = "String")]
    pub file: RepoPath,
    pub test: String,
    pub old: String,
    pub new: String,
}

/// The part of a `Test` that a model is asked for.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only gives the schema")]
struct WrittenTest {
    name: String,
    path: String,
    code: String,
    attach: Option<String>,
}

/// Why the result that a test expects is the right one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Deserialize, JsonSchema)]
struct WrittenOracle {
    kind: OracleKind,
    law: Option<String>,
    control: Option<String>,
    quote: Option<String>,
    source: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
enum OracleKind {
    Base,
    Crash,
    Property,
    Quote,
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
