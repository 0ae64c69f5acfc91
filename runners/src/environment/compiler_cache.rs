//! Keeps what a compiler remembers of base, so that the next review of that base compiles only what differs.
//!
//! No change can poison it: it is copied from base before any test but a canary has run there, under a hash of all that
//! did run. Nor can it go stale, since a compiler checks it against the sources by content, and no product is kept.

use std::path::PathBuf;

use itertools::Itertools;

use super::{TestEnvironment, in_background};
use crate::files::{CacheSection, CachedPaths, cache};
use crate::outcome::Error;

/// An entry of the cache, and the paths in the build folder that it holds.
pub struct CompilerCache {
    entry: PathBuf,
    paths: Vec<PathBuf>,
}

impl TestEnvironment {
    /// `id` is this side's commit. `None` if there is nothing to keep, or no hash would cover it.
    pub fn compiler_cache(&self, id: &str) -> Option<CompilerCache> {
        let builder = &self.builder;
        let cached_paths = self.states.keys().filter_map(|project| project.spec().compiler_cache);
        let paths = cached_paths.unique().map(PathBuf::from).collect_vec();
        if paths.is_empty() || !builder.sandbox.shares_files() || !builder.settings.included.is_empty() {
            return None;
        }
        // Any project's `setup` can write to the one build folder.
        let projects = self.states.iter().map(|(project, state)| {
            let commands = (project.dir(), project.launch(), project.settings(), project.env(self.snapshot()));
            cache::key(&(commands, &state.programs, state.downloads.path()))
        });
        let key = cache::key(&(id, projects.sorted().collect_vec()));
        Some(CompilerCache { entry: builder.cache.entry(CacheSection::Built, &key), paths })
    }

    pub async fn restore_compiler_cache(&self, kept: &CompilerCache) -> Result<(), Error> {
        let (entry, cached) = (kept.entry.clone(), self.cached_paths(kept));
        Ok(in_background(move || cache::restore(&entry, &cached)).await.map(drop)?)
    }

    /// Only for code that is merged, straight after its canaries have passed.
    pub async fn save_compiler_cache(&self, kept: &CompilerCache) {
        if !kept.entry.exists() {
            self.builder.cache.note_growth();
            let (entry, cached) = (kept.entry.clone(), self.cached_paths(kept));
            // A cache that is full or read-only costs time, not the review.
            let _ = in_background(move || cache::save(&entry, &cached)).await;
        }
    }

    fn cached_paths(&self, kept: &CompilerCache) -> [CachedPaths; 1] {
        [CachedPaths { label: "build", folder: self.build.clone(), paths: kept.paths.clone() }]
    }
}
