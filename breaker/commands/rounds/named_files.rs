//! Reads the plans, files and folders that the user names. No git is needed.

use std::io::Read;

use breaker_change::is_secret;
use breaker_runners::Folder;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::exit::{Fatal, usage};
use crate::git::Repository;
use crate::record::NamedFile;
use crate::target::Snapshot;
use crate::terminal::some_of;

const MAX_BYTES: usize = 16 << 20;
const STANDARD_INPUT: &str = "stdin";

pub(super) struct NamedFileReader<'a> {
    /// Where the user's paths start.
    pub dir: &'a Utf8Path,
    /// The repository that they are in, and its working tree.
    pub worktree: Option<(&'a Repository, &'a Snapshot)>,
    pub notes: Vec<String>,
}

impl NamedFileReader<'_> {
    /// A file that was named must be readable. In a folder, one that is not text is left out, and listed.
    pub(super) fn read(&mut self, paths: &[Utf8PathBuf]) -> Result<Vec<NamedFile>, Fatal> {
        let (mut named_files, mut left_out, mut room) = (Vec::new(), Vec::new(), MAX_BYTES);
        for path in paths.iter().unique() {
            let is_a_folder = self.dir.join(path).is_dir();
            for home in self.homes(path)? {
                let name = home.as_deref().map_or(STANDARD_INPUT.into(), |home| self.name_of(home));
                let bytes = bytes_of(home.as_deref(), room).map_err(|error| unreadable(&name, &error))?;
                match String::from_utf8(bytes) {
                    Ok(text) if text.len() > room => {
                        usage!("{path} takes the files past {} MiB; name fewer", MAX_BYTES >> 20)
                    }
                    Ok(text) if is_a_folder && (is_secret(&name, &text) || self.is_kept_from_git(&name)) => {
                        left_out.push(name)
                    }
                    Ok(text) if is_secret(&name, &text) => {
                        usage!("{path} looks like a secret, and is shown to no model")
                    }
                    Ok(text) if !text.contains('\0') => {
                        room -= text.len();
                        named_files.push(NamedFile { name, text, home });
                    }
                    _ if is_a_folder => left_out.push(name),
                    _ => usage!("{path} is not UTF-8 text; save it as that"),
                }
            }
        }
        if named_files.is_empty() && !left_out.is_empty() {
            usage!("there is nothing to read but possible secrets, and files that are not text: {}", some_of(left_out));
        }
        self.notes.extend(
            (!left_out.is_empty()).then(|| format!("Not read, as possible secrets or not text: {}", some_of(left_out))),
        );
        Ok(named_files.into_iter().unique_by(|file| file.name.clone()).collect())
    }

    /// Whether it is an untracked secret, or a file that git has only encrypted.
    fn is_kept_from_git(&self, name: &Utf8PathBuf) -> bool {
        let work = self.worktree.map(|(_, snapshot)| &snapshot.uncommitted);
        work.is_some_and(|work| work.secrets.contains(name) || work.encrypted.contains(name))
    }

    /// In a folder, links are not followed, and what git ignores, or what is hidden, is passed over.
    fn homes(&self, path: &Utf8Path) -> Result<Vec<Option<Utf8PathBuf>>, Fatal> {
        if path == "-" {
            return Ok(vec![None]);
        }
        let home = self.dir.join(path).canonicalize_utf8().map_err(|error| unreadable(path, &error))?;
        if !home.is_dir() {
            return Ok(vec![Some(home)]);
        }
        let known = match self.worktree {
            Some((repository, Snapshot { head, uncommitted, .. })) => {
                let names = repository.file_names(head)?;
                names.iter().chain(&uncommitted.secrets).map(|name| repository.root.join(name)).collect()
            }
            None => Vec::new(),
        };
        let mut files = known
            .into_iter()
            .filter(|file| file.starts_with(&home) && file.is_file() && !file.is_symlink())
            .collect_vec();
        if files.is_empty() {
            let all = Folder::create(&home).map_err(|error| unreadable(path, &error))?.files();
            files = all
                .iter()
                .filter(|file| !file.iter().any(|part| part.starts_with('.')))
                .map(|file| home.join(file))
                .collect();
        }
        Ok(files.into_iter().map(Some).collect())
    }

    /// From the repository's root, as models name every other file.
    fn name_of(&self, home: &Utf8Path) -> Utf8PathBuf {
        let start = self.worktree.map_or(self.dir, |(repository, _)| &repository.root);
        home.strip_prefix(start).unwrap_or(home).to_owned()
    }
}

/// One more than `room`, if there are that many.
fn bytes_of(home: Option<&Utf8Path>, room: usize) -> std::io::Result<Vec<u8>> {
    let source: Box<dyn Read> = match home {
        Some(home) => Box::new(std::fs::File::open(home)?),
        None => Box::new(std::io::stdin()),
    };
    let mut bytes = Vec::new();
    source.take(room as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

fn unreadable(path: &Utf8Path, error: &std::io::Error) -> Fatal {
    Fatal::Usage(format!("cannot read {path}: {error}. Check the path"))
}
