//! Asks a model and returns a typed answer or a classified failure.
//!
//! This crate knows nothing of reviews. It is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod answer;
mod backend;
mod chain;
mod failure;
mod family;
mod http;
mod keywords;
mod model;
mod prompt;

pub use chain::{Answer, Chain, Unanswered};
pub use failure::Failure;
pub use family::Family;
pub use http::{http_client, root_cause};
pub use model::Model;
pub use prompt::{Request, fenced, inline, render};
