//! Asks a model and returns a typed answer or a classified failure.
//!
//! This crate knows nothing of code, tests or findings. It is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod answer;
mod backend;
mod credentials;
mod failure;
mod family;
mod http;
mod keywords;
mod ledger;
mod masking;
mod memory;
mod model;
mod prompt;
mod request;
mod secrets;
mod switchboard;

pub use backend::{Offer, offers};
pub use credentials::{credentials_in_code, credentials_in_settings, looks_random, tokens_in, values_in};
use failure::Failure;
pub use failure::Unanswered;
pub use family::Family;
pub use http::{http_client, retry_after, root_cause};
pub use ledger::{Budget, Usage};
pub use masking::{MASK, has_secrets, keep_secret, masked};
pub use memory::{Memory, digest};
pub use model::Model;
pub use prompt::{fenced, inline, render};
pub use request::{BYTES_PER_TOKEN, Effort, Manner, Request};
pub use secrets::variable;
pub use switchboard::{Answer, Chain, Switchboard, Terms};
