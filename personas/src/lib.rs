//! Writes the prompts of a review, and reads the answers.
//!
//! This crate knows nothing of verdicts. It is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod briefing;
mod counsel;
mod investigation;
mod library;
mod persona;

pub use briefing::{Briefer, Briefing, Context};
pub use counsel::{
    Action, Citation, Comparison, Explanation, Finder, Fix, Layer, Material, Mode, Question, Remark, Remarks, Reply,
    Retro, Setting, Task, conventions,
};
pub use library::Library;
pub use persona::{Dossier, Flaw, Leads, MAX_REPAIRS, persona_version};
