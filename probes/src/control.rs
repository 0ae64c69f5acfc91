//! Puts base's code into head's copy of the project. A result that still differs then comes from the copy, as a file's
//! inode or its time does, and is no doing of the change's.

use breaker_change::{Change, FileRole, Side};
use breaker_runners::Project;
use camino::Utf8PathBuf;
use itertools::Itertools;

use crate::engine::difference::DifferenceKind;

/// The files to lay over head. `None` if they may not undo all of the change: what a manifest, a new migration or
/// `setup` has done stays.
pub(crate) fn undoing_files(change: &Change, project: &Project) -> Option<Vec<(Utf8PathBuf, Option<Vec<u8>>)>> {
    let product = change.files.iter().filter(|file| file.role() == FileRole::Product).collect_vec();
    let are_edits_of_code = product.iter().all(|file| {
        change.is_measured(file) && [Side::Base, Side::Head].iter().all(|side| change.tree(*side).exists(&file.path))
    });
    let files = product.iter().map(|file| (file.path.clone(), change.base.bytes(&file.path)));
    (are_edits_of_code && !project.has_setup()).then(|| files.collect())
}

/// Only a marker that was passed shows that the code which runs is the one that those files replace.
pub(crate) fn is_due(kind: DifferenceKind, has_passed_a_marker: bool) -> bool {
    kind == DifferenceKind::ReturnsOther && has_passed_a_marker
}
