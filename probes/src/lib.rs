//! The built-in probes: variations of a project's own tests, generated calls, and trials of migrations. All look for
//! differences between base and head, with no model.
//!
//! They only propose. Each difference becomes an ordinary test, which is verified and judged like any other.
#![doc(hidden)]

mod call_search;
mod candidate;
mod engine;
mod executor;
mod languages;
mod migrations;
mod own_test_copies;
mod run;
mod search;
mod source;
mod variant_executor;
mod variation_search;
mod variations;
mod worker;

pub use languages::HARNESS;
pub use own_test_copies::{edited_test, example_tests};
pub use search::{ProbeSearch, ProbeSummary};
pub use variations::code::choice::ReachingTest;
