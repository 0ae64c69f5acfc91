//! Where dependencies are kept between reviews, its size limit, and `breaker clean`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use breaker_runners::{Cache, CacheSection};
use indicatif::HumanBytes;
use itertools::Itertools;

use crate::cli::CleanArguments;
use crate::exit::{Exit, Stop, usage};
use crate::terminal::{self, counted};

const LIMIT_VARIABLE: &str = "BREAKER_CACHE_MIB";
const DEFAULT_LIMIT_MIB: u64 = 10 << 10;

fn dir() -> Option<PathBuf> {
    dirs::cache_dir().map(|cache| cache.join("breaker"))
}

pub(crate) fn limit_bytes() -> Result<u64, Stop> {
    match breaker_models::env_variable(LIMIT_VARIABLE).map_or(Ok(DEFAULT_LIMIT_MIB), |text| text.parse()) {
        Ok(mebibytes) => Ok(mebibytes.saturating_mul(1 << 20)),
        Err(_) => usage!("{LIMIT_VARIABLE} must be a whole number of mebibytes, such as {DEFAULT_LIMIT_MIB}"),
    }
}

/// Where the user has no cache folder to write in, one in `scratch` serves for this run.
pub(crate) fn open(scratch: &Path) -> Result<Arc<Cache>, Stop> {
    let lasting = dir().and_then(|dir| Cache::open(&dir).ok());
    let cache = lasting.map_or_else(|| Cache::open(&scratch.join("cache")), Ok);
    cache.map(Arc::new).map_err(crate::scratch::no_room)
}

/// Call it when the sandbox's work is over. While another review runs, that one is left to do it.
pub(crate) fn keep_within_limit(cache: &Cache) -> Result<(), Stop> {
    if cache.has_grown()
        && let Err(error) = cache.trim(limit_bytes()?)
    {
        terminal::warning(&format!("the cache could not be kept within its limit: {error}. Try `breaker clean`"));
    }
    Ok(())
}

pub(crate) fn clean(arguments: &CleanArguments) -> Result<Exit, Stop> {
    let Some(dir) = dir() else { usage!("there is no home folder to keep a cache in; set XDG_CACHE_HOME") };
    let failed = |error| Stop::cannot(format!("clean {}", dir.display()), error);
    let cache = Cache::open(&dir).map_err(failed)?;
    let entries = cache.entries();
    let line = |(section, what): (CacheSection, &str)| {
        let sizes = entries.iter().filter(|entry| entry.section == section).map(|entry| entry.bytes).collect_vec();
        format!("{:>12}  {what}, in {}\n", HumanBytes(sizes.iter().sum()).to_string(), counted(sizes.len(), "set"))
    };
    let stores = [
        (CacheSection::Downloads, "downloads"),
        (CacheSection::Installed, "installed dependencies"),
        (CacheSection::Built, "compiled code"),
    ];
    terminal::print(&format!(
        "{}, limited to {} by {LIMIT_VARIABLE}:\n{}",
        dir.display(),
        HumanBytes(limit_bytes()?),
        stores.map(line).concat()
    ))?;
    if !arguments.dry_run {
        let Some(freed) = cache.trim(0).map_err(failed)? else {
            return Err(Stop::cannot("free the cache", "a review is using it. Try again when that has ended"));
        };
        terminal::print(&format!("Freed {}.\n", HumanBytes(freed)))?;
    }
    Ok(Exit::Success)
}
