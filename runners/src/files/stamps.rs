//! What a folder looks like at one moment, so that a later look shows what has been touched.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::WalkDir;

#[derive(Default, PartialEq)]
pub(crate) struct FolderStamps(HashMap<PathBuf, Stamp>);

#[derive(PartialEq)]
enum Stamp {
    Folder,
    /// The change time, which a process cannot set back.
    File {
        inode: u64,
        changed: (i64, i64),
    },
}

impl FolderStamps {
    /// Leaves out each path that is not `wanted`, and all below it.
    pub(crate) fn of(folder: &Path, wanted: impl Fn(&Path) -> bool) -> Self {
        let mut stamps = Self::default();
        stamps.add(folder, WalkDir::new(folder).min_depth(1), wanted);
        stamps
    }

    /// Looks again at one path only, with what is below it and the folders that hold it.
    pub(crate) fn renew(&mut self, folder: &Path, path: &Path, wanted: impl Fn(&Path) -> bool) {
        if self.0.remove(path) == Some(Stamp::Folder) {
            self.0.retain(|known, _| !known.starts_with(path));
        }
        self.add(folder, WalkDir::new(folder.join(path)).follow_root_links(false), &wanted);
        for above in path.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty()) {
            self.add(folder, WalkDir::new(folder.join(above)).follow_root_links(false).max_depth(0), &wanted);
        }
    }

    fn add(&mut self, folder: &Path, walk: WalkDir, wanted: impl Fn(&Path) -> bool) {
        let entries = walk.into_iter().filter_entry(|entry| wanted(entry.path()));
        self.0.extend(entries.flatten().filter_map(|entry| {
            let stamp = if entry.file_type().is_dir() {
                Stamp::Folder
            } else {
                let metadata = entry.path().symlink_metadata().ok()?;
                Stamp::File { inode: metadata.ino(), changed: (metadata.ctime(), metadata.ctime_nsec()) }
            };
            Some((entry.path().strip_prefix(folder).ok()?.to_owned(), stamp))
        }));
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys()
    }

    /// What was added, changed or removed, each folder before what is in it.
    pub(crate) fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a PathBuf> {
        self.paths().chain(other.paths()).filter(|path| self.0.get(*path) != other.0.get(*path)).sorted().dedup()
    }
}
