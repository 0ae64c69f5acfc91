//! Decides what is true: classifies recorded runs, asks the Judge about verified failures, counts votes and scores rounds.
//!
//! This crate starts no sandbox and prints nothing. It is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod evidence;
mod health;
mod identity;
mod opinion;
mod request;
mod score;
mod verdict;

pub use evidence::{Baseline, Evidence, Experiment, REPETITIONS, Reason, Status, classify, fails_alike};
pub use health::{Health, Sides, modules_broken_by_the_change};
pub use identity::{finding_id, same_failure};
pub use opinion::{Ballot, Lens, Opinion, Standing, Text, Vote, lines, overlap};
pub use request::{Hearing, are_kin, independent_of};
pub use score::{Charge, Score, Trend};
pub use verdict::{Category, Group, Verdict, group_by_cause};
