//! Go has variations, and no generated calls.

mod test_syntax;
mod unused;

pub(crate) use self::test_syntax::GoTests;
