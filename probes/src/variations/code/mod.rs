//! Reads and rewrites the code of tests. A language takes part through its `TestSyntax`.

pub(crate) mod checks;
pub(crate) mod choice;
pub(crate) mod grammar;
pub(crate) mod routes;
pub(crate) mod seeds;
pub(crate) mod splice;
pub(crate) mod syntax;
pub(crate) mod test_file;
