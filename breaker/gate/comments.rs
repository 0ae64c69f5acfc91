//! The acceptances in a pull request's comments, each with the failure that its author had been shown.

use std::collections::HashMap;

use itertools::Itertools;

use super::LinkedPullRequest;
use super::permitted_request::PermittedRequest;
use super::seen_failures::SeenFailures;
use crate::findings::{AcceptRequest, AcceptedVia, FailingTest, fingerprints_of, root_of};
use crate::git::Repository;
use crate::github::{Comment, GitHubError};
use crate::record::RecordHeader;
use crate::terminal::some_of;

/// A `/breaker accept` by somebody who may give it.
struct AcceptComment<'a> {
    request: AcceptRequest,
    by: &'a str,
    comment: &'a Comment,
}

impl LinkedPullRequest {
    /// Oldest first. `notes` gets whatever was asked for and not granted.
    pub(super) async fn grants(
        &self,
        repository: &Repository,
        header: &RecordHeader,
        failures: &[FailingTest<'_>],
        notes: &mut Vec<String>,
    ) -> Result<Vec<PermittedRequest>, GitHubError> {
        let mut seen_failures = SeenFailures::load(repository, Some(self.number));
        self.seen_failures.replace(seen_failures.clone());
        let comments = self.github.comments(self.number).await?;
        let (commands, is_complete) = self.commands_in(&comments, notes).await;
        if !commands.is_empty() && !failures.is_empty() {
            seen_failures.take_from_review(&self.github.our_review_text(self.number).await?.unwrap_or_default());
        }
        let mut grants = Vec::new();
        for AcceptComment { request, by, comment } in commands {
            let key = format!("{}:{}", comment.id, root_of(&request.id));
            let known = seen_failures.accepted.get(&key).cloned().or_else(|| seen_failures.latest_of(&request.id));
            let now = fingerprints_of(&request.id, failures);
            if known.is_none() && now.is_some() && self.has_moved_unseen(repository, header, comment, &request) {
                notes.push(format!(
                    "{by} accepted {} before the latest push, and no record is left of how it failed then. Accept it again",
                    request.id
                ));
                continue;
            }
            let seen = known.or(now);
            seen_failures.accepted.extend(seen.clone().map(|seen| (key, seen)));
            grants.push(PermittedRequest { request, by: by.to_owned(), via: AcceptedVia::Comment, seen });
        }
        // A comment that could not be read now must not be taken later for an answer to this run.
        if is_complete && self.mismatch.is_none() {
            seen_failures.add(failures);
        }
        // A shard has only some of the failures, and a commit that is not the pull request's may have others.
        if header.shard.is_none() && self.mismatch.is_none() {
            seen_failures.save(repository, Some(self.number));
        }
        self.seen_failures.replace(seen_failures);
        Ok(grants)
    }

    /// Whether this run's failure cannot be the one that the comment was about. Release 0.1 kept counterexamples and no
    /// fingerprints, so after it this run's has to do.
    fn has_moved_unseen(
        &self,
        repository: &Repository,
        header: &RecordHeader,
        comment: &Comment,
        request: &AcceptRequest,
    ) -> bool {
        let committed = repository.commit_time(self.queued_head.as_ref().unwrap_or(&header.snapshot.head));
        comment.time().zip(committed).is_some_and(|(commented, committed)| commented < committed)
            && !header.earlier.iter().any(|old| !old.has_fingerprint && root_of(&old.id) == root_of(&request.id))
    }

    /// Also says whether every author's permission could be read.
    async fn commands_in<'a>(
        &self,
        comments: &'a [Comment],
        notes: &mut Vec<String>,
    ) -> (Vec<AcceptComment<'a>>, bool) {
        let (mut commands, mut writers, mut strangers) = (Vec::new(), HashMap::new(), Vec::new());
        for (comment, by) in comments.iter().filter_map(|comment| Some((comment, comment.author()?))) {
            for request in AcceptRequest::all_in(comment.body.as_deref().unwrap_or_default()) {
                if !writers.contains_key(by) {
                    writers.insert(by, self.github.may_write(by).await);
                }
                // What goes wrong with one person's must not void another's.
                match (&writers[by], request) {
                    (Ok(true), Ok(request)) => commands.push(AcceptComment { request, by, comment }),
                    (Ok(true), Err(why)) => notes.push(format!("A `/breaker accept` by {by} does not count: {why}")),
                    (Ok(false), _) => strangers.push(by),
                    (Err(error), _) => notes.push(format!(
                        "A `/breaker accept` does not count until its author's permission can be read: {error}"
                    )),
                }
            }
        }
        let strangers = some_of(strangers.into_iter().unique());
        notes.extend(
            (!strangers.is_empty())
                .then(|| format!("`/breaker accept` takes write permission, so does not count from {strangers}")),
        );
        (commands, writers.values().all(Result::is_ok))
    }
}
