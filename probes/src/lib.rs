//! The built-in probes: generated calls that look for differences between base and head, with no model.
//!
//! They only propose. Each difference becomes an ordinary test, which is verified and judged like any other.
#![doc(hidden)]

mod base_inputs;
mod codebase;
mod comparison;
mod dialect;
mod difference;
mod explorer;
mod growth;
mod harvest;
mod inputs;
mod laws;
mod noise;
mod notation;
mod observation;
mod oracle;
mod program;
mod search;
mod selection;
mod shrink;
mod tally;
mod value;
mod worker;
mod writing;

use std::collections::BTreeMap;
use std::time::Duration;

use breaker_runners::{Error, Project, TestEnvironment};
use camino::Utf8PathBuf;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::codebase::Codebase;
use self::dialect::Setting;
use self::explorer::Explorer;
use self::search::Search;
use self::selection::Selection;
use self::writing::Writer;
use breaker_change::{Candidate, Change, ChangedFile, Persona, ReachedMarkers};

const SEED: u64 = 0x0062_7265_616b_6572;
const MAX_CANDIDATES: usize = 10;

/// The search for differences in one project.
pub struct ProbeSearch<'a> {
    pub change: &'a Change,
    pub project: &'a Project,
    pub personas: &'a [Persona],
    /// Roughly how long to search.
    pub probe_time: Duration,
}

/// What the probes did in one project.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ProbeSummary {
    /// How many programs had a result that was compared with base's.
    pub inputs: usize,
    /// How many of them entered each changed function, by its key.
    pub entered: BTreeMap<String, usize>,
    /// The markers that were passed by inputs whose results were compared.
    #[serde(default)]
    pub reached: ReachedMarkers,
    /// Differences beyond the most that are written up.
    pub more: usize,
    /// Differences for which no test could be written.
    #[serde(default)]
    pub unwritten: usize,
    /// Why nothing was compared.
    pub obstacle: Option<String>,
}

impl ProbeSearch<'_> {
    /// Head must be marked. `base` is `None` if the change adds the project.
    pub async fn run(
        &self,
        head: &mut TestEnvironment,
        base: Option<&mut TestEnvironment>,
        progress: &dyn Fn(String),
    ) -> Result<(Vec<Candidate>, ProbeSummary), Error> {
        let codebase = Codebase::read(self.change, self.project);
        let setting = Setting { project: self.project, tree: &self.change.head, codebase: &codebase };
        let stopped = |obstacle| Ok((Vec::new(), ProbeSummary { obstacle: Some(obstacle), ..Default::default() }));
        let Some(dialect) = dialect::of(&setting) else { return stopped("there are none for its runner".to_owned()) };
        let (operations, mut workers) = match dialect.start(head, base).await? {
            Ok(started) => started,
            Err(obstacle) => return stopped(obstacle),
        };
        workers.changed_folders = self.changed_folders();
        let mut search = Search::new(Explorer::new(operations, &codebase, SEED), &codebase, &mut workers);
        let mut found = Selection::new(self.change.symbols.len());
        search.explore(&mut found, self.probe_time, progress).await?;
        if self.personas.contains(&Persona::Performance) && search.workers.base.is_some() {
            progress("comparing growth".to_owned());
            let Search { explorer, workers, .. } = &mut search;
            growth::differences(workers, explorer)
                .await?
                .into_iter()
                .for_each(|slower| found.add(&explorer.operations, slower));
        }
        let mut ranked = found.ranked(&search.explorer.operations, &codebase.harvest);
        ranked.retain(|difference| self.personas.contains(&difference.kind.persona()));
        let unexamined = search.shortlist(&mut ranked);
        progress("shrinking differences".to_owned());
        let differences = search.refine(ranked).await?;

        let writer = Writer {
            dialect: &*dialect,
            operations: &search.explorer.operations,
            project: self.project,
            tree: &self.change.head,
        };
        let written = (1..).zip(&differences).filter_map(|(number, difference)| writer.candidate(difference, number));
        let mut candidates = written.collect_vec();
        let unwritten = differences.len() - candidates.len();
        let more = unexamined + candidates.split_off(candidates.len().min(MAX_CANDIDATES)).len();
        let account = ProbeSummary { more, unwritten, ..self.account(&search) };
        workers.stop()?;
        Ok((candidates, account))
    }

    fn changed_folders(&self) -> Vec<Utf8PathBuf> {
        let Change { base, head, files, .. } = self.change;
        let on_one_side =
            files.iter().flat_map(ChangedFile::paths).filter(|path| base.exists(path) != head.exists(path));
        let folders = on_one_side.filter_map(|path| {
            path.ancestors().skip(1).find(|folder| folder.as_str().is_empty() || base.exists(folder))
        });
        folders.unique().map(Into::into).collect()
    }

    fn account(&self, Search { tally, noise, imported, .. }: &Search) -> ProbeSummary {
        let totals = tally.totals(|operation| noise.is_steady(operation));
        if totals.programs == 0 {
            let obstacle = if tally.has_run_any {
                "none of their calls had a result that could be compared with base's"
            } else {
                "they found no public function that they could call"
            };
            return ProbeSummary { obstacle: Some(obstacle.to_owned()), ..Default::default() };
        }
        let entered =
            totals.head.iter().filter_map(|(number, count)| Some((self.change.symbols.get(*number)?.key(), *count)));
        let head = totals.head.keys().chain(&imported.head).copied().collect();
        ProbeSummary {
            inputs: totals.programs,
            entered: entered.collect(),
            reached: self.change.reached(&head, &(&totals.base | &imported.base)),
            ..Default::default()
        }
    }
}
