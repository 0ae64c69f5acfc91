//! Where dependencies are kept between reviews, and its size limit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use breaker_runners::Cache;

use crate::exit::{Fatal, usage};
use crate::scratch::no_room;
use crate::terminal;

pub(crate) const LIMIT_VARIABLE: &str = "BREAKER_CACHE_MIB";
const DEFAULT_LIMIT_MIB: u64 = 10 << 10;

pub(crate) fn dir() -> Option<PathBuf> {
    dirs::cache_dir().map(|cache| cache.join("breaker"))
}

pub(crate) fn limit_bytes() -> Result<u64, Fatal> {
    match breaker_models::env_variable(LIMIT_VARIABLE).map_or(Ok(DEFAULT_LIMIT_MIB), |text| text.parse()) {
        Ok(mebibytes) => Ok(mebibytes.saturating_mul(1 << 20)),
        Err(_) => usage!("{LIMIT_VARIABLE} must be a whole number of mebibytes, such as {DEFAULT_LIMIT_MIB}"),
    }
}

/// Where the user has no cache folder to write in, one in `scratch` serves for this run.
pub(crate) fn open(scratch: &Path) -> Result<Arc<Cache>, Fatal> {
    let lasting = dir().and_then(|dir| Cache::open(&dir).ok());
    let cache = lasting.map_or_else(|| Cache::open(&scratch.join("cache")), Ok);
    cache.map(Arc::new).map_err(no_room)
}

/// Call it when the sandbox's work is over. While another review runs, that one is left to do it.
pub(crate) fn keep_within_limit(cache: &Cache) -> Result<(), Fatal> {
    if cache.has_grown()
        && let Err(error) = cache.trim(limit_bytes()?)
    {
        terminal::warning(&format!("the cache could not be kept within its limit: {error}. Try `breaker clean`"));
    }
    Ok(())
}
