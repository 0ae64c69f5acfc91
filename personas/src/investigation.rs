//! A model at work: it may look a few times, and then it answers.

use breaker_models::{Answer, Chain, Request, Switchboard, Unanswered, render};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Context, Library};

pub(crate) const MAX_LOOKS: usize = 3;

/// One answer. On the `LAST` turn it may not ask to look: taking that for "nothing found" would look like a review.
#[derive(Deserialize)]
#[serde(try_from = "Value", bound = "T: DeserializeOwned")]
enum Turn<T, const LAST: bool> {
    Look(Look),
    Answer(T),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Look {
    suspicions: Value,
    need: Option<Vec<String>>,
    search: Option<Vec<String>>,
}

impl<T: DeserializeOwned, const LAST: bool> TryFrom<Value> for Turn<T, LAST> {
    type Error = String;

    fn try_from(answer: Value) -> Result<Self, String> {
        let look = Look::deserialize(&answer).map_err(|error| error.to_string())?;
        let asks = look.need.iter().chain(&look.search).flatten().next().is_some();
        // A schema makes a model fill in every key even when it only wants to look, but not with a list of work.
        let has_work =
            answer.as_object().into_iter().flatten().any(|(key, value)| key != "suspicions" && value[0].is_object());
        match (asks && !has_work, LAST) {
            (true, false) => Ok(Self::Look(look)),
            (true, true) => Err(format!("it asks to look more than {MAX_LOOKS} times")),
            (false, _) => T::deserialize(answer).map(Self::Answer).map_err(|error| error.to_string()),
        }
    }
}

impl Library {
    /// Asks, and serves what the model wants to read before it answers.
    pub async fn consult<T: DeserializeOwned>(
        &self,
        switchboard: &Switchboard,
        chain: &Chain,
        request: &Request,
        context: Context,
    ) -> Result<Answer<T>, Unanswered> {
        let (mut request, mut room) = (request.clone(), context.extra_bytes() * 3 / 4);
        for looks_left in (0..MAX_LOOKS).rev() {
            let Answer { value, model, is_last_resort } = switchboard.ask::<Turn<T, false>>(chain, &request).await?;
            let Look { suspicions, need, search } = match value {
                Turn::Answer(value) => return Ok(Answer { value, model, is_last_resort }),
                Turn::Look(look) => look,
            };
            let share = if looks_left == 0 { room } else { room * 2 / 3 };
            let results = self.serve(&need.unwrap_or_default(), &search.unwrap_or_default(), share);
            let suspicions: Vec<_> = suspicions.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
            let more = render(
                include_str!("../prompts/lookup.md"),
                json!({"suspicions": suspicions, "results": results, "looks_left": looks_left}),
            );
            room = room.saturating_sub(more.len());
            request = request.followed_by(&more);
        }
        let Answer { value, model, is_last_resort } = switchboard.ask::<Turn<T, true>>(chain, &request).await?;
        let Turn::Answer(value) = value else { unreachable!("a look does not parse as the last turn") };
        Ok(Answer { value, model, is_last_resort })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suspicions_of_any_shape_are_no_answer() {
        let turn = json!({"suspicions": [{"what": "rounding"}], "need": ["a.rs"], "candidates": []});
        assert!(matches!(Turn::<Value, false>::try_from(turn), Ok(Turn::Look(_))));
    }
}
