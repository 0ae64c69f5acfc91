//! Which changed files a review is about, and whether it is needed, or possible, at all.

mod omissions;

use std::collections::BTreeSet;

use breaker_change::{ChangedFile, FileRole};
use camino::Utf8PathBuf;
use itertools::Itertools;

use crate::exit::Fatal;
use crate::git::Repository;
use crate::record::{GapsAndNotes, RecordHeader};
use crate::settings::RepositoryConfig;
use crate::target::learn_secrets;
use crate::terminal::counted;

const MAX_FILES: usize = 20_000;
const MAX_DIFF_MIB: usize = 64;

pub(crate) struct ReviewScope {
    pub(super) files: Vec<ChangedFile>,
    /// The changed files that must not go unchecked.
    pub critical: BTreeSet<Utf8PathBuf>,
    ignored: usize,
    pub size: String,
    /// Why the change is too large to review. Its files then have no patches.
    pub excess: Option<String>,
    /// What every report must say, even where the review is skipped.
    pub omissions: GapsAndNotes,
}

impl ReviewScope {
    pub(crate) fn of(repository: &Repository, header: &RecordHeader) -> Result<Self, Fatal> {
        let RecordHeader { snapshot, config, .. } = header;
        let mut diff = repository.diff(&snapshot.base, &snapshot.head, snapshot.path.as_deref())?;
        let all_files = if config.has_critical_paths() { repository.file_names(&snapshot.base)? } else { Vec::new() };
        let guarded = config.folders_of_critical_code(&all_files);
        let is_wanted = |file: &ChangedFile| !file.paths().all(|path| config.ignores(path, &guarded));
        for file in &mut diff.files {
            let is_covered =
                |path| config.is_critical(path, &guarded) || file.is_submodule && config.may_guard_below(path);
            // Nearly every folder of code has a README, and no test reads it.
            let is_meant = |path| if file.is_notice() { config.names_as_critical(path) } else { is_covered(path) };
            let is_critical = file.paths().any(is_meant);
            file.is_critical = is_critical;
            file.is_named_by_code = file.role() == FileRole::Prose
                && !file.is_notice()
                && repository.is_named_by_code(&snapshot.head, &file.path);
        }
        let names = diff.files.iter().filter(|file| is_wanted(file)).cloned().collect_vec();
        let ignored = diff.files.len() - names.len();
        let critical = names.iter().filter(|file| file.is_critical).map(|file| file.path.clone()).collect();

        let read = if names.len() > MAX_FILES { None } else { diff.read(is_wanted, MAX_DIFF_MIB << 20)? };
        let lines = read.as_ref().map_or(String::new(), |files| {
            let (added, removed) =
                files.iter().map(ChangedFile::size).fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1));
            format!(" (+{added} -{removed})")
        });
        let also = if ignored == 0 { String::new() } else { format!(", and {ignored} ignored") };
        let excess = read.is_none().then(|| {
            format!(
                "the change is past the limit of {MAX_FILES} files and {MAX_DIFF_MIB} MiB of diff. Split it, review \
                 one path at a time, or leave out what is generated with `ignore` in breaker.toml"
            )
        });
        let size = format!("{}{lines}{also}", counted(names.len(), "file"));
        let omissions = omissions::omissions(repository, header, &all_files)?;
        let scope = Self { files: read.unwrap_or(names), critical, ignored, size, excess, omissions };
        // A plain run that is skipped must be quick, and shows nothing of any file.
        if scope.excess.is_none() && scope.reason_to_skip(config).is_none() {
            learn_secrets(repository, snapshot)?;
        }
        Ok(scope)
    }

    pub(crate) fn reason_to_skip(&self, config: &RepositoryConfig) -> Option<&'static str> {
        match self.files[..] {
            [] if self.ignored > 0 => Some("every changed file is ignored by breaker.toml"),
            [] => Some("the diff is empty"),
            _ if self.files.iter().all(|file| file.role() == FileRole::Prose) => Some("only prose changed"),
            _ if config.has_critical_paths() && self.critical.is_empty() => Some("no critical path was touched"),
            _ => None,
        }
    }
}
