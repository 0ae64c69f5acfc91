//! The stages of a review: propose, run, classify, judge.
//!
//! A stage is a function from what it needs to the events that it adds to the record. `stages.rs` puts them in order.

mod canaries;
mod change;
mod classification;
mod dependents;
mod dry_run;
mod findings;
mod further_rounds;
pub(crate) mod history;
mod judging;
mod opening;
mod own_tests;
mod persona_requests;
mod personas;
mod probing;
mod proofs;
mod repairs;
mod runs;
mod sandboxes;
mod scope;
mod set_up;
mod stages;
mod test_guides;
mod tree_tests;

pub(crate) use self::canaries::{canary_trouble, settle_arrangement};
pub(crate) use self::change::ReviewedChange;
pub(crate) use self::classification::{ClassifiedCandidate, reached_markers};
pub(crate) use self::findings::findings_of;
pub(crate) use self::further_rounds::brief_for_an_agent;
pub(crate) use self::own_tests::SuiteExtent;
pub(crate) use self::proofs::{TestedOpinions, test_opinions};
pub(crate) use self::scope::ReviewScope;
pub(crate) use self::stages::{classify_and_judge, gather_evidence, rehearse};
pub(crate) use self::tree_tests::{NO_RUNNER, TreeReview, TreeState, TreeTestRuns};
