//! A folder that untrusted code has had its hands on. No link inside it can lead a read or a write outside.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use itertools::Itertools;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use walkdir::WalkDir;

use super::{EntryKind, MAX_READ_BYTES, Tree, TreeSource};

/// It is read as a `Tree`.
#[derive(Clone)]
pub struct Folder {
    disk: Arc<Disk>,
    tree: Tree,
    /// The user that is given whatever is created here, when the sandbox runs as someone other than us.
    owner: Option<u32>,
    /// Whether it is there for sandboxes, and is no folder of the user's.
    is_a_copy: bool,
}

struct Disk {
    path: PathBuf,
    dir: Dir,
}

impl std::ops::Deref for Folder {
    type Target = Tree;

    fn deref(&self) -> &Tree {
        &self.tree
    }
}

impl Folder {
    /// Opens the folder, and creates it if it is missing.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self { is_a_copy: false, ..Self::create_for(path, None)? })
    }

    /// The same, for a sandbox that runs as `owner`, or as us.
    pub fn create_for(path: impl AsRef<Path>, owner: Option<u32>) -> io::Result<Self> {
        std::fs::create_dir_all(&path)?;
        let path = std::fs::canonicalize(path)?;
        let disk = Arc::new(Disk { dir: Dir::open_ambient_dir(&path, cap_std::ambient_authority())?, path });
        let folder = Self { tree: Tree(disk.clone()), disk, owner, is_a_copy: true };
        folder.give_to_owner(Path::new(""))?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.disk.path
    }

    /// Replaces whatever is at `path` with a file.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.write_from(path.as_ref(), content.as_ref(), false).map(drop)
    }

    pub(crate) fn write_from(&self, path: &Path, mut content: impl Read, is_program: bool) -> io::Result<File> {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(if is_program { 0o777 } else { 0o666 });
        let mut file = self.replace(path, || self.disk.dir.open_with(path, &options))?.into_std();
        io::copy(&mut content, &mut file).map(|_| file)
    }

    pub(crate) fn link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) -> io::Result<()> {
        self.replace(path.as_ref(), || self.disk.dir.symlink_contents(&target, &path))
    }

    /// Copies `path` and all below it.
    pub(crate) fn copy_tree_from(&self, source: &Tree, path: &Path) -> io::Result<()> {
        source.0.copy(path, self, &|_| true)
    }

    /// The same, for what this folder does not have yet.
    pub(crate) fn fill_from(&self, source: &Tree) -> io::Result<()> {
        source.0.copy(Path::new(""), self, &|path| !self.exists(path))
    }

    /// Makes this folder and all in it anew, with the same contents. What `is_moved`, or cannot be read, stays as it is.
    pub(crate) fn remade(&self, is_moved: impl Fn(&Path) -> bool) -> io::Result<Self> {
        let (aside, now) = (self.path().with_extension("old"), SystemTime::now());
        std::fs::rename(self.path(), &aside)?;
        let (old, new) = (Self::create_for(&aside, self.owner)?, Self::create_for(self.path(), self.owner)?);
        let mut entries = WalkDir::new(&aside).min_depth(1).into_iter();
        while let Some(entry) = entries.next().transpose()? {
            let (kind, path) = (entry.file_type(), entry.relative_path());
            let readable = (kind.is_file() || kind.is_dir()) && !is_moved(path);
            match readable.then(|| old.disk.dir.open(path).ok()).flatten() {
                Some(original) if kind.is_dir() => {
                    let mode = original.into_std().metadata()?.mode();
                    new.create_dirs(path)?;
                    std::fs::set_permissions(new.path().join(path), PermissionsExt::from_mode(mode & 0o777 | 0o700))?;
                }
                Some(original) => {
                    let original = original.into_std();
                    let (metadata, copy) = (original.metadata()?, new.write_from(path, original, false)?);
                    copy.set_permissions(PermissionsExt::from_mode(metadata.mode() & 0o777))?;
                    // Half as old, so that each time is new, none goes back, and their order is kept.
                    copy.set_modified(now - now.duration_since(metadata.modified()?).unwrap_or_default() / 2)?;
                }
                None => {
                    old.regaining_access(|| old.disk.dir.rename(path, &new.disk.dir, path))?;
                    if kind.is_dir() {
                        entries.skip_current_dir();
                    }
                }
            }
        }
        old.empty()?;
        std::fs::remove_dir(aside).map(|()| new)
    }

    pub(crate) fn remove(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let dir = &self.disk.dir;
        self.regaining_access(|| match dir.symlink_metadata(&path) {
            Ok(metadata) if metadata.is_dir() => dir.remove_dir_all(&path),
            Ok(_) => dir.remove_file(&path),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(()),
            Err(error) => Err(error),
        })
    }

    /// A test can take away our rights to a folder in its copy, which we own and so can give back.
    fn regaining_access<T>(&self, work: impl Fn() -> io::Result<T>) -> io::Result<T> {
        match work() {
            Err(error) if error.kind() == ErrorKind::PermissionDenied && self.is_a_copy => {
                let mut pending = vec![self.path().to_owned()];
                while let Some(folder) = pending.pop() {
                    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o755))?;
                    let entries = folder.read_dir()?.flatten();
                    pending.extend(entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path()));
                }
                work()
            }
            done => done,
        }
    }

    pub fn empty(&self) -> io::Result<()> {
        self.regaining_access(|| self.disk.dir.entries())?.try_for_each(|entry| self.remove(entry?.file_name()))
    }

    /// `create` must fail if something is there. Most often nothing is in its way, so that is tried first.
    fn replace<T>(&self, path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
        let in_its_place = || {
            self.create_dirs(path.parent().unwrap_or(Path::new("")))?;
            self.remove(path)?;
            create()
        };
        let created = create().or_else(|_| self.regaining_access(in_its_place))?;
        self.give_to_owner(path).map(|()| created)
    }

    pub(crate) fn create_dirs(&self, path: &Path) -> io::Result<()> {
        if path.as_os_str().is_empty() || self.is_dir(path) {
            return Ok(());
        }
        self.create_dirs(path.parent().unwrap_or(Path::new("")))?;
        self.disk.dir.create_dir(path)?;
        self.give_to_owner(path)
    }

    /// Only called on what has just been created, so the path is known to stay inside.
    fn give_to_owner(&self, path: &Path) -> io::Result<()> {
        self.owner.map_or(Ok(()), |owner| lchown(self.path().join(path), Some(owner), Some(owner)))
    }
}

impl EntryKind {
    fn of(is_file: bool, is_dir: bool, is_link: bool) -> Self {
        let kinds = [(is_file, Self::File), (is_dir, Self::Folder), (is_link, Self::Link)];
        kinds.into_iter().find_map(|(is_so, kind)| is_so.then_some(kind)).unwrap_or(Self::Special)
    }
}

impl TreeSource for Disk {
    fn kind(&self, path: &Path, follows_link: bool) -> Option<EntryKind> {
        let found = if follows_link { self.dir.metadata(path) } else { self.dir.symlink_metadata(path) }.ok()?;
        Some(EntryKind::of(found.is_file(), found.is_dir(), found.is_symlink()))
    }

    fn all(&self, kind: EntryKind) -> Vec<PathBuf> {
        let is_wanted = |it: walkdir::FileType| EntryKind::of(it.is_file(), it.is_dir(), it.is_symlink()) == kind;
        let entries = WalkDir::new(&self.path).sort_by_file_name().into_iter().flatten();
        entries.filter(|entry| is_wanted(entry.file_type())).map(|entry| entry.relative_path().to_owned()).collect()
    }

    fn names(&self, dir: &Path) -> Vec<String> {
        let entries = self.dir.read_dir(Path::new(".").join(dir)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).sorted().collect()
    }

    fn read(&self, paths: &[&Path]) -> Vec<Option<Vec<u8>>> {
        let read = |path| {
            let metadata = self.dir.metadata(path).ok()?;
            (metadata.is_file() && metadata.len() <= MAX_READ_BYTES).then(|| self.dir.read(path).ok())?
        };
        paths.iter().map(read).collect()
    }

    /// The copies keep the times by which compilers know that their work is fresh.
    fn copy(&self, top: &Path, into: &Folder, wanted: &dyn Fn(&Path) -> bool) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in WalkDir::new(self.path.join(top)).follow_root_links(false) {
            let entry = entry?;
            let (kind, path) = (entry.file_type(), entry.path().strip_prefix(&self.path).map_err(io::Error::other)?);
            if path.as_os_str().is_empty() || !wanted(path) {
                continue;
            } else if kind.is_file() {
                files.push(path.to_owned());
            } else if kind.is_symlink() {
                into.link(path, self.dir.read_link_contents(path)?)?;
            } else if kind.is_dir() {
                into.create_dirs(path)?;
            }
        }
        // Installed packages are tens of thousands of small files, and the kernel's work for each is most of the cost.
        files.par_iter().try_for_each(|path| {
            let original = self.dir.open(path)?.into_std();
            let (metadata, copy) = (original.metadata()?, into.write_from(path, original, false)?);
            copy.set_permissions(PermissionsExt::from_mode(metadata.mode() & 0o755 | 0o600))?;
            copy.set_modified(metadata.modified()?)
        })
    }
}

/// A temporary folder with these files in it. It lasts as long as the first value.
#[cfg(test)]
pub(crate) fn scratch_folder(files: &[(&str, &str)]) -> (tempfile::TempDir, Folder) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::create(scratch.path()).unwrap();
    files.iter().for_each(|(path, text)| folder.write(path, text).unwrap());
    (scratch, folder)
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
}
