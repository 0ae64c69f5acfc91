//! The real binary, driven end to end. One test program, because each would be linked separately.

mod backends;
mod bad_input;
mod batches;
mod consultation;
mod costs;
mod dependencies;
mod doctor;
mod engines;
mod faults;
mod fixtures;
mod gate;
mod init;
mod judging;
mod odd_names;
mod personas;
mod probes;
mod projects;
mod pull_requests;
mod records;
mod release;
mod reports;
mod sandboxes;
mod saved_runs;
mod support;
mod targets;
mod terminal;
