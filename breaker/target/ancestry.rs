//! Whether the work under review has grown from work that was reviewed earlier.
//!
//! Acceptances and counterexamples are handed on by this. A name alone would not do: `HEAD`, `HEAD~1..HEAD` and even a
//! branch's name stand for other work from one day to the next.

use std::cell::LazyCell;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::snapshot::{PULL_REQUEST, Snapshot};
use crate::git::Repository;

/// Where a review stood in the repository's history.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct HistoryPosition {
    line_of_work: String,
    /// A commit, or a tree for uncommitted work.
    head: String,
    /// The commit under that work. It is the tree again where a record of release 0.1 does not say.
    commit: String,
}

pub(crate) struct WorkAncestry<'a> {
    repository: &'a Repository,
    now: HistoryPosition,
    /// The commits and trees of this work that its base lacks.
    own: LazyCell<HashSet<String>, Box<dyn FnOnce() -> HashSet<String> + 'a>>,
}

impl HistoryPosition {
    pub(crate) fn of(Snapshot { line_of_work, head, commit, .. }: &Snapshot) -> Self {
        Self { commit: commit.as_ref().unwrap_or(head).clone(), ..Self::at(line_of_work, head) }
    }

    pub(crate) fn at(line_of_work: &str, head: &str) -> Self {
        Self { line_of_work: line_of_work.to_owned(), head: head.to_owned(), commit: head.to_owned() }
    }

    /// Its branch or pull request. No branch is called `HEAD`, or has two dots in its name.
    fn name(&self) -> Option<&str> {
        Some(self.line_of_work.as_str()).filter(|name| *name != "HEAD" && !name.contains(".."))
    }

    /// What tells it from other work that is going on at the same time.
    pub(crate) fn label(&self) -> &str {
        self.name().unwrap_or(&self.commit)
    }
}

impl<'a> WorkAncestry<'a> {
    pub(crate) fn of(repository: &'a Repository, snapshot: &'a Snapshot) -> Self {
        let now = HistoryPosition::of(snapshot);
        let (commit, name) =
            (now.commit.clone(), now.name().map_or("HEAD".into(), |name| format!("refs/heads/{name}")));
        let own = move || repository.history_since(&snapshot.base, &commit, &name);
        Self { repository, now, own: LazyCell::new(Box::new(own)) }
    }

    pub(crate) fn continues(&self, old: &HistoryPosition) -> bool {
        old.head == self.now.head
            || self.own.contains(&old.head)
            || self.own.contains(&old.commit)
            // All later work descends from what is in base, so there ancestry alone says nothing.
            || old.name() == self.now.name() && self.continues_under_its_name(old)
    }

    fn continues_under_its_name(&self, old: &HistoryPosition) -> bool {
        let repository = self.repository;
        let descends = || repository.is_ancestor(&old.commit, &self.now.commit);
        let has_landed =
            || repository.default_branch().is_some_and(|(_, tip)| repository.is_ancestor(&old.commit, &tip));
        match old.name() {
            // A forced push leaves no trace in this clone, and a pull request's number is never used again.
            Some(name) if name.starts_with(PULL_REQUEST) => true,
            Some(_) => descends() || repository.tree(&old.commit).as_ref() == Some(&old.commit),
            None => old.commit == self.now.commit || descends() && !has_landed(),
        }
    }
}
