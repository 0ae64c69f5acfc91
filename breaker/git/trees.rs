//! Reads a tree where git keeps it. A checkout would run filters, and an archive would obey `export-ignore`.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, BufRead, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;

use breaker_change::in_parallel;
use breaker_runners::{BlobReceiver, BlobStore, Language, ListedFile, Tree, decode};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::Repository;
use super::stream::StreamedGitCommand;
use crate::exit::Fatal;

const ACTION: &str = "read the snapshot";
const MAX_FILES: usize = 1_000_000;
const MAX_DEPTH: usize = 100;
/// So many ids fit in the smallest pipe, so asking never waits for the answers to be read.
const ASKED_AT_ONCE: usize = 60;

impl Repository {
    /// Whether a source file of `tree` has the file's name at the end of a string. A folder of docs is only pointed to.
    pub(crate) fn is_named_by_code(&self, tree: &str, path: &Utf8Path) -> bool {
        let quoted = ["\"", "'", "`"].map(|quote| format!("-e{}{quote}", path.file_name().unwrap_or_default()));
        let search = ["grep", "-z", "-l", "-I", "-F", &quoted[0], &quoted[1], &quoted[2], tree, "--"];
        !path.iter().any(|folder| matches!(folder, "doc" | "docs" | ".github" | ".changeset"))
            && self
                .query(&search)
                .is_some_and(|names| names.split('\0').any(|name| Language::of(name.into()).is_some()))
    }

    /// With its submodules. Also gives those whose commits are not on this machine.
    pub(crate) fn files(&self, tree: &str) -> Result<(Tree, Vec<Utf8PathBuf>), Fatal> {
        self.files_without(tree, &[])
    }

    /// Head's and base's. A submodule that one lacks is left out of both, or its absence would look like the change's doing.
    pub(crate) fn both_sides(&self, head: &str, base: &str) -> Result<([Tree; 2], Vec<Utf8PathBuf>), Fatal> {
        let (on_head, on_base) = in_parallel(|| self.files(head), || self.files(base));
        let (on_head, on_base) = (on_head?, on_base?);
        let absent = on_head.1.iter().chain(&on_base.1).unique().cloned().collect_vec();
        let side = |id, (tree, own): (Tree, Vec<_>)| match own.len() == absent.len() {
            true => Ok(tree),
            false => self.files_without(id, &absent).map(|(tree, _)| tree),
        };
        Ok(([side(head, on_head)?, side(base, on_base)?], absent))
    }

    fn files_without(&self, tree: &str, submodules: &[Utf8PathBuf]) -> Result<(Tree, Vec<Utf8PathBuf>), Fatal> {
        let (mut pending, mut missing, mut stores) = (vec![(tree.to_owned(), PathBuf::new())], Vec::new(), Vec::new());
        let mut entries = Vec::new();
        while let Some((tree, prefix)) = pending.pop() {
            let mut listing =
                StreamedGitCommand::start(&mut self.git_with(&stores, &["ls-tree", "-r", "-z", &tree]), ACTION)?;
            for line in (&mut listing.output).split(0) {
                let line = line.map_err(|error| Fatal::cannot(ACTION, error))?;
                let Some((mode, id, path)) = entry(&line, &prefix) else { continue };
                if entries.len() >= MAX_FILES || path.iter().count() > MAX_DEPTH {
                    let limit = format!("the limits are {MAX_FILES} files, and {MAX_DEPTH} folders deep");
                    return Err(Fatal::cannot(format!("take in {}", path.display()), limit));
                } else if mode == b"160000" {
                    stores.extend(self.submodule_stores(&path));
                    pending.extend(submodules.iter().all(|left_out| *left_out != path).then_some((id, path)));
                } else {
                    entries.push((path, ListedFile { id, is_program: mode == b"100755", is_link: mode == b"120000" }));
                }
            }
            match listing.finish() {
                Err(_) if !prefix.as_os_str().is_empty() => missing.push(prefix.to_string_lossy().as_ref().into()),
                finished => finished?,
            }
        }
        let contents =
            StreamedGitCommand::start(self.git_with(&stores, &["cat-file", "--batch"]).stdin(Stdio::piped()), ACTION)?;
        Ok((Tree::listed(BTreeMap::from_iter(entries), Box::new(GitBlobStore(contents.into()))), missing))
    }

    /// Where a submodule's objects may be. They are only read: git is never started in a folder that a change names.
    fn submodule_stores(&self, path: &Path) -> Vec<PathBuf> {
        let checkout = self.root.as_std_path().join(path);
        let pointer = std::fs::read_to_string(checkout.join(".git")).unwrap_or_default();
        let own = checkout.join(pointer.strip_prefix("gitdir: ").map_or(".git", str::trim));
        // A new worktree has checked none out, and borrows the first one's.
        let shared = self.private.with_file_name("modules").as_std_path().join(path);
        [own, shared].map(|git_dir| git_dir.join("objects")).into_iter().filter(|store| store.is_dir()).collect()
    }
}

/// The mode, the id and the path on one line of `ls-tree`, for a tree that lies at `prefix`.
fn entry<'a>(line: &'a [u8], prefix: &Path) -> Option<(&'a [u8], String, PathBuf)> {
    let (facts, path) = line.splitn(2, |byte| *byte == b'\t').collect_tuple()?;
    let (mode, _, id) = facts.split(|byte| *byte == b' ').collect_tuple()?;
    Some((mode, decode(id), prefix.join(OsStr::from_bytes(path))))
}

struct GitBlobStore(Mutex<StreamedGitCommand>);

impl BlobStore for GitBlobStore {
    fn read(&self, ids: &[&str], receive: &mut BlobReceiver) -> io::Result<()> {
        let git = &mut *self.0.lock().map_err(|_| io::ErrorKind::BrokenPipe)?;
        for (first, ids) in (0..).step_by(ASKED_AT_ONCE).zip(ids.chunks(ASKED_AT_ONCE)) {
            git.input()?.write_all(format!("{}\n", ids.join("\n")).as_bytes())?;
            // Every answer is taken, even after one has failed, or the next reader would get it.
            let answers = (first..first + ids.len()).map(|position| answer(&mut git.output, position, receive));
            answers.fold(Ok(()), Result::and)?;
        }
        Ok(())
    }
}

fn answer(output: &mut impl BufRead, position: usize, receive: &mut BlobReceiver) -> io::Result<()> {
    let mut header = String::new();
    output.read_line(&mut header)?;
    let size = header.split_whitespace().nth(2).and_then(|size| size.parse().ok());
    let size = size.ok_or_else(|| io::Error::other(format!("git has lost a file ({})", header.trim())))?;
    let mut content = output.take(size);
    let received = receive(position, size, &mut content);
    io::copy(&mut content, &mut io::sink())?;
    output.read_exact(&mut [0]).and(received)
}
