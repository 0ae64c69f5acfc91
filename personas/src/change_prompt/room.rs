//! Shares out the room of a prompt among its sections.

use breaker_change::Document;
use breaker_runners::excerpt;
use itertools::Itertools;
use serde_json::{Value, json};

/// One section's share.
pub(super) struct SectionRoom<'a> {
    pub left: usize,
    room: &'a mut usize,
}

impl<'a> SectionRoom<'a> {
    /// A percentage of the room that is left, and no more than `most` bytes.
    pub(super) fn of(room: &'a mut usize, percent: usize, most: usize) -> Self {
        Self { left: (*room * percent / 100).min(most), room }
    }

    pub(super) fn admits(&mut self, bytes: usize) -> bool {
        self.left.checked_sub(bytes).map(|left| (self.left, *self.room) = (left, *self.room - bytes)).is_some()
    }

    /// Short ones go in whole, and the long ones share what they leave. Also gives the names of those that were cut.
    pub(super) fn documents(&mut self, documents: Vec<Document>) -> (Vec<Value>, Vec<String>) {
        let (mut texts, mut cut) = (vec![String::new(); documents.len()], Vec::new());
        let by_length = documents.iter().enumerate().sorted_by_key(|(_, document)| document.text.len());
        for (waiting, (index, Document { name, text })) in (1..=documents.len()).rev().zip(by_length) {
            let bytes = text.len().min(self.left / waiting);
            self.admits(bytes);
            cut.extend((bytes < text.len()).then(|| name.clone()));
            texts[index] = excerpt(text, bytes);
        }
        let shown =
            documents.into_iter().zip(texts).map(|(document, text)| json!({"source": document.name, "text": text}));
        (shown.collect(), cut)
    }
}
