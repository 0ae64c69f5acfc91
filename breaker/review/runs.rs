//! Runs each candidate's test on head and on base, as often as the evidence table needs and no more.

use std::collections::{BTreeSet, HashMap, HashSet};

use breaker_change::{Candidate, Oracle, Persona, Side};
use breaker_judge::{BaseRuns, CandidateRuns, REPETITIONS, fails_alike};
use breaker_runners::{BatchPass, Error, FailureKind, Outcome, Project, Run, Test, TestEnvironment, Trace};
use itertools::Itertools;
use tokio::sync::watch;

use super::change::ReviewedChange;
use super::sandboxes::Sandboxes;
use super::set_up::{PreparedSides, SandboxInterruption};
use crate::exit::Fatal;
use crate::record::{CandidateSource, Event, PROBES, Record, RecordedCandidate};
use crate::terminal::one_line;
use crate::{progress, timings};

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

pub(super) async fn run_candidates(
    change: &ReviewedChange,
    record: &mut Record,
    sandboxes: &mut Sandboxes<'_>,
) -> Result<(), Fatal> {
    let mut to_run = unfinished_candidates(change, record, &std::mem::take(&mut sandboxes.stale));
    let projects = to_run.iter().map(|item| item.project.clone()).collect_vec();
    sandboxes
        .with_sides(record, &projects, async |record, sides| {
            to_run.retain(|item| record.journal.project_canaries(&item.project).head_is_sound());
            run_on_both_sides(change, record, sides, &to_run).await?;
            run_with_markers(change, record, sides, &to_run).await
        })
        .await
}

fn unfinished_candidates(change: &ReviewedChange, record: &Record, stale: &HashSet<usize>) -> Vec<CandidateToRun> {
    let item = |(index, recorded): (usize, &RecordedCandidate)| {
        let needs_runs = stale.contains(&index) || recorded.runs.head.is_empty();
        let test = recorded.candidate.test.clone().filter(|_| needs_runs || recorded.reached.is_none())?;
        Some(CandidateToRun {
            index,
            candidate: recorded.candidate.clone(),
            test,
            project: change.project_of(&recorded.candidate)?,
            needs_runs,
        })
    };
    record.journal.candidates.iter().enumerate().filter_map(item).collect()
}

async fn run_on_both_sides(
    change: &ReviewedChange,
    record: &mut Record,
    sides: &mut PreparedSides,
    to_run: &[CandidateToRun],
) -> Result<(), SandboxInterruption> {
    let to_run = to_run.iter().filter(|item| item.needs_runs).collect_vec();
    // What the probes propose is known to fail, and a performance test must have the machine to itself.
    let is_by_probes = |item: &CandidateToRun| record.journal.candidates[item.index].author() == PROBES;
    let unknown =
        to_run.iter().copied().filter(|item| !is_by_probes(item) && item.candidate.persona() != Persona::Performance);
    let mut passes = run_batches(&mut sides.head, unknown.collect()).await?;
    for (number, item) in (1..).zip(&to_run) {
        progress::step(format!("test {number} of {}: {}", to_run.len(), item.candidate.title));
        let runs = match passes.remove(&item.index) {
            Some(BatchPass { run, .. }) => {
                let base = if change.is_on_base(&item.project) { BaseRuns::NotRun } else { BaseRuns::NoProject };
                CandidateRuns { head: vec![run], base, ..Default::default() }
            }
            None => repeat_on_both_sides(change, record, sides, item).await?,
        };
        let on_base = runs.base.runs();
        if fails_alike(&runs.head) && on_base.len() >= REPETITIONS && on_base.iter().all(Run::passed) {
            let input = item.candidate.input.as_ref().map_or(String::new(), |input| format!(": {}", one_line(input)));
            progress::step(format!("test {number} passes on base and fails on head{input}"));
        }
        let runs = runs.into();
        record.append(Event::Tested { candidate: item.index, runs })?;
    }
    Ok(())
}

async fn repeat_on_both_sides(
    change: &ReviewedChange,
    record: &Record,
    PreparedSides { head: on_head, base: on_base }: &mut PreparedSides,
    CandidateToRun { index, candidate, test, project, .. }: &CandidateToRun,
) -> Result<CandidateRuns, Error> {
    let has_failed_before = matches!(record.journal.candidates[*index].source, CandidateSource::Own { .. });
    if let Some(objection) = test.why_not_allowed(&change.head) {
        return Ok(CandidateRuns { head: vec![Run::not_started(objection)], ..Default::default() });
    }
    let (is_on_base, base_is_sound) =
        (change.is_on_base(project), record.journal.project_canaries(project).base_is_sound());
    // What the probes propose is known to fail, so base need not wait to hear that.
    let is_known = matches!(record.journal.candidates[*index].source, CandidateSource::Probes { .. })
        && candidate.persona() != Persona::Performance;
    let (ask_base, base_runs) = watch::channel(if is_known { REPETITIONS } else { 0 });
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
async fn run_with_markers(
    change: &ReviewedChange,
    record: &mut Record,
    sides: &mut PreparedSides,
    to_run: &[CandidateToRun],
) -> Result<(), SandboxInterruption> {
    if to_run.is_empty() {
        return Ok(());
    }
    timings::begin("runs with markers");
    progress::step("measuring which changed lines the tests run");
    let has_removed_lines = change.changed_lines().iter().any(|line| line.side == Side::Base);
    let has_base =
        |item: &&CandidateToRun| has_removed_lines && record.journal.project_canaries(&item.project).base_is_sound();
    let (mut on_head, on_base) = tokio::try_join!(
        traces(change, record, &mut sides.head, Side::Head, to_run.iter().collect()),
        traces(change, record, &mut sides.base, Side::Base, to_run.iter().filter(has_base).collect()),
    )?;
    let named = |trace: Trace| trace.named(|number| change.symbols.get(number).map(|symbol| symbol.key()));
    for CandidateToRun { index, .. } in to_run {
        let [trace, control_trace] = on_head.remove(index).unwrap_or_default();
        let passed = |trace: Option<&Trace>| trace.map_or_else(BTreeSet::new, |trace| trace.entered.clone());
        let on_base = passed(on_base.get(index).and_then(|[trace, _]| trace.as_ref()));
        let reached = change.reached(&passed(trace.as_ref()), &on_base);
        let (trace, control_trace) = (trace.map(named), control_trace.map(named));
        record.append(Event::Traced { candidate: *index, trace, control_trace, reached })?;
    }
    Ok(())
}

/// Of each test that ran on head, and there of its control too. By their positions in the journal.
async fn traces(
    change: &ReviewedChange,
    record: &Record,
    environment: &mut TestEnvironment,
    side: Side,
    to_run: Vec<&CandidateToRun>,
) -> Result<HashMap<usize, [Option<Trace>; 2]>, Error> {
    let (marked, mut traces) = (change.marked_files(side), HashMap::new());
    if marked.is_empty() || to_run.is_empty() {
        return Ok(traces);
    }
    environment.mark(&marked)?;
    let runs = |item: &CandidateToRun| &record.journal.candidates[item.index].runs;
    let passing = to_run.iter().copied().filter(|item| runs(item).head.first().is_some_and(Run::passed));
    let mut passes = run_batches(environment, passing.collect()).await?;
    for item @ CandidateToRun { index, candidate, test, project, .. } in to_run {
        let mut trace_of = async |test: Option<Test>, run: Option<&Run>| {
            let has_run = run.is_some_and(|run| run.passed() || run.failure().is_some());
            match test.filter(|_| has_run) {
                Some(test) => environment.trace(project, &test).await,
                None => Ok(None),
            }
        };
        let trace = match passes.remove(index).and_then(|pass| pass.trace) {
            Some(trace) => Some(trace),
            None => trace_of(Some(test.clone()), runs(item).head.first()).await?,
        };
        let control = control_of(candidate, test).filter(|_| side == Side::Head);
        traces.insert(*index, [trace, trace_of(control, runs(item).control.as_ref()).await?]);
    }
    environment.remove_overlay().map(|()| traces)
}

/// Those that pass when each project's tests are run together, by their positions in the journal.
async fn run_batches(
    environment: &mut TestEnvironment,
    to_run: Vec<&CandidateToRun>,
) -> Result<HashMap<usize, BatchPass>, Error> {
    let mut passes = HashMap::new();
    for project in to_run.iter().map(|item| &item.project).unique() {
        let own = to_run.iter().filter(|item| item.project == *project).collect_vec();
        let results = environment.run_batch(project, &own.iter().map(|item| &item.test).collect_vec()).await?;
        passes.extend(own.iter().zip(results).filter_map(|(item, pass)| Some((item.index, pass?))));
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
