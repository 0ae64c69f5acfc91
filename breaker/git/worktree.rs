//! Turns uncommitted work into a tree, through a copy of the index.

use std::io::{Seek, Write};
use std::path::Path;
use std::{fs, io};

use breaker_runners::decode;

use super::{Repository, output};
use crate::exit::Stop;
use crate::scratch::Scratch;

const ACTION: &str = "read the uncommitted work";

impl Repository {
    /// The tree of the working files, untracked ones included.
    pub(crate) fn snapshot_worktree(&self) -> Result<String, Stop> {
        self.create_store()?;
        let scratch = Scratch::new()?;
        let index = scratch.path().join("index");
        if self.index.exists() {
            self.copy_index(&index).map_err(|error| Stop::cannot(ACTION, error))?;
        }
        let settings = self.without_filters();
        let run = |arguments: &[&str]| {
            let mut command = self.git(&["-c", "core.splitIndex=false", "-c", "core.safecrlf=false"]);
            output(command.args(&settings).args(arguments).env("GIT_INDEX_FILE", &index), ACTION)
        };
        run(&["add", "--all"])?;
        Ok(decode(&run(&["write-tree"])?).trim().to_owned())
    }

    /// Copies into our store what `tree` has beyond `commit`. Work that was staged is otherwise only in the user's
    /// store, where nothing keeps it from being collected.
    pub(crate) fn keep(&self, tree: &str, commit: &str) -> Result<(), Stop> {
        let wanted = || -> io::Result<fs::File> {
            let mut list = tempfile::tempfile()?;
            writeln!(list, "{tree}\n^{commit}^{{tree}}")?;
            list.rewind().map(|()| list)
        };
        let packs = self.store().join("pack");
        let wanted = fs::create_dir_all(&packs).and_then(|()| wanted()).map_err(|error| Stop::cannot(ACTION, error))?;
        output(
            self.git(&["pack-objects", "--quiet", "--revs", "--no-sparse", packs.join("work").as_str()]).stdin(wanted),
            ACTION,
        )
        .map(drop)
    }

    pub(crate) fn has_uncommitted_work(&self) -> bool {
        let status = output(
            self.git(&[]).args(self.without_filters()).args(["status", "--porcelain", "--ignore-submodules"]),
            ACTION,
        );
        status.is_ok_and(|status| !status.is_empty())
    }

    /// Git trusts a file's timestamp only if the index is newer, so a fresher copy could miss the very last edit.
    fn copy_index(&self, copy: &Path) -> io::Result<()> {
        let modified = self.index.metadata()?.modified()?;
        fs::copy(&self.index, copy)?;
        fs::File::options().write(true).open(copy)?.set_modified(modified)
    }

    /// A change's `.gitattributes` must not be able to start a filter's program on the host.
    fn without_filters(&self) -> Vec<String> {
        let keys = self.query(&["config", "--name-only", "--get-regexp", r"^filter\."]).unwrap_or_default();
        let filters = keys.lines().filter_map(|key| key.rsplit_once('.')).map(|(filter, _)| filter);
        let off = filters
            .flat_map(|filter| ["clean=", "process=", "required=false"].map(|setting| format!("{filter}.{setting}")));
        off.flat_map(|setting| ["-c".to_owned(), setting]).collect()
    }
}
