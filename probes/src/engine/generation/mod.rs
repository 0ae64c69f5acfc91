//! Makes programs out of nothing but signatures, seeds and the programs that have worked.

pub(crate) mod corpus;
pub(crate) mod fixed;
mod mutation;
pub(crate) mod random;
pub(crate) mod values;
