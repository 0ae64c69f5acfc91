//! One side of the experiment: a copy of the code in a sandbox, in which tests are run one at a time.

mod attempt;
mod dependencies;
mod head_start;
mod jobs;
mod own_tests;
mod preparation;
mod resident;
mod screening;
mod stock;
mod suite;
mod workshop;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use camino::Utf8PathBuf;

pub use head_start::CompilerCache;
pub use own_tests::{GroupRun, GroupTimeLimits, TestResult};
pub use resident::WorkerTest;
pub use screening::BatchPass;
pub(crate) use stock::DependencyBuild;
pub use suite::SuiteRun;
pub use workshop::{EnvironmentBuilder, EnvironmentSettings};

use self::jobs::JobKind;
use self::preparation::PreparedSteps;
use crate::checkout::{Checkout, Layer};
use crate::runner::Selection;
use crate::sandbox::{FinishedJob, ProgramSource, SandboxInstance, SandboxLayout};
use crate::{Error, Folder, Outcome, Project, Run, Test, Trace, Tree};

/// For fetching and compiling, which the limit on a test's time does not cover.
const BUILD_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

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

/// One project's sandboxes on an environment. Neither exists until it is given a job.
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

/// An environment, as one project uses it.
pub(crate) struct Station<'a> {
    environment: &'a mut TestEnvironment,
    pub project: &'a Project,
}

impl TestEnvironment {
    pub(crate) fn snapshot(&self) -> &Tree {
        self.checkout.snapshot()
    }

    /// Runs the test up to `times` times, for as long as `again` says so of the runs so far.
    pub async fn repeat(
        &mut self,
        project: &Project,
        test: &Test,
        times: usize,
        again: impl Fn(&[Run]) -> bool,
    ) -> Result<Vec<Run>, Error> {
        self.with_test(
            project,
            test,
            |refusal| vec![refusal],
            async |station, selection| {
                let mut runs = vec![station.attempt(test, &selection).await?];
                while runs.len() < times && again(&runs) {
                    runs.push(station.attempt(test, &selection).await?);
                }
                Ok(runs)
            },
        )
        .await
    }

    /// Runs several tests from one file, once each. Their names must differ from `test`'s only as a whole.
    pub(crate) async fn run_each<const N: usize>(
        &mut self,
        project: &Project,
        test: &Test,
        names: [&str; N],
    ) -> Result<[Run; N], Error> {
        let runs = self.with_test(
            project,
            test,
            |refusal| vec![refusal; N],
            async |station, selection| {
                let mut runs = Vec::new();
                for name in names {
                    let sibling = Selection { name: selection.name.replace(&test.name, name), ..selection.clone() };
                    runs.push(station.attempt(test, &sibling).await?);
                }
                Ok(runs)
            },
        );
        Ok(runs.await?.try_into().expect("there is one run for each name"))
    }

    /// Replaces source files with copies that hold entry markers. Evidence is never taken from marked code.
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

    /// What the test enters of the marked code. `None` if the markers keep it from running.
    pub async fn trace(&mut self, project: &Project, test: &Test) -> Result<Option<Trace>, Error> {
        let [run] = self.run_each(project, test, [&test.name]).await?;
        let ran = matches!(run.outcome, Outcome::Passed { .. } | Outcome::Failed(_));
        Ok(ran.then(|| Trace::parse(&self.out.text("trace").unwrap_or_default())))
    }

    /// Waits until the sandbox is gone.
    pub async fn close(mut self) {
        for state in self.states.values_mut() {
            state.online.close().await;
            state.offline.close().await;
        }
    }

    /// Puts the test in place and builds it, then either calls `body` or hands the refusal to `refused`.
    async fn with_test<T>(
        &mut self,
        project: &Project,
        test: &Test,
        refused: impl FnOnce(Run) -> T,
        body: impl AsyncFnOnce(&mut Station<'_>, Selection) -> Result<T, Error>,
    ) -> Result<T, Error> {
        // A build must not see a new test, which need not pass its checks.
        if test.own.is_none() {
            self.prepare_again(project).await?;
        }
        if let Err(why) = self.place(project, test)? {
            return Ok(refused(Run::not_started(why)));
        }
        if test.own.is_some() {
            self.prepare_again(project).await?;
        }
        let mut station = Station { environment: self, project };
        let result = match project.runner().build(&mut station, test).await? {
            Ok(selection) => body(&mut station, selection).await?,
            Err(refusal) => refused(refusal.run),
        };
        self.checkout.pop()?;
        Ok(result)
    }

    /// Pushes a layer with the test in it, or says why the test has no place.
    fn place(&mut self, project: &Project, test: &Test) -> Result<Result<(), String>, Error> {
        match self.layer_for(project, test) {
            Ok(layer) => Ok(Ok(self.checkout.push(layer)?)),
            Err(why) => Ok(Err(why)),
        }
    }

    fn layer_for(&self, project: &Project, test: &Test) -> Result<Layer, String> {
        let tree = self.checkout.tree();
        let mut folders = test.path.ancestors().skip(1).filter(|folder| tree.exists(folder));
        if let Some(obstacle) = folders.find(|folder| !tree.is_dir(folder)) {
            return Err(format!("{obstacle} is not a folder inside the repository"));
        }
        let mut layer = project.runner().register(tree, project.dir(), test)?;
        layer.extend(
            test.support().map(|(path, text)| (path.as_std_path().to_owned(), text.clone().map(String::into_bytes))),
        );
        layer.insert(test.path.as_std_path().to_owned(), Some(test.code.clone().into_bytes()));
        Ok(layer)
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

impl Station<'_> {
    pub(crate) fn tree(&self) -> &Tree {
        self.environment.checkout.tree()
    }

    /// The side as it was committed, which no code has touched.
    pub(crate) fn snapshot(&self) -> &Tree {
        self.environment.snapshot()
    }

    /// Runs an offline step whose products are kept.
    pub(crate) async fn build(&mut self, argv: &[String]) -> Result<FinishedJob, Error> {
        let finished = self.environment.run(self.project, argv, JobKind::Build).await?;
        self.environment.checkout.accept();
        Ok(finished)
    }
}

/// Lets the other side get on meanwhile.
async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> std::io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
