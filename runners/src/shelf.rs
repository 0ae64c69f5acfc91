//! Keeps what a fetch installed, so that the same dependencies are installed only once.
//!
//! No change can poison it: an entry is copied in straight after a fetch, before anybody's code has run, under a hash
//! of all that the fetch read, and it is only ever copied out.

use std::io;
use std::path::{Path, PathBuf};

use crate::Folder;

/// Some paths of one of an environment's folders.
#[derive(Clone)]
pub(crate) struct CachedPaths {
    pub label: &'static str,
    pub folder: Folder,
    pub paths: Vec<PathBuf>,
}

/// Returns whether there was such an entry.
pub(crate) fn take(entry: &Path, into: &[CachedPaths]) -> io::Result<bool> {
    if !entry.is_dir() {
        return Ok(false);
    }
    for cached in into {
        cached.folder.copy_tree_from(&*Folder::create(entry.join(cached.label))?, Path::new(""))?;
    }
    Ok(true)
}

/// An entry appears whole or not at all, so two runs at once do no harm.
pub(crate) fn put(entry: &Path, from: &[CachedPaths]) -> io::Result<()> {
    let shelf = Folder::create(entry.parent().unwrap_or(entry))?;
    let draft = tempfile::Builder::new().prefix("draft-").tempdir_in(shelf.path())?;
    for cached in from {
        let copy = Folder::create(draft.path().join(cached.label))?;
        let mut present = cached.paths.iter().filter(|path| cached.folder.exists(path));
        present.try_for_each(|path| copy.copy_tree_from(&cached.folder, path))?;
    }
    std::fs::rename(draft.path(), entry)
}
