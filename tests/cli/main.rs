//! The real binary, driven end to end. One test program, because each would be linked separately.

mod backends;
mod bad_input;
mod costs;
mod fixtures;
mod init;
mod judging;
mod personas;
mod probes;
mod pull_requests;
mod records;
mod reports;
mod sandboxes;
mod support;
mod targets;
mod terminal;
