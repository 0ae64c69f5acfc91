//! Files that can be read, wherever they are kept. No path and no link leads a read outside them.

pub(crate) mod folder;
pub(crate) mod listing;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use camino::Utf8PathBuf;
use itertools::Itertools;

use self::folder::Folder;

pub(crate) const MAX_READ_BYTES: u64 = 64 << 20;
/// Asking for several at once is far quicker, and they are all in memory together.
const READ_AT_ONCE: usize = 50;

/// Bytes as text, the same with or without a byte-order mark or CRLF.
pub fn decode(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

#[derive(Clone)]
pub struct Tree(pub(crate) Arc<dyn TreeSource>);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum EntryKind {
    File,
    Folder,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

pub(crate) trait TreeSource: Send + Sync {
    fn kind(&self, path: &Path, follows_link: bool) -> Option<EntryKind>;
    /// Sorted.
    fn all(&self, kind: EntryKind) -> Vec<PathBuf>;
    fn names(&self, dir: &Path) -> Vec<String>;
    fn read(&self, paths: &[&Path]) -> Vec<Option<Vec<u8>>>;
    /// Copies `top` and all below it to the same place in `into`, but only what is `wanted`.
    fn copy(&self, top: &Path, into: &Folder, wanted: &dyn Fn(&Path) -> bool) -> io::Result<()>;

    fn read_error(&self) -> Option<&str> {
        None
    }
}

impl Tree {
    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.0.kind(path.as_ref(), false).is_some()
    }

    pub fn is_file(&self, path: impl AsRef<Path>) -> bool {
        self.0.kind(path.as_ref(), true) == Some(EntryKind::File)
    }

    pub fn is_link(&self, path: impl AsRef<Path>) -> bool {
        self.0.kind(path.as_ref(), false) == Some(EntryKind::Link)
    }

    pub(crate) fn is_dir(&self, path: impl AsRef<Path>) -> bool {
        self.0.kind(path.as_ref(), true) == Some(EntryKind::Folder)
    }

    /// The bytes of an ordinary file. A pipe, a huge file and a link that leads outside all count as missing.
    pub fn bytes(&self, path: impl AsRef<Path>) -> Option<Vec<u8>> {
        self.0.read(&[path.as_ref()]).pop()?
    }

    pub fn text(&self, path: impl AsRef<Path>) -> Option<String> {
        self.bytes(path).map(|bytes| decode(&bytes))
    }

    /// `None` if the file is missing or broken.
    pub(crate) fn toml<T: serde::de::DeserializeOwned>(&self, path: impl AsRef<Path>) -> Option<T> {
        toml::from_str(&self.text(path)?).ok()
    }

    /// The same for many files, leaving out those that are missing.
    pub fn texts(&self, paths: impl IntoIterator<Item = Utf8PathBuf>) -> impl Iterator<Item = (Utf8PathBuf, String)> {
        let read = paths.into_iter().batching(|paths| {
            let some = paths.take(READ_AT_ONCE).collect_vec();
            let contents = self.0.read(&some.iter().map(|path| path.as_std_path()).collect_vec());
            (!some.is_empty()).then(|| some.into_iter().zip(contents))
        });
        read.flatten().filter_map(|(path, bytes)| Some((path, decode(&bytes?))))
    }

    /// Every ordinary file with a UTF-8 name, sorted.
    pub fn files(&self) -> Vec<Utf8PathBuf> {
        self.0.all(EntryKind::File).into_iter().filter_map(|path| path.try_into().ok()).collect()
    }

    /// The links that lead outside, or nowhere.
    pub(crate) fn broken_links(&self) -> Vec<PathBuf> {
        self.0.all(EntryKind::Link).into_iter().filter(|link| self.0.kind(link, true).is_none()).collect()
    }

    /// The names of what is directly in `dir`, sorted.
    pub fn names(&self, dir: impl AsRef<Path>) -> Vec<String> {
        self.0.names(dir.as_ref())
    }

    /// Why a file that is there could not be read, and so was taken for missing.
    pub fn read_error(&self) -> Option<&str> {
        self.0.read_error()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_the_same_however_it_was_saved() {
        assert_eq!(decode(b"\xef\xbb\xbfone\r\ntwo\r\n"), "one\ntwo\n");
    }
}
