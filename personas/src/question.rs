//! A question that is put to a model with nothing that could lead it.

use breaker_change::{Confidence, Document};
use breaker_models::LookupRequest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Question {
    pub words: String,
    pub constraints: Vec<String>,
    /// The user's own answer.
    pub against: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct QuestionAnswer {
    pub answer: String,
    #[serde(default)]
    pub tradeoffs: Vec<String>,
    #[serde(default)]
    pub rejected: Vec<String>,
    #[serde(default)]
    pub assumptions: Vec<String>,
    #[serde(default)]
    pub evidence: Vec<Citation>,
    #[serde(default)]
    pub confidence: Option<Confidence>,
    #[serde(default)]
    pub unchecked: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Citation {
    pub quote: String,
    pub source: String,
    /// `found`, `missing` or `unchecked`. What a model says here is overwritten.
    #[serde(default)]
    #[schemars(skip_deserializing)]
    pub status: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AnswerComparison {
    pub disagreements: Vec<Disagreement>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Disagreement {
    pub topic: String,
    /// The user's.
    pub ours: String,
    pub theirs: String,
}

impl Question {
    pub fn ask(&self, files: &[Document]) -> LookupRequest<QuestionAnswer> {
        let facts = json!({"question": self.words, "constraints": self.constraints, "files": files});
        LookupRequest::new("ask", "# A question", include_str!("../prompts/ask.md"), facts)
    }

    pub fn compare(&self, reply: &QuestionAnswer) -> Option<LookupRequest<AnswerComparison>> {
        let facts =
            json!({"question": self.words, "ours": self.against.as_ref()?, "theirs": format!("{:#}", json!(reply))});
        Some(LookupRequest::new("compare", "# Two answers", include_str!("../prompts/compare.md"), facts))
    }
}
