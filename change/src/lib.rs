//! Reads what a change alters, and holds the claims that can be made about one.
//!
//! This crate is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod candidate_facts;
mod change;
mod claims;
mod digest;
mod file;
mod imports;
mod intent;
mod lost_names;
mod nearby_code;
mod nearby_tests;
mod patch;
mod project_docs;
mod quote;
mod secrecy;
mod switches;
mod symbols;
pub mod syntax;
mod test_files;
pub mod testing;
mod unit;
mod words;

pub use candidate_facts::CandidateFacts;
pub use change::hunks::Hunk;
pub use change::lines::ChangedLine;
pub use change::markers::ReachedMarkers;
pub use change::{Change, in_parallel};
pub use claims::*;
pub use file::{ChangedFile, FileRole, Side};
pub use intent::{Document, Intent};
pub use nearby_code::{NearbyCode, SourceFile, is_package_root};
pub use project_docs::{ProjectDocs, UnitNames};
pub use quote::{FileReference, QuoteOrigin, holds_quote};
pub use secrecy::{holds_settings, is_private, is_secret, is_source, keep_private, looks_secret};
pub use symbols::{ChangeKind, ChangedSymbol};
pub use syntax::{TestCode, alters_inline_tests, is_same_code, source_of_test};
pub use unit::ChangeUnit;
pub use words::identifiers;
