//! Learns a snapshot's secret values, and masks them in what is saved or shown.

use std::sync::LazyLock;

use breaker_change::{holds_settings, is_secret, is_source, keep_private};
use breaker_models::{
    credentials_in_code, credentials_in_settings, has_secrets, keep_secret, looks_random, values_in_secret_file,
};
use breaker_runners::{Folder, is_test_path};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::exit::Stop;
use crate::git::Repository;
use crate::target::Snapshot;

const MAX_SECRET_BYTES: usize = 1 << 20;
/// The keys under which a test's output can turn up. Others hold ids, paths and files, which must stay exact.
const TEXT_KEYS: &[&str] =
    &["message", "log", "why", "input", "code", "title", "conditions", "notes", "gaps", "cause", "outcome"];

/// Call it before any model is asked about the snapshot, and before any of its code runs.
pub(crate) fn protect(repository: &Repository, snapshot: &Snapshot) -> Result<(), Stop> {
    let work = &snapshot.uncommitted;
    keep_private(work.private.iter().cloned());
    let on_disk = Folder::create(&repository.root).map_err(|error| Stop::cannot("read the working tree", error))?;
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

/// For a file that is a secret as a whole.
pub(crate) fn values_of_secret(path: &Utf8Path, text: &str) -> Vec<String> {
    static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Za-z0-9+/]{40,}").unwrap());
    let is_sample = matches!(path.extension(), Some("example" | "sample" | "template" | "dist" | "md" | "rst"));
    let is_certificate = text.contains("BEGIN CERTIFICATE") && !text.contains("PRIVATE KEY");
    let values = match text.len() {
        _ if is_certificate || text.contains('\0') => Vec::new(),
        // Around the key that it holds, it is ordinary code.
        _ if is_source(path) => {
            KEY_LINE.find_iter(text).map(|line| line.as_str()).chain(credentials_in_code(text)).collect()
        }
        ..MAX_SECRET_BYTES if !is_sample => values_in_secret_file(text),
        _ => credentials_in_code(text),
    };
    values.into_iter().map_into().collect()
}

/// For any other file.
pub(crate) fn credentials_of(path: &Utf8Path, text: &str) -> Vec<String> {
    let credentials = if holds_settings(path) { credentials_in_settings(text) } else { credentials_in_code(text) };
    credentials.into_iter().map_into().collect()
}

/// It masks the data and not its printed form, in which a value may be escaped or wrapped.
pub(crate) fn masked<T: Serialize + DeserializeOwned>(data: T) -> T {
    if !has_secrets() {
        return data;
    }
    let mut json = serde_json::to_value(&data).expect("saved data serialises");
    if mask(&mut json, "") { serde_json::from_value(json).expect("only free text was masked") } else { data }
}

/// Returns whether there was anything to mask.
fn mask(json: &mut Value, key: &str) -> bool {
    match json {
        // Its keys are the names of files.
        _ if key == "files" => false,
        // One word under these two keys is a keyword.
        Value::String(text) if matches!(key, "cause" | "outcome") && !text.contains(' ') => false,
        Value::String(text) if TEXT_KEYS.contains(&key) => {
            let plain = std::mem::replace(text, breaker_models::masked(text));
            plain != *text
        }
        Value::Array(items) => items.iter_mut().map(|item| mask(item, key)).filter(|was| *was).count() > 0,
        Value::Object(files) if key == "support" => {
            files.values_mut().map(|text| mask(text, "code")).filter(|was| *was).count() > 0
        }
        Value::Object(fields) => fields.iter_mut().map(|(key, field)| mask(field, key)).filter(|was| *was).count() > 0,
        _ => false,
    }
}
