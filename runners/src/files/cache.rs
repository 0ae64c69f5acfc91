//! What lasts between reviews, and how much of it. Any part may go at any time that no review is using it.
//!
//! No change can poison what a fetch installed: it is saved straight after the fetch, before anybody's code has run,
//! under a hash of all that the fetch read, and it is only ever copied out.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::tree::folder::Folder;

/// Measuring takes seconds, so it is done only after a review has left this file.
const GROWN: &str = "grown";

pub(crate) fn key(inputs: &impl serde::Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::to_vec(inputs).expect("plain data serialises")))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum CacheSection {
    /// What package managers keep of what they download.
    Downloads,
    /// What a fetch installed, for each lock file.
    Installed,
    /// Compiled dependencies for each lock file, and what a compiler remembers of each base.
    Built,
}

pub struct Cache {
    dir: PathBuf,
    /// Shared by every review that is running.
    lock: File,
}

pub struct CacheEntry {
    pub section: CacheSection,
    pub bytes: u64,
    path: PathBuf,
    used: Option<SystemTime>,
}

impl Cache {
    pub fn open(dir: &Path) -> io::Result<Self> {
        // Private packages end up here. Sandboxes reach what is below through mounts.
        std::os::unix::fs::DirBuilderExt::mode(fs::DirBuilder::new().recursive(true), 0o700).create(dir)?;
        let lock = File::create(dir.join("lock"))?;
        lock.lock_shared()?;
        Ok(Self { dir: dir.to_owned(), lock })
    }

    /// An entry's path. Asking for it counts as using it.
    pub(crate) fn entry(&self, section: CacheSection, key: &str) -> PathBuf {
        let path = self.dir.join(section.to_string()).join(key);
        let _ = File::open(&path).and_then(|folder| folder.set_modified(SystemTime::now()));
        path
    }

    pub(crate) fn note_growth(&self) {
        let _ = File::create(self.dir.join(GROWN));
    }

    pub fn has_grown(&self) -> bool {
        self.dir.join(GROWN).exists()
    }

    /// The most recently used first.
    pub fn entries(&self) -> Vec<CacheEntry> {
        let of_section = |section: &CacheSection| {
            let (section, found) = (*section, self.dir.join(section.to_string()).read_dir());
            found.into_iter().flatten().flatten().map(move |entry| {
                let files = WalkDir::new(entry.path()).into_iter().flatten();
                CacheEntry {
                    section,
                    bytes: files.filter_map(|file| file.path().symlink_metadata().ok()).map(|file| file.len()).sum(),
                    used: entry.metadata().and_then(|metadata| metadata.modified()).ok(),
                    path: entry.path(),
                }
            })
        };
        let all = <CacheSection as strum::VariantArray>::VARIANTS.iter().flat_map(of_section);
        all.sorted_by_key(|entry| std::cmp::Reverse(entry.used)).collect()
    }

    /// Removes what was used longest ago, until the rest fits. Returns the bytes freed, or `None` if a review is
    /// running, from under which nothing may be taken.
    pub fn trim(&self, limit_bytes: u64) -> io::Result<Option<u64>> {
        self.lock.unlock()?;
        if self.lock.try_lock().is_err() {
            return Ok(None);
        }
        let (mut total, mut freed) = (0, 0);
        for entry in self.entries() {
            total += entry.bytes;
            if total > limit_bytes || limit_bytes == 0 {
                // Half an entry must never be taken for a whole one.
                let removed = entry.path.with_file_name(format!("doomed-{:x}", fastrand::u64(..)));
                fs::rename(&entry.path, &removed).and_then(|()| fs::remove_dir_all(removed))?;
                freed += entry.bytes;
            }
        }
        let _ = fs::remove_file(self.dir.join(GROWN));
        self.lock.unlock().map(|()| Some(freed))
    }
}

/// Some paths of one of an environment's folders.
#[derive(Clone)]
pub(crate) struct CachedPaths {
    pub label: &'static str,
    pub folder: Folder,
    pub paths: Vec<PathBuf>,
}

/// Copies an entry out. Returns whether there was one.
pub(crate) fn restore(entry: &Path, into: &[CachedPaths]) -> io::Result<bool> {
    if !entry.is_dir() {
        return Ok(false);
    }
    for cached in into {
        cached.folder.copy_tree_from(&*Folder::create(entry.join(cached.label))?, Path::new(""))?;
    }
    Ok(true)
}

/// Copies an entry in. It appears whole or not at all, so two runs at once do no harm.
pub(crate) fn save(entry: &Path, from: &[CachedPaths]) -> io::Result<()> {
    let section = Folder::create(entry.parent().unwrap_or(entry))?;
    let draft = tempfile::Builder::new().prefix("draft-").tempdir_in(section.path())?;
    for cached in from {
        let copy = Folder::create(draft.path().join(cached.label))?;
        let mut present = cached.paths.iter().filter(|path| cached.folder.exists(path));
        present.try_for_each(|path| copy.copy_tree_from(&cached.folder, path))?;
    }
    std::fs::rename(draft.path(), entry)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn what_was_used_longest_ago_goes_first_and_never_during_a_review() {
        let scratch = tempfile::tempdir().unwrap();
        let cache = Cache::open(scratch.path()).unwrap();
        for (age, name) in [(3, "reused"), (2, "old"), (1, "new")] {
            let entry = Folder::create(cache.entry(CacheSection::Built, name)).unwrap();
            entry.write("file", vec![0; 100_000]).unwrap();
            File::open(entry.path()).unwrap().set_modified(SystemTime::now() - Duration::from_secs(age * 60)).unwrap();
        }
        cache.entry(CacheSection::Built, "reused");

        let review = Cache::open(scratch.path()).unwrap();
        assert_eq!(cache.trim(0).unwrap(), None);
        review.lock.unlock().unwrap();
        assert!(cache.trim(250_000).unwrap() >= Some(100_000));
        let left = cache.entries().into_iter().map(|entry| entry.path.file_name().unwrap().to_owned()).collect_vec();
        assert_eq!(left, ["reused", "new"]);
    }
}
