//! Reads a change with tree-sitter and proposes counterexamples.
//!
//! This crate knows nothing of verdicts. It is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod briefing;
mod candidate;
mod change;
mod persona;
mod probes;
mod syntax;

pub use briefing::Briefing;
pub use candidate::{Candidate, Candidates, Confidence, Oracle, Severity};
pub use change::{Change, ChangedFile, ChangedSymbol, Document, Intent, Novelty, QuoteStanding, Role, Subject};
pub use persona::Persona;
pub use probes::{ProbeAccount, Probes};
