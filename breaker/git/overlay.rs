//! Makes a tree that is another with some files replaced. No working file, index or ref is involved.

use std::collections::BTreeMap;
use std::io::{Seek, Write};

use breaker_runners::decode;
use camino::{Utf8Path, Utf8PathBuf};

use super::{Repository, output};
use crate::exit::Fatal;
use crate::scratch::ScratchFolder;

const ACTION: &str = "save the private copy";

/// The exact text of each file that differs from some tree, or `None` where there is to be no such file.
pub(crate) type FileEdits = BTreeMap<Utf8PathBuf, Option<String>>;

impl Repository {
    pub(crate) fn with_files(&self, tree: &str, files: &FileEdits) -> Result<String, Fatal> {
        if files.is_empty() {
            return Ok(tree.to_owned());
        }
        self.create_store()?;
        let scratch = ScratchFolder::new()?;
        let run = |arguments: &[&str], input: &str| {
            let mut file = tempfile::tempfile().map_err(|error| Fatal::cannot(ACTION, error))?;
            file.write_all(input.as_bytes())
                .and_then(|()| file.rewind())
                .map_err(|error| Fatal::cannot(ACTION, error))?;
            let mut command = self.git(&["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"]);
            command.args(arguments).env("GIT_INDEX_FILE", scratch.path().join("index")).stdin(file);
            output(&mut command, ACTION).map(|printed| decode(&printed).trim().to_owned())
        };
        run(&["read-tree", tree], "")?;
        for (path, text) in files {
            let blob = run(&["hash-object", "-w", "--no-filters", "--stdin"], text.as_deref().unwrap_or_default())?;
            let mode =
                if text.is_some() { self.mode_of(tree, path).unwrap_or("100644".to_owned()) } else { "0".to_owned() };
            run(&["update-index", "-z", "--index-info"], &format!("{mode} {blob}\t{path}\0"))?;
        }
        run(&["write-tree"], "")
    }

    /// What keeps `path` from being an ordinary file in the tree.
    pub(crate) fn obstacle_to(&self, tree: &str, path: &Utf8Path) -> Option<String> {
        path.ancestors().filter(|part| !part.as_str().is_empty()).find_map(|part| {
            let kind = match (self.mode_of(tree, part)?.as_str(), part == path) {
                ("120000", _) => "a link",
                ("160000", _) => "a submodule",
                ("040000", true) => "a folder",
                ("040000", false) | (_, true) => return None,
                (_, false) => "not a folder",
            };
            Some(format!("{part} is {kind}"))
        })
    }

    pub(super) fn mode_of(&self, tree: &str, path: &Utf8Path) -> Option<String> {
        Some(self.query(&["ls-tree", "--full-tree", tree, "--", path.as_str()])?.split_once(' ')?.0.to_owned())
    }
}
