//! Finds the acceptances that hold for what fails now.
//!
//! They are read afresh for every report and never from a run record, which anyone could have written.

use itertools::Itertools;

use super::permitted_request::PermittedRequest;
use super::seen_failures::SeenFailures;
use super::{Gate, stored_acceptances};
use crate::exit::Fatal;
use crate::findings::{Acceptance, FailingTest};
use crate::git::Repository;
use crate::record::RecordHeader;

impl Gate {
    /// The latest for each id that covers what fails now. `notes` gets whatever was asked for and not granted.
    pub(crate) async fn acceptances(
        &self,
        repository: &Repository,
        header: &RecordHeader,
        failures: &[FailingTest<'_>],
        notes: &mut Vec<String>,
    ) -> Result<Vec<Acceptance>, Fatal> {
        let mut grants = stored_acceptances::grants(repository, &header.snapshot, failures)?;
        if let Ok(pull) = &self.pull {
            match pull.grants(repository, header, failures, notes).await {
                Ok(commented) => grants.extend(commented),
                Err(error) => notes.push(format!("What was accepted on {pull} could not be read: {error}")),
            }
        }
        let mut seen_failures = SeenFailures::load(repository, None);
        seen_failures.add(failures);
        seen_failures.save(repository, None);

        let (holding, lapsed): (Vec<_>, Vec<_>) = grants.into_iter().partition(|grant| grant.covers(failures));
        let lapsed = lapsed.iter().filter(|old| holding.iter().all(|grant| grant.request.id != old.request.id));
        notes.extend(lapsed.map(|PermittedRequest { request, by, .. }| {
            format!(
                "{} now fails with another result than the one that {by} accepted, so that acceptance does not count",
                request.id
            )
        }));
        let queued_head = self.pull.as_ref().ok().and_then(|pull| pull.queued_head.as_ref());
        let acceptance = |PermittedRequest { request, by, via, .. }| {
            let covers_run = request.id == header.snapshot.head || Some(&request.id) == queued_head;
            Acceptance { request, by, via, covers_run }
        };
        let latest = holding.into_iter().rev().unique_by(|grant| grant.request.id.clone()).collect_vec();
        Ok(latest.into_iter().rev().map(acceptance).collect())
    }
}
