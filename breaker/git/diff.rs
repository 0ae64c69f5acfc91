//! What differs between two trees.

use breaker_personas::ChangedFile;
use breaker_runners::decode;
use camino::Utf8PathBuf;

use super::{Repository, output};
use crate::exit::Stop;

const SECTION_START: &str = "\ndiff --git ";

impl Repository {
    pub(crate) fn diff(&self, base: &str, head: &str, limit: Option<&str>) -> Result<Vec<ChangedFile>, Stop> {
        // With attributes from an empty tree, a change cannot hide its diff by calling its files binary.
        let empty_tree = self.query(&["hash-object", "-t", "tree", "/dev/null"]).unwrap_or_default();
        let diff = |format: &[&str]| {
            let mut command = self.git(&["diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv"]);
            command.env("GIT_ATTR_SOURCE", &empty_tree).args(format).args([base, head, "--"]).args(limit);
            output(&mut command, "compare the two sides").map(|bytes| decode(&bytes))
        };
        let (names, patch) = (diff(&["--name-status", "-z"])?, format!("\n{}", diff(&["--patch"])?));
        let mut sections = patch
            .split(SECTION_START)
            .skip(1)
            .map(|section| format!("diff --git {}\n", section.trim_end_matches('\n')));
        let mut fields = names.split('\0');
        let files = std::iter::from_fn(|| {
            let status = fields.next()?.chars().next()?;
            let old_path = if status == 'R' { fields.next().map(Utf8PathBuf::from) } else { None };
            // A file that becomes a link is shown as a deletion and an addition.
            let patch = sections.by_ref().take(if status == 'T' { 2 } else { 1 }).collect();
            Some(ChangedFile { path: fields.next()?.into(), old_path, patch })
        });
        Ok(files.collect())
    }

    pub(crate) fn file_names(&self, tree: &str) -> Result<Vec<Utf8PathBuf>, Stop> {
        let names = output(&mut self.git(&["ls-tree", "-r", "-z", "--name-only", tree]), "list the files")?;
        Ok(decode(&names).split_terminator('\0').map(Utf8PathBuf::from).collect())
    }
}
