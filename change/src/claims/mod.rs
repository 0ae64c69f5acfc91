//! What can be claimed about a change: a candidate, which has a test, and an opinion, which has none.

mod candidate;
mod opinion;
mod reading;

pub use candidate::{Candidate, CandidateList, Confidence, Oracle, Persona, Severity, TestEdit};
pub use opinion::{Finder, OpinionText};
pub use reading::{at_most, not_among};
