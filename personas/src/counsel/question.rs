//! A question that is put to a model with nothing that could lead it.

use breaker_change::{Confidence, Document};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Task, script};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Question {
    pub words: String,
    pub constraints: Vec<String>,
    /// The user's own answer.
    pub against: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reply {
    pub answer: String,
    #[serde(default)]
    pub tradeoffs: Vec<String>,
    #[serde(default)]
    pub rejected: Vec<String>,
    #[serde(default)]
    pub assumptions: Vec<String>,
    #[serde(default)]
    pub evidence: Vec<Citation>,
    pub confidence: Option<Confidence>,
    #[serde(default)]
    pub unchecked: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Citation {
    pub quote: String,
    pub source: String,
    /// `found`, `missing` or `unchecked`. What a model says here is overwritten.
    #[serde(default)]
    pub status: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Comparison {
    pub disagreements: Vec<Disagreement>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Disagreement {
    pub topic: String,
    /// The user's.
    pub ours: String,
    pub theirs: String,
}

impl Question {
    pub fn ask(&self, files: &[Document]) -> Task<Reply> {
        let facts = json!({"question": self.words, "constraints": self.constraints, "files": files});
        Task::new("ask", "# A question", script!("ask"), facts)
    }

    pub fn compare(&self, reply: &Reply) -> Option<Task<Comparison>> {
        let facts =
            json!({"question": self.words, "ours": self.against.as_ref()?, "theirs": format!("{:#}", json!(reply))});
        Some(Task::new("compare", "# Two answers", script!("compare"), facts))
    }
}
