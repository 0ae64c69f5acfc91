//! Runs each candidate's test on head and on base, as often as the evidence table needs and no more.

use std::collections::{BTreeSet, HashMap, HashSet};

use breaker_change::{Candidate, Oracle, Persona, Side};
use breaker_judge::{BaseRuns, CandidateRuns, REPETITIONS, fails_alike};
use breaker_runners::{BatchPass, Error, FailureKind, Outcome, Project, Run, Test, TestEnvironment, Trace};
use itertools::Itertools;
use tokio::sync::watch;

use super::Review;
use super::sandboxes::Sandboxes;
use super::set_up::{PreparedSides, SandboxInterruption};
use crate::exit::Fatal;
use crate::progress;
use crate::record::{CandidateSource, Event, PROBES, RecordedCandidate};

/// On base, for one of the project's own tests that failed on head among the others and does not always alone.
const RUNS_TO_SEE_A_FLAKE: usize = 8;

/// A candidate that has a test and a project to run it in.
struct CandidateToRun {
    index: usize,
    candidate: Candidate,
    test: Test,
    project: Project,
    needs_runs: bool,
}

impl Review {
    pub(super) async fn run_experiments(&mut self, sandboxes: &mut Sandboxes) -> Result<(), Fatal> {
        let mut trials = self.unfinished_trials(&std::mem::take(&mut sandboxes.stale));
        let projects = trials.iter().map(|trial| trial.project.clone()).collect();
        self.work_on(sandboxes, projects, async |review, sides| {
            trials.retain(|trial| review.record.journal.project_canaries(&trial.project).head_is_sound());
            review.run_trials(sides, &trials).await?;
            review.trace_trials(sides, &trials).await
        })
        .await
    }

    /// What can be done while the personas think.
    pub(super) async fn build_ahead(&mut self, sandboxes: &mut Sandboxes) -> Result<(), Fatal> {
        self.work_on(sandboxes, self.projects.clone(), async |_, _| Ok(())).await?;
        self.run_experiments(sandboxes).await
    }

    /// The candidates that were run, or passed over, while a side of their project did not work.
    pub(super) fn stale_candidates(&self) -> HashSet<usize> {
        let is_stale = |entry: &RecordedCandidate| {
            self.project_of(&entry.candidate).is_some_and(|project| {
                let canaries = self.record.journal.project_canaries(&project);
                !canaries.head_is_sound() || !canaries.base_is_sound() && self.is_on_base(&project)
            })
        };
        self.record.journal.candidates.iter().positions(is_stale).collect()
    }

    fn unfinished_trials(&self, stale: &HashSet<usize>) -> Vec<CandidateToRun> {
        let trial = |(index, entry): (usize, &RecordedCandidate)| {
            let needs_runs = stale.contains(&index) || entry.experiment.head.is_empty();
            let test = entry.candidate.test.clone().filter(|_| needs_runs || entry.reached.is_none())?;
            Some(CandidateToRun {
                index,
                candidate: entry.candidate.clone(),
                test,
                project: self.project_of(&entry.candidate)?,
                needs_runs,
            })
        };
        self.record.journal.candidates.iter().enumerate().filter_map(trial).collect()
    }

    async fn run_trials(
        &mut self,
        sides: &mut PreparedSides,
        trials: &[CandidateToRun],
    ) -> Result<(), SandboxInterruption> {
        let trials = trials.iter().filter(|trial| trial.needs_runs).collect_vec();
        // What the probes propose is known to fail, and a performance test must have the machine to itself.
        let is_by_probes = |trial: &CandidateToRun| self.record.journal.candidates[trial.index].author() == PROBES;
        let unknown = trials
            .iter()
            .copied()
            .filter(|trial| !is_by_probes(trial) && trial.candidate.persona() != Persona::Performance);
        let mut passes = run_batches(&mut sides.head, unknown.collect()).await?;
        for (number, trial) in (1..).zip(&trials) {
            progress::step(format!("test {number} of {}: {}", trials.len(), trial.candidate.title));
            let experiment = match passes.remove(&trial.index) {
                Some(BatchPass { run, .. }) => {
                    let base = if self.is_on_base(&trial.project) { BaseRuns::NotRun } else { BaseRuns::NoProject };
                    CandidateRuns { head: vec![run], base, ..Default::default() }
                }
                None => self.experiment(sides, trial).await?,
            };
            let experiment = experiment.into();
            self.record.append(Event::Tested { candidate: trial.index, experiment })?;
        }
        Ok(())
    }

    async fn experiment(
        &self,
        PreparedSides { head: on_head, base: on_base }: &mut PreparedSides,
        CandidateToRun { index, candidate, test, project, .. }: &CandidateToRun,
    ) -> Result<CandidateRuns, Error> {
        let has_failed_before = matches!(self.record.journal.candidates[*index].source, CandidateSource::Own { .. });
        if let Some(objection) = test.why_not_allowed(&self.change.head) {
            return Ok(CandidateRuns { head: vec![Run::not_started(objection)], ..Default::default() });
        }
        let (is_on_base, base_is_sound) =
            (self.is_on_base(project), self.record.journal.project_canaries(project).base_is_sound());
        let (ask_base, base_runs) = watch::channel(0);
        let head = async move {
            let again = |runs: &[Run]| {
                let is_steady = fails_alike(runs);
                if is_steady && !may_depend_on_the_clock(candidate, &runs[0]) {
                    ask_base.send_replace(REPETITIONS);
                }
                is_steady
            };
            let head = on_head.repeat(project, test, REPETITIONS, again).await?;
            ask_base.send_replace(if fails_alike(&head) {
                REPETITIONS
            } else if matches!(head[0].outcome, Outcome::NotBuilt | Outcome::NoResult { .. }) {
                1
            } else {
                usize::from(has_failed_before) * RUNS_TO_SEE_A_FLAKE
            });
            Ok::<_, Error>((head, on_head))
        };
        let base = async {
            let times = base_runs.clone().wait_for(|times| *times > 0).await.map(|times| *times);
            let agree = |runs: &[Run]| fails_alike(runs) || runs.iter().all(Run::passed);
            Ok(match times {
                _ if !is_on_base => BaseRuns::NoProject,
                Ok(times) if base_is_sound => BaseRuns::Runs(on_base.repeat(project, test, times, agree).await?),
                _ => BaseRuns::NotRun,
            })
        };
        let ((head, on_head), base) = tokio::try_join!(head, base)?;
        let is_steady = fails_alike(&head);
        let control = match control_of(candidate, test).filter(|_| is_steady) {
            Some(control) => on_head.repeat(project, &control, 1, |_| false).await?.pop(),
            None => None,
        };
        Ok(CandidateRuns { head, base, control, ..Default::default() })
    }

    /// Comes last, so that no evidence is taken from code with markers in it.
    async fn trace_trials(
        &mut self,
        sides: &mut PreparedSides,
        trials: &[CandidateToRun],
    ) -> Result<(), SandboxInterruption> {
        if trials.is_empty() {
            return Ok(());
        }
        progress::step("measuring which changed lines the tests run");
        let has_removed_lines = self.change.changed_lines().iter().any(|line| line.side == Side::Base);
        let has_base = |trial: &&CandidateToRun| {
            has_removed_lines && self.record.journal.project_canaries(&trial.project).base_is_sound()
        };
        let (mut on_head, on_base) = tokio::try_join!(
            self.traces(&mut sides.head, Side::Head, trials.iter().collect()),
            self.traces(&mut sides.base, Side::Base, trials.iter().filter(has_base).collect()),
        )?;
        let named = |trace: Trace| trace.named(|number| self.change.symbols.get(number).map(|symbol| symbol.key()));
        for CandidateToRun { index, .. } in trials {
            let [trace, control_trace] = on_head.remove(index).unwrap_or_default();
            let passed = |trace: Option<&Trace>| trace.map_or_else(BTreeSet::new, |trace| trace.entered.clone());
            let on_base = passed(on_base.get(index).and_then(|[trace, _]| trace.as_ref()));
            let reached = self.change.reached(&passed(trace.as_ref()), &on_base);
            let (trace, control_trace) = (trace.map(named), control_trace.map(named));
            self.record.append(Event::Traced { candidate: *index, trace, control_trace, reached })?;
        }
        Ok(())
    }

    /// Of each test that ran on head, and there of its control too. By their positions in the journal.
    async fn traces(
        &self,
        environment: &mut TestEnvironment,
        side: Side,
        trials: Vec<&CandidateToRun>,
    ) -> Result<HashMap<usize, [Option<Trace>; 2]>, Error> {
        let (marked, mut traces) = (self.change.marked_files(side), HashMap::new());
        if marked.is_empty() || trials.is_empty() {
            return Ok(traces);
        }
        environment.mark(&marked)?;
        let experiment = |trial: &CandidateToRun| &self.record.journal.candidates[trial.index].experiment;
        let passing = trials.iter().copied().filter(|trial| experiment(trial).head.first().is_some_and(Run::passed));
        let mut passes = run_batches(environment, passing.collect()).await?;
        for trial @ CandidateToRun { index, candidate, test, project, .. } in trials {
            let mut trace_of = async |test: Option<Test>, run: Option<&Run>| {
                let has_run = run.is_some_and(|run| run.passed() || run.failure().is_some());
                match test.filter(|_| has_run) {
                    Some(test) => environment.trace(project, &test).await,
                    None => Ok(None),
                }
            };
            let trace = match passes.remove(index).and_then(|pass| pass.trace) {
                Some(trace) => Some(trace),
                None => trace_of(Some(test.clone()), experiment(trial).head.first()).await?,
            };
            let control = control_of(candidate, test).filter(|_| side == Side::Head);
            traces.insert(*index, [trace, trace_of(control, experiment(trial).control.as_ref()).await?]);
        }
        environment.remove_overlay().map(|()| traces)
    }
}

/// Those that pass when each project's tests are run together, by their positions in the journal.
async fn run_batches(
    environment: &mut TestEnvironment,
    trials: Vec<&CandidateToRun>,
) -> Result<HashMap<usize, BatchPass>, Error> {
    let mut passes = HashMap::new();
    for project in trials.iter().map(|trial| &trial.project).unique() {
        let own = trials.iter().filter(|trial| trial.project == *project).collect_vec();
        let results = environment.run_batch(project, &own.iter().map(|trial| &trial.test).collect_vec()).await?;
        passes.extend(own.iter().zip(results).filter_map(|(trial, pass)| Some((trial.index, pass?))));
    }
    Ok(passes)
}

/// For such a test the sides take turns, so that neither slows the other.
fn may_depend_on_the_clock(candidate: &Candidate, first: &Run) -> bool {
    let was_raised = first.failure().is_some_and(|failure| matches!(failure.kind, FailureKind::Raised { .. }));
    candidate.persona() == Persona::Performance || !was_raised
}

fn control_of(candidate: &Candidate, test: &Test) -> Option<Test> {
    match &candidate.oracle {
        Some(Oracle::Property { control, .. }) if !control.is_empty() => {
            Some(Test { name: control.clone(), ..test.clone() })
        }
        _ => None,
    }
}
