//! Probes in Rust. One worker is compiled for each side, and programs reach it as data.

mod arguments;
mod build;
mod call;
pub(super) mod code;
mod entry_points;
mod manifest;
mod standard_traits;
mod test_syntax;
mod types;

use async_trait::async_trait;
use breaker_runners::TestEnvironment;
use itertools::Itertools;

use self::build::WorkerBuilder;
use self::code::{CONVENTIONS, request, test_body};
use self::entry_points::entry_points;
pub(crate) use self::test_syntax::RustTests;
use super::common::code::{TestCase, imports_of, indented};
use super::common::language::{ProbeLanguage, ProbedProject};
use crate::engine::context::Conventions;
use crate::engine::program::{Operation, Parameter, Program};
use crate::engine::value::Type;
use crate::worker::{StartError, Workers};

pub(crate) struct RustProbes<'a> {
    probed: ProbedProject<'a>,
    /// Empty if the package is only a binary.
    library: String,
}

impl<'a> RustProbes<'a> {
    pub(crate) fn new(probed @ ProbedProject { project, tree, .. }: ProbedProject<'a>) -> Self {
        Self { probed, library: project.import_name(tree, project.dir(), project.dir()).unwrap_or_default() }
    }
}

#[async_trait(?Send)]
impl ProbeLanguage for RustProbes<'_> {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    async fn start<'a>(
        &self,
        head: &'a mut TestEnvironment,
        base: Option<&'a mut TestEnvironment>,
    ) -> Result<(Vec<Operation>, Workers<'a>), StartError> {
        if self.library.is_empty() {
            return Err(StartError::Obstacle("the package has no library, and so nothing public to call".to_owned()));
        }
        let builder = WorkerBuilder { probed: self.probed, library: &self.library };
        let calls = entry_points(self.probed.source, builder.public_paths(head).await?);
        let mut workers = builder.workers(&calls, head, base).await?;
        // For each call that compiled, by its number: the type of object that each parameter needs, if any.
        let compiled: Vec<(usize, Vec<String>)> =
            serde_json::from_str(&workers.head.exports().await?).unwrap_or_default();
        let mut operations = calls.into_iter().map(|call| call.operation).collect_vec();
        for (number, Operation { parameters, .. }) in operations.iter_mut().enumerate() {
            let Some((_, needs)) = compiled.iter().find(|(known, _)| *known == number) else {
                *parameters = vec![Parameter::unobtainable()];
                continue;
            };
            let objects = parameters.iter_mut().zip(needs).filter(|(_, ty)| !ty.is_empty());
            objects.for_each(|(parameter, ty)| parameter.ty = Type::Object(ty.clone()));
        }
        Ok((operations, workers))
    }

    /// The builds are what takes the time, and a program costs next to nothing.
    fn programs_per_round(&self) -> usize {
        3000
    }

    fn request(&self, operations: &[Operation], program: &Program, millis: u64) -> String {
        request(operations, program, millis)
    }

    fn test_name(&self, claim: &str) -> String {
        claim.to_owned()
    }

    fn test_file(&self, cases: &[TestCase]) -> String {
        let (tree, dir) = (self.probed.tree, self.probed.project.dir());
        let library = manifest::is_first_edition(tree, dir).then(|| format!("extern crate {};", self.library));
        let imports: String = library.into_iter().chain(imports_of(cases)).map(|line| line + "\n").collect();
        let test =
            |case: &TestCase| format!("#[test]\nfn {}() {{\n{}}}\n", case.name, indented(&test_body(case), "    "));
        let opening = manifest::lint_header(tree, dir).into_iter().chain((!imports.is_empty()).then_some(imports));
        opening.chain(cases.iter().map(test)).join("\n").replace("::std::", "std::")
    }
}
