//! The search for differences. It knows no language, no sandbox and no clock.
//!
//! It reaches the two sides only through an `Executor`, and its length is a count, so one seed gives one result.
//! Only `generation` knows how programs are made: the steps after it take any program that an executor can run.

pub(crate) mod assertion;
pub(crate) mod causes;
mod classification;
pub(crate) mod comparison;
pub(crate) mod context;
pub(crate) mod coverage;
pub(crate) mod difference;
pub(crate) mod executor;
pub(crate) mod generation;
pub(crate) mod growth;
#[cfg(test)]
pub(crate) mod in_memory;
pub(crate) mod noise;
pub(crate) mod observation;
pub(crate) mod program;
mod ranking;
pub(crate) mod replay;
mod round_trips;
pub(crate) mod search;
mod shrinking;
#[cfg(test)]
mod tests;
pub(crate) mod value;
