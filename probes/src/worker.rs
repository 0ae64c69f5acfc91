//! Talks to a worker: the test, in one side's sandbox, that runs programs and says what they did.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use breaker_runners::{Error, TestEnvironment, WorkerTest};
use itertools::Itertools;
use serde::Deserialize;

use crate::engine::executor::SideRun;
use crate::engine::observation::Observation;
use crate::engine::program::Program;

/// Each restart costs a runner's start-up. Past this many, the rest of a batch goes untried.
const MAX_RESTARTS: usize = 6;
/// An operation that has ended the worker this often is not called again in that batch.
const MAX_HANGS: usize = 3;
/// The workers time each program themselves; this catches what they cannot interrupt.
const BATCH_TIME_LIMIT: Duration = Duration::from_secs(20);
const REBUILD_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

pub(crate) struct Worker<'a> {
    pub environment: &'a mut TestEnvironment,
    pub test: WorkerTest,
}

pub(crate) struct Workers<'a> {
    pub head: Worker<'a>,
    /// `None` if base has nothing to run.
    pub base: Option<Worker<'a>>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum StartError {
    /// Why this project cannot be probed, for the report.
    #[error("{0}")]
    Obstacle(String),
    #[error(transparent)]
    Failed(#[from] Error),
}

/// A worker's line for one program.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct WorkerReply {
    #[serde(flatten)]
    pub run: SideRun,
    /// The members of the types that the worker met for the first time.
    #[serde(default)]
    pub types: BTreeMap<String, Vec<RuntimeMember>>,
}

/// A function, a class or a member of an object, as an interpreter's worker describes it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct RuntimeMember {
    /// The expression that reaches it from the imports, for an export.
    pub path: String,
    pub name: String,
    /// The name that it was defined under.
    pub own: String,
    pub owner: Option<String>,
    pub kind: String,
    pub arity: usize,
    pub parameters: Vec<DeclaredParameter>,
}

/// A parameter as it is written.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct DeclaredParameter {
    pub name: String,
    pub annotation: String,
    pub default: Option<String>,
    pub keyword: bool,
}

impl WorkerReply {
    pub(crate) fn of(steps: Vec<Observation>) -> Self {
        Self { run: SideRun { steps, ..Default::default() }, ..Default::default() }
    }
}

impl RuntimeMember {
    /// The member of base's that this one is, if any.
    pub(crate) fn among<'a>(&self, on_base: &'a [Self]) -> Option<&'a Self> {
        let namesakes = on_base.iter().filter(|old| (&old.name, &old.owner) == (&self.name, &self.owner));
        namesakes.min_by_key(|old| old.path != self.path)
    }
}

impl<'a> Workers<'a> {
    /// If either side has an obstacle in place of a worker, the other's worker is stopped.
    pub(crate) fn of(
        head: Result<Worker<'a>, String>,
        base: Option<Result<Worker<'a>, String>>,
    ) -> Result<Self, StartError> {
        let (placed, obstacle) = match (head, base.transpose()) {
            (Ok(head), Ok(base)) => return Ok(Self { head, base }),
            (Ok(head), Err(obstacle)) => (Some(head), obstacle),
            (Err(obstacle), base) => (base.ok().flatten(), obstacle),
        };
        placed.map(Worker::stop).transpose()?;
        Err(StartError::Obstacle(obstacle))
    }

    pub(crate) fn stop(self) -> Result<(), Error> {
        [Some(self.head), self.base].into_iter().flatten().try_for_each(Worker::stop)
    }

    /// Head's answer and base's, asked side by side.
    pub(crate) async fn on_both<T>(
        &mut self,
        ask: impl AsyncFn(&mut Worker<'a>) -> Result<T, Error>,
    ) -> Result<(T, Option<T>), Error> {
        match &mut self.base {
            Some(base) => tokio::try_join!(ask(&mut self.head), ask(base)).map(|(head, base)| (head, Some(base))),
            None => Ok((ask(&mut self.head).await?, None)),
        }
    }
}

impl Worker<'_> {
    /// What the project offers, in its language's own form.
    pub(crate) async fn exports(&mut self) -> Result<String, Error> {
        self.ask("survey").await
    }

    /// Its runner may then build the project again, which the limit on a batch leaves no time for.
    pub(crate) async fn remake_copy(&mut self) -> Result<(), Error> {
        self.environment.remake_copy()?;
        self.environment.ask_worker(&mut self.test, "", REBUILD_TIME_LIMIT).await.map(drop)
    }

    async fn ask(&mut self, request: &str) -> Result<String, Error> {
        self.environment.ask_worker(&mut self.test, request, BATCH_TIME_LIMIT).await
    }

    fn stop(self) -> Result<(), Error> {
        self.environment.remove_worker(self.test)
    }

    /// A program that hangs or kills the worker costs only itself: a new worker carries on after it.
    pub(crate) async fn run(&mut self, programs: &[Program], lines: &[String]) -> Result<Vec<WorkerReply>, Error> {
        let mut replies = vec![WorkerReply::default(); programs.len()];
        let (mut pending, mut hangs) = ((0..programs.len()).collect_vec(), HashMap::<usize, usize>::new());
        for _ in 0..=MAX_RESTARTS {
            if pending.is_empty() {
                break;
            }
            let text = self.ask(&pending.iter().map(|index| &lines[*index]).join("\n")).await?;
            let answers = text.lines().map(|line| serde_json::from_str::<WorkerReply>(line).unwrap_or_default());
            let mut answers = answers.take(pending.len()).collect_vec();
            let gave_up = answers.last().is_some_and(|last| last.run.steps.last() == Some(&Observation::Hang));
            if let Some(fatal) = pending.get(answers.len()).filter(|_| !gave_up) {
                let mut steps = vec![Observation::Skipped; programs[*fatal].steps.len().saturating_sub(1)];
                steps.push(Observation::Died);
                answers.push(WorkerReply::of(steps));
            }
            for (index, answer) in pending.drain(..answers.len()).zip(answers) {
                if let Some(step) = programs[index].steps.get(answer.run.steps.len().wrapping_sub(1))
                    && answer.run.steps.last().is_some_and(Observation::ends_the_worker)
                {
                    *hangs.entry(step.operation).or_default() += 1;
                }
                replies[index] = answer;
            }
            let is_safe = |operation| hangs.get(&operation).is_none_or(|count| *count < MAX_HANGS);
            pending.retain(|index| programs[*index].steps.iter().all(|step| is_safe(step.operation)));
        }
        Ok(replies)
    }
}
