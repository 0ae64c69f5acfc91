//! The executor of variants for a real project: it puts files of them into each side's sandbox, and reads the recorder.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use breaker_change::{Change, Hunk, Side};
use breaker_runners::{Error, Project, Test, TestEnvironment, WorkerTest};
use itertools::Itertools;
use regex::regex;
use serde::Deserialize;

use crate::engine::observation::Observation;
use crate::variations::code::choice::ChosenTests;
use crate::variations::code::syntax::{CheckPurpose, VARIANT_WORD};
use crate::variations::search::variant::{Variant, VariantExecutor, VariantRun, VariantRuns};

/// Each restart costs a runner's start-up.
const MAX_RESTARTS: usize = 4;
/// The other variants of a seed are left out once this many have ended the process.
const MAX_DEATHS: usize = 2;
/// Names, types, borrows and lints are checked in separate passes, and each hides the errors of the next.
const MAX_BUILDS: usize = 6;
/// A hang that was only a busy machine does not come again with this much more time.
const PATIENCE: u64 = 10;
const MAX_EXTRA_MILLIS: u64 = 5000;

pub(crate) struct SandboxExecutor<'a> {
    pub batches: BatchRunner<'a>,
    pub head: &'a mut TestEnvironment,
    pub base: &'a mut TestEnvironment,
}

#[derive(Clone, Copy)]
pub(crate) struct BatchRunner<'a> {
    pub change: &'a Change,
    pub project: &'a Project,
    pub chosen: &'a ChosenTests<'a>,
    /// For one process.
    pub time_limit: Duration,
}

/// A variant, ready to be put into a file.
struct VariantToRun {
    number: usize,
    test: usize,
    seed: usize,
    time_limit_millis: u64,
    code: String,
}

#[derive(Deserialize)]
struct ReplyLine {
    variant: usize,
    /// `None` when it starts.
    run: Option<VariantRun>,
}

type RunsByNumber = HashMap<usize, VariantRun>;

impl VariantExecutor for SandboxExecutor<'_> {
    type Error = Error;

    async fn run(&mut self, all: &[Variant], numbers: &[usize]) -> Result<Vec<Option<VariantRuns>>, Error> {
        let (batches, jobs) = (self.batches, self.batches.jobs(all, numbers, 1));
        let (mut base, mut head) =
            tokio::try_join!(batches.run(self.base, &jobs, 1), batches.run(self.head, &jobs, 1))?;
        // What the tests' folder loads first may work on one side only.
        let are_seeds = all.iter().all(|variant| variant.edits.is_empty());
        let may_move = are_seeds && !batches.is_compiled() && base[0].is_empty() != head[0].is_empty();
        if may_move && !batches.chosen.are_moved.replace(true) {
            (base, head) = tokio::try_join!(batches.run(self.base, &jobs, 1), batches.run(self.head, &jobs, 1))?;
        }
        Ok(paired(base, head, numbers).into_iter().map(|mut runs| runs.pop()).collect())
    }

    async fn repeat(
        &mut self,
        all: &[Variant],
        numbers: &[usize],
        times: usize,
    ) -> Result<Vec<Vec<VariantRuns>>, Error> {
        let (batches, jobs) = (self.batches, self.batches.jobs(all, numbers, PATIENCE));
        let with_files_of = async |side: Side, environment: &mut TestEnvironment| {
            environment.overlay(batches.change.test_files_of(side))?;
            let runs = batches.run(environment, &jobs, times).await?;
            environment.remove_overlay().map(|()| runs)
        };
        let (mut base, mut head) =
            tokio::try_join!(with_files_of(Side::Head, self.base), batches.run(self.head, &jobs, times))?;
        // Head's helpers may need what only head has, and then both sides get base's.
        if base[0].is_empty() && !jobs.is_empty() && !batches.change.test_files_of(Side::Head).is_empty() {
            (base, head) =
                tokio::try_join!(batches.run(self.base, &jobs, times), with_files_of(Side::Base, self.head))?;
        }
        Ok(paired(base, head, numbers))
    }

    fn remake_base(&mut self) -> Result<(), Error> {
        self.base.remake_copy()
    }

    async fn run_without(
        &mut self,
        hunk: &Hunk,
        all: &[Variant],
        numbers: &[usize],
    ) -> Result<Vec<Option<VariantRun>>, Error> {
        self.head.overlay([(hunk.file.clone(), Some(self.batches.change.text_without(hunk).into_bytes()))])?;
        let mut runs = self.batches.run(self.head, &self.batches.jobs(all, numbers, 1), 1).await?;
        self.head.remove_overlay()?;
        Ok(numbers.iter().map(|number| runs[0].remove(number)).collect())
    }
}

/// For each number, the times that it ran on both sides.
fn paired(mut base: Vec<RunsByNumber>, mut head: Vec<RunsByNumber>, numbers: &[usize]) -> Vec<Vec<VariantRuns>> {
    let times = |number: &usize| {
        let sides = base.iter_mut().zip(&mut head);
        sides
            .filter_map(|(base, head)| Some(VariantRuns { base: base.remove(number)?, head: head.remove(number)? }))
            .collect()
    };
    numbers.iter().map(times).collect()
}

impl BatchRunner<'_> {
    fn is_compiled(&self) -> bool {
        self.chosen.files[0].syntax.grammar().is_compiled
    }

    /// Without those whose edit broke their syntax.
    fn jobs(&self, all: &[Variant], numbers: &[usize], patience: u64) -> Vec<VariantToRun> {
        let job = |&number: &usize| {
            let Variant { test, seed, code, time_limit_millis, .. } = &all[number];
            let code = self.chosen.file_of(*test).recording(code, number, &self.chosen.tests[*test].indent)?;
            let time_limit_millis = (time_limit_millis * patience).min(time_limit_millis + MAX_EXTRA_MILLIS);
            Some(VariantToRun { number, test: *test, seed: *seed, time_limit_millis, code })
        };
        numbers.iter().filter_map(job).collect()
    }

    /// One answer for each time.
    async fn run(
        &self,
        environment: &mut TestEnvironment,
        jobs: &[VariantToRun],
        times: usize,
    ) -> Result<Vec<RunsByNumber>, Error> {
        let mut runs = vec![RunsByNumber::new(); times];
        let files = jobs.iter().map(|job| self.chosen.tests[job.test].file).unique();
        let of_file = |file| jobs.iter().filter(|job| self.chosen.tests[job.test].file == file).collect_vec();
        let by_file = files.map(of_file).collect_vec();
        let is_compiled = self.is_compiled();
        for together in by_file.chunks(if is_compiled { 1 } else { by_file.len().max(1) }) {
            let placed = if is_compiled {
                self.build(environment, together[0].clone()).await?
            } else {
                let files = together.iter().filter_map(|jobs| self.batch_file(jobs)).collect_vec();
                Some((environment.place_worker_files(self.project, &files).await?, together.concat()))
            };
            let Some((mut worker, jobs)) = placed else { continue };
            for runs in &mut runs {
                runs.extend(self.ask(environment, &mut worker, jobs.clone()).await?);
            }
            environment.remove_worker(worker)?;
        }
        Ok(runs)
    }

    /// `jobs` are of one file's tests.
    fn batch_file(&self, jobs: &[&VariantToRun]) -> Option<Test> {
        let (file, position) = (self.chosen.file_of(jobs.first()?.test), self.chosen.tests[jobs[0].test].file);
        let codes = jobs.iter().map(|job| (self.chosen.tests[job.test].start, job.code.clone())).into_group_map();
        let text = file.with_tests(&codes, |number, _| Some(CheckPurpose::Record(number)));
        let (name, code) = file.syntax.write_batch(&text, &jobs.iter().map(|job| job.number).collect_vec());
        self.chosen.copy(
            file,
            (self.project, &self.change.head),
            &format!("{VARIANT_WORD}ariants{position}"),
            name.unwrap_or_default(),
            code,
        )
    }

    /// Builds a file of as many of them as compile.
    async fn build<'job>(
        &self,
        environment: &mut TestEnvironment,
        mut jobs: Vec<&'job VariantToRun>,
    ) -> Result<Option<(WorkerTest, Vec<&'job VariantToRun>)>, Error> {
        for _ in 0..MAX_BUILDS {
            let Some(test) = self.batch_file(&jobs) else { break };
            let blamed = match environment.place_worker(self.project, &test).await? {
                Ok(worker) => return Ok(Some((worker, jobs))),
                Err(failure) => variants_at(&test.code, &failure.blamed_lines),
            };
            if blamed.is_empty() {
                break;
            }
            jobs.retain(|job| !blamed.contains(&job.number));
        }
        Ok(None)
    }

    /// A variant that ends the process costs only itself: a new one carries on after it.
    async fn ask(
        &self,
        environment: &mut TestEnvironment,
        worker: &mut WorkerTest,
        mut pending: Vec<&VariantToRun>,
    ) -> Result<RunsByNumber, Error> {
        let (mut runs, mut deaths, deadline) = (RunsByNumber::new(), Vec::new(), Instant::now() + self.time_limit);
        for _ in 0..=MAX_RESTARTS {
            let request =
                pending.iter().map(|job| format!("{} {} {}", job.number, job.seed, job.time_limit_millis)).join("\n");
            let reply =
                environment.ask_worker(worker, &request, deadline.saturating_duration_since(Instant::now())).await?;
            let (new, is_late) = (read_reply(&reply), Instant::now() >= deadline);
            let ends_the_process = |run: &VariantRun| run.micros == 0 && run.end.is_some();
            let (before, has_stopped_early) = (deaths.len(), (1..pending.len() / 2).contains(&new.len()));
            deaths.extend(
                pending.iter().filter(|job| new.get(&job.number).is_some_and(ends_the_process)).map(|job| job.seed),
            );
            // What was running when the time was up did not die by itself.
            runs.extend(new.into_iter().filter(|(_, run)| !is_late || run.end != Some(Observation::Died)));
            pending.retain(|job| {
                !runs.contains_key(&job.number) && deaths.iter().filter(|it| **it == job.seed).count() < MAX_DEATHS
            });
            if is_late || pending.is_empty() || deaths.len() == before && !has_stopped_early {
                break;
            }
        }
        Ok(runs)
    }
}

fn read_reply(reply: &str) -> RunsByNumber {
    let (mut runs, mut running) = (RunsByNumber::new(), BTreeSet::new());
    for ReplyLine { variant, run } in reply.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match run {
            Some(run) if running.remove(&variant) => runs.entry(variant).or_default().append(run),
            Some(_) => {}
            None => drop(running.insert(variant)),
        }
    }
    let died = || VariantRun { end: Some(Observation::Died), ..Default::default() };
    runs.extend(running.into_iter().map(|variant| (variant, died())));
    runs
}

/// The numbers of the variants that these lines of a file belong to.
fn variants_at(code: &str, lines: &BTreeSet<u32>) -> BTreeSet<usize> {
    let (mut numbers, mut current) = (BTreeSet::new(), None);
    for (line, text) in (1..).zip(code.lines()) {
        current = regex!(r"breaker_v(\d+)").captures(text).and_then(|name| name[1].parse::<usize>().ok()).or(current);
        numbers.extend(current.filter(|_| lines.contains(&line)));
    }
    numbers
}
