//! Changes to a request that suit a server which objects to it. No list of models could stay right.

use std::sync::Mutex;

use serde_json::Value;

use super::rejection::HttpRejection;

/// A smaller number in a server's message is something other than its limit.
const LOWEST_LIMIT: u64 = 4_000;

pub(super) struct Fallback {
    /// What the server's objection mentions.
    pub word: &'static str,
    /// It is given the request's body and the server's message.
    pub edit: fn(&mut Value, &str),
}

/// Those of one model.
pub(super) struct Fallbacks {
    all: &'static [Fallback],
    /// What the last answered request needed, so that the next is not rejected first.
    remembered: Mutex<Vec<(usize, String)>>,
}

/// Those that one request has taken, each with the message that led to it.
pub(super) struct TakenFallbacks<'a> {
    of: &'a Fallbacks,
    taken: Vec<(usize, String)>,
}

impl Fallbacks {
    pub(super) const fn new(all: &'static [Fallback]) -> Self {
        Self { all, remembered: Mutex::new(Vec::new()) }
    }

    pub(super) fn start(&self) -> TakenFallbacks<'_> {
        TakenFallbacks { of: self, taken: self.remembered.lock().map(|taken| taken.clone()).unwrap_or_default() }
    }
}

impl TakenFallbacks<'_> {
    pub(super) fn apply(&self, body: &mut Value) {
        self.taken.iter().for_each(|(position, message)| (self.of.all[*position].edit)(body, message));
    }

    /// Takes the first that meets the objection to `body`, if any does. Each is taken once at most.
    pub(super) fn take(&mut self, body: &Value, rejection: &HttpRejection) -> bool {
        let helps = |(position, fallback): &(usize, &Fallback)| {
            let mut edited = body.clone();
            (fallback.edit)(&mut edited, rejection.message());
            let is_new = self.taken.iter().all(|(taken, _)| taken != position);
            is_new && rejection.objects_to(&[fallback.word]) && edited != *body
        };
        let Some((position, _)) = self.of.all.iter().enumerate().find(helps) else { return false };
        self.taken.push((position, rejection.message().to_owned()));
        true
    }

    pub(super) fn remember(self) {
        if let Ok(mut remembered) = self.of.remembered.lock() {
            *remembered = self.taken;
        }
    }
}

/// Lowers the limit on the answer to the one that the server states. A message about the context counts the prompt too.
pub(super) const STATED_LIMIT: Fallback = Fallback {
    word: "tokens",
    edit: |body, message| {
        for key in ["max_tokens", "max_completion_tokens"] {
            let Some(asked) = body[key].as_u64().filter(|_| !message.contains("context")) else { continue };
            let numbers = message.split(|letter: char| !letter.is_ascii_digit()).flat_map(str::parse::<u64>);
            body[key] = numbers.filter(|number| (LOWEST_LIMIT..asked).contains(number)).max().unwrap_or(asked).into();
        }
    },
};

pub(super) fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::backend::rejection::ErrorDetail;

    impl Fallbacks {
        /// The body that a later request is sent with, once a server has made these objections in turn.
        pub(in crate::backend) fn after(&self, first: &Value, objections: &[&str]) -> Value {
            let edited = |taken: &TakenFallbacks| {
                let mut body = first.clone();
                taken.apply(&mut body);
                body
            };
            let mut taken = self.start();
            for message in objections {
                let rejection = HttpRejection::of(400, &json!({"error": message}), |_| ErrorDetail::default());
                assert!(taken.take(&edited(&taken), &rejection.unwrap()), "{message}");
            }
            taken.remember();
            edited(&self.start())
        }
    }

    #[test]
    fn a_stated_limit_is_taken_and_remembered() {
        let objection = "max_tokens: 64000 > 8192, the most for model-3-5-20241022";
        let body = Fallbacks::new(&[STATED_LIMIT]).after(&json!({"max_tokens": 64_000}), &[objection]);
        assert_eq!(body, json!({"max_tokens": 8192}));
    }
}
