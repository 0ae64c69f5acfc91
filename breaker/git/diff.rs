//! What differs between two trees. The names come first, so that a change can be skipped or refused by them alone.

use std::io::{self, BufRead, Read};

use breaker_change::ChangedFile;
use breaker_runners::decode;
use camino::Utf8PathBuf;

use super::stream::StreamedGitCommand;
use super::{Repository, output};
use crate::exit::Fatal;

const ACTION: &str = "compare the two sides";
const PATCH_START: &[u8] = b"diff --git ";

pub(crate) struct Diff {
    /// With no patches yet.
    pub files: Vec<ChangedFile>,
    /// How many patches each has: a file that becomes a link is shown as a deletion and an addition.
    patch_counts: Vec<usize>,
    git: StreamedGitCommand,
}

impl Repository {
    pub(crate) fn diff(&self, base: &str, head: &str, limit: Option<&str>) -> Result<Diff, Fatal> {
        let mut command = self.git(&["diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv"]);
        command.args(["--ignore-submodules=none", "--raw", "-z", "--patch", base, head, "--"]).args(limit);
        // With no files and no index there are no attributes, so a change cannot hide its diff by calling it binary.
        command.current_dir(&self.objects).envs([("GIT_WORK_TREE", "."), ("GIT_INDEX_FILE", "none")]);
        command.env("GIT_DIR", self.private.parent().unwrap_or(&self.private));
        let mut git = StreamedGitCommand::start(&mut command, ACTION)?;
        let mut fields = (&mut git.output).split(0).map_while(Result::ok).take_while(|field| !field.is_empty());
        let mut field = || fields.next().map(|field| String::from_utf8_lossy(&field).into_owned());
        let files = std::iter::from_fn(|| {
            let facts = field()?;
            let status = facts.rsplit(' ').next()?.chars().next()?;
            let old_path = if status == 'R' { field().map(Utf8PathBuf::from) } else { None };
            let [is_program, is_submodule] =
                ["100755", "160000"].map(|mode| facts.split([':', ' ']).any(|it| it == mode));
            let file = ChangedFile { path: field()?.into(), old_path, is_program, is_submodule, ..Default::default() };
            Some((file, if status == 'T' { 2 } else { 1 }))
        });
        let (files, patch_counts) = files.unzip();
        Ok(Diff { files, patch_counts, git })
    }

    pub(crate) fn file_names(&self, tree: &str) -> Result<Vec<Utf8PathBuf>, Fatal> {
        let names = output(&mut self.git(&["ls-tree", "-r", "-z", "--name-only", tree]), "list the files")?;
        Ok(decode(&names).split_terminator('\0').map(Utf8PathBuf::from).collect())
    }
}

impl Diff {
    /// The wanted files, with their patches. `None` as soon as those come to more than `max_bytes`.
    pub(crate) fn read(
        mut self,
        is_wanted: impl Fn(&ChangedFile) -> bool,
        max_bytes: usize,
    ) -> Result<Option<Vec<ChangedFile>>, Fatal> {
        let owners = self.patch_counts.iter().enumerate().flat_map(|(file, count)| vec![file; *count]);
        let mut owners = owners.map(|file| is_wanted(&self.files[file]).then_some(file));
        let (mut patches, mut owner, mut room) = (vec![Vec::new(); self.files.len()], None, max_bytes);
        let mut read = || -> io::Result<bool> {
            loop {
                let mut line = Vec::new();
                (&mut self.git.output).take(max_bytes as u64 + 1).read_until(b'\n', &mut line)?;
                match line.last() {
                    None => return Ok(true),
                    Some(b'\n') => {}
                    Some(_) => drop(self.git.output.skip_until(b'\n')?),
                }
                if line.starts_with(PATCH_START) {
                    owner = owners.next().flatten();
                }
                if let Some(owner) = owner {
                    let Some(left) = room.checked_sub(line.len()) else { return Ok(false) };
                    room = left;
                    patches[owner].extend(line);
                }
            }
        };
        if !read().map_err(|error| Fatal::cannot(ACTION, error))? {
            return Ok(None);
        }
        self.git.finish()?;
        let files = self.files.into_iter().zip(patches).filter(|(file, _)| is_wanted(file));
        Ok(Some(files.map(|(file, patch)| ChangedFile { patch: decode(&patch), ..file }).collect()))
    }
}
