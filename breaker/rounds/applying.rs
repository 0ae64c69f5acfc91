//! Saves the fixes as patches and, with `--apply`, writes them. No other code writes to the user's files.

use std::io::{self, ErrorKind, Write};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::models::RoundModels;
use super::private_copy::PrivateCopy;
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::git::FileEdits;
use crate::record::{ChoiceAfterStop, Record, RoundEvent, RoundsEnd, StopReason};
use crate::terminal::some_of;

/// One file that is to change.
struct FileReplacement {
    name: Utf8PathBuf,
    home: Utf8PathBuf,
    old: Option<String>,
    new: Option<String>,
}

pub(super) fn save_patches(copy: &PrivateCopy, record: &Record) -> Result<(), Fatal> {
    for (number, round) in (1..).zip(&record.journal.rounds.all).filter(|(_, round)| !round.is_inherited) {
        let mut files = round.files.clone();
        for attempt in round.attempts.iter().filter(|attempt| !attempt.files.is_empty()) {
            let before = files.clone();
            files.extend(attempt.files.clone());
            record.save(attempt.patch_name(number, &round.attempts), &copy.patch(&before, &files))?;
        }
    }
    match copy.patch(&FileEdits::new(), &record.journal.rounds.files()) {
        whole if whole.is_empty() && !copy.request.method.fixes => Ok(()),
        whole => record.save("fix.patch", &whole).map(drop),
    }
}

pub(super) fn apply_fixes(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    end: RoundsEnd,
) -> Result<(), Fatal> {
    let is_settled = match record.journal.rounds.current().choice {
        Some(choice) => choice != ChoiceAfterStop::Escalate,
        None => matches!(end, RoundsEnd::Stopped(StopReason::Approved | StopReason::Stalled | StopReason::Quit)),
    };
    if !copy.settings.apply || !is_settled || record.journal.rounds.applied == record.journal.rounds.files() {
        return Ok(());
    }
    if record.journal.rounds.standing_rounds().last().is_some_and(|round| round.is_inherited) {
        let patch = record.dir.join("fix.patch");
        record.add_gap(GapKind::Unfinished, format!("nothing was applied, because going back to an earlier run's round undoes your own edits. {patch} does that"));
        return Ok(());
    }
    let (files, applied) = (record.journal.rounds.files(), &record.journal.rounds.applied);
    let planned = files.keys().merge(applied.keys()).dedup().map(|name| plan_replacement(copy, name, applied, &files));
    let (replacements, changed): (Vec<_>, Vec<_>) = planned.partition_result();
    if !changed.is_empty() {
        let (changed, patch) = (some_of(changed), record.dir.join("fix.patch"));
        record.add_gap(
            GapKind::Unfinished,
            format!(
                "nothing was applied, because you have changed {changed} since the run began. The fixes are in {patch}"
            ),
        );
        return Ok(());
    }
    let replacements = replacements.into_iter().flatten().collect_vec();
    for FileReplacement { name, old, .. } in &replacements {
        let inside: Utf8PathBuf = name.components().filter(|part| matches!(part, Utf8Component::Normal(_))).collect();
        let backup = Utf8Path::new("backup").join(inside);
        // After an earlier --apply, the file is no longer the user's own.
        if let Some(old) = old.as_ref().filter(|_| !applied.contains_key(name)) {
            record.save(backup, old)?;
        }
    }
    for replacement in &replacements {
        replacement.make().map_err(|error| Fatal::cannot(format!("write {}", replacement.home), error))?;
    }
    record.add_round_event(models, RoundEvent::Applied)
}

/// `None` if the file is as it should be, as after a crash half way. `Err` names one that the user has changed.
fn plan_replacement(
    copy: &PrivateCopy,
    name: &Utf8Path,
    from: &FileEdits,
    to: &FileEdits,
) -> Result<Option<FileReplacement>, Utf8PathBuf> {
    let file = copy.request.named_files.iter().find(|file| file.name == name && !copy.request.mode.is_about_code());
    let home = file.and_then(|file| file.home.clone()).unwrap_or(copy.header.repository.join(name));
    // Every home was free of links when the run began.
    let on_disk = match std::fs::read_to_string(&home) {
        _ if home.ancestors().any(Utf8Path::is_symlink) => return Err(name.into()),
        Ok(text) => Some(text),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(_) => return Err(name.into()),
    };
    let [expected, new] = [from, to].map(|files| copy.text_in(files, name).unwrap_or_default());
    // Git may keep with plain line ends what it checks out with CRLF.
    let with_crlf = |text: &Option<String>| text.as_ref().map(|text| text.replace("\r\n", "\n").replace('\n', "\r\n"));
    let new = match on_disk {
        _ if on_disk == new => return Ok(None),
        _ if on_disk == expected => new,
        _ if on_disk == with_crlf(&new) => return Ok(None),
        _ if on_disk == with_crlf(&expected) => with_crlf(&new),
        _ => return Err(name.into()),
    };
    Ok(Some(FileReplacement { name: name.into(), home, old: on_disk, new }))
}

impl FileReplacement {
    /// The file is whole at every moment, and keeps its permissions.
    fn make(&self) -> io::Result<()> {
        let (Some(new), Some(dir)) = (&self.new, self.home.parent()) else { return std::fs::remove_file(&self.home) };
        std::fs::create_dir_all(dir)?;
        let usual = std::os::unix::fs::PermissionsExt::from_mode(0o666);
        let mut draft = tempfile::Builder::new().prefix(".breaker-").permissions(usual).tempfile_in(dir)?;
        draft.write_all(new.as_bytes())?;
        if let Ok(metadata) = self.home.metadata() {
            draft.as_file().set_permissions(metadata.permissions())?;
        }
        draft.as_file().sync_all()?;
        Ok(draft.persist(&self.home).map(drop)?)
    }
}
