//! Runs a past commit's counterexamples on later commits, to find the one that fixed each.

use std::collections::HashMap;

use breaker_judge::fails_alike;
use breaker_runners::{Run, Test};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::exit::Fatal;
use crate::findings::Finding;
use crate::git::{CommitFacts, Repository};
use crate::record::{Record, RecordHeader};
use crate::review::TreeReview;
use crate::scratch::ScratchFolder;
use crate::settings::Settings;
use crate::target::Snapshot;
use crate::{progress, secrets};

/// Commits at which a test cannot be run. Each has cost a set-up.
const MAX_SKIPPED: usize = 6;

/// What became of one failure.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "kebab-case")]
pub(crate) enum LaterState {
    /// At the tip, and in the same way.
    StillFailing,
    /// Its test passes at that commit, and at none of the parents that descend from the faulty one.
    Fixed { by: CommitFacts },
    /// Its test passes at that commit, and could not be run at some before it.
    FixedAtTheLatest { by: CommitFacts },
    /// Its test cannot be run at the tip or fails in another way there, and no commit was seen to fix it.
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
enum TestState {
    Passes,
    FailsAlike,
    Unclear,
    /// Only the search gives this.
    PassesSinceAnEarlierOne,
}

/// Runs all the tests at a commit at once, since setting it up costs more than they do.
struct LaterRuns<'a> {
    repository: &'a Repository,
    record: &'a Record,
    settings: Settings,
    deadline: Option<tokio::time::Instant>,
    /// Each with a run in which it failed.
    tests: Vec<(Test, Run)>,
    by_commit: HashMap<String, Vec<TestState>>,
}

/// One for each finding that has a test. `None` if the time budget ended first.
pub(crate) async fn later_states(
    repository: &Repository,
    record: &Record,
    findings: &[&Finding],
    (tip, settings): (&str, Settings),
) -> Result<Option<Vec<(String, LaterState)>>, Fatal> {
    let failing = findings.iter().filter_map(|finding| {
        let test = finding.test.as_ref()?;
        let mut recorded = record.journal.candidates.iter().filter_map(|it| Some((it.candidate.test.as_ref()?, it)));
        let (test, recorded) =
            recorded.find(|(own, it)| secrets::masked((*own).clone()) == *test && fails_alike(&it.runs.head))?;
        Some((finding.id.clone(), (test.clone(), recorded.runs.head.first()?.clone())))
    });
    let (ids, tests): (Vec<_>, Vec<_>) = failing.unzip();
    let (deadline, faulty) = (settings.deadline(), &record.header.snapshot.head);
    let by_commit = HashMap::from([(faulty.clone(), vec![TestState::FailsAlike; tests.len()])]);
    let (mut runs, mut states) = (LaterRuns { repository, record, settings, deadline, tests, by_commit }, Vec::new());
    for (position, id) in ids.into_iter().enumerate() {
        let between = |after: &[String], up_to: &str| repository.commits_between(after, up_to);
        let state = match search(faulty, tip, between, async |commit| runs.state(commit, position).await).await? {
            (_, TestState::FailsAlike) => LaterState::StillFailing,
            (fix, TestState::Passes) => LaterState::Fixed { by: repository.commit_facts(&fix)? },
            (fix, TestState::PassesSinceAnEarlierOne) => {
                LaterState::FixedAtTheLatest { by: repository.commit_facts(&fix)? }
            }
            (_, TestState::Unclear) => LaterState::Unknown,
        };
        states.push((id, state));
    }
    Ok(deadline.is_none_or(|end| tokio::time::Instant::now() < end).then_some(states))
}

/// The tip if the test still fails there. Otherwise the commit at which it stops failing, by bisection.
///
/// `between` gives the descendants of the faulty commit that lead to one commit and not to some others, newest first.
async fn search(
    faulty: &str,
    tip: &str,
    between: impl Fn(&[String], &str) -> Vec<String>,
    mut state_at: impl AsyncFnMut(&str) -> Result<TestState, Fatal>,
) -> Result<(String, TestState), Fatal> {
    let (mut before, mut first, mut state) = (vec![faulty.to_owned()], tip.to_owned(), state_at(tip).await?);
    let mut skipped = Vec::new();
    while state != TestState::FailsAlike && skipped.len() < MAX_SKIPPED {
        let open = between(&before, &first).into_iter().skip(1).filter(|it| !skipped.contains(it)).collect_vec();
        let Some(middle) = open.get(open.len() / 2).cloned() else { break };
        match state_at(&middle).await? {
            TestState::FailsAlike => before.push(middle),
            // A commit that does not build says nothing of those on either side of it.
            TestState::Unclear if state == TestState::Passes => skipped.push(middle),
            other => (first, state) = (middle, other),
        }
    }
    // Any commit that is left between them may be the fix.
    if state == TestState::Passes && between(&before, &first).len() > 1 {
        state = TestState::PassesSinceAnEarlierOne;
    }
    Ok((first, state))
}

impl LaterRuns<'_> {
    async fn state(&mut self, commit: &str, position: usize) -> Result<TestState, Fatal> {
        if !self.by_commit.contains_key(commit) {
            let states = self.run_at(commit).await?;
            self.by_commit.insert(commit.to_owned(), states);
        }
        Ok(self.by_commit[commit][position])
    }

    /// The commit is its own base, so that it is tested with its own dependencies.
    async fn run_at(&self, commit: &str) -> Result<Vec<TestState>, Fatal> {
        progress::step(format!("looking for a fix at {commit:.8}"));
        let snapshot = Snapshot { base: commit.to_owned(), ..self.record.header.snapshot.clone() };
        let (header, home) = (RecordHeader { snapshot, ..self.record.header.clone() }, ScratchFolder::new()?);
        let dir = home.path().to_string_lossy();
        let mut review =
            TreeReview::open(self.repository, &header, commit, self.settings.clone(), dir.as_ref().into())?;
        let tests = self.tests.iter().map(|(test, _)| test.clone()).collect_vec();
        let runs = review.run_tests(self.repository, &tests, None, self.deadline).await?;
        let state = |(test, failed): &(Test, Run)| match runs.run_of(test) {
            Some(run) if run.passed() => TestState::Passes,
            Some(run) if fails_alike(&[failed.clone(), run.clone()]) => TestState::FailsAlike,
            _ => TestState::Unclear,
        };
        Ok(self.tests.iter().map(state).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a commit at which the test fails, passes or is unclear. The first is the faulty one.
    async fn found(history: &str) -> (usize, char) {
        let number = |commit: &str| commit.parse::<usize>().unwrap();
        let between = |before: &[String], up_to: &str| {
            let start = before.iter().map(|commit| number(commit)).max().unwrap();
            (start + 1..=number(up_to)).rev().map(|commit| commit.to_string()).collect()
        };
        let state_at = async |commit: &str| match history.as_bytes()[number(commit)] {
            b'f' => Ok(TestState::FailsAlike),
            b'p' => Ok(TestState::Passes),
            _ => Ok(TestState::Unclear),
        };
        let (commit, state) = search("0", &(history.len() - 1).to_string(), between, state_at).await.unwrap();
        let letter = history.as_bytes()[number(&commit)].into();
        (number(&commit), if state == TestState::PassesSinceAnEarlierOne { '<' } else { letter })
    }

    #[tokio::test]
    async fn the_fix_is_found_past_a_broken_commit_and_before_the_test_stops_building() {
        for (history, expected) in [
            ("f", (0, 'f')),
            ("fp", (1, 'p')),
            ("fffffppppppp", (5, 'p')),
            ("fff?fpp", (5, 'p')),
            ("fp?p", (1, 'p')),
            ("ff??pp", (4, '<')),
            ("ffp??????", (2, 'p')),
            ("fff???", (3, '?')),
            ("fppppf", (5, 'f')),
        ] {
            assert_eq!(found(history).await, expected, "{history}");
        }
    }
}
