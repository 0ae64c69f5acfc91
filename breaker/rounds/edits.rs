//! What a fixer's edits make of the private copy, and where they may not go.

use breaker_change::{ChangedFile, FileRole, is_same_code, looks_secret};
use breaker_models::MASK;
use breaker_personas::FixerAnswer;
use breaker_runners::{RepoPath, TestExport};
use camino::{Utf8Path, Utf8PathBuf};

use super::items::{OpenItem, counterexamples};
use super::private_copy::{CopyView, PrivateCopy};
use crate::git::FileEdits;
use crate::record::{Record, RecordHeader};

/// The files that differ afterwards, or why the edits are refused. They are taken all or none.
pub(super) fn apply_edits(
    copy: &PrivateCopy,
    record: &Record,
    fix: &FixerAnswer,
    view: &CopyView,
) -> Result<FileEdits, String> {
    let before = record.journal.rounds.files();
    let mut after = before.clone();
    for edit in &fix.edits {
        let path = editable(copy, record, &edit.file, view)?;
        let text = copy.text_in(&after, &path)?;
        // Whether `old` matches would tell a model what the file holds.
        if looks_secret(&path, text.as_deref().unwrap_or_default()) {
            return Err(format!("{path} looks like a secret, or is untracked and not source"));
        } else if after.keys().any(|other| *other != path && (other.starts_with(&path) || path.starts_with(other))) {
            return Err(format!("{path} would be a file and a folder at once"));
        }
        let new = edit.applied_to(text.as_deref())?;
        if new.matches(MASK).count() > text.unwrap_or_default().matches(MASK).count() {
            return Err(format!("it would write {MASK} into {path}, in place of a value that no model is shown"));
        }
        after.insert(path, Some(new));
    }
    after.retain(|path, text| copy.text_in(&before, path).as_ref() != Ok(text));
    if after.is_empty() { Err("its edits change nothing".to_owned()) } else { Ok(after) }
}

fn editable(copy: &PrivateCopy, record: &Record, file: &str, view: &CopyView) -> Result<Utf8PathBuf, String> {
    let Some((review, repository)) = view.review.as_ref().zip(copy.repository.as_ref()) else {
        let named = copy.request.named_files.iter().find(|named| named.name == file.trim_start_matches("./"));
        return named
            .map(|file| file.name.clone())
            .ok_or_else(|| format!("{file} is not among the files that you named"));
    };
    let path =
        file.parse::<RepoPath>().map_err(|_| format!("{file:?} is outside the repository, or in .git"))?.to_path_buf();
    let adopted = record.journal.rounds.all.iter().flat_map(|round| &round.attempts).flat_map(|done| &done.tests);
    if adopted.into_iter().any(|test| *test == path) || counterexamples(record).iter().any(|test| *test.path == path) {
        return Err(format!("{path} is a counterexample, which no fix may touch"));
    }
    let RecordHeader { snapshot, config, .. } = &copy.header;
    let is_reviewed = snapshot.path.as_ref().is_none_or(|target| path.starts_with(target))
        && !config.ignores(&path, &Default::default());
    if !is_reviewed && role_of(&path) == FileRole::Product {
        return Err(format!("{path} is outside what is reviewed, so nobody would look at the edit"));
    }
    match repository.obstacle_to(&review.record.header.snapshot.head, &path) {
        Some(obstacle) => Err(obstacle),
        None => Ok(path),
    }
}

/// The edits with the item's counterexample added to the project, and the files that hold that.
pub(super) fn with_its_test(
    copy: &PrivateCopy,
    item: &OpenItem,
    edited: &FileEdits,
    view: &CopyView,
) -> (FileEdits, Vec<Utf8PathBuf>) {
    let adopt = || {
        let (review, test) = view.review.as_ref().zip(item.test.as_ref())?;
        let files = edited.iter().filter_map(|(path, text)| Some((path.clone(), text.clone()?))).collect();
        let mut export = TestExport { tree: &review.change.head, files };
        let project = review.change.project_owning(test.anchor())?;
        let home = export.add(&project, test, item.is_by_probes).ok()?;
        let is_clear = copy.repository.as_ref()?.obstacle_to(&review.record.header.snapshot.head, &home).is_none();
        is_clear.then(|| (export.files.into_iter().map(|(path, text)| (path, Some(text))).collect(), vec![home]))
    };
    adopt().unwrap_or((edited.clone(), Vec::new()))
}

pub(super) fn changes_only_words(copy: &PrivateCopy, record: &Record, edited: &FileEdits) -> bool {
    let before = record.journal.rounds.files();
    edited.iter().all(|(path, new)| {
        let old = copy.text_in(&before, path).ok().flatten();
        role_of(path) == FileRole::Prose
            || old.zip(new.as_ref()).is_some_and(|(old, new)| is_same_code(path, &old, new))
    })
}

pub(crate) fn role_of(path: &Utf8Path) -> FileRole {
    ChangedFile { path: path.to_owned(), ..Default::default() }.role()
}
