//! Carries counterexamples from one push to the next, so that each is seen to be fixed or still failing.

use breaker_change::Candidate;
use breaker_judge::{EvidenceReason, EvidenceStatus, VerdictCategory};
use breaker_models::JsonCache;
use breaker_runners::Test;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::change::ReviewedChange;
use super::classification::ClassifiedCandidate;
use crate::exit::Fatal;
use crate::git::Repository;
use crate::record::{CandidateSource, EarlierCounterexample, Event, OWN_TESTS, Record, counterexample_cache};
use crate::secrets;
use crate::settings::Shard;
use crate::target::{HistoryPosition, Snapshot, WorkAncestry};

const FORMAT: u32 = 1;

/// The last review of one line of work.
#[derive(Serialize, Deserialize)]
struct LastReview {
    format: u32,
    head: String,
    /// What it was handed, which another review of the same commit is handed too.
    inherited: Vec<EarlierCounterexample>,
    open: Vec<EarlierCounterexample>,
    /// Release 0.1 wrote none, so its entries are found by their key alone.
    review: Option<ReviewPlaceAndTime>,
}

#[derive(Serialize, Deserialize)]
struct ReviewPlaceAndTime {
    position: HistoryPosition,
    path: Option<String>,
    shard: Option<Shard>,
    millis: i64,
}

fn key(name: &str, snapshot: &Snapshot, shard: Option<Shard>) -> impl Serialize + use<> {
    (name.to_owned(), snapshot.path.clone(), shard)
}

/// From the latest review of work that this has grown from.
pub(crate) fn earlier(
    repository: &Repository,
    snapshot: &Snapshot,
    shard: Option<Shard>,
) -> Vec<EarlierCounterexample> {
    let (cache, ancestry) = (counterexample_cache(repository), WorkAncestry::of(repository, snapshot));
    let by_name = [&snapshot.line_of_work, &snapshot.description].into_iter().filter_map(|name| {
        let last = cache.get::<LastReview>(&key(name, snapshot, shard)).filter(|last| last.review.is_none())?;
        Some((0, HistoryPosition::at(name, &last.head), last))
    });
    let alike = cache.all::<LastReview>().into_iter().filter_map(|mut last| {
        let review = last.review.take().filter(|review| review.path == snapshot.path && review.shard == shard)?;
        Some((review.millis, review.position, last))
    });
    let all = by_name.chain(alike).sorted_by_key(|(millis, ..)| std::cmp::Reverse(*millis)).collect_vec();
    let Some((.., latest)) = all.iter().find(|(_, position, _)| ancestry.continues(position)) else {
        return Vec::new();
    };
    // One commit may have been reviewed under several names, and not as deeply under each.
    let same = all.iter().map(|(.., last)| last).filter(|last| last.head == latest.head);
    let handed_on = same.flat_map(|last| if last.head == snapshot.head { &last.inherited } else { &last.open });
    handed_on.unique_by(|old| old.candidate.test.as_ref().map(|test| (&test.name, &test.code))).cloned().collect()
}

/// Adds those that nobody has proposed again.
pub(super) fn add_earlier_counterexamples(change: &ReviewedChange, record: &mut Record) -> Result<(), Fatal> {
    for old in record.header.earlier.clone() {
        // The project's own tests have run again by themselves, and a later push may have declared or replaced one.
        if old.author != OWN_TESTS && !record.journal.candidates.iter().any(|recorded| old.is_in(recorded)) {
            let test = old.candidate.test.clone().map(|test| beside_its_namesake(change, test));
            record.append(Event::Proposed {
                source: CandidateSource::Earlier { author: old.author, models: old.models },
                candidates: vec![Candidate { test, ..old.candidate }],
            })?;
        }
    }
    Ok(())
}

/// The fix may have committed the test, or something else under its name.
fn beside_its_namesake(change: &ReviewedChange, test: Test) -> Test {
    let other = test.path.with_file_name(format!("test_earlier_{}", test.path.file_name().unwrap_or_default()));
    match other.into_string().try_into() {
        Ok(path) if change.head.exists(&*test.path) => Test { path, ..test },
        _ => test,
    }
}

pub(super) fn save_counterexamples(record: &Record, cache: &JsonCache, classified: &[ClassifiedCandidate]) {
    let (snapshot, inherited) = (&record.header.snapshot, &record.header.earlier);
    let open = classified.iter().filter_map(|item| {
        let recorded = &record.journal.candidates[item.index];
        let old = inherited.iter().find(|old| old.is_in(recorded));
        let is_noise = recorded.verdict.as_ref().is_some_and(|(verdict, _)| verdict.category == VerdictCategory::Noise);
        match (item.evidence.status(), item.evidence.reason()) {
            (EvidenceStatus::Verified, _) if !is_noise => Some(old.cloned().unwrap_or_else(|| EarlierCounterexample {
                id: item.id.clone(),
                head: snapshot.head.clone(),
                candidate: recorded.candidate.clone(),
                author: recorded.author(),
                models: recorded.authors(),
                has_fingerprint: true,
            })),
            (EvidenceStatus::Verified, _) | (_, EvidenceReason::Refuted | EvidenceReason::PreExisting) => None,
            _ => old.cloned(),
        }
    });
    let (position, shard) = (HistoryPosition::of(snapshot), record.header.shard);
    let (key, mut open) = (key(position.label(), snapshot, shard), open.collect::<Vec<_>>());
    // A quicker look at the same commit, with no model perhaps, must not lose what a deeper one found.
    let same =
        cache.get::<LastReview>(&key).filter(|last| last.head == snapshot.head).map_or(Vec::new(), |last| last.open);
    open.extend(same.into_iter().filter(|old| !record.journal.candidates.iter().any(|recorded| old.is_in(recorded))));
    let millis = jiff::Timestamp::now().as_millisecond();
    let review = Some(ReviewPlaceAndTime { position, path: snapshot.path.clone(), shard, millis });
    let last = LastReview { format: FORMAT, head: snapshot.head.clone(), inherited: inherited.clone(), open, review };
    cache.put(&key, &secrets::masked(last));
}
