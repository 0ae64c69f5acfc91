//! Every way of reaching a model, and the chains that they form.

mod agents;
mod apis;
mod chains;
mod network;
mod stand_in;
