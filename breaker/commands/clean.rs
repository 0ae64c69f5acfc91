//! `breaker clean`: shows the cache of dependencies, and frees it.

use breaker_runners::{Cache, CacheSection};
use indicatif::HumanBytes;
use itertools::Itertools;

use crate::cache::LIMIT_VARIABLE;
use crate::cli::CleanArguments;
use crate::exit::{Exit, Fatal, usage};
use crate::terminal::counted;
use crate::{cache, terminal};

pub(crate) fn run(arguments: &CleanArguments) -> Result<Exit, Fatal> {
    let Some(dir) = cache::dir() else { usage!("there is no home folder to keep a cache in; set XDG_CACHE_HOME") };
    let failed = |error| Fatal::cannot(format!("clean {}", dir.display()), error);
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
        HumanBytes(cache::limit_bytes()?),
        stores.map(line).concat()
    ))?;
    if !arguments.dry_run {
        let Some(freed) = cache.trim(0).map_err(failed)? else {
            return Err(Fatal::cannot("free the cache", "a review is using it. Try again when that has ended"));
        };
        terminal::print(&format!("Freed {}.\n", HumanBytes(freed)))?;
    }
    Ok(Exit::Success)
}
