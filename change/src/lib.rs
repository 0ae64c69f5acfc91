//! Reads what a change alters, and holds the claims that can be made about one.
//!
//! This crate is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod candidate;
mod change;
mod secrecy;
pub mod syntax;
pub mod testing;

pub use candidate::{Candidate, Candidates, Confidence, Oracle, Persona, Proposals, Severity, limited};
pub use change::*;
pub use secrecy::{holds_settings, is_private, is_secret, is_source, keep_private};
pub use syntax::{TestCode, alters_inline_tests, excerpt_of, is_same_code};
