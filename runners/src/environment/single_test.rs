//! Runs one test, and takes its runner's process to an `Outcome`.

use regex::regex;

use super::TestEnvironment;
use super::jobs::JobKind;
use crate::outcome::{Error, Failure, FailureKind, Outcome, Run, Trace, excerpt};
use crate::project::Project;
use crate::runner::{Reading, RunnerOutput, Selection, Test};
use crate::sandbox::{FinishedJob, JobEnding};
use crate::words::Argv;

const MAX_LOG_BYTES: usize = 8000;

/// A run of code that may have markers in it.
pub struct TracedRun {
    pub run: Run,
    /// `None` if the test did not run, or if what it entered cannot be told from what its neighbours in a batch did.
    pub trace: Option<Trace>,
}

impl TestEnvironment {
    /// Runs the test up to `times` times, for as long as `again` says so of the runs so far.
    pub async fn repeat(
        &mut self,
        project: &Project,
        test: &Test,
        times: usize,
        again: impl Fn(&[Run]) -> bool,
    ) -> Result<Vec<Run>, Error> {
        let selection = match self.place(project, test).await? {
            Ok(selection) => selection,
            Err(failure) => return Ok(vec![failure.run]),
        };
        let mut runs = Vec::new();
        while runs.is_empty() || runs.len() < times && again(&runs) {
            runs.push(self.run_placed(project, test, &selection).await?);
        }
        self.remove_overlay().map(|()| runs)
    }

    /// Runs several tests from one file, once each. Their names must differ from `test`'s only as a whole.
    pub(super) async fn run_each<const N: usize>(
        &mut self,
        project: &Project,
        test: &Test,
        names: [&str; N],
    ) -> Result<[Run; N], Error> {
        let selection = match self.place(project, test).await? {
            Ok(selection) => selection,
            Err(failure) => return Ok(names.map(|_| failure.run.clone())),
        };
        let mut runs = Vec::new();
        for name in names {
            let sibling = Selection { name: selection.name.replace(&test.name, name), ..selection.clone() };
            runs.push(self.run_placed(project, test, &sibling).await?);
        }
        self.remove_overlay().map(|()| runs.try_into().expect("there is one run for each name"))
    }

    /// Runs the test once, to see what it enters of the marked code.
    pub async fn trace(&mut self, project: &Project, test: &Test) -> Result<TracedRun, Error> {
        let [run] = self.run_each(project, test, [&test.name]).await?;
        let ran = matches!(run.outcome, Outcome::Passed { .. } | Outcome::Failed(_));
        Ok(TracedRun { trace: ran.then(|| Trace::parse(&self.out.text("trace").unwrap_or_default())), run })
    }

    pub(super) async fn run_placed(
        &mut self,
        project: &Project,
        test: &Test,
        selection: &Selection,
    ) -> Result<Run, Error> {
        self.out.empty()?;
        let (command, finished, reading) = self.execute(project, test, selection).await?;
        let outcome = match (reading, finished.ending) {
            // The disk is watched, but `/tmp` is smaller, and how small is no fault of the change's.
            (Reading::Clear(Outcome::Failed(failure)), _)
                if failure.message.to_lowercase().contains("no space left on device") =>
            {
                Outcome::no_result("the test ran out of room in the sandbox")
            }
            (Reading::Clear(Outcome::Failed(failure)), _)
                if project.ecosystem().may_lack_a_package(self.checkout.tree(), project.dir(), &failure.message) =>
            {
                Outcome::no_result(format!("it may need a package that could not be fetched: {}", failure.message))
            }
            (Reading::Clear(outcome), _) => outcome,
            (Reading::NoSuchTest, _) => Outcome::no_such_test(&test.name),
            (Reading::Silent, JobEnding::Exited(0)) => {
                Outcome::no_result("the process exited before the test had a result")
            }
            (Reading::Silent, JobEnding::TooMuchOutput) => Outcome::no_result(finished.ending.to_string()),
            // A process that died may never have reached the test. If all goes well with no test selected, it did.
            (Reading::Silent, _) => {
                let nothing = Selection { name: "no_test_has_this_name".to_owned(), ..selection.clone() };
                match self.execute(project, test, &nothing).await?.2 {
                    Reading::NoSuchTest => Outcome::Failed(self.failure_of_dead_process(project, &finished)),
                    _ => Outcome::NotBuilt,
                }
            }
        };
        Ok(Run::of(&command, &finished, outcome))
    }

    async fn execute(
        &mut self,
        project: &Project,
        test: &Test,
        selection: &Selection,
    ) -> Result<(Argv, FinishedJob, Reading), Error> {
        let (runner, dir) = (project.runner(), project.dir());
        let command = runner.command(&project.view(self.checkout.tree()), selection);
        self.out.remove("report.json")?;
        let time_limit = self.time_limit() + runner.spec().time_to_start;
        let mut finished = self.run(project, &command, JobKind::Test { time_limit }).await?;
        let report = match runner.report_file(dir, selection) {
            Some(path) => self.checkout.tree().text(path),
            None => self.output(project, "report.json"),
        };
        self.checkout.restore()?;
        if let Some(trouble) = self.service_trouble() {
            finished.stderr += &trouble;
            return Ok((command, finished, Reading::no_result("a service did not start")));
        }
        let (report, name, tree) = (&report.unwrap_or_default(), &selection.name, self.snapshot());
        let read =
            |finished: &_| runner.read(&RunnerOutput { finished, report, name, test_path: &test.path, dir, tree });
        let reading = match finished.ending {
            JobEnding::Exited(_) => read(&finished),
            // A timer or a thread that outlives the test is no hang in it.
            JobEnding::TimedOut
                if let Reading::Clear(Outcome::Passed { .. }) =
                    read(&FinishedJob { ending: JobEnding::Exited(0), ..finished.clone() }) =>
            {
                Reading::no_result("the test passed, but its process did not end")
            }
            _ => Reading::Silent,
        };
        Ok((command, finished, reading))
    }

    fn failure_of_dead_process(&self, project: &Project, finished: &FinishedJob) -> Failure {
        let pattern =
            regex!(r"(?m)^(fatal runtime error|memory allocation of|Fatal Python error|FATAL ERROR|fatal error:).*");
        let limit = self.time_limit() + project.runner().spec().time_to_start;
        match finished.ending {
            JobEnding::TimedOut => {
                let kind = FailureKind::Timeout { limit_millis: limit.as_millis() as u64 };
                Failure::without_stack(kind, format!("still running after {} s", limit.as_secs()))
            }
            JobEnding::OutOfMemory => Failure::without_stack(FailureKind::OutOfMemory, finished.ending.to_string()),
            _ => {
                let output = finished.output();
                let fatal_error = pattern.find(&output).map_or(String::new(), |words| format!(" ({})", words.as_str()));
                Failure::without_stack(FailureKind::Crash, format!("the process died during the test{fatal_error}"))
            }
        }
    }
}

impl Run {
    pub(crate) fn of(command: &[String], finished: &FinishedJob, outcome: Outcome) -> Self {
        let log = excerpt(&finished.output(), MAX_LOG_BYTES);
        Self { outcome, command: shell_words::join(command), millis: finished.duration.as_millis() as u64, log }
    }
}
