//! Repeats one test on both sides, without markers. These runs are the evidence of a failure.

use breaker_change::Persona;
use breaker_judge::{BaseRuns, CandidateRuns, REPETITIONS, fails_alike};
use breaker_runners::{Error, FailureKind, Outcome, Run};
use tokio::sync::watch;

use super::candidate::CandidateToRun;
use crate::record::CandidateSource;
use crate::review::change::ReviewedChange;
use crate::review::set_up::PreparedSides;

/// On base, for one of the project's own tests that failed on head among the others and does not always alone.
const RUNS_TO_SEE_A_FLAKE: usize = 8;

/// A test that passes on head is refuted, whatever base would do.
pub(super) fn with_one_pass(change: &ReviewedChange, item: &CandidateToRun, pass: Run) -> CandidateRuns {
    let base = if change.is_on_base(&item.project) { BaseRuns::NotRun } else { BaseRuns::NoProject };
    CandidateRuns { head: vec![pass], base, ..Default::default() }
}

/// `with_markers` is what the test did on head before, if it has been run so.
pub(super) async fn repeat_on_both_sides(
    change: &ReviewedChange,
    PreparedSides { head: on_head, base: on_base }: &mut PreparedSides,
    item @ CandidateToRun { candidate, test, project, source, base_is_sound, .. }: &CandidateToRun,
    with_markers: Option<&Run>,
) -> Result<CandidateRuns, Error> {
    if let Some(objection) = test.why_not_allowed(&change.head) {
        return Ok(CandidateRuns { head: vec![Run::not_started(objection)], ..Default::default() });
    }
    // If a test may depend on the clock, the sides take turns, so that neither slows the other.
    let is_timed = candidate.persona() == Persona::Performance;
    let may_share_the_machine =
        |run: &Run| !is_timed && run.failure().is_some_and(|it| matches!(it.kind, FailureKind::Raised { .. }));
    let is_known_to_fail = matches!(source, CandidateSource::Probes { .. }) && !is_timed
        || with_markers.is_some_and(may_share_the_machine);
    let (ask_base, base_runs) = watch::channel(if is_known_to_fail { REPETITIONS } else { 0 });
    let head = async move {
        let again = |runs: &[Run]| {
            let is_steady = fails_alike(runs);
            if is_steady && may_share_the_machine(&runs[0]) {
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
            usize::from(matches!(source, CandidateSource::Own { .. })) * RUNS_TO_SEE_A_FLAKE
        });
        Ok::<_, Error>((head, on_head))
    };
    let base = async {
        let times = base_runs.clone().wait_for(|times| *times > 0).await.map(|times| *times);
        let agree = |runs: &[Run]| fails_alike(runs) || runs.iter().all(Run::passed);
        Ok(match times {
            _ if !change.is_on_base(project) => BaseRuns::NoProject,
            Ok(times) if *base_is_sound => BaseRuns::Runs(on_base.repeat(project, test, times, agree).await?),
            _ => BaseRuns::NotRun,
        })
    };
    let ((mut head, on_head), base) = tokio::try_join!(head, base)?;
    // Whether the markers or chance made it fail cannot be told, so it is flaky and refutes nothing.
    if let Some(failed) = with_markers.filter(|run| run.failure().is_some() && head[0].passed()) {
        head.insert(0, failed.clone());
    }
    let control = match item.control().filter(|_| fails_alike(&head)) {
        Some(control) => on_head.repeat(project, &control, 1, |_| false).await?.pop(),
        None => None,
    };
    Ok(CandidateRuns { head, base, control, ..Default::default() })
}
