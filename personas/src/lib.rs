//! Writes the prompts of a review, and reads the answers.
//!
//! This crate knows nothing of verdicts. It is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod change_prompt;
mod context;
mod conventions;
mod file_lookup;
mod finder;
mod fixer;
mod persona;
mod question;
mod review_prompt;

pub use change_prompt::{ChangePrompt, ChangePromptBuilder, Reader, TestGuide};
pub use context::ContextWindow;
pub use conventions::conventions;
pub use file_lookup::FileLookup;
pub use finder::{FinderAnswer, Retrospective};
pub use fixer::{FaultLayer, FixAction, FixExplanation, FixerAnswer};
pub use persona::{
    BrokenTestRun, MAX_REPAIRS, PersonaPrompt, PersonaTests, RoundFacts, persona_version, repaired_test,
};
pub use question::{AnswerComparison, Citation, Question, QuestionAnswer};
pub use review_prompt::{ReviewMode, ReviewPrompt, ReviewPromptBuilder};
