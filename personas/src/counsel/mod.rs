//! The roles that give opinions, act on them and answer questions. Nothing that they say is evidence.

mod conventions;
mod finder;
mod fixer;
mod material;
mod question;

use std::marker::PhantomData;

use breaker_models::{Request, render};
pub use conventions::conventions;
pub use finder::{Finder, Remark, Remarks, Retro};
pub use fixer::{Action, Explanation, Fix, Layer};
pub use material::{Material, Mode, Setting};
pub use question::{Citation, Comparison, Question, Reply};
use serde_json::Value;

pub(crate) const FORM: &str = include_str!("../../prompts/form.md");

/// A request, and the type of its answer.
pub struct Task<T> {
    pub request: Request,
    answer: PhantomData<T>,
}

/// A role's prompt and the schema of its answer, from the two files that have its name.
macro_rules! script {
    ($name:literal) => {
        (
            include_str!(concat!("../../prompts/", $name, ".md")),
            include_str!(concat!("../../prompts/", $name, ".schema.json")),
        )
    };
}
use script;

impl<T> Task<T> {
    /// `shared` comes first in the prompt. `facts` must be an object.
    pub fn new(role: &str, shared: &str, (template, schema): (&str, &'static str), mut facts: Value) -> Self {
        facts["form"] = FORM.trim_end().into();
        Self { request: Request::new(role, shared, render(template, facts), schema), answer: PhantomData }
    }

    pub fn followed_by(&self, more: &str) -> Self {
        Self { request: self.request.followed_by(more), answer: PhantomData }
    }
}
