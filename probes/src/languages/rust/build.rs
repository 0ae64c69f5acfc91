//! Builds the Rust worker. Each guess stands on a line of its own, and the lines that the compiler blames are dropped.

use std::collections::BTreeSet;

use breaker_change::syntax::SymbolKind;
use breaker_runners::{Error, TestEnvironment, WorkerTest};
use itertools::Itertools;

use super::arguments::holder;
use super::call::{PublicPaths, RustCall};
use super::manifest::crate_names;
use crate::languages::common::code::fill;
use crate::languages::common::language::{ProbedProject, WORKER_FILE};
use crate::worker::{StartError, Worker, Workers};

/// Names, types, borrows and instantiation are checked in separate passes, and each hides the errors of the next.
const MAX_BUILDS: usize = 7;

pub(crate) struct WorkerBuilder<'a> {
    pub probed: ProbedProject<'a>,
    pub library: &'a str,
}

impl<'a> WorkerBuilder<'a> {
    /// Builds a test from as many `lines` as compile, and gives their positions; or else the compiler's first error.
    async fn build(
        &self,
        environment: &mut TestEnvironment,
        lines: &[String],
        rest: impl Fn(&BTreeSet<usize>) -> String,
    ) -> Result<Result<(WorkerTest, BTreeSet<usize>), String>, Error> {
        let (mut kept, mut log): (BTreeSet<usize>, _) = ((0..lines.len()).collect(), String::new());
        let opening = format!("#![allow(warnings, unused, unsafe_code)] extern crate {};", self.library);
        for _ in 0..MAX_BUILDS {
            let code = format!("{opening}\n{}\n{}", kept.iter().map(|index| &lines[*index]).join("\n"), rest(&kept));
            let test = self.probed.test(WORKER_FILE, "probe", code)?;
            let failure = match environment.place_worker(self.probed.project, &test).await? {
                Ok(test) => return Ok(Ok((test, kept))),
                Err(failure) => failure,
            };
            log = failure.run.log;
            let count = kept.len();
            kept = (2..).zip(kept).filter(|(line, _)| !failure.blamed_lines.contains(line)).map(|it| it.1).collect();
            if kept.len() == count {
                break;
            }
        }
        Ok(Err(log.lines().next().unwrap_or_default().to_owned()))
    }

    /// Tries each item under every module from its own up to the crate's root, since any of them may re-export it.
    pub(crate) async fn public_paths(&self, head: &mut TestEnvironment) -> Result<PublicPaths<'a>, Error> {
        use SymbolKind::{Constant, Function, Type};
        let items = self.probed.source.symbols().filter(|(_, symbol)| symbol.public && symbol.owner.is_none());
        let items = items.filter(|(_, symbol)| matches!(symbol.kind, Function | Type | Constant)).collect_vec();
        let mut guesses = Vec::new();
        for (file, symbol) in &items {
            let stem = file.path.strip_prefix(self.probed.project.dir()).unwrap_or(&file.path).with_extension("");
            let mut modules = stem.iter().skip_while(|part| *part == "src").collect_vec();
            modules.retain(|part| !matches!(*part, "lib" | "mod") && !part.contains(['-', '.', ' ']));
            let mut depths = (0..=modules.len()).collect_vec();
            // The shortest path to a common name may lead to another item.
            if items.iter().filter(|(_, other)| other.name == symbol.name).count() > 1 {
                depths.reverse();
            }
            let path = |depth| [&[self.library], &modules[..depth], &[&symbol.name]].concat().join("::");
            guesses.extend(depths.into_iter().map(|depth| ((file.path.as_str(), symbol.name.as_str()), path(depth))));
        }
        let lines =
            (0..).zip(&guesses).map(|(number, (_, path))| format!("mod m{number} {{ use {path}; }}")).collect_vec();
        let Ok((test, kept)) = self.build(head, &lines, |_| "#[test] fn probe() {}".to_owned()).await? else {
            return Ok(PublicPaths::new());
        };
        head.remove_worker(test)?;
        Ok(kept.into_iter().rev().map(|index| guesses[index].clone()).collect())
    }

    pub(crate) async fn workers<'side>(
        &self,
        calls: &[RustCall],
        head: &'side mut TestEnvironment,
        base: Option<&'side mut TestEnvironment>,
    ) -> Result<Workers<'side>, StartError> {
        let lines = calls.iter().enumerate().map(|(number, call)| registration(number, call)).collect_vec();
        let enums = self.probed.source.symbols().filter(|(_, it)| it.public && it.signature.contains("enum "));
        let enums = enums.map(|(_, symbol)| &symbol.name).collect_vec();
        // The change may alter the private fields of any crate of the repository.
        let own_crates = crate_names(self.probed.tree).chain([self.library.to_owned()]).unique().collect_vec();
        let rest = |kept: &BTreeSet<usize>| {
            let calls = kept.iter().map(|number| format!("operation{number}()")).join(", ");
            format!(
                "fn register() -> Vec<Operation> {{ vec![{calls}] }}\nconst ENUMS: &[&str] = &{enums:?};\n\
                 const OWN_CRATES: &[&str] = &{own_crates:?};\n{}",
                include_str!("harness/probe_worker.rs")
            )
        };
        let build = async |environment: &'side mut TestEnvironment| {
            let built = self.build(environment, &lines, &rest).await?;
            let built = built.map_err(|error| format!("their worker does not compile ({error})"));
            Ok::<_, Error>(built.map(|(test, _)| Worker { environment, test }))
        };
        match base {
            Some(base) => {
                tokio::try_join!(build(head), build(base)).map(|(head, base)| Workers::of(head, Some(base)))?
            }
            None => Workers::of(build(head).await?, None),
        }
    }
}

fn registration(number: usize, RustCall { operation, read_as, .. }: &RustCall) -> String {
    let names = (0..read_as.len()).map(|index| format!("a{index}")).collect_vec();
    let patterns = operation.parameters.iter().zip(&names).map(|(parameter, name)| {
        holder(parameter.passing).map_or(format!("mut {name}"), |holder| format!("{holder}({name})"))
    });
    let pattern = patterns.rev().fold("End".to_owned(), |rest, first| format!("Then({first}, {rest})"));
    let types = read_as.iter().rev().fold("End".to_owned(), |rest, first| format!("Then<{first}, {rest}>"));
    let call = fill(&operation.template, &names);
    let result = match operation.refusal {
        Some("is_err") => format!("{call}.ok()"),
        Some(_) => call,
        None => format!("Some({call})"),
    };
    let imports = operation.imports.iter().map(|import| import.replace(';', " as _;")).join(" ");
    format!(
        "fn operation{number}() -> Operation {{ {imports} Operation::new({number}, |{pattern}: {types}| {result}, |r| ((&Inspect(r)).plain().or_else(|| (&Inspect(r)).hashed()).or_else(|| (&Inspect(r)).foreign()), (&Inspect(r)).text())) }}"
    )
}
