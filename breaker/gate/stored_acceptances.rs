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
        let kept = |request: &Self| StoredAcceptance {
            format: FORMAT,
            line_of_work: snapshot.line_of_work.clone(),
            request: request.clone(),
            by: repository.user_name(),
            position: Some(HistoryPosition::of(snapshot)),
            // The id came from an earlier report, unless the user has named a run that has results of its own.
            seen: seen_failures.latest_of(&request.id).filter(|_| record.journal.candidates.is_empty()),
        };
        edit(repository, |all| all.extend(requests.iter().map(kept)))
    }

    /// Completes the lines of release 0.1 from their run records. Call it before a new run takes the place of the last.
    pub(crate) fn complete_old_ones(repository: &Repository, snapshot: &Snapshot) -> Result<(), Fatal> {
        edit(repository, |all| {
            for kept in all.iter_mut().filter(|kept| kept.position.is_none() && kept.has_the_name_of(snapshot)) {
                if let Some((position, seen)) = Record::all(repository).iter().find_map(|dir| kept.as_given_in(dir)) {
                    (kept.position, kept.seen) = (Some(position), seen);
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
            let entry = record.journal.candidates.iter().find(|entry| entry.candidate.test == finding.test)?;
            Some(FailingTest { id: &finding.id, candidate: &entry.candidate, runs: &entry.experiment.head })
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
    let applies = |kept: &&mut StoredAcceptance| match &kept.position {
        Some(position) => ancestry.continues(position),
        None => kept.has_the_name_of(snapshot),
    };
    edit(repository, |all| {
        for kept in all.iter_mut().filter(applies) {
            kept.seen = kept.seen.take().or_else(|| fingerprints_of(&kept.request.id, failures));
            if kept.seen.is_some() {
                kept.position.get_or_insert_with(|| HistoryPosition::of(snapshot));
            }
            let StoredAcceptance { request, by, seen, .. } = &*kept;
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
    let lines = |all: &[StoredAcceptance]| all.iter().map(|kept| serde_json::json!(kept).to_string() + "\n").join("");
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
        Ok(kept) => Ok(kept),
        Err(error) => usage!("{path} is not valid ({error}); mend or remove that line"),
    }
}
