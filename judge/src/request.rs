//! What the Judge is asked, and who may be the Judge.

use breaker_change::Candidate;
use breaker_models::{Model, Request, render};
use breaker_personas::Briefing;
use breaker_runners::{Run, excerpt};
use itertools::Itertools;
use serde_json::json;

use crate::evidence::VerifiedFailure;

const INSTRUCTIONS: &str = include_str!("../prompts/judge.md");
const HEARING: &str = include_str!("../prompts/hearing.md");

/// One verified failure, put before the Judge.
pub struct Hearing<'a> {
    pub id: &'a str,
    pub failure: &'a VerifiedFailure,
    pub candidate: &'a Candidate,
    /// Why the change's own tests declare the difference to be meant.
    pub declared: Option<&'a str>,
    pub briefing: &'a Briefing,
    /// Stands for the code that the test ran and for all that is said of it. A verdict lasts as long as this does.
    pub grounds: &'a str,
    /// The ids and titles of the other verified failures.
    pub others: Vec<(&'a str, &'a str)>,
}

impl Hearing<'_> {
    /// The candidate's severity, confidence, impact and fix are left out: they are the accuser's opinions.
    pub fn request(&self) -> Request {
        let VerifiedFailure { reason, head, base } = self.failure;
        let Candidate { title, conditions, oracle, test, .. } = self.candidate;
        let bytes = self.briefing.context.extra_bytes() / 3;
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
            "others": self.others.iter().map(|(id, title)| json!({"id": id, "title": title})).collect_vec(),
        });
        let shared = render(INSTRUCTIONS, json!({"briefing": self.briefing.text}));
        // Logs and timings differ from run to run, and so can a message that holds a measurement.
        let failure =
            head.failure().map(|failure| (&failure.kind, &failure.test_lines, without_numbers(&failure.message)));
        Request::new("judge", &shared, render(HEARING, context), include_str!("../prompts/verdict.schema.json"))
            .known_by(&(
                INSTRUCTIONS,
                HEARING,
                reason,
                title,
                oracle,
                test,
                failure,
                self.declared,
                self.grounds,
                &self.briefing.cut,
            ))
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

/// Whether the two are known to be of one family. An unknown family matches only the very same model.
pub fn are_kin(one: &Model, other: &Model) -> bool {
    one.family().is_some() && one.family() == other.family() || one == other && one.has_a_name()
}

/// The Judges that may rule on what these authors wrote.
pub fn independent_of(authors: &[Model], judges: &[Model]) -> Vec<Model> {
    judges.iter().filter(|judge| !authors.iter().any(|author| are_kin(author, judge))).cloned().collect()
}

#[cfg(test)]
mod tests {
    use breaker_personas::Context;
    use breaker_runners::Outcome;

    use super::*;
    use crate::Reason;

    #[test]
    fn a_judge_is_of_another_family_than_every_author() {
        let models = |names: &[&str]| names.iter().map(|name| name.parse::<Model>().unwrap()).collect_vec();
        let judges = models(&["anthropic:claude-x", "openai:gpt-x", "ollama:unheard-of", "ollama:another", "cmd:mine"]);
        assert_eq!(
            independent_of(&models(&["claude", "ollama:unheard-of", "cmd:mine"]), &judges),
            models(&["openai:gpt-x", "ollama:another", "cmd:mine"])
        );
    }

    fn request() -> Request {
        let failure = json!({"is": "failed", "kind": "crash", "message": "lost", "test_lines": []});
        let outcome: Outcome = serde_json::from_value(failure).unwrap();
        let head = Run { outcome, command: String::new(), millis: 0, log: "~".repeat(10_000) }.into();
        let test = json!({"name": "t", "path": "t.py", "code": "real()\n  Mock(clock)"});
        Hearing {
            id: "0123456789",
            failure: &VerifiedFailure { reason: Reason::NewCode, head, base: None },
            candidate: &serde_json::from_value(json!({"title": "t", "impact": "Ruin.", "test": test})).unwrap(),
            briefing: &Briefing { text: String::new(), context: Context { tokens: 10_000 }, cut: Vec::new() },
            declared: None,
            grounds: "",
            others: Vec::new(),
        }
        .request()
    }

    #[test]
    fn the_judge_gets_the_stubs_and_a_share_of_the_log_but_no_opinion() {
        let prompt = request().prompt();
        assert_eq!(["real()", "Mock(clock)", "Ruin.", "~"].map(|text| prompt.matches(text).count()), [1, 2, 0, 1500]);
    }

    #[test]
    fn a_verdict_outlasts_a_measurement_but_not_another_message() {
        let [first, again, other] = ["took 1.5 s", "took 20 s", "lost 1.5 s"].map(without_numbers);
        assert!(first == again && first != other);
    }
}
