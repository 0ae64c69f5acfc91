//! What a language must provide, and the parts that several can share.

pub(crate) mod code;
pub(crate) mod interpreter;
pub(crate) mod language;
pub(crate) mod parameters;
