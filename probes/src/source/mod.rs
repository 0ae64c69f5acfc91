//! Reads a project's source for what every language's probes need.

pub(crate) mod facts;
pub(crate) mod file;
pub(crate) mod literals;
pub(crate) mod node;
pub(crate) mod project;
pub(crate) mod seeds;
