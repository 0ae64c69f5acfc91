//! Runs things: prepares one side of a change in a sandbox, and runs its tests there.

mod batch;
mod builder;
mod canaries;
mod compiler_cache;
mod dependency_build;
mod fetch;
mod fetch_helpers;
mod jobs;
mod own_tests;
mod preparation;
mod programs;
mod single_test;
mod suite;
mod test_build;
mod worker;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use camino::Utf8PathBuf;

pub use self::builder::{EnvironmentBuilder, EnvironmentSettings};
pub use self::canaries::{Canaries, ModuleLoad};
pub use self::compiler_cache::CompilerCache;
pub use self::own_tests::{GroupRun, GroupTimeLimits, TestResult};
use self::preparation::PreparedSteps;
pub use self::single_test::TracedRun;
pub use self::suite::SuiteRun;
pub use self::test_build::BuildFailure;
pub use self::worker::WorkerTest;
use crate::files::{Checkout, Folder, Tree};
use crate::outcome::{Error, Run};
use crate::project::Project;
use crate::sandbox::{ProgramSource, SandboxInstance, SandboxLayout};

/// Of a fetch or a `setup` that failed.
const MAX_SETUP_LOG_BYTES: usize = 16_000;
/// For fetching and compiling, which the limit on a test's time does not cover.
const BUILD_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

/// One side's working copy, with the sandboxes and the dependencies of its projects. It runs one job at a time.
pub struct TestEnvironment {
    builder: Arc<EnvironmentBuilder>,
    /// Holds its folders.
    dir: PathBuf,
    checkout: Checkout,
    build: Folder,
    /// Where runners and markers write their reports.
    out: Folder,
    states: HashMap<Project, ProjectState>,
    /// The keys of steps that several projects or tests share, and that are taken once.
    done: HashSet<String>,
    /// What each hook added to the copy, if it wrote anything, by its key.
    hooks_run: HashMap<String, Option<Vec<PathBuf>>>,
    /// By their keys.
    failed_hooks: HashMap<String, Run>,
}

/// One project's sandboxes, and how far it has been prepared. Neither sandbox exists until it is given a job.
struct ProjectState {
    offline: Box<dyn SandboxInstance>,
    online: Box<dyn SandboxInstance>,
    /// The offline one's.
    layout: SandboxLayout,
    programs: ProgramSource,
    downloads: Folder,
    /// The hash of all that its fetch read.
    fetched: Option<String>,
    /// The keys of the install hooks that it needs, whichever project they were run for.
    hooks: Vec<String>,
    prepared: PreparedSteps,
}

impl TestEnvironment {
    pub(crate) fn snapshot(&self) -> &Tree {
        self.checkout.snapshot()
    }

    /// Replaces source files with copies that hold entry markers. No failure is verified on marked code.
    pub fn mark(&mut self, files: &[(Utf8PathBuf, String)]) -> Result<(), Error> {
        self.overlay(files.iter().map(|(path, text)| (path.clone(), Some(text.clone().into_bytes()))))
    }

    /// Lays other versions of files over the side, until `remove_overlay`. `None` hides a file.
    pub fn overlay(&mut self, files: impl IntoIterator<Item = (Utf8PathBuf, Option<Vec<u8>>)>) -> Result<(), Error> {
        Ok(self.checkout.push(files.into_iter().map(|(path, content)| (path.into(), content)).collect())?)
    }

    pub fn remove_overlay(&mut self) -> Result<(), Error> {
        Ok(self.checkout.pop()?)
    }

    /// Makes the working copy anew. A result that then changes depends on the copy, as a file's inode or time does,
    /// and would differ between any two sides.
    pub fn remake_copy(&mut self) -> Result<(), Error> {
        Ok(self.checkout.remake()?)
    }

    /// Waits until the sandbox is gone, and most of its files.
    pub async fn close(mut self) {
        for state in self.states.values_mut() {
            state.online.close().await;
            state.offline.close().await;
        }
        // Both sides can then remove theirs at once. Whatever is left goes with the caller's scratch folder.
        let _ = in_background(move || Folder::create_for(&self.dir, None)?.empty()).await;
    }

    pub(crate) fn failed_hooks(&self, project: &Project) -> Vec<Run> {
        self.states[project].hooks.iter().filter_map(|key| self.failed_hooks.get(key)).cloned().collect()
    }

    fn state(&mut self, project: &Project) -> &mut ProjectState {
        self.states.get_mut(project).expect("only projects that the builder has added are worked on")
    }

    fn time_limit(&self) -> Duration {
        self.builder.settings.time_limit
    }
}

/// Lets the other side get on meanwhile.
async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> std::io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
