//! Variations: small edits of the project's own tests, which are run on both sides with their assertions only recording.
//!
//! A **seed** is one test, cut down to one row of its table or to one of its independent checks. A **variant** is a seed
//! with up to two edits. Both are source code, so whatever a variant shows can be handed over as a test.
//!
//! `code` reads and rewrites tests, `edits` says how a seed can be varied, and `search` knows no language and no sandbox.

pub(crate) mod code;
pub(crate) mod edits;
mod input;
pub(crate) mod search;
pub(crate) mod written_test;
