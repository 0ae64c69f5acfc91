//! Carries counterexamples from one push to the next, so that each is seen to be fixed or still failing.

use breaker_judge::{Category, Reason, Status};
use breaker_models::Memory;
use breaker_personas::Candidate;
use breaker_runners::Test;
use serde::{Deserialize, Serialize};

use super::{Assessment, Review};
use crate::exit::Stop;
use crate::git::Repository;
use crate::record::{Counterexample, Entry, Event, OWN_TESTS, Source};
use crate::shard::Shard;
use crate::target::Snapshot;

const FORMAT: u32 = 1;

/// The last review of one line of work.
#[derive(Serialize, Deserialize)]
struct Last {
    format: u32,
    head: String,
    /// What it was handed, which another review of the same commit is handed too.
    inherited: Vec<Counterexample>,
    open: Vec<Counterexample>,
}

pub(crate) fn memory(repository: &Repository) -> Memory {
    Memory { dir: repository.private.join("counterexamples"), recalls: true }
}

fn key(snapshot: &Snapshot, shard: Option<Shard>) -> impl Serialize {
    (&snapshot.line_of_work, &snapshot.path, shard)
}

pub(crate) fn earlier(memory: &Memory, snapshot: &Snapshot, shard: Option<Shard>) -> Vec<Counterexample> {
    let last = memory.recall::<Last>(&key(snapshot, shard));
    last.map_or(Vec::new(), |last| if last.head == snapshot.head { last.inherited } else { last.open })
}

impl Review {
    /// Adds those that nobody has proposed again.
    pub(super) fn inherit(&mut self) -> Result<(), Stop> {
        for old in self.record.header.earlier.clone() {
            // The project's own tests have run again by themselves, and a later push may have declared or replaced one.
            if old.author != OWN_TESTS && !self.record.journal.entries.iter().any(|entry| old.is_in(entry)) {
                let test = old.candidate.test.clone().map(|test| self.beside_its_namesake(test));
                self.record.append(Event::Proposed {
                    source: Source::Earlier { author: old.author, models: old.models },
                    candidates: vec![Candidate { test, ..old.candidate }],
                })?;
            }
        }
        Ok(())
    }

    /// The fix may have committed the test, or something else under its name.
    fn beside_its_namesake(&self, test: Test) -> Test {
        let other = test.path.with_file_name(format!("test_earlier_{}", test.path.file_name().unwrap_or_default()));
        match other.into_string().try_into() {
            Ok(path) if self.change.head.exists(&*test.path) => Test { path, ..test },
            _ => test,
        }
    }

    pub(super) fn bequeath(&self, memory: &Memory, assessments: &[Assessment]) {
        let (snapshot, inherited) = (&self.record.header.snapshot, &self.record.header.earlier);
        let open = assessments.iter().filter_map(|assessment| {
            let entry = &self.record.journal.entries[assessment.index];
            let old = inherited.iter().find(|old| old.is_in(entry));
            let is_noise = entry.verdict.as_ref().is_some_and(|(verdict, _)| verdict.category == Category::Noise);
            match (assessment.evidence.status(), assessment.evidence.reason()) {
                (Status::Verified, _) if !is_noise => Some(old.cloned().unwrap_or_else(|| Counterexample {
                    id: assessment.id.clone(),
                    head: snapshot.head.clone(),
                    candidate: entry.candidate.clone(),
                    author: entry.author(),
                    models: entry.authors(),
                })),
                (Status::Verified, _) | (_, Reason::Refuted | Reason::PreExisting) => None,
                _ => old.cloned(),
            }
        });
        let (key, mut open) = (key(snapshot, self.record.header.shard), open.collect::<Vec<_>>());
        // A quicker look at the same commit, with no model perhaps, must not lose what a deeper one found.
        let same =
            memory.recall::<Last>(&key).filter(|last| last.head == snapshot.head).map_or(Vec::new(), |last| last.open);
        open.extend(same.into_iter().filter(|old| !self.record.journal.entries.iter().any(|entry| old.is_in(entry))));
        memory.keep(&key, &Last { format: FORMAT, head: snapshot.head.clone(), inherited: inherited.clone(), open });
    }
}

impl Counterexample {
    pub(crate) fn is_in(&self, entry: &Entry) -> bool {
        let tests = self.candidate.test.as_ref().zip(entry.candidate.test.as_ref());
        tests.is_some_and(|(old, new)| (&old.name, &old.code) == (&new.name, &new.code))
    }
}
