//! What the Judge is asked, and who may be the Judge.

use breaker_models::{Model, Request, render};
use breaker_personas::{Briefing, Candidate};
use breaker_runners::Run;
use itertools::Itertools;
use serde_json::json;

use crate::VerifiedFailure;

/// One verified failure, put before the Judge.
pub struct Hearing<'a> {
    pub id: &'a str,
    pub failure: &'a VerifiedFailure,
    pub candidate: &'a Candidate,
    pub briefing: &'a Briefing,
    /// The ids and titles of the other verified failures.
    pub others: Vec<(&'a str, &'a str)>,
}

impl Hearing<'_> {
    /// The candidate's severity, confidence, impact and fix are left out: they are the accuser's opinions.
    pub fn request(&self) -> Request {
        let VerifiedFailure { reason, head, base } = self.failure;
        let Candidate { title, conditions, oracle, test, .. } = self.candidate;
        let side = |run: &Run| json!({"outcome": run.outcome.describe(), "log": run.log, "millis": run.millis});
        let context = json!({
            "briefing": self.briefing.text,
            "id": self.id,
            "reason": reason,
            "claim": std::iter::once(title).chain(conditions).join("\n"),
            "oracle": oracle.as_ref().map(|oracle| json!(oracle).to_string()),
            "test": test,
            "head": side(head),
            "base": base.as_deref().map(side),
            "others": self.others.iter().map(|(id, title)| json!({"id": id, "title": title})).collect_vec(),
        });
        Request {
            role: "judge".to_owned(),
            prompt: render(include_str!("../prompts/judge.md"), context),
            schema: include_str!("../prompts/verdict.schema.json"),
        }
    }
}

/// An author and a Judge that are known to be of one family. An unknown family matches none.
pub fn same_family<'a>(authors: &'a [Model], judges: &'a [Model]) -> Option<(&'a Model, &'a Model)> {
    authors
        .iter()
        .cartesian_product(judges)
        .find(|(author, judge)| author.family().is_some() && author.family() == judge.family())
}
