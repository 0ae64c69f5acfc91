//! Finds the secret values in a file, and masks the known ones in data that is saved or shown.

use breaker_change::{holds_settings, is_source};
use breaker_models::{credentials_in_code, credentials_in_settings, has_secrets, values_in_secret_file};
use camino::Utf8Path;
use itertools::Itertools;
use regex::regex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const MAX_SECRET_BYTES: usize = 1 << 20;
/// The keys under which a test's output can turn up. Others hold ids, paths and files, which must stay exact.
const TEXT_KEYS: &[&str] =
    &["message", "log", "why", "input", "code", "title", "conditions", "notes", "gaps", "cause", "outcome"];

/// For a file that is a secret as a whole.
pub(crate) fn values_of_secret(path: &Utf8Path, text: &str) -> Vec<String> {
    let is_sample = matches!(path.extension(), Some("example" | "sample" | "template" | "dist" | "md" | "rst"));
    let is_certificate = text.contains("BEGIN CERTIFICATE") && !text.contains("PRIVATE KEY");
    let values = match text.len() {
        _ if is_certificate || text.contains('\0') => Vec::new(),
        // Around the key that it holds, it is ordinary code.
        _ if is_source(path) => regex!("[A-Za-z0-9+/]{40,}")
            .find_iter(text)
            .map(|line| line.as_str())
            .chain(credentials_in_code(text))
            .collect(),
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
