//! Small changes for the unit tests of this crate and of those that use it.

use breaker_runners::{Folder, Tree};
use itertools::Itertools;

use crate::change::Change;
use crate::file::ChangedFile;
use crate::intent::Intent;

/// A change from the files `before` to the files `after`. Its patches replace each file whole.
pub fn change(before: &[(&str, &str)], after: &[(&str, &str)]) -> (Change, tempfile::TempDir) {
    let scratch = tempfile::tempdir().unwrap();
    let [base, head] = [("base", before), ("head", after)].map(|(name, files)| {
        let folder = Folder::create(scratch.path().join(name)).unwrap();
        files.iter().for_each(|(path, text)| folder.write(path, text).unwrap());
        Tree::clone(&folder)
    });
    let patch = |path: &str| {
        let lines = |tree: &Tree, sign| {
            tree.text(path).unwrap_or_default().lines().map(|line| format!("{sign}{line}\n")).join("")
        };
        format!("+++ b/{path}\n@@ -1 +1 @@\n{}{}", lines(&base, '-'), lines(&head, '+'))
    };
    let paths =
        before.iter().chain(after).map(|(path, _)| *path).unique().filter(|path| base.text(path) != head.text(path));
    let files = paths.map(|path| ChangedFile { path: path.into(), patch: patch(path), ..Default::default() }).collect();
    (Change::read(head, base, files, Intent::default()), scratch)
}
