//! The shape of a report for people. Every string in it is plain text, which each format escapes in its own way.

use crate::exit::Conclusion;

pub(super) enum Block {
    Headline {
        result: Conclusion,
        summary: String,
        target: String,
    },
    Heading(String),
    /// A finding in full.
    Card {
        title: String,
        facts: Vec<Fact>,
        test: Option<Listing>,
    },
    /// In each item, lines after the first are a log.
    List(Vec<String>),
    Facts(Vec<Fact>),
}

pub(super) struct Fact {
    pub label: &'static str,
    pub text: String,
    /// Code or a program's output, as opposed to prose.
    pub is_literal: bool,
}

pub(super) struct Listing {
    pub caption: String,
    pub language: String,
    pub code: String,
}

impl Fact {
    pub(super) fn prose(label: &'static str, text: impl Into<String>) -> Self {
        Self { label, text: text.into(), is_literal: false }
    }

    pub(super) fn literal(label: &'static str, text: impl Into<String>) -> Self {
        Self { label, text: text.into(), is_literal: true }
    }
}

/// A heading, which is left out if there is nothing under it.
pub(super) type Section = (&'static str, Vec<Block>);

pub(super) fn list(items: impl Iterator<Item = String>) -> Vec<Block> {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty()).map(Block::List).into_iter().collect()
}
