//! Keeps values between runs, each under a hash of all that it depends on.

use std::fs;
use std::io::Write;

use camino::Utf8PathBuf;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

pub fn digest(inputs: &impl Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::to_vec(inputs).expect("plain data serialises")))
}

/// One JSON file an entry. One that is missing or unreadable costs a request, and never the review.
#[derive(Debug, Clone)]
pub struct JsonCache {
    pub dir: Utf8PathBuf,
    /// False to ask afresh. The new answers are still kept.
    pub is_readable: bool,
}

impl JsonCache {
    /// False spares a caller the working out of its keys.
    pub fn may_have_entries(&self) -> bool {
        self.is_readable && self.dir.exists()
    }

    pub fn get<T: DeserializeOwned>(&self, key: &impl Serialize) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path(key)).ok().filter(|_| self.is_readable)?).ok()
    }

    /// Every entry that is a `T`, in no order.
    pub fn all<T: DeserializeOwned>(&self) -> Vec<T> {
        let files = fs::read_dir(&self.dir).into_iter().flatten().flatten().filter(|_| self.is_readable);
        files.filter_map(|file| serde_json::from_slice(&fs::read(file.path()).ok()?).ok()).collect()
    }

    /// An entry appears whole or not at all, so two runs at once do no harm.
    pub fn put(&self, key: &impl Serialize, value: &impl Serialize) {
        let write = || -> std::io::Result<()> {
            fs::create_dir_all(&self.dir)?;
            let mut draft = tempfile::NamedTempFile::new_in(&self.dir)?;
            draft.write_all(&serde_json::to_vec(value)?)?;
            Ok(draft.persist(self.path(key)).map(drop)?)
        };
        let _ = write();
    }

    fn path(&self, key: &impl Serialize) -> Utf8PathBuf {
        self.dir.join(format!("{}.json", digest(key)))
    }
}
