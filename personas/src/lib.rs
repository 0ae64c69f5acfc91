//! Reads a change with tree-sitter and proposes counterexamples.
//!
//! This crate knows nothing of verdicts. It is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod briefing;
mod candidate;
mod change;
mod counsel;
mod investigation;
mod library;
mod persona;
mod probes;
mod secrecy;
mod syntax;

pub use briefing::{Briefer, Briefing, Context};
pub use candidate::{Candidate, Candidates, Confidence, Oracle, Severity};
use change::Novelty;
pub use change::{
    Change, ChangedFile, ChangedLine, ChangedSymbol, Document, Intent, QuoteStanding, Reached, Role, Side, Subject,
    Topic, looks_secret, side_by_side,
};
pub use counsel::{
    Action, Citation, Comparison, Explanation, Finder, Fix, Layer, Material, Mode, Question, Remark, Remarks, Reply,
    Retro, Setting, Task, conventions,
};
pub use library::Library;
pub use persona::{Dossier, Flaw, Leads, MAX_REPAIRS, Persona};
pub use probes::{ProbeAccount, Probes};
pub use secrecy::{holds_settings, is_private, is_secret, is_source, keep_private};
pub use syntax::{TestCode, alters_inline_tests, excerpt_of, is_same_code};
