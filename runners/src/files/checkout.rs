//! One side's working copy. Whatever a test does to it is undone before the next test runs.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;

use super::stamps::FolderStamps;
use super::tree::Tree;
use super::tree::folder::Folder;

/// Files laid over the snapshot: `None` hides a file.
pub(crate) type Layer = BTreeMap<PathBuf, Option<Vec<u8>>>;

pub(crate) struct Checkout {
    snapshot: Tree,
    copy: Folder,
    layers: Vec<Layer>,
    /// A second copy of what was generated, which no sandbox sees.
    backups: Folder,
    /// What the copy looked like when it was last known to be good.
    stamps: FolderStamps,
}

impl Checkout {
    pub(crate) fn create(snapshot: Tree, copy: Folder, backups: Folder) -> io::Result<Self> {
        copy.copy_tree_from(&snapshot, Path::new(""))?;
        let mut checkout = Self { snapshot, copy, layers: Vec::new(), backups, stamps: FolderStamps::default() };
        checkout.accept();
        Ok(checkout)
    }

    pub(crate) fn snapshot(&self) -> &Tree {
        &self.snapshot
    }

    pub(crate) fn tree(&self) -> &Folder {
        &self.copy
    }

    pub(crate) fn push(&mut self, layer: Layer) -> io::Result<()> {
        let paths: Vec<_> = layer.keys().cloned().collect();
        self.layers.push(layer);
        self.rewrite_and_accept(&paths)
    }

    pub(crate) fn pop(&mut self) -> io::Result<()> {
        let paths: Vec<_> = self.layers.pop().unwrap_or_default().into_keys().rev().collect();
        self.rewrite_and_accept(&paths)
    }

    /// Keeps what is there now. A fetch or a build may add files that the tests need. If anything was
    /// written other than a tool's cache, it returns the paths that were added.
    pub(crate) fn accept(&mut self) -> Option<Vec<PathBuf>> {
        let now = self.current_stamps();
        for path in now.differences(&self.stamps).filter(|path| self.is_generated(path) && !is_installed(path)) {
            // What cannot be read has no backup, and half a backup is worse than none.
            if self.back_up(path).is_err() {
                let _ = self.backups.remove(path);
            }
        }
        let written: Vec<_> = now.differences(&self.stamps).filter(|path| !is_installed(path)).collect();
        let added = written.iter().filter(|path| !self.stamps.has(path)).map(|path| path.to_path_buf());
        let added = (!written.is_empty()).then(|| added.collect());
        self.stamps = now;
        added
    }

    /// Gives every file and folder another inode and another time, but for the installed packages.
    pub(crate) fn remake(&mut self) -> io::Result<()> {
        self.copy = self.copy.remade(is_installed)?;
        self.stamps = self.current_stamps();
        Ok(())
    }

    /// Removes those that a build made, for good.
    pub(crate) fn discard(&mut self, paths: &[PathBuf]) -> io::Result<()> {
        paths.iter().rev().filter(|path| self.is_generated(path)).try_for_each(|path| self.copy.remove(path))?;
        self.accept();
        Ok(())
    }

    /// The lowest layer's first.
    pub(crate) fn layered_files(&self) -> impl Iterator<Item = (&PathBuf, &Option<Vec<u8>>)> {
        self.layers.iter().flatten()
    }

    /// The files that builds have added.
    pub(crate) fn generated(&self) -> Vec<Utf8PathBuf> {
        self.backups.files()
    }

    /// Removes the files that were added since `accept`, and puts back those that were changed or removed.
    /// Returns whether there was any such file, other than a tool's cache.
    pub(crate) fn restore(&mut self) -> io::Result<bool> {
        let now = self.current_stamps();
        if now == self.stamps {
            return Ok(false);
        }
        for path in now.differences(&self.stamps) {
            if !self.stamps.has(path) || !self.is_generated(path) {
                self.rewrite(path)?;
            } else if self.backups.exists(path) {
                self.copy.remove(path)?;
                self.copy.copy_tree_from(&self.backups, path)?;
            }
        }
        let was_touched = now.differences(&self.stamps).any(|path| !is_installed(path));
        self.stamps = self.current_stamps();
        Ok(was_touched)
    }

    fn is_generated(&self, path: &Path) -> bool {
        self.layered(path).is_none() && !self.snapshot.exists(path)
    }

    /// Of a folder, only the folder itself.
    fn back_up(&self, path: &Path) -> io::Result<()> {
        self.backups.remove(path)?;
        if self.copy.is_dir(path) && !self.copy.is_link(path) {
            self.backups.create_dirs(path)
        } else {
            self.backups.copy_tree_from(&self.copy, path)
        }
    }

    fn rewrite_and_accept(&mut self, paths: &[PathBuf]) -> io::Result<()> {
        paths.iter().try_for_each(|path| self.rewrite(path))?;
        // What is written behind a link turns up under another name.
        if paths.iter().flat_map(|path| path.ancestors().skip(1)).any(|folder| self.copy.is_link(folder)) {
            self.accept();
        } else {
            paths.iter().for_each(|path| self.stamps.renew(self.copy.path(), path, is_watched));
        }
        Ok(())
    }

    fn layered(&self, path: &Path) -> Option<&Option<Vec<u8>>> {
        self.layers.iter().rev().find_map(|layer| layer.get(path))
    }

    fn rewrite(&self, path: &Path) -> io::Result<()> {
        self.copy.remove(path)?;
        match self.layered(path) {
            Some(Some(content)) => self.copy.write(path, content),
            None if self.snapshot.exists(path) => self.copy.copy_tree_from(&self.snapshot, path),
            _ => Ok(()),
        }
    }

    fn current_stamps(&self) -> FolderStamps {
        FolderStamps::of(self.copy.path(), is_watched)
    }
}

fn is_installed(path: &Path) -> bool {
    path.iter().any(|part| part == "node_modules")
}

/// The insides of installed packages are too many to look at after every run, and could not be put back anyway.
/// Tools keep their caches beside them, in folders that start with a dot.
fn is_watched(path: &Path) -> bool {
    let package = path.parent().filter(|folder| folder.parent().is_some_and(|above| above.ends_with("node_modules")));
    let name = package.and_then(|package| package.file_name()?.to_str());
    name.is_none_or(|name| name.starts_with('.') && name != ".pnpm")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checkout_of(snapshot: &Folder) -> Checkout {
        let [copy, backups] =
            ["copy", "spares"].map(|name| Folder::create(snapshot.path().with_file_name(name)).unwrap());
        Checkout::create(Tree::clone(snapshot), copy, backups).unwrap()
    }

    /// Tests that pass run on head alone, so what they left behind would look like the change's doing.
    #[test]
    fn what_was_generated_is_put_back_as_it_was_last_accepted() {
        let scratch = tempfile::tempdir().unwrap();
        let mut checkout = checkout_of(&Folder::create(scratch.path().join("snapshot")).unwrap());
        let copy = checkout.tree().clone();
        for path in ["db", "made/kept", "made/dropped"] {
            copy.write(path, "first").unwrap();
        }
        checkout.accept();
        copy.write("db", "migrated").unwrap();
        copy.remove("made/dropped").unwrap();
        checkout.accept();

        for _ in 0..2 {
            copy.write("db", "has a row").unwrap();
            copy.remove("made").unwrap();
            assert!(checkout.restore().unwrap());
            let texts = copy.texts(copy.files()).map(|(path, text)| format!("{path}: {text}"));
            assert_eq!(texts.collect::<Vec<_>>(), ["db: migrated", "made/kept: first"]);
        }
    }

    #[test]
    fn a_copy_that_is_made_anew_holds_the_same_under_other_inodes() {
        use std::os::unix::fs::MetadataExt;
        let scratch = tempfile::tempdir().unwrap();
        let snapshot = Folder::create(scratch.path().join("snapshot")).unwrap();
        let program = snapshot.write_from(Path::new("bin/run"), &b"program"[..], true).unwrap();
        program.set_modified(std::time::UNIX_EPOCH).unwrap();
        snapshot.link("link", "bin").unwrap();
        let mut checkout = checkout_of(&snapshot);
        checkout.tree().write("node_modules/a/index.js", "installed").unwrap();
        checkout.accept();
        checkout.push([("new".into(), Some(b"layered".to_vec()))].into()).unwrap();
        let root = checkout.tree().path().to_owned();
        let look = || ["", "bin", "link/run", "new"].map(|path| root.join(path).metadata().unwrap());
        let before = look();

        checkout.remake().unwrap();
        assert!(before.iter().zip(look()).all(|(old, new)| old.ino() != new.ino() && old.mode() == new.mode()));
        let [_, _, older, newer] = look().map(|it| it.modified().unwrap());
        assert!(before[2].modified().unwrap() < older && older < newer);
        assert!(!checkout.restore().unwrap());
        let copy = checkout.tree();
        let texts = copy.texts(copy.files()).map(|(path, text)| format!("{path}: {text}")).collect::<Vec<_>>();
        assert_eq!(texts, ["bin/run: program", "new: layered", "node_modules/a/index.js: installed"]);
    }

    #[test]
    fn what_a_test_did_is_undone_and_layers_lift() {
        let scratch = tempfile::tempdir().unwrap();
        let snapshot = Folder::create(scratch.path().join("snapshot")).unwrap();
        snapshot.write("src/lib.rs", "original").unwrap();
        snapshot.write("data/rows", "rows").unwrap();
        let mut checkout = checkout_of(&snapshot);
        checkout
            .push([("src/lib.rs".into(), Some(b"layered".to_vec())), ("tests/a.rs".into(), Some(Vec::new()))].into())
            .unwrap();

        checkout.tree().write("src/lib.rs", "spoilt").unwrap();
        checkout.tree().write("left/behind", "").unwrap();
        checkout.tree().write("data", "a file where a folder was").unwrap();
        checkout.restore().unwrap();
        assert_eq!(checkout.tree().files(), ["data/rows", "src/lib.rs", "tests/a.rs"]);
        assert_eq!(checkout.tree().text("src/lib.rs").as_deref(), Some("layered"));

        checkout.pop().unwrap();
        assert_eq!(checkout.tree().files(), ["data/rows", "src/lib.rs"]);
        assert_eq!(checkout.tree().text("src/lib.rs").as_deref(), Some("original"));
    }
}
