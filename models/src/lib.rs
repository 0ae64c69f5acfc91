//! Asks a model and returns a typed answer or a classified failure.
//!
//! This crate knows nothing of code, tests or findings. It is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod backend;
mod cache;
mod chain;
mod client;
mod credentials;
mod failure;
mod family;
mod http;
mod keys;
mod lookup;
mod masking;
mod model;
mod parsing;
mod prompt;
mod request;
mod schema;
mod spending;

pub use backend::{AvailableBackend, available_backends};
pub use cache::{JsonCache, digest};
pub use chain::{ChainFailure, ModelAnswer, ModelChain};
pub use client::{ClientSettings, ModelClient};
pub use credentials::{
    credential_tokens_in, credentials_in_code, credentials_in_settings, looks_random, values_in_secret_file,
};
pub use family::ModelFamily;
pub use http::{http_client, retry_after, root_cause};
pub use keys::env_variable;
pub use lookup::{FORM, Lookup, LookupRequest, LookupResult, MAX_LOOKUPS};
pub use masking::{MASK, has_secrets, keep_secret, masked};
pub use model::Model;
pub use prompt::{fenced, inline, render};
pub use request::{BYTES_PER_TOKEN, Effort, ModelRequest, RequestOptions};
pub use schema::answer_schema;
pub use spending::{ModelBudget, ModelUsage};
