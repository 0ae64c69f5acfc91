//! The user's own config. Unlike a repository's, it may name models.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use breaker_models::Model;
use serde::Deserialize;

use super::{CONTEXT_TOKENS, SECONDS, Settings, config};
use crate::exit::{Fatal, usage};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct UserConfig {
    breaker: Vec<Model>,
    judge: Vec<Model>,
    last_resort: Option<Model>,
    model_timeout: Option<u64>,
    context: Option<u64>,
    budget_tokens: Option<u64>,
    budget_requests: Option<u64>,
    budget_seconds: Option<u64>,
}

pub(crate) fn path() -> Option<PathBuf> {
    dirs::config_dir().map(|dir| dir.join("breaker/config.toml"))
}

/// The settings, with the user's config filling in what they leave open.
pub(crate) fn under(settings: Settings) -> Result<Settings, Fatal> {
    let Some(path) = path().filter(|_| !settings.no_user_config) else { return Ok(settings) };
    let UserConfig {
        breaker,
        judge,
        last_resort,
        model_timeout,
        context,
        budget_tokens,
        budget_requests,
        budget_seconds,
    } = toml::from_str(&read(&path)?).map_err(|error| invalid(&path, config::explained(&error)))?;
    let bounded = [
        ("context", context, CONTEXT_TOKENS),
        ("model-timeout", model_timeout, SECONDS),
        ("budget-seconds", budget_seconds, SECONDS),
    ];
    if let Some((key, _, range)) =
        bounded.iter().find(|(_, value, range)| value.is_some_and(|value| !range.contains(&value)))
    {
        return Err(invalid(&path, format!("{key} must be from {} to {}", range.start(), range.end())));
    }
    let saved = Settings {
        breaker,
        judge,
        last_resort,
        model_timeout,
        context,
        budget_tokens,
        budget_requests,
        budget_seconds,
        ..Default::default()
    };
    Ok(settings.over(saved))
}

/// Keeps the file's other keys and its comments.
pub(crate) fn save(path: &Path, breaker: &Model, judge: &Model) -> Result<(), Fatal> {
    let mut document: toml_edit::DocumentMut = read(path)?.parse().map_err(|error| invalid(path, error))?;
    for (key, model) in [("breaker", breaker), ("judge", judge)] {
        document[key] = toml_edit::value(toml_edit::Array::from_iter([model.to_string()]));
    }
    let write = || -> std::io::Result<()> {
        // Through a link, as dotfile managers make them.
        let path = path.canonicalize().unwrap_or(path.to_owned());
        let dir = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(dir)?;
        let mut draft = tempfile::NamedTempFile::new_in(dir)?;
        write!(draft, "{document}")?;
        Ok(draft.persist(&path).map(drop)?)
    };
    write().map_err(|error| Fatal::cannot(format!("write {}", path.display()), error))
}

fn read(path: &Path) -> Result<String, Fatal> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(breaker_runners::decode(&bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) => usage!("cannot read {}: {error}. Mend that, or pass --no-user-config", path.display()),
    }
}

fn invalid(path: &Path, problem: impl std::fmt::Display) -> Fatal {
    Fatal::Usage(format!("{} is not valid; mend it or remove it. {problem}", path.display()))
}
