//! Reads a change with tree-sitter and proposes counterexamples.
//!
//! This crate knows nothing of verdicts. It is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod briefing;
mod candidate;
mod change;
mod investigation;
mod library;
mod persona;
mod probes;
mod syntax;

pub use briefing::{Briefer, Briefing, Context};
pub use candidate::{Candidate, Candidates, Confidence, Oracle, Severity};
pub use change::{Change, ChangedFile, ChangedSymbol, Document, Intent, Novelty, QuoteStanding, Role, Subject, Topic};
pub use library::Library;
pub use persona::{Dossier, Flaw, MAX_REPAIRS, Persona};
pub use probes::{ProbeAccount, Probes};
