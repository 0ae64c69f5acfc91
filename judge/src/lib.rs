//! Decides what is true: classifies recorded runs, asks the Judge about verified failures, counts votes and scores rounds.
//!
//! This crate starts no sandbox and prints nothing. It is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod canaries;
mod evidence;
mod identity;
mod opinion;
mod prompt;
mod score;
mod verdict;

pub use canaries::{CanaryHealth, ProjectCanaries, modules_broken_by_the_change};
pub use evidence::{
    BaseRuns, CandidateRuns, Evidence, EvidenceReason, EvidenceStatus, REPETITIONS, VerifiedFailure, classify,
    fails_alike,
};
pub use identity::{finding_id, same_failure};
pub use opinion::{AttributedText, Opinion, OpinionStanding, Vote, VoteAnswer, VoteLens};
pub use prompt::{CauseVerdict, JudgePrompt, independent_judges};
pub use score::{OpinionOrDefect, RoundScore, ScoreTrend};
pub use verdict::{Verdict, VerdictCategory, group_by_cause};
