//! What became of a test that passed on base.

use std::collections::BTreeSet;

use breaker_change::{Change, Side, TestCode};
use breaker_runners::{Language, Outcome, TestResult};

use super::declared::{asserted_by, is_a_crash};
use super::results::OwnTestResults;

#[derive(Debug)]
pub(super) enum OldTestStatus<'a> {
    Passes,
    /// Only a name or a signature changed, and this is head's copy, which passes.
    Replaced(&'a TestResult<String>),
    /// It was deleted with the private code that it tested.
    Retired,
    /// The change may have broken it. The words say why that is declared.
    MayBeBroken {
        declared: Option<String>,
    },
    /// Why nothing can be said of it, to follow "these tests".
    Unknown(&'static str),
}

pub(super) struct OldTestComparer<'a> {
    change: &'a Change,
    results: &'a OwnTestResults,
    lost_names: BTreeSet<String>,
    lost_public_names: BTreeSet<String>,
    /// The lost names, and those that may have taken their places.
    exchanged_names: BTreeSet<String>,
    new_signatures: Vec<&'a str>,
}

impl<'a> OldTestComparer<'a> {
    pub(super) fn new(change: &'a Change, results: &'a OwnTestResults) -> Self {
        let (lost_names, lost_public_names) = (change.lost_names(), change.lost_public_names());
        let exchanged_names = lost_names.iter().cloned().chain(change.names_only_on(Side::Head)).collect();
        Self {
            change,
            results,
            exchanged_names,
            lost_names,
            lost_public_names,
            new_signatures: change.new_signatures(),
        }
    }

    /// `old` passed on base, and its group was run on head.
    pub(super) fn status_of(&self, target: &str, old: &TestResult<String>) -> OldTestStatus<'a> {
        let outcome = self.results.old_on_head.test(target, &old.name).map(|test| &test.outcome);
        match outcome {
            Some(outcome) if outcome.is_a_pass() => return OldTestStatus::Passes,
            Some(outcome) if outcome.is_skipped() => {
                return OldTestStatus::Unknown("pass on base, and are skipped on head");
            }
            _ => {}
        }
        let (code, copy) = (self.code_of(Side::Base, old), self.copy_of(target, old));
        let names = || self.lost_names.iter().map(String::as_str).chain(self.new_signatures.iter().copied());
        let is_about_a_name = match outcome {
            Some(Outcome::Failed(failure)) => {
                let says = |name| {
                    failure
                        .message
                        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                        .any(|word| word == name)
                };
                failure.is_a_mistake_in_the_test() && names().any(says)
                    || !is_a_crash(self.change, failure)
                        && copy.is_some_and(|new| {
                            code.differs_only_in_calls_of(&self.code_of(Side::Head, new), &self.new_signatures)
                        })
            }
            _ => self.change.alters_declarations(),
        };
        match (copy, outcome) {
            (Some(new), _) if is_about_a_name && new.outcome.is_a_pass() => self.status_beside(&code, new),
            (None, _) if is_about_a_name && self.is_deleted(target, old) => self.status_once_deleted(&code),
            (_, Some(Outcome::Failed(failure))) if !is_a_crash(self.change, failure) => {
                OldTestStatus::MayBeBroken { declared: self.update_of(target, old, &code, &failure.message) }
            }
            _ => OldTestStatus::MayBeBroken { declared: None },
        }
    }

    /// Base's copy cannot run on head, so only its code can show what head's has lost.
    fn status_beside(&self, code: &TestCode, new: &'a TestResult<String>) -> OldTestStatus<'a> {
        let assertions = |code: &TestCode| code.assertions_without(&self.exchanged_names, &self.new_signatures);
        let (old, newer) = (assertions(code), assertions(&self.code_of(Side::Head, new)));
        if old.is_part_of(&newer) {
            OldTestStatus::Replaced(new)
        } else if old.is_updated_by(&newer) {
            OldTestStatus::MayBeBroken { declared: Some(asserted_by(&new.name, &new.file)) }
        } else {
            OldTestStatus::Unknown("do not run on head as base has them, and head's copies assert something else")
        }
    }

    fn status_once_deleted(&self, code: &TestCode) -> OldTestStatus<'a> {
        let mut changed =
            self.change.changed_lines().iter().filter_map(|line| line.function).map(|at| &self.change.symbols[at].name);
        match self.lost_public_names.iter().find(|name| code.mentions(name)) {
            _ if changed.any(|name| name.rsplit(['.', ':']).next().is_some_and(|name| code.mentions(name))) => {
                OldTestStatus::Unknown("are deleted, do not run on head, and tested changed code that is still there")
            }
            Some(item) => OldTestStatus::MayBeBroken {
                declared: Some(format!("the change deletes this test, and `{item}`, which it tested")),
            },
            None if self.lost_names.iter().any(|name| code.mentions(name)) => OldTestStatus::Retired,
            None => OldTestStatus::Unknown("are deleted, and do not run on head"),
        }
    }

    fn code_of(&self, side: Side, test: &TestResult<String>) -> TestCode {
        self.change.test_code(side, &test.file, Some(&test.name))
    }

    /// Head's test of that name, or a new one that differs only in the groups and modules before its name.
    fn copy_of(&self, target: &str, old: &TestResult<String>) -> Option<&'a TestResult<String>> {
        let last = |name: &str| name.rsplit(':').next().map(str::to_owned);
        let has_moved = |(there, new): &(&str, &TestResult<String>)| {
            last(&new.name) == last(&old.name) && self.results.old_on_base.test(there, &new.name).is_none()
        };
        let same = self.results.on_head().find(|(there, new)| *there == target && new.name == old.name);
        same.or_else(|| self.results.on_head().find(has_moved)).map(|(_, new)| new)
    }

    /// As opposed to being in a group that does not load on head.
    fn is_deleted(&self, target: &str, old: &TestResult<String>) -> bool {
        let on_head = self.results.new_on_head.0.get(target).or(self.results.old_on_head.0.get(target));
        !self.change.head.exists(&old.file)
            || on_head.is_some_and(|run| !run.tests.is_empty())
            || !self
                .change
                .head
                .text(&old.file)
                .unwrap_or_default()
                .contains(old.name.rsplit([':', '.', ' ']).next().unwrap_or_default())
    }

    /// The words for a test of head's that expects of the same calls what only head gives.
    fn update_of(&self, target: &str, old: &TestResult<String>, code: &TestCode, message: &str) -> Option<String> {
        let OwnTestResults { old_on_base, new_on_head, new_on_base, .. } = self.results;
        let is_its_update = |new: &&TestResult<String>| {
            let is_related = new.name == old.name || old_on_base.test(target, &new.name).is_none();
            let is_new =
                new.outcome.is_a_pass() && new_on_base.0.contains_key(target) && !new_on_base.passes(target, &new.name);
            is_related && is_new && self.updates(code, old, new, message)
        };
        let new = new_on_head.0.get(target)?.tests.iter().find(is_its_update)?;
        Some(asserted_by(&new.name, &new.file))
    }

    /// What an unedited test expects stands elsewhere in its file, or else in a snapshot.
    fn updates(&self, code: &TestCode, old: &TestResult<String>, new: &TestResult<String>, message: &str) -> bool {
        let newer = self.code_of(Side::Head, new);
        if *code != newer {
            return code.is_updated_by(&newer);
        }
        let (file, newer) =
            (self.change.test_code(Side::Base, &old.file, None), self.change.test_code(Side::Head, &new.file, None));
        let alters_data = || self.change.test_files_of(Side::Base).keys().any(|path| Language::of(path).is_none());
        if file == newer {
            alters_data() && !TestCode::speaks_of_a_refusal(message)
        } else {
            file.is_updated_by(&newer)
        }
    }
}
