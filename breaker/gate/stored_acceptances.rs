//! `accepted.jsonl`: what `--accept` was given in this clone, with the work and the failure that each was about.

use std::io::{self, ErrorKind, Write};

use camino::Utf8Path;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::permitted_request::PermittedRequest;
use super::seen_failures::SeenFailures;
use crate::exit::{Fatal, usage};
use crate::findings::{AcceptRequest, AcceptedVia, FailingTest, FailureFingerprint, fingerprints_of};
use crate::git::Repository;
use crate::record::{Record, refuse_if_newer};
use crate::report::Report;
use crate::target::{HistoryPosition, Snapshot, WorkAncestry};

const FILE_NAME: &str = "accepted.jsonl";
const FORMAT: u32 = 1;

/// One line of the file. Release 0.1 wrote neither `position` nor `seen`.
#[derive(Serialize, Deserialize)]
struct StoredAcceptance {
    format: u32,
    line_of_work: String,
    #[serde(flatten)]
    request: AcceptRequest,
    by: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<HistoryPosition>,
    /// `None` for a gap or a commit, and until a test has failed under this id.
    #[serde(skip_serializing_if = "Option::is_none")]
    seen: Option<Vec<FailureFingerprint>>,
}

impl AcceptRequest {
    /// Keeps them for every later review of this work.
    pub(crate) fn keep_all(requests: &[Self], repository: &Repository, record: &Record) -> Result<(), Fatal> {
        let (snapshot, seen_failures) = (&record.header.snapshot, SeenFailures::load(repository, None));
        let stored = |request: &Self| StoredAcceptance {
            format: FORMAT,
            line_of_work: snapshot.line_of_work.clone(),
            request: request.clone(),
            by: repository.user_name(),
            position: Some(HistoryPosition::of(snapshot)),
            // The id came from an earlier report, unless the user has named a run that has results of its own.
            seen: seen_failures.latest_of(&request.id).filter(|_| record.journal.candidates.is_empty()),
        };
        edit(repository, |all| all.extend(requests.iter().map(stored)))
    }

    /// Completes the lines of release 0.1 from their run records. Call it before a new run takes the place of the last.
    pub(crate) fn complete_old_ones(repository: &Repository, snapshot: &Snapshot) -> Result<(), Fatal> {
        edit(repository, |all| {
            for stored in all.iter_mut().filter(|stored| stored.position.is_none() && stored.has_the_name_of(snapshot))
            {
                if let Some((position, seen)) = Record::all(repository).iter().find_map(|dir| stored.as_given_in(dir)) {
                    (stored.position, stored.seen) = (Some(position), seen);
                }
            }
        })
    }
}

impl StoredAcceptance {
    /// Release 0.1 knew most ranges by their text.
    fn has_the_name_of(&self, snapshot: &Snapshot) -> bool {
        [&snapshot.line_of_work, &snapshot.description].contains(&&self.line_of_work)
    }

    /// `None` unless the run in `dir` had this acceptance, and something for it to be about.
    fn as_given_in(&self, dir: &Utf8Path) -> Option<(HistoryPosition, Option<Vec<FailureFingerprint>>)> {
        let report = Report::saved_in(dir).ok()?;
        let accepted = report.findings.iter().filter(|finding| finding.accepted).collect_vec();
        let record = accepted.first().and_then(|_| Record::open(dir).ok())?;
        let failures = accepted.iter().filter_map(|finding| {
            let recorded = record.journal.candidates.iter().find(|recorded| recorded.candidate.test == finding.test)?;
            Some(FailingTest { id: &finding.id, candidate: &recorded.candidate, runs: &recorded.runs.head })
        });
        let (snapshot, seen) = (&record.header.snapshot, fingerprints_of(&self.request.id, &failures.collect_vec())?);
        (snapshot.line_of_work == self.line_of_work).then(|| (HistoryPosition::of(snapshot), Some(seen)))
    }
}

/// Those that are about this work, oldest first. One that has no failure yet takes this run's.
pub(super) fn grants(
    repository: &Repository,
    snapshot: &Snapshot,
    failures: &[FailingTest],
) -> Result<Vec<PermittedRequest>, Fatal> {
    let (ancestry, mut grants) = (WorkAncestry::of(repository, snapshot), Vec::new());
    let applies = |stored: &&mut StoredAcceptance| match &stored.position {
        Some(position) => ancestry.continues(position),
        None => stored.has_the_name_of(snapshot),
    };
    edit(repository, |all| {
        for stored in all.iter_mut().filter(applies) {
            stored.seen = stored.seen.take().or_else(|| fingerprints_of(&stored.request.id, failures));
            if stored.seen.is_some() {
                stored.position.get_or_insert_with(|| HistoryPosition::of(snapshot));
            }
            let StoredAcceptance { request, by, seen, .. } = &*stored;
            grants.push(PermittedRequest {
                request: request.clone(),
                by: by.clone(),
                via: AcceptedVia::CommandLine,
                seen: seen.clone(),
            });
        }
    })?;
    Ok(grants)
}

/// The file is written only if `change` makes a difference, and is whole at every moment.
fn edit(repository: &Repository, change: impl FnOnce(&mut Vec<StoredAcceptance>)) -> Result<(), Fatal> {
    let path = repository.private.join(FILE_NAME);
    // Another review may be doing the same. Where there is no folder yet, there is no line to lose.
    let _lock = std::fs::File::open(&repository.private).and_then(|folder| folder.lock().map(|()| folder));
    let lines =
        |all: &[StoredAcceptance]| all.iter().map(|stored| serde_json::json!(stored).to_string() + "\n").join("");
    let mut all = read(&path)?;
    let before = lines(&all);
    change(&mut all);
    let write = |text: String| -> io::Result<()> {
        std::fs::create_dir_all(&repository.private)?;
        let mut draft = tempfile::NamedTempFile::new_in(&repository.private)?;
        draft.write_all(text.as_bytes())?;
        Ok(draft.persist(&path).map(drop)?)
    };
    let after = Some(lines(&all)).filter(|after| *after != before);
    after.map_or(Ok(()), write).map_err(|error| Fatal::cannot(format!("write {path}"), error))
}

fn read(path: &Utf8Path) -> Result<Vec<StoredAcceptance>, Fatal> {
    let text = match std::fs::read(path) {
        Ok(bytes) => breaker_runners::decode(&bytes),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => String::new(),
        Err(error) => return Err(Fatal::cannot(format!("read {path}"), error)),
    };
    text.lines().try_for_each(|line| refuse_if_newer(line, FORMAT, path))?;
    match serde_json::Deserializer::from_str(&text).into_iter().collect() {
        Ok(stored) => Ok(stored),
        Err(error) => usage!("{path} is not valid ({error}); mend or remove that line"),
    }
}
