//! The shape of a report for people. Every string in it is plain text, which each format escapes in its own way.

use crate::exit::ReviewResult;

pub(super) enum ReportBlock {
    Headline {
        result: ReviewResult,
        summary: String,
        target: String,
    },
    Heading(String),
    /// A finding in full.
    Card {
        title: String,
        facts: Vec<LabelledText>,
        test: Option<TestListing>,
    },
    /// In each item, lines after the first are a log.
    List(Vec<String>),
    Facts(Vec<LabelledText>),
}

pub(super) struct LabelledText {
    pub label: &'static str,
    pub text: String,
    /// Code or a program's output, as opposed to prose.
    pub is_literal: bool,
}

pub(super) struct TestListing {
    pub caption: String,
    pub language: String,
    pub code: String,
}

impl LabelledText {
    pub(super) fn prose(label: &'static str, text: impl Into<String>) -> Self {
        Self { label, text: text.into(), is_literal: false }
    }

    pub(super) fn literal(label: &'static str, text: impl Into<String>) -> Self {
        Self { label, text: text.into(), is_literal: true }
    }
}

/// A heading, which is left out if there is nothing under it.
pub(super) type Section = (&'static str, Vec<ReportBlock>);

pub(super) fn list(items: impl Iterator<Item = String>) -> Vec<ReportBlock> {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty()).map(ReportBlock::List).into_iter().collect()
}
