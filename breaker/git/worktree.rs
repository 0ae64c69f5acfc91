//! Turns uncommitted work into a tree, through a copy of the index.

use std::collections::HashSet;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use breaker_runners::decode;
use camino::Utf8PathBuf;
use itertools::Itertools;

use super::uncommitted::UncommittedFiles;
use super::{Repository, output};
use crate::exit::Fatal;
use crate::scratch::ScratchFolder;

const ACTION: &str = "read the uncommitted work";
/// Parts of the names of the filters that keep a file encrypted in git, and plain on disk.
const CIPHERS: &[&str] = &["crypt", "sops", "agenix", "secret"];

impl Repository {
    pub(crate) fn snapshot_worktree(&self) -> Result<String, Fatal> {
        self.read_worktree().map(|(tree, _)| tree)
    }

    /// The tree of the working files, untracked ones included. What it leaves out is never written to any store.
    pub(crate) fn read_worktree(&self) -> Result<(String, UncommittedFiles), Fatal> {
        self.create_store()?;
        let scratch = ScratchFolder::new()?;
        let index = scratch.path().join("index");
        if self.index.exists() {
            self.copy_index(&index).map_err(|error| Fatal::cannot(ACTION, error))?;
        }
        let settings = without_filters(&mut self.git(&[]));
        let run = |arguments: &[&str], input: &[u8]| {
            let mut command = self.git(&["-c", "core.splitIndex=false", "-c", "core.safecrlf=false"]);
            command.args(&settings).args(arguments).env("GIT_INDEX_FILE", &index);
            output(command.stdin(file_with(input)?), ACTION)
        };
        let encrypted_among = |names: &[u8]| -> Result<HashSet<Utf8PathBuf>, Fatal> {
            let answers = decode(&run(&["check-attr", "-z", "--stdin", "filter"], names)?);
            let filters =
                answers.split('\0').tuples().filter(|(_, _, name)| CIPHERS.iter().any(|it| name.contains(it)));
            Ok(filters.map(|(path, ..)| path.into()).collect())
        };
        let mut work = UncommittedFiles::default();
        if CIPHERS.iter().any(|cipher| settings.iter().any(|setting| setting.contains(cipher))) {
            let edited = encrypted_among(&run(&["ls-files", "-z", "--modified"], &[])?)?;
            work.encrypted = edited.into_iter().filter(|path| self.root.join(path).exists()).sorted().collect();
            run(&["update-index", "--assume-unchanged", "-z", "--stdin"], work.encrypted.iter().join("\0").as_bytes())?;
        }
        run(&["add", "--update"], &[])?;
        let untracked = run(&["ls-files", "-z", "--others", "--exclude-standard"], &[])?;
        if !untracked.is_empty() {
            let encrypted = encrypted_among(&untracked)?;
            let admitted = untracked.split_inclusive(|byte| *byte == 0).filter(|name| {
                let path = Utf8PathBuf::from(String::from_utf8_lossy(name).trim_end_matches('\0'));
                work.admit(self, &path, encrypted.contains(&path))
            });
            run(
                &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
                &admitted.collect_vec().concat(),
            )?;
        }
        work.submodules = self.edited_submodules("".into(), &run(&["ls-files", "--stage", "-z"], &[])?)?;
        Ok((decode(&run(&["write-tree"], &[])?).trim().to_owned(), work))
    }

    /// Copies into our store what `tree` has beyond `commit`. Work that was staged is otherwise only in the user's
    /// store, where nothing keeps it from being collected.
    pub(crate) fn keep(&self, tree: &str, commit: &str) -> Result<(), Fatal> {
        let wanted = file_with(format!("{tree}\n^{commit}^{{tree}}\n").as_bytes())?;
        let packs = self.store().join("pack");
        fs::create_dir_all(&packs).map_err(|error| Fatal::cannot(ACTION, error))?;
        output(
            self.git(&["pack-objects", "--quiet", "--revs", "--no-sparse", packs.join("work").as_str()]).stdin(wanted),
            ACTION,
        )
        .map(drop)
    }

    pub(crate) fn has_uncommitted_work(&self) -> bool {
        let status = output(
            self.git(&[]).args(without_filters(&mut self.git(&[]))).args([
                "status",
                "--porcelain",
                "--ignore-submodules",
            ]),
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
}

/// Options for `git`, since a change's `.gitattributes` must not be able to start a filter's program on the host.
pub(super) fn without_filters(git: &mut Command) -> Vec<String> {
    let keys =
        decode(&output(git.args(["config", "--name-only", "--get-regexp", r"^filter\."]), "").unwrap_or_default());
    let filters = keys.lines().filter_map(|key| key.rsplit_once('.')).map(|(filter, _)| filter);
    let off = filters
        .flat_map(|filter| ["clean=", "process=", "required=false"].map(|setting| format!("{filter}.{setting}")));
    off.flat_map(|setting| ["-c".to_owned(), setting]).collect()
}

/// For git's standard input. A pipe could fill while git waits for its output to be read.
fn file_with(content: &[u8]) -> Result<fs::File, Fatal> {
    let write = |mut file: fs::File| file.write_all(content).and_then(|()| file.rewind()).map(|()| file);
    tempfile::tempfile().and_then(write).map_err(|error| Fatal::cannot(ACTION, error))
}
