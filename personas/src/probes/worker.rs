//! Runs programs on both sides, through the workers in `harness/`.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use breaker_runners::{Bench, Error, Resident};
use itertools::Itertools;
use serde::Deserialize;

use super::dialect::{Dialect, Member};
use super::program::{Operation, Program};

/// Each restart costs a runner's start-up. Past this many, the rest of a batch goes untried.
const MAX_RESTARTS: usize = 6;
/// The workers time each program themselves; this catches what they cannot interrupt.
pub(super) const BATCH_TIME_LIMIT: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "is", rename_all = "lowercase")]
pub(super) enum Observation {
    Value {
        #[serde(rename = "type")]
        ty: String,
        /// The value as source code, if it is plain data.
        literal: Option<String>,
    },
    Raised {
        error: String,
        message: String,
    },
    /// Rust's `Err`, or a `None` in place of an object.
    Refused,
    Hang,
    /// The worker's process ended.
    Died,
    /// This side has no such function.
    Absent,
    /// An argument was not to be had, or a promise is still pending.
    Skipped,
}

/// What one program did on one side. A program that was not run has no steps.
#[derive(Debug, Clone, Default, Deserialize)]
pub(super) struct Behaviour {
    pub steps: Vec<Observation>,
    pub entered: Vec<usize>,
    pub micros: u64,
    /// The members of the types that the worker met for the first time.
    #[serde(default)]
    pub types: BTreeMap<String, Vec<Member>>,
}

#[derive(Debug, Clone)]
pub(super) struct Trial {
    pub program: Program,
    pub base: Behaviour,
    pub head: Behaviour,
}

impl Trial {
    /// A worker on base that dies may never have started, and then nothing was compared.
    pub(super) fn is_a_comparison(&self) -> bool {
        !self.head.steps.is_empty() && self.base.steps.last().is_some_and(|last| *last != Observation::Died)
    }
}

pub(super) struct Worker<'a> {
    pub bench: &'a mut Bench,
    pub resident: Resident,
}

pub(super) struct Workers<'a> {
    pub head: Worker<'a>,
    /// `None` if base has nothing to run.
    pub base: Option<Worker<'a>>,
    pub dialect: &'a dyn Dialect,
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
}

impl Worker<'_> {
    pub(super) fn stop(self) -> Result<(), Error> {
        self.bench.evict(self.resident)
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
                .bench
                .exchange(&self.resident, &pending.iter().map(|index| &lines[*index]).join("\n"), BATCH_TIME_LIMIT)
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
                    && matches!(answer.steps.last(), Some(Observation::Hang | Observation::Died))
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
