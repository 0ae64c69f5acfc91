//! `--apply`: the only code in breaker that writes to the user's files.

use std::io::{self, ErrorKind, Write};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::Consultation;
use crate::exit::Fatal;
use crate::git::FileEdits;
use crate::record::{ChoiceAfterStop, RoundEvent, StopReason};
use crate::terminal::some_of;

/// One file that is to change.
struct FileReplacement {
    name: Utf8PathBuf,
    home: Utf8PathBuf,
    old: Option<String>,
    new: Option<String>,
}

impl Consultation {
    pub(super) fn apply(&mut self) -> Result<(), Fatal> {
        let is_settled = match (self.stop, self.round().choice) {
            (_, Some(choice)) => choice != ChoiceAfterStop::Escalate,
            (stop, None) => matches!(stop, Some(StopReason::Approved | StopReason::Stalled | StopReason::Quit)),
        };
        if !self.settings().apply || !is_settled || self.rounds_journal().applied == self.rounds_journal().files() {
            return Ok(());
        }
        if self.rounds_journal().standing_rounds().last().is_some_and(|round| round.is_inherited) {
            let patch = self.record.dir.join("fix.patch");
            self.gaps.push(format!("nothing was applied, because going back to an earlier run's round undoes your own edits. {patch} does that"));
            return Ok(());
        }
        let (files, applied) = (self.rounds_journal().files(), &self.rounds_journal().applied);
        let planned = files.keys().merge(applied.keys()).dedup().map(|name| self.replacement(name, applied, &files));
        let (replacements, changed): (Vec<_>, Vec<_>) = planned.partition_result();
        if !changed.is_empty() {
            let (changed, patch) = (some_of(changed), self.record.dir.join("fix.patch"));
            self.gaps.push(format!(
                "nothing was applied, because you have changed {changed} since the run began. The fixes are in {patch}"
            ));
            return Ok(());
        }
        let replacements = replacements.into_iter().flatten().collect_vec();
        for FileReplacement { name, old, .. } in &replacements {
            let inside: Utf8PathBuf =
                name.components().filter(|part| matches!(part, Utf8Component::Normal(_))).collect();
            let backup = Utf8Path::new("backup").join(inside);
            // After an earlier --apply, the file is no longer the user's own.
            if let Some(old) = old.as_ref().filter(|_| !applied.contains_key(name)) {
                self.record.save(backup, old)?;
            }
        }
        for replacement in &replacements {
            replacement.make().map_err(|error| Fatal::cannot(format!("write {}", replacement.home), error))?;
        }
        self.minute(RoundEvent::Applied)
    }

    /// `None` if the file is as it should be, as after a crash half way. `Err` names one that the user has changed.
    fn replacement(
        &self,
        name: &Utf8Path,
        from: &FileEdits,
        to: &FileEdits,
    ) -> Result<Option<FileReplacement>, Utf8PathBuf> {
        let file = self.request.named_files.iter().find(|file| file.name == name && !self.request.mode.is_about_code());
        let home = file.and_then(|file| file.home.clone()).unwrap_or(self.record.header.repository.join(name));
        // Every home was free of links when the run began.
        let on_disk = match std::fs::read_to_string(&home) {
            _ if home.ancestors().any(Utf8Path::is_symlink) => return Err(name.into()),
            Ok(text) => Some(text),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(_) => return Err(name.into()),
        };
        let [expected, new] = [from, to].map(|files| self.text_in(files, name).unwrap_or_default());
        // Git may keep with plain line ends what it checks out with CRLF.
        let with_crlf =
            |text: &Option<String>| text.as_ref().map(|text| text.replace("\r\n", "\n").replace('\n', "\r\n"));
        let new = match on_disk {
            _ if on_disk == new => return Ok(None),
            _ if on_disk == expected => new,
            _ if on_disk == with_crlf(&new) => return Ok(None),
            _ if on_disk == with_crlf(&expected) => with_crlf(&new),
            _ => return Err(name.into()),
        };
        Ok(Some(FileReplacement { name: name.into(), home, old: on_disk, new }))
    }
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
