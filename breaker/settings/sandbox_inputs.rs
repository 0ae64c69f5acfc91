//! The user's own variables and files that the sandbox is given. No repository's config can name any.

use std::time::Duration;

use breaker_change::is_secret;
use breaker_models::keep_secret;
use breaker_runners::{EnvironmentSettings, Folder, RepoPath, decode};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::list;
use crate::exit::{Fatal, usage};
use crate::secrets::{credentials_of, values_of_secret};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SandboxInputs {
    pub fetch_env: Vec<String>,
    pub fetch_file: Vec<Utf8PathBuf>,
    pub include: Vec<RepoPath>,
}

impl SandboxInputs {
    pub(crate) fn or(self, earlier: Self) -> Self {
        Self {
            fetch_env: list(self.fetch_env, earlier.fetch_env),
            fetch_file: list(self.fetch_file, earlier.fetch_file),
            include: list(self.include, earlier.include),
        }
    }

    /// `time_limit` is for one run of one test.
    pub(crate) fn environment_settings(
        &self,
        repository: &Utf8Path,
        time_limit: Duration,
    ) -> Result<EnvironmentSettings, Fatal> {
        let variable = |name: &String| match std::env::var(name) {
            Ok(value) => Ok((name.clone(), value)),
            Err(_) => usage!("--fetch-env takes the name of a variable that is set, and one that you gave is not"),
        };
        let file = |path: &Utf8PathBuf| {
            let home = std::env::home_dir().unwrap_or_default();
            let inner = path
                .strip_prefix("~")
                .or(path.strip_prefix(&home))
                .ok()
                .filter(|inner| !inner.iter().any(|part| part == ".."));
            let Some(inner) = inner else {
                usage!("--fetch-file takes a file in your home folder, such as ~/.npmrc; {path} is not")
            };
            match std::fs::read(home.join(inner)) {
                Ok(content) => Ok((inner.into(), content)),
                Err(error) => usage!("cannot read {path}: {error}. Check the path given to --fetch-file"),
            }
        };
        if let Some(missing) = self.include.iter().find(|path| repository.join(&***path).symlink_metadata().is_err()) {
            usage!(
                "there is no {} in {repository}. Give --include a path from the repository's root",
                missing.as_str()
            );
        }
        let environment_settings = EnvironmentSettings {
            time_limit,
            harness: breaker_probes::HARNESS,
            repository: repository.into(),
            fetch_env: self.fetch_env.iter().map(variable).collect::<Result<_, _>>()?,
            fetch_files: self.fetch_file.iter().map(file).collect::<Result<_, _>>()?,
            included: self.include.clone(),
            added_files: Vec::new(),
            as_of: None,
            has_no_base: false,
        };
        let given = environment_settings
            .fetch_files
            .iter()
            .flat_map(|(_, content)| credentials_of("lent".into(), &decode(content)));
        keep_secret(given.chain(self.included_secrets(repository)), []);
        Ok(environment_settings)
    }

    /// Tests can read these, and so can print them.
    fn included_secrets(&self, repository: &Utf8Path) -> Vec<String> {
        let mut values = Vec::new();
        for path in &self.include {
            let home = repository.join(&**path);
            let inside = home.is_dir().then(|| Folder::create(&home).ok()).flatten().map(|folder| folder.files());
            let names = inside
                .map(|files| files.iter().map(|file| path.join(file)).filter(|file| is_secret(file, "")).collect());
            for name in names.unwrap_or(vec![path.to_path_buf()]) {
                let text = std::fs::read_to_string(repository.join(&name)).unwrap_or_default();
                values.extend(if is_secret(&name, &text) {
                    values_of_secret(&name, &text)
                } else {
                    credentials_of(&name, &text)
                });
            }
        }
        values
    }
}
