//! Which changed files a review is about, and whether it is needed at all.

use breaker_personas::{ChangedFile, Role};
use camino::Utf8PathBuf;

use crate::config::Config;
use crate::exit::Stop;
use crate::git::Repository;
use crate::record::Header;
use crate::terminal::counted;

pub(crate) struct Scope {
    pub(super) files: Vec<ChangedFile>,
    /// The changed files that must not go unchecked.
    pub critical: Vec<Utf8PathBuf>,
    ignored: usize,
    pub(super) size: String,
}

impl Scope {
    pub(super) fn of(repository: &Repository, Header { snapshot, config, .. }: &Header) -> Result<Self, Stop> {
        let all = repository.diff(&snapshot.base, &snapshot.head, snapshot.path.as_deref())?;
        let all_files = if config.has_critical_paths() { repository.file_names(&snapshot.base)? } else { Vec::new() };
        let (ignored, files): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|file| file.paths().all(|path| config.ignores(path, &all_files)));
        let is_critical = |file: &&ChangedFile| {
            file.role() != Role::Prose && file.paths().any(|path| config.is_critical(path, &all_files))
        };
        let critical = files.iter().filter(is_critical).map(|file| file.path.clone()).collect();
        let (added, removed) =
            files.iter().map(ChangedFile::size).fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1));
        let also = if ignored.is_empty() { String::new() } else { format!(", and {} ignored", ignored.len()) };
        Ok(Self {
            size: format!("{} (+{added} -{removed}){also}", counted(files.len(), "file")),
            files,
            critical,
            ignored: ignored.len(),
        })
    }

    pub(super) fn reason_to_skip(&self, config: &Config) -> Option<&'static str> {
        match self.files[..] {
            [] if self.ignored > 0 => Some("every changed file is ignored by breaker.toml"),
            [] => Some("the diff is empty"),
            _ if self.files.iter().all(|file| file.role() == Role::Prose) => Some("only prose changed"),
            _ if config.has_critical_paths() && self.critical.is_empty() => Some("no critical path was touched"),
            _ => None,
        }
    }
}
