//! Runs tests once on each side with markers in the code, to see which changed lines they run.

use std::collections::{BTreeSet, HashMap};

use breaker_change::Side;
use breaker_runners::{Error, TestEnvironment, Trace, TracedRun};
use itertools::Itertools;

use super::candidate::{CandidateToRun, files_to_mark};
use super::removed_lines::RemovedLines;
use crate::exit::Fatal;
use crate::progress;
use crate::record::Event;
use crate::review::change::ReviewedChange;
use crate::review::set_up::{PreparedSides, SandboxInterruption};
use crate::terminal::{counted, one_line};

/// So few tests are run on base one by one, each beside its run on head.
const FEW_TESTS: usize = 3;

pub(super) struct MarkedRuns {
    pub on_head: TracedRun,
    /// Of a property's second test, on head.
    control: Option<Trace>,
    on_base: Option<Trace>,
}

impl MarkedRuns {
    /// `None` is for a test whose lines could not be measured.
    pub(super) fn as_event(runs: Option<&Self>, change: &ReviewedChange, item: &CandidateToRun) -> Event {
        let [on_head, control, on_base] =
            runs.map_or([&None; 3], |runs| [&runs.on_head.trace, &runs.control, &runs.on_base]);
        let passed = |trace: &Option<Trace>| trace.as_ref().map_or_else(BTreeSet::new, |trace| trace.entered.clone());
        let name = |number: usize| change.symbols.get(number).map(|symbol| symbol.key());
        let [trace, control_trace] = [on_head, control].map(|trace| trace.as_ref().map(|trace| trace.named(name)));
        let reached = change.reached(&passed(on_head), &passed(on_base));
        Event::Traced { candidate: item.index, trace, control_trace, reached }
    }
}

/// `ended` hears of each test as soon as it has run, so a budget that ends loses none.
pub(super) async fn run_with_markers(
    change: &ReviewedChange,
    PreparedSides { head, base }: &mut PreparedSides,
    to_run: &[&CandidateToRun],
    mut removed: RemovedLines<'_>,
    mut ended: impl FnMut(&CandidateToRun, MarkedRuns) -> Result<(), Fatal>,
) -> Result<(), SandboxInterruption> {
    if to_run.is_empty() {
        return Ok(());
    }
    progress::step(format!("measuring which changed lines run in {}", counted(to_run.len(), "test")));
    let for_head = files_to_mark(change, Side::Head);
    let for_base = if removed.are_checked() { Vec::new() } else { files_to_mark(change, Side::Base) };
    let runs_on_base = |item: &CandidateToRun| !for_base.is_empty() && item.base_is_sound;
    let on_base = to_run.iter().copied().filter(|item| runs_on_base(item) && item.is_unknown).collect_vec();
    head.mark(&for_head)?;
    base.mark(&for_base)?;
    let (mut head_passes, mut base_passes) =
        tokio::try_join!(run_batches(head, to_run), run_ahead_on_base(base, &on_base, &removed))?;
    for &item in to_run {
        progress::detail(format!("running: {}", one_line(&item.candidate.title)));
        let (in_heads_batch, in_bases_batch) = (head_passes.remove(&item.index), base_passes.remove(&item.index));
        let on_head = async {
            let is_complete = |pass: &TracedRun| pass.trace.is_some() || for_head.is_empty();
            let mut traced = run_alone_unless(in_heads_batch.filter(is_complete), head, item).await?;
            traced.trace.take_if(|_| for_head.is_empty());
            let control = match item.control().filter(|_| traced.trace.is_some() && !traced.run.passed()) {
                Some(control) => head.trace(&item.project, &control).await?.trace,
                None => None,
            };
            Ok::<_, Error>((traced, control))
        };
        let on_base = async {
            let pass = in_bases_batch.filter(|pass| pass.trace.is_some());
            let is_wanted = runs_on_base(item) && !removed.are_checked();
            Ok(if is_wanted { run_alone_unless(pass, base, item).await?.trace } else { None })
        };
        let ((on_head, control), on_base) = tokio::try_join!(on_head, on_base)?;
        removed = removed.with(on_base.as_ref().filter(|_| on_head.run.passed() && item.counts_if_it_passes(change)));
        ended(item, MarkedRuns { on_head, control, on_base })?;
    }
    head.remove_overlay()?;
    Ok(base.remove_overlay()?)
}

async fn run_alone_unless(
    pass: Option<TracedRun>,
    environment: &mut TestEnvironment,
    item: &CandidateToRun,
) -> Result<TracedRun, Error> {
    match pass {
        Some(pass) => Ok(pass),
        None => environment.trace(&item.project, &item.test).await,
    }
}

/// Most often the first test runs every removed line, and then a batch would show nothing more.
async fn run_ahead_on_base(
    base: &mut TestEnvironment,
    to_run: &[&CandidateToRun],
    removed: &RemovedLines<'_>,
) -> Result<HashMap<usize, TracedRun>, Error> {
    let Some((first, rest)) = to_run.split_first().filter(|_| to_run.len() > FEW_TESTS) else {
        return Ok(HashMap::new());
    };
    let traced = base.trace(&first.project, &first.test).await?;
    let is_enough = removed.clone().with(traced.trace.as_ref()).are_checked();
    let mut runs = run_batches(base, if is_enough { &[] } else { rest }).await?;
    runs.insert(first.index, traced);
    Ok(runs)
}

/// Those that pass when each project's tests are run together, by their positions in the journal.
async fn run_batches(
    environment: &mut TestEnvironment,
    to_run: &[&CandidateToRun],
) -> Result<HashMap<usize, TracedRun>, Error> {
    let mut passes = HashMap::new();
    for project in to_run.iter().map(|item| &item.project).unique() {
        let own = to_run.iter().filter(|item| item.project == *project && item.is_unknown).collect_vec();
        let results = environment.run_batch(project, &own.iter().map(|item| &item.test).collect_vec()).await?;
        passes.extend(own.iter().zip(results).filter_map(|(item, pass)| Some((item.index, pass?))));
    }
    Ok(passes)
}
