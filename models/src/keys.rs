//! Keys come from the environment, and go only to the server that they are for.

/// No ordinary word is this long.
pub(crate) const SHORTEST_REAL_KEY: usize = 20;

/// Its value, unless that is blank.
pub fn env_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Some servers and programs repeat a key, above all one that they reject. Keys under `shortest` bytes are left, since
/// a local server's key is often an ordinary word.
pub(crate) fn redacted(text: &str, shortest: usize) -> String {
    let is_key = |name: &String| name.starts_with("BREAKER_KEY_") || name.ends_with("_KEY") || name.ends_with("_TOKEN");
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(is_key);
    let keys = names.filter_map(|name| env_variable(&name)).filter(|key| key.len() >= shortest);
    keys.fold(text.to_owned(), |text, key| text.replace(&key, "[key]"))
}
