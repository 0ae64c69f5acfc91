//! Private folders for copies of the code. Each goes when it is dropped or, after `kill -9`, when the next run starts.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Once;

use breaker_runners::Folder;

use crate::exit::Fatal;

const PREFIX: &str = "breaker-";
/// It is made only once the folder is locked. So a folder that has it, and is not locked, has lost its run.
const WORK: &str = "scratch-space";

pub(crate) struct ScratchFolder {
    work: PathBuf,
    _home: tempfile::TempDir,
    _lock: File,
}

impl ScratchFolder {
    pub(crate) fn new() -> Result<Self, Fatal> {
        static SWEEP: Once = Once::new();
        let make = || {
            let home =
                tempfile::Builder::new().prefix(PREFIX).permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
            let (lock, work) = (File::open(&home)?, home.path().join(WORK));
            lock.lock()?;
            fs::create_dir(&work)?;
            let owner = lock.metadata()?.uid();
            SWEEP.call_once(|| remove_abandoned(owner));
            Ok(Self { work, _home: home, _lock: lock })
        };
        make().map_err(no_room)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.work
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        empty(&self.work);
    }
}

/// After a signal, a copy may still be being made in there. It fails once its folder has gone.
fn empty(work: &Path) {
    const TRIES: usize = 10;
    let _ = Folder::create_for(work, None).map(|folder| (0..TRIES).any(|_| folder.empty().is_ok()));
}

pub(crate) fn no_room(error: io::Error) -> Fatal {
    Fatal::cannot("make a temporary folder (see TMPDIR)", error)
}

fn remove_abandoned(owner: u32) {
    for entry in std::env::temp_dir().read_dir().into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == owner)
            && entry.path().join(WORK).exists();
        if is_ours && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            empty(&entry.path().join(WORK));
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
