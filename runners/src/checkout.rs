//! One side's working copy. Whatever a test does to it is undone before the next test runs.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::survey::Survey;
use crate::{Folder, Tree};

/// Files laid over the snapshot: `None` hides a file.
pub(crate) type Layer = BTreeMap<PathBuf, Option<Vec<u8>>>;

pub(crate) struct Checkout {
    snapshot: Tree,
    copy: Folder,
    layers: Vec<Layer>,
    /// What the copy looked like when it was last known to be good.
    stamps: Survey,
}

impl Checkout {
    pub(crate) fn create(snapshot: Tree, copy: Folder) -> io::Result<Self> {
        copy.copy_tree_from(&snapshot, Path::new(""))?;
        let mut checkout = Self { snapshot, copy, layers: Vec::new(), stamps: Survey::default() };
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

    /// Keeps what is there now. A fetch or a build may add files that the tests need.
    pub(crate) fn accept(&mut self) {
        self.stamps = self.survey();
    }

    /// Removes the files that were added since `accept`, and puts back those that were changed or removed.
    /// Returns whether there was any such file, other than a tool's cache.
    pub(crate) fn restore(&mut self) -> io::Result<bool> {
        let now = self.survey();
        if now == self.stamps {
            return Ok(false);
        }
        for path in now.differences(&self.stamps) {
            // A generated file that a test has changed is the best copy that there is.
            let generated = self.stamps.has(path) && self.layered(path).is_none() && !self.snapshot.exists(path);
            if !generated {
                self.rewrite(path)?;
            }
        }
        let was_touched = now.differences(&self.stamps).any(|path| path.iter().all(|part| part != "node_modules"));
        self.accept();
        Ok(was_touched)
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

    fn survey(&self) -> Survey {
        Survey::of(self.copy.path(), is_watched)
    }
}

/// The insides of installed packages are too many to look at after every run, and could not be put back anyway.
/// Tools keep their caches beside them, in folders that start with a dot.
fn is_watched(path: &Path) -> bool {
    let package = path.parent().filter(|folder| folder.parent().is_some_and(|above| above.ends_with("node_modules")));
    package
        .and_then(|package| package.file_name()?.to_str())
        .is_none_or(|name| name.starts_with('.') && name != ".pnpm")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_test_did_is_undone_and_layers_lift() {
        let scratch = tempfile::tempdir().unwrap();
        let snapshot = Folder::create(scratch.path().join("snapshot")).unwrap();
        snapshot.write("src/lib.rs", "original").unwrap();
        snapshot.write("data/rows", "rows").unwrap();
        let mut checkout =
            Checkout::create(Tree::clone(&snapshot), Folder::create(scratch.path().join("copy")).unwrap()).unwrap();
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
