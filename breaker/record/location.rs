//! Where runs are kept, and which one was the last.

use std::fs;

use breaker_models::JsonCache;
use breaker_runners::Folder;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::header::RecordHeader;
use super::{HEADER, Record};
use crate::exit::{Fatal, usage};
use crate::git::Repository;

/// The word for the latest run, and the file in breaker's folder that says where that is.
const LAST: &str = "last";
const RUNS: &str = "runs";

/// Breaker's folder: under the git directory, or in the user's own data where there is none.
fn runs_home(repository: Option<&Repository>) -> Result<Utf8PathBuf, Fatal> {
    let own = || Utf8PathBuf::try_from(dirs::data_local_dir()?.join("breaker")).ok();
    match repository.map(|repository| repository.private.clone()).or_else(own) {
        Some(runs_home) => Ok(runs_home),
        None => usage!("there is no home folder to keep runs in; set XDG_DATA_HOME"),
    }
}

/// What the models have answered before. With `afresh`, it is only added to.
pub(crate) fn answer_cache(repository: Option<&Repository>, afresh: bool) -> Result<JsonCache, Fatal> {
    Ok(JsonCache { dir: runs_home(repository)?.join("answers"), is_readable: !afresh })
}

pub(crate) fn counterexample_cache(repository: &Repository) -> JsonCache {
    JsonCache { dir: repository.private.join("counterexamples"), is_readable: true }
}

/// Each working tree has a last run of its own.
fn last_file(repository: Option<&Repository>) -> String {
    repository.and_then(Repository::worktree_name).map_or(LAST.to_owned(), |name| format!("{LAST}-{name}"))
}

/// A repository that was copied or moved still names the run in its old place. `None` if the run is another tree's.
fn own_copy_of(dir: Utf8PathBuf, repository: &Repository) -> Option<Utf8PathBuf> {
    let in_runs_folder = dir.file_name().map(|name| repository.private.join(RUNS).join(name));
    let in_runs_folder = in_runs_folder.filter(|own| Record::is_in(own));
    let header = fs::read(in_runs_folder.as_ref().unwrap_or(&dir).join(HEADER)).unwrap_or_default();
    let header: serde_json::Value = serde_json::from_slice(&header).unwrap_or_default();
    match header["repository"].as_str().map(Utf8Path::new).filter(|home| *home != repository.root) {
        None => in_runs_folder.or(Some(dir)),
        Some(home) if Repository::discover(home).is_ok_and(|other| other.private == repository.private) => None,
        Some(home) => {
            let in_the_tree = dir.strip_prefix(home).ok().map(|inner| repository.root.join(inner));
            in_runs_folder.or(in_the_tree).or((!home.exists()).then_some(dir))
        }
    }
}

impl Record {
    /// A new folder's name, which sorts by time.
    pub(super) fn fresh_name() -> String {
        format!("{}-{:04x}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), fastrand::u16(..))
    }

    /// The folder that a RUN on the command line stands for.
    pub(crate) fn find(run: &Utf8Path) -> Result<Utf8PathBuf, Fatal> {
        if run.as_str() != LAST {
            return Ok(run.to_owned());
        }
        let repository = Repository::discover(".".into()).ok();
        let runs_home = runs_home(repository.as_ref())?;
        let last = [last_file(repository.as_ref()), LAST.to_owned()].into_iter().find_map(|name| {
            let dir = Utf8PathBuf::from(fs::read_to_string(runs_home.join(name)).ok()?);
            repository.as_ref().map_or(Some(dir.clone()), |repository| own_copy_of(dir, repository))
        });
        match last {
            Some(dir) => Ok(dir),
            None => usage!("there is no last run: nothing has been reviewed here"),
        }
    }

    /// The folders of the runs that can still be found, oldest first.
    pub(crate) fn all(repository: &Repository) -> Vec<Utf8PathBuf> {
        let inside = |dir: Utf8PathBuf| dir.read_dir_utf8().into_iter().flatten().flatten().map(|run| run.into_path());
        let last = Self::find(LAST.into()).ok();
        let set_aside = last.iter().flat_map(|dir| inside(dir.join("earlier")));
        let all = inside(repository.private.join(RUNS)).chain(set_aside).chain(last.clone()).unique();
        all.sorted_by_cached_key(|dir| dir.join(HEADER).metadata().and_then(|file| file.modified()).ok()).collect()
    }

    /// A run that the user started, in `out` or in the usual place. It is the `last` one from now on.
    pub(crate) fn start(
        repository: Option<&Repository>,
        out: Option<&Utf8Path>,
        header: &RecordHeader,
    ) -> Result<Self, Fatal> {
        let runs_home = runs_home(repository)?;
        let record =
            Self::create(&out.map_or_else(|| runs_home.join(RUNS).join(Self::fresh_name()), Into::into), header)?;
        // A folder that cannot be written to costs only the short name.
        let _ =
            Folder::create(runs_home).and_then(|runs_home| runs_home.write(last_file(repository), record.dir.as_str()));
        Ok(record)
    }
}
