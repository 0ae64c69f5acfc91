//! Where runs are kept, and which one was the last.

use std::fs;

use breaker_models::Memory;
use breaker_runners::Folder;
use camino::{Utf8Path, Utf8PathBuf};

use super::{Header, Record};
use crate::exit::{Stop, usage};
use crate::git::Repository;

/// The word for the latest run, and the file in breaker's folder that says where that is.
const LAST: &str = "last";

/// Breaker's folder: under the git directory, or in the user's own data where there is none.
fn shelf(repository: Option<&Repository>) -> Result<Utf8PathBuf, Stop> {
    let own = || Utf8PathBuf::try_from(dirs::data_local_dir()?.join("breaker")).ok();
    match repository.map(|repository| repository.private.clone()).or_else(own) {
        Some(shelf) => Ok(shelf),
        None => usage!("there is no home folder to keep runs in; set XDG_DATA_HOME"),
    }
}

/// What the models have answered before. With `afresh`, it is only added to.
pub(crate) fn answers(repository: Option<&Repository>, afresh: bool) -> Result<Memory, Stop> {
    Ok(Memory { dir: shelf(repository)?.join("answers"), recalls: !afresh })
}

impl Record {
    /// A new folder's name, which sorts by time.
    pub(super) fn fresh_name() -> String {
        format!("{}-{:04x}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), fastrand::u16(..))
    }

    /// The folder that a RUN on the command line stands for.
    pub(crate) fn find(run: &Utf8Path) -> Result<Utf8PathBuf, Stop> {
        if run.as_str() != LAST {
            return Ok(run.to_owned());
        }
        match fs::read_to_string(shelf(Repository::discover(".".into()).ok().as_ref())?.join(LAST)) {
            Ok(dir) => Ok(dir.into()),
            Err(_) => usage!("there is no last run: nothing has been reviewed here"),
        }
    }

    /// A run that the user started, in `out` or on the shelf. It is the `last` one from now on.
    pub(crate) fn start(
        repository: Option<&Repository>,
        out: Option<&Utf8Path>,
        header: &Header,
    ) -> Result<Self, Stop> {
        let shelf = shelf(repository)?;
        let record =
            Self::create(&out.map_or_else(|| shelf.join("runs").join(Self::fresh_name()), Into::into), header)?;
        // A shelf that cannot be written to costs only the short name.
        let _ = Folder::create(shelf).and_then(|shelf| shelf.write(LAST, record.dir.as_str()));
        Ok(record)
    }
}
