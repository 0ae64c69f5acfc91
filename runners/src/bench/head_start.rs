//! Keeps what a compiler remembers of base, so that the next review of that base compiles only what differs.
//!
//! No change can poison it: it is copied from base before any test but a canary has run there, under a hash of all that
//! did run. Nor can it go stale, since a compiler checks it against the sources by content, and no product is kept.

use std::path::PathBuf;

use itertools::Itertools;

use super::{TestEnvironment, in_background};
use crate::Error;
use crate::cache::{self, CacheSection};
use crate::shelf::{self, Goods};

pub struct CompilerCache {
    entry: PathBuf,
    paths: Vec<PathBuf>,
}

impl TestEnvironment {
    /// Ask the environment of base, whose commit is `id`. `None` if there is nothing to keep, or no hash would cover it.
    pub fn compiler_cache(&self, id: &str) -> Option<CompilerCache> {
        let builder = &self.builder;
        let memories = self.posts.keys().filter_map(|project| project.ecosystem().compiler_memory());
        let paths = memories.unique().map(PathBuf::from).collect_vec();
        if paths.is_empty() || !builder.sandbox.shares_files() || !builder.settings.included.is_empty() {
            return None;
        }
        // Any project's `setup` can write to the one build folder.
        let projects = self.posts.iter().map(|(project, post)| {
            let commands = (project.dir(), project.launch(), project.settings(), project.env(self.snapshot()));
            cache::key(&(commands, &post.programs, post.downloads.path()))
        });
        let key = cache::key(&(id, projects.sorted().collect_vec()));
        Some(CompilerCache { entry: builder.cache.entry(CacheSection::Built, &key), paths })
    }

    pub async fn restore_compiler_cache(&self, start: &CompilerCache) -> Result<(), Error> {
        let (entry, goods) = (start.entry.clone(), self.memories(start));
        Ok(in_background(move || shelf::take(&entry, &goods)).await.map(drop)?)
    }

    /// Only for base, straight after its canaries have passed.
    pub async fn save_compiler_cache(&self, start: &CompilerCache) {
        if !start.entry.exists() {
            self.builder.cache.note_growth();
            let (entry, goods) = (start.entry.clone(), self.memories(start));
            // A cache that is full or read-only costs time, not the review.
            let _ = in_background(move || shelf::put(&entry, &goods)).await;
        }
    }

    fn memories(&self, start: &CompilerCache) -> [Goods; 1] {
        [Goods { label: "build", folder: self.build.clone(), paths: start.paths.clone() }]
    }
}
