//! Masks secret values in text that is about to leave: for a model, a file or the terminal.
//!
//! The values are kept for the whole process, so that no way out can be written that was not handed them.

use std::collections::BTreeSet;
use std::sync::RwLock;

use aho_corasick::AhoCorasick;

use crate::credentials::{credentials_in_code, looks_random};

pub const MASK: &str = "[masked]";
/// Test runners shorten a long value to its two ends, so a random one is known by any part of this length.
const PART_BYTES: usize = 10;
/// A longer one is a line of a key, of which there can be thousands.
const LONGEST_IN_PARTS: usize = 60;

static SECRETS: RwLock<Option<(BTreeSet<String>, AhoCorasick)>> = RwLock::new(None);

/// From now on `masked` hides these, but for any that `public` texts hold: hiding those would only garble the code.
pub fn keep_secret(values: impl IntoIterator<Item = impl AsRef<str>>, public: impl IntoIterator<Item = String>) {
    let mut secrets = SECRETS.write().expect("nothing panics while it holds the secrets");
    let mut all = secrets.as_ref().map(|(known, _)| known.clone()).unwrap_or_default();
    let mut new: BTreeSet<_> = values.into_iter().flat_map(|value| forms_of(value.as_ref())).collect();
    new.retain(|form| !all.contains(form));
    if new.is_empty() {
        return;
    }
    let finder = finder_of(&new);
    for text in public {
        for found in finder.find_overlapping_iter(&text) {
            new.remove(&text[found.range()]);
        }
    }
    all.extend(new);
    *secrets = Some((all.clone(), finder_of(&all)));
}

pub fn has_secrets() -> bool {
    SECRETS.read().is_ok_and(|secrets| secrets.is_some())
}

pub fn masked(text: &str) -> String {
    let secrets = SECRETS.read().expect("nothing panics while it holds the secrets");
    secrets.as_ref().map_or_else(|| text.to_owned(), |(_, finder)| without(finder, text))
}

/// Also hides what merely looks like a credential. A saved test must keep such a literal, but no model needs it.
pub(crate) fn masked_for_a_model(text: &str) -> String {
    masked(&without(&finder_of(credentials_in_code(text)), text))
}

fn forms_of(value: &str) -> Vec<String> {
    let is_word = value.chars().all(|letter| letter.is_ascii_alphanumeric() || "+/_-=".contains(letter));
    if is_word && looks_random(value) && (2 * PART_BYTES..LONGEST_IN_PARTS).contains(&value.len()) {
        return (PART_BYTES..=value.len()).map(|end| value[end - PART_BYTES..end].to_owned()).collect();
    }
    vec![value.to_owned(), value.escape_debug().to_string()]
}

fn finder_of(values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> AhoCorasick {
    AhoCorasick::new(values).expect("the values come from files of bounded size")
}

fn without(finder: &AhoCorasick, text: &str) -> String {
    let mut ranges: Vec<_> = finder.find_overlapping_iter(text).map(|found| found.range()).collect();
    ranges.sort_by_key(|range| range.start);
    let (mut shown, mut done) = (String::new(), 0);
    for range in ranges {
        if range.start >= done {
            shown.extend([&text[done..range.start], MASK]);
        }
        done = done.max(range.end);
    }
    shown + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_masked_even_when_shortened_unless_it_is_public() {
        keep_secret(["q8Zr41mmT0pLx77vBn3Kd9Yw", "db.example"], ["host = 'db.example'".to_owned()]);
        assert_eq!(masked("'q8Zr41mmT0pL...Lx77vBn3Kd9Yw' at db.example"), "'[masked]...[masked]' at db.example");
    }
}
