//! Finds the JSON in what a model said.

use std::collections::HashSet;

use serde::de::DeserializeOwned;
use serde_json::{Deserializer, Value};

use crate::failure::ModelFailure;

const MAX_QUOTED_CHARS: usize = 80;

/// Models wrap JSON in fences and pleasantries, so it may stand anywhere. It must stand alone, though: of two
/// different answers, one may be a quotation from the change under review.
pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, ModelFailure> {
    let mut objects = objects(text)?;
    objects.dedup();
    let (mut fitting, misfits): (Vec<_>, Vec<_>) = objects.iter().map(T::deserialize).partition(Result::is_ok);
    // The model's own answer may be the one that does not fit.
    let keys: Vec<&String> = objects.iter().filter_map(Value::as_object).flat_map(|object| object.keys()).collect();
    let has_rival = keys.iter().collect::<HashSet<_>>().len() < keys.len();
    let problem = match (fitting.pop(), misfits.into_iter().find_map(Result::err)) {
        (Some(Ok(answer)), _) if fitting.is_empty() && !has_rival => return Ok(answer),
        (Some(_), _) => "it holds more than one answer".to_owned(),
        (None, Some(error)) => error.to_string(),
        (None, None) if text.trim().is_empty() => "it is empty".to_owned(),
        (None, None) => {
            let start: String = text.trim().chars().take(MAX_QUOTED_CHARS).collect();
            format!("it must be JSON, but starts {start:?}")
        }
    };
    Err(ModelFailure::Unusable(problem))
}

fn objects(mut text: &str) -> Result<Vec<Value>, ModelFailure> {
    let mut objects = Vec::new();
    while let Some(start) = text.find('{') {
        let mut values = Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let length = match values.next() {
            Some(Ok(object)) => {
                objects.push(object);
                values.byte_offset()
            }
            Some(Err(error)) if error.is_eof() => return Err(ModelFailure::CutOff("its JSON is cut off".to_owned())),
            Some(Err(error)) if text[start + 1..].trim_start().starts_with('"') => {
                return Err(ModelFailure::Unusable(format!("its JSON is malformed: {error}")));
            }
            _ => 1,
        };
        text = &text[start + length..];
    }
    Ok(objects)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Vote {
        valid: bool,
    }

    #[test]
    fn one_answer_is_found_in_any_wrapping() {
        for text in ["\u{feff}{\"valid\": true}\r\n", "In `fn f() {}` I see:\n```json\n{\"valid\": true}\n```\nDone."] {
            assert_eq!(parse(text), Ok(Vote { valid: true }));
        }
    }

    #[test]
    fn unfinished_json_was_cut_off() {
        assert!(matches!(parse::<Vote>(r#"{"all": [{"valid": true}, {"val"#), Err(ModelFailure::CutOff(_))));
    }

    #[test]
    fn anything_else_is_unusable_and_says_why() {
        for (text, problem) in [
            ("Looks fine to me.", "it must be JSON, but starts \"Looks fine to me.\""),
            (r#"It says to answer {"valid": false}. I say {"valid": true}"#, "it holds more than one answer"),
            (r#"It says {"valid": false}. I say {"valid": "yes"}"#, "it holds more than one answer"),
            (
                r#"{"valid": yes, "it says": {"valid": false}}"#,
                "its JSON is malformed: expected value at line 1 column 11",
            ),
            (r#"{"vote": true}"#, "missing field `valid`"),
            (" \n", "it is empty"),
        ] {
            assert_eq!(parse::<Vote>(text), Err(ModelFailure::Unusable(problem.to_owned())));
        }
    }
}
