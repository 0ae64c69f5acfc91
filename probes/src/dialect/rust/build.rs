//! Builds the Rust worker. Each guess stands on a line of its own, and the lines that the compiler blames are dropped.

use std::collections::{BTreeMap, BTreeSet};

use breaker_change::syntax::SymbolKind;
use breaker_runners::{Error, TestEnvironment, WorkerTest};
use itertools::Itertools;

use super::Rust;
use super::api::{Api, Guess};
use crate::dialect::fill;
use crate::program::Passing;

/// Names, types, borrows and instantiation are checked in separate passes, and each hides the errors of the next.
const MAX_BUILDS: usize = 7;
/// Compile time grows with each, so those furthest from the change are left out.
const MAX_OPERATIONS: usize = 320;

impl Rust<'_> {
    /// Builds a test from as many `lines` as compile, and gives their positions; or else the compiler's first error.
    async fn build(
        &self,
        environment: &mut TestEnvironment,
        lines: &[String],
        rest: impl Fn(&BTreeSet<usize>) -> String,
    ) -> Result<Result<(WorkerTest, BTreeSet<usize>), String>, Error> {
        let (mut kept, mut log): (BTreeSet<usize>, _) = ((0..lines.len()).collect(), String::new());
        for _ in 0..MAX_BUILDS {
            let body = kept.iter().map(|index| &lines[*index]).join("\n");
            let code = format!(
                "#![allow(warnings, unused, unsafe_code)] extern crate {};\n{body}\n{}",
                self.library,
                rest(&kept)
            );
            let failure = match environment
                .place_worker(self.setting.project, &self.setting.worker_test("probe", code)?)
                .await?
            {
                Ok(worker_test) => return Ok(Ok((worker_test, kept))),
                Err(failure) => failure,
            };
            log = failure.run.log;
            let (count, mut line) = (kept.len(), 1);
            kept.retain(|_| {
                line += 1;
                !failure.blamed_lines.contains(&line)
            });
            if kept.len() == count {
                break;
            }
        }
        Ok(Err(log.lines().next().unwrap_or_default().to_owned()))
    }

    /// Tries each item under every module from its own up to the crate's root, since any of them may re-export it.
    pub(super) async fn public_paths(
        &self,
        head: &mut TestEnvironment,
    ) -> Result<BTreeMap<(&str, &str), String>, Error> {
        let items = self.setting.codebase.symbols().filter(|(_, symbol)| {
            symbol.public
                && symbol.owner.is_none()
                && matches!(symbol.kind, SymbolKind::Function | SymbolKind::Type | SymbolKind::Constant)
        });
        let items = items.collect_vec();
        let mut guesses = Vec::new();
        for (module, symbol) in &items {
            let stem = module.path.strip_prefix(self.setting.project.dir()).unwrap_or(&module.path).with_extension("");
            let modules = stem
                .iter()
                .skip_while(|part| *part == "src")
                .filter(|part| !matches!(*part, "lib" | "mod") && !part.contains(['-', '.', ' ']))
                .collect_vec();
            let mut depths = (0..=modules.len()).collect_vec();
            // The shortest path to a common name may lead to another item.
            if items.iter().filter(|(_, other)| other.name == symbol.name).count() > 1 {
                depths.reverse();
            }
            let paths = depths
                .into_iter()
                .map(|depth| [&[self.library.as_str()], &modules[..depth], &[&symbol.name]].concat().join("::"));
            guesses.extend(paths.map(|path| ((module.path.as_str(), symbol.name.as_str()), path)));
        }
        let lines = guesses
            .iter()
            .enumerate()
            .map(|(number, (_, path))| format!("mod m{number} {{ use {path}; }}"))
            .collect_vec();
        let Ok((worker_test, kept)) = self.build(head, &lines, |_| "#[test] fn probe() {}".to_owned()).await? else {
            return Ok(BTreeMap::new());
        };
        head.remove_worker(worker_test)?;
        Ok(kept.into_iter().rev().map(|index| guesses[index].clone()).collect())
    }

    /// The calls that are nearest to the change, and those that make what they need.
    pub(super) fn worthwhile(&self, api: &Api) -> Vec<Guess> {
        let guesses = api.guesses();
        let distance = |guess: &Guess| self.setting.codebase.distance(&guess.operation.names);
        let mut needed = BTreeMap::<&String, usize>::new();
        for (ty, distance) in guesses
            .iter()
            .filter_map(|guess| Some((guess, distance(guess)?)))
            .flat_map(|(guess, distance)| guess.types.iter().map(move |ty| (ty, distance)))
        {
            needed.entry(ty).and_modify(|known| *known = distance.min(*known)).or_insert(distance);
        }
        let rank = |guess: &Guess| {
            let makes = guess.operation.receiver().is_none();
            let as_supplier = guess
                .types
                .iter()
                .filter_map(|ty| needed.get(ty))
                .min()
                .map(|distance| distance + if makes { 1 } else { 3 });
            distance(guess).into_iter().chain(as_supplier).min().unwrap_or(usize::MAX)
        };
        // Within a rank, each name has a turn before any has a second.
        let mut turns = BTreeMap::<&str, usize>::new();
        let ranked = guesses.iter().map(|guess| {
            (
                (rank(guess).saturating_add(
                    *turns.entry(&guess.operation.names[0]).and_modify(|turn| *turn += 1).or_default() / 6,
                )),
                guess,
            )
        });
        ranked.sorted_by_key(|(rank, _)| *rank).take(MAX_OPERATIONS).map(|(_, guess)| guess.clone()).collect()
    }

    pub(super) async fn build_worker(
        &self,
        environment: &mut TestEnvironment,
        guesses: &[Guess],
    ) -> Result<Result<WorkerTest, String>, Error> {
        let lines = guesses.iter().enumerate().map(|(number, guess)| registration(number, guess)).collect_vec();
        let enums = self
            .setting
            .codebase
            .symbols()
            .filter(|(_, symbol)| symbol.public && symbol.signature.contains("enum "))
            .map(|(_, symbol)| &symbol.name)
            .collect_vec();
        let own_crates = self.own_crates();
        let rest = |kept: &BTreeSet<usize>| {
            let calls = kept.iter().map(|number| format!("operation{number}()")).join(", ");
            format!(
                "fn register() -> Vec<Operation> {{ vec![{calls}] }}\nconst ENUMS: &[&str] = &{enums:?};\n\
                 const OWN_CRATES: &[&str] = &{own_crates:?};\n{}",
                include_str!("../../../harness/probe_worker.rs")
            )
        };
        Ok(self.build(environment, &lines, rest).await?.map(|(worker_test, _)| worker_test))
    }

    /// Every crate of the repository, since the change may alter the private fields of any.
    fn own_crates(&self) -> Vec<String> {
        let manifests = self.setting.tree.files().into_iter().filter(|path| path.file_name() == Some("Cargo.toml"));
        let names = self.setting.tree.texts(manifests).flat_map(|(_, text)| {
            let values = text.lines().filter_map(|line| line.strip_prefix("name")?.split(['"', '\'']).nth(1));
            values.map(|name| name.replace('-', "_")).collect_vec()
        });
        names.chain([self.library.clone()]).unique().collect()
    }
}

fn registration(number: usize, Guess { operation, holders, .. }: &Guess) -> String {
    let names = (0..holders.len()).map(|index| format!("a{index}")).collect_vec();
    let patterns = operation.parameters.iter().zip(&names).map(|(parameter, name)| match parameter.passing {
        Passing::Shared => format!("Ref({name})"),
        Passing::Exclusive => format!("Mut({name})"),
        Passing::Moved => format!("Own({name})"),
        _ => format!("mut {name}"),
    });
    let pattern = patterns.rev().fold("End".to_owned(), |rest, first| format!("Then({first}, {rest})"));
    let types = holders.iter().rev().fold("End".to_owned(), |rest, first| format!("Then<{first}, {rest}>"));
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
