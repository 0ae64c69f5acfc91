//! One side of the experiment: a copy of the code in a sandbox, in which tests are run one at a time.

mod attempt;
mod dependencies;
mod resident;
mod workshop;

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

pub use resident::Resident;
pub use workshop::Workshop;

use crate::checkout::Checkout;
use crate::runner::Selection;
use crate::sandbox::{Cell, Finished, Job, inside};
use crate::shelf::Shelf;
use crate::{Error, Folder, Outcome, Project, Run, Test, Trace};

/// For fetching and compiling, which the limit on a test's time does not cover.
const BUILD_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

pub struct Bench {
    checkout: Checkout,
    build: Folder,
    shelf: Shelf,
    /// Where runners and markers write their reports.
    out: Folder,
    offline: Box<dyn Cell>,
    online: Box<dyn Cell>,
    time_limit: Duration,
}

/// A bench, as one project uses it.
pub(crate) struct Station<'a> {
    bench: &'a mut Bench,
    pub project: &'a Project,
}

impl Bench {
    pub(crate) fn snapshot(&self) -> &Folder {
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
        let layer = files.iter().map(|(path, text)| (path.into(), Some(text.clone().into_bytes())));
        Ok(self.checkout.push(layer.collect())?)
    }

    pub fn unmark(&mut self) -> Result<(), Error> {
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
        self.offline.close().await;
    }

    /// Puts the test in place and builds it, then either calls `body` or hands the refusal to `refused`.
    async fn with_test<T>(
        &mut self,
        project: &Project,
        test: &Test,
        refused: impl FnOnce(Run) -> T,
        body: impl AsyncFnOnce(&mut Station<'_>, Selection) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if let Err(why) = self.place(project, test)? {
            return Ok(refused(Run::not_started(why)));
        }
        let mut station = Station { bench: self, project };
        let result = match project.runner().build(&mut station, test).await? {
            Ok(selection) => body(&mut station, selection).await?,
            Err(refusal) => refused(refusal.run),
        };
        self.checkout.pop()?;
        Ok(result)
    }

    /// Pushes a layer with the test in it, or says why the test has no place.
    fn place(&mut self, project: &Project, test: &Test) -> Result<Result<(), String>, Error> {
        let tree = self.checkout.tree();
        let mut folders = test.path.ancestors().skip(1).filter(|folder| tree.exists(folder));
        let registered = match folders.find(|folder| !tree.is_dir(folder)) {
            Some(obstacle) => Err(format!("{obstacle} is not a folder inside the repository")),
            None => project.runner().register(tree, project.dir(), test),
        };
        let Ok(mut layer) = registered else { return Ok(registered.map(drop)) };
        layer.insert(test.path.as_std_path().to_owned(), Some(test.code.clone().into_bytes()));
        Ok(Ok(self.checkout.push(layer)?))
    }

    fn job(&self, project: &Project, argv: &[String], time_limit: Duration) -> Job {
        let dir = Utf8Path::new(inside::REPO).join(project.dir());
        Job { argv: argv.to_vec(), dir, env: project.env(self.snapshot()), time_limit }
    }
}

impl Station<'_> {
    pub(crate) fn tree(&self) -> &Folder {
        self.bench.checkout.tree()
    }

    /// Runs an offline step whose products are kept.
    pub(crate) async fn build(&mut self, argv: &[String]) -> Result<Finished, Error> {
        let job = self.bench.job(self.project, argv, BUILD_TIME_LIMIT);
        let finished = self.bench.offline.run(&job).await?;
        self.bench.checkout.accept();
        Ok(finished)
    }
}
