//! Reads what a change alters, and holds the claims that can be made about one.
//!
//! This crate is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod change;
mod claims;
mod digest;
mod secrecy;
pub mod syntax;
pub mod testing;

pub use change::*;
pub use claims::{
    Candidate, CandidateList, Confidence, Finder, OpinionText, Oracle, Persona, Severity, at_most, not_among,
};
pub use secrecy::{holds_settings, is_private, is_secret, is_source, keep_private};
pub use syntax::{TestCode, alters_inline_tests, is_same_code, source_of_test};
