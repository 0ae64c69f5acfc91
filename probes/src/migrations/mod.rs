//! Fills a database through base's tests, and runs head's new migrations over it.
//!
//! A failure or a loss becomes a test that brings the old rows with it. Base has no new migration, so it passes there.

mod by_command;
mod by_python_tool;
mod harm;
mod rows;
mod search;
mod shell_test;

pub(crate) use search::try_migrations;
