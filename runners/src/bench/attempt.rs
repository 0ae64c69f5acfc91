//! One run of one test, from the runner's process to an `Outcome`.

use regex::regex;

use super::{JobKind, Station};
use crate::ecosystem::Argv;
use crate::runner::{Reading, RunnerOutput, Selection};
use crate::sandbox::{FinishedJob, JobEnding};
use crate::{Error, Failure, FailureKind, Outcome, Run, Test, excerpt};

const MAX_LOG_BYTES: usize = 8000;

impl Station<'_> {
    pub(super) async fn attempt(&mut self, test: &Test, selection: &Selection) -> Result<Run, Error> {
        self.environment.out.empty()?;
        let (command, finished, reading) = self.execute(test, selection).await?;
        let outcome = match (reading, finished.ending) {
            // The disk is watched, but `/tmp` is smaller, and how small is no fault of the change's.
            (Reading::Clear(Outcome::Failed(failure)), _)
                if failure.message.to_lowercase().contains("no space left on device") =>
            {
                Outcome::no_result("the test ran out of room in the sandbox")
            }
            (Reading::Clear(Outcome::Failed(failure)), _)
                if self.project.ecosystem().may_lack_a_package(self.tree(), self.project.dir(), &failure.message) =>
            {
                Outcome::no_result(format!("it may need a package that could not be fetched: {}", failure.message))
            }
            (Reading::Clear(outcome), _) => outcome,
            (Reading::NoSuchTest, _) => Outcome::no_such_test(&test.name),
            (Reading::Silent, JobEnding::Exited(0)) => {
                Outcome::no_result("the process exited before the test had a result")
            }
            (Reading::Silent, JobEnding::TooMuchOutput) => Outcome::no_result(finished.ending.to_string()),
            (Reading::Silent, _) if self.loads_without_running(test, selection).await? => {
                Outcome::Failed(self.death(&finished))
            }
            (Reading::Silent, _) => Outcome::NotBuilt,
        };
        Ok(Run::of(&command, &finished, outcome))
    }

    /// A process that died may never have reached the test. If all goes well with no test selected, it did.
    async fn loads_without_running(&mut self, test: &Test, selection: &Selection) -> Result<bool, Error> {
        let nothing = Selection { name: "no_test_has_this_name".to_owned(), ..selection.clone() };
        Ok(self.execute(test, &nothing).await?.2 == Reading::NoSuchTest)
    }

    async fn execute(&mut self, test: &Test, selection: &Selection) -> Result<(Argv, FinishedJob, Reading), Error> {
        let (runner, dir) = (self.project.runner(), self.project.dir());
        let command = runner.command(self.tree(), self.project, selection);
        self.environment.out.remove("report.json")?;
        let time_limit = self.environment.time_limit() + runner.time_to_start();
        let mut finished = self.environment.run(self.project, &command, JobKind::Test { time_limit }).await?;
        let report = match runner.report_file(dir, selection) {
            Some(path) => self.tree().text(path),
            None => self.environment.output(self.project, "report.json"),
        };
        self.environment.checkout.restore()?;
        if let Some(trouble) = self.environment.service_trouble() {
            finished.stderr += &trouble;
            return Ok((command, finished, Reading::Clear(Outcome::no_result("a service did not start"))));
        }
        let (report, name, tree) = (&report.unwrap_or_default(), &selection.name, self.environment.snapshot());
        let read =
            |finished: &_| runner.read(&RunnerOutput { finished, report, name, test_path: &test.path, dir, tree });
        let reading = match finished.ending {
            JobEnding::Exited(_) => read(&finished),
            // A timer or a thread that outlives the test is no hang in it.
            JobEnding::TimedOut
                if let Reading::Clear(Outcome::Passed { .. }) =
                    read(&FinishedJob { ending: JobEnding::Exited(0), ..finished.clone() }) =>
            {
                Reading::Clear(Outcome::no_result("the test passed, but its process did not end"))
            }
            _ => Reading::Silent,
        };
        Ok((command, finished, reading))
    }

    fn death(&self, finished: &FinishedJob) -> Failure {
        let pattern =
            regex!(r"(?m)^(fatal runtime error|memory allocation of|Fatal Python error|FATAL ERROR|fatal error:).*");
        let limit = self.environment.time_limit() + self.project.runner().time_to_start();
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

    /// A test that could not be put where the runner would find it.
    pub fn not_started(why: impl Into<String>) -> Self {
        Self { outcome: Outcome::no_result(why), command: String::new(), millis: 0, log: String::new() }
    }
}

impl Outcome {
    pub(crate) fn no_such_test(name: &str) -> Self {
        Self::no_result(format!("the runner ran no test called `{name}`"))
    }
}
