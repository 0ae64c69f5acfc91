//! The Python test runners.

pub(crate) mod django;
pub(crate) mod pytest;
mod report;
pub(crate) mod unittest;
