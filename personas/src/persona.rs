//! The three personas, and the requests that have a model play one.

use breaker_change::{Candidate, Persona, Proposals};
use breaker_models::{Answer, Chain, Request, Switchboard, Unanswered, digest, render};
use breaker_runners::{Run, excerpt};
use itertools::Itertools;
use serde_json::json;

use crate::counsel::FORM;
use crate::investigation::MAX_LOOKS;
use crate::{Briefing, Context, Library};

/// Enough to mend an import or a type, and too few to grope for a failure.
pub const MAX_REPAIRS: usize = 2;

const RULES: &str = include_str!("../prompts/rules.md");
const TASK: &str = include_str!("../prompts/persona.md");
const PROOF: &str = include_str!("../prompts/prove.md");
const SCHEMA: &str = include_str!("../prompts/candidates.schema.json");

/// What every persona is told about one part of a change. Each request starts with it, so a provider can cache it.
pub struct Dossier {
    text: String,
    context: Context,
}

/// Tests that will be run whatever the personas write.
#[derive(Default)]
pub struct Leads {
    /// What the probes found.
    pub differences: Vec<Candidate>,
    /// What was verified on an earlier commit. A new test of the same fault would get another id, and so would have to
    /// be accepted again.
    pub earlier: Vec<Candidate>,
}

/// A run that shows nothing, because of a mistake in the test.
pub struct Flaw<'a> {
    /// `head` or `base`.
    pub side: &'static str,
    pub run: &'a Run,
}

/// Differs when the persona's instructions do.
pub fn persona_version(persona: Persona) -> String {
    digest(&(RULES, TASK, character(persona)))
}

fn character(persona: Persona) -> &'static str {
    match persona {
        Persona::Security => include_str!("../prompts/security.md"),
        Persona::Performance => include_str!("../prompts/performance.md"),
        Persona::Spec => include_str!("../prompts/spec.md"),
    }
}

impl Dossier {
    pub fn new(briefing: &Briefing, leads: &Leads, focus: Option<&str>) -> Self {
        let mut room = briefing.context.extra_bytes() / 4;
        let [earlier, differences] = [&leads.earlier, &leads.differences].map(|leads| {
            // Without `conditions`, which can hold what the clock said.
            let shown = leads
                .iter()
                .filter_map(|lead| Some(format!("{}\n\n{}", lead.title, excerpt(&lead.test.as_ref()?.code, 1000))));
            shown.take_while(|lead| room.checked_sub(lead.len()).map(|left| room = left).is_some()).collect_vec()
        });
        let facts = json!({"briefing": briefing.text, "earlier": earlier, "leads": differences, "focus": focus});
        let text = render(RULES, facts);
        Self { text, context: briefing.context }
    }

    /// Has the persona search the change, or, given a `claim`, test only that.
    pub async fn investigate(
        &self,
        (persona, claim): (Persona, Option<&str>),
        switchboard: &Switchboard,
        chain: &Chain,
        library: &Library,
    ) -> Result<Answer<Vec<Candidate>>, Unanswered> {
        let character = character(persona).trim_end();
        let task =
            json!({"persona": persona, "character": character, "looks": MAX_LOOKS, "claim": claim, "form": FORM});
        let (role, template) = if claim.is_some() { ("prove".to_owned(), PROOF) } else { (persona.role(), TASK) };
        let request = Request::new(role, &self.text, render(template, task), SCHEMA);
        let Answer { value: Proposals(value), model, is_last_resort } =
            library.consult(switchboard, chain, &request, self.context).await?;
        Ok(Answer { value, model, is_last_resort })
    }

    /// `attempt` counts from one. `grounds` stands for the code under test.
    pub fn repair_request(&self, candidate: &Candidate, flaw: &Flaw, attempt: usize, grounds: &str) -> Request {
        let claim = Candidate { test: None, persona: None, ..candidate.clone() };
        let task = json!({
            "persona": candidate.persona(),
            "claim": format!("{:#}", json!(claim)),
            "test": candidate.test,
            "side": flaw.side,
            "outcome": if flaw.run.passed() { "uses none of the project's code".to_owned() } else { flaw.run.outcome.describe() },
            "log": excerpt(&flaw.run.log, self.context.extra_bytes() / 2),
            "attempt": attempt,
            "attempts": MAX_REPAIRS,
        });
        let request = Request::new("repair", &self.text, render(include_str!("../prompts/repair.md"), task), SCHEMA);
        request.known_by(&(&candidate.title, &candidate.test, flaw.side, attempt, grounds))
    }
}
