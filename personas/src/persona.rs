//! The three personas, and the request that has a model play one.

use breaker_models::{Request, keywords, render};
use serde_json::json;

use crate::Briefing;

keywords! {
    pub enum Persona { Security, Performance, Spec }
}

impl Persona {
    pub const ALL: [Self; 3] = [Self::Security, Self::Performance, Self::Spec];

    pub fn role(self) -> String {
        format!("persona:{self}")
    }

    /// What all personas are told comes first, so that a server can reuse it between them.
    pub fn request(self, briefing: &Briefing, focus: Option<&str>) -> Request {
        let character = match self {
            Self::Security => include_str!("../prompts/security.md"),
            Self::Performance => include_str!("../prompts/performance.md"),
            Self::Spec => include_str!("../prompts/spec.md"),
        };
        let context =
            json!({"briefing": briefing.text, "focus": focus, "persona": self, "character": character.trim_end()});
        Request {
            role: self.role(),
            prompt: render(include_str!("../prompts/persona.md"), context),
            schema: include_str!("../prompts/candidates.schema.json"),
        }
    }
}
