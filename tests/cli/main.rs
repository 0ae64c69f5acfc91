//! The real binary, driven end to end. One test program, because each would be linked separately.

mod bad_input;
mod fixtures;
mod judging;
mod models;
mod probes;
mod pull_requests;
mod records;
mod reports;
mod sandboxes;
mod support;
mod targets;
mod terminal;
