//! A `.git` for the sandbox, for builds that ask git for a version or a commit.
//!
//! It has one empty commit and one tag, and none of the user's history, settings or remotes. Both sides get the same,
//! so nothing that a build derives from it can differ between them.

use std::path::PathBuf;
use std::process::Command;

use breaker_runners::Folder;

use super::{Repository, output};
use crate::exit::Fatal;

const ACTION: &str = "make the sandbox's git folder";
const NO_TAG: &str = "v0.0.0";
/// Fixed, so that its hash is the same in every review.
const DATE: &str = "2020-01-01T00:00:00Z";

impl Repository {
    /// Its files, by their paths from a checkout's root. Its tag is the last one with a version before `base`.
    pub(crate) fn stand_in(&self, base: &str) -> Result<Vec<(PathBuf, Vec<u8>)>, Fatal> {
        let scratch = tempfile::tempdir().map_err(|error| Fatal::cannot(ACTION, error))?;
        let git = |arguments: &[&str]| {
            let mut git = Command::new("git");
            git.current_dir(&scratch).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
            git.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_AUTHOR_DATE", DATE), ("GIT_COMMITTER_DATE", DATE)]);
            let settings =
                ["-c", "user.name=breaker", "-c", "user.email=breaker@example.invalid", "-c", "maintenance.auto=false"];
            output(git.args(settings).args(arguments), ACTION)
        };
        let last_tag = |commit| self.query(&["describe", "--tags", "--abbrev=0", "--match=*[0-9].[0-9]*", commit]);
        let tag = last_tag(base).filter(|tag| !tag.starts_with('-'));
        git(&["init", "--quiet", "--template=", "--initial-branch=main"])?;
        git(&["commit", "--quiet", "--allow-empty", "--message=Under review"])?;
        git(&["tag", "--message=Under review", tag.as_deref().unwrap_or(NO_TAG)])?;
        let folder = Folder::create(&scratch).map_err(|error| Fatal::cannot(ACTION, error))?;
        Ok(folder
            .files()
            .into_iter()
            .filter_map(|path| folder.bytes(&path).map(|bytes| (path.into(), bytes)))
            .collect())
    }
}
