//! What one step of a program did on one side.

use serde::Deserialize;

/// The view that reads a whole value. Any other is an expression that has this in it.
pub(crate) const WHOLE: &str = "{0}";

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "is", rename_all = "lowercase")]
pub(crate) enum Observation {
    Value {
        #[serde(rename = "type")]
        ty: String,
        content: Content,
    },
    Raised {
        error: String,
        message: String,
    },
    /// How often a request called a database layer, or a function that sends requests. Only its growth is compared.
    Calls {
        callee: String,
        count: usize,
    },
    /// An error as the result, or nothing in place of an object.
    Refused,
    Hang,
    /// Head was given up on, but base was slow too, so that is no hang.
    Slow,
    /// A promise or a coroutine has no result, and nothing is left to happen that could give it one.
    Stuck,
    /// A promise or a coroutine takes longer than the worker waits.
    Waiting,
    /// The worker's process ended.
    Died,
    /// This side has no such function.
    Absent,
    /// An argument was not to be had.
    Skipped,
    /// Base ended in another way when it was run again.
    Noisy,
}

/// What can be compared of a value.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Content {
    /// Plain data, as source code.
    Plain(String),
    /// A view that gives the value as text, and that text. It is for types from outside the project, and for NaN.
    Shown(String, String),
    /// The type of a value that is not plain data as a whole, and what each of some views reads from it.
    Parts(String, Vec<(String, Content)>),
    Opaque,
    /// Base gave something else when it was run again.
    Noisy {
        is_reordered: bool,
    },
}

impl Observation {
    pub(crate) fn plain(ty: &str, literal: String) -> Self {
        Self::Value { ty: ty.to_owned(), content: Content::Plain(literal) }
    }

    pub(crate) fn literal(&self) -> Option<&str> {
        match self {
            Self::Value { content: Content::Plain(literal), .. } => Some(literal),
            _ => None,
        }
    }

    /// How it ended, as far as one word tells: a constant such as `true`, or that it gave no result. Otherwise empty.
    pub(crate) fn word(&self) -> &str {
        let is_a_word =
            |literal: &&str| literal.len() <= 5 && literal.parse::<f64>().is_err() && !literal.contains(['"', '\'']);
        if self.is_value() { self.literal().filter(is_a_word).unwrap_or_default() } else { "no result" }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Value { content, .. } => content.text(),
            _ => None,
        }
    }

    pub(crate) fn is_value(&self) -> bool {
        matches!(self, Self::Value { .. })
    }

    pub(crate) fn has_type(&self, name: &str) -> bool {
        matches!(self, Self::Value { ty, .. } if ty == name)
    }

    /// Whether the worker had to give the program up.
    pub(crate) fn ends_the_worker(&self) -> bool {
        matches!(self, Self::Hang | Self::Slow | Self::Died)
    }
}

impl Content {
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Plain(text) | Self::Shown(_, text) => Some(text),
            _ => None,
        }
    }

    /// The first part that is wanted, however deep, with the view that reads it from the whole.
    pub(crate) fn find(&self, is_wanted: &impl Fn(&Self) -> bool) -> Option<(String, &Self)> {
        match self {
            Self::Parts(_, parts) => parts
                .iter()
                .find_map(|(view, part)| part.find(is_wanted).map(|(inner, found)| (through(&inner, view), found))),
            _ => is_wanted(self).then(|| (WHOLE.to_owned(), self)),
        }
    }
}

/// The view, applied to an expression or to another view.
pub(crate) fn through(view: &str, expression: &str) -> String {
    view.replacen(WHOLE, expression, 1)
}
