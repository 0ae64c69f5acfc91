//! The search among variants. It reaches the two sides only through a `VariantExecutor`, and a clock can only cut it short.

pub(crate) mod comparison;
mod confirmation;
mod queue;
mod ranking;
mod reading_back;
mod replies;
pub(crate) mod sweep;
pub(crate) mod variant;

#[cfg(test)]
mod tests;
