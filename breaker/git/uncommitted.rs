//! What a tree of the working files leaves out, and which of its files git does not track.

use std::io::Read;

use breaker_change::{holds_settings, is_secret, is_source};
use breaker_models::credential_tokens_in;
use breaker_runners::{decode, is_test_path};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Repository;
use crate::exit::Fatal;
use crate::secrets::credentials_of;

const MAX_SCANNED_BYTES: u64 = 1 << 20;
const MAX_SEARCHED_DIFF_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct UncommittedFiles {
    /// The untracked text files in the tree.
    pub untracked: Vec<Utf8PathBuf>,
    /// Those of them that no model may see.
    pub private: Vec<Utf8PathBuf>,
    /// Untracked, and left out. On head alone, one would make the sides differ where the code does not.
    pub secrets: Vec<Utf8PathBuf>,
    /// Untracked folders that are repositories of their own, and left out.
    pub repositories: Vec<Utf8PathBuf>,
    /// Edited files that git encrypts. The tree has them as they were staged or committed.
    pub encrypted: Vec<Utf8PathBuf>,
    /// Each submodule with work that the tree cannot hold, and a hash of that work.
    pub submodules: Vec<(Utf8PathBuf, String)>,
}

impl UncommittedFiles {
    /// Takes note of an untracked path, and returns whether it belongs in the tree.
    pub(super) fn admit(&mut self, repository: &Repository, path: &Utf8Path, is_encrypted: bool) -> bool {
        if let Some(folder) = path.as_str().strip_suffix('/') {
            self.repositories.push(folder.into());
            return false;
        }
        let text = repository.start_of(path);
        let is_code = is_source(path) || text.starts_with("#!");
        if is_encrypted || !is_code && repository.is_untracked_secret(path, &text) {
            self.secrets.push(path.to_owned());
            return false;
        } else if !text.contains('\0') {
            self.untracked.push(path.to_owned());
            self.private.extend((!is_code).then(|| path.to_owned()));
        }
        true
    }

    /// Lets models see the untracked files that the changed code names.
    pub(crate) fn release_those_named(&mut self, repository: &Repository, base: &str, head: &str) -> Result<(), Fatal> {
        if self.private.is_empty() {
            return Ok(());
        }
        let code = repository.diff(base, head, None)?.read(|file| is_source(&file.path), MAX_SEARCHED_DIFF_BYTES)?;
        // To name a file in `.gitignore` or the like is not to use it.
        let code =
            code.iter().flatten().filter(|file| !file.path.file_name().is_some_and(|name| name.starts_with(".git")));
        let lines = code.flat_map(|file| file.patch.lines().skip_while(|line| !line.starts_with("@@")));
        let text = lines.filter(|line| !line.starts_with('-')).join("\n");
        self.private.retain(|path| !names(&text, path));
        Ok(())
    }
}

/// A name with no extension may be any word, so it counts only in quotes or after a slash.
fn names(code: &str, path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_in_a_name = |letter: char| letter.is_alphanumeric() || "_-.".contains(letter);
    code.match_indices(name).any(|(at, _)| {
        let (before, after) = (&code[..at], &code[at + name.len()..]);
        let starts =
            if name.contains('.') { !before.ends_with(is_in_a_name) } else { before.ends_with(['"', '\'', '/']) };
        starts && !after.starts_with(is_in_a_name)
    })
}

impl Repository {
    fn is_untracked_secret(&self, path: &Utf8Path, text: &str) -> bool {
        // A test's data has made-up passwords, and the new test would fail without it.
        let has_credentials = || holds_settings(path) && !credentials_of(path, text).is_empty();
        is_secret(path, text)
            || !is_test_path(path)
                && (credential_tokens_in(text).next().is_some() || has_credentials() && !self.is_newly_used(path))
    }

    /// Whether only uncommitted work names the file, and so cannot do without it.
    fn is_newly_used(&self, path: &Utf8Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        let is_named_in = |place| self.query(&["grep", "--quiet", "-I", "-F", "-e", name, place, "--"]).is_some();
        !is_named_in("HEAD") && is_named_in("--untracked")
    }

    /// Nothing, for a link.
    fn start_of(&self, path: &Utf8Path) -> String {
        let (file, mut bytes) = (self.root.join(path), Vec::new());
        if file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            // Git reports a file that cannot be read when it adds it.
            let _ = std::fs::File::open(file).and_then(|file| file.take(MAX_SCANNED_BYTES).read_to_end(&mut bytes));
        }
        decode(&bytes)
    }
}
