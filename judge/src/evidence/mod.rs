//! The evidence table: one pure function from recorded runs to what they prove.

use breaker_change::{CandidateFacts, Oracle, QuoteOrigin};
use breaker_runners::{Failure, FailureKind, Outcome, Run, Trace};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::canaries::ProjectCanaries;

/// How often a test must fail on head, and pass on base, before either is believed.
pub const REPETITIONS: usize = 3;
/// A timeout on head means little if base needs more than this share of the limit.
const TIMEOUT_MARGIN: u64 = 3;

/// Everything that was run for one candidate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CandidateRuns {
    pub head: Vec<Run>,
    pub base: BaseRuns,
    /// A property's second test, on head.
    pub control: Option<Run>,
    /// Which changed functions the test entered on head, where that could be measured.
    pub trace: Option<Trace<String>>,
    /// The same for the control.
    pub control_trace: Option<Trace<String>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BaseRuns {
    #[default]
    NotRun,
    /// The change adds the whole project.
    NoProject,
    Runs(Vec<Run>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum EvidenceStatus {
    Verified,
    Unverified,
    Discarded,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum EvidenceReason {
    Regression,
    NewCode,
    UnmetClaim,
    NoOracle,
    NoBaseline,
    Flaky,
    ApiChanged,
    NotRun,
    PreExisting,
    Refuted,
    Invalid,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Evidence {
    Verified(VerifiedFailure),
    Unverified(EvidenceReason),
    Discarded(EvidenceReason),
}

/// The only thing that the Judge accepts, and only `classify` can make one.
#[derive(Debug, Clone, PartialEq)]
pub struct VerifiedFailure {
    pub(crate) reason: EvidenceReason,
    pub(crate) head: Box<Run>,
    pub(crate) base: Option<Box<Run>>,
}

impl Evidence {
    pub fn status(&self) -> EvidenceStatus {
        match self {
            Self::Verified(_) => EvidenceStatus::Verified,
            Self::Unverified(_) => EvidenceStatus::Unverified,
            Self::Discarded(_) => EvidenceStatus::Discarded,
        }
    }

    pub fn reason(&self) -> EvidenceReason {
        match self {
            Self::Verified(VerifiedFailure { reason, .. }) | Self::Unverified(reason) | Self::Discarded(reason) => {
                *reason
            }
        }
    }

    /// Whether the test really ran against the project's code on head.
    pub fn is_valid_test(&self) -> bool {
        !matches!(self.reason(), EvidenceReason::Invalid | EvidenceReason::NotRun | EvidenceReason::ApiChanged)
    }
}

impl BaseRuns {
    pub fn runs(&self) -> &[Run] {
        match self {
            Self::Runs(runs) => runs,
            _ => &[],
        }
    }
}

pub fn classify(
    oracle: Option<&Oracle>,
    facts: CandidateFacts,
    canaries: ProjectCanaries,
    recorded: &CandidateRuns,
) -> Evidence {
    let CandidateRuns { head, base, .. } = recorded;
    let Some(first) = head.first().filter(|_| canaries.head_is_sound()) else {
        return Evidence::Unverified(EvidenceReason::NotRun);
    };
    let base_runs = if canaries.base_is_sound() { base.runs() } else { &[] };
    let all_pass = |runs: &[Run]| !runs.is_empty() && runs.iter().all(Run::passed);
    let reason = match &first.outcome {
        _ if !facts.uses_project => EvidenceReason::Invalid,
        Outcome::NotBuilt if all_pass(base_runs) => EvidenceReason::ApiChanged,
        Outcome::NotBuilt | Outcome::NoResult { .. } => EvidenceReason::Invalid,
        _ if all_pass(head) => EvidenceReason::Refuted,
        Outcome::Failed(failure) if head.len() >= REPETITIONS && fails_alike(head) => {
            let is_new = facts.is_new || *base == BaseRuns::NoProject;
            let is_promised = facts.quote == QuoteOrigin::Own && !failure.is_a_typo();
            let new_code = if holds_up(oracle, facts, failure, recorded) {
                EvidenceReason::NewCode
            } else {
                EvidenceReason::NoOracle
            };
            match on_base(base_runs, failure) {
                _ if *base == BaseRuns::NoProject => new_code,
                BaseOutcome::Passes => EvidenceReason::Regression,
                BaseOutcome::NoResult | BaseOutcome::FailsAnotherWay if is_new => new_code,
                BaseOutcome::FailsAlike | BaseOutcome::FailsAnotherWay if is_promised => EvidenceReason::UnmetClaim,
                BaseOutcome::FailsAlike => EvidenceReason::PreExisting,
                _ => EvidenceReason::NoBaseline,
            }
        }
        _ => EvidenceReason::Flaky,
    };
    match reason {
        EvidenceReason::Regression | EvidenceReason::NewCode | EvidenceReason::UnmetClaim => {
            Evidence::Verified(VerifiedFailure {
                reason,
                head: first.clone().into(),
                base: base_runs.first().cloned().map(Box::new),
            })
        }
        EvidenceReason::PreExisting | EvidenceReason::Refuted | EvidenceReason::Invalid => Evidence::Discarded(reason),
        _ => Evidence::Unverified(reason),
    }
}

/// Whether every run failed, with the same kind of failure at the same place in the test.
pub fn fails_alike(runs: &[Run]) -> bool {
    let first = runs.first().and_then(Run::failure);
    first.is_some_and(|first| runs.iter().all(|run| run.failure().is_some_and(|failure| same_way(first, failure))))
}

/// Calling a function that base lacks raises in the test; the same type from inside the project is another failure.
fn same_way(one: &Failure, other: &Failure) -> bool {
    one.kind == other.kind && one.test_lines == other.test_lines && one.origin.is_some() == other.origin.is_some()
}

enum BaseOutcome {
    Passes,
    FailsAlike,
    FailsAnotherWay,
    NoResult,
    /// Not run, flaky, or too close to the time limit.
    Unreliable,
}

fn on_base(runs: &[Run], on_head: &Failure) -> BaseOutcome {
    match runs.first().map(|run| &run.outcome) {
        Some(Outcome::NotBuilt | Outcome::NoResult { .. }) => BaseOutcome::NoResult,
        _ if runs.len() < REPETITIONS => BaseOutcome::Unreliable,
        Some(Outcome::Failed(failure)) if fails_alike(runs) && same_way(failure, on_head) => BaseOutcome::FailsAlike,
        _ if fails_alike(runs) => BaseOutcome::FailsAnotherWay,
        _ if runs.iter().all(|run| passes_with_time_to_spare(run, on_head)) => BaseOutcome::Passes,
        _ => BaseOutcome::Unreliable,
    }
}

fn passes_with_time_to_spare(run: &Run, on_head: &Failure) -> bool {
    let Outcome::Passed { test_millis } = run.outcome else { return false };
    match on_head.kind {
        FailureKind::Timeout { limit_millis } => run.millis * TIMEOUT_MARGIN < limit_millis,
        FailureKind::RunnerTimeout { limit_millis } => {
            test_millis.unwrap_or(run.millis) * TIMEOUT_MARGIN < limit_millis
        }
        _ => true,
    }
}

/// For code that base lacks, so base cannot be the oracle.
fn holds_up(oracle: Option<&Oracle>, facts: CandidateFacts, failure: &Failure, recorded: &CandidateRuns) -> bool {
    match oracle {
        _ if failure.is_a_typo() => false,
        None | Some(Oracle::Base) => false,
        Some(Oracle::Crash) => match failure.kind {
            FailureKind::Raised { .. } => failure.origin.is_some(),
            _ => recorded.trace.as_ref().is_some_and(|trace| !trace.unfinished.is_empty()),
        },
        Some(Oracle::Property { law, .. }) => {
            // A control that never touches the code under test shows no law.
            let entered = recorded.trace.as_ref().map(|trace| &trace.entered).filter(|entered| !entered.is_empty());
            let is_relevant = entered.is_none_or(|entered| {
                recorded.control_trace.as_ref().is_some_and(|control| !control.entered.is_disjoint(entered))
            });
            !law.trim().is_empty() && recorded.control.as_ref().is_some_and(Run::passed) && is_relevant
        }
        Some(Oracle::Quote { .. }) => facts.quote != QuoteOrigin::Missing,
    }
}

#[cfg(test)]
mod tests;
