//! Keeps what a fetch installed, so that the same dependencies are installed only once.
//!
//! No change can poison it: an entry is copied in straight after a fetch, before anybody's code has run, under a hash
//! of all that the fetch read, and it is only ever copied out.

use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Folder;

pub(crate) struct Shelf {
    pub dir: PathBuf,
}

/// Some paths of one of a bench's folders.
pub(crate) struct Goods<'a> {
    pub label: &'static str,
    pub folder: &'a Folder,
    pub paths: Vec<PathBuf>,
}

impl Shelf {
    pub(crate) fn key(inputs: &impl serde::Serialize) -> String {
        hex::encode(Sha256::digest(serde_json::to_vec(inputs).expect("plain data serialises")))
    }

    /// Returns whether there was such an entry.
    pub(crate) fn take(&self, key: &str, into: &[Goods]) -> io::Result<bool> {
        let entry = self.dir.join(key);
        if !entry.is_dir() {
            return Ok(false);
        }
        for goods in into {
            goods.folder.copy_tree_from(&Folder::create(entry.join(goods.label))?, Path::new(""))?;
        }
        Ok(true)
    }

    /// An entry appears whole or not at all, so two runs at once do no harm.
    pub(crate) fn put(&self, key: &str, from: &[Goods]) -> io::Result<()> {
        std::fs::create_dir_all(&self.dir)?;
        let draft = tempfile::Builder::new().prefix("draft-").tempdir_in(&self.dir)?;
        for goods in from {
            let copy = Folder::create(draft.path().join(goods.label))?;
            goods
                .paths
                .iter()
                .filter(|path| goods.folder.exists(path))
                .try_for_each(|path| copy.copy_tree_from(goods.folder, path))?;
        }
        std::fs::rename(draft.path(), self.dir.join(key))
    }
}
