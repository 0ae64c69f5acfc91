//! Finds the code of head's that a fetch could run through a program which base's settings name.
//!
//! Such a program, a credential helper for one, has the network and the user's credentials, and can load any file.

use std::path::{Path, PathBuf};

use camino::Utf8Path;
use itertools::Itertools;

use crate::files::{EntryKind, Tree};
use crate::languages::is_manifest_or_lock;
use crate::sandbox::inside;

/// The repository's files that base's `settings` name, other than those that choose dependencies.
pub(crate) fn named_in(settings: &[PathBuf], base: &Tree, head: &Tree) -> Vec<PathBuf> {
    let (root, mut named) = (inside::repo("".into()), Vec::new());
    for (file, text) in settings.iter().filter_map(|file| Some((file, base.text(file)?))) {
        let lines = text.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
        let words =
            lines.flat_map(|line| line.split(|letter: char| letter.is_whitespace() || "=,[]\"'".contains(letter)));
        for word in words.map(Path::new).filter(|word| word.file_name().is_some()) {
            // Each tool has its own idea of where a path starts: at its settings, above them, or at the project.
            let starts = settings.iter().chain([file]).flat_map(|file| file.ancestors().skip(1)).unique();
            let paths = starts.map(|start| word.strip_prefix(&root).map_or(start.join(word), Path::to_owned));
            named.extend(paths.filter(|path| base.is_file(path) || head.is_file(path)).map(|path| plain(&path)));
        }
    }
    named.into_iter().unique().filter(|path| !settings.contains(path) && !chooses_dependencies(path)).collect()
}

/// Every file and link of head's that is not as base has it, other than those that choose dependencies.
pub(crate) fn changed_code(base: &Tree, head: &Tree) -> impl Iterator<Item = PathBuf> {
    let differs = |path: &PathBuf| head.is_link(path) != base.is_link(path) || head.bytes(path) != base.bytes(path);
    let all = head.0.all(EntryKind::File).into_iter().chain(head.0.all(EntryKind::Link));
    all.filter(|path| !chooses_dependencies(path)).filter(differs)
}

fn chooses_dependencies(path: &Path) -> bool {
    Utf8Path::from_path(path).is_some_and(|path| {
        is_manifest_or_lock(path)
            || path.file_name() == Some("npm-shrinkwrap.json")
            || matches!(path.extension(), Some("patch" | "tgz" | "tar" | "gz"))
    })
}

/// Without `.` or `..`.
fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.iter().filter(|part| *part != ".") {
        if part == ".." {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
