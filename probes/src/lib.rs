//! The built-in probes: generated calls that look for differences between base and head, with no model.
//!
//! They only propose. Each difference becomes an ordinary test, which is verified and judged like any other.
#![doc(hidden)]

mod candidate;
mod engine;
mod executor;
mod languages;
mod search;
mod source;
mod worker;

pub use search::{ProbeSearch, ProbeSummary};
