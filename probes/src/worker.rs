//! Runs programs on both sides, through the workers in `harness/`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use breaker_runners::{Error, TestEnvironment, WorkerTest};
use camino::Utf8PathBuf;
use itertools::Itertools;
use serde::Deserialize;

use super::dialect::{Dialect, Member};
use super::observation::Observation;
use super::program::{Operation, Program};

/// Each restart costs a runner's start-up. Past this many, the rest of a batch goes untried.
const MAX_RESTARTS: usize = 6;
/// The workers time each program themselves; this catches what they cannot interrupt.
const BATCH_TIME_LIMIT: Duration = Duration::from_secs(20);

/// What one program did on one side. A program that was not run has no steps.
#[derive(Debug, Clone, Default, Deserialize)]
pub(super) struct Behaviour {
    pub steps: Vec<Observation>,
    /// The markers that it passed, in the order in which it first did.
    pub entered: Vec<usize>,
    /// How many of those it had passed by the end of each step.
    #[serde(default)]
    pub entered_counts: Vec<usize>,
    /// In a process's first answer, the markers that were passed while it imported the project.
    #[serde(default)]
    pub imported: BTreeSet<usize>,
    pub micros: u64,
    /// The members of the types that the worker met for the first time.
    #[serde(default)]
    pub types: BTreeMap<String, Vec<Member>>,
}

impl Behaviour {
    /// The markers that this step was the first to pass.
    pub(super) fn entered_in(&self, step: usize) -> &[usize] {
        let count = |step: usize| self.entered_counts.get(step).copied().unwrap_or(self.entered.len());
        self.entered.get(step.checked_sub(1).map_or(0, count)..count(step)).unwrap_or_default()
    }
}

#[derive(Debug, Clone)]
pub(super) struct Trial {
    pub program: Program,
    pub base: Behaviour,
    pub head: Behaviour,
}

impl Trial {
    /// A worker on base that dies may never have started.
    pub(super) fn has_run(&self) -> bool {
        !self.head.steps.is_empty() && self.base.steps.last().is_some_and(|last| *last != Observation::Died)
    }
}

pub(super) struct Worker<'a> {
    pub environment: &'a mut TestEnvironment,
    pub worker_test: WorkerTest,
}

pub(super) struct Workers<'a> {
    pub head: Worker<'a>,
    /// `None` if base has nothing to run.
    pub base: Option<Worker<'a>>,
    pub dialect: &'a dyn Dialect,
    /// Base's folders whose lists of files differ on head.
    pub changed_folders: Vec<Utf8PathBuf>,
}

impl Workers<'_> {
    pub(super) fn stop(self) -> Result<(), Error> {
        [Some(self.head), self.base].into_iter().flatten().try_for_each(Worker::stop)
    }

    /// `millis` is how long a call may take before it counts as a hang.
    pub(super) async fn run(
        &mut self,
        operations: &[Operation],
        programs: Vec<Program>,
        millis: u64,
    ) -> Result<Vec<Trial>, Error> {
        let lines = programs.iter().map(|program| self.dialect.request(operations, program, millis)).collect_vec();
        let on_base = async {
            match &mut self.base {
                Some(base) => base.run(&programs, &lines).await,
                None => Ok(programs
                    .iter()
                    .map(|program| Behaviour {
                        steps: vec![Observation::Absent; program.steps.len()],
                        ..Default::default()
                    })
                    .collect()),
            }
        };
        let (head, base) = tokio::try_join!(self.head.run(&programs, &lines), on_base)?;
        Ok(programs
            .into_iter()
            .zip(base.into_iter().zip(head))
            .map(|(program, (base, head))| Trial { program, base, head })
            .collect())
    }

    /// In a new process, as every batch is. A stray file makes noise of whatever only lists the project's own folders.
    pub(super) async fn run_base(
        &mut self,
        operations: &[Operation],
        programs: &[Program],
        millis: u64,
    ) -> Result<Vec<Behaviour>, Error> {
        let Some(base) = &mut self.base else { return Ok(Vec::new()) };
        let lines = programs.iter().map(|program| self.dialect.request(operations, program, millis)).collect_vec();
        base.environment.overlay(self.changed_folders.iter().map(|folder| (folder.join("stray"), Some(Vec::new()))))?;
        let behaviours = base.run(programs, &lines).await?;
        base.environment.remove_overlay().map(|()| behaviours)
    }
}

impl Worker<'_> {
    /// What the project offers, in the dialect's own form.
    pub(super) async fn survey(&mut self) -> Result<String, Error> {
        self.environment.ask_worker(&mut self.worker_test, "survey", BATCH_TIME_LIMIT).await
    }

    pub(super) fn stop(self) -> Result<(), Error> {
        self.environment.remove_worker(self.worker_test)
    }

    /// A program that hangs or kills the worker costs only itself: a new worker carries on after it.
    async fn run(&mut self, programs: &[Program], lines: &[String]) -> Result<Vec<Behaviour>, Error> {
        let mut behaviours = vec![Behaviour::default(); programs.len()];
        let (mut pending, mut hangs) = ((0..programs.len()).collect_vec(), HashMap::<usize, usize>::new());
        for _ in 0..=MAX_RESTARTS {
            if pending.is_empty() {
                break;
            }
            let reply = self
                .environment
                .ask_worker(
                    &mut self.worker_test,
                    &pending.iter().map(|index| &lines[*index]).join("\n"),
                    BATCH_TIME_LIMIT,
                )
                .await?;
            let mut answers = reply
                .lines()
                .map(|line| serde_json::from_str::<Behaviour>(line).unwrap_or_default())
                .take(pending.len())
                .collect_vec();
            let gave_up = answers.last().is_some_and(|last| last.steps.last() == Some(&Observation::Hang));
            if answers.len() < pending.len() && !gave_up {
                let mut steps =
                    vec![Observation::Skipped; programs[pending[answers.len()]].steps.len().saturating_sub(1)];
                steps.push(Observation::Died);
                answers.push(Behaviour { steps, ..Default::default() });
            }
            for (index, answer) in pending.drain(..answers.len()).zip(answers) {
                if let Some(step) = programs[index].steps.get(answer.steps.len().wrapping_sub(1))
                    && answer.steps.last().is_some_and(Observation::ends_the_worker)
                {
                    *hangs.entry(step.operation).or_default() += 1;
                }
                behaviours[index] = answer;
            }
            pending.retain(|index| {
                programs[*index].steps.iter().all(|step| hangs.get(&step.operation).is_none_or(|count| *count < 3))
            });
        }
        Ok(behaviours)
    }
}
