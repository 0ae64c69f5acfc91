//! Learns a snapshot's secret values, so that they are masked wherever they turn up.

use breaker_change::{is_secret, is_source, keep_private};
use breaker_models::{keep_secret, looks_random};
use breaker_runners::{Folder, is_test_path};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::snapshot::Snapshot;
use crate::exit::Fatal;
use crate::git::Repository;
use crate::secrets::{credentials_of, values_of_secret};

/// Call it before any model is asked about the snapshot, and before any of its code runs.
pub(crate) fn learn_secrets(repository: &Repository, snapshot: &Snapshot) -> Result<(), Fatal> {
    let work = &snapshot.uncommitted;
    keep_private(work.private.iter().cloned());
    let on_disk = Folder::create(&repository.root).map_err(|error| Fatal::cannot("read the working tree", error))?;
    let left_out = on_disk.texts(work.secrets.iter().chain(&work.encrypted).cloned());
    let mut values = left_out.flat_map(|(path, text)| values_of_secret(&path, &text)).collect_vec();

    let (head, base) = (repository.files(&snapshot.head)?.0, repository.files(&snapshot.base)?.0);
    let changed = repository.diff(&snapshot.base, &snapshot.head, None)?.files;
    let changed = changed.iter().flat_map(|file| file.paths().map(Utf8Path::to_owned)).collect_vec();
    for tree in [&head, &base] {
        let by_name = tree.files().into_iter().filter(|path| is_secret(path, ""));
        for (path, text) in tree.texts(by_name.chain(changed.clone()).chain(work.untracked.clone()).unique()) {
            if is_secret(&path, &text) {
                values.extend(values_of_secret(&path, &text));
            } else if !is_test_path(&path) {
                // What is committed is more often a stand-in, such as `password: postgres`, and a word in other use.
                let is_untracked = work.untracked.contains(&path);
                values.extend(credentials_of(&path, &text).into_iter().filter(|it| is_untracked || looks_random(it)));
            }
        }
    }
    let is_public = |path: &Utf8PathBuf| is_source(path) && !is_secret(path, "");
    keep_secret(values, base.texts(base.files().into_iter().filter(is_public)).map(|(_, text)| text));
    Ok(())
}
