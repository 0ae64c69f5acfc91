//! Runs many tests for the price of one build and one start of the runner.
//!
//! Only a pass is taken from here. A test that does anything else is run by itself, so no failure rests on a neighbour.

use itertools::Itertools;

use super::TestEnvironment;
use super::jobs::JobKind;
use super::single_test::TracedRun;
use crate::files::Layer;
use crate::outcome::{Error, Run, Trace};
use crate::project::Project;
use crate::runner::{BatchCommand, RunnerOutput, Selection, Test};
use crate::sandbox::{JobEnding, inside};

/// Fewer are as quick one by one.
const MIN_TESTS: usize = 3;
/// So many share the time limit of one. A batch that runs out of time is wasted, but a hang should not cost much more.
const TESTS_PER_TIME_LIMIT: usize = 20;

impl TestEnvironment {
    /// One answer for each test: `None` if it did not pass, or could not take part.
    pub async fn run_batch(&mut self, project: &Project, tests: &[&Test]) -> Result<Vec<Option<TracedRun>>, Error> {
        self.prepare_again(project).await?;
        let has_a_place = |test: &&Test| {
            let is_free = test.attach.is_none() && test.own.is_none() && !self.checkout.tree().exists(&*test.path);
            // Its path must not be a folder of another's.
            let is_alone = tests.iter().filter(|other| other.path.starts_with(&*test.path)).count() == 1;
            is_free && is_alone && self.layer_for(project, test).is_ok()
        };
        let mut together = tests.iter().copied().filter(has_a_place).collect_vec();
        let mut passes = Vec::new();
        // Neighbours would share one service.
        while together.len() >= MIN_TESTS && project.settings().services.is_empty() {
            let Some(batch) = project.runner().batch(&project.view(self.snapshot()), &together) else { break };
            let files =
                together.iter().map(|test| (test.path.as_std_path().to_owned(), Some(test.code.clone().into_bytes())));
            self.checkout.push(files.collect::<Layer>())?;
            let ran = match batch {
                BatchCommand::OneProcess(command) => Ok(self.in_one_process(project, &command, &together).await?),
                BatchCommand::OneBuild { whole, names } => self.in_one_build(project, &whole, &names).await?,
            };
            self.checkout.pop()?;
            match ran {
                Ok(results) => {
                    passes = together.iter().map(|test| &test.path).zip(results).collect();
                    break;
                }
                Err(errors) => {
                    let before = together.len();
                    together
                        .retain(|test| !errors.contains(&format!("/{}", test.path.file_name().unwrap_or_default())));
                    if together.len() == before {
                        break;
                    }
                }
            }
        }
        let pass_of =
            |test: &&Test| passes.iter_mut().find(|(path, _)| **path == test.path).and_then(|(_, pass)| pass.take());
        Ok(tests.iter().map(pass_of).collect())
    }

    /// Each runs in a process of its own. `Err` holds the compiler's complaints.
    async fn in_one_build(
        &mut self,
        project: &Project,
        whole: &Test,
        names: &[String],
    ) -> Result<Result<Vec<Option<TracedRun>>, String>, Error> {
        let target = match self.place(project, whole).await? {
            Ok(selection) => selection.target,
            Err(failure) => return Ok(Err(failure.run.log)),
        };
        let mut passes = Vec::new();
        for name in names {
            let run =
                self.run_placed(project, whole, &Selection { target: target.clone(), name: name.clone() }).await?;
            let trace = Some(Trace::parse(&self.out.text("trace").unwrap_or_default()));
            passes.push(run.passed().then_some(TracedRun { run, trace }));
        }
        self.remove_overlay().map(|()| Ok(passes))
    }

    async fn in_one_process(
        &mut self,
        project: &Project,
        command: &[String],
        together: &[&Test],
    ) -> Result<Vec<Option<TracedRun>>, Error> {
        self.out.empty()?;
        let time_limit = self.time_limit() * together.len().div_ceil(TESTS_PER_TIME_LIMIT) as u32;
        let mut finished = self.run(project, command, JobKind::Test { time_limit }).await?;
        // What one wrote, another may have passed by.
        let is_clean = !self.checkout.restore()? && matches!(finished.ending, JobEnding::Exited(_));
        let [report, log] = ["report.json", "trace"].map(|name| self.out.text(name).unwrap_or_default());
        // The output is about its neighbours too.
        (finished.stdout, finished.stderr) = Default::default();
        let pass = |test: &&Test| {
            let (name, test_path, dir, tree) = (&test.name, &test.path, project.dir(), self.snapshot());
            let output = RunnerOutput { finished: &finished, report: &report, name, test_path, dir, tree };
            let outcome = project.runner().pass_among_others(&output).filter(|_| is_clean)?;
            let trace = Trace::of_one_among_others(&log, inside::repo(&test.path).as_str());
            Some(TracedRun { run: Run::of(command, &finished, outcome), trace })
        };
        Ok(together.iter().map(pass).collect())
    }
}
