//! A persona at work: it suspects, looks a few times, and then writes.

use breaker_models::{Answer, Chain, Switchboard, Unanswered, render};
use breaker_runners::Test;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Candidate, Candidates, Dossier, Library, Persona};

pub(crate) const MAX_LOOKS: usize = 3;

/// One answer. On the `LAST` turn it may not ask to look: taking that for "nothing found" would look like a review.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
enum Turn<const LAST: bool> {
    Look(Look),
    Propose(Vec<Candidate>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Look {
    suspicions: Value,
    need: Option<Vec<String>>,
    search: Option<Vec<String>>,
}

impl<const LAST: bool> TryFrom<Value> for Turn<LAST> {
    type Error = String;

    fn try_from(answer: Value) -> Result<Self, String> {
        let look = Look::deserialize(&answer).map_err(|error| error.to_string())?;
        let asks = look.need.iter().chain(&look.search).flatten().next().is_some();
        match (asks && answer["candidates"].as_array().is_none_or(Vec::is_empty), LAST) {
            (true, false) => Ok(Self::Look(look)),
            (true, true) => Err(format!("it asks to look more than {MAX_LOOKS} times")),
            (false, _) => Candidates::deserialize(without_misplaced_tests(answer))
                .map(|all| Self::Propose(all.candidates))
                .map_err(|error| error.to_string()),
        }
    }
}

/// One test at an impossible path must not cost the others. If all are, the model is better asked again.
fn without_misplaced_tests(mut answer: Value) -> Value {
    let is_usable = |test: &Value| Test::deserialize(test).is_ok();
    let candidates = answer.get_mut("candidates").and_then(Value::as_array_mut).into_iter().flatten();
    let tests: Vec<_> = candidates.filter_map(|candidate| candidate.get_mut("test")).collect();
    if tests.iter().any(|test| is_usable(test)) {
        tests.into_iter().filter(|test| !is_usable(test)).for_each(|test| *test = Value::Null);
    }
    answer
}

impl Dossier {
    pub async fn investigate(
        &self,
        persona: Persona,
        switchboard: &Switchboard,
        chain: &Chain,
        library: &Library,
    ) -> Result<Answer<Vec<Candidate>>, Unanswered> {
        let (mut request, mut room) = (self.request(persona), self.context.extra_bytes() * 3 / 4);
        for looks_left in (0..MAX_LOOKS).rev() {
            let Answer { value, model, is_last_resort } = switchboard.ask::<Turn<false>>(chain, &request).await?;
            let Look { suspicions, need, search } = match value {
                Turn::Propose(value) => return Ok(Answer { value, model, is_last_resort }),
                Turn::Look(look) => look,
            };
            let share = if looks_left == 0 { room } else { room * 2 / 3 };
            let results = library.serve(&need.unwrap_or_default(), &search.unwrap_or_default(), share);
            let suspicions: Vec<_> = suspicions.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
            let more = render(
                include_str!("../prompts/lookup.md"),
                json!({"suspicions": suspicions, "results": results, "looks_left": looks_left}),
            );
            room = room.saturating_sub(more.len());
            request = request.followed_by(&more);
        }
        let Answer { value, model, is_last_resort } = switchboard.ask::<Turn<true>>(chain, &request).await?;
        let value = if let Turn::Propose(candidates) = value { candidates } else { Vec::new() };
        Ok(Answer { value, model, is_last_resort })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misplaced_test_costs_only_itself() {
        let at = |path: &str| json!({"title": "t", "test": {"name": "n", "path": path, "code": ""}});
        let Ok(Turn::<true>::Propose(candidates)) = json!({"candidates": [at("/a.rs"), at("tests/a.rs")]}).try_into()
        else {
            panic!("the answer was refused")
        };
        assert_eq!(candidates.iter().map(|candidate| candidate.test.is_some()).collect::<Vec<_>>(), [false, true]);
        assert!(Turn::<true>::try_from(json!({"candidates": [at("/a.rs")]})).is_err());
    }
}
