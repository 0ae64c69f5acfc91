//! What the Judge is asked, and who may be the Judge.

use breaker_change::Candidate;
use breaker_models::{Model, ModelRequest, answer_schema, render};
use breaker_runners::{Run, excerpt};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::evidence::VerifiedFailure;
use crate::verdict::{Verdict, VerdictCategory};

const INSTRUCTIONS: &str = include_str!("../prompts/judge.md");
const FAILURE: &str = include_str!("../prompts/failure.md");
const MAX_LOG_BYTES: usize = 3000;

/// One verified failure, put before the Judge.
pub struct JudgePrompt<'a> {
    pub id: &'a str,
    pub failure: &'a VerifiedFailure,
    pub candidate: &'a Candidate,
    /// Why the change's own tests declare the difference to be meant.
    pub declared: Option<&'a str>,
    /// What the Judge is told about the change, and the names of what did not fit there.
    pub change: &'a str,
    pub cut: &'a [String],
    /// The room for the test and its output.
    pub extra_bytes: usize,
    /// Stands for the code that the test ran and for all that is said of it. A verdict lasts as long as this does.
    pub cache_key: &'a str,
    /// The ids and titles of the other verified failures.
    pub others: Vec<(&'a str, &'a str)>,
    /// The further failures that have its cause, which are judged with it. Each comes with its id.
    pub examples: Vec<(&'a str, &'a Candidate, &'a VerifiedFailure)>,
}

/// The Judge's answer about one cause.
#[derive(Deserialize, JsonSchema)]
pub struct CauseVerdict {
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The ids of the failures that are noise, though the others are not.
    #[serde(default)]
    pub noise: Vec<String>,
}

impl CauseVerdict {
    /// That on one of `ids`, which were judged together.
    pub fn on(&self, id: &str, ids: &[&str]) -> Verdict {
        let is_excused = |id: &&str| self.noise.iter().any(|noise| noise == id);
        // An answer that excuses them all contradicts its own category, and that stands.
        match ids.iter().copied().find(|id| !is_excused(id)) {
            Some(_) if is_excused(&id) => {
                Verdict { category: VerdictCategory::Noise, same_as: None, ..self.verdict.clone() }
            }
            Some(first) if first != id => Verdict { same_as: Some(first.to_owned()), ..self.verdict.clone() },
            _ => Verdict {
                same_as: self.verdict.same_as.clone().filter(|it| !ids.contains(&it.as_str())),
                ..self.verdict.clone()
            },
        }
    }
}

impl JudgePrompt<'_> {
    /// The candidate's severity, confidence, impact and fix are left out: they are its author's opinions.
    pub fn request(&self) -> ModelRequest {
        let VerifiedFailure { reason, head, base } = self.failure;
        let Candidate { title, conditions, oracle, test, .. } = self.candidate;
        let bytes = (self.extra_bytes / 3).min(MAX_LOG_BYTES);
        let example = |(id, candidate, failure): &(&str, &Candidate, &VerifiedFailure)| {
            let code = candidate.test.as_ref().map_or("", |test| &test.code);
            let claim = std::iter::once(&candidate.title).chain(&candidate.conditions).join("\n");
            json!({"id": id, "claim": claim, "code": excerpt(code, bytes), "outcome": failure.head.outcome.describe()})
        };
        let side = |run: &Run| json!({"outcome": run.outcome.describe(), "log": excerpt(&run.log, bytes), "millis": run.millis});
        let context = json!({
            "id": self.id,
            "stubs": test.iter().flat_map(|test| stubbing_lines(&test.code)).join("\n"),
            "reason": reason,
            "declared": self.declared,
            "claim": std::iter::once(title).chain(conditions).join("\n"),
            "oracle": oracle.as_ref().map(|oracle| json!(oracle).to_string()),
            "test": test,
            "head": side(head),
            "base": base.as_deref().map(side),
            "examples": self.examples.iter().map(example).collect_vec(),
            "others": self.others.iter().map(|(id, title)| json!({"id": id, "title": title})).collect_vec(),
        });
        let shared = render(INSTRUCTIONS, json!({"change": self.change}));
        // Logs and timings differ from run to run, and so can a message that holds a measurement.
        let failure =
            head.failure().map(|failure| (&failure.kind, &failure.test_lines, without_numbers(&failure.message)));
        let key =
            (INSTRUCTIONS, FAILURE, reason, title, oracle, test, failure, self.declared, self.cache_key, self.cut);
        let examples = self.examples.iter().map(|(id, candidate, _)| (id, &candidate.test)).collect_vec();
        let schema = if examples.is_empty() { answer_schema::<Verdict>() } else { answer_schema::<CauseVerdict>() };
        ModelRequest::new("judge", &shared, render(FAILURE, context), schema).identified_by(&(key, examples))
    }
}

fn without_numbers(message: &str) -> String {
    message.replace(|letter: char| letter.is_ascii_hexdigit() || letter == '.', "")
}

/// A stub can make a failure out of a state that the real collaborators never produce.
fn stubbing_lines(code: &str) -> impl Iterator<Item = &str> {
    const SIGNS: &[&str] =
        &["mock", "stub", "spyon", "patch(", "patch.", "fake", "sinon", "vi.fn", "jest.fn", "double(", "to receive("];
    code.lines().map(str::trim).filter(|line| SIGNS.iter().any(|sign| line.to_lowercase().contains(sign)))
}

/// The Judges that may rule on what these authors wrote.
pub fn independent_judges(authors: &[Model], judges: &[Model]) -> Vec<Model> {
    judges.iter().filter(|judge| !authors.iter().any(|author| author.shares_family_with(judge))).cloned().collect()
}

#[cfg(test)]
mod tests {
    use breaker_runners::Outcome;

    use super::*;
    use crate::evidence::EvidenceReason;

    #[test]
    fn a_judge_is_of_another_family_than_every_author() {
        let models = |names: &[&str]| names.iter().map(|name| name.parse::<Model>().unwrap()).collect_vec();
        let judges = models(&["anthropic:claude-x", "openai:gpt-x", "ollama:unheard-of", "ollama:another", "cmd:mine"]);
        assert_eq!(
            independent_judges(&models(&["claude", "ollama:unheard-of", "cmd:mine"]), &judges),
            models(&["openai:gpt-x", "ollama:another", "cmd:mine"])
        );
    }

    fn request() -> ModelRequest {
        let failure = json!({"is": "failed", "kind": "crash", "message": "lost", "test_lines": []});
        let outcome: Outcome = serde_json::from_value(failure).unwrap();
        let head = Run { outcome, command: String::new(), millis: 0, log: "~".repeat(10_000) }.into();
        let test = json!({"name": "t", "path": "t.py", "code": "real()\n  Mock(clock)"});
        JudgePrompt {
            id: "0123456789",
            failure: &VerifiedFailure { reason: EvidenceReason::NewCode, head, base: None },
            candidate: &serde_json::from_value(json!({"title": "t", "impact": "Ruin.", "test": test})).unwrap(),
            change: "",
            cut: &[],
            extra_bytes: 4500,
            declared: None,
            cache_key: "",
            others: Vec::new(),
            examples: Vec::new(),
        }
        .request()
    }

    #[test]
    fn the_judge_gets_the_stubs_and_a_share_of_the_log_but_no_opinion() {
        let prompt = request().prompt();
        assert_eq!(["real()", "Mock(clock)", "Ruin.", "~"].map(|text| prompt.matches(text).count()), [1, 2, 0, 1500]);
    }

    #[test]
    fn an_example_that_the_judge_excuses_is_noise_and_the_rest_share_the_verdict() {
        let verdicts = |noise: &[&str]| {
            let answer = json!({"category": "defect", "severity": "high", "cost": "S", "reason": "", "noise": noise, "same_as": "a"});
            let (answer, ids): (CauseVerdict, _) = (serde_json::from_value(answer).unwrap(), ["a", "b", "c"]);
            ids.map(|id| answer.on(id, &ids)).map(|it| format!("{} {}", it.category, it.same_as.unwrap_or_default()))
        };
        assert_eq!(verdicts(&["a"]), ["noise ", "defect ", "defect b"]);
        assert_eq!(verdicts(&["a", "b", "c"]), ["defect "; 3]);
    }

    #[test]
    fn a_verdict_outlasts_a_measurement_but_not_another_message() {
        let [first, again, other] = ["took 1.5 s", "took 20 s", "lost 1.5 s"].map(without_numbers);
        assert!(first == again && first != other);
    }
}
