//! Takes a review from the command line to its report, and to its pull request.

use breaker_models::ModelClient;
use camino::Utf8Path;
use itertools::Itertools;

use super::inputs;
use crate::cli::{GateArguments, ReviewArguments};
use crate::exit::{Exit, Fatal, ReviewResult, usage};
use crate::findings::{AcceptRequest, Gap, GapKind};
use crate::gate::Gate;
use crate::git::Repository;
use crate::progress::Spinner;
use crate::record::{Event, GapsAndNotes, Record, RecordHeader, answer_cache};
use crate::report::{Report, ReportFormat};
use crate::review::{ReviewScope, ReviewedChange, SuiteExtent, classify_and_judge, gather_evidence, history, rehearse};
use crate::settings::{Settings, user_config};
use crate::target::Target;
use crate::{cache, secrets, terminal, timings};

/// A review whose report is saved, and not yet shown.
pub(crate) struct SavedReview {
    pub report: Report,
    pub record: Record,
    pub gate: Gate,
}

impl SavedReview {
    fn saving(report: Report, record: Record, gate: Gate) -> Result<Self, Fatal> {
        let report = secrets::masked(report);
        report.save_in(&record).map(|()| Self { report, record, gate })
    }

    /// Whether a long suite has paused, and its other tests could still decide the result.
    fn hangs_on_the_remaining_tests(&self) -> bool {
        // Another job may judge such a run, and could not finish its tests.
        let is_judged_here = self.record.header.snapshot.pull_request.is_none() && self.record.header.shard.is_none();
        let is_stopped = match self.report.result {
            ReviewResult::Blocked => true,
            ReviewResult::Unjudged => is_judged_here,
            _ => self.report.waits_for_a_model() && is_judged_here,
        };
        !is_stopped && self.record.journal.own_tests().any(|own| own.is_paused)
    }

    /// The report is printed first, so that the user has read what they are asked to post.
    pub(crate) async fn deliver(self, format: ReportFormat) -> Result<Exit, Fatal> {
        let exit = self.report.print(format)?;
        self.gate.offer(&self.report, &self.record).await;
        Ok(exit)
    }
}

pub(crate) async fn start_review(dir: &Utf8Path, arguments: &ReviewArguments) -> Result<SavedReview, Fatal> {
    timings::begin("reading the change");
    let (repository, record, settings, candidates) = start_record(dir, arguments).await?;
    let review = complete_review(&repository, record, settings, candidates, &arguments.gate).await;
    if arguments.timings {
        timings::print();
    }
    review
}

/// Leaves a record with no report, which `resume` can take up.
pub(super) async fn dry_run(arguments: &ReviewArguments) -> Result<Exit, Fatal> {
    let (repository, mut record, settings, candidates) = start_record(".".into(), arguments).await?;
    [Event::Configured { settings: settings.into() }]
        .into_iter()
        .chain(candidates)
        .try_for_each(|it| record.append(it))?;
    let scope = ReviewScope::of(&repository, &record.header)?;
    let list = match scope.reason_to_skip(&record.header.config) {
        Some(reason) => format!("Nothing would be sent: {reason}\n"),
        None => {
            let (change, client) =
                (ReviewedChange::read(&repository, &mut record, scope)?, model_client(&repository, &record)?);
            rehearse(&repository, &change, &mut record, &client).await?
        }
    };
    // A project that could not be set up is missing from the list.
    terminal::print(&list).map(|()| if record.gaps.is_empty() { Exit::Success } else { Exit::Inconclusive })
}

/// Also gives the event that proposes the tests of `--candidates`.
pub(super) async fn start_record(
    dir: &Utf8Path,
    arguments: &ReviewArguments,
) -> Result<(Repository, Record, Settings, Option<Event>), Fatal> {
    let (settings, shard) = (user_config::under(arguments.settings.clone().into())?, arguments.shard);
    settings.check(&[])?;
    let repository = Repository::discover(dir)?;
    cache::limit_bytes()?;
    settings.environment(&repository.root)?;
    let candidates = arguments.candidates.as_deref().map(|path| inputs::candidates(path, shard)).transpose()?;
    let (specs, choice) = (inputs::specs(&arguments.change.spec)?, arguments.change.clone().into());
    let target = Target::resolve(&repository, dir, &choice).await?;
    let (intent, config) = (inputs::intent(&choice, specs, &target), inputs::config(&repository, &target)?);
    AcceptRequest::complete_old_ones(&repository, &target.snapshot)?;
    let header = RecordHeader {
        earlier: history::earlier(&repository, &target.snapshot, shard),
        config_origin: Some(inputs::config_origin(&repository, &target.snapshot)),
        shard,
        ..RecordHeader::new(repository.root.clone(), target.snapshot, intent, config)
    };
    let record = Record::start(Some(&repository), arguments.output.out.as_deref(), &header)?;
    Ok((repository, record, settings, candidates))
}

pub(super) async fn complete_review(
    repository: &Repository,
    mut record: Record,
    settings: Settings,
    candidates: Option<Event>,
    arguments: &GateArguments,
) -> Result<SavedReview, Fatal> {
    AcceptRequest::keep_all(&arguments.accept, repository, &record)?;
    record.append(Event::Configured { settings: settings.into() })?;
    if let Some(candidates) = candidates {
        record.append(candidates)?;
    }
    let scope = ReviewScope::of(repository, &record.header)?;
    let skip = scope.reason_to_skip(&record.header.config).filter(|_| scope.omissions.gaps.is_empty());
    let gate = match skip {
        // Only --post is worth a skip's time, since an earlier review may need bringing up to date.
        Some(reason) if !arguments.post => Gate::closed(reason),
        _ => Gate::open(repository, &record, arguments.posting()).await,
    };
    let posting = skip.map_or_else(|| gate.plan(&record), |_| "nothing new: the review is skipped".to_owned());
    if let Some(report) = without_a_review(repository, &record, &scope, &gate).await? {
        let target = ("target", record.header.snapshot.description.clone());
        if !record.header.is_in_a_backtest {
            terminal::table(&[target, ("size", scope.size), record.header.config_row(), ("post", posting)]);
        }
        return SavedReview::saving(report, record, gate);
    }
    let mut change = ReviewedChange::read(repository, &mut record, scope)?;
    let client = model_client(repository, &record)?;
    let (posting, opening) =
        ((!record.header.is_in_a_backtest).then_some(posting), (record.gaps.clone(), record.notes.clone()));
    let spinner =
        gather_evidence(repository, &mut change, &mut record, &client, posting, SuiteExtent::NearestTests).await?;
    let review = conclude(repository, &change, record, &client, gate).await?;
    if !review.hangs_on_the_remaining_tests() {
        return Ok(review);
    }
    drop(spinner);
    let SavedReview { mut record, gate, .. } = review;
    (record.gaps, record.notes) = opening;
    let _spinner = gather_evidence(repository, &mut change, &mut record, &client, None, SuiteExtent::Whole).await?;
    conclude(repository, &change, record, &client, gate).await
}

/// The report on a change that needs no review, or is too large for one.
async fn without_a_review(
    repository: &Repository,
    record: &Record,
    scope: &ReviewScope,
    gate: &Gate,
) -> Result<Option<Report>, Fatal> {
    let GapsAndNotes { mut gaps, mut notes } = scope.omissions.clone();
    let skip = scope.reason_to_skip(&record.header.config);
    match (skip, &scope.excess) {
        (Some(_), _) => {}
        (None, Some(excess)) => gaps.push(Gap::new(GapKind::Unread, excess)),
        (None, None) => return Ok(None),
    }
    let accepted = if gaps.is_empty() {
        Vec::new()
    } else {
        gate.acceptances(repository, &record.header, &[], &mut notes).await?
    };
    Ok(Some(Report::unreviewed(record, skip.unwrap_or_default(), GapsAndNotes { gaps, notes }, accepted)))
}

/// Judges what is left to judge, and reports. No sandbox is started.
pub(super) async fn conclude_saved(
    repository: &Repository,
    mut record: Record,
    gate: Gate,
    requests: &[AcceptRequest],
) -> Result<SavedReview, Fatal> {
    AcceptRequest::keep_all(requests, repository, &record)?;
    let scope = ReviewScope::of(repository, &record.header)?;
    if let Some(report) = without_a_review(repository, &record, &scope, &gate).await? {
        return SavedReview::saving(report, record, gate);
    }
    let Some(gaps_and_notes) = record.journal.gaps_and_notes.clone() else {
        usage!("the run in {} did not finish; `{}` continues it", record.dir, record.resume_command())
    };
    // No sandbox is given them now, but their secrets must still be masked.
    record.settings().environment(&repository.root)?;
    let change = ReviewedChange::read(repository, &mut record, scope)?;
    GapsAndNotes { gaps: record.gaps, notes: record.notes } = gaps_and_notes;
    let (client, _spinner) = (model_client(repository, &record)?, Spinner::start());
    conclude(repository, &change, record, &client, gate).await
}

fn model_client(repository: &Repository, record: &Record) -> Result<ModelClient, Fatal> {
    Ok(record.settings().model_client(Some(answer_cache(Some(repository), record.settings().no_cache)?)))
}

/// From the evidence to the report.
async fn conclude(
    repository: &Repository,
    change: &ReviewedChange,
    mut record: Record,
    client: &ModelClient,
    gate: Gate,
) -> Result<SavedReview, Fatal> {
    timings::begin("judging and reporting");
    let classified = classify_and_judge(repository, change, &mut record, client).await?;
    record.gaps.extend(change.scope.omissions.gaps.clone());
    record.notes.extend(change.scope.omissions.notes.clone());
    let failures = classified.iter().map(|item| item.failing_test(&record.journal)).collect_vec();
    let accepted = gate.acceptances(repository, &record.header, &failures, &mut record.notes).await?;
    SavedReview::saving(Report::of(change, &record, &classified, accepted), record, gate)
}
