//! Writes a tree out as files. A checkout would run filters, and an archive would obey `export-ignore`.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use breaker_runners::{Folder, decode};
use camino::Utf8PathBuf;

use super::{Repository, output};
use crate::exit::Stop;

struct Entry<'a> {
    mode: &'a [u8],
    id: &'a [u8],
    path: PathBuf,
}

impl Repository {
    /// Submodules are written too. Returns those whose commits are not on this machine.
    pub(crate) fn export(&self, tree: &str, folder: &Folder) -> Result<Vec<Utf8PathBuf>, Stop> {
        const ACTION: &str = "copy the snapshot";
        let (mut pending, mut missing, mut stores) = (vec![(tree.to_owned(), PathBuf::new())], Vec::new(), Vec::new());
        while let Some((tree, prefix)) = pending.pop() {
            let listing = match output(&mut self.git_with(&stores, &["ls-tree", "-r", "-z", &tree]), ACTION) {
                Err(_) if !prefix.as_os_str().is_empty() => {
                    missing.push(prefix.to_string_lossy().as_ref().into());
                    continue;
                }
                listing => listing?,
            };
            let entries = listing.split(|byte| *byte == 0).filter_map(|line| entry(line, &prefix));
            let (submodules, blobs): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.mode == b"160000");
            self.write_blobs(&stores, &blobs, folder).map_err(|error| Stop::cannot(ACTION, error))?;
            for Entry { id, path, .. } in submodules {
                stores.extend(self.submodule_stores(&path));
                pending.push((decode(id), path));
            }
        }
        Ok(missing)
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

    fn write_blobs(&self, stores: &[PathBuf], blobs: &[Entry], folder: &Folder) -> io::Result<()> {
        let mut git =
            self.git_with(stores, &["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut requests, contents) = git.stdin.take().zip(git.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let ids: Vec<u8> = blobs.iter().flat_map(|blob| [blob.id, b"\n"].concat()).collect();
        let written = std::thread::scope(|scope| {
            scope.spawn(move || requests.write_all(&ids));
            let mut contents = BufReader::new(contents);
            blobs.iter().try_for_each(|blob| write_blob(blob, &read_blob(&mut contents)?, folder))
        });
        git.wait()?;
        written
    }
}

/// One line of `ls-tree`, for a tree that lies at `prefix`.
fn entry<'a>(line: &'a [u8], prefix: &Path) -> Option<Entry<'a>> {
    let tab = line.iter().position(|byte| *byte == b'\t')?;
    match line[..tab].split(|byte| *byte == b' ').collect::<Vec<_>>()[..] {
        [mode, _, id] => Some(Entry { mode, id, path: prefix.join(OsStr::from_bytes(&line[tab + 1..])) }),
        _ => None,
    }
}

fn read_blob(contents: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut header = String::new();
    contents.read_line(&mut header)?;
    let size = header.split_whitespace().nth(2).and_then(|size| size.parse().ok());
    let mut content = vec![0; size.ok_or_else(|| io::Error::other(format!("git says: {}", header.trim())))?];
    contents.read_exact(&mut content)?;
    contents.read_exact(&mut [0])?;
    Ok(content)
}

fn write_blob(blob: &Entry, content: &[u8], folder: &Folder) -> io::Result<()> {
    match blob.mode {
        b"120000" => folder.link(&blob.path, OsStr::from_bytes(content)),
        b"100755" => folder.write(&blob.path, content).and_then(|()| folder.make_executable(&blob.path)),
        _ => folder.write(&blob.path, content),
    }
}
