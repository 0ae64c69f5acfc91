//! What the probes must know of a language.

use async_trait::async_trait;
use breaker_runners::{Error, Project, Test, TestEnvironment, Tree};

use super::code::TestCase;
use crate::engine::context::Conventions;
use crate::engine::program::{Operation, Program};
use crate::source::project::ProjectSource;
use crate::worker::{RuntimeMember, StartError, Workers};

/// The name of the file that holds a worker.
pub(crate) const WORKER_FILE: &str = "breaker_probes";

#[async_trait(?Send)]
pub(crate) trait ProbeLanguage {
    fn conventions(&self) -> &'static Conventions;

    /// Puts a worker on each side, and finds the entry points.
    async fn start<'a>(
        &self,
        head: &'a mut TestEnvironment,
        base: Option<&'a mut TestEnvironment>,
    ) -> Result<(Vec<Operation>, Workers<'a>), StartError>;

    /// What can be done with an object of a type that a worker has met, unless `start` knew that beforehand.
    fn methods(&self, _ty: &str, _members: &[RuntimeMember], _on_base: &[RuntimeMember]) -> Vec<Operation> {
        Vec::new()
    }

    fn programs_per_round(&self) -> usize {
        1200
    }

    /// The line that has a worker run the program.
    fn request(&self, operations: &[Operation], program: &Program, millis: u64) -> String;

    fn test_name(&self, claim: &str) -> String;

    fn test_file(&self, cases: &[TestCase]) -> String;
}

/// A project as head has it.
#[derive(Clone, Copy)]
pub(crate) struct ProbedProject<'a> {
    pub project: &'a Project,
    pub tree: &'a Tree,
    pub source: &'a ProjectSource<'a>,
}

impl ProbedProject<'_> {
    /// A new test, in a file that is named for `stem`.
    pub(crate) fn test(&self, stem: &str, name: &str, code: String) -> Result<Test, Error> {
        let path = self.project.test_path(self.tree, stem).into_string().try_into().map_err(std::io::Error::other)?;
        Ok(Test { name: name.to_owned(), path, code: self.project.in_test_style(code), attach: None, own: None })
    }
}
