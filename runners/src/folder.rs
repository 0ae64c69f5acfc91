//! A folder that untrusted code has had its hands on. No link inside it can lead a read or a write outside.

use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use camino::Utf8PathBuf;
use cap_std::fs::{Dir, Permissions, PermissionsExt};
use itertools::Itertools;
use walkdir::WalkDir;

const MAX_READ_BYTES: u64 = 64 << 20;

/// Bytes as text, the same with or without a byte-order mark or CRLF.
pub fn decode(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

#[derive(Debug, Clone)]
pub struct Folder {
    path: PathBuf,
    dir: Arc<Dir>,
    /// The user that is given whatever is created here, when the sandbox runs as someone other than us.
    owner: Option<u32>,
}

impl Folder {
    /// Opens the folder, and creates it if it is missing.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::create_for(path, None)
    }

    pub(crate) fn create_for(path: impl AsRef<Path>, owner: Option<u32>) -> io::Result<Self> {
        std::fs::create_dir_all(&path)?;
        let path = std::fs::canonicalize(path)?;
        let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?.into();
        let folder = Self { path, dir, owner };
        folder.hand_over(Path::new(""))?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.dir.symlink_metadata(path).is_ok()
    }

    pub fn is_file(&self, path: impl AsRef<Path>) -> bool {
        self.dir.is_file(path)
    }

    pub fn is_link(&self, path: impl AsRef<Path>) -> bool {
        self.dir.symlink_metadata(path).is_ok_and(|metadata| metadata.is_symlink())
    }

    pub(crate) fn is_dir(&self, path: impl AsRef<Path>) -> bool {
        self.dir.is_dir(path)
    }

    /// The bytes of an ordinary file. A pipe, a huge file and a link that leads outside all count as missing.
    pub fn bytes(&self, path: impl AsRef<Path>) -> Option<Vec<u8>> {
        let metadata = self.dir.metadata(&path).ok()?;
        (metadata.is_file() && metadata.len() <= MAX_READ_BYTES).then(|| self.dir.read(path).ok())?
    }

    pub fn text(&self, path: impl AsRef<Path>) -> Option<String> {
        self.bytes(path).map(|bytes| decode(&bytes))
    }

    /// Every ordinary file with a UTF-8 name, sorted.
    pub fn files(&self) -> Vec<Utf8PathBuf> {
        WalkDir::new(&self.path)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
            .filter_map(|entry| Utf8PathBuf::from_path_buf(entry.relative_path().to_owned()).ok())
            .collect()
    }

    /// The links that lead outside, or nowhere.
    pub(crate) fn stray_links(&self) -> Vec<PathBuf> {
        let links = WalkDir::new(&self.path).into_iter().flatten().filter(|entry| entry.file_type().is_symlink());
        links.map(|link| link.relative_path().to_owned()).filter(|link| self.dir.metadata(link).is_err()).collect()
    }

    /// The names of what is directly in `dir`, sorted.
    pub fn names(&self, dir: impl AsRef<Path>) -> Vec<String> {
        let entries = self.dir.read_dir(Path::new(".").join(dir)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).sorted().collect()
    }

    /// Replaces whatever is at `path` with a file.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.replace(path.as_ref(), |path| self.dir.write(path, content))
    }

    pub(crate) fn write_from(&self, path: &Path, content: &mut impl io::Read) -> io::Result<()> {
        self.replace(path, |path| io::copy(content, &mut self.dir.create(path)?).map(drop))
    }

    pub fn link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) -> io::Result<()> {
        self.replace(path.as_ref(), |path| self.dir.symlink_contents(target, path))
    }

    pub fn make_executable(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.dir.set_permissions(path, Permissions::from_mode(0o755))
    }

    /// Copies one file, link or empty folder from the same path in `source`.
    pub(crate) fn copy_from(&self, source: &Folder, path: &Path) -> io::Result<()> {
        let metadata = source.dir.symlink_metadata(path)?;
        if metadata.is_symlink() {
            self.link(path, source.dir.read_link_contents(path)?)
        } else if metadata.is_dir() {
            self.create_dirs(path)
        } else {
            self.replace(path, |path| source.dir.copy(path, &self.dir, path).map(drop))
        }
    }

    /// Copies `path` and all below it, with the times by which compilers know that their work is fresh.
    pub(crate) fn copy_tree_from(&self, source: &Folder, path: &Path) -> io::Result<()> {
        self.copy_some_from(source, path, |_| true)
    }

    /// The same, for what this folder does not have yet.
    pub(crate) fn fill_from(&self, source: &Folder) -> io::Result<()> {
        self.copy_some_from(source, Path::new(""), |path| !self.exists(path))
    }

    fn copy_some_from(&self, source: &Folder, top: &Path, wanted: impl Fn(&Path) -> bool) -> io::Result<()> {
        for entry in WalkDir::new(source.path.join(top)).follow_root_links(false) {
            let entry = entry?;
            let (kind, path) = (entry.file_type(), entry.path().strip_prefix(&source.path).map_err(io::Error::other)?);
            if path.as_os_str().is_empty() || !wanted(path) {
                continue;
            } else if kind.is_file() {
                self.replace(path, |path| {
                    let (mut from, mut to) = (source.dir.open(path)?.into_std(), self.dir.create(path)?.into_std());
                    let metadata = from.metadata()?;
                    io::copy(&mut from, &mut to)?;
                    to.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(metadata.mode() & 0o755 | 0o600))?;
                    to.set_modified(metadata.modified()?)
                })?;
            } else if kind.is_dir() || kind.is_symlink() {
                self.copy_from(source, path)?;
            }
        }
        Ok(())
    }

    pub fn remove(&self, path: impl AsRef<Path>) -> io::Result<()> {
        match self.dir.symlink_metadata(&path) {
            Ok(metadata) if metadata.is_dir() => self.dir.remove_dir_all(path),
            Ok(_) => self.dir.remove_file(path),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn empty(&self) -> io::Result<()> {
        self.dir.entries()?.try_for_each(|entry| self.remove(entry?.file_name()))
    }

    fn replace(&self, path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        self.create_dirs(path.parent().unwrap_or(Path::new("")))?;
        self.remove(path)?;
        create(path)?;
        self.hand_over(path)
    }

    pub(crate) fn create_dirs(&self, path: &Path) -> io::Result<()> {
        if path.as_os_str().is_empty() || self.dir.is_dir(path) {
            return Ok(());
        }
        self.create_dirs(path.parent().unwrap_or(Path::new("")))?;
        self.dir.create_dir(path)?;
        self.hand_over(path)
    }

    /// Only called on what `dir` has just created, so the path is known to stay inside.
    fn hand_over(&self, path: &Path) -> io::Result<()> {
        self.owner.map_or(Ok(()), |owner| lchown(self.path.join(path), Some(owner), Some(owner)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_lead_nowhere_outside() {
        let scratch = tempfile::tempdir().unwrap();
        let outside = Folder::create(scratch.path().join("outside")).unwrap();
        outside.write("key", "secret").unwrap();
        let folder = Folder::create(scratch.path().join("inside")).unwrap();
        folder.link("absolute", outside.path()).unwrap();
        folder.link("relative", "../outside/key").unwrap();

        assert_eq!(folder.text("absolute/key"), None);
        assert_eq!(folder.text("relative"), None);
        assert!(folder.write("absolute/key", "spoilt").is_err());
        folder.write("relative", "replaces the link").unwrap();
        assert_eq!(outside.text("key").as_deref(), Some("secret"));
    }

    #[test]
    fn text_is_the_same_however_it_was_saved() {
        assert_eq!(decode(b"\xef\xbb\xbfone\r\ntwo\r\n"), "one\ntwo\n");
    }
}
