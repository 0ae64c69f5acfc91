//! The three personas, and the requests that have a model play one.

use breaker_change::{Candidate, CandidateList, Persona, TestEdit};
use breaker_models::{FORM, Lookup, MAX_LOOKUPS, ModelRequest, answer_schema, digest, render};
use breaker_runners::{Run, Test, excerpt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::change_prompt::ChangePrompt;
use crate::context::{ContextWindow, take_room};

/// Enough to mend an import or a type, and too few to grope for a failure.
pub const MAX_REPAIRS: usize = 2;
const MAX_KNOWN_BYTES: usize = 12_000;
const MAX_VALUES: usize = 8;
const MAX_VALUE_BYTES: usize = 200;

const RULES: &str = include_str!("../prompts/rules.md");
const TASK: &str = include_str!("../prompts/persona.md");
const AGAIN: &str = include_str!("../prompts/again.md");
const ANSWER: &str = include_str!("../prompts/answer.md");
const PROOF: &str = include_str!("../prompts/prove.md");

/// What every persona is told about one part of a change. Each request starts with it, so a provider can cache it.
pub struct PersonaPrompt {
    text: String,
    context: ContextWindow,
}

/// What a persona is told before a further round.
pub struct RoundFacts {
    /// A line for each test that the personas have written, with what it did.
    pub tests: Vec<String>,
    /// What the probes found.
    pub differences: Vec<Candidate>,
    /// What else they saw that may be a fault, and has no test.
    pub leads: Vec<String>,
    pub unchecked: Vec<String>,
}

/// A persona's answer. One test at an impossible path must not cost the others; if all are, the model is better asked again.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct PersonaTests {
    pub candidates: Vec<Candidate>,
    /// For each candidate, the edit that it gives in place of a test.
    pub edits: Vec<Option<TestEdit>>,
    /// For the variations to try.
    pub values: Vec<String>,
}

/// A run that shows nothing, because of a mistake in the test.
pub struct BrokenTestRun<'a> {
    /// `head` or `base`.
    pub side: &'static str,
    pub run: &'a Run,
}

/// Differs when the persona's instructions do.
pub fn persona_version(persona: Persona) -> String {
    digest(&(RULES, TASK, ANSWER, character(persona)))
}

fn character(persona: Persona) -> &'static str {
    match persona {
        Persona::Security => include_str!("../prompts/security.md"),
        Persona::Performance => include_str!("../prompts/performance.md"),
        Persona::Spec => include_str!("../prompts/spec.md"),
    }
}

impl PersonaPrompt {
    /// `earlier` was verified on an earlier commit. A new test of the same fault would get another id, and so would have
    /// to be accepted again.
    pub fn new(change: &ChangePrompt, earlier: &[Candidate], focus: Option<&str>) -> Self {
        let facts = json!({"change": change.text, "earlier": in_brief(earlier, change.context), "focus": focus});
        Self { text: render(RULES, facts), context: change.context }
    }

    /// Has the persona search the change.
    pub fn first_request(&self, persona: Persona) -> ModelRequest {
        self.request(persona.role(), persona, TASK, json!({}))
    }

    pub fn further_request(&self, persona: Persona, facts: &RoundFacts) -> ModelRequest {
        let RoundFacts { tests, differences, leads, unchecked } = facts;
        let differences = in_brief(differences, self.context);
        let facts = json!({"tests": tests, "differences": differences, "leads": leads, "unchecked": unchecked});
        self.request(persona.role(), persona, AGAIN, facts)
    }

    /// For a coding agent, which plays every persona, reads files for itself, and hands its tests in with `resume`.
    pub fn for_an_agent(
        &self,
        RoundFacts { differences, leads, unchecked, .. }: &RoundFacts,
        gaps: &[String],
        resume: &str,
    ) -> String {
        let (differences, personas) =
            (in_brief(differences, self.context), Persona::ALL.map(|it| (it, character(it).trim())));
        let facts = json!({"personas": personas, "differences": differences, "leads": leads, "unchecked": unchecked, "gaps": gaps, "resume": resume});
        format!("{}\n{}", self.text, render(include_str!("../prompts/agent.md"), facts))
    }

    /// Has the persona test only this claim.
    pub fn proof_request(&self, persona: Persona, claim: &str) -> ModelRequest {
        self.request("prove".to_owned(), persona, PROOF, json!({"claim": claim, "form": FORM}))
    }

    fn request(&self, role: String, persona: Persona, template: &str, mut facts: Value) -> ModelRequest {
        facts["persona"] = json!(persona);
        facts["character"] = character(persona).trim_end().into();
        facts["answer"] = render(ANSWER, json!({"looks": MAX_LOOKUPS})).trim_end().into();
        ModelRequest::new(role, &self.text, render(template, facts), answer_schema::<PersonaSchema>())
    }

    /// `attempt` counts from one. `cache_key` stands for the code under test.
    pub fn repair_request(
        &self,
        candidate: &Candidate,
        BrokenTestRun { side, run }: &BrokenTestRun,
        attempt: usize,
        cache_key: &str,
    ) -> ModelRequest {
        let claim = Candidate { test: None, persona: None, ..candidate.clone() };
        let task = json!({
            "persona": candidate.persona(),
            "claim": format!("{:#}", json!(claim)),
            "test": candidate.test,
            "side": side,
            "outcome": if run.passed() { "uses none of the project's code".to_owned() } else { run.outcome.describe() },
            "log": excerpt(&run.log, self.context.extra_bytes() / 2),
            "attempt": attempt,
            "attempts": MAX_REPAIRS,
        });
        let task = render(include_str!("../prompts/repair.md"), task);
        let request = ModelRequest::new("repair", &self.text, task, answer_schema::<PersonaSchema>());
        request.identified_by(&(&candidate.title, &candidate.test, side, attempt, cache_key))
    }
}

/// As many as fit. They are without `conditions`, which can hold what the clock said.
fn in_brief(candidates: &[Candidate], context: ContextWindow) -> Vec<String> {
    let mut room = (context.extra_bytes() / 4).min(MAX_KNOWN_BYTES);
    let show = |it: &Candidate| Some(format!("{}\n\n{}", it.title, excerpt(&it.test.as_ref()?.code, 1000)));
    candidates.iter().filter_map(show).take_while(|text| take_room(&mut room, text.len())).collect()
}

/// The mended test in an answer to a repair request. All else in the answer is ignored, so the claim cannot drift.
pub fn repaired_test(candidate: &Candidate, CandidateList { candidates: answer }: CandidateList) -> Option<Test> {
    let path = |candidate: &Candidate| candidate.test.as_ref().map(|test| test.path.clone());
    let same = answer.iter().position(|other| other.title == candidate.title);
    let same = same.or_else(|| answer.iter().position(|other| path(other) == path(candidate)));
    let position = same.or((answer.len() == 1).then_some(0))?;
    answer.into_iter().nth(position)?.test
}

/// Suspicions come first, so that a model thinks before it looks or writes.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only gives the schema")]
struct PersonaSchema {
    suspicions: Vec<String>,
    #[serde(flatten)]
    lookup: Lookup,
    values: Vec<String>,
    candidates: Vec<CandidateSchema>,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only gives the schema")]
struct CandidateSchema {
    #[serde(flatten)]
    candidate: Candidate,
    edit: Option<TestEdit>,
}

impl TryFrom<Value> for PersonaTests {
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
        let items = |key: &str| answer[key].as_array().into_iter().flatten();
        // One that is no edit would leave a claim that is never run, as if it were an answer.
        let edit = |candidate: &Value| {
            if candidate["test"].is_null() { Option::deserialize(&candidate["edit"]) } else { Ok(None) }
        };
        let edits = items("candidates").map(edit).collect::<Result<_, _>>()?;
        let values = items("values").map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        let values = values.filter(|value| value.len() <= MAX_VALUE_BYTES).take(MAX_VALUES).collect();
        Ok(Self { candidates: CandidateList::deserialize(answer)?.candidates, edits, values })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misplaced_test_costs_only_itself() {
        let at = |path: &str| json!({"title": "t", "test": {"name": "n", "path": path, "code": ""}});
        let PersonaTests { candidates, .. } =
            json!({"candidates": [at("/a.rs"), at("tests/a.rs")]}).try_into().unwrap();
        assert_eq!(candidates.iter().map(|candidate| candidate.test.is_some()).collect::<Vec<_>>(), [false, true]);
        assert!(PersonaTests::try_from(json!({"candidates": [at("/a.rs")]})).is_err());
    }

    #[test]
    fn an_edit_that_is_not_whole_is_no_answer() {
        let with = |file: &str| {
            let edit = json!({"file": file, "test": "t", "old": "1", "new": "2"});
            PersonaTests::try_from(json!({"candidates": [{"title": "t", "edit": edit}]})).is_ok()
        };
        assert_eq!([with("tests/a.rs"), with("/a.rs")], [true, false]);
    }

    #[test]
    fn the_schema_asks_for_suspicions_first_and_for_nothing_that_breaker_fills_in() {
        let schema = answer_schema::<PersonaSchema>();
        assert_eq!(schema["required"], json!(["suspicions", "need", "search", "values", "candidates"]));
        let candidate = &schema["properties"]["candidates"]["items"]["properties"];
        assert_eq!(candidate["test"]["anyOf"][0]["required"], json!(["name", "path", "code", "attach"]));
        assert!(candidate.get("persona").is_none());
    }
}
