//! Requests whose model may ask for files and searches a few times before it answers.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::chain::{ChainFailure, ModelAnswer, ModelChain};
use crate::client::ModelClient;
use crate::prompt::render;
use crate::request::ModelRequest;
use crate::schema::answer_schema;

pub const MAX_LOOKUPS: usize = 3;
/// Tells a model how to answer, and how to look something up first.
pub const FORM: &str = include_str!("../prompts/form.md");

/// A request that allows lookups, and the type of its final answer.
pub struct LookupRequest<T> {
    pub request: ModelRequest,
    answer: PhantomData<T>,
}

/// The files that a model wants to read, and the texts that it wants found.
#[derive(Deserialize, JsonSchema)]
pub struct Lookup {
    #[serde(default)]
    pub need: Option<Vec<String>>,
    #[serde(default)]
    pub search: Option<Vec<String>>,
}

#[derive(Serialize)]
pub struct LookupResult {
    pub asked: String,
    pub text: String,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only gives the schema")]
struct WithLookup<T> {
    #[serde(flatten)]
    lookup: Lookup,
    #[serde(flatten)]
    answer: T,
}

/// The `LAST` reply may not be a lookup: taking that for "nothing found" would look like a review.
#[derive(Deserialize)]
#[serde(try_from = "Value", bound = "T: DeserializeOwned")]
enum LookupOrAnswer<T, const LAST: bool> {
    Lookup { lookup: Lookup, suspicions: Vec<String> },
    Answer(T),
}

impl<T: JsonSchema> LookupRequest<T> {
    /// `shared` comes first in the prompt. `facts` must be an object, and `template` also gets the `form`.
    pub fn new(role: &str, shared: &str, template: &str, mut facts: Value) -> Self {
        facts["form"] = FORM.trim_end().into();
        ModelRequest::new(role, shared, render(template, facts), answer_schema::<WithLookup<T>>()).into()
    }

    pub fn followed_by(&self, more: &str) -> Self {
        self.request.followed_by(more).into()
    }
}

/// For a request whose schema has the fields of `Lookup` already.
impl<T> From<ModelRequest> for LookupRequest<T> {
    fn from(request: ModelRequest) -> Self {
        Self { request, answer: PhantomData }
    }
}

impl<T: DeserializeOwned, const LAST: bool> TryFrom<Value> for LookupOrAnswer<T, LAST> {
    type Error = String;

    fn try_from(answer: Value) -> Result<Self, String> {
        let lookup = Lookup::deserialize(&answer).map_err(|error| error.to_string())?;
        let asks = lookup.need.iter().chain(&lookup.search).flatten().next().is_some();
        // A schema makes a model fill in every key even when it only wants to look, but not with a list of work.
        let has_work =
            answer.as_object().into_iter().flatten().any(|(key, value)| key != "suspicions" && value[0].is_object());
        let suspicions = answer["suspicions"].as_array().into_iter().flatten().filter_map(Value::as_str);
        match (asks && !has_work, LAST) {
            (true, false) => Ok(Self::Lookup { lookup, suspicions: suspicions.map(str::to_owned).collect() }),
            (true, true) => Err(format!("it asks to look more than {MAX_LOOKUPS} times")),
            (false, _) => T::deserialize(answer).map(Self::Answer).map_err(|error| error.to_string()),
        }
    }
}

impl ModelClient {
    /// `serve` is told how many bytes its results may take. All lookups together get `room`.
    pub async fn ask_with_lookups<T: DeserializeOwned>(
        &self,
        chain: &ModelChain,
        request: &LookupRequest<T>,
        mut room: usize,
        serve: impl Fn(&Lookup, usize) -> Vec<LookupResult>,
    ) -> Result<ModelAnswer<T>, ChainFailure> {
        let mut request = request.request.clone();
        for looks_left in (0..MAX_LOOKUPS).rev() {
            let ModelAnswer { value, model, is_last_resort } =
                self.ask::<LookupOrAnswer<T, false>>(chain, &request).await?;
            let (lookup, suspicions) = match value {
                LookupOrAnswer::Answer(value) => return Ok(ModelAnswer { value, model, is_last_resort }),
                LookupOrAnswer::Lookup { lookup, suspicions } => (lookup, suspicions),
            };
            let results = serve(&lookup, if looks_left == 0 { room } else { room * 2 / 3 });
            let facts = json!({"suspicions": suspicions, "results": results, "looks_left": looks_left});
            let more = render(include_str!("../prompts/lookup.md"), facts);
            room = room.saturating_sub(more.len());
            request = request.followed_by(&more);
        }
        Ok(self.ask::<LookupOrAnswer<T, true>>(chain, &request).await?.map(|last| match last {
            LookupOrAnswer::Answer(value) => value,
            LookupOrAnswer::Lookup { .. } => unreachable!("a lookup does not parse as the last reply"),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suspicions_of_any_shape_are_no_answer() {
        let reply = json!({"suspicions": [{"what": "rounding"}], "need": ["a.rs"], "candidates": []});
        assert!(matches!(LookupOrAnswer::<Value, false>::try_from(reply), Ok(LookupOrAnswer::Lookup { .. })));
    }
}
