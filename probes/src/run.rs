//! Probes one project in each way, and puts together what they found.

use std::collections::HashMap;

use breaker_change::Candidate;
use breaker_runners::{Error, Language, TestEnvironment};

use crate::call_search::generate_calls;
use crate::migrations::try_migrations;
use crate::search::{ProbeSearch, ProbeSummary};
use crate::source::project::ProjectSource;
use crate::variation_search::vary_tests;

/// A further example of one cause tells a reader nothing more, and costs eight runs.
const MAX_EXAMPLES_PER_CAUSE: usize = 4;
/// Generated calls are for the code that no test reaches. Where variations have entered nearly all of it, they get less time.
const SHORTENING: u32 = 3;

impl ProbeSearch<'_> {
    /// Both sides must be marked. `base` is `None` if the change adds the project.
    pub async fn run(
        &self,
        head: &mut TestEnvironment,
        mut base: Option<&mut TestEnvironment>,
        progress: &dyn Fn(String),
    ) -> Result<(Vec<Candidate>, ProbeSummary), Error> {
        let source = ProjectSource::read(self.change, self.project.dir(), self.project.language());
        let (mut candidates, mut summary) = match &mut base {
            Some(base) => vary_tests(self, &source, [head, base], progress).await?,
            None => Default::default(),
        };
        if !self.suspected_values.is_empty() {
            return Ok((candidates, ProbeSummary { values: self.suspected_values.to_vec(), ..summary }));
        }
        if let Some(base) = base.as_mut().filter(|_| self.is_changed) {
            let (harms, of_migrations) = try_migrations(self, [head, base], progress).await?;
            candidates.extend(harms);
            summary.add(of_migrations);
        }
        if self.is_changed {
            let functions = self.change.symbols_in_shard().filter(|symbol| symbol.can_be_entered());
            let own = functions.filter(|symbol| symbol.file.starts_with(self.project.dir()));
            let (varied, others): (Vec<_>, Vec<_>) =
                own.partition(|symbol| summary.entered.contains_key(&symbol.key()));
            // In Rust it is the builds that take the time, so fewer calls would save none.
            let is_shortened = varied.len() > others.len() * 3 && self.project.language() != Language::Rust;
            let probe_time = if is_shortened { self.probe_time / SHORTENING } else { self.probe_time };
            let search = ProbeSearch { probe_time, ..*self };
            let (generated, of_calls) = generate_calls(&search, &source, head, base, progress).await?;
            candidates.extend(generated);
            summary.add(of_calls);
        }
        let mut examples = HashMap::<String, usize>::new();
        candidates.retain(|candidate| {
            let count =
                candidate.cause.clone().map(|cause| *examples.entry(cause).and_modify(|it| *it += 1).or_insert(1));
            count <= Some(MAX_EXAMPLES_PER_CAUSE)
        });
        Ok((candidates, summary))
    }
}
