//! The engine's executor for a real project: a language writes the requests, and its workers run them.

use std::collections::{BTreeMap, BTreeSet};

use breaker_change::{Change, ChangedFile};
use breaker_runners::Error;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::engine::executor::{Executor, RunPair, SideRun};
use crate::engine::observation::Observation;
use crate::engine::program::{Operation, Program};
use crate::languages::common::language::ProbeLanguage;
use crate::worker::{RuntimeMember, WorkerReply, Workers};

/// Base must be this quick for a hang on head to mean something.
const MAX_BASE_MICROS: u64 = 40_000;

pub(crate) struct WorkerExecutor<'a, 'environment> {
    pub workers: Workers<'environment>,
    language: &'a dyn ProbeLanguage,
    /// One in each of base's folders whose list of files differs on head.
    stray_files: Vec<Utf8PathBuf>,
    /// The types that the last run met. Base's members count too, since head may have lost one.
    met: Vec<(String, Vec<RuntimeMember>)>,
    members_on_base: BTreeMap<String, Vec<RuntimeMember>>,
    /// A type and a template for each operation that was made of a member.
    methods: BTreeSet<(String, String)>,
}

impl<'a, 'environment> WorkerExecutor<'a, 'environment> {
    pub(crate) fn new(workers: Workers<'environment>, language: &'a dyn ProbeLanguage, change: &Change) -> Self {
        let Change { base, head, files, .. } = change;
        let paths = files.iter().flat_map(ChangedFile::paths).filter(|path| base.exists(path) != head.exists(path));
        let is_on_base = |folder: &&Utf8Path| folder.as_str().is_empty() || base.exists(folder);
        let folders = paths.filter_map(|path| path.ancestors().skip(1).find(is_on_base)).unique();
        let (met, members_on_base, methods) = Default::default();
        let stray_files = folders.map(|folder| folder.join("stray")).collect();
        Self { workers, language, stray_files, met, members_on_base, methods }
    }
}

impl Executor for WorkerExecutor<'_, '_> {
    type Error = Error;

    async fn run(
        &mut self,
        operations: &[Operation],
        programs: Vec<Program>,
        millis: u64,
    ) -> Result<Vec<RunPair>, Error> {
        let lines = programs.iter().map(|program| self.language.request(operations, program, millis)).collect_vec();
        let (head, base) = self.workers.on_both(async |worker| worker.run(&programs, &lines).await).await?;
        let absent = |program: &Program| WorkerReply::of(vec![Observation::Absent; program.steps.len()]);
        let base = base.unwrap_or_else(|| programs.iter().map(absent).collect());
        self.members_on_base.extend(base.iter().flat_map(|reply| reply.types.clone()));
        self.met = head.iter().chain(&base).flat_map(|reply| reply.types.clone()).collect();
        let pairs = itertools::izip!(programs, base, head).map(|(program, base, mut head)| {
            if let Some(last @ Observation::Hang) = head.run.steps.last_mut()
                && base.run.micros > MAX_BASE_MICROS
            {
                *last = Observation::Slow;
            }
            RunPair { program, base: base.run, head: head.run }
        });
        Ok(pairs.collect())
    }

    /// A stray file makes noise of whatever only lists the project's own folders.
    async fn repeat_base(
        &mut self,
        operations: &[Operation],
        programs: &[Program],
        millis: u64,
    ) -> Result<Vec<SideRun>, Error> {
        let Some(base) = &mut self.workers.base else { return Ok(Vec::new()) };
        let lines = programs.iter().map(|program| self.language.request(operations, program, millis)).collect_vec();
        base.environment.overlay(self.stray_files.iter().map(|path| (path.clone(), Some(Vec::new()))))?;
        let replies = base.run(programs, &lines).await?;
        base.environment.remove_overlay()?;
        Ok(replies.into_iter().map(|reply| reply.run).collect())
    }

    async fn remake_base(&mut self) -> Result<(), Error> {
        match &mut self.workers.base {
            Some(base) => base.remake_copy().await,
            None => Ok(()),
        }
    }

    fn new_operations(&mut self) -> Vec<Operation> {
        let mut operations = Vec::new();
        for (ty, members) in self.met.drain(..) {
            let methods =
                self.language.methods(&ty, &members, self.members_on_base.get(&ty).map_or(&[], Vec::as_slice));
            let is_new = |method: &Operation| self.methods.insert((ty.clone(), method.template.clone()));
            operations.extend(methods.into_iter().filter(is_new));
        }
        operations
    }
}
