//! Finds uncommitted work inside submodules, of which a tree holds only the commit.

use std::process::Command;

use breaker_change::is_secret;
use breaker_models::digest;
use breaker_runners::{Folder, decode};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::worktree::without_filters;
use super::{Repository, output};
use crate::exit::Fatal;

/// These would send git back to the outer repository.
const LOCATIONS: &[&str] = &[
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];

impl Repository {
    /// Each with a hash of its work. `entries` is what `git ls-files --stage -z` prints for the repository at `dir`.
    pub(super) fn edited_submodules(
        &self,
        dir: &Utf8Path,
        entries: &[u8],
    ) -> Result<Vec<(Utf8PathBuf, String)>, Fatal> {
        let (entries, mut edited) = (decode(entries), Vec::new());
        let links = entries.split('\0').filter_map(|entry| entry.strip_prefix("160000 ")?.split_once('\t'));
        // No commit can hold a `.git`, so git is started only where the user has checked a repository out.
        for path in links.map(|(_, name)| dir.join(name)).filter(|path| self.root.join(path).join(".git").exists()) {
            let action = format!("look for uncommitted work in the submodule {path}");
            let filters = without_filters(&mut self.git_in(&path));
            let run = |arguments: &[&str]| output(self.git_in(&path).args(&filters).args(arguments), &action);
            let status = ["status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=dirty"];
            let status = decode(&run(&status)?);
            let files = status.split('\0').filter_map(|entry| entry.split_at_checked(3));
            let files = files.filter(|(state, name)| *state != "?? " || !is_secret(Utf8Path::new(name), ""));
            let folder = Folder::create(self.root.join(&path)).map_err(|error| Fatal::cannot(&action, error))?;
            let work = files.map(|(_, name)| digest(&(name, folder.bytes(name)))).collect_vec();
            edited.extend((!work.is_empty()).then(|| (path.clone(), digest(&work))));
            edited.extend(self.edited_submodules(&path, &run(&["ls-files", "--stage", "-z"])?)?);
        }
        Ok(edited)
    }

    fn git_in(&self, submodule: &Utf8Path) -> Command {
        let mut command = self.git(&[]);
        for name in LOCATIONS {
            command.env_remove(name);
        }
        command.current_dir(self.root.join(submodule));
        command
    }

    /// The submodule that holds `path`, or else `path`. A diff names nothing that is inside a submodule.
    pub(crate) fn up_to_submodule<'a>(&self, tree: &str, path: &'a Utf8Path) -> &'a Utf8Path {
        let mut folders = path.ancestors().skip(1).filter(|folder| !folder.as_str().is_empty());
        folders.find(|folder| self.mode_of(tree, folder).as_deref() == Some("160000")).unwrap_or(path)
    }
}
