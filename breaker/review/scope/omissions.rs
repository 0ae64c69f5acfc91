//! What a review will miss whatever its tests do: work that the snapshot lacks, and `critical` globs that guard nothing.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::exit::Fatal;
use crate::findings::{Gap, GapKind};
use crate::git::Repository;
use crate::record::{GapsAndNotes, RecordHeader};
use crate::settings::{RepositoryConfig, config};
use crate::target::Snapshot;
use crate::terminal::some_of;

/// `base_files` are needed only if there are critical paths.
pub(super) fn omissions(
    repository: &Repository,
    header: &RecordHeader,
    base_files: &[Utf8PathBuf],
) -> Result<GapsAndNotes, Fatal> {
    let mut omissions = left_out(header);
    omissions.gaps.extend(unmatched_globs(repository, header, base_files)?);
    Ok(omissions)
}

fn left_out(RecordHeader { snapshot, config, .. }: &RecordHeader) -> GapsAndNotes {
    let (work, mut all) = (&snapshot.uncommitted, GapsAndNotes::default());
    let is_reviewed = |path: &&Utf8PathBuf| {
        snapshot.path.as_ref().is_none_or(|target| path.starts_with(target))
            && !config.ignores(path, &Default::default())
    };
    let is_critical = |path: &Utf8Path| config.is_critical(path, &Default::default());

    let inside = work.submodules.iter().map(|(path, work)| {
        let cause = format!(
            "the submodule {path} has uncommitted work, which was not reviewed. Commit it there, or run breaker in it"
        );
        (path, config.may_guard_below(path), Gap::new(GapKind::Unread, cause).about(work))
    });
    let encrypted = work.encrypted.iter().map(|path| {
        let cause =
            format!("git encrypts {path}, so your uncommitted edit to it was not reviewed. Stage it with `git add`");
        (path, false, Gap::new(GapKind::Unread, cause))
    });
    for (path, may_be_critical, gap) in inside.chain(encrypted).filter(|(path, ..)| is_reviewed(path)) {
        if !config.has_critical_paths() || may_be_critical || is_critical(path) {
            all.gaps.push(gap.at(path, None));
        } else {
            all.notes.push(format!("Not on a critical path: {}", gap.cause));
        }
    }
    for (paths, what, remedy) in [
        (&work.secrets, "untracked files that look like secrets", "--include gives one to both sides"),
        (
            &work.repositories,
            "untracked folders that are git repositories",
            "Add one as a submodule, or remove its .git",
        ),
    ] {
        all.notes.extend((!paths.is_empty()).then(|| format!("Left out, as {what}: {}. {remedy}", some_of(paths))));
        all.gaps.extend(paths.iter().filter(is_reviewed).filter(|path| is_critical(path)).map(|path| {
            let cause = format!("{path} is on a critical path, and was left out. Add it to git, or to .gitignore");
            Gap::new(GapKind::Unread, cause).at(path, None).about(path)
        }));
    }
    all
}

/// A misspelt glob, or one whose folder has moved, would have every change to that code skipped.
fn unmatched_globs(
    repository: &Repository,
    header: &RecordHeader,
    base_files: &[Utf8PathBuf],
) -> Result<Vec<Gap>, Fatal> {
    let Snapshot { base, head, destination, .. } = &header.snapshot;
    if !header.config.has_critical_paths() {
        return Ok(Vec::new());
    }
    // A gate obeys base's file. If that were the one to be checked, no change could ever mend it.
    let [old, new] = [base, head].map(|side| repository.file(side, config::FILE_NAME));
    let edited = new.filter(|new| Some(new) != old.as_ref()).and_then(|new| RepositoryConfig::parse(&new, "").ok());
    let mut globs = edited.as_ref().unwrap_or(&header.config).critical_globs();
    globs.retain(|glob| !base_files.iter().any(|file| glob.covers(file)));

    // The base branch may have gained a folder, and its glob, since this work left it.
    let tip = destination.as_ref().filter(|tip| repository.tree(tip).is_some());
    let mut all_files = Vec::new();
    for side in [head, base].into_iter().chain(tip) {
        if !globs.is_empty() {
            let (tree, absent_submodules) = repository.files(side)?;
            all_files.extend(tree.files().into_iter().chain(repository.file_names(side)?));
            globs.retain(|glob| !all_files.iter().any(|file| glob.covers(file)));
            globs.retain(|glob| !absent_submodules.iter().any(|submodule| glob.may_reach_into(submodule)));
        }
    }
    let gaps = globs.iter().map(|glob| {
        let paths =
            all_files.iter().flat_map(|file| file.ancestors()).filter(|path| !path.as_str().is_empty()).unique();
        let nearest = glob.nearest(paths).map_or(String::new(), |path| format!("; the nearest path is {path}"));
        let cause = format!("the `critical` glob {:?} matches no file{nearest}. Mend it in breaker.toml", glob.written);
        Gap::new(GapKind::Unchecked, cause).at(config::FILE_NAME, None).about(&glob.written)
    });
    Ok(gaps.collect())
}
