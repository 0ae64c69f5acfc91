//! Whether the change's own tests declare a verified failure to be meant.

use breaker_change::{Change, Side, TestCode};
use breaker_runners::{Failure, FailureKind, Run};
use camino::Utf8Path;
use itertools::Itertools;

use crate::record::{CandidateSource, Record, RecordedCandidate};
use crate::review::change::ReviewedChange;

pub(super) fn asserted_by(test: &str, file: &Utf8Path) -> String {
    format!("the change's `{test}` in {file} asserts the new result")
}

/// Anything but a failed assertion, or an error that the project raises on purpose.
pub(super) fn is_a_crash(change: &Change, Failure { kind, origin, .. }: &Failure) -> bool {
    let FailureKind::Raised { error } = kind else { return true };
    let is_on_purpose =
        |text: &str| text.split(|letter: char| !letter.is_alphabetic()).any(|word| matches!(word, "raise" | "throw"));
    let is_accidental = origin.as_ref().is_some_and(|place| {
        let text = change.head.text(&place.file).unwrap_or_default();
        !text.lines().nth((place.line as usize).saturating_sub(1)).is_some_and(is_on_purpose)
    });
    // That is how a test among others is stopped.
    is_accidental || error == "StillRunning"
}

/// The words for why it is declared.
pub(crate) fn declaration_of(change: &ReviewedChange, record: &Record, recorded: &RecordedCandidate) -> Option<String> {
    let failure = recorded.runs.head.first().and_then(Run::failure);
    if failure.is_some_and(|failure| is_a_crash(change, failure)) {
        return None;
    } else if let CandidateSource::Own { declared, .. } = &recorded.source {
        return declared.clone();
    }
    let test = recorded.candidate.test.as_ref().filter(|_| failure.is_some())?;
    let code = TestCode::of(&test.path, &test.code, Some(&test.name));
    let own = record.journal.own_tests().flat_map(|own| &own.tests).filter(|own| own.asserts_a_new_result);
    let names_by_file = own.map(|own| (&own.file, own.name.as_str())).into_group_map();
    names_by_file.into_iter().sorted().find_map(|(file, names)| {
        let name = code.first_with_its_call(file, &change.head.text(file).unwrap_or_default(), &names)?;
        let [old, new] = [Side::Base, Side::Head].map(|side| change.test_code(side, file, None));
        old.asserts_no_more_than(&new).then(|| asserted_by(name, file))
    })
}
